//! `cargo specula tla check`, as a user runs it.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

const DIAL: &str = r#"---- MODULE Dial ----
EXTENDS Naturals, TLC
VARIABLES n, turns
Init == n = 0 /\ turns = "few"
Turn(by) == n' = (n + by) % 4 /\ UNCHANGED turns
Jam == n > 9 /\ UNCHANGED <<n, turns>>
Next == Turn(1) \/ Jam
Spec == Init /\ [][Next]_n /\ WF_n(Next)
Low == n < 2
Settles == <>[](n = 0)
Broken == 6 \div (2 - n) > 0
Hidden == \EE m : [](m = n)
Noisy == PrintT(<<"at", n>>)
Climb == n' = n + 1 /\ UNCHANGED turns
Doubled == [twice |-> 2 * n]
====
"#;

fn command(cfg: &str, flags: &str) -> (TempDir, Command) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("Dial.tla"), DIAL).unwrap();
    fs::write(folder.path().join("Dial.cfg"), cfg).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
    command.args(["specula", "tla", "check", "Dial.tla"]).args(flags.split_whitespace()).current_dir(&folder);
    (folder, command)
}

fn check(cfg: &str, flags: &str) -> Output {
    let (_folder, mut command) = command(cfg, flags);
    command.output().unwrap()
}

fn answer(cfg: &str, flags: &str) -> (Value, i32) {
    let output = check(cfg, &format!("--format json {flags}"));
    (serde_json::from_slice(&output.stdout).expect("one JSON object"), output.status.code().unwrap())
}

#[test]
fn each_result_has_its_exit_code() {
    for (cfg, flags, result, code) in [
        ("SPECIFICATION Spec", "", "ok", 0),
        ("SPECIFICATION Spec INVARIANT Low", "--max-depth 1", "ok", 0),
        ("SPECIFICATION Spec INVARIANT Low", "", "invariant", 1),
        ("SPECIFICATION Spec INVARIANT Low", "--simulate 1 --seed 7", "invariant", 1),
        ("SPECIFICATION Spec PROPERTY Settles", "", "property", 1),
        ("INIT Init NEXT Jam", "", "deadlock", 1),
        ("INIT Init NEXT Jam", "--no-deadlock", "ok", 0),
        ("SPECIFICATION Spec INVARIANT Broken", "", "error", 2),
        ("SPECIFICATION Spec INVARIANT Missing", "", "error", 2),
        ("SPECIFICATION Spec PROPERTY Hidden", "", "unsupported", 2),
        ("INIT Init NEXT Climb", "--timeout 1ms", "incomplete", 5),
    ] {
        let (answer, exit) = answer(cfg, flags);
        assert_eq!((&answer["result"], exit), (&json!(result), code), "{cfg} {flags}: {answer}");
        assert_eq!(answer["message"].is_string(), result != "ok", "{answer}");
    }
}

#[test]
fn json_has_the_trace_and_the_cycle() {
    let (answer, _) = answer("SPECIFICATION Spec PROPERTY Settles", "");
    assert_eq!((&answer["distinct_states"], answer["trace"].as_array().unwrap().len()), (&json!(4), 4));
    assert_eq!(answer["trace"][0], json!({"action": null, "state": {"n": "0", "turns": "\"few\""}}));
    let location = json!({"file": "Dial.tla", "line": 5, "column": 1});
    let turn = json!({"name": "Turn", "args": ["1"], "location": location});
    assert_eq!(answer["cycle"], json!({"back_to": 0, "action": turn}));
}

#[test]
fn an_alias_replaces_the_variables() {
    let (answer, _) = answer("SPECIFICATION Spec INVARIANT Low ALIAS Doubled", "");
    assert_eq!(answer["trace"][2]["state"], json!({"twice": "4"}));
}

