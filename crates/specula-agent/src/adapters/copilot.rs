//! GitHub's Copilot CLI.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use specula_check::project::AgentName;
use tempfile::TempDir;

use super::dialect::{
    Dialect, Heard, SERVER, TOOL_SECONDS, activity, lists_our_server, members, sum, text, with_file_tools,
};
use super::{Adapter, endings};
use crate::{Ending, Request, Spend};

const NAME: AgentName = AgentName::Copilot;

const FLAGS: &str = "--output-format=json --no-auto-update --no-ask-user --no-custom-instructions \
    --no-remote-export --disable-builtin-mcps --disallow-temp-dir --allow-tool=write --deny-tool=shell \
    --deny-tool=url";

/// Which of these a model gets depends on the model.
const FILE_TOOLS: &str = "view,create,edit,apply_patch,grep,rg,glob";

pub(super) struct Copilot {
    /// Its account runs on through a session.
    before: Spend,
    /// By the calls of this turn that its journal has shown.
    calls: Spend,
    /// For the journal and the account.
    files: Option<TempDir>,
}

impl Copilot {
    pub(super) fn after(before: Spend) -> Copilot {
        Copilot { before, calls: Spend::default(), files: None }
    }

    fn read_account(&self, models: &Value, heard: &mut Heard) {
        let total = |name| members(models).map(|it| sum(&it["usage"], &[name])).fold(0, u64::saturating_add);
        heard.note_tokens(
            total("inputTokens").saturating_sub(self.before.input_tokens),
            total("outputTokens").saturating_sub(self.before.output_tokens),
        );
    }
}

impl Dialect for Copilot {
    fn prepare(
        &mut self,
        command: &mut Command,
        adapter: &Adapter,
        request: &Request<'_>,
        heard: &mut Heard,
    ) -> io::Result<()> {
        let server = json!({
            "type": "local",
            "command": request.tools.program.to_string_lossy(),
            "args": with_file_tools(request),
            "tools": ["*"],
            "timeout": TOOL_SECONDS * 1000,
        });
        self.files = Some(TempDir::new_in(request.scratch)?);
        // Only its telemetry has the tokens of each call.
        command.envs(self.journal(heard).map(|path| ("COPILOT_OTEL_FILE_EXPORTER_PATH", path)));
        command.env("COPILOT_OTEL_EXPORTER_TYPE", "file").env("OTEL_BSP_SCHEDULE_DELAY", "100");
        command
            .env_remove("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
            .env_remove("COPILOT_ALLOW_ALL");
        command.args(FLAGS.split_whitespace()).arg(format!("--allow-tool={SERVER}"));
        command.arg(format!("--available-tools={FILE_TOOLS},{SERVER}"));
        command.arg(format!("--additional-mcp-config={}", json!({"mcpServers": {SERVER: server}})));
        command.arg("--usage-output-file").args(self.account());
        command.args(request.model.map(|model| format!("--model={model}")));
        // It names its session only at the end, which a kill would lose.
        let flag = if request.session.is_some() { "--resume" } else { "--session-id" };
        let session = heard.session.get_or_insert_with(|| uuid::Uuid::new_v4().to_string());
        command.arg(format!("{flag}={session}")).args(&adapter.args);
        Ok(())
    }

    fn read(&mut self, event: &Value, heard: &mut Heard) {
        let (data, attributes) = (&event["data"], &event["attributes"]);
        match text(&event["type"]) {
            "session.mcp_servers_loaded" => {
                if !lists_our_server(&data["servers"]) {
                    heard.end(endings::no_tools(NAME));
                }
            }
            "tool.execution_start" => heard.activity = activity(&data["toolName"], &data["arguments"]),
            "session.error" => {
                let status = data["statusCode"].as_u64().or(match text(&data["errorType"]) {
                    "authentication" | "authorization" => Some(401),
                    "quota" => Some(402),
                    "rate_limit" => Some(429),
                    _ => None,
                });
                heard.end(endings::refusal(NAME, status, text(&data["message"]), None));
            }
            "result" if event["exitCode"] == 0 => heard.end(Ending::Finished),
            "span" if attributes["gen_ai.operation.name"] == "chat" => {
                let call = Spend {
                    input_tokens: sum(attributes, &["gen_ai.usage.input_tokens"]),
                    output_tokens: sum(attributes, &["gen_ai.usage.output_tokens"]),
                    usd: None,
                };
                self.calls = self.calls + call;
                heard.note_tokens(self.calls.input_tokens, self.calls.output_tokens);
            }
            _ => self.read_account(&event["modelMetrics"], heard),
        }
    }

    fn is_fragment(&self, event: &Value) -> bool {
        text(&event["type"]).ends_with("_delta")
    }

    fn read_error(&mut self, line: &str, heard: &mut Heard) {
        if line.contains("No session, task, or name matched") {
            heard.end(Ending::SessionLost);
        } else if line.contains("No authentication information found") {
            heard.end(endings::no_login(NAME, line));
        }
    }

    fn journal(&self, _: &Heard) -> Option<PathBuf> {
        Some(self.files.as_ref()?.path().join("calls.jsonl"))
    }

    fn account(&self) -> Option<PathBuf> {
        Some(self.files.as_ref()?.path().join("usage.json"))
    }

    fn can_name_money(&self) -> bool {
        false
    }
}
