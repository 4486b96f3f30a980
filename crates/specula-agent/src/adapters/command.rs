//! Any program as an agent. It gets the prompt on its input, and may report in lines of JSON.

use std::io;
use std::process::Command;

use serde_json::{Value, json};

use super::Adapter;
use super::dialect::{Dialect, Heard, SERVER, dollars, seconds, sum, text};
use crate::{Ending, Request, Spend};

/// `EX_TEMPFAIL` of sysexits.h.
const TRY_LATER: i32 = 75;

pub(super) struct AnyCommand;

impl Dialect for AnyCommand {
    fn prepare(
        &mut self,
        command: &mut Command,
        adapter: &Adapter,
        request: &Request<'_>,
        _: &mut Heard,
    ) -> io::Result<()> {
        let (prompt, servers) = (request.scratch.join("prompt.md"), request.scratch.join("mcp.json"));
        let server = json!({"command": request.tools.program.to_string_lossy(), "args": request.tools.args});
        std::fs::write(&prompt, request.prompt)?;
        std::fs::write(&servers, json!({"mcpServers": {SERVER: server}}).to_string())?;
        let facts = [
            ("prompt_file", &*prompt.to_string_lossy()),
            ("mcp_config", &*servers.to_string_lossy()),
            ("model", request.model.unwrap_or_default()),
            ("session", request.session.unwrap_or_default()),
        ];
        command.envs(facts.map(|(name, value)| (format!("SPECULA_{}", name.to_uppercase()), value)));
        command.args(adapter.args.iter().map(|arg| {
            facts.iter().fold(arg.clone(), |arg, (name, value)| arg.replace(&format!("{{{name}}}"), value))
        }));
        Ok(())
    }

    fn read(&mut self, event: &Value, heard: &mut Heard) {
        match text(&event["specula"]) {
            "session" => heard.note_session(&event["id"]),
            "spend" => {
                let more = Spend {
                    input_tokens: sum(event, &["input_tokens"]),
                    output_tokens: sum(event, &["output_tokens"]),
                    usd: dollars(&event["usd"]),
                };
                heard.spend = heard.spend + more;
            }
            "activity" => heard.activity = Some(text(&event["text"]).to_owned()),
            "rate_limited" => {
                let retry_after = event["retry_after"].as_f64().and_then(seconds);
                heard.end(Ending::RateLimited { retry_after });
            }
            "session_lost" => heard.end(Ending::SessionLost),
            "unusable" => heard.end(Ending::Unusable(text(&event["message"]).to_owned())),
            _ => {}
        }
    }

    fn explain_exit(&self, code: Option<i32>) -> Option<Ending> {
        match code? {
            0 => Some(Ending::Finished),
            TRY_LATER => Some(Ending::RateLimited { retry_after: None }),
            _ => None,
        }
    }
}
