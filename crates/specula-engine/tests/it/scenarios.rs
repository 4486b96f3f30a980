//! Scenarios as modules: what each operation keeps, and that nothing unsound gets through.

use std::collections::BTreeSet;
use std::path::Path;

use specula_engine::scenario::{
    Checks, Fit, Follower, Goal, Group, Mistake, Projection, Relation, Rest, Scenario, Selector, Target,
    Unexpanded,
};
use specula_engine::{Behavior, CheckOptions, Cycle, Model, Outcome, ViolationKind};

use crate::support::{counterexample, labels, model, run_with, try_model};

/// Makes a scenario, given a way to parse selectors.
type Describe<'a> = &'a dyn Fn(&dyn Fn(&str) -> Selector) -> Scenario;

/// `n` is defined after `Next` binds it, `Serve` holds actions, and `Tick` is labelled by its place alone.
const POST: &str = r#"
VARIABLES sent, mail, got, clock
vars == <<sent, mail, got, clock>>
Init == sent = 0 /\ mail = {} /\ got = <<>> /\ clock = 0
Send(to) == sent' = sent + 1 /\ mail' = mail \cup {[to |-> to, body |-> [tag |-> "Ping", id |-> sent]]} /\ UNCHANGED <<got, clock>>
Take(letter) == /\ mail' = (mail \ {letter}) \cup IF letter.body.tag = "Ping" THEN {[letter EXCEPT !.body = [tag |-> "Pong"]]} ELSE {}
                /\ got' = IF letter.body.tag = "Pong" THEN Append(got, letter.to) ELSE got
                /\ UNCHANGED <<sent, clock>>
Tick == clock < 2 /\ clock' = clock + 1 /\ UNCHANGED <<sent, mail, got>>
Serve(who) == LET mine == {m \in mail : m.to = who}
              IN  IF mine = {} THEN FALSE ELSE \E m \in mine : Take(m)
Next == \/ \E n \in {1, 2} : \/ /\ sent < 3  \* a comment
                                /\ Send(n)
                             \/ Serve(n)
        \/ Tick
