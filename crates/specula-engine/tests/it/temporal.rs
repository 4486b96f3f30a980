//! Action properties, refinement and liveness.

use specula_engine::{CheckOptions, Cycle, ErrorKind, Outcome, Simulation, Verdict, ViolationKind};

use crate::support::{counterexample, first_variable, model, run, run_with, try_model};

/// `x` goes back and forth between 0 and 1, and can leave for good, to 2, only from 1.
const GATE: &str = r"VARIABLE x
Init == x = 0
Flip == x < 2 /\ x' = 1 - x
Leave == x = 1 /\ x' = 2
Next == Flip \/ Leave";

const CFG: &str = "SPECIFICATION Spec PROPERTY Property CHECK_DEADLOCK FALSE";

fn gate(fairness: &str, property: &str) -> Outcome {
    run(&format!("{GATE}\nSpec == Init /\\ [][Next]_x /\\ {fairness}\nProperty == {property}"), CFG)
}

#[test]
fn without_fairness_a_behaviour_may_stutter() {
    let outcome = gate("TRUE", "<>(x = 2)");
    let behavior = counterexample(&outcome);
    assert_eq!((first_variable(behavior), &behavior.cycle), ("0".into(), &Some(Cycle::Stutter)));
}

#[test]
fn weak_fairness_leaves_a_lasso_that_strong_fairness_removes() {
    let outcome = gate("WF_x(Flip) /\\ WF_x(Leave)", "<>(x = 2)");
    let behavior = counterexample(&outcome);
    assert_eq!(first_variable(behavior), "0 1");
    assert!(matches!(&behavior.cycle, Some(Cycle::BackTo { state: 0, label }) if &*label.name == "Flip"));
    assert_eq!(gate("WF_x(Flip) /\\ SF_x(Leave)", "<>(x = 2)").verdict(), Verdict::Ok);
    assert_eq!(gate("SF_x(Leave)", "<>(x = 2)").verdict(), Verdict::Property);
}

#[test]
fn temporal_operators_mean_what_they_should() {
    for (property, holds) in [
        ("x = 0 ~> x = 1", true),
        ("x = 1 ~> x = 0", false),
        ("[]<>(x > 0)", true),
        ("<>[](x > 0)", false),
        ("<>[](x = 2) \\/ []<><<Flip>>_x", true),
        ("[]<>(x = 1) => []<>(x = 0)", true),
        ("[](x = 2 => [](x = 2))", true),
        ("[](x = 1 => [](x = 1))", false),
        ("\\A n \\in 0..1 : <>(x = n)", true),
        ("\\A n \\in 0..2 : <>(x = n)", false),
        ("\\E n \\in 1..2 : []<>(x = n)", true),
        ("<>(x = 2) <=> <>[](x = 2)", true),
        ("IF x = 0 THEN <>(x = 1) ELSE []FALSE", true),
        ("WF_x(Flip)", true),
        ("WF_x(Leave)", true),
        ("SF_x(Leave)", false),
        ("<>FALSE", false),
    ] {
        let expected = if holds { Verdict::Ok } else { Verdict::Property };
        assert_eq!(gate("WF_x(Next)", property).verdict(), expected, "{property}");
    }
}

#[test]
fn safety_conjuncts_get_finite_counterexamples() {
    for (property, kind, path) in [
        ("x = 1", ViolationKind::InitialProperty, "0"),
        ("[](x < 2)", ViolationKind::Invariant, "0 1 2"),
        ("\\A n \\in 1..2 : [](x # n)", ViolationKind::Invariant, "0 1"),
        ("[][x' > x]_x", ViolationKind::ActionProperty, "0 1 0"),
    ] {
        let outcome = gate("TRUE", property);
        let behavior = counterexample(&outcome);
        assert_eq!(
            (outcome.violations[0].kind, first_variable(behavior), &behavior.cycle),
            (kind, path.into(), &None)
        );
    }
}

#[test]
fn refinement_follows_the_mapping_into_enabled() {
    let refines = |mapping: &str, fairness: &str| {
        let body = format!(
            "---- MODULE Bit ----\nVARIABLE b\nSpec == b = 0 /\\ [][b' = 1 - b]_b /\\ WF_b(b' = 1 - b)\n====\n\
             VARIABLE x\nNext == x' = (x + 1) % 4\nSpec == x = 0 /\\ [][Next]_x /\\ {fairness}\n\
             B == INSTANCE Bit WITH b <- {mapping}\nProperty == B!Spec"
        );
        run(&body, CFG).violations.first().map(|violation| violation.kind)
    };
    assert_eq!(refines("x \\div 2", "WF_x(Next)"), None);
    assert_eq!(refines("x \\div 2", "TRUE"), Some(ViolationKind::Temporal));
    assert_eq!(refines("x % 3", "WF_x(Next)"), Some(ViolationKind::ActionProperty));
}

#[test]
fn a_lasso_is_found_in_the_part_explored_so_far() {
    let body = "VARIABLE x\nNext == x' = x + 1 \\/ (x = 3 /\\ x' = 1)\nSpec == x = 0 /\\ [][Next]_x /\\ WF_x(Next)\n";
    let endless = model(&format!("{body}Property == <>(x = 5)"), CFG);
    let simulation = Some(Simulation { behaviors: 10, steps: 20 });
    for options in [
        CheckOptions::default(),
        CheckOptions { max_depth: Some(4), ..CheckOptions::default() },
        CheckOptions { simulation, ..CheckOptions::default() },
    ] {
        assert_eq!(first_variable(counterexample(&run_with(&endless, &options))), "0 1 2 3");
    }
    // Where the search stops, a behaviour does not.
    let fair = model(&format!("{body}Property == []<>(x % 2 = 0)"), CFG);
    assert_eq!(
        run_with(&fair, &CheckOptions { max_states: Some(8), ..CheckOptions::default() }).verdict(),
        Verdict::Ok
    );
}

#[test]
fn what_cannot_be_checked_is_refused() {
    for (spec, property) in [
        ("Init /\\ [][Next]_x", "\\EE y : [](x = y)"),
        ("Init /\\ [][Next]_x", "(x = 0) -+-> (x = 1)"),
        ("Init /\\ [][Next]_x", "\\A n \\in {x} : <>(x > n)"),
        ("Init /\\ [][Flip]_x /\\ [][Leave]_x", "TRUE"),
        ("Init /\\ [][Next]_x /\\ [](x < 2)", "TRUE"),
    ] {
        let refusal = try_model(&format!("{GATE}\nSpec == {spec}\nProperty == {property}"), CFG, &[]).err();
        assert_eq!(refusal.map(|error| error.kind()), Some(ErrorKind::Unsupported), "{spec}, {property}");
    }
}
