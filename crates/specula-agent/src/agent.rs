//! What passes between the pipeline and a coding agent.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Does one turn: it edits files in the request's folder, and stops. The pipeline judges the files, and owns
/// retries, waiting and resumption.
pub trait Agent {
    fn work(&self, request: &Request<'_>) -> Reply;
}

pub struct Request<'a> {
    pub prompt: &'a str,
    /// The private copy, which is a git repository of its own. The agent may write nowhere else.
    pub folder: &'a Path,
    /// For the adapter's logs and files. It is outside `folder`, and lasts as long as the run.
    pub scratch: &'a Path,
    pub model: Option<&'a str>,
    /// The session to go on with; without it, the agent starts with no memory.
    pub session: Option<&'a str>,
    /// What that session has spent so far, for agents that report running totals.
    pub session_spend: Spend,
    pub tools: &'a ToolServer,
    /// The adapter ends the turn when one of these is used up.
    pub allowance: Allowance,
    pub cancel: &'a AtomicBool,
    pub observe: &'a (dyn Fn(Event<'_>) + Sync),
}

/// The command that serves our tools for the private copy, over MCP on its standard streams.
#[derive(Clone, Debug)]
pub struct ToolServer {
    pub program: PathBuf,
    pub args: Vec<String>,
}

/// What is left of the run's budget. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allowance {
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
    pub time: Option<Duration>,
}

/// The pipeline stores the first two at once, so that a kill loses neither.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Session(&'a str),
    /// By this turn so far.
    Spent(Spend),
    /// A few words for the status line.
    Activity(&'a str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub session: Option<String>,
    /// By this turn alone.
    pub spend: Spend,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` if the agent reports no money and the settings give no price.
    pub usd: Option<f64>,
}

impl Spend {
    pub fn tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl std::ops::Add for Spend {
    type Output = Spend;

    fn add(self, other: Spend) -> Spend {
        Spend {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            usd: [self.usd, other.usd].into_iter().flatten().reduce(|one, other| one + other),
        }
    }
}

/// The texts are for the user, and hold no key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The agent says that it is done, which proves nothing.
    Finished,
    /// The pipeline waits, and resumes the session.
    RateLimited {
        retry_after: Option<Duration>,
    },
    /// A crash or a server's error. The pipeline resumes the session, a few times.
    Crashed(String),
    /// The agent does not know the session. The pipeline starts a new one.
    SessionLost,
    /// Trying again cannot help: no login, no program, or our tools did not start. It says what to do.
    Unusable(String),
    /// The allowance is used up.
    OverBudget,
    Cancelled,
}
