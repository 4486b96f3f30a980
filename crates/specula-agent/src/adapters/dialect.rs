//! What differs between agents, and the words in which each reports to a turn.

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use super::Adapter;
use crate::{Ending, Request, Spend};

/// The name of our tool server in an agent's settings.
pub(super) const SERVER: &str = "specula";

/// The agents' own limits for one tool call are shorter than a check.
pub(super) const TOOL_SECONDS: u64 = 4 * 3600;

/// One turn's talk with one agent's program.
pub(super) trait Dialect {
    /// Adds the arguments and variables.
    fn prepare(
        &mut self,
        command: &mut Command,
        adapter: &Adapter,
        request: &Request<'_>,
        heard: &mut Heard,
    ) -> io::Result<()>;

    /// Takes in one line of the program's output, its journal or its account. It may have any shape.
    fn read(&mut self, event: &Value, heard: &mut Heard);

    /// A piece of a text that comes whole later. A key could lie across two, so the log leaves them out.
    fn is_fragment(&self, _event: &Value) -> bool {
        false
    }

    fn read_error(&mut self, _line: &str, _heard: &mut Heard) {}

    /// A growing file of JSON lines, for an agent whose output tells its spend only at the end.
    fn journal(&self, _heard: &Heard) -> Option<PathBuf> {
        None
    }

    /// A JSON document that the program leaves at its end.
    fn account(&self) -> Option<PathBuf> {
        None
    }

    /// The ending of a program that stated none.
    fn explain_exit(&self, _code: Option<i32>) -> Option<Ending> {
        None
    }

    fn can_name_money(&self) -> bool {
        true
    }
}

/// An agent with no shell can neither remove a file nor, in some cases, make a folder.
pub(super) fn with_file_tools(request: &Request<'_>) -> Vec<String> {
    request.tools.args.iter().cloned().chain(["--file-tools".to_owned()]).collect()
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

    /// Counts of tokens that may lag behind those that we know.
    pub(super) fn note_tokens(&mut self, input: u64, output: u64) {
        self.spend.input_tokens = self.spend.input_tokens.max(input);
        self.spend.output_tokens = self.spend.output_tokens.max(output);
    }

    /// What a program says after the cause of its failure is only the effect.
    pub(super) fn end(&mut self, ending: Ending) {
        if !matches!(self.ending, Some(Ending::Unusable(_) | Ending::SessionLost)) {
            self.ending = Some(ending);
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
    Duration::try_from_secs_f64(count).ok().map(|time| time.min(Duration::from_secs(7 * 24 * 3600)))
}

pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn members(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_object().into_iter().flat_map(|object| object.values())
}

/// For the status line: a tool, and the file that it works on.
pub(super) fn activity(tool: &Value, input: &Value) -> Option<String> {
    let tool = tool.as_str()?.trim_start_matches("mcp__").trim_start_matches(SERVER);
    let path = ["file_path", "filePath", "path", "file"].into_iter().find_map(|name| input[name].as_str());
    let file = path.and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default();
    Some(format!("{} {file}", tool.trim_start_matches(['_', '-']).to_lowercase()).trim_end().to_owned())
}

/// Whether our tools are among these servers, and have started or may yet.
pub(super) fn lists_our_server(servers: &Value) -> bool {
    items(servers).any(|it| it["name"] == SERVER && ["connected", "pending"].contains(&text(&it["status"])))
}
