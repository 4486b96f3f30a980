//! Spools: what each thread of a running test writes, and how they become traces.
//!
//! A spool is terse because it is written on the recording path. Its lines are a header
//! (`thread_of`, `process`), sites (`site` and its number `n`), events that name their site by number (`at`)
//! and prefix arguments with `$`, and `{"end":true}`. All threads of a trace in one process tick one clock,
//! so a missing tick is a lost event.

use std::collections::{BTreeMap, HashMap};

use crate::wire::take_field;
use crate::{Event, Fields, Origin, Site, Trace, TraceError, Value, Wire};

/// Recording is on in a process whose environment names a folder for its spools under this key.
pub const SPOOL_DIR_VARIABLE: &str = "SPECULA_RECORD";
/// The one test that the process runs, to which all its threads and child processes then belong.
pub const SPOOL_TEST_VARIABLE: &str = "SPECULA_TEST";
/// A thread writes this many events one by one, so that an abort loses none of a short test.
pub const UNBUFFERED_EVENTS: usize = 256;

/// Reads a spool's event line, less its `at`.
pub fn event_from_spool(site: Site, fields: Fields) -> Result<Event, String> {
    let mut event = Event::new(site);
    let (args, mut fields): (Fields, Fields) = fields.into_iter().partition(|(key, _)| key.starts_with('$'));
    event.args = args.into_iter().map(|(key, value)| (key[1..].to_owned(), value)).collect();
    event.order = take_field::<Option<_>>(&mut fields, "t")?.unwrap_or_default();
    event.object = take_field(&mut fields, "o")?;
    event.instance = take_field(&mut fields, "id")?;
    event.result = take_field(&mut fields, "r")?;
    event.panicked = take_field(&mut fields, "panicked")?;
    event.split_at = take_field(&mut fields, "split_at")?;
    // What a step saw on taking its lock replaces what it saw before it had the lock.
    let before = if fields.iter().any(|(key, _)| key == "held") { "held" } else { "b" };
    for (key, state) in [(before, &mut event.before), ("a", &mut event.after)] {
        *state = take_field::<Option<_>>(&mut fields, key)?.unwrap_or_default();
        state.retain(|(_, value)| *value != Value::Unknown);
        for (_, value) in state {
            if let Some(id) = &event.instance {
                *value = Value::Partial(vec![(id.clone(), std::mem::replace(value, Value::Unknown))]);
            }
        }
    }
    Ok(event)
}

struct Recorded {
    event: Event,
    thread: usize,
    /// Nanoseconds on the wall clock, which alone orders the events of different processes. Only a step
    /// with exclusive access has it, and such a step takes effect at its last tick.
    time: Option<u64>,
}

#[derive(Default)]
struct Process {
    events: Vec<Recorded>,
    /// Some thread stopped with events that it may not have written.
    unfinished: bool,
}

/// Joins spools into one trace a test. An error comes with the index of its spool.
pub fn merge_spools(spools: &[String]) -> Result<Vec<Trace>, (usize, TraceError)> {
    let mut tests: BTreeMap<String, BTreeMap<u64, Process>> = BTreeMap::new();
    for (thread, text) in spools.iter().enumerate() {
        read_spool(text, thread, &mut tests).map_err(|error| (thread, error))?;
    }
    Ok(tests
        .into_iter()
        .map(|(name, processes)| merge_processes(name, processes.into_values().collect()))
        .collect())
}

fn read_spool(
    text: &str,
    thread: usize,
    tests: &mut BTreeMap<String, BTreeMap<u64, Process>>,
) -> Result<(), TraceError> {
    // A line with no end was cut off in the writing.
    let mut lines = (1..).zip(text.split_inclusive('\n')).filter(|(_, line)| line.ends_with('\n'));
    let Some((_, header)) = lines.next() else { return Ok(()) };
    let read_header =
        |mut fields| Ok((take_field(&mut fields, "thread_of")?, take_field(&mut fields, "process")?));
    let (test, id) =
        Fields::parse(header).and_then(read_header).map_err(|message| TraceError { line: 1, message })?;
    let process = tests.entry(test).or_default().entry(id).or_default();
    let mut sites = HashMap::<u64, Site>::new();
    let (mut count, mut ended) = (0, false);
    let mut read_line = |text: &str| -> Result<(), String> {
        let mut fields = Fields::parse(text)?;
        ended = take_field(&mut fields, "end")?;
        if let Some(site) = take_field(&mut fields, "site")? {
            sites.insert(take_field(&mut fields, "n")?, site);
        } else if !ended {
            let site = sites.get(&take_field(&mut fields, "at")?).ok_or("an event of an unknown site")?;
            let time = take_field(&mut fields, "ns")?;
            process.events.push(Recorded { event: event_from_spool(site.clone(), fields)?, thread, time });
            count += 1;
        }
        Ok(())
    };
    for (line, text) in lines {
        read_line(text).map_err(|message| TraceError { line, message })?;
    }
    process.unfinished |= !ended && count >= UNBUFFERED_EVENTS;
    Ok(())
}

