//! Finds what TLC's messages mention in the model's sources.

use specula_engine::Model;
use specula_tla::{Behavior, Entry, Span, Spec};

pub(crate) const DEADLOCK: &str = "deadlock";

/// The last place in the model's own files that a text names, as `line 7, col 14 to line 7, col 82 of
/// module M` or `Line 7, column 14 to line 7, column 82 in M`.
pub(crate) fn last_in(spec: &Spec, text: &str) -> Option<Span> {
    let words: Vec<_> = text.split([' ', ',', '\n', '>', '.']).filter(|word| !word.is_empty()).collect();
    (0..words.len()).rev().find_map(|start| match words[start..] {
        ["line" | "Line", a, _, b, "to", "line", c, _, d, "in", module, ..]
        | ["line" | "Line", a, _, b, "to", "line", c, _, d, "of", "module", module, ..] => {
            span(spec, module, [a.parse().ok()?, b.parse().ok()?], [c.parse().ok()?, d.parse().ok()?])
        }
        _ => None,
    })
}

fn span(spec: &Spec, module: &str, first: [u32; 2], last: [u32; 2]) -> Option<Span> {
    let file_name = format!("{module}.tla");
    let mut files = spec.sources.files();
    let (id, file) = if *spec.name == *module {
        files.next()
    } else {
        files.find(|(_, file)| file.path().ends_with(&file_name))
    }?;
    let offset = |line: u32, characters: u32| {
        let before = file.line_text(line).chars().take(characters as usize);
        file.line_start(line) as usize + before.map(char::len_utf8).sum::<usize>()
    };
    let start = offset(first[0], first[1].saturating_sub(1));
    Some(Span::new(id, start..offset(last[0], last[1]).max(start)))
}

/// The first of these entries whose name is a word of the text.
pub(crate) fn named<'a>(
    entries: impl IntoIterator<Item = &'a Entry> + Clone,
    text: &str,
) -> Option<&'a Entry> {
    // The first word says what kind of thing it is, and a model may have a definition of that name.
    let mut words = text.split([' ', ',', '.', '\n']).skip(1);
    words.find_map(|word| entries.clone().into_iter().find(|entry| *entry.name == *word))
}

/// The definition that holds the next-state relation.
pub(crate) fn next(model: &Model) -> Span {
    let spec = model.spec();
    match &model.config().behavior {
        Behavior::InitNext { next: entry, .. } | Behavior::Specification(entry) => spec[entry.def].span,
        Behavior::None => {
            let (root, _) = spec.sources.files().next().expect("a specification has a root module");
            Span::new(root, 0..0)
        }
    }
}
