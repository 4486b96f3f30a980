//! Claude Code.

use std::io;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use specula_check::project::AgentName;

use super::dialect::{
    Dialect, Heard, SERVER, TOOL_SECONDS, activity, dollars, items, lists_our_server, members, seconds, sum,
    text, with_file_tools,
};
use super::{Adapter, endings};
use crate::{Ending, Request, Spend};

const NAME: AgentName = AgentName::Claude;

/// `--restricted` confines the file tools to the folder, and reads no settings, which could hold hooks.
const FLAGS: &str = "--print --output-format stream-json --verbose --include-partial-messages --restricted \
    --disable-slash-commands --permission-mode acceptEdits --permission-prompts none \
    --tools Read,Write,Edit,Glob,Grep --strict-mcp-config";

const INPUT: [&str; 3] = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

#[derive(Default)]
pub(super) struct Claude {
    /// By the session, before this turn.
    paid: f64,
    /// By this turn, before the response that is coming in.
    settled: Spend,
    retry_after: Option<Duration>,
    /// The class of the error that stood in for the last response.
    error: String,
}

impl Claude {
    pub(super) fn after(before: Spend) -> Claude {
        Claude { paid: before.usd.unwrap_or_default(), ..Claude::default() }
    }

    /// A response's counts are running totals.
    fn read_stream(&mut self, event: &Value, heard: &mut Heard) {
        let usage = match text(&event["type"]) {
            "message_start" => {
                (self.settled, self.retry_after) = (heard.spend, None);
                &event["message"]["usage"]
            }
            _ => &event["usage"],
        };
        heard.note_tokens(
            self.settled.input_tokens.saturating_add(sum(usage, &INPUT)),
            self.settled.output_tokens.saturating_add(sum(usage, &["output_tokens"])),
        );
    }

    fn read_result(&self, event: &Value, heard: &mut Heard) {
        heard.note_tokens(sum(&event["usage"], &INPUT), sum(&event["usage"], &["output_tokens"]));
        // The session's total also has what an interrupted turn could not report.
        let costs = members(&event["model_usage_since_last_result"]).filter_map(|it| dollars(&it["costUSD"]));
        let own = costs.fold(0.0, |sum, cost| sum + cost);
        heard.spend.usd = dollars(&event["total_cost_usd"]).map(|total| (total - self.paid).max(own));

        let said: Vec<_> =
            items(&event["errors"]).chain([&event["result"]]).filter_map(Value::as_str).collect();
        let (said, subtype) = (said.join("; "), text(&event["subtype"]));
        let status = event["api_error_status"].as_u64().or(match self.error.as_str() {
            "authentication_failed" => Some(401),
            "rate_limit" => Some(429),
            _ => None,
        });
        let status = if self.error == "billing_error" { Some(402) } else { status };
        heard.end(match subtype {
            // The subtype says `success` even after an error of the provider.
            "success" if event["is_error"] == false => Ending::Finished,
            "error_max_budget_usd" => Ending::OverBudget,
            _ if said.starts_with("No conversation found") => Ending::SessionLost,
            _ => endings::refusal(
                NAME,
                status,
                if said.is_empty() { subtype } else { &said },
                self.retry_after,
            ),
        });
    }
}

impl Dialect for Claude {
    fn prepare(
        &mut self,
        command: &mut Command,
        adapter: &Adapter,
        request: &Request<'_>,
        _: &mut Heard,
    ) -> io::Result<()> {
        let server = json!({
            "command": request.tools.program.to_string_lossy(),
            "args": with_file_tools(request),
            "timeout": TOOL_SECONDS * 1000,
        });
        // The repository's text is data, and a fresh agent remembers nothing.
        command.env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1").env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
        command.args(FLAGS.split_whitespace()).arg(format!("--allowedTools=mcp__{SERVER}"));
        command.arg(format!("--mcp-config={}", json!({"mcpServers": {SERVER: server}})));
        command.args(request.model.map(|model| format!("--model={model}")));
        command.args(request.session.map(|session| format!("--resume={session}")));
        command.args(request.allowance.usd.map(|usd| format!("--max-budget-usd={usd}")));
        command.args(&adapter.args);
        Ok(())
    }

    fn read(&mut self, event: &Value, heard: &mut Heard) {
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => {
                heard.note_session(&event["session_id"]);
                if !lists_our_server(&event["mcp_servers"]) {
                    heard.end(endings::no_tools(NAME));
                }
            }
            ("system", "api_retry") => {
                self.retry_after = event["retry_delay_ms"].as_f64().and_then(|ms| seconds(ms / 1000.0));
                heard.activity = Some(format!("trying again after: {}", text(&event["error"])));
                // One retry may renew a login. The others take minutes, and change nothing.
                if event["error_status"] == 401 && sum(event, &["attempt"]) > 1 {
                    heard.end(endings::no_login(NAME, "HTTP 401"));
                }
            }
            ("stream_event", _) => self.read_stream(&event["event"], heard),
            ("assistant", _) => {
                self.error = text(&event["error"]).to_owned();
                heard.activity =
                    items(&event["message"]["content"]).find_map(|it| activity(&it["name"], &it["input"]));
            }
            ("result", _) => self.read_result(event, heard),
            _ => {}
        }
    }

    fn is_fragment(&self, event: &Value) -> bool {
        event["type"] == "stream_event"
    }
}