#[test]
fn what_the_model_prints_stays_off_stdout_and_is_not_repeated() {
    let output = check("SPECIFICATION Spec INVARIANT Noisy Low", "--format json");
    assert!(serde_json::from_slice::<Value>(&output.stdout).is_ok());
    assert_eq!(String::from_utf8_lossy(&output.stderr), "<<\"at\", 0>>\n<<\"at\", 1>>\n<<\"at\", 2>>\n");
}

#[test]
fn an_evaluation_error_shows_its_line_and_only_what_changed_on_the_way() {
    let text = String::from_utf8(check("SPECIFICATION Spec INVARIANT Broken", "").stdout).unwrap();
    assert!(text.contains("11 | Broken == 6 \\div (2 - n) > 0"), "{text}");
    assert!(text.contains("   3. Turn(1)  at Dial.tla:5:1\n        n = 2\n\n"), "{text}");
    assert_eq!(text.matches("turns = ").count(), 1, "{text}");
}

#[test]
fn a_pass_says_what_it_did_not_cover() {
    let text = String::from_utf8(check("SPECIFICATION Spec", "--max-depth 2").stdout).unwrap();
    let gaps: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("not covered: ")).collect();
    let expected = [
        "the cfg names no INVARIANT or PROPERTY",
        "behaviours of more than 2 steps",
        "actions that took no step: Jam",
    ];
    assert_eq!(gaps, expected);
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_with_what_is_known() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let (_folder, mut command) = command("INIT Init NEXT Climb INVARIANT Noisy", "--format json");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(child.stderr.take().unwrap()).lines();
    printed.nth(3).expect("the search has begun").unwrap();
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    printed.for_each(drop);
    let output = child.wait_with_output().unwrap();
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&answer["stopped"], output.status.code()), (&json!("cancelled"), Some(5)));
    assert!(answer["distinct_states"].as_u64().unwrap() >= 3);
}

/// A level of these states is far more than the 1/256 of `--memory` that the frontier may hold.
#[test]
fn a_wide_frontier_goes_to_disk_or_says_why_not() {
    let folder = TempDir::new().unwrap();
    let wide = r"---- MODULE Wide ----
EXTENDS Naturals
VARIABLES n, load
Init == n \in 1..4000 /\ load = [i \in 1..100 |-> n]
Next == n <= 4000 /\ load[100] = n /\ n' = n + 4000 /\ UNCHANGED load
====";
    fs::write(folder.path().join("Wide.tla"), wide).unwrap();
    fs::write(folder.path().join("Wide.cfg"), "INIT Init NEXT Next CHECK_DEADLOCK FALSE").unwrap();
    let check = |scratch: &str| -> (Value, Option<i32>) {
        let output = Command::new(env!("CARGO_BIN_EXE_cargo-specula"))
            .args("specula tla check Wide.tla --format json --memory 200M".split(' '))
            .envs(["TMPDIR", "TMP"].map(|name| (name, folder.path().join(scratch))))
            .current_dir(&folder)
            .output()
            .unwrap();
        (serde_json::from_slice(&output.stdout).unwrap(), output.status.code())
    };
    let (answer, code) = check("");
    assert_eq!((&answer["distinct_states"], code), (&json!(8000), Some(0)));
    assert!((1e-12..1e-10).contains(&answer["collision_chance"].as_f64().unwrap()), "{answer}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "nothing is left behind");

    let (answer, code) = check("missing");
    assert_eq!(
        (&answer["result"], &answer["stopped"], code),
        (&json!("incomplete"), &json!("disk"), Some(5))
    );
    let message = answer["message"].as_str().unwrap();
    assert!(message.contains("could not be written to") && message.contains("missing"), "{message}");
}

#[test]
fn a_cycle_among_merged_states_comes_with_a_warning() {
    let warns = |cfg: &str| {
        let (answer, code) = answer(&format!("SPECIFICATION Spec PROPERTY Settles {cfg}"), "");
        assert_eq!(code, 1);
        answer["not_covered"].to_string().contains("hide or invent")
    };
    assert!(warns("VIEW Doubled"));
    assert!(!warns(""));
    assert!(!warns("VIEW Doubled INVARIANT Low"));
}
