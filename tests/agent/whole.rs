//! Whole runs with a command as the agent.

use std::process::Command;

use serde_json::json;

use crate::project::{Project, Ran};
use crate::scripted::{script, till};

const KEY: &str = "not-a-real-key-0123";

/// It follows the script, and each turn costs a dollar and 100 tokens.
fn follower() -> String {
    format!(
        r#"echo '{{"specula":"spend","input_tokens":90,"output_tokens":10,"usd":1}}'
from={:?}/$number
if [ -f "$from/answer.toml" ]; then sed "s/documented calls/calls of $SPECULA_MODEL, $TILL_API_KEY/" "$from/answer.toml" > .specula/answer.toml
else cp -R "$from/." .; fi
"#,
        script()
    )
}

/// The budget ends this task's turn. An agent that exited at once might be done before its spend is read.
fn follower_that_overspends_in(task: u32) -> String {
    follower().replacen('\n', &format!("\nif [ \"$number\" = {task} ]; then sleep 600; fi\n"), 1)
}

fn run(project: &Project, args: &[&str]) -> Ran {
    let mut specula = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
    project.run(specula.args(["specula", "run"]).args(args).env("TILL_API_KEY", KEY))
}

#[test]
fn an_unannotated_crate_ends_as_a_failing_test_through_a_stop_and_a_fork() {
    let project = till();
    let models = "model = \"first\"\n[agent.stages.review]\nmodel = \"second\"\n";
    project.use_command(&follower_that_overspends_in(3), models);
    let no_key =
        "#[test]\nfn sees_no_key() {\n    assert!(std::env::var_os(\"TILL_API_KEY\").is_none());\n}\n";
    project.write("tests/environment.rs", no_key).commit("Add the till");

    let stopped = run(&project, &["--max-usd", "2.5", "--format", "json"]).exits(1).json();
    assert_eq!(stopped["stopped"], "the budget in usd is used up; `--max-usd` raises it");
    assert_eq!(project.take_calls().len(), 3);

    project.use_command(&follower(), models);
    let summary = project.root.join("target/summary.md");
    let flags = ["--resume", "--max-usd", "9", "--format", "json", "--summary", summary.to_str().unwrap()];
    let outcome = run(&project, &flags).exits(1).json();
    let expected = [
        "# Task 3 (conform): decide on `till.cash_is_never_negative`",
        "# Task 4 (hunt): search the scenarios",
        "# Task 5 (reproduce): try the suspect `check_then_pay`",
        "# Task 6 (review): try to break the result",
    ];
    assert_eq!(project.take_calls(), expected, "{outcome:#}");
    assert_eq!(outcome["bugs"][0]["review"]["severity"], "high");
    assert_eq!(outcome["check"]["models"][0]["scenarios"][0]["name"], "last_coin");
    assert_eq!((&outcome["spend"]["hunt"]["usd"], &outcome["total"]["usd"]), (&json!(1.0), &json!(7.0)));
    assert_eq!(outcome["review"], "The driver makes only calls of second, [redacted].");
    assert!(project.read("target/summary.md").contains("till.cash_is_never_negative (high)"));
    project
        .run(Command::new("grep").args(["-r", KEY, "target/specula/runs/1", "--exclude-dir=work"]))
        .exits(1);
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    // The fork does only the review again, and its claims are tried.
    let claims = r#"printf '[[claims]]\nstatement = "Only said."\n[[claims]]\nstatement = "Shown."\ntest = "debt"\n' >> .specula/answer.toml
expected=false; case "$task" in *"not accepted"*) expected=true;; esac
echo '#[test]'" fn debt() { assert_eq!(till::Till::new(-1).pay_out(), $expected); }" > tests/debt.rs
echo '{"specula":"session","id":"one"}'
"#;
    project.use_command(&(follower() + claims), "");
    let fork = run(&project, &["--fork", "1", "--from", "review", "--format", "json"]).exits(1);
    let fork = fork.says("not accepted: claim").json();
    assert_eq!(project.take_calls(), [expected[3], "# Task 6 (review) is not accepted yet"]);
    assert_eq!((&fork["run"], &fork["total"]["calls"]), (&json!("2"), &json!(2)));
    assert!(fork["claims"][0]["command"].is_null());
    assert!(fork["claims"][1]["command"].as_str().unwrap().ends_with("--test debt"));

    for _ in 0..2 {
        run(&project, &["--resume", "1", "--apply"]).exits(1).says("patch: applied");
    }
    let command = outcome["bugs"][0]["command"].as_str().unwrap();
    project.run(Command::new("sh").args(["-c", command])).exits(101).says("cash_is_never_negative");
}

