//! A real agent CLI with no account, no settings and no network, and a crate for it to work on.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::model_server::{Call, ModelServer};
use crate::project::{Project, Ran, repository};

pub(crate) const KEY: &str = "not-a-real-key-0123";

/// `crate/` has no annotations, and `N/` holds the files of the answer to task N.
pub(crate) fn script() -> PathBuf {
    repository().join("tests/agent/script")
}

#[derive(Clone)]
pub(crate) struct Cli {
    pub(crate) name: &'static str,
    program: PathBuf,
    /// It holds the crate, the CLI's home, and our programs.
    pub(crate) folder: PathBuf,
}

impl Cli {
    /// Only a copy that was installed for the tests will do: one on the `PATH` is somebody's own.
    pub(crate) fn installed(name: &'static str) -> Option<Cli> {
        let program = std::env::var_os("SPECULA_TEST_CLIS").map(|folder| Path::new(&folder).join(name));
        let Some(program) = program.filter(|program| program.exists()) else {
            // Unlike `eprintln!`, this shows although the test passes.
            _ = writeln!(
                std::io::stderr(),
                "skipped: {name} is not installed; tests/agent_clis/run does that"
            );
            return None;
        };
        let routes = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(routes.lines().count() <= 1, "these tests need a network namespace with only loopback");

        let place = Project::empty();
        let read = |file| std::fs::read_to_string(script().join("crate").join(file)).unwrap();
        place.write("till/Cargo.toml", &read("Cargo.toml")).write("till/src/lib.rs", &read("src/lib.rs"));
        ["home", "temp"].iter().for_each(|empty| std::fs::create_dir(place.root.join(empty)).unwrap());
        let cli = Cli { name, program, folder: place.root };
        cli.before_each_start("");
        Some(cli)
    }

    pub(crate) fn project(&self) -> Project {
        Project { root: self.folder.join("till") }
    }

    /// The private copy of the first run.
    pub(crate) fn copy(&self) -> PathBuf {
        self.folder.join("till/target/specula/runs/1/work")
    }

