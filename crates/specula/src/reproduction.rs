//! What a generated test calls.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::time::Duration;

use specula_trace::job::{Failure, Move, NO_DEADLOCK, NO_PANIC, Trouble};

use crate::Driver;
use crate::run::{self, Run, Runner};
use crate::search::{Random, Until, Walk, failure_of};

const NEARBY_RUNS: usize = 600;
const WATCHDOG: Duration = Duration::from_secs(30);
const STALE: &str = "this reproduction is stale";

/// The decisions of one run of a driver. `cargo specula check` writes these into `tests/specula_*.rs`.
///
/// ```
/// # #[specula::state]
/// # #[derive(Default)]
/// # struct Seats { taken: u8 }
/// # impl Seats { #[specula::action] fn book(&mut self, count: u8) { if self.taken + count <= 3 { self.taken += count } } }
/// #[specula::driver]
/// fn any_bookings(d: &mut specula::Driver) {
///     let seats = d.owned(Seats::default());
///     d.call("book", || seats.get().book(specula::pick("count", 1..3)));
///     d.invariant("never_overbooked", || seats.get().taken <= 3);
/// }
///
/// specula::Reproduction::of(any_bookings)
///     .call("book").pick("count", "2")
///     .call("book").pick("count", "2")
///     .must_hold("never_overbooked");
/// ```
#[must_use = "end a reproduction with `must_hold`"]
pub struct Reproduction {
    driver: fn(&mut Driver),
    /// The first is the driver's set-up.
    moves: Vec<Move>,
    /// For each move, the actions that it ran when it was recorded.
    actions: Vec<String>,
    involved: Vec<String>,
}

impl Reproduction {
    /// Starts with the driver's set-up.
    pub fn of(driver: fn(&mut Driver)) -> Reproduction {
        Reproduction { driver, moves: Vec::new(), actions: Vec::new(), involved: Vec::new() }.step("", "")
    }

    /// The actor, call or fault `mover` takes a turn, in which it is expected to run `actions`.
    pub fn step(mut self, mover: &str, actions: &str) -> Self {
        self.moves.push(Move { mover: mover.to_owned(), picks: Vec::new(), events: Vec::new() });
        self.actions.push(actions.to_owned());
        self
    }

    /// A call or fault that runs the action of its own name.
    pub fn call(self, name: &str) -> Self {
        self.step(name, name)
    }

    /// In the last turn, the pick `name` has this value.
    pub fn pick(mut self, name: &str, value: &str) -> Self {
        self.moves
            .last_mut()
            .into_iter()
            .for_each(|last| last.picks.push((name.to_owned(), value.to_owned())));
        self
    }

    /// The functions that the bug needs. If the driver no longer runs one, the test fails as stale.
    pub fn involves(mut self, functions: &[&str]) -> Self {
        self.involved.extend(functions.iter().map(|function| (*function).to_owned()));
        self
    }

    /// Runs the steps, and panics if the invariant `property` fails. `no_panic` and `no_deadlock` are properties too.
    ///
    /// If the code no longer takes these steps, the schedules nearby are tried as well.
    ///
    /// While `specula.lock` accepts the finding, it is the other way round: the property must still fail.
    #[track_caller]
    pub fn must_hold(self, property: &str) {
        let (property, is_accepted) = (property.to_owned(), is_accepted(Location::caller().file()));
        match run::supervise(self.driver, WATCHDOG, move |runner| self.judge(runner, &property)) {
            Ok(None) if is_accepted => panic!(
                "specula.lock accepts this finding, and it is gone: run `cargo specula accept` to drop it"
            ),
            Ok(None) => {}
            Ok(Some(complaint)) if is_accepted && !complaint.starts_with(STALE) => {
                println!("it fails, and specula.lock accepts that: {complaint}");
            }
            Ok(Some(complaint)) => panic!("{complaint}"),
            Err(trouble) => panic!("the reproduction could not run: {}", trouble.message),
        }
    }

