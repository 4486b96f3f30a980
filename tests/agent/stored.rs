//! A run that was stored in version 1 of the format goes on.

use std::fs;

use crate::project::{Project, repository};
use crate::scripted::{HandOff, scripted, till};

#[test]
fn a_run_of_version_1_is_resumed() {
    let project = till();
    let stored = fs::read_to_string(repository().join("tests/agent/run-v1.json")).unwrap();
    let runtime = repository().join("crates/specula");
    let stored = stored
        .replace("$HOME", project.root.to_str().unwrap())
        .replace("$RUNTIME", runtime.to_str().unwrap());
    let folder = Project { root: project.root.join("target/specula/runs/1") };
    folder.write("run.json", &stored);
    for file in ["Cargo.toml", "src/lib.rs"] {
        folder.write(&format!("original/{file}"), &scripted(&format!("crate/{file}")));
        folder.write(&format!("work/{file}"), &scripted(&format!("crate/{file}")));
    }
    let record: serde_json::Value = serde_json::from_str(&stored).unwrap();
    for (file, text) in record["progress"]["edits"].as_object().unwrap() {
        let path = folder.root.join("work").join(file);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(path, text.as_str().unwrap()))
            .unwrap();
    }
    project.specula(&["run", "--resume"]).exits(0).says("decide on `till.cash_is_never_negative`");

    let run = HandOff { project, copy: Project { root: folder.root.join("work") } };
    let settling = |name: &str| format!("settles = [\"{name}\"]\n{}", scripted("3/answer.toml"));
    run.answer(&settling("another")).is_refused("answer", "the suspects that the task lists");
    let accepted = run.answer(&settling("check_then_pay")).submit().exits(0);
    accepted.says("reproduced finding till.cash_is_never_negative");
    assert!(run.task("search the scenarios").contains("Variables: cash, paid, parked, pc, panic."));
    run.answer("[[dropped]]\nname = \"last_coin\"\nreason = \"It is found.\"").is_accepted();
    assert!(run.task("try to break the result").contains("`check_then_pay` is the finding"));
    let report = run.follow(6).submit().exits(0).says("stage         rounds   minutes");
    report.says("1 bug reproduced").says("depends on `specula` by a path");
}
