//! What differs between agents, and the words in which each reports to a turn.

use std::io;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::{Ending, Request, Spend};

/// The name of our tool server in an agent's settings.
pub(super) const SERVER: &str = "specula";

/// One turn's talk with one agent's program.
pub(super) trait Dialect {
    /// Adds the arguments and variables. `args` are the user's own.
    fn prepare(
        &mut self,
        command: &mut Command,
        args: &[String],
        request: &Request<'_>,
        heard: &mut Heard,
    ) -> io::Result<()>;

    /// Takes in one line of the program's output, which may have any shape.
    fn read(&mut self, event: &Value, heard: &mut Heard);

    /// The ending of a program that stated none, where its exit code or its error output tell it.
    fn explain_exit(&self, code: Option<i32>, stderr: &str) -> Option<Ending>;
}

/// What the agent has said so far.
#[derive(Debug, Default)]
pub(super) struct Heard {
    pub(super) session: Option<String>,
    /// By this turn.
    pub(super) spend: Spend,
    pub(super) activity: Option<String>,
    /// [`Ending::Unusable`] stops the program at once.
    pub(super) ending: Option<Ending>,
}

impl Heard {
    /// A session's id becomes an argument of the next turn, so it must not look like a flag.
    pub(super) fn note_session(&mut self, id: &Value) {
        let is_plain = |id: &&str| {
            (1..=200).contains(&id.len()) && !id.starts_with('-') && id.chars().all(|c| c.is_ascii_graphic())
        };
        if let Some(id) = id.as_str().filter(is_plain) {
            self.session = Some(id.to_owned());
        }
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The sum of the members that are counts.
pub(super) fn sum(object: &Value, members: &[&str]) -> u64 {
    members.iter().filter_map(|member| object[member].as_u64()).fold(0, u64::saturating_add)
}

/// A sum of these stays finite.
pub(super) fn dollars(value: &Value) -> Option<f64> {
    value.as_f64().filter(|dollars| (0.0..1e12).contains(dollars))
}

pub(super) fn seconds(count: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(count.min(7.0 * 24.0 * 3600.0)).ok()
}
