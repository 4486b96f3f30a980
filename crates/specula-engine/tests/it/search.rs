//! Safety checking: counts, counterexamples, bounds and coverage.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use specula_engine::{CheckOptions, Cut, Outcome, Simulation, SiteKind, Stop, Verdict, ViolationKind, check};

use crate::support::{counterexample, first_variable, labels, model, run, run_with};

const INIT_NEXT: &str = "INIT Init NEXT Next";
const COUNTER: &str = "VARIABLE x\nInit == x = 0\nNext == x' = x + 1\nSmall == x < 3";
const GRID: &str = r"VARIABLES x, y
Init == x = 0 /\ y = 0
Right(n) == x + n <= 99 /\ x' = x + n /\ UNCHANGED y
Up == y < 99 /\ y' = y + 1 /\ UNCHANGED x
Never == x < 0 /\ UNCHANGED <<x, y>>
Next == (\E n \in {1, 7} : Right(n)) \/ Up \/ Never
Near == x + y < 150
Low == y < 2";

#[track_caller]
fn count(body: &str, cfg: &str) -> u64 {
    let outcome = run(body, &format!("{INIT_NEXT} CHECK_DEADLOCK FALSE {cfg}"));
    assert_eq!(outcome.verdict(), Verdict::Ok, "{outcome:?}");
    outcome.distinct_states
}

#[test]
fn finds_a_shortest_counterexample_with_labels() {
    let outcome = run(&format!("{GRID}\nNot15 == x # 15"), "INIT Init NEXT Next INVARIANT Not15");
    assert_eq!((outcome.verdict(), &*outcome.violations[0].name), (Verdict::Invariant, "Not15"));
    assert_eq!(labels(counterexample(&outcome)), ["Right(1)", "Right(7)", "Right(7)"]);
}

#[test]
fn the_outcome_is_the_same_for_any_number_of_workers() {
    let simulation = Some(Simulation { behaviors: 150, steps: 30 });
    for (cfg, options) in [
        ("CHECK_DEADLOCK FALSE", CheckOptions { witnesses: true, ..CheckOptions::default() }),
        ("INVARIANT Near", CheckOptions::default()),
        ("INVARIANT Near Low", CheckOptions { keep_going: true, ..CheckOptions::default() }),
        ("", CheckOptions { max_states: Some(5000), ..CheckOptions::default() }),
        ("VIEW Sum INVARIANT Near", CheckOptions::default()),
        ("", CheckOptions { simulation, ..CheckOptions::default() }),
    ] {
        let model = model(&format!("{GRID}\nSum == <<x + y, x % 50>>"), &format!("{INIT_NEXT} {cfg}"));
        let [one, many] =
            [1, 4].map(|workers| run_with(&model, &CheckOptions { workers, ..options.clone() }));
        assert!(one.distinct_states > 500, "{cfg}");
        assert_eq!(one, many, "{cfg}");
    }
}

#[test]
fn many_initial_states_are_found_in_parts_as_they_are_in_one_go() {
    // A model that could print is never divided.
    let body = |mark: &str| {
        format!(
            r"VARIABLES x, y, z
Init == x \in 0..9 /\ (\E n \in 0..19 : y = n % 15) /\ y # x /\ z \in 0..29 {mark}
Next == z < 31 /\ z' = z + 1 /\ UNCHANGED <<x, y>>
Start == <<x, y, z>> # <<8, 3, 20>>
Later == <<x, y, z>> # <<7, 14, 31>>
Fails == 1 \div (x - 9) < 2
Small == x < 9"
        )
    };
    for (cfg, max_states, verdict, states) in [
        ("", None, Verdict::Ok, Some(10 * 14 * 32)),
        ("CONSTRAINT Small", None, Verdict::Ok, Some(9 * 14 * 32)),
        ("INVARIANT Start", None, Verdict::Invariant, None),
        ("INVARIANT Later", None, Verdict::Invariant, None),
        ("INVARIANT Fails", None, Verdict::Error, None),
        ("", Some(3000), Verdict::Ok, Some(3000)),
    ] {
        let outcome = |mark, workers| {
            let model = model(&body(mark), &format!("{INIT_NEXT} CHECK_DEADLOCK FALSE {cfg}"));
            run_with(&model, &CheckOptions { workers, max_states, ..CheckOptions::default() })
        };
        let (whole, divided) = (outcome(r"/\ (x < 0 => PrintT(x))", 1), outcome("", 3));
        assert_eq!(divided.verdict(), verdict, "{cfg}");
        assert!(states.is_none_or(|states| states == divided.distinct_states), "{cfg}");
        let facts = |outcome: &Outcome| {
            let path = outcome.violations.first().and_then(|violation| violation.behavior.as_ref());
            let ends = path.map(|path| (path.initial.clone(), path.last().clone()));
            (outcome.distinct_states, outcome.generated_states, outcome.cut, ends)
        };
        assert_eq!(facts(&divided), facts(&whole), "{cfg}");
    }
}

