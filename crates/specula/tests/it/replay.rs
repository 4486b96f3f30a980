//! The search for the run that takes a model's steps, and what becomes of the run that it finds.

use std::sync::Mutex;

use specula::Driver;
use specula_trace::job::{Job, Level, NO_PANIC, Plan, PlannedStep, Replay, ReplayOutcome, Witness};
use specula_trace::{FORMAT_VERSION, Value};

use crate::runs::{movers, runs};

const COVERED: &str = "is_covered";

#[specula::state]
struct Account {
    balance: Mutex<i8>,
}

impl Account {
    #[specula::action]
    fn deposit(&self) {
        *self.balance.lock().unwrap() += 1;
    }

    #[specula::action]
    fn charge(&self, amount: i8) {
        *self.balance.lock().unwrap() -= amount;
    }

    #[specula::operation]
    fn withdraw(&self) {
        if specula::step!(Check, *self.balance.lock().unwrap() > 0) {
            specula::step!(Take, *self.balance.lock().unwrap() -= 1);
        }
    }

    #[specula::invariant]
    fn is_covered(&self) -> bool {
        *self.balance.lock().unwrap() >= 0
    }
}

fn account(d: &mut Driver) -> &'static Account {
    d.shared(Account { balance: Mutex::new(1) })
}

/// Each step is an action and the balance after it. A step in brackets is hidden.
fn replay_with(driver: fn(&mut Driver), steps: &[(&str, i8)], oracle: Option<&str>, budget: u64) -> Replay {
    let state = |balance: i8| vec![("balance".to_owned(), Value::Int(balance.into()))];
    let step = |&(action, balance): &(&str, i8)| PlannedStep {
        action: action.to_owned(),
        parameters: Vec::new(),
        state: state(balance),
        hidden: action.starts_with('('),
    };
    let actions = ["Deposit", "Charge", "Check", "Take"].map(str::to_owned).into();
    let plan = Plan {
        by_moves: false,
        start: state(1),
        steps: steps.iter().map(step).collect(),
        actions,
        oracle: oracle.map(str::to_owned),
    };
    let job =
        Job { version: FORMAT_VERSION, seed: 1, runs: 0, plans: vec![plan], budget, watchdog_ms: 60_000 };
    specula::__private::answer("driver", driver, job).unwrap().replays.remove(0)
}

#[track_caller]
fn reproduce(driver: fn(&mut Driver), steps: &[(&str, i8)]) -> Witness {
    let replay = replay_with(driver, steps, Some(COVERED), 100_000);
    assert_eq!(replay.outcome, ReplayOutcome::Reproduced, "{replay:?}");
    replay.witness.unwrap()
}

#[specula::driver]
fn calls(d: &mut Driver) {
    let account = account(d);
    d.call("deposit", || account.deposit());
    d.call("charge", || account.charge(specula::pick("amount", 1..=2)));
}

#[specula::driver]
fn two_payers(d: &mut Driver) {
    let account = account(d);
    d.threads(2, || account.charge(1));
}

#[specula::driver]
fn a_fee_by_mistake(d: &mut Driver) {
    let account = account(d);
    d.fault("fee", 1, || account.charge(2));
}

#[specula::driver]
fn two_withdrawals(d: &mut Driver) {
    let account = account(d);
    d.threads(2, || account.withdraw());
}

/// The threads are tried first, but calls alone are enough.
#[specula::driver]
fn payers_or_calls(d: &mut Driver) {
    let account = account(d);
    d.threads(2, || account.charge(1));
    d.call("charge", || account.charge(1));
}

#[test]
fn the_level_is_the_least_that_the_bug_needs() {
    let overdrawn = [("Charge", 0), ("Charge", -1)];
    assert_eq!(reproduce(calls, &[("Charge", -1)]).level, Level::Calls);
    assert_eq!(reproduce(two_payers, &overdrawn).level, Level::Order);
    assert_eq!(reproduce(a_fee_by_mistake, &[("Charge", -1)]).level, Level::Faults);
    let race = [("Check", 1), ("Check", 1), ("Take", 0), ("Take", -1)];
    assert_eq!(reproduce(two_withdrawals, &race).level, Level::Switches);

    assert_eq!(reproduce(payers_or_calls, &overdrawn).level, Level::Calls);
}

