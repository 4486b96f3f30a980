//! How far a stored report is trusted. The reports are written here, so nothing is built.

use serde_json::{Value, json};
use specula_check::Report;
use specula_check::report::Verdict;
use specula_check::sources::hash;

use crate::client::Editor;
use crate::package::{BUG, FIX, LIB, Package, QUOTA};

/// Stores a pass of the package, and waits until the server has read it.
fn pass(editor: &mut Editor, package: &Package, skipped: &[&str]) -> Value {
    let mut report = Report { verdict: Verdict::Passed, ..Report::default() };
    report.sources.extend(["Cargo.toml", LIB].map(|file| (file.to_owned(), hash(&package.read(file)))));
    report.scope.skipped.extend(skipped.iter().map(ToString::to_string));
    // The server tells reports apart by their time and size.
    report.not_covered.push(".".repeat(editor.heard.len()));
    package.write("target/specula/next.json", &report.to_json());
    let folder = package.root.join("target/specula");
    std::fs::rename(folder.join("next.json"), folder.join("report.json")).unwrap();
    editor.settle()["packages"][0].take()
}

#[test]
fn a_pass_counts_only_for_the_whole_of_the_present_code() {
    const INNER: &str = "inner/src/lib.rs";
    let package = Package::library("trusted", &QUOTA.replace(BUG, FIX));
    let manifest = package.read("Cargo.toml");
    let with_middle = manifest.replace("[dependencies]", "[dependencies]\nmiddle = { path = 'middle' }");
    package.write("Cargo.toml", &format!("{with_middle}\n[features]\nfast = []\n"));
    for (name, dependencies) in [("middle", "inner = { path = '../inner' }"), ("inner", "")] {
        let manifest = format!("[package]\nname = '{name}'\n[dependencies]\n{dependencies}\n");
        package.write(format!("{name}/Cargo.toml"), &manifest);
        package.write(format!("{name}/{LIB}"), "pub const SLOTS: u8 = 2;");
    }
    let editor = &mut Editor::on(&package.root, LIB);
    let is_stale = |editor: &mut Editor| editor.settle()["packages"][0]["isStale"] == true;

    assert_eq!(pass(editor, &package, &["demo/Quota"])["verdict"], Value::Null);
    assert_eq!(pass(editor, &package, &["other/Quota"])["verdict"], "passed");
    assert!(!is_stale(editor.open(INNER)));
    assert!(is_stale(editor.edit(INNER, "2", "3")));
    editor.save(INNER).settle();
    assert_eq!(pass(editor, &package, &[])["isStale"], false);
    assert!(is_stale(editor.configure(json!({ "features": ["fast"] }))));
}
