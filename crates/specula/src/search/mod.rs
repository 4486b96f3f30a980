//! Searches over the runs of a driver.

mod replay;
mod steer;
mod sweep;
mod walk;
mod witness;

use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) use replay::replay;
use specula_trace::Trace;
use specula_trace::job::{Answer, Failure, NO_DEADLOCK, NO_PANIC, Trouble};
pub(crate) use walk::{Random, Until, Walk};
pub(crate) use witness::failure_of;

use crate::run::{self, End, Run, Runner};

/// Running each seeded run twice would double the cost, and a stray order shows within the first few.
const RUNS_REPEATED: usize = 24;

/// The sweep gets about as many moves as the seeded runs.
const SWEPT_MOVES_A_RUN: usize = 60;

/// Of the runs that are steered toward new paths, one lead gets at most one in so many.
const SHARES_OF_STEERED: usize = 4;

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Makes seeded runs, each unlike the earlier ones; sweeps; steers toward untaken paths; and records traces and failures.
pub(crate) fn sample(
    runner: &mut Runner,
    driver: &str,
    seed: u64,
    runs: usize,
    answer: &mut Answer,
) -> Result<(), Trouble> {
    if runs == 0 {
        // The set-up alone shows the driver's calls, faults and invariants.
        runner.run(Walk::new(Vec::new(), None, Until::TheEnd))?;
    }
    let mut random = Random::new(seed);
    let mut failing: Vec<(Failure, Run)> = Vec::new();
    let mut seen = std::collections::HashSet::new();
    let mut leads = steer::Leads::default();
    let (mut cut_off, mut abandoned) = (0, 0);
    for number in 0..runs {
        let (run, walk) = runner.run(Walk::new(Vec::new(), Some(random), Until::AnyFailure))?;
        random = walk.into_random();
        let Some(last) = run.turns.last() else { continue };
        let is_new = seen.insert(hash_of(
            run.turns.iter().map(|turn| (&turn.step.mover, &turn.step.picks)).collect::<Vec<_>>(),
        ));
        if number < RUNS_REPEATED || (is_new && !last.failures.is_empty()) {
            witness::require_deterministic(runner, &run)?;
        }
        if !is_new {
            continue;
        }
        cut_off += usize::from(last.at_bound && !last.quiescent && run.end == End::Stopped);
        abandoned += usize::from(run.end == End::Abandoned);
        let moves = run.turns.iter().map(|turn| &turn.step);
        answer.traces.push(Trace::of_moves(&format!("{driver} #{number}"), &run.turns[0].state, moves));
        leads.learn(&run);
        keep_shortest(&mut failing, run);
    }
    if runs > 0 && failing.is_empty() {
        let swept = sweep::sweep(runner, runs.saturating_mul(SWEPT_MOVES_A_RUN), |run| {
            let (name, moves) =
                (format!("{driver} sweep #{}", answer.sweep.len()), run.turns.iter().map(|turn| &turn.step));
            answer.sweep.push(Trace::of_moves(&name, &run.turns[0].state, moves));
            leads.learn(&run);
            keep_shortest(&mut failing, run);
        })?;
        let partial = format!(
            "every move was tried in {} states of the code; beyond those, only samples tie it to the model (`runs` in specula.toml)",
            swept.states
        );
        answer.limits.extend((!swept.is_complete).then_some(partial));
        for number in (runs..runs.saturating_mul(2)).take_while(|_| !swept.is_complete) {
            let lead = leads.follow(runs.div_ceil(SHARES_OF_STEERED)).filter(|_| failing.is_empty());
            let Some(lead) = lead else { break };
            let (run, walk) = runner.run(Walk::new(lead, Some(random), Until::AnyFailure))?;
            random = walk.into_random();
            if leads.learn(&run) || run.turns.last().is_some_and(|last| !last.failures.is_empty()) {
                witness::require_deterministic(runner, &run)?;
                let moves = run.turns.iter().map(|turn| &turn.step);
                answer.traces.push(Trace::of_moves(
                    &format!("{driver} #{number}"),
                    &run.turns[0].state,
                    moves,
                ));
                keep_shortest(&mut failing, run);
            }
        }
    }
    for (failure, run) in failing {
        answer.failures.push(witness::of(runner, run, &failure, seed)?);
    }
    let limits = [
        (
            cut_off > 0,
            format!("{cut_off} of its seeded runs reached `max_moves` while somebody could still move"),
        ),
        (
            abandoned > 0,
            format!("{abandoned} of its seeded runs ended at a call that would block or had nothing to pick"),
        ),
        (
            run::saw_foreign_thread(),
            "annotated code ran on a thread that it did not start, unrecorded and unscheduled".to_owned(),
        ),
    ];
    answer.limits.extend(limits.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text));
    Ok(())
}

fn keep_shortest(failing: &mut Vec<(Failure, Run)>, run: Run) {
    let Some(last) = run.turns.last() else { return };
    // Panics in different places are different bugs.
    let same = |one: &Failure, other: &Failure| {
        one.property == other.property && (one.property != NO_PANIC || one.place == other.place)
    };
    let Some(failure) = last
        .failures
        .iter()
        // A deadlock in a state that breaks an invariant is that invariant's consequence.
        .filter(|new| new.property != NO_DEADLOCK || last.failures.len() == 1)
        .find(|new| !failing.iter().any(|(known, _)| same(known, new)))
        .or(last.failures.first())
    else {
        return;
    };
    match failing.iter_mut().find(|(known, _)| same(known, failure)) {
        Some((_, shortest)) if shortest.turns.len() > run.turns.len() => *shortest = run,
        Some(_) => {}
        None => failing.push((failure.clone(), run)),
    }
}
