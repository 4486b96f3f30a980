//! What TLC printed, and the outcome that it amounts to.

use std::collections::VecDeque;
use std::time::Duration;

use specula_engine::{
    Behavior, ErrorKind, Failure, Model, Outcome, Progress, Stop, Violation, ViolationKind,
};
use specula_tla::Entry;

use crate::messages::{Framer, Line, Message, code};
use crate::{Error, distributed, places, states};

/// How many of the last lines explain an end without a verdict.
const TAIL: usize = 8;

/// The output of one run of TLC with `-tool`.
#[derive(Default)]
pub struct Transcript {
    framer: Framer,
    errors: Vec<Message>,
    trace: Vec<Message>,
    is_parsing: bool,
    parser_output: Vec<String>,
    tail: VecDeque<String>,
    has_started: bool,
    is_simulation: bool,
    has_passed: bool,
    generated_states: u64,
    distinct_states: u64,
    queued: u64,
    depth: usize,
}

pub(crate) enum Event {
    /// The line is the model's own.
    Printed,
    Progress,
    ServerReady,
}

/// The numbers of a message, such as `1,024 states generated (60 s/min), …`, apart from rates.
fn numbers(text: &str) -> Vec<u64> {
    text.split(' ').filter_map(|word| word.trim_end_matches('.').replace(',', "").parse().ok()).collect()
}

impl Transcript {
    pub fn new(output: &str) -> Self {
        let mut transcript = Self::default();
        for line in output.lines() {
            transcript.read_line(line);
        }
        transcript
    }

    pub(crate) fn read_line(&mut self, line: &str) -> Option<Event> {
        if !line.starts_with("@!@!@") && !line.starts_with('\t') && !line.trim().is_empty() {
            self.tail.push_back(line.to_owned());
            self.tail.drain(..self.tail.len().saturating_sub(TAIL));
        }
        match self.framer.read(line) {
            Line::Ends(message) => self.read_message(message),
            Line::Outside if self.is_parsing => {
                let is_chatter = ["Parsing file", "Semantic processing", "Linting"]
                    .iter()
                    .any(|start| line.starts_with(start));
                self.parser_output.extend((!is_chatter && !line.trim().is_empty()).then(|| line.to_owned()));
                None
            }
            Line::Outside => self.has_started.then_some(Event::Printed),
            Line::Inside => None,
        }
    }

    fn read_message(&mut self, message: Message) -> Option<Event> {
        let text = &message.text;
        match message.code {
            code::PARSER_STARTS => self.is_parsing = true,
            code::PARSER_ENDS => (self.is_parsing, self.has_started) = (false, true),
            code::SIMULATING => self.is_simulation = true,
            code::SUCCESS => self.has_passed = true,
            code::FINISHED => self.has_passed |= self.is_simulation,
            code::SERVER_READY => return Some(Event::ServerReady),
            code::DEPTH => self.depth = numbers(text).last().map_or(0, |&depth| depth as usize),
            code::SIMULATION_TOTALS => {
                self.generated_states = numbers(text.lines().next()?).last().copied()?;
            }
            code::TOTALS | code::PROGRESS => {
                if let [.., generated, distinct, queued] = numbers(text)[..] {
                    (self.generated_states, self.distinct_states, self.queued) =
                        (generated, distinct, queued);
                }
                self.depth = text.strip_prefix("Progress(")?.split(')').next()?.parse().ok()?;
                return Some(Event::Progress);
            }
            code::LONE_STATE | code::STATE | code::STUTTERING | code::BACK_TO_STATE => {
                self.trace.push(message)
            }
            // Several workers can each print a behaviour.
            code::BEHAVIOR_FOLLOWS | code::LASSO_FOLLOWS => self.trace.clear(),
            _ if message.is_error => self.errors.push(message),
            _ => {}
        }
        None
    }

    pub(crate) fn progress(&self, elapsed: Duration) -> Progress {
        let Self { distinct_states, generated_states, queued, depth, .. } = *self;
        Progress { distinct_states, generated_states, queued, depth, elapsed }
    }

    fn counts(&self, model: &Model) -> Outcome {
        let Self { distinct_states, generated_states, depth, .. } = *self;
        let mut outcome = Outcome { distinct_states, generated_states, depth, ..Outcome::default() };
        // TLC does not say whether a constraint cut anything off.
        let config = model.config();
        outcome.cut.constraint = !config.constraints.is_empty() || !config.action_constraints.is_empty();
        outcome
    }

    pub(crate) fn stopped(&self, model: &Model, why: Stop) -> Outcome {
        Outcome { stopped: Some(why), ..self.counts(model) }
    }

