//! Parses a long module as two, side by side. The grammar takes most of a short check's time.

use super::parse_tokens;
use super::tokens::Token;
use crate::syntax::Module;

/// Fewer are parsed in about the time that it takes to hand them over.
const MANY_TOKENS: usize = 2000;

/// `None` where the module must be parsed whole, which also words its errors. A cut inside a `LET`, a proof or an
/// inner module leaves the first half unfinished, so it is such a case.
pub(super) fn parse(tokens: &[Token<'_>]) -> Option<Module> {
    if tokens.len() < MANY_TOKENS {
        return None;
    }
    let cut = (tokens.len() / 2..tokens.len()).find(|at| starts_definition(&tokens[*at..]))?;
    let (first, second) = tokens.split_at(cut);
    std::thread::scope(|scope| {
        let rest = || parse_tokens("---- MODULE M ----\n", second, "\n").ok();
        let rest = std::thread::Builder::new().spawn_scoped(scope, rest).ok()?;
        let start = parse_tokens("", first, "\n====\n").ok();
        let (rest, mut module) = (rest.join().ok()??, start?);
        module.units.extend(rest.units);
        Some(module)
    })
}

/// `Name ==` or `Name(a, b) ==`, at the left edge.
fn starts_definition(tokens: &[Token<'_>]) -> bool {
    let is_name = |token: &Token<'_>| {
        token.text.starts_with(|first: char| first.is_ascii_alphabetic()) && !super::is_keyword(token.text)
    };
    let [name, rest @ ..] = tokens else { return false };
    let mut line = rest.iter().take_while(|token| !token.starts_line);
    let after = match line.next() {
        Some(open) if open.text == "(" => line.skip_while(|it| is_name(it) || it.text == ",").nth(1),
        other => other,
    };
    name.starts_line && name.column == 0 && is_name(name) && after.is_some_and(|it| it.canonical() == "==")
}

#[cfg(test)]
mod tests {
    use super::super::tokens;
    use super::*;
    use crate::SourceMap;

    #[test]
    fn the_halves_give_the_whole_or_nothing() {
        let many = |name: &str| -> String {
            (0..300).map(|n| format!("{name}{n}(a, b) == /\\ a = {n}\n    \\/ b\n")).collect()
        };
        for (body, is_divided) in [
            (format!("EXTENDS Naturals\n{}", many("A")), true),
            (format!("X == LET\n{} IN 1", many("A")), false),
            (format!("---- MODULE Inner ----\n{}====\nX == 1", many("A")), false),
            (many("LOCAL\nA"), false),
            (many("THEOREM\nA").replace("(a, b)", ""), false),
        ] {
            let mut sources = SourceMap::default();
            let file = sources.add("M.tla", format!("---- MODULE Long ----\n{body}\n===="));
            let tokens = tokens::of_module(file, sources.file(file).text(), 0).unwrap();
            let whole = parse_tokens("", &tokens, "\n").unwrap();
            assert_eq!(parse(&tokens).map(|it| format!("{it:?}")), is_divided.then(|| format!("{whole:?}")));
        }
    }
}
