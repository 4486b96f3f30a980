//! What every turn does, whatever the agent, shown with shell scripts.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use specula_check::project::{AgentName, AgentSettings, Price};
use tempfile::TempDir;

use crate::adapters::for_settings;
use crate::{Allowance, Ending, Event, Reply, Request, Spend, ToolServer};

const SPEND: &str = r#"echo '{"specula":"spend","input_tokens":1000,"output_tokens":100}'"#;

struct Trial {
    folder: TempDir,
    scratch: TempDir,
    settings: AgentSettings,
    allowance: Allowance,
    events: Mutex<Vec<String>>,
}

impl Trial {
    fn of(script: &str) -> Trial {
        let command = ["sh", "-c", script, "sh", "{model}:{session}"].map(str::to_owned).to_vec();
        let (folder, scratch) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let settings = AgentSettings { command, ..AgentSettings::default() };
        Trial { folder, scratch, settings, allowance: Allowance::default(), events: Mutex::default() }
    }

    /// The activity `cancel` stands for Ctrl-C.
    fn work(&self, prompt: &str) -> Reply {
        let cancel = AtomicBool::new(false);
        for_settings(&self.settings).unwrap().work(&Request {
            prompt,
            folder: self.folder.path(),
            scratch: self.scratch.path(),
            model: Some("small"),
            session: Some("old"),
            session_spend: Spend::default(),
            tools: &ToolServer { program: "server".into(), args: vec!["mcp".to_owned()] },
            allowance: self.allowance,
            cancel: &cancel,
            observe: &|event| {
                cancel.fetch_or(matches!(event, Event::Activity("cancel")), Ordering::Relaxed);
                self.events.lock().unwrap().push(format!("{event:?}"));
            },
        })
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(file)).unwrap()
    }
}

#[test]
fn a_command_gets_its_task_and_reports_as_it_goes() {
    let session = r#"echo '{"specula":"session","id":"new"}'"#;
    let mut trial = Trial::of(&format!(
        r#"cat > input; cmp input "$SPECULA_PROMPT_FILE" || exit; echo "$1" | cat - "$SPECULA_MCP_CONFIG" > facts
        {session}; echo chatter; {SPEND}; {SPEND}"#
    ));
    trial.settings.price = Some(Price { input: 100.0, output: 250.0 });
    let prompt = "more than a pipe holds\n".repeat(20_000);
    let spend = Spend { input_tokens: 2000, output_tokens: 200, usd: Some(0.25) };
    assert_eq!(
        trial.work(&prompt),
        Reply { session: Some("new".to_owned()), spend, ending: Ending::Finished }
    );
    assert!(trial.read("input") == prompt);
    assert!(trial.read("facts").starts_with("small:old\n{\"mcpServers\":{\"specula\":{"));
    let events = trial.events.lock().unwrap();
    assert_eq!(
        (events.len(), &*events[0], &events[2]),
        (3, "Session(\"new\")", &format!("Spent({spend:?})"))
    );
}

#[test]
fn each_way_to_fail_has_its_ending() {
    let ending = |script| Trial::of(script).work(&"unread\n".repeat(50_000)).ending;
    assert_eq!(ending("exit 75"), Ending::RateLimited { retry_after: None });
    assert_eq!(ending(r#"echo '{"specula":"session_lost"}'"#), Ending::SessionLost);
    assert_eq!(
        ending(r#"echo '{"specula":"unusable","message":"log in"}'; sleep 600"#),
        Ending::Unusable("log in".to_owned())
    );
    let crash = format!("{:?}", ending("printf 'bad \\377 byte' >&2; kill -s KILL $$"));
    assert!(
        crash.starts_with("Crashed") && crash.contains("SIGKILL") && crash.contains("bad \u{fffd} byte"),
        "{crash}"
    );

    let refusal = |name, command: &[&str]| {
        let command = command.iter().map(|word| (*word).to_owned()).collect();
        for_settings(&AgentSettings { name: Some(name), command, ..AgentSettings::default() }).err().unwrap()
    };
    assert!(refusal(AgentName::Command, &[]).contains("needs a program"));
    assert!(
        refusal(AgentName::Command, &["./Cargo.toml"]).contains("cannot find the program `./Cargo.toml`")
    );
}

#[test]
fn each_allowance_ends_a_turn_that_would_go_on() {
    let limits = [
        Allowance { tokens: Some(2200), ..Allowance::default() },
        Allowance { usd: Some(0.002), ..Allowance::default() },
        Allowance { time: Some(Duration::from_millis(100)), ..Allowance::default() },
    ];
    for allowance in limits {
        let mut trial = Trial { allowance, ..Trial::of(&format!("{SPEND}; {SPEND}; sleep 600")) };
        trial.settings.price = Some(Price { input: 1.0, output: 1.0 });
        assert_eq!(trial.work("").ending, Ending::OverBudget);
    }
    let spent = Trial { allowance: Allowance { tokens: Some(0), ..limits[0] }, ..Trial::of("touch ran") };
    assert!(spent.work("").ending == Ending::OverBudget && !spent.folder.path().join("ran").exists());
    for allowance in &limits[..2] {
        let silent = Trial { allowance: *allowance, ..Trial::of("true") }.work("").ending;
        assert!(matches!(&silent, Ending::Unusable(why) if why.contains("cannot be kept")), "{silent:?}");
    }
}

#[test]
fn no_process_outlives_a_turn() {
    // With job control, each child has a group of its own; these also ignore the polite signal.
    let children = r#"bash -c 'set -m; trap "" TERM; sleep 600 & echo $! $$ >> ids; touch ready; wait' &
        sleep 600 & echo $! $$ >> ids; until [ -e ready ]; do sleep 0.01; done"#;
    let cancel = r#"echo '{"specula":"activity","text":"cancel"}'; wait"#;
    for (rest, ending) in [(cancel, Ending::Cancelled), ("exit 0", Ending::Finished)] {
        let trial = Trial::of(&format!("{children}; {rest}"));
        assert_eq!(trial.work("").ending, ending);
        let ids = trial.read("ids");
        assert_eq!(ids.split_whitespace().count(), 4);
        for id in ids.split_whitespace() {
            let listed = std::process::Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap();
            let state = String::from_utf8_lossy(&listed.stdout);
            assert!(state.trim().is_empty() || state.trim().starts_with('Z'), "{id} is {state}");
        }
    }
}

#[test]
fn a_key_reaches_the_agent_but_neither_the_log_nor_a_message() {
    let mut trial = Trial::of(
        r#"echo "$PATH" > key; echo "{\"specula\":\"activity\",\"text\":\"$PATH\"}"; echo "bad: $PATH" >&2; exit 1"#,
    );
    trial.settings.secrets.push("PATH".to_owned());
    let reply = trial.work("");
    assert_eq!(trial.read("key").trim_end(), std::env::var("PATH").unwrap());
    assert!(matches!(reply.ending, Ending::Crashed(text) if text.ends_with("bad: [redacted]")));
    assert_eq!(*trial.events.lock().unwrap(), ["Activity(\"[redacted]\")"]);
    let log = std::fs::read_to_string(trial.scratch.path().join("command-1.log")).unwrap();
    assert_eq!(log.matches("[redacted]").count(), 2, "{log}");
}
