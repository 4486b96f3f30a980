//! OpenCode.

use std::io;
use std::process::Command;

use serde_json::{Map, Value, json};
use specula_check::project::AgentName;

use super::dialect::{
    Dialect, Heard, SERVER, TOOL_SECONDS, activity, dollars, seconds, sum, text, with_file_tools,
};
use super::{Adapter, endings};
use crate::{Ending, Request, Spend};

const NAME: AgentName = AgentName::Opencode;
const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

/// Only its log tells of a server that did not start. A title saves the request that would make one up.
const FLAGS: &str = "run --format=json --pure --print-logs --log-level=WARN --title=specula";

/// A project's settings could widen the permissions, and the agent can write them.
const DISABLED: [&str; 5] =
    ["PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "AUTOUPDATE", "LSP_DOWNLOAD"];

pub(super) struct OpenCode;

/// The user's settings in the variable, with ours on top. Of the rules that match, the last decides.
fn config(request: &Request<'_>) -> io::Result<Value> {
    let users = std::env::var(CONFIG).ok().filter(|text| !text.trim().is_empty());
    let mut config: Map<String, Value> =
        serde_json::from_str(users.as_deref().unwrap_or("{}")).map_err(|error| {
            io::Error::other(format!("{CONFIG} is not an object of plain JSON, at column {}", error.column()))
        })?;
    let program = request.tools.program.to_string_lossy().into_owned();
    let command = [vec![program], with_file_tools(request)].concat();
    let permission = json!({
        "*": "deny",
        "edit": {"*": "allow", ".git/*": "deny"},
        "external_directory": "deny",
        "glob": "allow",
        "grep": "allow",
        "read": "allow",
        format!("{SERVER}_*"): "allow",
    });
    let ours = [
        ("mcp", json!({SERVER: {"type": "local", "command": command, "timeout": TOOL_SECONDS * 1000}})),
        ("agent", json!({SERVER: {"mode": "primary", "permission": permission}})),
        ("share", json!("disabled")),
        // A formatter would change code that the agent did not touch.
        ("formatter", json!(false)),
        ("lsp", json!(false)),
        ("snapshot", json!(false)),
    ];
    config.extend(ours.map(|(name, value)| (name.to_owned(), value)));
    Ok(config.into())
}

impl Dialect for OpenCode {
    fn prepare(
        &mut self,
        command: &mut Command,
        adapter: &Adapter,
        request: &Request<'_>,
        _: &mut Heard,
    ) -> io::Result<()> {
        command.env(CONFIG, config(request)?.to_string());
        command.envs(DISABLED.map(|part| (format!("OPENCODE_DISABLE_{part}"), "1")));
        command.args(FLAGS.split_whitespace()).arg(format!("--agent={SERVER}"));
        command.args(request.model.map(|model| format!("--model={model}")));
        command.args(request.session.map(|session| format!("--session={session}"))).args(&adapter.args);
        Ok(())
    }

    fn read(&mut self, event: &Value, heard: &mut Heard) {
        heard.note_session(&event["sessionID"]);
        let (part, error) = (&event["part"], &event["error"]);
        match text(&event["type"]) {
            "tool_use" => heard.activity = activity(&part["tool"], &part["state"]["input"]),
            "step_finish" => {
                let tokens = &part["tokens"];
                let step = Spend {
                    input_tokens: sum(tokens, &["input"])
                        .saturating_add(sum(&tokens["cache"], &["read", "write"])),
                    output_tokens: sum(tokens, &["output", "reasoning"]),
                    // Zero stands for a model whose price it does not know.
                    usd: dollars(&part["cost"]).filter(|usd| *usd > 0.0),
                };
                heard.spend = heard.spend + step;
                // It has no last event, and also exits with 0 when a permission cuts it short.
                heard.end(match text(&part["reason"]) {
                    "stop" => Ending::Finished,
                    reason => {
                        Ending::Crashed(format!("`{NAME}` stopped before it was done, after: {reason}"))
                    }
                });
            }
            "error" => {
                let data = &error["data"];
                let status =
                    data["statusCode"].as_u64().or((error["name"] == "ProviderAuthError").then_some(401));
                let retry_after =
                    text(&data["responseHeaders"]["retry-after"]).parse().ok().and_then(seconds);
                let said = data["message"].as_str().unwrap_or(text(&error["name"]));
                heard.end(endings::refusal(NAME, status, said, retry_after));
            }
            _ => {}
        }
    }

    fn read_error(&mut self, line: &str, heard: &mut Heard) {
        if line.contains("server unavailable") && line.contains(&format!(" key={SERVER} ")) {
            heard.end(endings::no_tools(NAME));
        } else if line.ends_with("Session not found") {
            heard.end(Ending::SessionLost);
        }
    }
}