    fn judge(&self, runner: &mut Runner, property: &str) -> Result<Option<String>, Trouble> {
        let until = || Until::Failure(property.to_owned());
        let (run, _) = runner.run(Walk::new(self.moves.clone(), None, until()))?;
        if let Some(failure) = failure_of(&run, property).or_else(|| failure_of(&run, NO_PANIC)) {
            return Ok(Some(describe(&run, failure)));
        }
        let same = |((turn, step), actions): ((&run::Turn, &Move), &String)| {
            turn.step.mover == step.mover && turn.step.picks == step.picks && turn.step.actions() == *actions
        };
        let unchanged = run.turns.len() == self.moves.len()
            && run.turns.iter().zip(&self.moves).zip(&self.actions).all(same);
        let was_asked = |runner: &Runner| {
            [NO_PANIC, NO_DEADLOCK].contains(&property) || runner.evaluated_oracles.contains(property)
        };
        // An invariant at quiescence, or a deadlock, has not had its say while somebody can move.
        let settled = run.turns.last().is_some_and(|last| {
            last.quiescent
                || last
                    .step
                    .events
                    .last()
                    .is_some_and(|event| event.invariants.iter().any(|(name, _)| name == property))
        });
        if unchanged && was_asked(runner) && (settled || property == NO_PANIC) {
            return Ok(None);
        }

        let mut random = Random::new(0);
        println!(
            "the code no longer takes the recorded steps, so {NEARBY_RUNS} schedules near them are tried"
        );
        let (mut ran, mut moved) = (BTreeSet::new(), BTreeSet::new());
        for attempt in 0..NEARBY_RUNS {
            let script = if attempt == 0 { self.moves.clone() } else { self.nearby(&mut random) };
            let (run, walk) = runner.run(Walk::new(script, Some(random), until()))?;
            random = walk.into_random();
            if let Some(failure) = failure_of(&run, property) {
                return Ok(Some(
                    describe(&run, failure)
                        + "\nThe code has changed, so this schedule is near the recorded one.",
                ));
            }
            moved.extend(run.turns.iter().map(|turn| turn.step.mover.clone()));
            let sites = run.turns.iter().flat_map(|turn| &turn.step.events).map(|event| &event.site);
            ran.extend(sites.flat_map(|site| [site.function.clone(), site.function_as_marked().to_owned()]));
        }
        // No fix of the code can take a call or a fault out of the driver.
        let calls = self.moves.iter().zip(&self.actions).filter(|(made, actions)| made.mover == **actions);
        let unmade = calls.map(|(made, _)| &made.mover).filter(|call| !moved.contains(*call));
        let gone = self
            .involved
            .iter()
            .filter(|function| !ran.contains(*function))
            .chain(unmade)
            .next()
            .map(|name| format!("never runs `{name}`"));
        let gone =
            gone.or_else(|| (!was_asked(runner)).then(|| format!("never checks an invariant `{property}`")));
        Ok(gone.map(|cause| format!("{STALE}: the driver {cause}. Delete it and run `cargo specula check`.")))
    }

    /// The recorded moves with a few left out, repeated or swapped, and perhaps cut short.
    fn nearby(&self, random: &mut Random) -> Vec<Move> {
        let mut moves = self.moves.clone();
        for _ in 0..=random.below(3) {
            let [one, other] = [(); 2].map(|()| 1 + random.below(moves.len() as u64 - 1) as usize);
            match random.below(4) {
                _ if moves.len() < 2 => break,
                0 => drop(moves.remove(one)),
                1 => moves.insert(one, moves[other].clone()),
                2 => moves.swap(one, other),
                _ => moves.truncate(one),
            }
        }
        moves
    }
}

/// Whether the package's lock has an acceptance that names the test's file.
fn is_accepted(test: &str) -> bool {
    let package = std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from).unwrap_or_default();
    let mut lock = std::fs::read(package.join("specula/specula.lock")).unwrap_or_default();
    // No TOML parser is linked into users' tests. This undoes what a formatter or UTF-16 makes of the line.
    lock.retain(|byte| !b" \t\r\0\"'".contains(byte));
    let entry = format!("test={}", Path::new(test).file_name().unwrap_or_default().to_string_lossy());
    let names_it = |line: &str| line.split('#').next() == Some(&entry);
    std::env::var_os("SPECULA_IGNORE_ACCEPTED").is_none()
        && String::from_utf8_lossy(&lock).lines().any(names_it)
}

fn describe(run: &Run, failure: &Failure) -> String {
    let mut text = failure.message.clone();
    failure.place.iter().for_each(|place| _ = write!(text, " ({}:{})", place.file, place.line));
    let events =
        run.turns.iter().flat_map(|turn| turn.step.events.iter().map(|event| (&turn.step.mover, event)));
    for (number, (mover, event)) in (1..).zip(events) {
        let actor = if event.actor.is_some() { format!("{mover}: ") } else { String::new() };
        _ = write!(text, "\n  {number}. {actor}{event} at {}:{}", event.site.file, event.site.line);
    }
    text.push_str("\nstate:");
    run.turns
        .last()
        .into_iter()
        .flat_map(|last| &last.state)
        .for_each(|(name, value)| _ = write!(text, "\n  {name} = {value}"));
    text
}
