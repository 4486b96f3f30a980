use std::io::Write;
use std::path::Path;

use specula_engine::strength::{
    self, Basis, Breakable, Comparison, Difference, Formula, Implication, Search, Strength,
};
use specula_engine::{Model, ModelOptions};

const POOL: &str = r#"---- MODULE Pool ----
EXTENDS Integers, FiniteSets, Sequences
VARIABLES used, holders, log, role, fault
Init == used = 0 /\ holders = {} /\ log = <<>> /\ role = [n \in 0..2 |-> "idle"] /\ fault = [tag |-> "None"]
Take(c) == /\ used < 2 /\ c \notin holders
           /\ used' = used + 1 /\ holders' = holders \cup {c} /\ log' = <<c>>
           /\ role' = [n \in 0..2 |-> IF n = c THEN "boss" ELSE "idle"] /\ UNCHANGED fault
Next == \E c \in 0..2 : Take(c)
Balanced == used = Cardinality(holders)
TypeOK == used \in 0..255 /\ holders \subseteq 0..2
===="#;

fn load(invariants: &str, formulas: &[&str]) -> (Model, Vec<specula_tla::tree::DefId>) {
    let (mut spec, config) =
        specula_tla::load_text(POOL, &format!("INIT Init NEXT Next INVARIANT {invariants}")).unwrap();
    let defs = formulas.iter().map(|text| spec.add_expression("formula", text, &[]).unwrap()).collect();
    (Model::new(spec, &config, ModelOptions::default()).unwrap(), defs)
}

fn differ(old: &str, new: &str, z3: Option<&Path>) -> Difference {
    let (model, defs) = load("Balanced", &[old, new]);
    strength::compare(Formula { model: &model, def: defs[0] }, Formula { model: &model, def: defs[1] }, z3)
        .unwrap()
}

fn compare(old: &str, new: &str, z3: Option<&Path>) -> Comparison {
    let Difference::Predicate(comparison) = differ(old, new, z3) else { panic!("not a predicate") };
    comparison
}

fn breakable(invariants: &str, formula: &str, z3: Option<&Path>) -> Breakable {
    let (model, defs) = load(invariants, &[formula]);
    strength::breakable(Formula { model: &model, def: defs[0] }, z3).unwrap()
}

#[test]
fn formulas_that_agree_on_every_reachable_state_are_told_apart() {
    for (old, new, strength) in [
        ("Balanced", "used >= Cardinality(holders)", Strength::Weaker),
        ("used <= 100", "used <= 99", Strength::Stronger),
        ("Balanced", "~(Cardinality(holders) # used)", Strength::Equal),
        ("used <= 2", "Cardinality(holders) <= 2", Strength::Undetermined),
        ("Len(log) <= 1", "Len(log) <= 2", Strength::Weaker),
    ] {
        let comparison = compare(old, new, None);
        assert!(matches!(comparison.basis, Basis::Bounded(1..)));
        assert_eq!(comparison.strength(), strength, "{old} -> {new}: {comparison:?}");
    }
    assert_eq!(
        compare("used <= 100", "used <= 99", None).only_old,
        Some(vec![("used".to_owned(), 100.into())])
    );
}

#[test]
fn a_sample_never_claims_equality() {
    let all = "<<used, holders, log, role, fault>> # <<0, 1, 2, 3, 10, 20, 30, 40, 50, 60, 70, 80>>";
    let comparison = compare(all, all, None);
    assert!(
        matches!(comparison.basis, Basis::Sampled(_)) && comparison.strength() == Strength::Undetermined,
        "{comparison:?}"
    );
}

const STEP: &str = "used < 2 /\\ used' = used + 1 /\\ UNCHANGED <<holders, log, role, fault>>";

fn guard_and_effect(from: &str, to: &str, z3: Option<&Path>) -> (Strength, Strength, bool) {
    let Difference::Action { guard, effect } = differ(STEP, &STEP.replace(from, to), z3) else {
        panic!("not an action")
    };
    assert_eq!(guard.basis == Basis::Exact, z3.is_some());
    (guard.strength(), effect.strength(), guard.is_satisfiable)
}

fn judges_actions(z3: Option<&Path>) {
    assert_eq!(guard_and_effect("< 2", "<= 2", z3), (Strength::Weaker, Strength::Equal, true));
    assert_eq!(
        guard_and_effect("= used + 1", "\\in {used, used + 1}", z3),
        (Strength::Equal, Strength::Weaker, true)
    );
    assert_eq!(guard_and_effect("+ 1", "+ 2", z3), (Strength::Equal, Strength::Undetermined, true));
    assert!(!guard_and_effect("< 2", "< used", z3).2);
}

#[test]
fn guard_and_effect_are_judged_apart() {
    judges_actions(None);
}

