//! Huge and deeply nested input loads, or is refused with the limit that it exceeds.

use specula_tla::{MAX_NESTING, load_text};

use crate::{load, module};

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("EXTENDS Naturals\nA == {}1{}", open.repeat(depth), close.repeat(depth))
}

const FORMS: &[(&str, &str)] = &[
    ("(", ")"),
    ("<<", ">>"),
    ("[a |-> ", "]"),
    ("~ ", ""),
    ("1 + ", ""),
    ("", "[1]"),
    ("", ".a"),
    ("IF TRUE THEN 1 ELSE ", ""),
    ("CASE TRUE -> ", ""),
];

fn refusal(body: &str) -> String {
    let error = load(body, &[]).map(drop).unwrap_err();
    assert!(error.is_unsupported(), "{error}");
    error.diagnostics[0].message.clone()
}

#[test]
fn nesting_within_the_limit_loads_on_a_small_stack() {
    for (open, close) in FORMS {
        let spec = load(&nested(open, close, MAX_NESTING - 2), &[]).unwrap();
        assert!(spec.clone().lookup("A").is_some());
    }
}

#[test]
fn nesting_beyond_the_limit_is_refused() {
    for (open, close) in FORMS {
        assert!(
            refusal(&nested(open, close, 20_000)).ends_with("nest more deeply than the limit of 1000"),
            "{open}{close}"
        );
    }
    let cfg = format!("CONSTANT N = {}", "{".repeat(20_000));
    assert!(load_text(&module("CONSTANT N"), &cfg).unwrap_err().is_unsupported());
}

#[test]
fn lists_and_proofs_are_refused_before_they_overrun_the_scanner() {
    assert!(load(&nested("/\\ ", "", 200), &[]).is_ok());
    let staircase: String = (1..400).map(|indent| format!("\n{}\\/", " ".repeat(indent))).collect();
    for body in [nested("/\\ ", "", 5000), nested("(\\/ ", ")", 500), format!("A =={staircase} 1")] {
        assert_eq!(refusal(&body), "bulleted lists nest more deeply than the limit of 200");
    }
    let steps: String = (1..400).map(|level| format!("<{level}>1. TRUE\n")).collect();
    assert_eq!(refusal(&format!("THEOREM TRUE\n{steps}")), "proofs nest more deeply than the limit of 64");
    assert_eq!(
        refusal(&format!("A == {}/\\ 1", " ".repeat(40_000))),
        "this list starts beyond the limit of column 30000"
    );
}

#[test]
fn length_is_not_nesting() {
    let conjuncts = vec!["TRUE"; 5000].join(" /\\ ");
    let lists = vec!["IF TRUE THEN /\\ TRUE ELSE FALSE"; 300].join(",\n");
    let chain: String = (1..5000).map(|number| format!("D{number} == D{}\n", number - 1)).collect();
    let spec = load(&format!("D0 == {conjuncts}\n{chain}L == <<{lists}>>"), &[]).unwrap();
    assert!(spec.lookup("D4999").is_some());
}

#[test]
fn a_text_that_doubles_at_each_level_is_refused() {
    let body = (0..40).fold("{}".to_owned(), |set, level| format!("{{1 : a{level}, b{level} \\in {set}}}"));
    assert!(refusal(&format!("A == {body}")).contains("beyond the limit of"));
}
