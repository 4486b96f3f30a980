//! Names from the whole package, for macros that see only their own item.
//!
//! An attribute on a method sees neither its type nor its siblings. So the code for a type or a driver asks for
//! every invariant that the package has, and a fallback answers for those that are not the type's.

use std::collections::BTreeSet;
use std::path::Path;

/// Stops the walk in a folder that links to itself.
const MAX_DEPTH: usize = 12;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Names {
    /// Every function that follows an attribute named `invariant`.
    pub invariants: BTreeSet<String>,
    /// Structs, enums and aliases, none of which by that name has a lifetime parameter.
    pub types_without_lifetimes: BTreeSet<String>,
    /// The package has a `step!` macro of its own.
    pub defines_step: bool,
}

impl Names {
    pub fn of_package(directory: &Path) -> Names {
        let (mut names, mut borrowing) = (Names::default(), BTreeSet::new());
        walk(directory, 0, &mut |text| names.add(text, &mut borrowing));
        names.types_without_lifetimes.retain(|name| !borrowing.contains(name));
        names
    }

    /// Text is enough, and much quicker than tokens in a macro: a name too many does no harm.
    fn add(&mut self, text: &str, borrowing: &mut BTreeSet<String>) {
        let mut rest = text;
        let mut marked = false;
        while let Some((word, after)) = next_word(rest) {
            rest = after;
            let name = || {
                next_word(after.trim_start().trim_start_matches("r#"))
                    .filter(|_| after.starts_with(char::is_whitespace))
            };
            match word {
                "invariant" => marked |= after.trim_start().starts_with([']', '(', ')', ',']),
                "fn" if marked && !is_in_comment(text, after) => {
                    marked = false;
                    self.invariants.extend(name().map(|(name, _)| name.to_owned()));
                }
                "macro_rules" => {
                    self.defines_step |= next_word(after).is_some_and(|(name, _)| name == "step")
                }
                "struct" | "enum" | "type" => {
                    if let Some((name, generics)) = name() {
                        let borrows = generics
                            .trim_start()
                            .strip_prefix('<')
                            .is_some_and(|inner| inner.trim_start().starts_with('\''));
                        if borrows { &mut *borrowing } else { &mut self.types_without_lifetimes }
                            .insert(name.to_owned());
                    }
                }
                _ => {}
            }
        }
    }
}

fn is_in_comment(text: &str, rest: &str) -> bool {
    text[..text.len() - rest.len()]
        .rsplit('\n')
        .next()
        .is_some_and(|line| line.trim_start().starts_with("//"))
}

fn next_word(text: &str) -> Option<(&str, &str)> {
    let text = &text[text.find(|c: char| c.is_alphabetic() || c == '_')?..];
    Some(text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())))
}

fn walk(directory: &Path, depth: usize, read: &mut dyn FnMut(&str)) {
    for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
        let path = entry.path();
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if path.extension().is_some_and(|extension| extension == "rs") {
            std::fs::read_to_string(&path).iter().for_each(|text| read(text));
        } else if depth < MAX_DEPTH && !hidden && entry.file_name() != "node_modules" && path.is_dir() {
            // Another package, or Cargo's output.
            if !["Cargo.toml", "CACHEDIR.TAG"].iter().any(|marker| path.join(marker).exists()) {
                walk(&path, depth + 1, read);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_invariants_and_types_that_cannot_borrow() {
        let package = tempfile::tempdir().unwrap();
        let text = "struct Plain; enum Both {} mod m { struct Both< 'a >(&'a u8); }
            #[specula::invariant]\n/// This fn counts.\npub fn r#one(&self) {}
            #[cfg_attr(test, invariant(at = quiescence))] fn two() {} fn other() {}";
        std::fs::write(package.path().join("lib.rs"), text).unwrap();
        let names = Names::of_package(package.path());
        assert_eq!(Vec::from_iter(names.invariants), ["one", "two"]);
        assert_eq!(Vec::from_iter(names.types_without_lifetimes), ["Plain"]);
    }
}
