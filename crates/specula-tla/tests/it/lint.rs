//! The lint on actions: what it finds, what it leaves alone, and that its edits work.

use std::path::Path;

use specula_tla::{LintReport, Severity};

use crate::{apply, brief, loader, module};

const HEAD: &str =
    "EXTENDS Integers, Sequences, TLC\nVARIABLES x, y\nvars == <<x, y>>\nInit == x = 0 /\\ y = 0\n";

fn lint_module(body: &str) -> LintReport {
    loader(body, &[("Inner", "VARIABLE v\nSet == v' = 1")]).lint(Path::new("mem/Test.tla"), None)
}

fn findings(report: &LintReport) -> Vec<String> {
    let mark = |severity| if severity == Severity::Warning { "warning " } else { "" };
    report
        .diagnostics
        .iter()
        .map(|each| format!("{}{}", mark(each.severity), brief(&report.sources, each)))
        .collect()
}

#[test]
fn sound_actions_pass() {
    for actions in [
        "Next == x' \\in {1} /\\ y' = x'",
        "Next == UNCHANGED vars \\/ [x' = 1 /\\ UNCHANGED <<<<y>>>>]_vars",
        "Set(v, e) == v' = e\nIs(p) == p = 1\nNext == Set(x, 1) /\\ Is(y')",
        "Both(F(_)) == F(x) /\\ F(y)\nNext == Both(LAMBDA v : v' = 1)",
        "I == INSTANCE Inner WITH v <- x\nNext == I!Set /\\ UNCHANGED y",
        "Next == LET new == x' IN x' = 1 /\\ y' = new",
        "Next == ENABLED (x' > 0) /\\ UNCHANGED vars",
        "Step == x' = x + 1 /\\ y' = x\nNext == Step \\cdot Step",
        "Next == CASE x = 0 -> UNCHANGED vars [] OTHER -> Assert(FALSE, \"unreachable\")",
        "Next == IF x = 0 THEN UNCHANGED vars ELSE FALSE",
        "Off == FALSE\nNext == UNCHANGED vars \\/ (Off /\\ x' = 1)",
        "Next == y' = 0 /\\ (x > 0 => x' = 1) /\\ (x <= 0 => x' = 2)",
        "Next == (IF y = 1 THEN x' = 1 ELSE TRUE) /\\ (IF y # 1 THEN x' = 2 ELSE TRUE) /\\ y' = 0",
        "RECURSIVE Down(_)\nDown(n) == IF n = 0 THEN UNCHANGED vars ELSE Down(n - 1)\nNext == Down(x)",
        "Step == x' = x + 1 /\\ y' = y\nNext == Step /\\ x' = Head(<<4>>) /\\ UNCHANGED y",
    ] {
        let report = lint_module(&format!("{HEAD}{actions}"));
        assert_eq!((findings(&report), &report.checked[..]), (vec![], &["Next".to_owned()][..]), "{actions}");
    }
}

#[test]
fn faults_are_found_on_the_branch_that_has_them() {
    for (actions, expected) in [
        ("A == x' = 1\nNext == A \\/ UNCHANGED vars", "A: `A` gives `y` no next value"),
        (
            "Next == y' = 1 /\\ IF x > 0 THEN x' = 0 ELSE x < 5",
            "x < 5: this branch of `Next` gives `x` no next value",
        ),
        (
            "Next == y' = 1 /\\ (x > 0 => x' = 0)",
            "(x > 0 => x' = 0): this branch of `Next` gives `x` no next value",
        ),
        ("A == x' = 1\nNext == A \\cdot (UNCHANGED vars)", "A: `A` gives `y` no next value"),
        (
            "Next == (\\E i \\in x : i = 1) /\\ \\E i \\in y : i = 2 /\\ x' = i",
            "Next: `Next` gives `y` no next value",
        ),
        ("Next == y' = x' /\\ x' = 1", "x': `x'` is read before it is set"),
        ("Big == x > 3\nNext == Big' /\\ UNCHANGED vars", "Big': `x'` is read before it is set"),
        (
            "Next == x' = x + 1 /\\ UNCHANGED vars",
            "UNCHANGED vars: `x'` is set twice, so this branch can never be taken",
        ),
        (
            "Next == x' = 1 /\\ y' = 1 /\\ x' = 2",
            "x' = 2: `x'` is set twice, so this branch can never be taken",
        ),
        (
            "Send(m) == x' = x \\cup {m}\nNext == Send(1) /\\ Send(2) /\\ y' = y",
            "warning x' = x \\cup {m}: `x'` is set twice, so this branch is taken only where both agree",
        ),
        (
            "Next == (x \\in y => x' = 1) /\\ (Len(y) = 0 => x' = 1) /\\ y' = y",
            "warning (x \\in y => x' = 1): this branch of `Next` may give `x` no next value",
        ),
    ] {
        assert_eq!(findings(&lint_module(&format!("{HEAD}{actions}"))), [expected], "{actions}");
    }
}