    /// Only a run that said so, and whose process `succeeded`, has passed.
    pub fn outcome(&self, model: &Model, succeeded: bool) -> Result<Outcome, Error> {
        let mut outcome = self.counts(model);
        let (behavior, read) = states::behavior(model, &self.trace);
        let behavior = behavior.or_else(|| self.lone_initial_state(model));
        match (self.errors.first(), behavior) {
            (Some(first), _) if code::OUT_OF_MEMORY.contains(&first.code) => {
                outcome.stopped = Some(Stop::Memory)
            }
            (Some(first), behavior) if !is_unexplained(first) => match violation(model, first) {
                Some(violation) => {
                    read.map_err(Error::Unreadable)?;
                    outcome.violations.push(Violation { behavior, ..violation });
                }
                None => outcome.failure = Some(Failure { error: self.error(model), action: None, behavior }),
            },
            (_, Some(behavior)) => {
                read.map_err(Error::Unreadable)?;
                match distributed::diagnose(model, behavior) {
                    Ok(violation) => outcome.violations.push(violation),
                    Err(failure) => outcome.failure = Some(*failure),
                }
            }
            (None, None) if self.has_passed && succeeded && self.trace.is_empty() => {
                outcome.stopped = (self.queued > 0).then_some(Stop::Exit);
            }
            _ => return Err(Error::NoVerdict(Vec::from(self.tail.clone()).join("\n"))),
        }
        Ok(outcome)
    }

    /// A bad initial state is printed inside the error.
    fn lone_initial_state(&self, model: &Model) -> Option<Behavior> {
        let (_, state) = self.errors.first()?.text.split_once("initial state:\n")?;
        Some(Behavior { initial: states::state(model, state).ok()?, steps: Vec::new(), cycle: None })
    }

    fn error(&self, model: &Model) -> specula_engine::Error {
        let has = |code| self.errors.iter().any(|error| error.code == code);
        let causes = self.errors.iter().filter(|error| error.code != code::EVALUATION_STACK);
        let mut lines: Vec<_> = causes.map(|error| &error.text[..]).collect();
        let kind = if has(code::PARSING_FAILED) {
            // The model has loaded here, so what TLC misses is often a jar.
            lines.extend(self.parser_output.iter().map(String::as_str));
            ErrorKind::Unsupported
        } else if has(code::ASSERTION) {
            ErrorKind::Assertion
        } else {
            ErrorKind::Model
        };
        let error = specula_engine::Error::new(kind, format!("TLC: {}", lines.join("\n")));
        match self.errors.iter().rev().find_map(|error| places::last_in(model.spec(), &error.text)) {
            Some(span) => error.at(span),
            None => error,
        }
    }
}

/// How the distributed server reports a violation in an initial state.
fn is_unexplained(error: &Message) -> bool {
    error.code == code::INITIAL_STATE_FAILED && error.text.starts_with("Error: Invariant")
}

fn violation(model: &Model, error: &Message) -> Option<Violation> {
    let (spec, config) = (model.spec(), model.config());
    let (kind, entries): (_, &[&[Entry]]) = match error.code {
        code::ASSUMPTION => (ViolationKind::Assumption, &[]),
        code::DEADLOCK => (ViolationKind::Deadlock, &[]),
        code::INVARIANT | code::INITIAL_INVARIANT => {
            (ViolationKind::Invariant, &[&config.invariants, &config.properties])
        }
        code::INITIAL_PROPERTY => (ViolationKind::InitialProperty, &[&config.properties]),
        code::ACTION_PROPERTY => (ViolationKind::ActionProperty, &[&config.properties]),
        code::TEMPORAL_PROPERTY => (ViolationKind::Temporal, &[&config.properties]),
        code::POSTCONDITION => (ViolationKind::Postcondition, &[&config.postconditions]),
        _ => return None,
    };
    let entries = entries.iter().copied().flatten();
    let heading = error.text.lines().next().unwrap_or_default();
    let place = places::last_in(spec, heading).unwrap_or_else(|| places::next(model));
    let (name, span) = match (kind, places::named(entries.clone(), heading)) {
        (_, Some(entry)) => (entry.name.clone(), spec[entry.def].span),
        (ViolationKind::Deadlock, _) => (places::DEADLOCK.into(), place),
        (ViolationKind::Assumption, _) => {
            let assumption = spec.assumptions.iter().find(|each| place.contains(each.expr.span));
            (assumption.and_then(|each| each.name.clone()).unwrap_or_else(|| "ASSUME".into()), place)
        }
        // TLC names only a place for part of a property, and older versions name nothing.
        _ => (entries.map(|entry| &*entry.name).collect::<Vec<_>>().join(" or ").into(), place),
    };
    Some(Violation { kind, name, span, behavior: None })
}