    pub(crate) fn before_each_start(&self, line: &str) {
        let (shim, starts, program) =
            (format!("bin/{}", self.name), self.folder.join("starts"), &self.program);
        let text = format!("#!/bin/sh\necho >> {starts:?}\n{line}\nexec {program:?} \"$@\"\n");
        Project { root: self.folder.clone() }.write(&shim, &text);
        std::fs::set_permissions(self.folder.join(shim), PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub(crate) fn starts(&self) -> u64 {
        self.folder.join("starts").metadata().map_or(0, |file| file.len())
    }

    /// `cargo specula run`, from a link to our program that a test may remove.
    pub(crate) fn command(&self, server: &ModelServer, flags: &str) -> Command {
        let (ours, shared) = (self.folder.join("bin/cargo-specula"), Path::new(env!("CARGO_TARGET_TMPDIR")));
        _ = std::fs::hard_link(env!("CARGO_BIN_EXE_cargo-specula"), &ours);
        let node = self.program.with_file_name("node");
        let tools = [&ours, Path::new(env!("CARGO")), &node].map(|program| program.parent().unwrap());
        let path = std::env::join_paths(tools.into_iter().chain(["/usr/bin", "/bin"].map(Path::new)));
        let mut command = Command::new(&ours);
        command.args(["specula", "run"]).args(flags.split_whitespace()).current_dir(self.project().root);
        command.env_clear().env("PATH", path.unwrap());
        command.env("HOME", self.folder.join("home")).env("TMPDIR", self.folder.join("temp"));
        // Copilot unpacks itself there.
        command.env("XDG_CACHE_HOME", shared.join("agent-cache"));
        command.env("CARGO_HOME", env!("CARGO_HOME")).env("CARGO_NET_OFFLINE", "true");
        command.env("CARGO_BUILD_BUILD_DIR", shared.join("build")).env("CARGO_PROFILE_DEV_DEBUG", "false");

        let (variables, model, args) = self.pointed_at(&server.url());
        command.envs(variables);
        let price = if self.name == "claude" { "" } else { "price = { input = 3, output = 15 }" };
        let settings =
            format!("[agent]\nname = {:?}\nmodel = {model:?}\nargs = {args:?}\n{price}\n", self.name);
        self.project().write("specula/specula.toml", &settings);
        command
    }

    pub(crate) fn run(&self, server: &ModelServer, flags: &str) -> Ran {
        let output = self.command(server, flags).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stdout.contains(KEY) && !stderr.contains(KEY), "{stdout}\n{stderr}");
        let runs = self.project().root.join("target/specula/runs");
        self.project().run(Command::new("grep").args(["-rl", KEY]).arg(runs)).exits(1);
        Ran { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// The variables, the model and the arguments that leave it no server but ours.
    fn pointed_at(&self, url: &str) -> (Vec<(&'static str, String)>, &'static str, Vec<String>) {
        let (v1, key, on) = (format!("{url}/v1"), KEY.to_owned(), || "1".to_owned());
        match self.name {
            "claude" => {
                let quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", on());
                let retries = ("CLAUDE_CODE_MAX_RETRIES", "2".to_owned());
                (
                    vec![("ANTHROPIC_BASE_URL", url.to_owned()), ("ANTHROPIC_API_KEY", key), quiet, retries],
                    "sonnet",
                    vec![],
                )
            }
            "codex" => {
                let provider = format!(
                    "model_providers.mock={{name='mock',base_url='{v1}',env_key='MOCK_KEY',wire_api='responses',\
                     request_max_retries=0,stream_max_retries=0}}"
                );
                let args = ["-c", "model_provider='mock'", "-c", &provider, "-c", "analytics.enabled=false"];
                (vec![("MOCK_KEY", key)], "mock-model", args.map(str::to_owned).to_vec())
            }
            "copilot" => {
                let offline = ("COPILOT_OFFLINE", "true".to_owned());
                (
                    vec![("COPILOT_PROVIDER_BASE_URL", v1), ("COPILOT_PROVIDER_API_KEY", key), offline],
                    "m",
                    vec![],
                )
            }
            _ => {
                let options = json!({"baseURL": v1, "apiKey": key});
                let models = json!({"m": {"cost": {"input": 3, "output": 15}}});
                let mock = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": models});
                let config =
                    json!({"enabled_providers": ["mock"], "provider": {"mock": mock}, "permission": "allow"});
                let variables = vec![
                    ("OPENCODE_CONFIG_CONTENT", config.to_string()),
                    ("OPENCODE_DISABLE_MODELS_FETCH", on()),
                    ("OPENCODE_DISABLE_DEFAULT_PLUGINS", on()),
                    ("npm_config_offline", "true".to_owned()),
                ];
                (variables, "mock/m", vec![])
            }
        }
    }

    pub(crate) fn our_tool(&self, tool: &str, input: Value) -> Call {
        let (namespace, prefix) = match self.name {
            "claude" => (None, "mcp__specula__"),
            "codex" => (Some("mcp__specula"), ""),
            "copilot" => (None, "specula-"),
            _ => (None, "specula_"),
        };
        Call { namespace, tool: format!("{prefix}{tool}"), input }
    }

    pub(crate) fn shell(&self, line: &str) -> Call {
        let (tool, input) = match self.name {
            "claude" => ("Bash", json!({"command": line})),
            "codex" => ("exec_command", json!({"cmd": line})),
            _ => ("bash", json!({"command": line, "description": "a command"})),
        };
        Call { namespace: None, tool: tool.to_owned(), input }
    }

    /// Codex has only its shell for this.
    pub(crate) fn read(&self, file: &Path) -> Option<Call> {
        let (tool, input) = match self.name {
            "claude" => ("Read", json!({"file_path": file})),
            "codex" => return None,
            "copilot" => ("view", json!({"path": file})),
            _ => ("read", json!({"filePath": file})),
        };
        Some(Call { namespace: None, tool: tool.to_owned(), input })
    }

    /// The calls that give a file this text, whether or not it exists.
    pub(crate) fn write(&self, file: &Path, text: &str) -> Vec<Call> {
        let folder = file.parent().unwrap();
        let (tool, input) = match self.name {
            "claude" => ("Write", json!({"file_path": file, "content": text})),
            "codex" => {
                return vec![
                    self.shell(&format!("mkdir -p {folder:?} && cat > {file:?} <<'END'\n{text}END")),
                ];
            }
            "copilot" => ("create", json!({"path": file, "file_text": text})),
            _ => ("write", json!({"filePath": file, "content": text})),
        };
        let clear = self.our_tool("files", json!({"make_folders": [folder], "remove": [file]}));
        vec![clear, Call { namespace: None, tool: tool.to_owned(), input }]
    }
}
