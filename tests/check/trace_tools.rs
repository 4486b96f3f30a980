use serde_json::json;

use crate::project::Project;

const MODEL: &str = "specula/counter/Counter.tla";

#[test]
fn a_counterexample_can_be_queried_and_evaluated() {
    let project = Project::example("lost-update");
    project.specula(&["trace", "list"]).exits(2).says("run `cargo specula check` first");
    project.check(1);
    let listed = project.specula(&["trace", "list"]).exits(0);
    listed.says("4 events  finding-counter.no_save_is_lost\n      4 events  test-each_save_adds_one\n");

    let run = |words: &[&str]| {
        project.specula(
            &[&["trace", words[0], "counter.no_save_is_lost", "--format", "json"], &words[1..]].concat(),
        )
    };
    let numbers = |query: &[&str]| {
        let shown = run(&[&["show"], query].concat()).exits(0).json();
        shown["steps"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["number"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(numbers(&["--steps", "2..3"]), [2, 3]);
    assert_eq!(numbers(&["--action", "write"]), [3, 4]);
    assert_eq!(numbers(&["--actor", "1"]), [2, 4]);
    assert_eq!(numbers(&["--variable", "stored"]), [3]);
    run(&["show", "--variable", "stroed"]).exits(2).says("no variable `stroed`");

    let changes = json!([{"variable": "saving", "from": "2", "to": "0"}, {"variable": "saves", "from": "0", "to": "2"}]);
    assert_eq!(
        run(&["diff", "2", "4"]).exits(0).json()["changes"].as_array().unwrap()[1..],
        changes.as_array().unwrap()[..]
    );
    run(&["diff", "2", "5"]).exits(2).says("the states 0 to 4");

    // `seen` is the model's alone, and validation finds its value.
    assert_eq!(
        run(&["eval", "3", "<<seen[1], saves' - stored', NoSaveIsLost>>"]).exits(0).json()["value"],
        "<<<<0>>, 1, TRUE>>"
    );
    run(&["eval", "4", "saves'"]).exits(2).says("no next state");
    run(&["eval", "1", "1 + nothing"]).exits(2).says("at column 5 of the expression");
    assert_eq!(run(&["validate"]).exits(0).json()["explained"], 4);

    let stops = |breakpoint: &[&str]| {
        let session = run(&[&["debug"], breakpoint].concat()).exits(0).json();
        session["stops"]
            .as_array()
            .unwrap()
            .iter()
            .map(|stop| stop["step"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(stops(&["--break-action", "Read"]), [1, 2]);
    assert_eq!(
        stops(&["--break-line", &format!("lib.rs:{}", project.line_of("src/lib.rs", "step!(Write"))]),
        [3, 4]
    );
    assert_eq!(
        stops(&["--break-line", &format!("Counter.tla:{}", project.line_of(MODEL, "saving + 1"))]),
        [1, 2]
    );
    assert_eq!(stops(&["--break-action", "Write", "--break-if", "stored' = stored"]), [4]);
    let session = run(&["debug", "--break-if", "saving = 2", "--print", "seen[0]", "--hits"]).exits(0).json();
    assert_eq!(session["stops"][0]["printed"], json!({"seen[0]": "<<0>>"}));
    assert_eq!(
        (&session["hits"][0]["text"], &session["hits"][0]["held"]),
        (&json!("seen[actor] = <<>>"), &json!(2))
    );
}

#[test]
fn the_debugger_walks_back_to_where_a_variable_drifted() {
    let project = Project::example("lost-update");
    project.check(1);
    // The fault is in Read, and shows only in Write.
    project.edit(MODEL, "= <<stored>>]", "= <<stored + 5>>]");
    project.specula(&["trace", "validate", "each_save"]).exits(3).says("explains");
    let session = project.specula(&["trace", "debug", "counter.no_save_is_lost"]).exits(3);
    let session = session
        .says("before step 3, Write")
        .says("which is rejected")
        .says("expected `stored` = 6, actual 1");
    session.says("`seen`: no earlier step showed it; it can first have drifted in step 1, Read");
}

#[test]
fn a_counterexample_of_tla_check_is_a_trace_too() {
    let project = Project::empty();
    project.write("Dial.tla", "---- MODULE Dial ----\nEXTENDS Naturals\nVARIABLE n\nInit == n = 0\nTurn(by) == n' = n + by\nNext == \\E by \\in {1, 2} : Turn(by)\nLow == n < 3\n====");
    project.write("Dial.cfg", "INIT Init NEXT Next INVARIANT Low");
    project.specula(&["tla", "check", "Dial.tla", "--trace-out", "low.ndjson"]).exits(1);
    let outside = ["--manifest-path", "none/Cargo.toml"];
    project
        .specula(&[&["trace", "show", "low.ndjson"], &outside[..]].concat())
        .exits(0)
        .says("2. Turn(by = 2)  Dial.tla:5\n        n: 1 -> 3");
    project
        .specula(&[&["trace", "eval", "low.ndjson", "2", "Low", "--spec", "Dial.tla"], &outside[..]].concat())
        .exits(0)
        .says("FALSE");
    project.edit("low.ndjson", "\"after\":{\"n\":3}", "\"after\":{\"n\":3.5}");
    project.specula(&[&["trace", "show", "low.ndjson"], &outside[..]].concat()).exits(2).says("low.ndjson:3");
}

#[test]
fn a_trace_is_held_against_the_model_of_its_own_driver() {
    let project = Project::library(include_str!("../../examples/lockers/src/lib.rs"));
    let driver = |name: &str, start: &str| {
        format!(
            "#[specula::driver] fn {name}(d: &mut specula::Driver) {{
                let mut lockers = demo::Lockers::default(); {start}
                let lockers = d.owned(lockers);
                d.call(\"rent\", move || _ = lockers.get().rent(0));
            }}"
        )
    };
    project.write("tests/drivers.rs", &(driver("empty", "") + &driver("used", "lockers.rent(1);")));
    project.write("specula/specula.toml", "runs = 1").specula(&["check"]);
    project.specula(&["trace", "validate", "used-0"]).exits(0);
    project.specula(&["trace", "validate", "used-0", "--model", "Lockers_empty"]).exits(3);
}
