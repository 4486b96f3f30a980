//! Codex.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use specula_check::project::AgentName;
use toml_edit::Array;

use super::dialect::{Dialect, Heard, SERVER, TOOL_SECONDS, activity, sum, text};
use super::{Adapter, endings};
use crate::{Ending, Request, Spend};

const NAME: AgentName = AgentName::Codex;

/// It reads files through its shell, so that stays, in a sandbox with no network.
const SETTINGS: [&str; 7] = [
    "approval_policy='never'",
    "sandbox_mode='workspace-write'",
    "sandbox_workspace_write={exclude_slash_tmp=true,exclude_tmpdir_env_var=true,network_access=false}",
    "web_search='disabled'",
    "project_doc_max_bytes=0",
    "allow_login_shell=false",
    // Their tokens would be in other sessions, where we do not count them.
    "agents.enabled=false",
];

/// A snapshot of the shell would put the keys on the disk.
const DISABLED: &str = "apps browser_use computer_use goals hooks image_generation multi_agent plugins \
    shell_snapshot tool_suggest unbounded_connection_retries";

pub(super) struct Codex {
    /// Its counts run on through a session.
    before: Spend,
}

impl Codex {
    pub(super) fn after(before: Spend) -> Codex {
        Codex { before }
    }

    fn count(&self, total: &Value, heard: &mut Heard) {
        heard.note_tokens(
            sum(total, &["input_tokens"]).saturating_sub(self.before.input_tokens),
            sum(total, &["output_tokens"]).saturating_sub(self.before.output_tokens),
        );
    }
}

impl Dialect for Codex {
    fn prepare(
        &mut self,
        command: &mut Command,
        adapter: &Adapter,
        request: &Request<'_>,
        _: &mut Heard,
    ) -> io::Result<()> {
        // A server gets only the variables that are listed, and Cargo needs the user's.
        let names = std::env::vars_os().map(|it| it.0).chain(command.get_envs().map(|it| it.0.to_owned()));
        let mut passed: BTreeSet<_> = names.filter_map(|name| name.into_string().ok()).collect();
        adapter.secrets.names().for_each(|key| _ = passed.remove(key));
        let server = [
            ("command", toml_edit::Value::from(&*request.tools.program.to_string_lossy())),
            ("args", Array::from_iter(&request.tools.args).into()),
            ("env_vars", Array::from_iter(passed).into()),
            ("required", true.into()),
            ("default_tools_approval_mode", "approve".into()),
            ("startup_timeout_sec", 60.into()),
            ("tool_timeout_sec", (TOOL_SECONDS as i64).into()),
        ];
        let settings = (SETTINGS.into_iter().map(str::to_owned))
            .chain(DISABLED.split_whitespace().map(|feature| format!("features.{feature}=false")))
            .chain([
                format!("shell_environment_policy.exclude={}", Array::from_iter(adapter.secrets.names())),
                format!("mcp_servers.{SERVER}={}", toml_edit::InlineTable::from_iter(server)),
            ]);
        command.args(["exec", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"]);
        command.args(settings.flat_map(|setting| ["-c".to_owned(), setting]));
        command.args(request.model.map(|model| format!("--model={model}"))).args(&adapter.args);
        command.args(request.session.into_iter().flat_map(|session| ["resume", session])).arg("-");
        Ok(())
    }

    fn read(&mut self, event: &Value, heard: &mut Heard) {
        let item = &event["item"];
        match text(&event["type"]) {
            "thread.started" => heard.note_session(&event["thread_id"]),
            "item.started" if item["type"] == "command_execution" => {
                let command = text(&item["command"]);
                heard.activity = Some(command.split_once("c ").map_or(command, |it| it.1).to_owned());
            }
            "item.started" => heard.activity = activity(&item["tool"], &item["arguments"]),
            "event_msg" => self.count(&event["payload"]["info"]["total_token_usage"], heard),
            "turn.completed" => {
                self.count(&event["usage"], heard);
                heard.end(Ending::Finished);
            }
            "turn.failed" => {
                let said = text(&event["error"]["message"]);
                heard.end(endings::refusal(NAME, status_in(said), said, None));
            }
            _ => {}
        }
    }

    fn read_error(&mut self, line: &str, heard: &mut Heard) {
        if line.contains("required MCP servers failed") {
            heard.end(endings::no_tools(NAME));
        } else if line.contains("no rollout found") {
            heard.end(Ending::SessionLost);
        }
    }

    /// Its record of this session.
    fn journal(&self, heard: &Heard) -> Option<PathBuf> {
        let home = std::env::var_os("CODEX_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(std::env::home_dir()?.join(".codex")))?;
        newest_ending_with(&home.join("sessions"), &format!("-{}.jsonl", heard.session.as_ref()?), 3)
    }

    fn can_name_money(&self) -> bool {
        false
    }
}

/// The folders are years, months and days.
fn newest_ending_with(folder: &Path, ending: &str, depth: u8) -> Option<PathBuf> {
    let mut entries: Vec<_> = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries.into_iter().rev().find_map(|entry| match depth {
        0 => entry.to_string_lossy().ends_with(ending).then_some(entry),
        _ => newest_ending_with(&entry, ending, depth - 1),
    })
}

/// It tells of a failure only in words.
fn status_in(message: &str) -> Option<u64> {
    let message = message.to_lowercase();
    let number = message.split("status").skip(1).find_map(|rest| {
        rest.trim_start_matches([':', ' ']).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    });
    let phrases = [
        ("usage limit", 429),
        ("rate limit", 429),
        ("quota exceeded", 402),
        ("missing environment variable", 401),
        ("sign in again", 401),
    ];
    number.or_else(|| Some(phrases.into_iter().find(|(phrase, _)| message.contains(phrase))?.1))
}
