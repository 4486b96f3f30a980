//! Searches the tree of a driver's decisions, depth first, for the run that takes a model's steps.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use specula_trace::job::{Failure, Level, NO_DEADLOCK, Plan, Replay, ReplayOutcome, Trouble, TroubleKind};
use specula_trace::{Event, Fields, Value, same_name};

use super::{failure_of, hash_of, witness};
use crate::run::{Choice, Decider, Run, Runner, Turn};

/// How many calls and faults that the model does not know a run may use. Few are tried first, because each
/// multiplies the tree and most plans need none.
const DETOURS: [usize; 9] = [0, 1, 2, 3, 4, 6, 9, 16, 64];
/// How often in a row a move that changes nothing visible may be made, as the ticks of a timer are.
const MAX_REPEATS: usize = 40;

pub(crate) fn replay(runner: &mut Runner, plan: Plan, budget: u64, seed: u64) -> Result<Replay, Trouble> {
    let plan = Arc::new(plan);
    let (mut found, mut search) = search(runner, &plan, Level::Switches, None, budget)?;
    if found.is_none() && search.followed.is_none() && search.met_repeat {
        // Repeats are tried only from where the search is stuck, and never put a divergence in doubt.
        let again = self::search(runner, &plan, Level::Switches, Some(search.best.0), budget / 4)?;
        if again.0.is_some() || again.1.best.0 > search.best.0 {
            (found, search) = again;
        }
    }
    let mut replay = Replay {
        outcome: search.outcome(),
        witness: None,
        steps_taken: search.best.0,
        instead: search.best.1,
    };
    let Some((mut run, property)) = found.zip(plan.oracle.as_ref()) else {
        if let Some((run, failure)) = search.stumbled {
            replay.witness = Some(witness::of(runner, run, &failure, seed)?);
        }
        return Ok(replay);
    };
    let needed = run.level;
    for level in [Level::Calls, Level::Order, Level::Faults].into_iter().filter(|level| *level < needed) {
        if let (Some(simpler), again) = self::search(runner, &plan, level, search.repeats_from, budget / 4)?
            && (again.failed_as_planned || !search.failed_as_planned)
        {
            run = simpler;
            break;
        }
    }
    if let Some(failure) = failure_of(&run, property).cloned() {
        replay.outcome = ReplayOutcome::Reproduced;
        replay.witness = Some(witness::of(runner, run, &failure, seed)?);
    }
    Ok(replay)
}

/// Gives a run in which the plan's oracle fails, if there is one. One that fails in another action than the plan's
/// may show another bug, so it is given only for want of a better.
fn search(
    runner: &mut Runner,
    plan: &Arc<Plan>,
    level: Level,
    repeats_from: Option<usize>,
    budget: u64,
) -> Result<(Option<Run>, Search), Trouble> {
    let mut search = Search {
        plan: plan.clone(),
        level,
        repeats_from,
        met_repeat: false,
        budget,
        path: Vec::new(),
        visited: HashSet::new(),
        detours: 0,
        wants_more_detours: false,
        followed: None,
        best: (0, None),
        strayed: false,
        failed_as_planned: false,
        stumbled: None,
        run: Progress::default(),
    };
    let mut off_plan = None;
    for detours in DETOURS {
        (search.detours, search.wants_more_detours) = (detours, false);
        search.visited.clear();
        loop {
            search.run = Progress { known: search.path.len(), ..Progress::default() };
            let run;
            (run, search) = runner.run(search)?;
            if search.strayed {
                let message = "the same decisions offered different choices in two runs".to_owned();
                return Err(Trouble { kind: TroubleKind::Nondeterministic, message, place: None });
            }
            if plan.oracle.as_ref().is_some_and(|property| failure_of(&run, property).is_some()) {
                if search.failed_as_planned {
                    return Ok((Some(run), search));
                }
                off_plan.get_or_insert(run);
            } else if plan.oracle.is_none() && search.stumbled.is_none() {
                let failure = run.turns.iter().find_map(|turn| turn.failures.first()).cloned();
                search.stumbled = failure.map(|failure| (run, failure));
            }
            if search.budget == 0 || search.is_satisfied() {
                return Ok((off_plan, search));
            }
            if !search.backtrack() {
                break;
            }
        }
        if !search.wants_more_detours || off_plan.is_some() {
            break;
        }
    }
    Ok((off_plan, search))
}

