//! Labels, single steps and explanations.

use specula_engine::{At, BranchEnd, Model, State, Value};

use crate::support::{def, try_model};

const LOCK: &str = r"VARIABLES owner, uses
Init == owner = 0 /\ uses = 0
Free == owner = 0 \/ owner = -1
Acquire(t) == /\ Free
              /\ owner' = t
              /\ UNCHANGED uses
Release(t) == /\ owner = t
              /\ \E n \in 1..(2 - uses) : uses' = uses + n
              /\ owner' = 0
Thread(t) == uses < 9 /\ IF owner = 0 THEN Acquire(t) ELSE Release(t)
Next == \E t \in 1..2 : Thread(t)
Holds(t) == owner = t
Changed == owner' # owner
Few == uses < 2
Shown == [busy |-> owner # 0, gained |-> uses' - uses]";

fn lock(actions: &[&str]) -> Model {
    try_model(LOCK, "INIT Init NEXT Next CONSTRAINT Few ALIAS Shown", actions).unwrap()
}

fn state(owner: i64, uses: i64) -> State {
    State::new(vec![owner.into(), uses.into()])
}

fn steps(model: &Model, from: &State) -> Vec<String> {
    model
        .successors(from)
        .unwrap()
        .iter()
        .map(|step| format!("{} {:?}", step.label, step.state.values()))
        .collect()
}

fn action_names(model: &Model) -> Vec<&str> {
    let mut names: Vec<_> = model.actions().iter().map(|action| &*action.name).collect();
    names.sort_unstable();
    names
}

#[test]
fn steps_are_labelled_as_by_tlc_unless_actions_are_named() {
    let plain = lock(&[]);
    assert_eq!(plain.initial_states().unwrap(), [state(0, 0)]);
    assert_eq!(steps(&plain, &state(0, 0)), ["Thread(1) [1, 0]", "Thread(2) [2, 0]"]);
    assert_eq!(action_names(&plain), ["Thread"]);

    let named = lock(&["Acquire", "Release"]);
    assert_eq!(steps(&named, &state(2, 0)), ["Release(2) [0, 1]", "Release(2) [0, 2]"]);
    assert_eq!(action_names(&named), ["Acquire", "Release"]);
    assert_eq!(action_names(&lock(&["Acquire"])), ["Acquire", "Thread"]);
    assert_eq!(steps(&lock(&["Thread", "Acquire"]), &state(0, 0))[0], "Thread(1) [1, 0]");
}

#[test]
fn of_two_named_actions_in_one_step_the_first_is_the_label() {
    let body = "VARIABLES x, y\nInit == x = 0 /\\ y = 0\nA(n) == x' = n\nB == y' = 1\nNext == A(x + 5) /\\ B";
    let model = try_model(body, "INIT Init NEXT Next", &["B", "A"]).unwrap();
    assert_eq!(steps(&model, &state(1, 0)), ["A(6) [6, 1]"]);
}

#[test]
fn an_action_takes_arguments_that_next_does_not_offer() {
    let model = lock(&["Acquire"]);
    let acquire = |from| model.successors_under(def(&model, "Acquire"), &[7.into()], &from).unwrap();
    assert_eq!((acquire(state(0, 1)), acquire(state(1, 1))), (vec![state(7, 1)], vec![]));
    assert!(model.successors_under(def(&model, "Acquire"), &[], &state(0, 0)).is_err());
    assert!(model.successors(&State::new(Vec::new())).is_err());
}

#[test]
fn definitions_are_evaluated_in_states_and_steps() {
    let (model, from, to) = (lock(&[]), state(1, 0), state(0, 2));
    let holds = |thread: i64, state| model.evaluate(def(&model, "Holds"), &[thread.into()], At::State(state));
    assert_eq!(
        (holds(1, &from), holds(2, &from), holds(1, &to)),
        (Ok(Value::TRUE), Ok(Value::FALSE), Ok(Value::FALSE))
    );
    let changed = |at| model.evaluate(def(&model, "Changed"), &[], at);
    assert_eq!(
        (changed(At::Step(&from, &to)), changed(At::Step(&to, &to))),
        (Ok(Value::TRUE), Ok(Value::FALSE))
    );
    assert!(changed(At::State(&from)).is_err() && changed(At::Constant).is_err());
    assert_eq!((model.within_constraints(&from), model.within_constraints(&to)), (Ok(true), Ok(false)));
    assert_eq!(
        model.shown(&from, Some(&to)).unwrap(),
        [("busy".into(), Value::TRUE), ("gained".into(), 2.into())]
    );
}

fn explained(model: &Model, action: Option<(&str, i64)>, from: &State) -> Vec<String> {
    let args: Vec<Value> = action.iter().map(|&(_, thread)| thread.into()).collect();
    let text = |span| model.spec().sources.text(span);
    let branches = model.explain(action.map(|(name, _)| (def(model, name), args.as_slice())), from).unwrap();
    let line = |branch: &specula_engine::Branch| {
        let passed: Vec<_> = branch.passed.iter().map(|&span| text(span)).collect();
        let end = match &branch.end {
            BranchEnd::Blocked(at) => {
                format!("{} {:?} {:?} {:?}", text(at.span), at.sides, at.reads, at.bound)
            }
            BranchEnd::Successor { assigned_by, .. } => {
                format!("{} & {}", text(assigned_by[0]), text(assigned_by[1]))
            }
        };
        format!("{}: {} => {end}", branch.label.as_ref().unwrap(), passed.join(", "))
    };
    branches.iter().map(line).collect()
}

#[test]
fn an_explanation_names_the_false_conjunct_or_the_assignments() {
    let model = lock(&["Acquire", "Release"]);
    assert_eq!(
        explained(&model, Some(("Acquire", 1)), &state(2, 0)),
        [
            "Acquire(1):  => owner = 0 Some((2, 0)) [(0, 2)] []",
            "Acquire(1):  => owner = -1 Some((2, -1)) [(0, 2)] []"
        ]
    );
    assert_eq!(
        explained(&model, Some(("Acquire", 1)), &state(-1, 0)),
        ["Acquire(1): owner = -1, owner' = t, UNCHANGED uses => owner' = t & UNCHANGED uses"]
    );
    assert_eq!(
        explained(&model, None, &state(2, 2)),
        [
            r#"Release(1): uses < 9 => owner = t Some((2, 1)) [(0, 2)] [("t", 1)]"#,
            r#"Release(2): uses < 9, owner = t => \E n \in 1..(2 - uses) : uses' = uses + n None [(1, 2)] [("t", 2)]"#,
        ]
    );
}

#[test]
fn samples_are_seeded_behaviours_within_the_constraints() {
    let model = lock(&[]);
    let samples: Vec<_> = (0..8).map(|seed| model.sample(seed, 10).unwrap()).collect();
    assert_eq!(samples[3], model.sample(3, 10).unwrap());
    assert!(samples.iter().any(|sample| *sample != samples[0]));
    for sample in &samples {
        assert_eq!(sample.steps.len(), 3);
        assert!(
            sample
                .states()
                .zip(&sample.steps)
                .all(|(from, step)| model.successors(from).unwrap().contains(step))
        );
    }
}
