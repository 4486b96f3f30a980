//! Each recorded field of the examples' traces is falsified in turn, and the model must object at that event.
//!
//! Three kinds of lie leave a trace that the code could have recorded, so nothing can reject them there. They are
//! the variants of `Excuse`, and the last test has real code record such pairs. With `--nocapture`, each test prints how
//! often they applied. `SPECULA_FALSIFY_ALL` takes every event, and not a sample.

use std::collections::BTreeMap;
use std::fs;

use specula_check::{Selection, Subject};
use specula_engine::matching::{Matcher, Remark, Validation};
use specula_trace::{Event, Fields, Origin, PARKED, Trace, Value};

use crate::project::Project;

/// Of a longer trace, so many events are drawn: each lie has the whole trace validated again.
const EVENTS_A_TRACE: usize = 30;
/// They are drawn from its start, since a thread that spins makes a trace of any length.
const FIRST_EVENTS: usize = 150;

#[derive(Clone, Copy, Debug)]
enum Field {
    Argument(usize),
    Instance,
    Result,
    Before(usize),
    After(usize),
    WakeUps,
    Verdict(usize),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Excuse {
    /// A call that changed nothing would have changed nothing with the other argument, or on the other node.
    IdleCall,
    /// A test may pass any argument, and this one leaves no mark on what its step records, but a later step shows the lie.
    ArgumentOfATest,
    /// Unmarked code in a test may have set the variable, and the step's outcome does not tell. The report says so.
    StateOfATest,
}

#[derive(Debug, Default)]
struct Tally {
    rejected_at_the_event: usize,
    excused: BTreeMap<Excuse, usize>,
    /// Of the lies about events that overlap others.
    rejected_in_every_order: usize,
    explained_by_some_order: usize,
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// Whether there is anything in the value to lie about.
fn has_content(value: &Value) -> bool {
    match value {
        Value::Unknown | Value::Opaque(_) => false,
        Value::Tuple(items) => items.iter().any(has_content),
        Value::Record(fields) => fields.iter().any(|(_, value)| has_content(value)),
        Value::Partial(entries) => entries.iter().any(|(_, value)| has_content(value)),
        _ => true,
    }
}

/// Changes one part of the value, by as little as its type allows.
fn alter(value: &mut Value, random: &mut Random) {
    let goes_deeper = random.below(3) > 0;
    let parts: Vec<&mut Value> = match value {
        Value::Bool(flag) => return *flag = !*flag,
        Value::Int(number) => return *number += 1,
        Value::Str(text) | Value::Symbol(text) => return text.push('?'),
        Value::Seq(items) | Value::Set(items) => match items.is_empty() {
            true => return items.push(Value::Int(0)),
            false if goes_deeper && items.iter().any(has_content) => items.iter_mut().collect(),
            false => return drop(items.pop()),
        },
        Value::Map(entries) => match entries.is_empty() {
            true => return entries.push((Value::Int(0), Value::Int(0))),
            false if goes_deeper => entries.iter_mut().flat_map(|(key, value)| [key, value]).collect(),
            false => return drop(entries.pop()),
        },
        Value::Tuple(items) => items.iter_mut().collect(),
        Value::Record(fields) => fields.iter_mut().map(|(_, value)| value).collect(),
        Value::Partial(entries) => entries.iter_mut().map(|(_, value)| value).collect(),
        Value::Unknown | Value::Opaque(_) => unreachable!("it has no content"),
    };
    let mut parts: Vec<_> = parts.into_iter().filter(|part| has_content(part)).collect();
    alter(parts.swap_remove(random.below(parts.len())), random);
}

fn fields_of(event: &Event) -> Vec<Field> {
    let of = |fields: &Fields, field: fn(usize) -> Field| {
        (0..fields.len()).filter(|at| has_content(&fields[*at].1)).map(field).collect::<Vec<_>>()
    };
    let mut fields =
        [of(&event.args, Field::Argument), of(&event.before, Field::Before), of(&event.after, Field::After)]
            .concat();
    fields.extend(event.instance.as_ref().map(|_| Field::Instance));
    fields.extend(event.result.as_ref().is_some_and(has_content).then_some(Field::Result));
    fields.extend(event.after.iter().any(|(name, _)| name == PARKED).then_some(Field::WakeUps));
    fields.extend((0..event.invariants.len()).map(Field::Verdict));
    fields
}

fn falsify(event: &mut Event, field: Field, random: &mut Random) {
    match field {
        Field::Argument(at) => alter(&mut event.args[at].1, random),
        Field::Instance => alter(event.instance.as_mut().unwrap(), random),
        Field::Result => alter(event.result.as_mut().unwrap(), random),
        Field::Before(at) => alter(&mut event.before[at].1, random),
        Field::After(at) => alter(&mut event.after[at].1, random),
        Field::WakeUps if event.woke.is_empty() => event.woke.push(0),
        Field::WakeUps => drop(event.woke.pop()),
        Field::Verdict(at) => event.invariants[at].1 ^= true,
    }
}

/// The other events whose intervals meet that of the one at `at`.
fn overlapping(trace: &Trace, at: usize) -> impl Iterator<Item = usize> {
    let [start, end] = trace.events[at].order;
    (0..trace.events.len()).filter(move |other| {
        let [other_start, other_end] = trace.events[*other].order;
        *other != at && other_start < end && start < other_end
    })
}

fn excuse(trace: &Trace, at: usize, field: Field, validation: &Validation) -> Option<Excuse> {
    let (event, is_test) = (&trace.events[at], trace.origin == Origin::Test);
    let before = match at.checked_sub(1) {
        _ if is_test => &event.before,
        Some(previous) => &trace.events[previous].after,
        None => &trace.start,
    };
    let is_remarked = validation.remarks.iter().any(
        |remark| matches!(remark, Remark::Resumed { event } | Remark::Outside { event, .. } if *event == at),
    );
    let is_rejected_later = validation.rejection.as_ref().is_some_and(|rejection| rejection.event > Some(at));
    match field {
        Field::Argument(_) if is_test && is_rejected_later => Some(Excuse::ArgumentOfATest),
        Field::Argument(_) if *before == event.after => Some(Excuse::IdleCall),
        Field::Instance if !is_test && *before == event.after => Some(Excuse::IdleCall),
        Field::Before(_) if is_test && is_remarked => Some(Excuse::StateOfATest),
        _ => None,
    }
}

fn events_to_lie_about(trace: &Trace, random: &mut Random) -> Vec<usize> {
    if std::env::var_os("SPECULA_FALSIFY_ALL").is_some() {
        return (0..trace.events.len()).collect();
    }
    let mut events: Vec<_> = (0..trace.events.len().min(FIRST_EVENTS)).collect();
    while events.len() > EVENTS_A_TRACE {
        events.remove(random.below(events.len()));
    }
    events
}

fn lie_about(matcher: &mut Matcher<'_>, traces: &[Trace]) -> Tally {
    let (mut random, mut tally) = (Random(1), Tally::default());
    for trace in traces {
        let honest = matcher.validate(trace);
        assert!(honest.rejection.is_none() && honest.error.is_none(), "{}: {honest:?}", trace.name);
        let events = events_to_lie_about(trace, &mut random);
        let mut lying = trace.clone();
        for (at, field) in events
            .iter()
            .flat_map(|&at| fields_of(&trace.events[at]).into_iter().map(move |field| (at, field)))
        {
            falsify(&mut lying.events[at], field, &mut random);
            let validation = matcher.validate(&lying);
            if validation.rejection.as_ref().is_some_and(|rejection| rejection.event == Some(at)) {
                tally.rejected_at_the_event += 1;
            } else if let Some(excuse) = excuse(trace, at, field, &validation) {
                *tally.excused.entry(excuse).or_default() += 1;
            } else if overlapping(trace, at).next().is_some() {
                // The matcher's own tests hold its search of orders against brute force.
                match validation.rejection {
                    Some(_) => tally.rejected_in_every_order += 1,
                    None => tally.explained_by_some_order += 1,
                }
            } else {
                let Validation { remarks, rejection, error, .. } = validation;
                let (name, truth, lie) = (&trace.name, &trace.events[at], &lying.events[at]);
                panic!(
                    "{field:?} of event {at} of {name}:\n{truth:?}\n{lie:?}\n{remarks:?} {rejection:?} {error:?}"
                );
            }
            lying.events[at] = trace.events[at].clone();
        }
    }
    tally
}

fn every_lie_is_rejected(example: &str) {
    let project = Project::example(example);
    let folder = fs::read_dir(project.root.join("specula")).unwrap().next().unwrap().unwrap().path();
    // Only the traces are wanted, so the search and the verdict do not matter.
    let config = fs::read_to_string(folder.join("model.toml")).unwrap_or_default();
    fs::write(folder.join("model.toml"), format!("max_states = 1\n{config}")).unwrap();
    project.write("specula/specula.toml", "runs = 8\nsamples = 0").specula(&["check"]);

    let selection =
        Selection { manifest_path: Some(project.root.join("Cargo.toml")), ..Selection::default() };
    let opened = specula_check::Project::open(selection).unwrap();
    let package = opened.packages().unwrap().remove(0);
    let index = package.index(&[]).unwrap();
    let loaded = Subject::discover(&package, &index).unwrap()[0].load(&package, &index).unwrap().unwrap();
    let mut matcher = Matcher::new(&loaded.model, loaded.hidden.clone()).unwrap();
    let tally = lie_about(&mut matcher, &stored_traces(&project, package.name()));
    println!("{example}: {tally:?}");
    let accepted = tally.excused.values().sum::<usize>() + tally.explained_by_some_order;
    assert!(tally.rejected_at_the_event > 10 * accepted.max(5), "{tally:?}");
}

fn stored_traces(project: &Project, package: &str) -> Vec<Trace> {
    let stored = fs::read_dir(project.root.join("target/specula").join(package).join("traces")).unwrap();
    let mut traces: Vec<_> = stored
        .map(|file| Trace::from_ndjson(&fs::read_to_string(file.unwrap().path()).unwrap()).unwrap())
        .collect();
    traces.sort_by(|one, other| one.name.cmp(&other.name));
    traces
}

macro_rules! examples {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            every_lie_is_rejected(&stringify!($name).replace('_', "-"));
        }
    )*};
}

