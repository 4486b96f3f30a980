//! Syntax: what texts mean, and what is said about those that mean nothing.

use specula_tla::syntax::Expr;
use specula_tla::{SourceMap, parse_expression};

use crate::{apply, first_error, load, module};

pub(crate) fn parse(text: &str) -> Expr {
    let mut sources = SourceMap::default();
    let file = sources.add("text", text);
    parse_expression(&sources, file).unwrap_or_else(|error| panic!("{}\n{text}", error.one_line(&sources)))
}

#[test]
fn operators_group_by_their_precedence_ranges() {
    for (text, grouped) in [
        ("a + b * c", "a + (b * c)"),
        ("a + b - c", "a + (b - c)"),
        ("a - b - c", "(a - b) - c"),
        ("-a ^ b", "-(a ^ b)"),
        ("-a + b", "(-a) + b"),
        ("~a = b", "~((a = b))"),
        ("~(a) = b", "~((a = b))"),
        ("~(a) /\\ b", "(~a) /\\ b"),
        ("DOMAIN (f)[x]", "DOMAIN ((f[x]))"),
        ("SUBSET a \\cup b", "(SUBSET a) \\cup b"),
        ("a :> b @@ c :> d", "(a :> b) @@ (c :> d)"),
        ("f[x]'.a = b", "(((f[x])').a) = b"),
        ("a /\\ IF b THEN c ELSE d \\/ e", "a /\\ (IF b THEN c ELSE (d \\/ e))"),
        ("[]<>a => b", "([](<>a)) => b"),
    ] {
        assert_eq!(parse(text), parse(grouped), "{text}");
    }
    assert_ne!(parse("a \\X b \\X c"), parse("(a \\X b) \\X c"));
}

#[test]
fn every_spelling_gives_the_same_tree() {
    let ascii = r"\A x \in Nat : <<x, [a |-> 1]>> # y /\ ~(x <= 2) => x \notin S \cup T";
    assert_eq!(parse("∀ x ∈ ℕ : ⟨x, [a ↦ 1]⟩ ≠ y ∧ ¬(x ≤ 2) ⇒ x ∉ S ∪ T"), parse(ascii));
    assert_eq!(parse(r"a /= b \land \lnot (a =< b \union c)"), parse(r"a # b /\ ~(a <= b \cup c)"));
    assert_eq!(parse(r"<<\b101, \o17, \hFF>>"), parse("<<5, 15, 255>>"));
}

#[test]
fn columns_decide_what_a_list_holds() {
    let nested = parse("/\\ (\\/ a\n    \\/ b)\n/\\ c");
    for text in [
        "/\\ \\/ a\n   \\/ b\n/\\ c",
        "/\\ (* é *) \\/ a \\* (*\n           \\/ b\n/\\ c",
        "/\\\t\\/ a\n        \\/ b\n/\\ c",
        "∧ ∨ a\n  ∨ b\n∧ c",
    ] {
        assert_eq!(parse(text), nested, "{text}");
    }
    assert_eq!(parse("ℕ = /\\ a\n    /\\ b"), parse("Nat = /\\ a\n      /\\ b"));
    assert_eq!(parse("CASE a -> /\\ b [] OTHER -> c"), parse("CASE a -> (/\\ b) [] OTHER -> c"));
    assert_eq!(parse("[/\\ a EXCEPT !.b = c]"), parse("[(/\\ a) EXCEPT !.b = c]"));
}

#[test]
fn a_long_line_inside_a_list_keeps_its_meaning() {
    let items: Vec<_> = (0..5000).map(|number| number.to_string()).collect();
    let list = |separator| format!("/\\ \\/ <<{}>>\n   \\/ b\n/\\ c", items.join(separator));
    assert_eq!(parse(&list(",")), parse(&list(",\n      ")));
}

#[test]
fn what_surrounds_the_definitions_is_skipped() {
    let body = r#"(* --algorithm broken { not (* even *) PlusCal *)
A == [IF |-> "(*", Nat |-> 1].IF
THEOREM T == A = A
<1>1. ASSUME NEW n PROVE n = n
  <2> QED OBVIOUS
<1>2. CASE /\ TRUE
           /\ TRUE
  BY DEF A
<1> QED BY <1>1, Unknown
Real(x) == T"#;
    let text = format!("prose, with a \" and a (*\n{}more \" prose", module(body));
    let (spec, _) = specula_tla::load_text(&text, "").unwrap();
    let names: Vec<_> = spec.visible_defs().into_iter().map(|def| spec[def].full_name()).collect();
    assert_eq!(names, ["A", "T", "Real"]);
}

