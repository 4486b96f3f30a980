//! Parses Rust that `syn` refuses: some syntax of edition 2015, and some fragments of `macro_rules!`.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use syn::parse::Parse;

/// Parses `tokens` as they are or else, with the same meaning, in today's syntax: `Box<Fn()>` gets its `dyn`,
/// and a variable named `async` its `r#`. The error is that of the tokens as they are.
pub fn parse<T: Parse>(tokens: TokenStream) -> syn::Result<T> {
    syn::parse2(tokens.clone()).or_else(|error| syn::parse2(modernize(tokens)).map_err(|_| error))
}

fn modernize(tokens: TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut modern = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let next = tokens.get(at + 1);
        match token {
            TokenTree::Group(group) if is_block_statement(group, next) => {
                modern.extend(modernize(group.stream()))
            }
            TokenTree::Group(group) => {
                let mut copy = Group::new(group.delimiter(), modernize(group.stream()));
                copy.set_span(group.span());
                modern.push(copy.into());
            }
            TokenTree::Ident(word) if is_former_name(word, next) => {
                modern.push(Ident::new_raw(&word.to_string(), word.span()).into());
            }
            TokenTree::Ident(word) if is_closure_trait(word, next) => {
                if let Some(start) = start_of_bare_object(&modern) {
                    modern.insert(start, Ident::new("dyn", word.span()).into());
                }
                modern.push(token.clone());
            }
            _ => modern.push(token.clone()),
        }
    }
    modern.into_iter().collect()
}

/// A `$fragment` that stands as a statement and needs no semicolon.
fn is_block_statement(fragment: &Group, next: Option<&TokenTree>) -> bool {
    let is_block =
        |last: TokenTree| matches!(last, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
    fragment.delimiter() == Delimiter::None
        && fragment.stream().into_iter().last().is_some_and(is_block)
        && !matches!(next, Some(TokenTree::Punct(mark)) if !"#*'".contains(mark.as_char()))
}

fn is_former_name(word: &Ident, next: Option<&TokenTree>) -> bool {
    match next {
        _ if word == "async" || word == "await" => true,
        Some(TokenTree::Punct(next)) if next.as_char() == '!' => false,
        Some(TokenTree::Ident(_)) if word == "dyn" => false,
        _ => word == "try" || word == "dyn",
    }
}

fn is_closure_trait(word: &Ident, next: Option<&TokenTree>) -> bool {
    (word == "Fn" || word == "FnMut" || word == "FnOnce")
        && matches!(next, Some(TokenTree::Group(arguments)) if arguments.delimiter() == Delimiter::Parenthesis)
}

/// Where the type starts whose trait follows `before`; `None` if the trait is a bound, or has its keyword.
fn start_of_bare_object(before: &[TokenTree]) -> Option<usize> {
    let word =
        |end: usize, back: usize| end.checked_sub(back).map(|at| before[at].to_string()).unwrap_or_default();
    let mut start = before.len();
    while word(start, 1) == ":" && word(start, 2) == ":" {
        start -= 2;
        let is_segment = start > 0 && matches!(&before[start - 1], TokenTree::Ident(name) if name != "mut");
        start -= usize::from(is_segment);
    }
    if word(start, 1) == ">" {
        start = before[..start].iter().rposition(|token| token.to_string() == "for")?;
    }
    let is_type_position = ["", "<", "&", "mut", "const", "=", ",", "for"].contains(&word(start, 1).as_str());
    (is_type_position || word(start, 2) == "'").then_some(start)
}

#[cfg(test)]
mod tests {
    use quote::ToTokens;

    fn read(old: &str) -> String {
        let function = super::parse::<syn::ItemFn>(old.parse().unwrap());
        function.unwrap().to_token_stream().to_string().replace(' ', "")
    }

    #[test]
    fn bare_closure_objects_get_their_keyword_and_bounds_do_not() {
        assert_eq!(
            read(
                "fn f<F: Fn()>(a: Box<Fn() + Send>, b: &'a mut ::std::ops::FnMut(), c: &(for<'b> Fn(&'b u8))) {}"
            ),
            "fnf<F:Fn()>(a:Box<dynFn()+Send>,b:&'amutdyn::std::ops::FnMut(),c:&(dynfor<'b>Fn(&'bu8))){}"
        );
    }

    #[test]
    fn later_keywords_are_names() {
        assert_eq!(read("fn f(async: u8) { try!(x.await(dyn)) }"), "fnf(r#async:u8){try!(x.r#await(r#dyn))}");
    }
}
