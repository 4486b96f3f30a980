//! cfg files.

use specula_tla::tree::ExprKind;
use specula_tla::{Behavior, Entry, LoadError, Model, Spec, load_text};

use crate::{brief, first_error, module};

fn load(cfg: &str) -> Result<(Spec, Model), LoadError> {
    let body = "CONSTANT N\nVARIABLE x\nInit == x = N\nNext == x' = x\nSpec == Init /\\ [][Next]_x\nOne == {}\nF(a) == a";
    load_text(&module(body), cfg)
}

#[test]
fn every_keyword_is_read() {
    let (_, model) = load(
        "\\* a comment\nCONSTANTS N = {b, {a}, b} (* another *) SPECIFICATION Spec
        INVARIANT Init INVARIANTS One Init PROPERTY Spec PROPERTIES Spec CONSTRAINT Init CONSTRAINTS
        ACTION_CONSTRAINT Next ACTION_CONSTRAINTS Next SYMMETRY One VIEW x ALIAS Init POSTCONDITION One
        CHECK_DEADLOCK FALSE",
    )
    .unwrap();
    let names = |entries: &[Entry]| entries.iter().map(|entry| &*entry.name).collect::<Vec<_>>().join(" ");
    let lists = [
        &model.invariants,
        &model.properties,
        &model.constraints,
        &model.action_constraints,
        &model.postconditions,
    ];
    assert_eq!(lists.map(|list| names(list)), ["Init One Init", "Spec Spec", "Init", "Next Next", "One"]);
    assert_eq!(
        [&model.symmetry, &model.view, &model.alias].map(|entry| names(entry.as_slice())),
        ["One", "x", "Init"]
    );
    assert!(matches!(model.behavior, Behavior::Specification(_)) && !model.check_deadlock);
    assert_eq!(model.model_values, ["b".into(), "a".into()]);
}

#[test]
fn integers_cover_both_i64_and_u64() {
    for value in [i128::from(i64::MIN), -1, i128::from(u64::MAX)] {
        let (spec, _) = load(&format!("CONSTANT N={value}")).unwrap();
        assert!(
            matches!(spec[spec.lookup("N").unwrap()].expr().unwrap().kind, ExprKind::Int(found) if found == value)
        );
    }
    assert!(load("CONSTANT N = -9223372036854775809").unwrap_err().is_unsupported());
}

#[test]
fn faulty_entries_are_refused() {
    assert_eq!(first_error(load("")), "N: the cfg gives the constant `N` no value");
    for (cfg, expected) in [
        ("INVARIANT Nothing", "Nothing: the module `Test` has no definition `Nothing`"),
        ("M <- One", "M: the module `Test` has no constant or definition `M`"),
        ("One <- [Nowhere] Init", "One: the module `Nowhere` has no constant or definition `One`"),
        ("F <- One", "F <- One: `F` and `One` do not take the same arguments"),
        ("N <- x", "x: the module `Test` has no definition `x`"),
        ("N <- Init", "N: the constant `N` cannot be replaced by an expression with variables"),
        ("INVARIANT Next", "Next: `INVARIANT` cannot take `Next`, which is an action"),
        ("INVARIANT F", "F: `INVARIANT` needs a definition without parameters, but `F` has some"),
        ("INIT Init", "Init: `INIT` needs a `NEXT`"),
        ("INIT Init INIT Init", "INIT: `INIT` is given twice"),
        (
            "SPECIFICATION Spec NEXT Next",
            "Spec: a cfg has either `SPECIFICATION`, or `INIT` and `NEXT`, but not both",
        ),
        ("CHECK_DEADLOCK no", "no: expected `TRUE` or `FALSE`, found `no`"),
        ("One = <<1>>", "<<: expected a value, found `<<`"),
        ("One = 1..3", "..: expected the next entry, found `..`"),
        ("One = {1 2}", "2: expected `,` or `}`, found `2`"),
        ("One =", ": expected a value, found the end of the file"),
    ] {
        assert_eq!(first_error(load(&format!("CONSTANT N = 1 {cfg}"))), expected, "{cfg}");
    }
}

#[test]
fn experimental_keywords_are_unsupported_rather_than_ignored() {
    for keyword in ["_PERIODIC", "_RL_REWARD", "_POSSIBLE"] {
        assert!(load(&format!("CONSTANT N = 1 {keyword} Init")).unwrap_err().is_unsupported());
    }
}

#[test]
fn a_value_for_nothing_is_a_warning_unless_it_declares_a_model_value() {
    let (spec, _) = load("CONSTANT N = 1 a = a M = 2").unwrap();
    let warnings: Vec<_> = spec.warnings.iter().map(|warning| brief(&spec.sources, warning)).collect();
    assert_eq!(warnings, ["M: the module `Test` has no constant or definition `M`"]);
}

#[test]
fn an_override_that_uses_what_it_replaces_is_a_warning() {
    let (spec, _) = load_text(&module("Op == 1\nWrapped == {Op}"), "CONSTANT Op <- Wrapped").unwrap();
    assert_eq!(
        brief(&spec.sources, &spec.warnings[0]),
        "Op <- Wrapped: `Wrapped` uses `Op`, which now means `Wrapped` itself"
    );
}

#[test]
fn an_override_that_an_instance_would_rewrite_is_unsupported() {
    let text =
        module("EXTENDS Base\nVARIABLE y\nI == INSTANCE Base WITH x <- y\nOther == x = 2\nInv == I!Outer");
    let text = format!("{text}---- MODULE Base ----\nVARIABLE x\nInner == x = 1\nOuter == Inner\n====");
    assert!(load_text(&text, "CONSTANT Inner <- Other INVARIANT Inv").unwrap_err().is_unsupported());
    assert!(load_text(&text, "CONSTANT Inner <- Other INVARIANT Outer").is_ok());
}
