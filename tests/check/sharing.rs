//! Derived models of tasks, channels, shared cells and the driver's faults, held against the real ones.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::project::Project;

const SOURCE: &str = "src/lib.rs";

/// A crate of several types, each with a driver, and with a bug that `MENDED` removes.
fn buggy(source: &str) -> Project {
    let project = Project::example("async-pool");
    project.remove("specula").remove("tests").write(SOURCE, source);
    project.edit("Cargo.toml", "[dev-dependencies]", "parking_lot = \"0.12\"\n\n[dev-dependencies]");
    project.edit("Cargo.toml", "\"tokio\"]", "\"tokio\", \"parking_lot\"]");
    project.write("specula/specula.toml", "runs = 15\nsamples = 5");
    project
}

/// The properties that the search of a model found broken, and the code then broke too.
fn found(project: &Project) -> BTreeSet<String> {
    let report = project.specula(&["check", "--format", "json", "--no-write"]).exits(1).json();
    assert_eq!(report["problems"], Value::Array(Vec::new()), "{report:#}");
    let describe = |finding: &Value| {
        assert!(
            finding["status"] == "reproduced" && finding["notes"] == Value::Array(Vec::new()),
            "{finding:#}"
        );
        format!("{} {}", finding["model"].as_str().unwrap(), finding["property"].as_str().unwrap())
    };
    report["findings"].as_array().unwrap().iter().map(describe).collect()
}

fn passes_once_mended(project: &Project, models: usize) {
    project.edit(SOURCE, "MENDED: bool = false", "MENDED: bool = true");
    let mut args = vec!["check", "--format", "json"];
    match std::env::var_os("SPECULA_TLC_JAR") {
        Some(_) => args.push("--cross-check"),
        None => eprintln!("skipped the comparison with TLC: SPECULA_TLC_JAR is not set"),
    }
    let report = project.specula(&args).exits(0).json();
    let is_tied = |model: &&Value| model["origin"] != "written" && model["traces"].as_u64() > Some(0);
    assert_eq!(report["models"].as_array().unwrap().iter().filter(is_tied).count(), models, "{report:#}");
}

#[test]
fn wakers_and_tokio_are_derived() {
    let project = buggy(include_str!("sharing/tasks.rs"));
    let bugs = [
        "Gate all_pass_the_gate",
        "Desk who_waits_has_a_promise",
        "Latch all_see_the_latch",
        "Jobs no_job_is_left_waiting",
        "Budget nobody_starves",
        "Hotel every_guest_gets_a_room",
        "Account no_deposit_is_lost",
        "Counter no_panic",
        "Feed every_feed_ends",
    ];
    assert_eq!(found(&project), bugs.map(str::to_owned).into());

    project.write("src/shapes.rs", include_str!("sharing/shapes.rs"));
    project.write(SOURCE, &(project.read(SOURCE) + "pub mod shapes;\n"));
    passes_once_mended(&project, bugs.len() + 4);
}

#[test]
fn channels_faults_and_written_parts_are_derived() {
    let project = buggy(include_str!("sharing/threads.rs"));
    project.write("specula/odometer/model.toml", include_str!("sharing/model.toml"));
    project.write("specula/odometer/Parts.tla", include_str!("sharing/Parts.tla"));
    let bugs = [
        "Workers no_deadlock",
        "Pipe no_panic",
        "Tokens no_panic",
        "Room the_room_empties",
        "Bank no_money_is_lost",
        "Odometer the_checksum_is_a_position",
    ];
    assert_eq!(found(&project), bugs.map(str::to_owned).into());
    passes_once_mended(&project, bugs.len());
}