fn merge_processes(name: String, mut processes: Vec<Process>) -> Trace {
    let mut trace = Trace::new(name, Origin::Test);
    let mut cut_time = u64::MAX;
    for process in &mut processes {
        let lost = cut_at_first_gap(&mut process.events);
        for recorded in process.events.iter_mut().filter(|recorded| recorded.time.is_some()) {
            recorded.event.order[0] = recorded.event.order[1];
        }
        process.events.sort_by_key(|recorded| recorded.event.order);
        // An interval has no time of its own; it goes with the event before it.
        let mut time = process.events.iter().find_map(|recorded| recorded.time);
        for recorded in &mut process.events {
            time = recorded.time.max(time);
            recorded.time = time;
        }
        if lost > 0 || process.unfinished {
            trace.cut = Some("a thread ended before it had written all its events".to_owned());
            *trace.lost.get_or_insert(0) += lost;
            cut_time = cut_time.min(process.events.last().and_then(|last| last.time).unwrap_or(0));
        }
    }
    let several = processes.len() > 1;
    let mut events: Vec<_> = processes.into_iter().flat_map(|process| process.events).collect();
    if several {
        events.sort_by_key(|recorded| recorded.time);
        let all = events.len();
        events.retain(|recorded| recorded.time.unwrap_or(0) <= cut_time);
        trace.lost = trace.lost.map(|lost| lost + (all - events.len()) as u64);
        (0..).zip(&mut events).for_each(|(tick, recorded)| recorded.event.order = [tick, tick]);
    }
    // Thread ids and addresses differ from run to run; their order of appearance need not.
    let (mut actors, mut objects) = (HashMap::new(), HashMap::new());
    for Recorded { mut event, thread, .. } in events {
        let (next_actor, next_object) = (actors.len() as u32, objects.len() as u64);
        event.actor = Some(*actors.entry(thread).or_insert(next_actor));
        event.object = event.object.map(|address| *objects.entry(address).or_insert(next_object));
        trace.events.push(event);
    }
    forget_state_of_overlapping(&mut trace.events);
    trace
}

/// Keeps the events that no lost one can have preceded, and counts the others with the lost.
fn cut_at_first_gap(events: &mut Vec<Recorded>) -> u64 {
    events.sort_by_key(|recorded| recorded.event.order);
    let mut ticks: Vec<u64> = events.iter().flat_map(|recorded| recorded.event.order).collect();
    ticks.sort_unstable();
    ticks.dedup();
    let Some(mut cut) = (0..).zip(&ticks).find(|(expected, tick)| expected != *tick).map(|(gap, _)| gap)
    else {
        return 0;
    };
    // A step that spans the cut may have seen the lost one, and those that it overlaps may have seen it.
    let all = events.len();
    for index in (0..all).rev() {
        let [start, end] = events[index].event.order;
        if end >= cut {
            cut = cut.min(start);
            events.truncate(index);
        }
    }
    (all - events.len()) as u64 + 1
}

/// What an interval saw at its edges may be another thread's work if their steps overlap.
fn forget_state_of_overlapping(events: &mut [Event]) {
    let mut busy_until = None;
    for index in 0..events.len() {
        let [start, end] = events[index].order;
        let overlaps =
            busy_until > Some(start) || events.get(index + 1).is_some_and(|next| next.order[0] < end);
        if overlaps && start != end {
            events[index].before.clear();
            events[index].after.clear();
        }
        busy_until = busy_until.max(Some(end));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spool(process: u32, events: &[&str]) -> String {
        let site = r#"{"n":0,"site":{"action":"a","kind":"action","function":"a","file":"f","line":1}}"#;
        let events: String = events.iter().map(|event| format!("{{\"at\":0,{event}}}\n")).collect();
        format!("{{\"thread_of\":\"t\",\"process\":{process}}}\n{site}\n{events}")
    }

    fn merged(spools: &[String]) -> Trace {
        merge_spools(spools).unwrap().remove(0)
    }

    fn results(trace: &Trace) -> String {
        trace.events.iter().map(|event| event.result.as_ref().unwrap().to_string()).collect()
    }

    #[test]
    fn a_missing_tick_cuts_the_trace_and_is_counted() {
        let torn = spool(1, &[r#""r":2,"t":[1,1]"#]) + r#"{"at":0,"r":3,"t"#;
        let trace = merged(&[spool(1, &[r#""r":1,"t":[0,0]"#, r#""r":4,"t":[3,3]"#]), torn]);
        assert_eq!((results(&trace).as_str(), trace.lost, trace.cut.is_some()), ("12", Some(2), true));
    }

    #[test]
    fn processes_merge_by_time() {
        let one = spool(1, &[r#""r":1,"t":[0,0],"ns":10"#, r#""r":3,"t":[1,1],"ns":30"#]);
        let trace = merged(&[one, spool(2, &[r#""r":2,"t":[0,0],"ns":20"#])]);
        assert_eq!((results(&trace).as_str(), &trace.cut), ("123", &None));
    }

    #[test]
    fn only_intervals_that_ran_alone_keep_their_state() {
        let one = spool(1, &[r#""a":{"n":1},"t":[0,2]"#, r#""a":{"n":3},"t":[4,5]"#]);
        let trace = merged(&[one, spool(1, &[r#""a":{"n":2},"t":[1,3]"#])]);
        assert_eq!(trace.events.iter().map(|event| event.after.len()).collect::<Vec<_>>(), [0, 0, 1]);
    }
}
