//! From a file's text to its syntax, within limits that keep every recursive walk of it on the stack.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Brackets within one another.
pub const MAX_BRACKETS: usize = 500;
/// Tokens from the start of an item to any point in it, less the statements, arguments and arms that have ended.
/// No syntax tree is deeper than that.
pub const MAX_CHAIN: usize = 10_000;
/// What a thread needs for walking a tree at these limits. Only the part in use takes memory.
pub const STACK_BYTES: usize = 512 << 20;

/// Takes every edition.
pub fn parse(text: &str) -> syn::Result<syn::File> {
    crate::legacy::parse(tokens(text)?)
}

pub fn tokens(text: &str) -> syn::Result<TokenStream> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let tokens: TokenStream = match text.strip_prefix("#!").filter(|rest| rest.starts_with('/')) {
        Some(script) => format!("// {script}").parse()?,
        None => text.parse()?,
    };
    check(tokens.clone(), Depth::default())?;
    Ok(tokens)
}

#[derive(Clone, Copy, Default)]
struct Depth {
    brackets: usize,
    chain: usize,
    /// A macro's input may be one long list that is no expression.
    in_macro: bool,
}

fn check(tokens: TokenStream, outer: Depth) -> syn::Result<()> {
    let mut chain = outer.chain;
    // Generics and a closure's parameters have commas, and no brackets that the lexer knows.
    let mut open_lists = 0_usize;
    let (mut last_mark, mut before_last, mut after_block) = (' ', ' ', false);
    for token in tokens {
        let mark = match &token {
            TokenTree::Punct(punct) => punct.as_char(),
            TokenTree::Ident(_) => 'a',
            _ => ' ',
        };
        let goes_on = match &token {
            TokenTree::Ident(word) => word == "else" || word == "as",
            _ => !" #'".contains(mark),
        };
        match mark {
            '<' => open_lists += 1,
            '>' if last_mark == '=' => open_lists = 0,
            '>' => open_lists = open_lists.saturating_sub(1),
            '|' if last_mark == '|' => open_lists += 1,
            ';' => open_lists = 0,
            _ => {}
        }
        if mark == ';' || mark == ',' || (after_block && !goes_on) {
            chain = outer.chain + open_lists.min(chain - outer.chain);
        }
        let is_attribute = mark == '#' || last_mark == '#' || (before_last, last_mark) == ('#', '!');
        chain += usize::from(!is_attribute && !outer.in_macro);
        let refuse = |message: String| Err(syn::Error::new(token.span(), message));
        if chain > MAX_CHAIN {
            return refuse(format!("this expression or type is longer than the limit of {MAX_CHAIN} tokens"));
        }
        after_block = false;
        if let TokenTree::Group(group) = &token {
            if outer.brackets == MAX_BRACKETS {
                return refuse(format!("brackets are nested deeper than the limit of {MAX_BRACKETS}"));
            }
            let in_macro =
                outer.in_macro || [(before_last, last_mark), (last_mark, before_last)].contains(&('a', '!'));
            check(group.stream(), Depth { brackets: outer.brackets + 1, chain, in_macro })?;
            after_block = group.delimiter() == Delimiter::Brace;
        }
        (before_last, last_mark) = (last_mark, mark);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MANY: usize = 30_000;

    #[test]
    fn each_kind_of_depth_is_refused() {
        let kinds = [
            ("(", ")"),
            ("!", ""),
            ("1 + ", ""),
            ("", ".f()"),
            ("", "[0]"),
            ("return ", ""),
            ("if a { 1 } else ", ""),
            ("|a, b| ", ""),
            ("f::<A, B", ""),
            ("{ 1 } + ", ""),
        ];
        for (open, close) in kinds {
            let text = format!("fn f() {{\n{}x{} }}", open.repeat(MANY), close.repeat(MANY));
            let error = tokens(&text).expect_err(open);
            assert!(error.to_string().contains("the limit of"), "{error}");
            assert_eq!(error.span().start().line, 2);
        }
    }

    #[test]
    fn length_is_no_depth() {
        let kinds = [
            ("", "fn f() {}\n", ""),
            ("", "//! text\n", ""),
            ("", "/// text\n", "struct S;"),
            ("fn f() {", "if a { b }\n", "}"),
            ("fn f() { match a {", "1 => { b }\n", "} }"),
            ("fn f() { match a {", "A | B => a < b,\n", "} }"),
            ("const A: [u8; 9] = [", "1 + 2, ", "];"),
            ("struct S {", "a: Vec<u8>,", "}"),
            ("html! {", "<p>text</p>", "}"),
        ];
        for (start, part, end) in kinds {
            tokens(&format!("{start}{}{end}", part.repeat(MANY))).expect(part);
        }
    }

    #[test]
    fn a_script_keeps_its_lines() {
        let file = parse("\u{feff}#!/usr/bin/env run\n#![no_std]\nfn f() {}").unwrap();
        assert_eq!(syn::spanned::Spanned::span(&file.items[0]).start().line, 3);
    }
}