#[test]
fn deadlocks_are_violations_unless_collected() {
    let model = model("VARIABLE x\nInit == x = 0\nNext == x = 0 /\\ x' \\in 1..3", INIT_NEXT);
    let outcome = run_with(&model, &CheckOptions::default());
    assert_eq!(
        (outcome.verdict(), first_variable(counterexample(&outcome))),
        (Verdict::Deadlock, "0 1".into())
    );
    let outcome = run_with(&model, &CheckOptions { collect_deadlocks: 2, ..CheckOptions::default() });
    assert_eq!((outcome.verdict(), outcome.deadlocked_states), (Verdict::Ok, 3));
    assert_eq!(outcome.deadlocks.iter().map(first_variable).collect::<Vec<_>>(), ["0 1", "0 2"]);
}

#[test]
fn a_constraint_cuts_states_off_but_they_are_still_checked() {
    let outcome = run(COUNTER, "INIT Init NEXT Next CONSTRAINT Small");
    assert_eq!((outcome.verdict(), outcome.distinct_states, outcome.cut.constraint), (Verdict::Ok, 3, true));
    let outcome = run(COUNTER, "INIT Init NEXT Next CONSTRAINT Small INVARIANT Small");
    assert_eq!(first_variable(counterexample(&outcome)), "0 1 2 3");
    assert_eq!(count(&format!("{GRID}\nLevel == y' = y"), "ACTION_CONSTRAINT Level"), 100);
    assert_eq!(count(&format!("{COUNTER}\nShallow == TLCGet(\"level\") <= 4"), "CONSTRAINT Shallow"), 4);
}

#[test]
fn bounds_pass_and_say_so_but_limits_are_incomplete() {
    let endless = model(COUNTER, INIT_NEXT);
    let outcome = run_with(&endless, &CheckOptions { max_depth: Some(5), ..CheckOptions::default() });
    assert_eq!((outcome.verdict(), outcome.distinct_states), (Verdict::Ok, 6));
    assert_eq!(outcome.cut, Cut { depth: true, ..Cut::default() });
    let outcome = run_with(&endless, &CheckOptions { max_states: Some(9), ..CheckOptions::default() });
    assert_eq!((outcome.verdict(), outcome.distinct_states, outcome.cut.states), (Verdict::Ok, 9, true));
    let outcome = run_with(&endless, &CheckOptions { max_memory: Some(1), ..CheckOptions::default() });
    assert_eq!((outcome.verdict(), outcome.stopped), (Verdict::Incomplete, Some(Stop::Memory)));
    let outcome = check(&endless, &CheckOptions::default(), &mut |_| {}, &AtomicBool::new(true));
    assert_eq!((outcome.verdict(), outcome.stopped), (Verdict::Incomplete, Some(Stop::Cancelled)));

    let wide = model("VARIABLE x\nInit == x \\in 1..2000000000\nNext == x' = x", INIT_NEXT);
    assert_eq!(
        run_with(&wide, &CheckOptions { max_states: Some(9), ..CheckOptions::default() }).distinct_states,
        9
    );

    let exact = model("VARIABLE x\nInit == x = 0\nNext == x' = (x + 1) % 3", INIT_NEXT);
    let outcome = run_with(
        &exact,
        &CheckOptions { max_depth: Some(2), max_states: Some(3), ..CheckOptions::default() },
    );
    assert_eq!(outcome.cut, Cut::default());
}