#[test]
fn only_an_invariant_that_no_state_breaks_is_vacuous() {
    for sound in [
        "used <= 1000",
        "Len(log) <= 20",
        "Cardinality(holders) <= 12",
        "\\E n \\in 0..2 : role[n] = \"idle\"",
        "fault.tag = \"None\"",
        "role[0] \\in {\"idle\", \"boss\"}",
        "used >= 0",
    ] {
        assert!(matches!(breakable("Balanced", sound, None), Breakable::By(_)), "{sound}");
    }
    for vacuous in
        ["TRUE", "used < 2 \\/ used >= 2", "Cardinality(holders) >= 0", "used >= 0", "holders \\cap {7} = {}"]
    {
        assert!(
            matches!(breakable("TypeOK", vacuous, None), Breakable::Never(Basis::Bounded(_))),
            "{vacuous}"
        );
    }
}

#[test]
fn z3_decides_integers_exactly() {
    let Some(z3) = std::env::var_os("SPECULA_TEST_Z3") else {
        // The harness would capture `eprintln!`.
        return writeln!(std::io::stderr(), "skipped, since SPECULA_TEST_Z3 names no Z3").unwrap();
    };
    let z3 = Some(Path::new(&z3));
    // No neighbour of a seen or named number tells these apart.
    let (old, new) = ("used < 0 \\/ used >= 0", "used # 7 * 11");
    assert_eq!(compare(old, new, None).strength(), Strength::Equal);
    let exact = compare(old, new, z3);
    assert_eq!(
        (exact.basis, exact.strength(), exact.only_old),
        (Basis::Exact, Strength::Stronger, Some(vec![("used".to_owned(), 77.into())]))
    );
    assert!(matches!(compare("Balanced", "Balanced", z3).basis, Basis::Bounded(_)));
    assert_eq!(breakable("TypeOK", "used * 2 # 511 /\\ used < 256", z3), Breakable::Never(Basis::Exact));
    judges_actions(z3);
}

#[test]
fn a_z3_that_is_asked_for_and_absent_is_an_error() {
    let (model, defs) = load("Balanced", &["used < 5"]);
    let error =
        strength::breakable(Formula { model: &model, def: defs[0] }, Some(Path::new("no such program")))
            .unwrap_err();
    assert!(error.message().starts_with("cannot run Z3 as `no such program`"));
}

fn implication(premise: &str, conclusion: &str, is_unsigned: bool) -> (bool, Implication) {
    let (model, defs) = load("Balanced", &[premise, conclusion]);
    let [premise, conclusion] = [0, 1].map(|at| Formula { model: &model, def: defs[at] });
    let search = Search { is_unsigned, z3: None };
    (strength::entails(premise, conclusion), strength::implies(premise, conclusion, search).unwrap())
}

#[test]
fn the_form_shows_rewrites_and_added_conjuncts_and_nothing_false() {
    let shown = [
        ("Balanced", "Cardinality(holders) = used"),
        ("Balanced /\\ used < 2", "~(2 <= used)"),
        ("used > 0 => holders # {}", "holders = {} => used <= 0"),
        ("\\A c \\in holders : c < 2 /\\ role[c] = \"boss\"", "~ \\E n \\in holders : n >= 2"),
        ("LET Small(n) == n + 1 < 3 IN Small(used)", "3 > 1 + used \\/ log = <<>>"),
    ];
    for (premise, conclusion) in shown {
        assert_eq!(implication(premise, conclusion, false), (true, Implication::Holds), "{premise}");
    }
    let wrong = [
        ("used >= Cardinality(holders)", "Balanced"),
        ("used <= 1", "used < 1"),
        ("used - 1 > 0", "1 - used > 0"),
        ("\\E c \\in holders : c < 2", "\\A c \\in holders : c < 2"),
        ("\\A a \\in 0..1 : \\E b \\in holders : a <= b", "\\A a \\in 0..1 : \\E b \\in holders : b <= a"),
        ("{c \\in holders : c > 1} = {}", "{c \\in holders : c > 0} = {}"),
        // Far from every state that the model reaches.
        ("Len(log) < 2 \\/ Len(log) > 9", "Len(log) < 2"),
    ];
    for (premise, conclusion) in wrong {
        let found = implication(premise, conclusion, false);
        assert!(matches!(found, (false, Implication::Fails(_))), "{premise}: {found:?}");
    }
}

#[test]
fn an_implication_can_rest_on_numbers_having_no_sign() {
    assert_eq!(implication("used # 0", "used > 0", true), (false, Implication::Holds));
    assert!(matches!(implication("used # 0", "used > 0", false).1, Implication::Fails(_)));
    assert_eq!(implication("used < 2", "used.count < 2", true).1, Implication::Undetermined);
}