#[test]
fn moves_that_the_failure_does_not_need_are_left_out() {
    let roundabout = [("Deposit", 2), ("Charge", 1), ("Deposit", 2), ("Charge", 1), ("Charge", -1)];
    let witness = reproduce(calls, &roundabout);
    assert_eq!(movers(&witness), ["charge"]);
    assert_eq!(witness.moves[1].picks, [("amount".to_owned(), "2".to_owned())]);
    assert!(movers(runs(calls).breaking(COVERED)).len() <= 2);
}

#[specula::driver]
fn with_an_auditor(d: &mut Driver) {
    let account = account(d);
    d.call("charge", || account.charge(1));
    d.call("audit", || assert!(*account.balance.lock().unwrap() > -3, "deep in debt"));
}

#[test]
fn the_search_goes_on_to_what_a_caller_sees() {
    let overdrawn = [("Charge", 0), ("Charge", -1)];
    let witness = reproduce(with_an_auditor, &overdrawn);
    assert_eq!((witness.failure.property.as_str(), movers(&witness).len()), (COVERED, 2));
    let consequence = witness.consequence.unwrap();
    assert!(
        consequence.property == NO_PANIC && consequence.message.contains("deep in debt"),
        "{consequence:?}"
    );
    assert_eq!(reproduce(two_payers, &overdrawn).consequence, None);
}

#[test]
fn steps_that_are_taken_without_a_failure_are_followed() {
    for oracle in [None, Some("another_invariant")] {
        let replay = replay_with(calls, &[("Deposit", 2), ("Charge", 0)], oracle, 1000);
        assert_eq!((replay.outcome, replay.steps_taken), (ReplayOutcome::Followed, 2));
    }
}

#[test]
fn a_divergence_says_what_the_code_did_instead() {
    let replay = replay_with(calls, &[("Deposit", 2), ("Deposit", 4)], None, 1000);
    assert_eq!((replay.outcome, replay.steps_taken), (ReplayOutcome::Diverged, 1));
    assert_eq!(replay.instead.unwrap().after, [("balance".to_owned(), Value::Int(3))]);
}

#[test]
fn a_spent_budget_is_no_divergence() {
    let steps = [("Deposit", 2), ("Deposit", 3), ("Charge", 1), ("Charge", -1)];
    let outcome = |budget| replay_with(calls, &steps, Some(COVERED), budget).outcome;
    assert_eq!([outcome(5), outcome(500)], [ReplayOutcome::BudgetSpent, ReplayOutcome::Reproduced]);
}

#[specula::driver]
fn behind_a_door(d: &mut Driver) {
    let (account, keys) = (account(d), d.handle(0u32));
    d.call("find_key", || *keys.get() += 1);
    d.call("interest", || *account.balance.lock().unwrap() *= 2).at_most(1);
    d.call("charge", || account.charge(3)).when(|| *keys.get() == 3);
}

#[test]
fn calls_that_the_model_does_not_know_or_hides_are_searched_for() {
    let witness = reproduce(behind_a_door, &[("Charge", -2)]);
    assert_eq!(movers(&witness), ["find_key", "find_key", "find_key", "charge"]);
    let replay = replay_with(behind_a_door, &[("(Interest)", 2), ("Charge", -1)], None, 100_000);
    assert_eq!(replay.outcome, ReplayOutcome::Followed);
    // A call that can be repeated for ever leaves no doubt about a step that the code does not have.
    assert_eq!(replay_with(behind_a_door, &[("Deposit", 2)], None, 100_000).outcome, ReplayOutcome::Diverged);
}

#[specula::driver]
fn a_key_for_each_deposit(d: &mut Driver) {
    let (account, has_key) = (account(d), d.handle(false));
    d.call("deposit", || account.deposit()).when(|| *has_key.get());
    d.call("charge", || {
        account.charge(1);
        *has_key.get() = false;
    });
    d.call("wait", || {});
    d.call("find_key", || *has_key.get() = true);
}

#[test]
fn hidden_steps_say_where_to_look_for_unseen_moves() {
    let steps = [("(FindKey)", 1), ("Deposit", 2), ("Charge", 1)].repeat(8);
    assert_eq!(replay_with(a_key_for_each_deposit, &steps, None, 10_000).outcome, ReplayOutcome::Followed);
}
