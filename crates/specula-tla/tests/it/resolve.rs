//! Names, instances and levels.

use specula_tla::Spec;
use specula_tla::tree::{DefKind, Expr, ExprKind, Level};

use crate::{first_error, load};

const COUNTER: (&str, &str) = (
    "Counter",
    "EXTENDS Naturals\nCONSTANT Step\nVARIABLES n, m\nLOCAL Hidden == 1\nNext == n' = n + Step\nCan == ENABLED Next",
);

fn body<'a>(spec: &'a Spec, name: &str) -> &'a Expr {
    spec[spec.lookup(name).unwrap()].expr().unwrap()
}

#[test]
fn misused_names_are_refused() {
    for (text, expected) in [
        ("A == B\nB == 1", "B: `B` is not defined"),
        ("A == \\E i \\in {}, j \\in i : TRUE", "i: `i` is not defined"),
        ("A == 1\nA == 2", "A: `A` is already defined"),
        ("VARIABLE x\nA == {x \\in {} : TRUE}", "x: `x` is already defined"),
        ("EXTENDS Sequences\nLen(s) == 0", "Len: `Len` is already defined"),
        ("a \\cup b == 0", "\\cup: `\\cup` is part of TLA+ and cannot be given another meaning"),
        ("F(a) == a\nA == F(1, 2)", "F: `F` takes 1 argument, but is given 2"),
        (
            "F(G(_)) == 1\nA == F(LAMBDA a, b : a)",
            "LAMBDA a, b : a: expected an operator that takes 1 argument",
        ),
        ("A == [a |-> 1, a |-> 2]", "a: the field `a` appears twice"),
        ("A == @", "@: `@` has a meaning only in the new value of an `EXCEPT`"),
        ("RECURSIVE F(_)", "F: `F` is declared `RECURSIVE` but never defined"),
        ("RECURSIVE F(_)\nF(a, b) == 1", "F: `F` does not match its `RECURSIVE` declaration"),
        ("A == <<1>>\nB == A!2", "A!2: this selects no part of `A`: the expression has 1 operand"),
        ("EXTENDS Missing", "Missing: cannot find the module `Missing`"),
        ("EXTENDS Loop", "Test: a module depends on itself: Test → Loop → Test"),
        ("VARIABLES n, m\nINSTANCE Counter", "Counter: this instance needs a value for `Step`"),
        (
            "VARIABLES n, m\nINSTANCE Counter WITH Step <- 1, k <- 2",
            "k: `Counter` has no constant or variable `k`",
        ),
        (
            "VARIABLES n, m\nC == INSTANCE Counter WITH Step <- 1\nA == C!Hidden",
            "Hidden: the module `Counter` has no definition `Hidden`",
        ),
    ] {
        assert_eq!(first_error(load(text, &[COUNTER, ("Loop", "EXTENDS Test")])), expected, "{text}");
    }
}

#[test]
fn every_unknown_name_is_reported_at_once() {
    let error = load("A == F(b)\nB == c", &[]).unwrap_err();
    let names: Vec<_> = error.diagnostics.iter().map(|each| error.sources.text(each.span.unwrap())).collect();
    assert_eq!(names, ["F", "b", "c"]);
}

