//! Violations that the code has not confirmed, and what a run starts from.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::project::{Project, repository};
use crate::scripted::{HandOff, scripted};

#[test]
fn a_violation_without_an_oracle_gets_one_and_then_a_verdict() {
    let (project, model) = (Project::example("lost-update-fixed"), "specula/counter/Counter.tla");
    project.edit(model, "====", "AtMostThree == stored <= 3\n====");
    project.edit("specula/counter/Counter.cfg", "NoSaveIsLost", "NoSaveIsLost AtMostThree");
    let run = HandOff::start(project, &["--model", "Counter"]);
    assert!(
        run.task("reproduce `counter.at_most_three`").contains("No Rust invariant has the property's name")
    );
    run.answer("reason = \"It is real.\"").is_refused("finding", "it is still unconfirmed");

    let twin = "    #[specula::invariant]\n    fn at_most_three(&self) -> bool {\n        self.stored() <= 3\n    }\n\n";
    let mark = "    #[specula::invariant]\n";
    run.copy.edit("src/lib.rs", mark, &format!("{twin}{mark}"));
    run.is_accepted();
    run.task("decide on `counter.at_most_three`");
}

#[test]
fn a_violation_that_the_code_lacks_is_mended_in_the_model() {
    let (project, model) = (Project::example("lost-update-fixed"), "specula/counter/Counter.tla");
    project.edit(model, "stored' = stored + 1", "stored' \\in {stored, stored + 1}");
    let run = HandOff::start(project, &["--model", "Counter"]);
    assert!(run.task("decide on `counter.no_save_is_lost`").contains("warning[unconfirmed]"));
    let verdict = "verdict = \"model\"\nreason = \"A save always adds one.\"\n\
        evidence = [{ file = \"src/lib.rs\", quote = \"pub fn save\" }]";
    run.answer(&verdict.replace("\"model\"", "\"code\"")).is_refused("answer", "must be one of \"model\"");
    run.answer(verdict).is_refused("finding", "change the model until this is gone");
    run.copy.edit(model, "\\in {stored, stored + 1}", "= stored + 1");
    run.is_accepted();
    run.outcome(0);
}

#[test]
fn a_member_of_a_workspace_gets_its_history_its_issues_and_a_patch_that_fits() {
    let outer = Project::empty();
    outer.write("helper/Cargo.toml", "[package]\nname = \"helper\"\nversion = \"0.1.0\"\n[workspace]\n");
    outer.write("helper/src/lib.rs", "");
    let project = Project { root: outer.root.join("repository") };
    let dependency = "[dependencies]\nhelper = { path = \"../../../helper\" }\n";
    let manifest = scripted("crate/Cargo.toml").replace("[workspace]\n", dependency);
    project.write("rust/Cargo.toml", "[workspace]\nmembers = [\"till\"]\nresolver = \"2\"\n");
    project.write("rust/till/Cargo.toml", &manifest);
    for subject in ["Add the till", "Fix a race", "Fix it again"] {
        project
            .write("rust/till/src/lib.rs", &format!("{}// {subject}\n", scripted("crate/src/lib.rs")))
            .commit(subject);
    }
    project.git(&["remote", "add", "origin", "."]);
    // As `gh`, the shell runs the file that its first argument names.
    project.write("issue", "echo '[{\"number\": 7, \"title\": \"Debts\"}]'");
    fs::create_dir(outer.root.join("tools")).unwrap();
    symlink("/bin/sh", outer.root.join("tools/gh")).unwrap();
    let path = format!("{}:{}", outer.root.join("tools").display(), std::env::var("PATH").unwrap());
    project.write("advice.md", "Mind the last coin.");
    let mut start = Command::new(env!("CARGO_BIN_EXE_cargo-specula"));
    start.args(["specula", "run", "--agent", "external", "--max-rounds", "1", "--guidance", "advice.md"]);
    project.run(start.args(["--manifest-path", "rust/Cargo.toml"]).env("PATH", path)).exits(0);

    let copy = Project { root: project.root.join("target/specula/runs/1/work") };
    copy.specula(&["task", "next"]).exits(0).says("Mind the last coin.").says("- .specula/issues.json");
    assert!(copy.read(".specula/history.txt").starts_with("rust/till/src/lib.rs was fixed by "));
    let cited = format!("{{ issue = 7 }}, {{ commit = \"{}\" }}", project.git(&["rev-parse", "HEAD"]).trim());
    copy.write(
        ".specula/answer.toml",
        &scripted("1/answer.toml").replace("evidence = [", &format!("evidence = [{cited}, ")),
    );
    copy.specula(&["task", "submit"]).exits(5).says("accepted\n").says("the budget in rounds is used up");

    project.git(&["apply", "target/specula/runs/1/changes.patch"]);
    let patched = project.read("rust/till/Cargo.toml");
    assert!(patched.contains(dependency) && patched.contains("\"record\""), "{patched}");
}

#[test]
fn the_example_in_the_prompt_finds_its_bug() {
    let prompt = fs::read_to_string(repository().join("crates/specula-agent/prompts/instrument.md")).unwrap();
    let blocks: Vec<_> =
        prompt.split("```rust\n").skip(1).map(|it| it.split_once("```").unwrap().0).collect();
    let rest = "use std::sync::{Mutex, atomic::{AtomicUsize, Ordering}};
        impl Hall { pub fn new(size: usize) -> Hall { Hall { seats: Mutex::new(vec![None; size]), sold: AtomicUsize::new(0) } } }";
    let project = Project::library(&format!("{}{rest}", blocks[0]));
    let report = project.write("tests/drivers.rs", &blocks[1].replace("seats::", "demo::")).check(1);
    assert_eq!(report["problems"], serde_json::json!([]));
    assert!(
        report["findings"].as_array().unwrap().iter().any(|it| it["property"] == "no_seat_is_sold_twice")
    );
}
