//! From a failing run to a short, repeatable one, with what a caller would see of it.

use specula_trace::job::{Failure, Level, Move, NO_DEADLOCK, NO_PANIC, Place, Trouble, TroubleKind, Witness};
use specula_trace::{Event, Value};

use super::{Random, Until, Walk};
use crate::run::{Run, Runner};

const MAX_SHRINK_RUNS: usize = 4000;
const CONSEQUENCE_RUNS: usize = 100;

pub(crate) fn failure_of<'a>(run: &'a Run, property: &str) -> Option<&'a Failure> {
    run.turns.last()?.failures.iter().find(|failure| failure.property == property)
}

fn moves_of(run: &Run) -> Vec<Move> {
    run.turns.iter().map(|turn| turn.step.clone()).collect()
}

/// `run` ends with `failure`.
pub(super) fn of(runner: &mut Runner, run: Run, failure: &Failure, seed: u64) -> Result<Witness, Trouble> {
    let run = shrink(runner, run, failure)?;
    let run = untangle(runner, run, failure)?;
    require_deterministic(runner, &run)?;
    let failure = failure_of(&run, &failure.property).unwrap_or(failure).clone();
    let consequence = if is_visible(&failure) { None } else { consequence(runner, &run, seed)? };
    Ok(Witness {
        failure,
        start: run.turns[0].state.clone(),
        moves: moves_of(&run),
        level: run.level,
        consequence,
    })
}

fn is_visible(failure: &Failure) -> bool {
    [NO_PANIC, NO_DEADLOCK].contains(&failure.property.as_str())
}

/// Leaves out stretches of moves, then pairs such as a call and the one that undoes it, while the failure stays.
fn shrink(runner: &mut Runner, mut best: Run, failure: &Failure) -> Result<Run, Trouble> {
    let mut budget = MAX_SHRINK_RUNS;
    'shorter: loop {
        let (moves, length) = (moves_of(&best), best.turns.len());
        let sizes =
            std::iter::successors(Some(length / 2), |size| Some(size / 2)).take_while(|size| *size > 0);
        let stretches =
            sizes.flat_map(|size| (1..length).step_by(size).map(move |from| (from..from + size).collect()));
        let pairs = (1..length).flat_map(|one| (one + 1..length).map(move |other| vec![one, other]));
        for left_out in stretches.chain(pairs).take(budget) {
            budget -= 1;
            let script = moves
                .iter()
                .enumerate()
                .filter(|(at, _)| !left_out.contains(at))
                .map(|(_, step)| step.clone());
            if let Some(run) = failing(runner, script.collect(), failure)?.filter(|it| it.level <= best.level)
            {
                best = run;
                continue 'shorter;
            }
        }
        return Ok(best);
    }
}

/// Tries the movers one after the other. A deadlock is seen only once all have finished, so their moves cannot be
/// left out, though they may have nothing to do with it.
fn untangle(runner: &mut Runner, tangled: Run, failure: &Failure) -> Result<Run, Trouble> {
    if tangled.level < Level::Switches {
        return Ok(tangled);
    }
    let (moves, mut script) = (moves_of(&tangled), moves_of(&tangled));
    script.sort_by_cached_key(|step| moves.iter().position(|first| first.mover == step.mover));
    Ok(failing(runner, script, failure)?.filter(|run| run.level < tangled.level).unwrap_or(tangled))
}

/// The run of these moves, if it has the same failure.
fn failing(runner: &mut Runner, script: Vec<Move>, failure: &Failure) -> Result<Option<Run>, Trouble> {
    let (run, _) = runner.run(Walk::new(script, None, Until::Failure(failure.property.clone())))?;
    let same = |found: &Failure| failure.property != NO_PANIC || found.place == failure.place;
    Ok(failure_of(&run, &failure.property).is_some_and(same).then_some(run))
}

/// Goes on from the broken state until a caller meets a panic, a failed assertion or a hang.
fn consequence(runner: &mut Runner, failing: &Run, seed: u64) -> Result<Option<Failure>, Trouble> {
    let mut random = Random::new(seed);
    for _ in 0..CONSEQUENCE_RUNS {
        let (run, walk) = runner.run(Walk::new(moves_of(failing), Some(random), Until::TheEnd))?;
        random = walk.into_random();
        let later = run.turns.iter().skip(failing.turns.len() - 1).flat_map(|turn| &turn.failures);
        if let Some(failure) = later.into_iter().find(|failure| is_visible(failure)) {
            return Ok(Some(failure.clone()));
        }
    }
    Ok(None)
}

/// Makes the same decisions again, and names the first step that then differs.
pub(super) fn require_deterministic(runner: &mut Runner, first: &Run) -> Result<(), Trouble> {
    let (second, _) = runner.run(Walk::new(moves_of(first), None, Until::TheEnd))?;
    for (number, one) in first.turns.iter().enumerate() {
        let other = second.turns.get(number);
        if other.is_some_and(|other| one.state == other.state && pathless(&one.step) == pathless(&other.step))
        {
            continue;
        }
        let ours = pathless(&one.step).events;
        let theirs = other.map(|other| pathless(&other.step).events).unwrap_or_default();
        let differing = ours.iter().enumerate().find(|(at, event)| theirs.get(*at) != Some(event));
        let variable = other.and_then(|other| Value::first_difference(&one.state, &other.state));
        let what = match (differing.map(|(at, event)| (event, theirs.get(at))), variable) {
            (Some((event, Some(again))), _) if event.to_string() != again.to_string() => {
                format!("`{event}` once and `{again}` once")
            }
            (_, Some((name, once, again))) => format!("`{name}` = {once} once and {again} once"),
            _ => "other steps".to_owned(),
        };
        let place = |event: &Event| Place { file: event.site.file.clone(), line: event.site.line };
        let moment = if number == 0 {
            "the driver's set-up".to_owned()
        } else {
            format!("move {number} (`{}`)", one.step.mover)
        };
        return Err(Trouble {
            kind: TroubleKind::Nondeterministic,
            message: format!("the same decisions gave two different runs: {moment} led to {what}"),
            place: differing.map(|(_, event)| event).or(ours.first()).map(place),
        });
    }
    Ok(())
}

/// The order of a hash table may change the way to a result, which harms nothing.
fn pathless(step: &Move) -> Move {
    let mut step = step.clone();
    step.events.iter_mut().for_each(|event| event.path.clear());
    step
}