#[test]
fn a_bug_and_a_claim_get_tests_where_cargo_discovers_none() {
    let project = till();
    let more = r#"if [ "$number" = 2 ]; then printf '[[test]]\nname = "drivers"\n' >> Cargo.toml; fi
if [ "$number" = 6 ]; then
printf '[[claims]]\nstatement = "Shown."\ntest = "debt"\n' >> .specula/answer.toml
echo '#[test] fn debt() { assert!(till::Till::new(-1).pay_out(), "in debt"); }' > tests/debt.rs
fi
"#;
    project.use_command(&(follower() + more), "");
    project.edit("Cargo.toml", "[package]", "[package]\nautotests = false").commit("Add the till");
    let outcome = run(&project, &["--apply", "--format", "json"]).exits(1).json();
    for (list, cause) in [("bugs", "cash_is_never_negative"), ("claims", "in debt")] {
        let command = outcome[list][0]["command"].as_str().unwrap_or_else(|| panic!("{outcome:#}"));
        project.run(Command::new("sh").args(["-c", command])).exits(101).says(cause);
    }
}

#[test]
fn rate_limits_and_crashes_resume_the_session_and_do_not_go_on_for_ever() {
    let project = till();
    let flaky = r#"echo "session: $SPECULA_SESSION" >> "$home/target/calls"
echo '{"specula":"session","id":"one"}'
if [ -z "$SPECULA_SESSION" ]; then echo '{"specula":"rate_limited","retry_after":0.05}'; exit 75; fi
echo "out of memory" >&2; exit 1
"#;
    project.use_command(flaky, "");
    run(&project, &[])
        .exits(5)
        .says(".. building till")
        .says("no result yet")
        .says("rate-limited")
        .says("the agent failed 3 times")
        .says("--resume 1");
    let sessions: Vec<_> =
        project.take_calls().into_iter().filter(|line| line.starts_with("session")).collect();
    assert_eq!(sessions, ["session: ", "session: one", "session: one", "session: one"]);

    project.use_command(&follower_that_overspends_in(2), "");
    run(&project, &["--resume", "--max-tokens", "150"]).exits(5).says("the budget in tokens is used up");
    assert_eq!(project.take_calls().len(), 2);
    run(&project, &["--resume", "--max-tokens", "900", "--max-rounds", "1"])
        .exits(5)
        .says("budget in rounds");
    project.edit("target/specula/runs/1/run.json", "\"minutes\": null", "\"minutes\": 1");
    let record = project.read("target/specula/runs/1/run.json");
    project.write(
        "target/specula/runs/1/run.json",
        &record.replace("\"milliseconds\": ", "\"milliseconds\": 60000"),
    );
    run(&project, &["--resume", "--max-rounds", "9"]).exits(5).says("budget in minutes");
    assert_eq!(project.take_calls(), [""; 0]);

    run(&project, &["--fork", "1", "--from", "hunt"]).exits(2).says("has not finished the stage `conform`");
    project.edit("target/specula/runs/1/run.json", "\"version\": 1\n", "\"version\": 2\n");
    run(&project, &["--resume"]).exits(2).says("has version 2");
}

#[test]
fn with_no_agent_it_says_what_to_install_and_what_works_without_one() {
    let (project, cargo) = (till(), env!("CARGO"));
    let tools = project.root.join("tools");
    project.run(Command::new("sh").args(["-c", "mkdir tools && ln -s \"$(command -v git)\" tools"])).exits(0);
    let mut specula = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
    let ran = project.run(specula.args(["specula", "run"]).env("PATH", tools).env("CARGO", cargo)).exits(2);
    ran.says("npm install").says("--agent external").says("`cargo specula check` needs no agent");
    project.specula(&["run", "--agent", "external", "--max-usd", "1"]).exits(2).says("cannot be counted");
    project.specula(&["task", "next"]).exits(2).says("this project has no run");

    project.specula(&["task", "skills", "skills"]).exits(0);
    let skill = project.read("skills/specula-instrument/SKILL.md");
    assert!(skill.starts_with("---\nname: specula-instrument\ndescription: "));
    assert!(skill.contains("../specula-run/manual/drivers.md"));
    assert!(project.read("skills/specula-run/manual/drivers.md").starts_with("# Drivers"));
}
