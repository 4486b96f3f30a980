//! The failures that all agents share, each with what to do about it.

use std::time::Duration;

use specula_check::project::AgentName;

use super::Cli;
use crate::Ending;

/// The model's provider refused a request.
pub(super) fn refusal(
    name: AgentName,
    status: Option<u64>,
    said: &str,
    retry_after: Option<Duration>,
) -> Ending {
    match status {
        Some(429) => Ending::RateLimited { retry_after },
        Some(401 | 403) => no_login(name, said),
        Some(402) => Ending::Unusable(format!("the account of `{name}` has no credit left: {said}")),
        Some(404) => Ending::Unusable(format!(
            "the provider of `{name}` does not know the model: {said}\nName another with `--agent-model`"
        )),
        _ => Ending::Crashed(format!("`{name}` failed: {said}")),
    }
}

pub(super) fn no_login(name: AgentName, said: &str) -> Ending {
    let login = match name {
        AgentName::Claude | AgentName::Opencode => "auth login",
        _ => "login",
    };
    let key = Cli::named(name).map_or("its key", |cli| cli.key);
    Ending::Unusable(format!(
        "`{name}` is not logged in, or its key is refused: {said}\nRun `{name} {login}`, or set {key}"
    ))
}

pub(super) fn no_tools(name: AgentName) -> Ending {
    Ending::Unusable(format!(
        "`{name}` could not start our tools. See that `cargo specula mcp` starts, and that no policy of the \
         agent forbids MCP servers"
    ))
}

pub(super) fn no_tokens(name: AgentName) -> Ending {
    Ending::Unusable(format!(
        "`{name}` reports no tokens, so a budget in tokens cannot be kept: limit the time instead"
    ))
}

pub(super) fn no_money(name: AgentName) -> Ending {
    Ending::Unusable(format!(
        "`{name}` reports no money, so a budget in dollars cannot be kept. Set \
         `price = {{ input = …, output = … }}` under [agent], in dollars for a million tokens, or limit the \
         tokens or the time instead"
    ))
}

/// Flags come and go between versions.
pub(super) fn refused_arguments(name: AgentName, errors: &str) -> Option<Ending> {
    let signs = ["unknown option", "unexpected argument", "unknown configuration field", "unknown argument"];
    let line = errors.lines().find(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)))?;
    Some(Ending::Unusable(format!(
        "`{name}` refuses its arguments: {line}\nLook at `args` under [agent], or install the version that we \
         test: `npm install -g {}`",
        Cli::named(name)?.package
    )))
}
