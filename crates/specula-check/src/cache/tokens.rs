//! Rust tokens without their layout, and what they tell of the code's other inputs.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Group, Spacing, Span, TokenStream, TokenTree};

/// Macros that ignore comments and trailing commas, make up no names, and use line numbers only in messages.
const PLAIN_MACROS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne cfg concat dbg \
    env option_env eprint eprintln print println format format_args write writeln include include_bytes include_str \
    matches panic todo unimplemented unreachable thread_local vec ready pin compile_error stringify module_path \
    addr_of addr_of_mut step choose select join try_join trace debug info warn error anyhow bail ensure json";
/// Attributes and derives of which the same holds, and which put no code where its name does not lead.
const PLAIN_ATTRIBUTES: &str = "allow expect warn deny forbid cfg doc inline cold must_use deprecated repr path \
    non_exhaustive track_caller macro_use macro_export no_std feature recursion_limit test ignore should_panic \
    default rustfmt clippy diagnostic tokio serde error from source Clone Copy Debug Default Eq Hash Ord PartialEq \
    PartialOrd std core Serialize Deserialize Error thiserror";
const MARKS: &str = "specula state action operation invariant driver";
const KEYWORDS: &str = "as break const dyn else for if impl in let match move mut return static while yield";
const OPERATORS: &str = "&& || << >> += -= *= /= %= ^= &= |= == != >= <= .. .= :: -> => <-";

fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// The line and column of a token's start and end, as a report counts them.
pub(super) type Position = [usize; 4];

#[derive(Default)]
pub(super) struct Tokens {
    pub(super) text: String,
    pub(super) positions: Vec<Position>,
    pub(super) docs: String,
    /// Its names, also those inside strings, which `format!` and attributes resolve.
    pub(super) words: BTreeSet<String>,
    pub(super) strings: BTreeSet<String>,
    /// The strings in `include!` and its kin.
    pub(super) included: BTreeSet<String>,
    /// The macros and attributes that are not known to be plain.
    pub(super) macros: BTreeSet<String>,
    pub(super) has_other_derive: bool,
    /// It has one of our annotations.
    pub(super) is_marked: bool,
    /// An `impl` block applies everywhere, even from inside a function.
    pub(super) has_inner_impl: bool,
}

#[derive(Clone, Copy, Default)]
struct Within {
    /// The input of a macro that could tell `(a,)` from `(a)`, or read a doc comment.
    verbatim: bool,
    include: bool,
    braces: bool,
}

impl Tokens {
    pub(super) fn of(stream: TokenStream) -> Tokens {
        let mut tokens = Tokens::default();
        tokens.add(&Vec::from_iter(stream), Within::default());
        tokens
    }

    fn push(&mut self, text: &str, span: Span) {
        let (start, end) = (span.start(), span.end());
        self.positions.push([start.line, start.column + 1, end.line, end.column + 1]);
        self.text.push_str(text);
        self.text.push(' ');
    }

    fn add(&mut self, trees: &[TokenTree], within: Within) {
        let mut at = 0;
        while let Some(tree) = trees.get(at) {
            if let Some((length, content)) = attribute(&trees[at..]) {
                if !within.verbatim && is_doc_comment(&content) {
                    self.docs += &content[2].to_string();
                    at += length;
                    continue;
                }
                self.note_attribute(&content, false);
            }
            match tree {
                TokenTree::Ident(ident) => {
                    let word = ident.to_string();
                    self.has_inner_impl |= word == "impl" && within.braces && starts_statement(&trees[..at]);
                    self.push(&word, ident.span());
                    self.words.insert(word.trim_start_matches("r#").to_owned());
                }
                TokenTree::Punct(punct) => {
                    let joins = matches!(trees.get(at + 1), Some(TokenTree::Punct(next))
                        if punct.spacing() == Spacing::Joint && is_among(OPERATORS, &format!("{punct}{next}")));
                    self.push(&format!("{punct}{}", if joins { "~" } else { "" }), punct.span());
                }
                TokenTree::Literal(literal) => {
                    self.push(&literal.to_string(), literal.span());
                    if let syn::Lit::Str(string) = syn::Lit::new(literal.clone()) {
                        self.note_string(string.value(), within, &trees[..at]);
                    }
                }
                TokenTree::Group(group) => self.add_group(group, &trees[..at], within),
            }
            at += 1;
        }
    }