#[test]
fn the_time_limit_stops_one_long_evaluation() {
    let options = CheckOptions { max_time: Some(Duration::from_millis(1)), ..CheckOptions::default() };
    for slow in [r"\A a, b, c \in 1..100000 : a + b + c > 0", r"{n \in 1..4000000000 : n < 0} = {}"] {
        let outcome = run_with(&model(&format!("ASSUME {slow}"), ""), &options);
        assert_eq!((outcome.verdict(), outcome.stopped), (Verdict::Incomplete, Some(Stop::Time)), "{slow}");
    }
}

#[test]
fn going_on_reports_each_property_once() {
    let model = model(GRID, "INIT Init NEXT Next INVARIANT Near Low");
    let outcome = run_with(&model, &CheckOptions { keep_going: true, ..CheckOptions::default() });
    let names: Vec<_> = outcome.violations.iter().map(|violation| &*violation.name).collect();
    assert_eq!((names, outcome.distinct_states), (vec!["Low", "Near", "deadlock"], 10_000));
}

#[test]
fn coverage_counts_actions_and_disjuncts_and_finds_witnesses() {
    let body = "VARIABLE x\nInit == x = 0\nStep == x < 3 /\\ (x' = x + 1 \\/ (x = 2 /\\ x' = 0) \\/ (x = 9 /\\ x' = 9))\n\
                Idle == x < 0 /\\ x' = x\nNext == Step \\/ Idle";
    let options = CheckOptions { witnesses: true, check_deadlock: Some(false), ..CheckOptions::default() };
    let outcome = run_with(&model(body, INIT_NEXT), &options);
    let rows: Vec<_> = (outcome.coverage.iter())
        .map(|site| {
            (
                site.kind == SiteKind::Action,
                &*site.name,
                site.steps,
                site.witness.as_ref().map(first_variable),
            )
        })
        .collect();
    let path = |text: &str| Some(text.to_owned());
    let expected = [
        (true, "Step", 4, path("0 1")),
        (true, "Idle", 0, None),
        (false, "Step", 3, path("0 1")),
        (false, "Step", 1, path("0 1 2 0")),
        (false, "Step", 0, None),
    ];
    assert_eq!(rows, expected);
}

#[test]
fn an_error_comes_with_its_place_action_and_behaviour() {
    let model =
        model("VARIABLE x\nInit == x = 2\nHalve == x' = x - 1 + 0 * (1 \\div x)\nNext == Halve", INIT_NEXT);
    let failure = run_with(&model, &CheckOptions::default()).failure.expect("it divides by 0");
    assert!(model.spec().sources.text(failure.error.span().unwrap()).contains("1 \\div x"));
    assert_eq!(
        (failure.action.as_deref(), first_variable(&failure.behavior.unwrap())),
        (Some("Halve"), "2 1 0".into())
    );
}

#[test]
fn every_variable_needs_a_value_that_can_be_listed() {
    for (next, message) in [
        ("x' = 1", "no value to `y`"),
        ("x' = y' /\\ y' = 1", "`y'` is read before"),
        ("x' \\in Nat /\\ y' = y", "infinite"),
        ("x' = [a |-> Nat] /\\ y' = y", "cannot hold this value of `x`"),
        ("x' = <<[i \\in 0..1 |-> 1 \\div i]>> /\\ y' = y", "divided by 0"),
    ] {
        let outcome = run(&format!("VARIABLES x, y\nInit == x = 0 /\\ y = 0\nNext == {next}"), INIT_NEXT);
        let error = outcome.failure.expect(next).error;
        assert!(error.message().contains(message) && error.span().is_some(), "{next}: {error:?}");
    }
}

