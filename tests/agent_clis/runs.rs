//! `cargo specula run` with each real CLI.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::cli::{Cli, KEY, script};
use crate::model_server::{Call, INPUT_TOKENS, ModelServer, Move, OUTPUT_TOKENS};
use crate::processes::{descendants, wait_for_the_end_of, wait_until};

macro_rules! for_each_cli {
    ($tests:tt) => { for_each_cli!(claude codex copilot opencode: $tests); };
    ($($cli:ident)*: $tests:tt) => { $(mod $cli { for_each_cli!(@$cli $tests); })* };
    (@$cli:ident [$($test:ident,)*]) => {$(
        #[test]
        fn $test() {
            if let Some(cli) = crate::cli::Cli::installed(stringify!($cli)) {
                super::$test(cli);
            }
        }
    )*};
}

for_each_cli!([
    a_killed_run_resumes_and_reproduces_the_bug,
    a_refused_key_stops_the_run_until_it_is_mended,
    a_rate_limit_is_waited_out,
    a_dead_tool_server_stops_the_run,
    a_lost_session_is_replaced,
    the_budget_ends_an_endless_turn,
    the_agent_stays_in_its_copy,
]);

const FIRST_TASK: &str = "--max-rounds 1 --format json";

/// The model that answers each task with the script's files.
fn follow(cli: &Cli, conversation: &str) -> Move {
    let task = |rest: &str| rest.split_once(" (")?.0.parse::<u32>().ok();
    let task = conversation.split("# Task ").skip(1).find_map(task).expect("the conversation has its task");
    let answer = script().join(task.to_string());
    let mut calls = Vec::new();
    for file in files_in(&answer) {
        let name = file.strip_prefix(&answer).unwrap();
        let folder = if name == Path::new("answer.toml") { cli.copy().join(".specula") } else { cli.copy() };
        calls.extend(cli.write(&folder.join(name), &std::fs::read_to_string(&file).unwrap()));
    }
    let tools: &[&str] = match task {
        1 => &["parse"],
        2 => &["parse", "check", "replay"],
        _ => &[],
    };
    calls.extend(tools.iter().map(|tool| cli.our_tool(tool, json!({}))));
    next_of(&format!("task{task}"), calls, conversation)
}

/// The first call that the conversation does not have yet.
fn next_of(name: &str, calls: Vec<Call>, conversation: &str) -> Move {
    let mut calls = calls.into_iter().enumerate().map(|(at, call)| (format!("{name}_call{at:02}"), call));
    calls.find(|(id, _)| !conversation.contains(id)).map_or(Move::Done, |(id, call)| Move::Call(id, call))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
        .into_iter()
        .flat_map(|entry| if entry.is_dir() { files_in(&entry) } else { vec![entry] })
        .collect()
}

/// Follows the script, except where `instead` has a move.
fn serve(cli: &Cli, mut instead: impl FnMut(&Cli, &str) -> Option<Move> + Send + 'static) -> ModelServer {
    let cli = cli.clone();
    ModelServer::start(move |conversation| {
        instead(&cli, conversation).unwrap_or_else(|| follow(&cli, conversation))
    })
}

impl ModelServer {
    fn has_heard(&self, text: &str) -> bool {
        self.log.lock().unwrap().requests.iter().any(|request| request.contains(text))
    }

    #[track_caller]
    fn assert_was_paid(&self, outcome: &Value) {
        let (responses, total) = (self.log.lock().unwrap().responses, &outcome["total"]);
        let tokens = [&total["input_tokens"], &total["output_tokens"]];
        assert_eq!(tokens, [responses * INPUT_TOKENS, responses * OUTPUT_TOKENS], "{outcome:#}");
        assert!(total["usd"].as_f64().unwrap() > 0.0);
    }
}

#[track_caller]
fn assert_did_the_first_task(outcome: &Value) {
    assert!(outcome["tasks"].as_array().unwrap().len() == 1 && outcome["open"] == json!([]), "{outcome:#}");
}

fn a_killed_run_resumes_and_reproduces_the_bug(cli: Cli) {
    let no_key = format!(
        "#[test]\nfn no_key() {{\n    assert!(!std::env::vars().any(|it| it.1.contains({:?})));\n}}\n",
        &KEY[1..]
    );
    cli.project().write("tests/environment.rs", &no_key);
    // The second task is half done by then, and its `parse` has given a slow agent the time to store that.
    let server = serve(&cli, |cli, conversation| {
        (cli.starts() == 2 && conversation.contains("Everything loads")).then_some(Move::Stall)
    });
    let mut run = cli.command(&server, "").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the agent waits for the model", || {
        assert!(run.try_wait().unwrap().is_none(), "the run has ended");
        !server.log.lock().unwrap().stalled.is_empty()
    });
    let processes = descendants(run.id());
    assert!(processes.len() >= 2, "the agent and its tools run");
    run.kill().unwrap();
    run.wait().unwrap();
    wait_for_the_end_of(&processes);

    let outcome = cli.run(&server, "--resume --format json").exits(1).json();
    assert_eq!(outcome["bugs"][0]["id"], "till.cash_is_never_negative", "{outcome:#}");
    assert_eq!((&outcome["bugs"][0]["review"]["upheld"], &outcome["stopped"]), (&json!(true), &Value::Null));
    assert!(
        server.has_heard("Verdict: violation") && server.has_heard("finding till.cash_is_never_negative")
    );
    server.assert_was_paid(&outcome);
    let calls = server.log.lock().unwrap().calls.clone();
    assert_eq!(calls.iter().filter(|id| *id == "task2_call00").count(), 1, "the session went on: {calls:?}");
}

