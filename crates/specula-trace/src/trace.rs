//! A whole trace and its NDJSON file: a header line, then one line an event.

use std::fmt;

use crate::wire::{wire_enum, wire_struct};
use crate::{Event, Fields, Value, Wire};

/// The version of trace files and of jobs.
pub const FORMAT_VERSION: u32 = 1;

wire_enum! {
    pub enum Origin {
        Test = "test",
        Driver = "driver",
        /// A behaviour of a model.
        Model = "model",
    }
}

wire_struct! {
    /// The steps of one run of the code.
    pub struct Trace {
        pub specula_trace: u32,
        /// The test, or the driver with the number of its run.
        pub name: String,
        pub origin: Origin,
        /// The state before the first event, where it was seen.
        pub start: Fields,
        /// Why the trace ends before its run did.
        pub cut: Option<String>,
        /// Events that are known to be missing, or that follow a missing one.
        pub lost: Option<u64>,
        /// By the start of their `order`.
        pub events: Vec<Event>,
    }
}

/// A line of a trace that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceError {
    pub line: usize,
    pub message: String,
}

impl fmt::Display for TraceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for TraceError {}

impl Trace {
    pub fn new(name: impl Into<String>, origin: Origin) -> Trace {
        let name = name.into();
        Trace {
            specula_trace: FORMAT_VERSION,
            name,
            origin,
            start: Vec::new(),
            cut: None,
            lost: None,
            events: Vec::new(),
        }
    }

    /// The trace of a driver's run.
    pub fn of_moves<'m>(
        name: &str,
        start: &Fields,
        moves: impl IntoIterator<Item = &'m crate::job::Move>,
    ) -> Trace {
        let events = (0..).zip(moves.into_iter().flat_map(|made| &made.events));
        let events = events.map(|(tick, event)| Event { order: [tick; 2], ..event.clone() }).collect();
        Trace { start: start.clone(), events, ..Trace::new(name, Origin::Driver) }
    }

    pub fn to_ndjson(&self) -> String {
        let header = Trace {
            events: Vec::new(),
            name: self.name.clone(),
            start: self.start.clone(),
            cut: self.cut.clone(),
            ..*self
        };
        let lines = std::iter::once(header.to_value()).chain(self.events.iter().map(Event::to_value));
        lines.map(|line| line.to_json() + "\n").collect()
    }

    pub fn from_ndjson(text: &str) -> Result<Trace, TraceError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut lines = (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty());
        let at = |line| move |message| TraceError { line, message };
        let (line, header) = lines.next().ok_or_else(|| at(1)("the trace is empty".to_owned()))?;
        let header = Value::parse(header).map_err(at(line))?;
        if let Some(Value::Int(version)) = header.field("specula_trace")
            && *version > FORMAT_VERSION.into()
        {
            return Err(at(line)(format!(
                "trace format {version} is newer than {FORMAT_VERSION}; update cargo specula"
            )));
        }
        let mut trace = Trace::from_value(header).map_err(at(line))?;
        for (line, text) in lines {
            trace.events.push(Event::parse(text).map_err(at(line))?);
        }
        Ok(trace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = concat!(
        r#"{"specula_trace":1,"name":"t","origin":"test"}"#,
        "\n",
        r#"{"site":{"action":"a","kind":"action","function":"a","file":"src/lib.rs","line":3},"order":[0,0],"after":{"n":1}}"#,
        "\n"
    );

    #[test]
    fn version_1_opens_however_it_was_saved() {
        let trace = Trace::from_ndjson(VERSION_1).unwrap();
        assert_eq!(trace.events[0].after, [("n".to_owned(), Value::Int(1))]);
        assert_eq!(trace.to_ndjson(), VERSION_1);
        assert_eq!(
            Trace::from_ndjson(&format!("\u{feff}{}\r\n", VERSION_1.replace('\n', "\r\n"))),
            Ok(trace)
        );
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        let error = |from, to| Trace::from_ndjson(&VERSION_1.replace(from, to)).unwrap_err().to_string();
        assert_eq!(error("after", "aftre"), "line 2: unknown key `aftre`");
        assert_eq!(
            error("trace\":1", "trace\":2"),
            "line 1: trace format 2 is newer than 1; update cargo specula"
        );
    }
}