#[test]
fn levels_flow_through_parameters_and_recursion() {
    let text = "VARIABLE x
Id(p) == p
Ignore(p) == 1
Can(A) == ENABLED A
Apply(F(_)) == F(1)
RECURSIVE Even(_), Odd(_)
Even(k) == Odd(k)
Odd(k) == x' = k /\\ Even(k)
A == Id(x')
B == Ignore(x')
C == Can(x' = x)
D == Apply(LAMBDA i : x)
E == LET L(p) == LET q == p IN q IN L(x)
F == Even(1)
G == WF_x(F)";
    let spec = load(text, &[]).unwrap();
    let levels = ["A", "B", "C", "D", "E", "F", "G"].map(|name| body(&spec, name).level);
    use Level::*;
    assert_eq!(levels, [Action, Constant, State, State, State, Action, Temporal]);
}

#[test]
fn expressions_without_a_level_are_refused() {
    for (text, expected) in [
        ("A == n''", "n': what is primed can have no primes of its own, but this is an action"),
        (
            "F(p) == p'\nG(q) == F(q)\nA == G(n')",
            "n': `G` can take at most an expression with variables here, but this is an action",
        ),
        ("A == [](n' = n)", "(n' = n): after `[]`, an action must have the form `[Action]_vars`"),
        ("A == <>[n' = n]_n", "[n' = n]_n: after `<>`, an action must have the form `<<Action>>_vars`"),
        ("A == n' = n /\\ []n", "n' = n: an action cannot be combined with a temporal formula"),
        ("A == {[]n}", "[]n: expected a value, but this is a temporal formula"),
        (
            "Keep(k) == UNCHANGED n[k]\nRECURSIVE F(_)\nF(i) == F(i) /\\ Keep(i)",
            "i: the recursive `F` has its parameter `i` under a prime",
        ),
        ("ASSUME n", "n: an assumption must be constant, but this is an expression with variables"),
        (
            "INSTANCE Counter WITH Step <- n",
            "n: the constant `Step` cannot be replaced by an expression with variables",
        ),
        ("INSTANCE Counter WITH Step <- 1, n <- m'", "m': the variable `n` cannot be replaced by an action"),
    ] {
        assert_eq!(first_error(load(&format!("VARIABLES n, m\n{text}"), &[COUNTER])), expected, "{text}");
    }
}

#[test]
fn enabled_rebinds_the_variables_that_an_instance_does_more_than_rename() {
    let rebound = |with: &str| {
        let spec = load(&format!("VARIABLES a, b\nC == INSTANCE Counter WITH Step <- 1, {with}"), &[COUNTER])
            .unwrap();
        let ExprKind::Enabled { rebinds, .. } = &body(&spec, "C!Can").kind else { panic!("not ENABLED") };
        assert!(rebinds.iter().all(|def| spec[*def].kind == DefKind::Substitution));
        rebinds.iter().map(|def| spec[*def].full_name()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(rebound("n <- b, m <- a"), "");
    assert_eq!(rebound("n <- <<a, b>>, m <- a"), "C!n");
    assert_eq!(rebound("n <- a, m <- a"), "C!m");
}

#[test]
fn an_instance_that_changes_nothing_copies_nothing() {
    let plain = load("EXTENDS Counter", &[COUNTER]).unwrap();
    let instanced =
        load("EXTENDS Counter\nC == INSTANCE Counter\nN == INSTANCE Naturals", &[COUNTER]).unwrap();
    assert_eq!(instanced.defs.len(), plain.defs.len());
}

#[test]
fn assumptions_count_where_a_module_is_extended_but_not_where_it_is_instantiated() {
    let others = [("Fact", "ASSUME TRUE"), ("Uses", "LOCAL INSTANCE Fact"), ("Also", "EXTENDS Fact")];
    let count = |text| load(text, &others).unwrap().assumptions.len();
    assert_eq!([count("EXTENDS Uses"), count("EXTENDS Uses, Fact"), count("EXTENDS Fact, Also")], [0, 1, 1]);
}

#[test]
fn further_expressions_see_the_root_module_and_the_built_in_ones() {
    let mut spec = load("VARIABLE x\nDouble(p) == <<p, p>>", &[]).unwrap();
    let def = spec.add_expression("watch", "Len(Double(x)) > limit", &["limit"]).unwrap();
    assert_eq!((spec[def].level, spec[def].params.len()), (Level::State, 1));
    for (text, expected) in [("y", "watch:1:1: `y` is not defined"), ("x) = (x", "watch:1:2: unexpected `)`")]
    {
        assert_eq!(spec.add_expression("watch", text, &[]).unwrap_err()[0].one_line(&spec.sources), expected);
    }
    assert!(spec.add_expression("watch", "x''", &[]).is_err());
    assert!(spec.add_expression("watch", "x'", &[]).is_ok());
}