examples!(async_pool bounded_queue embassy_channel lost_update lost_update_fixed raft ring two_phase_commit);

const HONEST_PAIRS: &str = "
#[specula::state]
#[derive(Default)]
pub struct Dial { level: u8 }

impl Dial {
    #[specula::action(level in 0..3)]
    pub fn raise_to(&mut self, level: u8) { self.level = self.level.max(level); }

    #[specula::action]
    pub fn reset(&mut self) { self.level = 0; }

    #[specula::invariant]
    fn stays_low(&self) -> bool { self.level < 3 }
}

#[cfg(test)]
fn raised() -> Box<Dial> { let mut dial = Box::<Dial>::default(); dial.raise_to(2); dial }

#[test] fn argument_0() { raised().raise_to(0) }
#[test] fn argument_1() { raised().raise_to(1) }
#[test] fn before_0() { raised().reset() }
#[test] fn before_1() { let mut dial = raised(); dial.level = 1; dial.reset() }
";

#[test]
fn honest_tests_record_traces_that_differ_in_one_field() {
    let project = Project::library(HONEST_PAIRS);
    project.check(0);
    let traces = stored_traces(&project, "demo");
    let events = |name: &str| traces.iter().find(|trace| trace.name.ends_with(name)).unwrap().events.clone();

    let mut altered = events("argument_0");
    altered[1].args[0].1 = Value::Int(1);
    assert!(altered == events("argument_1") && altered != events("argument_0"));

    let mut altered = events("before_0");
    altered[1].before[0].1 = Value::Int(1);
    assert!(altered == events("before_1") && altered != events("before_0"));
}
