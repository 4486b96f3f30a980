//! What the search does to be fast must not show: remembered results, packed and spilled states, and
//! look-ups that wait.

use specula_engine::{CheckOptions, Outcome, Verdict};

use crate::support::{counterexample, first_variable, model, run_with};

const INIT_NEXT: &str = "INIT Init NEXT Next CHECK_DEADLOCK FALSE";

/// The outcome, which must be the same for one worker and for several.
#[track_caller]
fn outcome(body: &str, cfg: &str) -> Outcome {
    let model = model(body, &format!("{INIT_NEXT} {cfg}"));
    let [one, many] =
        [1, 3].map(|workers| run_with(&model, &CheckOptions { workers, ..CheckOptions::default() }));
    assert_eq!(one, many);
    one
}

/// `x` counts up while `y` stays, and then `y` does, so each action meets the same `x` with many a `y`.
fn grid(action: &str) -> String {
    format!(
        r"VARIABLES x, y, z
        Init == x = 0 /\ y = 0 /\ z = 0
        Up == y < 3 /\ y' = y + 1 /\ UNCHANGED <<x, z>>
        Next == Up \/ ({action})"
    )
}

#[test]
fn an_action_depends_on_a_kept_variable_that_it_reads_or_compares() {
    for (action, states) in [
        (r"z' = 1 /\ UNCHANGED <<x, y>> /\ y' > 1", 6),
        (r"z' = 1 /\ y' = 2 /\ UNCHANGED <<x, y>>", 6),
        (r"z' = 1 /\ UNCHANGED <<x, y>> /\ y' = 2", 6),
        (r"UNCHANGED <<x, y>> /\ z' = y'", 10),
        (r"z' = 1 /\ UNCHANGED x /\ \A i \in 1..2 : IF i = 1 THEN UNCHANGED y ELSE y' = 2", 6),
        (r"z' = 1 /\ UNCHANGED <<x, y>> /\ ENABLED (UNCHANGED y /\ y' = 2)", 6),
    ] {
        assert_eq!(outcome(&grid(action), "").distinct_states, states, "{action}");
    }
}

#[test]
fn an_expression_depends_on_all_that_its_calls_read() {
    let definitions = r"VARIABLE f
        Init == f = <<0, 0, 0>>
        Next == \E i \in 1..3 : f[i] < 3 /\ f' = [f EXCEPT ![i] = @ + 1]
        RECURSIVE Sum(_), Even(_), Odd(_)
        Sum(i) == IF i = 0 THEN 0 ELSE Cardinality({n \in 1..9 : n <= f[i]}) + Sum(i - 1)
        Even(i) == IF i = 0 THEN 0 ELSE Cardinality({n \in 1..2 : n <= Odd(i - 1)}) + f[i]
        Odd(i) == IF i = 0 THEN 0 ELSE Cardinality({n \in 1..9 : n <= Even(i - 1) + f[i]})
        Min(a, b) == IF a < b THEN a ELSE b";
    for invariant in [
        r"\A i \in {3} : Sum(i) = f[1] + f[2] + f[3]",
        r"\A i \in {3} : Even(i) = Min(2, f[1] + f[2]) + f[3]",
        r"\A i \in 1..3 : LET v == f[i] IN Cardinality({n \in 1..9 : n <= v}) = f[i]",
        r"\A i \in 1..3 : Cardinality({j \in 1..3 : f[j] = f[i]}) = Len(SelectSeq(f, LAMBDA v : v = f[i]))",
    ] {
        let outcome = outcome(&format!("{definitions}\nInv == {invariant}"), "INVARIANT Inv");
        assert_eq!((outcome.verdict(), outcome.distinct_states), (Verdict::Ok, 64), "{invariant}");
    }
}

#[test]
fn remembered_steps_count_for_their_disjuncts() {
    let outcome = outcome(&grid(r"(x' = 0 \/ x' = z) /\ UNCHANGED <<y, z>>"), "");
    let steps: Vec<_> = outcome.coverage.iter().map(|site| site.steps).collect();
    assert_eq!(steps, [3, 8, 4, 4, 8]);
}

#[test]
fn every_kind_of_value_survives_a_wide_level() {
    let body = r#"CONSTANT m
        VARIABLES n, age, v
        Of(i) == <<i, -i, i * 1000000007, -268435456 - (i % 2), 18446744073709551615 - i, i > 3, ToString(i), m, {},
                   1..(20 + (i % 2)), [a |-> {i, i + 1}, b |-> <<>>], (m :> i) @@ (<<i>> :> {{i}})>>
        Init == n \in 1..80 /\ age = 0 /\ v = Of(n)
        Next == age < 3 /\ v = Of(n) /\ age' = age + 1 /\ UNCHANGED <<n, v>>"#;
    assert_eq!(outcome(body, "CONSTANT m = m").distinct_states, 320);
}

#[test]
fn variables_beyond_the_masks_are_kept_and_checked() {
    let names: Vec<_> = (0..140).map(|index| format!("v{index}")).collect();
    let raise = |index: usize| {
        let others: Vec<_> = names.iter().filter(|name| **name != names[index]).cloned().collect();
        format!(r"(v{index} < 2 /\ v{index}' = v{index} + 1 /\ UNCHANGED <<{}>>)", others.join(", "))
    };
    let body = format!(
        "VARIABLES {}\nInit == {} = 0\nNext == {}\nInv == v1 >= 0 /\\ v130 < 2",
        names.join(", "),
        names.join(r" = 0 /\ "),
        [2, 63, 64, 130].map(raise).join(r" \/ ")
    );
    assert_eq!(outcome(&body, "").distinct_states, 81);
    assert_eq!(counterexample(&outcome(&body, "INVARIANT Inv")).steps.len(), 2);
}

/// Once the 17,000 initial states are in the table, look-ups wait. State 0 has more successors than may.
#[test]
fn a_waiting_successor_is_judged_before_a_later_failure() {
    let body = r"VARIABLE x
        Init == x \in 0..17000
        Next == x = 0 /\ \E i \in 1..200 : x' = -i + 0 \div (150 - i)
        Early == x # -10
        Late == x # -140";
    assert_eq!(first_variable(counterexample(&outcome(body, "INVARIANT Early"))), "0 -10");
    assert_eq!(first_variable(counterexample(&outcome(body, "INVARIANT Late"))), "0 -140");
    let failed = outcome(body, "");
    assert_eq!((failed.verdict(), failed.distinct_states), (Verdict::Error, 17001 + 149));
}

#[test]
fn a_first_look_at_a_field_hides_no_error() {
    let body = r#"VARIABLE s
        Init == s = {[a |-> 1], [a |-> "one"], [b |-> 2]}
        Next == UNCHANGED s
        Compares == \A m \in s : m.a = 2 => FALSE"#;
    let failure = outcome(body, "INVARIANT Compares").failure.expect("a string meets a number");
    assert_eq!(failure.error.message(), r#"cannot compare "one" with 2"#);
}

#[test]
fn a_temporal_property_sees_the_queue_after_the_steps() {
    let body = r#"VARIABLE x
        Init == x = 0
        Next == x < 3 /\ x' = x + 1
        GoesOn == [](x < 3 => [](TLCGet("queue") = 1 \/ x = 3))"#;
    assert_eq!(outcome(body, "PROPERTY GoesOn").verdict(), Verdict::Ok);
}