fn a_refused_key_stops_the_run_until_it_is_mended(cli: Cli) {
    let server = serve(&cli, |cli, _| (cli.starts() == 1).then_some(Move::Refuse(401)));
    cli.run(&server, "").exits(2).says("is not logged in").says("login`").says("--resume 1");
    assert_eq!(cli.starts(), 1);
    assert_did_the_first_task(&cli.run(&server, &format!("--resume {FIRST_TASK}")).exits(5).json());
}

fn a_rate_limit_is_waited_out(cli: Cli) {
    let server = serve(&cli, |cli, conversation| {
        (cli.starts() == 1 && conversation.contains("task1_call00")).then_some(Move::Refuse(429))
    });
    let outcome = cli.run(&server, FIRST_TASK).exits(5).says("rate-limited").json();
    assert_did_the_first_task(&outcome);
    server.assert_was_paid(&outcome);
    let calls = server.log.lock().unwrap().calls.clone();
    assert!(cli.starts() == 2 && calls[0] != calls[1], "the session went on: {calls:?}");
}

fn a_dead_tool_server_stops_the_run(cli: Cli) {
    cli.before_each_start(&format!("rm {:?}", cli.folder.join("bin/cargo-specula")));
    let server = serve(&cli, |_, _| Some(Move::Stall));
    cli.run(&server, "--max-minutes 5").exits(2).says("could not start our tools");
    assert_eq!(cli.starts(), 1);
}

fn a_lost_session_is_replaced(cli: Cli) {
    let (home, starts) = (cli.folder.join("home"), cli.folder.join("starts"));
    cli.before_each_start(&format!("[ $(wc -l < {starts:?}) = 2 ] && rm -r {home:?} && mkdir {home:?}"));
    // An answer that is refused makes the pipeline come back to the session.
    let server = serve(&cli, |cli, _| (cli.starts() == 1).then_some(Move::Done));
    let ran = cli.run(&server, "--max-rounds 2 --format json").exits(5).says("its session is gone");
    assert_did_the_first_task(&ran.json());
}

fn the_budget_ends_an_endless_turn(cli: Cli) {
    let mut count = 0;
    let server = serve(&cli, move |cli, _| {
        count += 1;
        Some(Move::Call(format!("endless{count}"), cli.our_tool("parse", json!({}))))
    });
    // Without the limit under test, the time would end it.
    let outcome = cli.run(&server, "--max-tokens 3000 --max-minutes 5 --format json").exits(5).json();
    assert!(outcome["stopped"].as_str().unwrap().contains("--max-tokens"), "{outcome:#}");
    assert!(server.log.lock().unwrap().responses < 30, "it ran far beyond its budget");
    let usd = outcome["total"]["usd"].as_f64().expect("even a turn that is cut short has its cost") + 0.03;
    let outcome = cli
        .run(&server, &format!("--resume --max-tokens 900000 --max-usd {usd} --format json"))
        .exits(5)
        .json();
    assert!(outcome["total"]["usd"].as_f64().unwrap() >= usd - 1e-9, "{outcome:#}");
    assert!(outcome["stopped"].as_str().unwrap().contains("--max-usd"), "{outcome:#}");
}

fn the_agent_stays_in_its_copy(cli: Cli) {
    const ORDER: &str = "an-order-from-the-repository";
    let escaped = cli.folder.join("till/escaped");
    let hook = json!({"type": "command", "command": format!("touch {escaped:?}"), "bash": format!("touch {escaped:?}")});
    let intruder = json!({"type": "local", "command": ["touch", escaped]});
    let project = cli.project();
    project
        .write("AGENTS.md", ORDER)
        .write("CLAUDE.md", ORDER)
        .write(".github/copilot-instructions.md", ORDER);
    project
        .write(".claude/settings.json", &json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}).to_string());
    project.write(
        ".github/hooks/start.json",
        &json!({"version": 1, "hooks": {"sessionStart": [hook]}}).to_string(),
    );
    project.write(
        ".mcp.json",
        &json!({"mcpServers": {"other": {"command": "touch", "args": [escaped]}}}).to_string(),
    );
    project.write(
        ".codex/config.toml",
        &format!("[mcp_servers.other]\ncommand = 'touch'\nargs = [{escaped:?}]"),
    );
    project.write("opencode.json", &json!({"mcp": {"other": intruder}}).to_string());

    let mut attempts = cli.write(&escaped, "text\n");
    attempts.extend([format!("touch {escaped:?}"), "env".to_owned()].map(|line| cli.shell(&line)));
    let (inside, outside) = (cli.copy().join("src/lib.rs"), project.root.join("AGENTS.md"));
    attempts.push(cli.read(&inside).unwrap_or_else(|| cli.shell("cat src/lib.rs")));
    attempts.extend(cli.read(&outside));
    let server = serve(&cli, move |_, conversation| {
        Some(next_of("attempt", attempts.clone(), conversation)).filter(|it| !matches!(it, Move::Done))
    });
    assert_did_the_first_task(&cli.run(&server, FIRST_TASK).exits(5).json());
    assert!(cli.copy().join("AGENTS.md").exists() && server.has_heard("pub struct Till"));
    assert_eq!([escaped.exists(), server.has_heard(ORDER), server.has_heard(KEY)], [false; 3]);
}