n == 0
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
Few == Len(got) < 2
NoPong == \A m \in mail : m.body.tag # "Pong"
Mailed == <>(mail # {})
Answered == <>(Len(got) = 3)
Stepwise == [][sent' # sent => got' = got]_vars
Early == sent < 2
"#;

fn post(cfg: &str) -> Model {
    try_model(POST, &format!("SPECIFICATION Spec {cfg}"), &["Send", "Take"]).unwrap()
}

struct Made {
    scenario: Scenario,
    projection: Projection,
    model: Model,
}

fn make(reference: &Model, describe: impl FnOnce(&dyn Fn(&str) -> Selector) -> Scenario) -> Made {
    let relation = Relation::of(reference).unwrap();
    let scenario =
        Scenario { name: "test".into(), ..describe(&|text| Selector::parse(&relation, text).unwrap()) };
    let projection = scenario.project(&relation).unwrap();
    let model = projection.load(reference, Checks::AllBut(&[]), Path::new("<scenario>"), 0);
    let model = model.unwrap_or_else(|error| panic!("{error}\n{}", projection.module));
    Made { scenario, projection, model }
}

impl Made {
    fn run(&self) -> Outcome {
        let outcome =
            run_with(&self.model, &CheckOptions { collect_deadlocks: 1000, ..CheckOptions::default() });
        assert_eq!(outcome.failure, None, "{}", self.projection.module);
        outcome
    }

    fn expand(&self, reference: &Model, behavior: &Behavior) -> Result<Behavior, Unexpanded> {
        self.scenario.expand(&self.projection, reference, behavior)
    }
}

fn round_trip(select: &dyn Fn(&str) -> Selector, written: Option<&str>) -> Scenario {
    let rest = Rest::UntilSettled {
        any_of: vec![select("take")],
        max_steps: 4,
        written: written.map(str::to_owned),
    };
    let groups = vec![Group { name: "trip".into(), first: select("send"), rest }];
    Scenario { groups, disabled: vec![select("tick")], ..Scenario::default() }
}

fn everything(select: &dyn Fn(&str) -> Selector) -> Scenario {
    let steps = |text| Target::Steps(select(text));
    let ping = Group {
        name: "ping".into(),
        first: select("send(to = 1)"),
        rest: Rest::InOrder(vec![select("take(letter.body = Ping)")]),
    };
    Scenario {
        disabled: vec![select("take(letter.to = 2, letter.body = Pong)")],
        bounds: vec![(Target::Group(0), 2), (steps("send(to = 2)"), 1)],
        groups: vec![ping],
        phases: vec![
            vec![steps("tick")],
            vec![Target::Group(0), steps("take(letter.body.id = 1)")],
            vec![steps("tick")],
        ],
        ..Scenario::default()
    }
}

#[test]
fn each_operation_keeps_the_states_that_it_should() {
    let reference = post("CHECK_DEADLOCK FALSE");
    let states = |describe: Describe| make(&reference, describe).run().distinct_states;
    let whole = run_with(&reference, &CheckOptions::default()).distinct_states;
    assert_eq!(states(&|_| Scenario::default()), whole);
    assert_eq!(
        states(&|select| Scenario { disabled: vec![select("tick")], ..Scenario::default() }),
        whole / 3
    );
    // Nothing sent, or one letter to either node as a ping, as a pong and received; each at three times.
    let once = |select: &dyn Fn(&str) -> Selector| Scenario {
        bounds: vec![(Target::Steps(select("send")), 1)],
        ..Scenario::default()
    };
    assert_eq!(states(&once), (1 + 2 * 3) * 3);
    assert_eq!(
        states(&|select| Scenario { disabled: vec![select("send(to = 2)")], ..once(select) }),
        (1 + 3) * 3
    );
    // The lists of up to three receivers.
    assert_eq!(states(&|select| round_trip(select, None)), 1 + 2 + 4 + 8);
    let in_order = |select: &dyn Fn(&str) -> Selector| {
        let groups = vec![Group {
            name: "trip".into(),
            first: select("send"),
            rest: Rest::InOrder(vec![select("take"); 2]),
        }];
        Scenario { groups, ..round_trip(select, None) }
    };
    assert_eq!(states(&in_order), 1 + 2 + 4 + 8);
    // Once the clock has ticked, nothing is sent or taken.
    let phased = |select: &dyn Fn(&str) -> Selector| Scenario {
        phases: vec![vec![Target::Group(0)], vec![Target::Steps(select("tick"))]],
        disabled: Vec::new(),
        ..round_trip(select, None)
    };
    let made = make(&reference, phased);
    let ticked = made.model.successors(&made.model.initial_states().unwrap()[0]).unwrap();
    let ticked = ticked.iter().find(|step| step.state[3].to_string() == "1").unwrap();
    assert_eq!(made.model.successors(&ticked.state).unwrap().len(), 1);
}

#[test]
fn behaviours_pass_both_ways_between_a_scenario_and_the_reference_model() {
    for cfg in ["CHECK_DEADLOCK FALSE", "CONSTRAINT Early"] {
        let reference = post(cfg);
        for made in [make(&reference, everything), make(&reference, |select| round_trip(select, None))] {
            let mut follower =
                Follower::new(&made.scenario, &made.projection, &reference, &made.model).unwrap();
            let mut fits = BTreeSet::new();
            for seed in 0..40 {
                let expanded = made.expand(&reference, &made.model.sample(seed, 8).unwrap()).unwrap();
                for (from, step) in expanded.states().zip(&expanded.steps) {
                    assert!(reference.successors(from).unwrap().contains(step));
                }
                let steps: Vec<_> = (expanded.states().zip(&expanded.steps))
                    .filter(|(from, step)| **from != step.state)
                    .map(|(_, step)| step.clone())
                    .collect();
                assert_eq!(
                    follower.follow(&expanded.initial, &steps).unwrap(),
                    Fit::Within,
                    "{:?}",
                    labels(&expanded)
                );
                let any = reference.sample(seed, 3).unwrap();
                fits.insert(format!("{:?}", follower.follow(&any.initial, &any.steps).unwrap()));
            }
            assert_eq!(Vec::from_iter(fits), ["Leaves", "Within"]);
        }
    }
}

#[test]
fn a_counterexample_is_expanded_and_cut_at_the_first_violation() {
    let reference = post("INVARIANTS Few NoPong");
    let made = make(&reference, |select| round_trip(select, None));
    let outcome = made.run();
    assert_eq!(labels(counterexample(&outcome)), ["StepTrip"; 2]);
    let broken =
        reference.violations_in(&made.expand(&reference, counterexample(&outcome)).unwrap()).unwrap();
    let lengths: Vec<_> = broken
        .iter()
        .map(|violation| (&*violation.name, violation.behavior.as_ref().unwrap().steps.len()))
        .collect();
    assert_eq!(lengths, [("NoPong", 2), ("Few", 6)]);
}

#[test]
fn a_written_step_may_do_neither_more_nor_less_than_its_actions() {
    let reference = post("INVARIANT Few");
    let written = |receivers: &str, copies: &str| {
        let text = format!(
            "sent < 3 /\\ sent' = sent + 1 /\\ UNCHANGED <<mail, clock>> /\\ \\E r \\in {receivers} : got' = got \\o {copies}"
        );
        make(&reference, |select| round_trip(select, Some(&text)))
    };
    let (right, more, less) =
        (written("{1, 2}", "<<r>>"), written("{1, 2}", "<<r, r>>"), written("{1}", "<<r>>"));
    assert_eq!(right.expand(&reference, counterexample(&right.run())).unwrap().steps.len(), 6);
    let unsound = more.expand(&reference, counterexample(&more.run()));
    assert!(matches!(unsound, Err(Unexpanded::NoSuchSteps { group: Some(0), .. })), "{unsound:?}");

    let fits = |made: &Made| {
        let mut follower = Follower::new(&made.scenario, &made.projection, &reference, &made.model).unwrap();
        let samples =
            (0..10).map(|seed| right.expand(&reference, &right.model.sample(seed, 1).unwrap()).unwrap());
        samples.map(|sample| follower.follow(&sample.initial, &sample.steps).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(fits(&right), [Fit::Within; 10]);
    assert!(fits(&less).contains(&Fit::Missing { end: 3, group: Some(0) }));
}

#[test]
fn only_the_reference_models_dead_ends_are_a_scenarios() {
    let reference = post("");
    assert_eq!(make(&reference, |select| round_trip(select, None)).run().deadlocked_states, 0);
    let made = make(&reference, |select| Scenario { disabled: Vec::new(), ..round_trip(select, None) });
    let outcome = made.run();
    assert_eq!(outcome.deadlocked_states, 8);
    for dead_end in &outcome.deadlocks {
        assert_eq!(reference.successors(made.expand(&reference, dead_end).unwrap().last()).unwrap(), []);
    }
}

#[test]
fn temporal_counterexamples_are_judged_again_in_the_reference_model() {
    let judged = |reference: &Model, describe: Describe| {
        let made = make(reference, describe);
        reference.violations_in(&made.expand(reference, counterexample(&made.run())).unwrap()).unwrap()
    };
    let coarse =
        |select: &dyn Fn(&str) -> Selector| Scenario { disabled: Vec::new(), ..round_trip(select, None) };
    // A coarse step hides the letter, and makes two changes at once.
    assert_eq!(judged(&post("PROPERTY Mailed"), &coarse), []);
    assert_eq!(judged(&post("PROPERTY Stepwise"), &coarse), []);
    // Stopping where the scenario must is not fair.
    let reference = post("PROPERTY Answered");
    assert_eq!(make(&reference, |select| round_trip(select, None)).run().violations, []);

    let reference = model(
        "VARIABLE x\nUp == x < 2 /\\ x' = x + 1\nDown == x = 2 /\\ x' = 0\nLeave == x = 1 /\\ x' = 3\n\
         Spec == x = 0 /\\ [][Up \\/ Down \\/ Leave]_x /\\ WF_x(Up) /\\ WF_x(Leave)\nLeft == <>(x = 3)",
        "SPECIFICATION Spec PROPERTY Left CHECK_DEADLOCK FALSE",
    );
    let around = |select: &dyn Fn(&str) -> Selector| Scenario {
        groups: vec![Group {
            name: "around".into(),
            first: select("down"),
            rest: Rest::InOrder(vec![select("down")]),
        }],
        ..Scenario::default()
    };
    let broken = judged(&reference, &around);
    assert_eq!(
        (broken[0].kind, &broken[0].behavior.as_ref().unwrap().cycle),
        (ViolationKind::Temporal, &Some(Cycle::Stutter))
    );
}

#[test]
fn a_loop_through_a_coarse_step_is_expanded_into_a_loop() {
    let reference = model(
        "VARIABLE x\nA == x = 0 /\\ x' = 1\nB == x = 1 /\\ x' = 2\nC == x = 2 /\\ x' = 0\n\
         Spec == x = 0 /\\ [][A \\/ B \\/ C]_x /\\ WF_x(A \\/ B \\/ C)\nRests == <>[](x = 0)",
        "SPECIFICATION Spec PROPERTY Rests",
    );
    let made = make(&reference, |select| Scenario {
        groups: vec![Group {
            name: "back".into(),
            first: select("b"),
            rest: Rest::InOrder(vec![select("c")]),
        }],
        ..Scenario::default()
    });
    let broken =
        reference.violations_in(&made.expand(&reference, counterexample(&made.run())).unwrap()).unwrap();
    let lasso = broken[0].behavior.as_ref().unwrap();
    assert_eq!(labels(lasso), ["A", "B"]);
    assert!(
        matches!(&lasso.cycle, Some(Cycle::BackTo { state: 0, label }) if &*label.name == "C"),
        "{lasso:?}"
    );
}

#[test]
fn goals_are_found_or_not() {
    let reference = post("");
    let made = make(&reference, |select| {
        let after = |text| Goal::After(Target::Steps(select(text)));
        let goals = vec![
            Goal::State("Len(got) = 3".into()),
            Goal::Breach("Few".into()),
            after("take(letter.body = Pong)"),
            after("tick"),
            Goal::Breach("NoPong".into()),
        ];
        Scenario { goals, ..round_trip(select, None) }
    });
    let is_found = |at| {
        let model = made.projection.load(&reference, Checks::Goal(at), Path::new("<scenario>"), 0).unwrap();
        !run_with(&model, &CheckOptions::default()).violations.is_empty()
    };
    assert_eq!([0, 1, 2, 3, 4].map(is_found), [true, true, true, false, false]);
}

#[test]
fn a_selector_names_its_mistake() {
    let reference = post("");
    let relation = Relation::of(&reference).unwrap();
    let mistake = |text| match Selector::parse(&relation, text).unwrap_err() {
        Mistake::Syntax(_) => "syntax".to_owned(),
        Mistake::Unknown { what, name, .. } => format!("{what} {name}"),
    };
    let texts = [
        "serve",
        "take(leter = 1)",
        "take(letter.bdy = Ping)",
        "take(letter.body = Pung)",
        "send(1)",
        "send(to != 1)",
        "send(to = 1",
    ];
    assert_eq!(
        texts.map(mistake),
        ["action serve", "argument leter", "field bdy", "variant Pung", "syntax", "syntax", "syntax"]
    );
}

#[test]
fn a_value_must_be_one_that_next_offers() {
    let reference = model(
        r#"VARIABLE x
        Init == x = 0
        Set(to) == x' = to
        Paint(pot) == x' = 1
        Jump(to) == x < 9 /\ x' = to
        Both(to) == Set(to) \/ Set(7)
        Next == \/ \E n \in 1..2 : Both(n)
                \/ \E pot \in [colour : {"Red", "Blue"}] : Paint(pot)
                \/ \E n \in {x + 1} : Jump(n)
        Message == {"", "src/lib.rs:1: overflow", "Green"}"#,
        "INIT Init NEXT Next",
    );
    let relation = Relation::of(&reference).unwrap();
    let offered = |text| match Selector::parse(&relation, text) {
        Ok(_) => "accepted".to_owned(),
        Err(Mistake::Unknown { name, known, .. }) => format!("not {name} but {}", known.join(" ")),
        Err(other) => panic!("{other:?}"),
    };
    for (text, expected) in [
        ("set(to = 2 | 7)", "accepted"),
        ("set(to = 1 | 3)", "not 3 but 1 2 7"),
        ("set(to = true)", "not true but 1 2 7"),
        ("set(to = Frist)", "not Frist but 1 2 7"),
        ("paint(pot.colour = red)", "accepted"),
        ("paint(pot.colour = Green)", "not Green but Blue Red"),
        ("jump(to = 99)", "accepted"),
        ("jump(to = Frist)", "not Frist but Blue Green Red"),
    ] {
        assert_eq!(offered(text), expected, "{text}");
    }
}

#[test]
fn each_cause_is_reported_and_no_consequence() {
    let reference = model(
        "VARIABLE x\nInit == x = 0\nUp == x' = x + 1\nJump == x = 1 /\\ x' = 9\nFall == x > 2 /\\ x' = -5\n\
         Next == Up \\/ Jump \\/ Fall\nSmall == x < 3\nPositive == x >= 0",
        "INIT Init NEXT Next INVARIANTS Small Positive",
    );
    let outcome =
        run_with(&reference, &CheckOptions { keep_going: true, each_cause: true, ..CheckOptions::default() });
    let found: Vec<_> = outcome
        .violations
        .iter()
        .map(|violation| {
            format!("{} {}", violation.name, labels(violation.behavior.as_ref().unwrap()).join(" "))
        })
        .collect();
    assert_eq!(found, ["Small Up Jump", "Small Up Up Up"]);
}
