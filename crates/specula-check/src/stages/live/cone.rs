//! The part of a package that its marked code can reach by name.
//!
//! Syntax trees of a large package take seconds and hundreds of megabytes. So all other items are blanked
//! before it is indexed, and what is kept stays on its lines and columns.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::pieces::{self, Kind, Piece, Word, word};
use crate::sources::Texts;

const MACROS: [&str; 7] = ["state", "action", "operation", "invariant", "driver", "step", "choose"];

type Scan = (Arc<str>, Arc<[Piece]>);

/// The pieces of each file as it last was, so that an edit costs only its own file.
#[derive(Default)]
pub struct Scans(Mutex<HashMap<PathBuf, Scan>>);

impl Scans {
    fn of(&self, texts: &Texts) -> Vec<(PathBuf, Scan)> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let scan = |(file, text): (&PathBuf, &Arc<str>)| {
            let earlier = known.remove(file).filter(|(earlier, _)| Arc::ptr_eq(earlier, text));
            (file.clone(), earlier.unwrap_or_else(|| (text.clone(), pieces::of_text(text).into())))
        };
        let scans: Vec<_> = texts
            .iter()
            .filter(|(file, _)| file.extension().is_some_and(|end| end == "rs"))
            .map(scan)
            .collect();
        *known = scans.iter().cloned().collect();
        scans
    }
}

/// The text of each Rust file, less the items that nothing marked can reach.
pub(super) fn of_marks(texts: &Texts, scans: &Scans) -> BTreeMap<PathBuf, String> {
    let scans = scans.of(texts);
    let all: Vec<&Piece> = scans.iter().flat_map(|(_, (_, pieces))| pieces.iter()).collect();
    let configs = texts.iter().filter(|(file, _)| file.ends_with("model.toml"));
    let configured =
        configs.flat_map(|(_, text)| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    let mut is_kept = reached(&all, configured.map(word).collect()).into_iter();
    let blanked = |(file, (text, pieces)): &(PathBuf, Scan)| {
        let (mut kept, mut done) = (String::new(), 0);
        for piece in pieces.iter().filter(|_| is_kept.next() == Some(false)) {
            let Some((before, dropped)) =
                text.get(done..piece.bytes.start).zip(text.get(piece.bytes.clone()))
            else {
                continue;
            };
            kept += before;
            kept.extend(dropped.matches('\n'));
            kept.extend(dropped.chars().rev().take_while(|letter| *letter != '\n').map(|_| ' '));
            done = piece.bytes.end;
        }
        (file.clone(), kept + &text[done..])
    };
    scans.iter().map(blanked).collect()
}

/// `wanted` starts as the words of the `model.toml` files, which name types and functions.
fn reached(all: &[&Piece], mut wanted: Vec<Word>) -> Vec<bool> {
    // The hash of a written part covers every function of a name that it calls, whatever its type.
    let by_members_too = wanted.contains(&word("hash"));
    let ours = word("specula");
    let is_ours = |piece: &Piece| piece.mentions.binary_search(&ours).is_ok();
    let mut marks = HashSet::new();
    for import in all.iter().filter(|piece| matches!(piece.kind, Kind::Import | Kind::Glob) && is_ours(piece))
    {
        marks.extend(&import.names);
        marks.extend(MACROS.map(word).into_iter().filter(|_| import.kind == Kind::Glob));
    }
    let types: HashSet<_> =
        all.iter().filter(|piece| piece.kind == Kind::Type).flat_map(|piece| &piece.names).collect();

    let mut by_name: HashMap<Word, Vec<usize>> = HashMap::new();
    let mut pending = Vec::new();
    for (at, piece) in all.iter().enumerate() {
        let names = piece.names.iter().filter(|name| piece.kind != Kind::Impl || types.contains(name));
        // An `impl` for another crate's type is reached through its methods.
        let members = piece.members.iter().filter(|_| by_members_too || names.clone().next().is_none());
        names.clone().chain(members).for_each(|name| by_name.entry(*name).or_default().push(at));
        if piece.kind == Kind::Glob || is_ours(piece) || piece.marks.iter().any(|mark| marks.contains(mark)) {
            pending.push(at);
        }
    }
    let mut is_kept = vec![false; all.len()];
    while !(pending.is_empty() && wanted.is_empty()) {
        pending.extend(wanted.drain(..).filter_map(|name| by_name.remove(&name)).flatten());
        for at in pending.drain(..).filter(|at| !std::mem::replace(&mut is_kept[*at], true)) {
            wanted.extend(&all[at].mentions);
        }
    }
    is_kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(text: &str, config: &str) -> String {
        let texts = [("lib.rs", text), ("model.toml", config)].map(|(file, text)| (file.into(), text.into()));
        of_marks(&texts.into(), &Scans::default()).into_values().collect()
    }

    #[test]
    fn keeps_what_marks_reach_where_it_stood() {
        let text = "#![no_std]
            use specula::{action as act}; use far::{self, Long as Short}; use gone::Gone;
            /// gone: é😀
            pub(crate) const unsafe fn gone_function() -> Gone<{ 1 }> {
            } #[act] fn marked(it: Short) { helper(LIMIT); it.extension(); far::x(); twice!() }
            const LIMIT: Pair = Pair { low: 1 }.widened(); const GONE: Pair = Pair { gone: 1 };
            mod far { pub struct Long(u8); fn helper() {} #[test] fn gone_test() {} }
            impl<T> Extension for T { fn extension(&self) {} }
            impl Drop for Long where u8: for<'a> Any { fn drop(&mut self) {} }
            struct GoneType; impl GoneType { fn helper(gone: u8) {} }
            macro_rules! twice { () => {} } gone_macro! { it } extern \"C\" { fn gone(); }";
        let kept = kept(text, "");
        assert!(!kept.to_lowercase().contains("gone"), "{kept}");
        syn::parse_file(&kept).unwrap();
        let place = |text: &str, needle: &str| {
            let before = &text[..text.find(needle).unwrap_or_else(|| panic!("no {needle} in {text}"))];
            (before.matches('\n').count(), before.rsplit('\n').next().unwrap().chars().count())
        };
        for needle in [
            "no_std",
            "Long as",
            "fn marked",
            "const LIMIT",
            "struct Long",
            "fn helper",
            "fn extension",
            "fn drop",
            "macro_rules",
        ] {
            assert_eq!(place(&kept, needle), place(text, needle), "{needle}");
        }
    }

    #[test]
    fn keeps_all_that_the_hash_of_a_written_part_covers() {
        let text = "fn faded(it: u8) { it.len() } struct Other; impl Other { fn len(&self) {} } fn gone() {}";
        let kept = kept(text, "[written]\nfaded = { operator = 'Faded', hash = '0' }");
        assert_eq!(kept.trim_end(), text.replace(" fn gone() {}", ""));
    }
}