struct Branch {
    /// Counted among the choices that the level allows.
    chosen: usize,
    count: usize,
    choices: u64,
}

/// How far the current run has come.
#[derive(Default)]
struct Progress {
    decisions: usize,
    /// The decisions up to this one repeat an earlier run, but for the last.
    known: usize,
    steps: usize,
    detours: usize,
    /// The moves since the last progress that the model does not see.
    unseen: usize,
    /// The last move, and how often it has been made again since.
    streak: (u64, usize),
    /// The last move, if it was an actor's and had no event.
    idle: u64,
    /// What each mover has done. Moves that the model does not see are taken to commute if they end in the
    /// same state, so their orders are explored once.
    history: BTreeMap<String, BTreeSet<u64>>,
}

struct Search {
    plan: Arc<Plan>,
    level: Level,
    /// The position in the plan from which a move that changes nothing is worth making again.
    repeats_from: Option<usize>,
    met_repeat: bool,
    budget: u64,
    path: Vec<Branch>,
    visited: HashSet<u64>,
    detours: usize,
    wants_more_detours: bool,
    /// Some run took all the steps; `true` if nobody could move after it.
    followed: Option<bool>,
    /// The most steps taken, and the closest miss of the next.
    best: (usize, Option<Event>),
    strayed: bool,
    /// The oracle has failed in a turn that took the plan's next action, or after its last.
    failed_as_planned: bool,
    /// A run that broke a property, although the plan expects none to break.
    stumbled: Option<(Run, Failure)>,
    run: Progress,
}

impl Search {
    fn is_satisfied(&self) -> bool {
        match self.plan.oracle.as_deref() {
            None => self.followed.is_some(),
            Some(NO_DEADLOCK) => self.followed == Some(true),
            Some(_) => false,
        }
    }

    fn outcome(&self) -> ReplayOutcome {
        match self.followed {
            Some(true) if self.plan.oracle.as_deref() == Some(NO_DEADLOCK) => ReplayOutcome::Finished,
            Some(_) => ReplayOutcome::Followed,
            None if self.budget == 0 || self.wants_more_detours => ReplayOutcome::BudgetSpent,
            None => ReplayOutcome::Diverged,
        }
    }

    fn backtrack(&mut self) -> bool {
        self.path.truncate(self.run.decisions);
        while let Some(branch) = self.path.last_mut() {
            branch.chosen += 1;
            if branch.chosen < branch.count {
                return true;
            }
            self.path.pop();
        }
        false
    }

    fn state_at(&self, steps: usize) -> &Fields {
        steps.checked_sub(1).map_or(&self.plan.start, |last| &self.plan.steps[last].state)
    }

    fn hidden_at(&self, steps: usize) -> usize {
        self.plan.steps[steps..].iter().take_while(|step| step.hidden).count()
    }

    /// From `steps` on, over hidden steps only: the first position whose state is the recorded one.
    fn settle(&self, steps: usize, state: &Fields) -> Option<usize> {
        (steps..=steps + self.hidden_at(steps))
            .find(|at| Value::first_difference(state, self.state_at(*at)).is_none())
    }

    /// The position in the plan after `event`, if the plan has that event next.
    fn advance(&mut self, event: &Event) -> Option<usize> {
        let steps = self.run.steps;
        if !self.plan.actions.iter().any(|action| same_name(action, &event.site.action)) {
            return self.settle(steps, &event.after);
        }
        let (at, step) = self.plan.steps.iter().enumerate().skip(steps).find(|(_, step)| !step.hidden)?;
        if !same_name(&step.action, &event.site.action) {
            return None;
        }
        let fits = |(name, value): &(String, Value)| {
            event.parameter(name).is_none_or(|given| given.agrees_with(value))
        };
        if !step.parameters.iter().all(fits) {
            return None;
        }
        let settled = self.settle(at + 1, &event.after).filter(|_| !event.panicked);
        if settled.is_none() && at >= self.best.0 {
            self.best = (at, Some(event.clone()));
        }
        settled
    }