#[test]
fn errors_name_the_cause_and_the_place() {
    for (body, expected) in [
        ("A == 1 +\nB == 2", "B: expected an expression after `+`, found `B`"),
        ("A == (1\nB(x) == 2", "B: expected `)`, found `B`"),
        ("A == {1, 2]", "]: expected `}`, found `]`"),
        ("A == <<1 2>>", "2: expected an operator, `,` or `>>`, found `2`"),
        ("A == 1 + * 2", "*: expected an expression after `+`, found `*`"),
        ("A == IF x THEN 1\nB == 2", "B: expected `ELSE`, found `B`"),
        ("A == 1\n  IF a THEN 1 ELSE 2", "IF: unexpected `IF`"),
        ("A == LET b == 1", "====: expected `IN`, found the end of the module"),
        ("A == \\E x \\in S x", "x: expected `:`, found `x`"),
        ("A == a /\\ b \\/ c", "\\/: `/\\` and `\\/` cannot be mixed without parentheses"),
        ("A == a = b = c", "=: `=` cannot be chained without parentheses"),
        ("A == a * b \\div c", "\\div: `*` and `\\div` cannot be mixed without parentheses"),
        ("A == /\\ a =\n     /\\ b", "/\\: expected an expression after `=`, found `/\\`"),
        ("A == /\\ (a\n  + b)", "+: `+` is outside a list item that is not finished"),
        ("A == /\\ LET a == 1\n     IN a", "IN: `IN` is outside a list item that is not finished"),
        ("A == \"open", "\": this string is never closed"),
        ("A == \"\\q\"", "\"\\q\": unknown escape `\\q` in a string"),
        ("(* (* *)\nA == 1", "(*: this comment is never closed"),
        ("A == 1 ? 2", "?: unexpected character `?`"),
        (
            "A == 18446744073709551616",
            "18446744073709551616: this number is above the limit of 18446744073709551615",
        ),
    ] {
        assert_eq!(first_error(load(body, &[])), expected, "{body}");
    }
    assert_eq!(first_error(specula_tla::load_text("A == 1", "")), ": no module begins in this file");
    assert_eq!(first_error(specula_tla::load_text("---- MODULE M ----", "")), ": the module does not end");
}

#[test]
fn common_slips_come_with_the_edit_that_mends_them() {
    for (body, mended) in [
        ("A == 1\nB = 2", "A == 1\nB == 2"),
        ("A == LET F(x) = 1 IN 2", "A == LET F(x) == 1 IN 2"),
        ("A == /\\ 1 == 2", "A == /\\ 1 = 2"),
        ("A(x) == x != 2", "A(x) == x # 2"),
        ("A == {1, 2,}", "A == {1, 2}"),
        ("A == 1;", "A == 1"),
        ("A == IF TRUE then 1 ELSE 2", "A == IF TRUE THEN 1 ELSE 2"),
        ("A == true", "A == TRUE"),
        ("A == TRUE && FALSE", "A == TRUE /\\ FALSE"),
        ("A == Len(<<>>)", "EXTENDS Sequences\nA == Len(<<>>)"),
        ("EXTENDS Naturals\nA == -1", "EXTENDS Naturals, Integers\nA == -1"),
        ("EXTENDS Natural", "EXTENDS Naturals"),
        ("VARIABLE count\nA == cuont", "VARIABLE count\nA == count"),
    ] {
        let error = load(body, &[]).unwrap_err();
        let fix = error.diagnostics[0].fix.as_ref().unwrap_or_else(|| panic!("no fix for {body}: {error}"));
        assert_eq!(apply(&error.sources, fix), module(mended));
    }
}

#[test]
fn no_edit_of_a_module_makes_the_loader_panic() {
    let text = module(
        "EXTENDS Naturals\nVARIABLE x\nF(G(_), a) == LET b == {i \\in a : G(i)} IN [x EXCEPT ![b].c = @ + \"é\"]\n\
         A == /\\ \\/ x' = F(LAMBDA i : i, {})\n        \\/ CASE x -> <<1>> [] OTHER -> F(~, 1)!1\n     /\\ WF_x(x')",
    );
    let characters: Vec<char> = text.chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..1500 {
        let mut edited = characters.clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..edited.len());
            let inserted = &characters[random.usize(..characters.len() - 3)..][..random.usize(..3)];
            edited.splice(at..(at + random.usize(..4)).min(edited.len()), inserted.iter().copied());
        }
        let Err(error) = specula_tla::load_text(&String::from_iter(edited), "") else { continue };
        refused += 1;
        for span in error.diagnostics.iter().map(|diagnostic| diagnostic.span.unwrap()) {
            assert!(error.sources.file(span.file).text().get(span.range()).is_some(), "{error}");
        }
    }
    assert!(refused > 1000);
}