#[test]
fn the_enumerator_handles_every_way_to_assign() {
    let states = |definitions: &str, next: &str| {
        count(
            &format!(
                "VARIABLES x, y\n{definitions}\nInit == x = 0 /\\ y = x\nNext == x = 0 /\\ y = 0 /\\ {next}"
            ),
            "",
        )
    };
    assert_eq!(states("Set(v, e) == v' = e", "Set(x, 1) /\\ Set(y, x' + 1)"), 2);
    assert_eq!(states("Both(A, B) == A /\\ B", "Both(x' \\in 1..2, y' \\in 1..x')"), 4);
    assert_eq!(states("", "LET sum == x' + 1 IN x' \\in 1..3 /\\ sum < 4 /\\ y' = sum"), 3);
    assert_eq!(states("", "x' \\in 1..5 /\\ x' \\in 4..9 /\\ x' = 4 /\\ UNCHANGED y"), 2);
    assert_eq!(
        states("", "\\A i \\in 1..2 : \\E v \\in 1..2 : (i = 1 => x' \\in {v, v + 2}) /\\ (i = 2 => y' = v)"),
        9
    );
    assert_eq!(states("", "(CASE x = 1 -> x' = 5 [] OTHER -> x' \\in 1..2) /\\ [y' = 1]_y"), 5);
    assert_eq!(states("", "((x' \\in 1..2 /\\ y' = y) \\cdot (x' = x /\\ y' \\in {x, x + 5}))"), 5);
    assert_eq!(
        states(
            "",
            "x' = 1 /\\ y' = IF ENABLED (x' = 2 /\\ x' > 1) /\\ ~ENABLED (x' = 2 /\\ x' > 2) THEN x' ELSE Head(<<>>)"
        ),
        2
    );
    let upto = "RECURSIVE Upto(_)\nUpto(n) == n > 0 /\\ (Upto(n - 1) \\/ x' = n) /\\ (n = 3 => y' = n)";
    assert_eq!(states(upto, "Upto(3)"), 4);
}

#[test]
fn symmetry_and_view_merge_states() {
    let body = "CONSTANT P\nVARIABLES x, log\nInit == x = [p \\in P |-> {}] /\\ log = 0\n\
                Next == \\E p, q \\in P : x' = [x EXCEPT ![p] = {q}] /\\ log' = 1 - log\nPerms == Permutations(P)\nX == x";
    let constants = "CONSTANT P = {a, b, c}";
    assert_eq!(count(body, &format!("{constants} VIEW X")), 64);
    // The partial functions on three unlabelled points.
    assert_eq!(count(body, &format!("{constants} VIEW X SYMMETRY Perms")), 16);
    assert_eq!(count(body, &format!("{constants} SYMMETRY Perms")), 31);
}

#[test]
fn assumptions_and_postconditions_are_checked() {
    assert_eq!(run("ASSUME 1 > 2", "").violations[0].kind, ViolationKind::Assumption);
    let verdict = |diameter| {
        let body = format!("{COUNTER}\nPost == TLCGet(\"stats\").diameter = {diameter}");
        run(&body, "INIT Init NEXT Next CONSTRAINT Small POSTCONDITION Post").verdict()
    };
    assert_eq!((verdict(3), verdict(4)), (Verdict::Ok, Verdict::Assumption));
}

#[test]
fn a_model_can_watch_the_search() {
    let body = format!(
        "{COUNTER}\nASSUME TLCSet(1, 0)\nWatch == TLCSet(1, TLCGet(1) + 1) /\\ Len(Trace) = TLCGet(1) /\\ x < 4"
    );
    let outcome = run_with(
        &model(&body, "INIT Init NEXT Next INVARIANT Watch"),
        &CheckOptions { workers: 4, ..CheckOptions::default() },
    );
    assert_eq!(first_variable(counterexample(&outcome)), "0 1 2 3 4");
}

#[test]
fn simulation_finds_violations_and_deadlocks() {
    let options = CheckOptions {
        simulation: Some(Simulation { behaviors: 20, steps: 500 }),
        ..CheckOptions::default()
    };
    let outcome = run_with(&model(GRID, "INIT Init NEXT Next INVARIANT Near"), &options);
    let last = counterexample(&outcome).last();
    assert!(last[0].as_int().unwrap() + last[1].as_int().unwrap() >= 150);
    let outcome = run_with(&model(GRID, INIT_NEXT), &options);
    assert_eq!((outcome.verdict(), counterexample(&outcome).last()[1].as_int()), (Verdict::Deadlock, Ok(99)));
}
