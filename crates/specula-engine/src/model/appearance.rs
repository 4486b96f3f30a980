//! The order in which a model's files first mention its strings, which decides what `CHOOSE` picks in TLC.

use rustc_hash::FxHashSet;
use specula_tla::Spec;

use crate::value::ChoiceOrder;

/// A module's name, and its words with whether each was quoted.
type Module<'a> = (&'a str, Vec<(&'a str, bool)>);

/// TLC meets the cfg's values first. Then it parses every module, and an identifier counts as a mention of
/// its spelling. String literals come last, those of a module after those of the modules that it needs.
pub(super) fn choice_order(spec: &Spec, config: &specula_tla::Model) -> ChoiceOrder {
    let (mut mentions, mut modules) = (Vec::new(), Vec::new());
    for (_, file) in spec.sources.files() {
        let (path, text) = (file.path(), file.text());
        if path.extension().is_some_and(|end| end == "cfg") {
            let is_value =
                |word: &str, quoted: bool| quoted || config.model_values.iter().any(|name| &**name == word);
            mentions
                .extend(words(text).filter(|&(word, quoted)| is_value(word, quoted)).map(|(word, _)| word));
        } else {
            let name = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
            modules.push((name, words(&text[text.find("----").unwrap_or(0)..]).collect()));
        }
    }
    mentions.extend(config.model_values.iter().map(|name| &**name));
    mentions.extend(modules.iter().flat_map(|module| spelt(module, false)));
    let mut visited = vec![false; modules.len()];
    (0..modules.len()).for_each(|index| add_literals(&modules, index, &mut visited, &mut mentions));
    let mut known = FxHashSet::default();
    ChoiceOrder::new(mentions.into_iter().filter(|word| known.insert(*word)))
}

fn spelt<'a>((_, words): &Module<'a>, quoted: bool) -> impl Iterator<Item = &'a str> {
    words.iter().filter(move |word| word.1 == quoted).map(|word| word.0)
}

fn add_literals<'a>(modules: &[Module<'a>], index: usize, visited: &mut [bool], mentions: &mut Vec<&'a str>) {
    if std::mem::replace(&mut visited[index], true) {
        return;
    }
    for word in spelt(&modules[index], false) {
        if let Some(needed) = modules.iter().position(|(name, _)| *name == word) {
            add_literals(modules, needed, visited, mentions);
        }
    }
    mentions.extend(spelt(&modules[index], true));
}

/// Identifiers and string literals outside comments, each with whether it was quoted.
fn words(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (bytes, mut at, mut comments) = (text.as_bytes(), 0, 0usize);
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, bytes.get(at..)?);
            let run = |from: usize, within: &dyn Fn(&u8) -> bool| {
                from + rest[from..].iter().take_while(|byte| within(byte)).count()
            };
            match rest {
                [b'(', b'*', ..] => (at, comments) = (at + 2, comments + 1),
                [b'*', b')', ..] if comments > 0 => (at, comments) = (at + 2, comments - 1),
                _ if comments > 0 => at += 1,
                [b'\\', b'*', ..] => at += run(2, &|byte| *byte != b'\n'),
                [b'\\', ..] => at += run(1, &u8::is_ascii_alphabetic),
                [b'"', ..] => {
                    at += 1;
                    while bytes.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\n')) {
                        at += if bytes[at] == b'\\' { 2 } else { 1 };
                    }
                    at += 1;
                    return Some((text.get(start + 1..at - 1)?, true));
                }
                [first, ..] if is_word(first) => {
                    at += run(0, &is_word);
                    return Some((&text[start..at], false));
                }
                _ => at += 1,
            }
        }
    })
}