    /// Not where an earlier run has been, nor after more detours than this round allows.
    fn is_worth_going_on(&mut self, turn: &Turn, has_advanced: bool) -> bool {
        let (steps, mover) = (self.run.steps, &turn.step.mover);
        let done = self.run.history.entry(mover.clone()).or_default();
        let events: Vec<_> = turn.step.events.iter().map(Event::to_string).collect();
        // A turn that no trace shows may use a channel, so it matters where it falls, and after which other.
        let place =
            (self.plan.by_moves && turn.by_actor && events.is_empty()).then_some((steps, self.run.idle));
        let count = if turn.by_actor { done.len() } else { steps };
        let made = hash_of((mover, count, &turn.step.picks, events, place));
        self.run.idle = if place.is_some() { made } else { 0 };
        done.insert(made);

        let is_unseen = !has_advanced && !turn.by_actor && !mover.is_empty();
        let is_repeat = is_unseen && self.run.streak.0 == made;
        self.met_repeat |= is_repeat;
        let may_repeat =
            self.repeats_from.is_some_and(|from| from <= steps) && self.run.streak.1 < MAX_REPEATS;
        self.run.streak = (made, if is_repeat && may_repeat { self.run.streak.1 + 1 } else { 0 });
        let situation = hash_of((steps, &self.run.history, &turn.state, self.run.streak.1));
        if self.run.decisions >= self.run.known && !self.visited.insert(situation) {
            return false;
        }

        if has_advanced {
            self.run.unseen = 0;
        } else if is_unseen && self.run.streak.1 == 0 {
            // Where the plan has hidden steps, as many moves may stand for them.
            self.run.unseen += 1;
            self.run.detours += usize::from(self.run.unseen > self.hidden_at(steps));
        }
        self.wants_more_detours |= self.run.detours > self.detours;
        self.run.detours <= self.detours
    }
}

impl Decider for Search {
    fn decide(&mut self, _: Option<&str>, choices: &[Choice]) -> Option<usize> {
        let allowed: Vec<usize> = (0..choices.len()).filter(|at| choices[*at].level <= self.level).collect();
        if allowed.is_empty() {
            return None;
        }
        self.budget = self.budget.checked_sub(1)?;
        if self.run.decisions == self.path.len() {
            self.path.push(Branch { chosen: 0, count: allowed.len(), choices: hash_of(choices) });
        }
        let branch = &self.path[self.run.decisions];
        self.run.decisions += 1;
        self.strayed |= branch.choices != hash_of(choices);
        allowed.get(branch.chosen).copied().filter(|_| !self.strayed)
    }

    fn goes_on(&mut self, turn: &Turn) -> bool {
        if turn.failures.iter().any(|failure| Some(&failure.property) == self.plan.oracle.as_ref()) {
            let next = self.plan.steps[self.run.steps..].iter().find(|step| !step.hidden);
            self.failed_as_planned = next.is_none_or(|step| {
                turn.step.events.iter().any(|event| same_name(&event.site.action, &step.action))
            });
            return false;
        }
        let before = self.run.steps;
        let skipped = if self.plan.by_moves { turn.step.events.len().saturating_sub(1) } else { 0 };
        for event in &turn.step.events[skipped..] {
            // A turn may run on past the end of the plan.
            if self.run.steps == self.plan.steps.len()
                && self.run.steps > before
                && self.advance(event).is_none()
            {
                self.followed = self.followed.max(Some(false));
            }
            let Some(steps) = self.advance(event) else { return false };
            self.run.steps = steps;
        }
        let Some(steps) = self.settle(self.run.steps, &turn.state) else { return false };
        self.run.steps = steps;
        if steps > self.best.0 {
            self.best = (steps, None);
        }
        if self.plan.steps[steps..].iter().all(|step| step.hidden)
            && self.settle(self.plan.steps.len(), &turn.state).is_some()
        {
            self.followed = self.followed.max(Some(turn.quiescent));
        }
        !self.is_satisfied() && self.is_worth_going_on(turn, steps > before)
    }
}
