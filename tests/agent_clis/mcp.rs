//! `cargo specula mcp`, as a client sees it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::processes::{descendants, wait_for_the_end_of, wait_until};
use crate::project::{Project, Ran};

const KEY: &str = "not-a-real-key-0123";

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    fn of(project: &Project, flags: &[&str], variables: &[(&str, &str)]) -> Client {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
        command.args(["specula", "mcp", "--manifest-path"]).arg(project.root.join("Cargo.toml")).args(flags);
        command.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("build"));
        command.env("CARGO_TARGET_DIR", project.root.join("target")).env("CARGO_PROFILE_DEV_DEBUG", "false");
        command.envs(variables.iter().copied()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut client =
            Client { replies: BufReader::new(server.stdout.take().unwrap()), server, last_id: 0 };
        let us = json!({"name": "test", "version": "1"});
        client.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": us}),
        );
        client.send(json!({"method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        let mut replies =
            (&mut self.replies).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
        replies.find(|reply: &Value| reply["id"] == self.last_id).unwrap()
    }

    /// The code is 1 if the answer is an error.
    fn call(&mut self, tool: &str, arguments: Value) -> Ran {
        let result = &self.ask("tools/call", json!({"name": tool, "arguments": arguments}))["result"];
        let stdout = result["content"][0]["text"].as_str().unwrap().to_owned();
        Ran { code: (result["isError"] == true).into(), stdout, stderr: String::new() }
    }

    fn tools(&mut self) -> String {
        let listed = self.ask("tools/list", json!({}));
        let names =
            listed["result"]["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
        names.collect::<Vec<_>>().join(" ")
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

#[test]
fn the_tools_lead_from_a_broken_model_to_a_reproduced_bug() {
    const MODULE: &str = "specula/counter/Counter.tla";
    let project = Project::example("lost-update");
    let no_key = r#"#[test] fn sees_no_key() { assert!(["MODEL_API_KEY", "GATE"].iter().all(|it| std::env::var(it).is_err())); }"#;
    project.write("tests/environment.rs", no_key).write("specula/specula.toml", "agent.secrets = ['GATE']");
    let mut client = Client::of(&project, &["-p", "lost-update"], &[("MODEL_API_KEY", KEY), ("GATE", KEY)]);
    assert_eq!(client.tools(), "parse lint check simulate validate inspect debug paths replay");
    let mut call = |tool, arguments| client.call(tool, arguments);

    project.edit(MODULE, "<<stored, saves, done>>", &format!("<<stored, saves>> \\* {KEY}"));
    call("lint", json!({})).says("`Read` gives `done` no next value").says("Written modules: 1. Faults: 1.");
    call("lint", json!({"file": MODULE})).says("UNCHANGED <<stored, saves, done>>").says("[redacted]");
    call("parse", json!({})).says("missing-unchanged").says("Problems to repair");
    project.edit(MODULE, "<<stored, saves>>", "<<stored, saves, done>>");
    call("parse", json!({})).exits(0).says("actions: Read, Write").says("Everything loads");
    call("simulate", json!({})).exits(0).says("`NoSaveIsLost` fails in the model").says("-> Write(actor = ");
    call("simulate", json!({"exhaustive": true, "max_depth": 3})).says("no violation").says("steps of Read");
    call("inspect", json!({})).exits(1).says("call the tool `check` first");

    let checked = call("check", json!({})).exits(0).says("error[reproduced]").says("the tool `inspect`");
    assert!(checked.stdout.starts_with("Verdict: violation"), "{}", checked.stdout);
    assert_eq!(std::fs::read_dir(project.root.join("tests")).unwrap().count(), 3);
    call("replay", json!({"finding": "no_save"})).exits(0).says("error[reproduced]").says("step 4");
    call("replay", json!({"finding": "other"})).says("no finding `other`").says("another finding");
    call("paths", json!({"name": "Write"})).exits(0).says("taken");
    call("inspect", json!({})).exits(0).says("each_save_adds_one");
    call("inspect", json!({"finding": "no_save"})).exits(0).says("step 4");
    call("inspect", json!({"tla": true})).exits(0).says("---- MODULE Counter ----");
    call("inspect", json!({"trace": "finding", "action": ["Write"], "actor": null})).says("2 of the 4 steps");
    call("inspect", json!({"trace": "finding", "state": 0, "other_state": 4})).says("saves: 0 -> 2");
    let value = call("inspect", json!({"trace": "finding", "state": 4, "expression": "-- saves"}));
    value.exits(1).says("in `-- saves`");

    let trace = json!({"trace": "each_save_adds_one"});
    call("validate", trace.clone()).exits(0).says("`Counter` explains");
    project.edit(MODULE, "seen[actor][1] + 1", "seen[actor][1] + 2");
    call("validate", trace.clone()).exits(0).says("trace-rejected").says("expected `stored` = 2, actual 1");
    call("debug", trace).exits(0).says("`stored`: code and model last agreed");
}

#[test]
fn a_bad_call_is_told_what_is_wrong_and_changes_nothing() {
    let project = Project::empty();
    project.write("copy/Cargo.toml", "not TOML").write("copy/.git/config", "").write("outside/file", "");
    symlink("../outside", project.root.join("copy/link")).unwrap();
    let copy = Project { root: project.root.join("copy") };
    let mut client = Client::of(&copy, &["--file-tools"], &[]);
    let outside = project.root.join("outside/file");
    let calls = [
        ("parse", json!({}), "Cargo cannot read the project"),
        ("parse", json!({"file": "a"}), "has no parameter `file`; it has: page"),
        ("parse", json!({"page": 7}), "there is no page 7"),
        ("validate", json!({"trace": ""}), "needs the parameter `trace`"),
        ("debug", json!({"trace": "a", "print": "x"}), "`print` must be an array of strings"),
        ("inspect", json!({"state": -1}), "whole number"),
        ("inspect", json!({"trace": "a", "expression": "x"}), "`expression` needs `state`"),
        ("inspect", json!({"steps": "1"}), "`steps` needs `trace`"),
        ("inspect", json!({"trace": outside}), "in the workspace"),
        ("paths", json!({"name": "--help"}), "Cargo cannot read the project"),
        ("paths", json!({"name": "\0"}), "cannot run"),
        ("lint", json!({"file": "../outside/file"}), "in the workspace"),
        ("files", json!({"remove": ["link/file"]}), "in the workspace"),
        ("files", json!({"make_folders": ["new/../../outside/new"]}), "in the workspace"),
        ("files", json!({"remove": [".git/config"]}), "not yours"),
        ("files", json!({}), "needs `make_folders` or `remove`"),
    ];
    for (tool, arguments, complaint) in calls {
        client.call(tool, arguments).exits(1).says(complaint);
    }
    assert!(outside.exists() && copy.root.join(".git/config").exists());
    let unknown = client.ask("tools/call", json!({"name": "shell"}));
    assert!(unknown["error"]["message"].as_str().unwrap().ends_with("paths, replay, files"));

    let changes = json!({"make_folders": ["specula/model"], "remove": ["Cargo.toml"]});
    assert_eq!(client.call("files", changes).exits(0).stdout, "made specula/model\nremoved Cargo.toml\n");
    assert!(copy.root.join("specula/model").is_dir() && !copy.root.join("Cargo.toml").exists());
    client.server.stdin.take();
    assert!(client.server.wait().unwrap().success());
    copy.specula(&["mcp", "--manifest-path", "Cargo.toml"]).exits(2).says("there is no manifest");
}

#[test]
fn a_call_takes_its_processes_along_however_it_ends() {
    let project = Project::example("lockers");
    let (slow, started) = (project.root.join("slow-cargo"), project.root.join("started"));
    let cargo = env!("CARGO");
    project.write(
        "slow-cargo",
        &format!("#!/bin/sh\n[ $1 = metadata ] && exec {cargo:?} \"$@\"\ntouch {started:?}; sleep 1200\n"),
    );
    std::fs::set_permissions(&slow, PermissionsExt::from_mode(0o755)).unwrap();
    let ends: [fn(&mut Client); 3] = [
        |client| {
            client.send(json!({"method": "notifications/cancelled", "params": {"requestId": "slow"}}));
            client.call("paths", json!({})).exits(0);
        },
        |client| drop(client.server.stdin.take()),
        |client| client.server.kill().unwrap(),
    ];
    for end in ends {
        let mut client = Client::of(&project, &[], &[("CARGO", slow.to_str().unwrap())]);
        client.send(json!({"id": "slow", "method": "tools/call", "params": {"name": "check"}}));
        wait_until("the build starts", || std::fs::remove_file(&started).is_ok());
        let processes = descendants(client.server.id());
        assert!(processes.len() >= 3);
        end(&mut client);
        wait_for_the_end_of(&processes);
    }
}
