//! Broken code, odd names, several workspaces, failing children, and the end.

use serde_json::{Value, json};

use crate::client::{Editor, list, says};
use crate::package::{BUG, FIX, LIB, Package, QUOTA};

const SUSPECTED: [&str; 1] = ["unconfirmed on used_counts_holders"];

#[test]
fn broken_code_keeps_what_was_known_and_says_that_it_is_old() {
    let package = Package::library(
        "brökén @+ 😀",
        &QUOTA.replace("    fn used_counts", "    /* é😀 */ fn used_counts"),
    );
    let mut editor = Editor::on(&package.root, LIB);
    assert_eq!(editor.marks(LIB), SUSPECTED);
    editor.edit(LIB, "é😀", "é😀😀").settle();
    assert_eq!(editor.marks(LIB), SUSPECTED);
    assert_eq!(editor.hear("textDocument/publishDiagnostics", "\"version\"")["uri"], editor.uri(LIB));

    let overview = editor.edit(LIB, "impl Quota {", "impl Quota {\n    fn half(\n").settle();
    says(&overview["packages"][0]["obstacle"], "src/lib.rs");
    assert_eq!(editor.marks(LIB), SUSPECTED, "a syntax error is rust-analyzer's to report");
    says(&editor.diagnostics(LIB)[0]["message"], "unconfirmed, stale");
    assert_eq!(editor.lenses(LIB, "release").len(), 1);

    // Every prefix of the file, as fast as it can be sent. Edits out of order would garble it.
    let broken = editor.text(LIB);
    editor.edit(LIB, &broken, "§");
    for chunk in QUOTA.replace(BUG, FIX).split_inclusive(' ') {
        editor.edit(LIB, "§", &format!("{chunk}§"));
    }
    let overview = editor.edit(LIB, "§", "").settle();
    assert_eq!(overview["packages"][0]["obstacle"], Value::Null);
    assert_eq!(editor.marks(LIB), [""; 0]);
    assert_eq!(editor.lenses(LIB, "evict_lowest").len(), 1);

    let nowhere =
        json!({ "textDocument": { "uri": "untitled:one" }, "position": { "line": 9999, "character": 9999 } });
    assert_eq!(editor.request("textDocument/hover", nowhere), Value::Null);
    says(
        &editor.execute(&json!({ "command": "specula.runReproduction", "arguments": [7] }))["error"],
        "argument 1",
    );
    editor
        .configure(json!({ "checkOnSave": "yes" }))
        .hear("window/showMessage", "keeps its earlier settings");
}

#[test]
fn several_workspaces_and_changes_on_disk() {
    let (one, other) =
        (Package::library("several/one", QUOTA), Package::library("several/other", &QUOTA.replace(BUG, FIX)));
    let added = Package::library("added", QUOTA);
    let mut editor = Editor::start(one.root.parent().unwrap());
    assert_eq!(list(&editor.settle()["packages"]).len(), 2);
    assert_eq!(editor.marks("one/src/lib.rs"), SUSPECTED);
    assert_eq!(editor.marks("other/src/lib.rs"), [""; 0]);

    other.write("src/deep/quota.rs", QUOTA);
    other.write(LIB, "pub mod deep { pub mod quota; }");
    editor.until(|editor| !editor.diagnostics("other/src/deep/quota.rs").is_empty());
    other.write("src/deep/quota.rs", &QUOTA.replace(BUG, FIX));
    editor.until(|editor| editor.diagnostics("other/src/deep/quota.rs").is_empty());

    let manifest = one.read("Cargo.toml");
    one.write("Cargo.toml", "[package");
    editor.hear("window/logMessage", "Cargo cannot read");
    assert_eq!(editor.marks("one/src/lib.rs").len(), 1);
    one.write("Cargo.toml", &manifest.replace("specula = ", "# specula = "));
    editor.until(|editor| editor.diagnostics("one/src/lib.rs").is_empty());

    let folder = json!([{ "uri": lsp_types::Url::from_file_path(&added.root).unwrap(), "name": "added" }]);
    for (event, count) in
        [(json!({ "added": folder, "removed": [] }), 2), (json!({ "added": [], "removed": folder }), 1)]
    {
        let overview =
            editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event })).settle();
        assert_eq!(list(&overview["packages"]).len(), count);
    }
}

#[test]
fn it_exits_when_told_though_stdin_stays_open() {
    for (shuts_down, code) in [(true, 0), (false, 1)] {
        let package = Package::library(&format!("exit{code}"), QUOTA);
        let mut editor = Editor::start(&package.root);
        if shuts_down {
            editor.request("shutdown", Value::Null);
        }
        // `wait` would close it.
        let _stdin = editor.notify("exit", Value::Null).server.stdin.take();
        assert_eq!(editor.server.wait().unwrap().code(), Some(code));
    }
}

#[cfg(unix)]
#[test]
fn a_check_that_crashes_hangs_or_is_missing() {
    let package = Package::library("children", QUOTA);
    let program = package.stand_in();
    let mut editor = Editor::on(&package.root, LIB);
    let check = json!({ "command": "specula.check" });

    editor.configure(json!({ "cargoSpeculaPath": package.root.join("absent") })).execute(&check);
    editor.hear("window/showMessage", "cannot run");

    package.write("behaviour", "echo '{\"schema\": 1, \"verd'; kill -KILL $$");
    editor.configure(json!({ "cargoSpeculaPath": program })).execute(&check);
    editor.hear("window/showMessage", "the check ended without a report");
    package.write("target/specula/report.json", "{\"schema\": 99}");
    editor.hear("window/logMessage", "schema 99 is newer");
    editor.settle();
    assert_eq!(editor.marks(LIB), SUSPECTED);

    let is_alive = |pid: &Value| {
        rustix::process::test_kill_process(
            rustix::process::Pid::from_raw(pid.as_str().unwrap()[4..].parse().unwrap()).unwrap(),
        )
        .is_ok()
    };
    package.write("behaviour", "echo \"progress: pid $$\" >&2; exec sleep 1000");
    editor.execute(&check);
    let progress = editor.hear("$/progress", "pid ");
    assert!(editor.at("hover", LIB, "acquire").is_object());
    assert!(is_alive(&progress["value"]["message"]));
    editor.notify("window/workDoneProgress/cancel", json!({ "token": progress["token"] })).settle();
    assert!(!is_alive(&progress["value"]["message"]));

    editor.heard.clear();
    editor.execute(&check);
    let progress = editor.hear("$/progress", "pid ");
    editor.execute(&json!({ "command": "specula.cancel" }));
    editor.settle();
    assert!(!is_alive(&progress["value"]["message"]));

    // The end of the editor ends the check too.
    package.write(
        "behaviour",
        "trap 'echo > ended; exit' TERM; echo \"progress: waiting\" >&2; sleep 1000 & wait",
    );
    editor.execute(&check);
    editor.hear("$/progress", "waiting");
    drop(editor);
    let has_ended = |_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        package.root.join("ended").exists()
    };
    assert!((0..6000).any(has_ended));
}