    fn add_group(&mut self, group: &Group, before: &[TokenTree], mut within: Within) {
        if let Some(name) = macro_name(before) {
            within.include |= name.starts_with("include");
            self.is_marked |= name == "step" || name == "choose";
            if !is_among(PLAIN_MACROS, &name) {
                within.verbatim = true;
                self.macros.extend((name != "macro_rules").then_some(name));
            }
        }
        let mut inner = Vec::from_iter(group.stream());
        let is_call = matches!(before.last(), Some(TokenTree::Ident(name)) if !is_among(KEYWORDS, &name.to_string()))
            || macro_name(before).is_some();
        // One comma makes a tuple. More may belong to generics or a closure.
        let may_be_single = group.delimiter() == Delimiter::Parenthesis
            && (inner.iter().filter(|tree| is_punct(tree, ",")).count() == 1
                || inner.iter().any(|tree| is_punct(tree, "<|")));
        inner.pop_if(|last| is_punct(last, ",") && !within.verbatim && (is_call || !may_be_single));
        let (open, close) = match group.delimiter() {
            Delimiter::Brace => ("{", "}"),
            Delimiter::Bracket => ("[", "]"),
            Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
        };
        self.push(open, group.span_open());
        self.add(&inner, Within { braces: group.delimiter() == Delimiter::Brace, ..within });
        self.push(close, group.span_close());
    }

    fn note_string(&mut self, string: String, within: Within, before: &[TokenTree]) {
        let words = string.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        self.words.extend(words.map(str::to_owned));
        let is_module =
            matches!(before, [.., TokenTree::Ident(key), sign] if key == "path" && is_punct(sign, "="));
        if within.include {
            self.included.insert(string.clone());
        }
        // Only the `..` of a module's path matters, and not that it names Rust source.
        self.strings.insert(if is_module { format!("{string}/..") } else { string });
    }

    fn note_attribute(&mut self, content: &[TokenTree], is_derive: bool) {
        let Some(name) = content.first().map(ToString::to_string) else { return };
        match (name.as_str(), content.get(1)) {
            ("derive" | "cfg_attr", Some(TokenTree::Group(list))) => {
                let list = Vec::from_iter(list.stream());
                for part in list.split(|tree| is_punct(tree, ",")).skip(usize::from(name == "cfg_attr")) {
                    self.note_attribute(part, name == "derive");
                }
            }
            _ if is_among(MARKS, &name) => self.is_marked = true,
            _ if is_among(PLAIN_ATTRIBUTES, &name) => {}
            _ if is_derive => self.has_other_derive = true,
            _ => _ = self.macros.insert(format!("#{name}")),
        }
    }
}

fn is_punct(tree: &TokenTree, any_of: &str) -> bool {
    matches!(tree, TokenTree::Punct(punct) if any_of.contains(punct.as_char()))
}

/// The number of trees in the attribute at the start, and what its brackets hold.
fn attribute(trees: &[TokenTree]) -> Option<(usize, Vec<TokenTree>)> {
    let second = trees.get(1).filter(|_| is_punct(&trees[0], "#"))?;
    let length = if is_punct(second, "!") { 3 } else { 2 };
    match trees.get(length - 1)? {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
            Some((length, group.stream().into_iter().collect()))
        }
        _ => None,
    }
}

fn is_doc_comment(content: &[TokenTree]) -> bool {
    matches!(content, [TokenTree::Ident(name), _, TokenTree::Literal(_)] if name == "doc")
}

/// The macro whose input follows these trees.
fn macro_name(before: &[TokenTree]) -> Option<String> {
    match before {
        [.., TokenTree::Ident(name), bang] if is_punct(bang, "!") => Some(name.to_string()),
        [.., TokenTree::Ident(name), bang, _] if is_punct(bang, "!") && name == "macro_rules" => {
            Some(name.to_string())
        }
        _ => None,
    }
    .filter(|name| !is_among(KEYWORDS, name))
}

fn starts_statement(before: &[TokenTree]) -> bool {
    before.last().is_none_or(|last| match last {
        TokenTree::Ident(word) => word == "unsafe",
        other => matches!(other, TokenTree::Group(_)) || is_punct(other, ";"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(code: &str) -> String {
        Tokens::of(code.parse().unwrap()).text
    }

    #[test]
    fn layout_and_comments_do_not_count() {
        for (one, other) in [
            ("x=-1;// why", "x = -1;"),
            ("/// A.\nfn f(a: u8) {}", "fn f(\n  a: u8,\n) { /* none */ }"),
            ("(a, b)", "(a, b,)"),
            ("S { a: vec![1] }", "S { a: vec![1,], }"),
            ("if !(a) {}", "if ! (a) {}"),
        ] {
            assert_eq!(text(one), text(other));
        }
    }

    #[test]
    fn what_could_change_the_meaning_counts() {
        for (one, other) in [
            ("a && b", "a & &b"),
            ("let x = (a,);", "let x = (a);"),
            ("return (a,)", "return (a)"),
            ("x: (M<A, B>,)", "x: (M<A, B>)"),
            ("count!(a,)", "count!(a)"),
            ("named!(/** a */ x)", "named!(/** b */ x)"),
            ("\"a  b\"", "\"a b\""),
        ] {
            assert_ne!(text(one), text(other));
        }
    }
}
