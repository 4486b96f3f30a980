//! Asking the agent to bring a model up to date.

use serde_json::json;

use crate::client::{Editor, says};
use crate::package::{LIB, Package, QUOTA, cargo_specula};

#[test]
fn a_patch_is_shown_and_applied_only_on_request() {
    let package = Package::library("asking", QUOTA);
    let mut editor = Editor::on(&package.root, LIB);
    editor.configure(json!({ "cargoSpeculaPath": package.stand_in() }));
    let arguments = json!([{ "package": package.root, "model": "Quota" }]);
    let update = json!({ "command": "specula.updateModel", "arguments": arguments });

    package.write("behaviour", "echo 'no agent is installed' >&2; exit 2");
    editor.execute(&update);
    editor.hear("window/showMessage", "no agent is installed");

    package.write("behaviour", "echo $@ >> calls; cat outcome; exit 1");
    let mut outcome = json!({
        "state": "finished", "version": 1, "run": "7", "folder": package.root, "verdict": "violation",
        "patch": package.root.join("changes.patch"), "has_changes": true, "weakenings": [{}],
    });
    package.write("outcome", &outcome.to_string());
    for agrees in [false, true] {
        editor.execute(&update);
        editor.hear("window/showDocument", "changes.patch");
        editor.answer("It weakens the check", agrees);
    }
    editor.hear("window/showMessage", "the check ended");
    let run = "specula run --model Quota --format json\n";
    let rest = "specula run --resume 7 --apply\nspecula check --no-write --format json\n";
    assert_eq!(package.read("calls"), [run, run, rest].concat());

    outcome["stopped"] = "the budget is spent".into();
    for (key, value, message) in [
        ("has_changes", json!(false), "run 7 has no change for Quota"),
        ("version", json!(2), "is newer than specula-lsp"),
        ("state", json!("stopped"), "the budget is spent. `cargo specula run --resume 7`"),
    ] {
        outcome[key] = value;
        package.write("outcome", &outcome.to_string());
        editor.execute(&update);
        editor.hear("window/showMessage", message);
    }

    says(&editor.edit(LIB, "SLOTS: u8 = 2", "SLOTS: u8 = 3").execute(&update)["error"], "lib.rs first");
}

#[test]
fn the_real_pipeline_hands_off_a_stale_part() {
    cargo_specula();
    let package = Package::example("hand-off", "rate-meter");
    package.write(LIB, &package.read(LIB).replace("0.75", "0.5"));
    package.write("specula/specula.toml", "[agent]\nname = 'external'\n");
    let mut editor = Editor::on(&package.root, LIB);
    let ask = editor.action(LIB, "fn faded", "Ask the agent");
    editor.execute(&ask["command"]);
    says(&editor.hear("window/showMessage", "")["message"], "run 1 waits for you");

    editor.edit(LIB, "0.5", "0.75").save(LIB).execute(&ask["command"]);
    says(&editor.hear("window/showMessage", "")["message"], "run 2 has no change for Meter");
    let report = editor.hear("window/showDocument", "");
    let report = lsp_types::Url::parse(report["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    assert!(report.is_file(), "{report:?}");
}