#[test]
fn the_initial_predicate_must_set_every_variable() {
    let report = lint_module("VARIABLES x, y\nSpec == x = 0 /\\ [][UNCHANGED <<x, y>>]_x");
    assert_eq!(findings(&report), ["x = 0: this branch of `Spec` gives `y` no initial value"]);
}

#[test]
fn each_edit_mends_its_fault() {
    for (actions, mended) in [
        ("Next == x' = 1", "Next == x' = 1 /\\ UNCHANGED y"),
        (
            "Next == /\\ x > 0\n        /\\ x' = 1 \\* one",
            "Next == /\\ x > 0\n        /\\ x' = 1\n        /\\ UNCHANGED y \\* one",
        ),
        ("Next == x > 0 /\\ UNCHANGED <<x>>", "Next == x > 0 /\\ UNCHANGED <<x, y>>"),
        ("Next == x' = IF y THEN 1 ELSE 2", "Next == (x' = IF y THEN 1 ELSE 2) /\\ UNCHANGED y"),
        ("Next == x' = 1 \\/ UNCHANGED vars", "Next == (x' = 1 /\\ UNCHANGED y) \\/ UNCHANGED vars"),
        (
            "Next == IF x THEN UNCHANGED vars ELSE TRUE",
            "Next == IF x THEN UNCHANGED vars ELSE UNCHANGED <<x, y>>",
        ),
        (
            "Next == \\/ x' = 1\n        \\/ x' = 2",
            "Next == (\n        \\/ x' = 1\n        \\/ x' = 2) /\\ UNCHANGED y",
        ),
        (
            "A == x' = 1\nNext == \\/ A /\\ y' = 1\n        \\/ A",
            "A == x' = 1\nNext == \\/ A /\\ y' = 1\n        \\/ A /\\ UNCHANGED y",
        ),
        ("Next == /\\ y' = x'\n        /\\ x' = 1", "Next == /\\ x' = 1\n        /\\ y' = x'"),
        ("Next == x' = x + 1 /\\ UNCHANGED vars", "Next == x' = x + 1 /\\ UNCHANGED y"),
        (
            "Next == /\\ x' = ~x\n        /\\ UNCHANGED x\n        /\\ y' = 1",
            "Next == /\\ x' = ~x\n        /\\ y' = 1",
        ),
    ] {
        let report = lint_module(&format!("{HEAD}{actions}"));
        let edited = apply(&report.sources, report.diagnostics[0].fix.as_ref().expect(actions));
        assert_eq!(edited, module(&format!("{HEAD}{mended}")));
        assert_eq!(findings(&lint_module(&format!("{HEAD}{mended}"))), [""; 0], "{mended}");
    }
}

#[test]
fn the_cfg_chooses_the_action_and_its_faults_hide_no_others() {
    let body = format!("{HEAD}Next == UNCHANGED vars\nStep == x' = 1\nSafe == TRUE");
    let loader = loader(&body, &[])
        .overlay("mem/Test.cfg", "CONSTANT Next <- Step INIT Init NEXT Next INVARIANT Save");
    let report = loader.lint(Path::new("mem/Test.tla"), Some(Path::new("mem/Test.cfg")));
    assert_eq!(
        findings(&report),
        ["Step: `Step` gives `y` no next value", "Save: the module `Test` has no definition `Save`"]
    );
    assert_eq!(report.diagnostics[1].fix.as_ref().unwrap().replacement, "Safe");
}

#[test]
fn an_action_too_large_to_follow_says_so() {
    let doubling: String = (1..40).map(|level| format!("A{level} == A{0} \\/ A{0}\n", level - 1)).collect();
    let report = lint_module(&format!("{HEAD}A0 == x' = 1 /\\ y' = 1\n{doubling}Next == A39"));
    assert_eq!(
        findings(&report),
        ["warning A39: this has too many branches for the lint to follow them all"]
    );
}
