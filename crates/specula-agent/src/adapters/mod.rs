//! The coding agents that the pipeline can drive. Each is a program that we start for one turn, and a
//! [`Dialect`]: its arguments, and what the lines that it prints mean.

mod claude;
mod codex;
mod command;
mod copilot;
mod dialect;
mod endings;
pub(crate) mod family;
mod lines;
mod opencode;
#[cfg(test)]
mod tests;
mod turn;

use std::path::{Path, PathBuf};

use dialect::Dialect;
use specula_check::project::{AgentName, AgentSettings, Price};

use crate::secrets::Secrets;
use crate::{Agent, Ending, Reply, Request, Spend};

/// An agent whose program has its name.
#[derive(Clone, Copy, Debug)]
pub struct Cli {
    pub name: AgentName,
    /// On npm, at the version that the tests drive.
    pub package: &'static str,
    /// The variable that logs it in where nobody can.
    pub key: &'static str,
}

/// In the order of preference.
pub const CLIS: [Cli; 4] = [
    Cli { name: AgentName::Claude, package: "@anthropic-ai/claude-code@2.1.358", key: "ANTHROPIC_API_KEY" },
    Cli { name: AgentName::Codex, package: "@openai/codex@0.177.3", key: "CODEX_API_KEY" },
    Cli { name: AgentName::Copilot, package: "@github/copilot@1.0.102", key: "COPILOT_GITHUB_TOKEN" },
    Cli { name: AgentName::Opencode, package: "opencode-ai@1.19.5", key: "OPENCODE_API_KEY" },
];

impl Cli {
    pub fn named(name: AgentName) -> Option<Cli> {
        CLIS.into_iter().find(|cli| cli.name == name)
    }
}

/// The agents whose programs are on the `PATH`, in the order of preference.
pub fn installed() -> Vec<AgentName> {
    CLIS.into_iter().map(|cli| cli.name).filter(|name| locate(&name.to_string()).is_some()).collect()
}

/// The agent that the settings name; else their `command`; else the first that is installed.
pub fn for_settings(settings: &AgentSettings) -> Result<Box<dyn Agent>, String> {
    let name = (settings.name)
        .or((!settings.command.is_empty()).then_some(AgentName::Command))
        .or_else(|| installed().first().copied())
        .ok_or_else(none_installed)?;
    let (program, mut args) = match name {
        AgentName::External => return Err("the agent `external` works through `cargo specula task`".into()),
        AgentName::Command => {
            let (program, args) = settings.command.split_first().ok_or(
                "the agent `command` needs a program: set `command = [\"program\", \"argument\"]` under \
                 [agent] in specula/specula.toml",
            )?;
            let missing = || format!("cannot find the program `{program}` of the agent's `command`");
            (locate(program).ok_or_else(missing)?, args.to_vec())
        }
        _ => (locate(&name.to_string()).ok_or_else(|| not_installed(name))?, Vec::new()),
    };
    args.extend(settings.args.iter().cloned());
    let is_valid = |dollars: f64| dollars.is_finite() && dollars >= 0.0;
    if settings.price.is_some_and(|price| !is_valid(price.input) || !is_valid(price.output)) {
        return Err("the `price` under [agent] must be dollars for a million tokens, and not negative".into());
    }
    Ok(Box::new(Adapter { name, program, args, price: settings.price, secrets: Secrets::new(settings) }))
}

struct Adapter {
    name: AgentName,
    program: PathBuf,
    /// The user's.
    args: Vec<String>,
    price: Option<Price>,
    secrets: Secrets,
}

impl Agent for Adapter {
    fn work(&self, request: &Request<'_>) -> Reply {
        turn::take(self, &mut *dialect_of(self.name, request.session_spend), request)
    }
}

/// What an agent's output says of its turn, with no program run. `tools/fuzz` reaches the dialects through it.
pub fn read_output(name: AgentName, output: &str) -> Reply {
    let (mut dialect, mut heard) = (dialect_of(name, Spend::default()), dialect::Heard::default());
    for line in output.lines() {
        match serde_json::from_str(line) {
            Ok(event) => dialect.read(&event, &mut heard),
            Err(_) => dialect.read_error(line, &mut heard),
        }
    }
    let ending = heard.ending.unwrap_or_else(|| Ending::Crashed("the output states no ending".to_owned()));
    Reply { session: heard.session, spend: heard.spend, ending }
}

fn dialect_of(name: AgentName, before: Spend) -> Box<dyn Dialect> {
    match name {
        AgentName::Claude => Box::new(claude::Claude::after(before)),
        AgentName::Codex => Box::new(codex::Codex::after(before)),
        AgentName::Copilot => Box::new(copilot::Copilot::after(before)),
        AgentName::Opencode => Box::new(opencode::OpenCode),
        AgentName::Command | AgentName::External => Box::new(command::AnyCommand),
    }
}

fn none_installed() -> String {
    let choices = CLIS.map(|cli| format!("  {:<8}  npm install -g {}\n", cli.name, cli.package)).concat();
    format!(
        "no coding agent is installed. Install one of these, and log in to it:\n{choices}\
         Without one, `cargo specula run --agent external` hands the tasks to you or to an agent that you \
         have open, and `cargo specula check` needs no agent at all"
    )
}

fn not_installed(name: AgentName) -> String {
    let package = Cli::named(name).map_or("", |cli| cli.package);
    let others = installed().iter().map(|other| format!(", or pass `--agent {other}`")).collect::<String>();
    format!("`{name}` is not on the PATH: install it with `npm install -g {package}`{others}")
}

/// An absolute path, since the program starts in the private copy, where the agent could put one of its own.
fn locate(program: &str) -> Option<PathBuf> {
    let places: Vec<PathBuf> = if Path::new(program).components().count() > 1 {
        vec![program.into()]
    } else {
        std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(program)).collect()
    };
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ""] } else { &[""] };
    let with_endings = |place: PathBuf| {
        endings.iter().map(move |ending| {
            let mut path = place.clone().into_os_string();
            path.push(ending);
            PathBuf::from(path)
        })
    };
    std::path::absolute(places.into_iter().flat_map(with_endings).find(|path| is_program(path))?).ok()
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 {
            return false;
        }
        metadata.is_file()
    })
}
