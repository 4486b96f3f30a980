//! The full check, from the editor and from a terminal. These tests build.

use std::process::Command;

use serde_json::{Value, json};

use crate::client::{Editor, list, says};
use crate::package::{BUG, FIX, LIB, Package, QUOTA, cargo_specula, with_environment};

fn hints(editor: &mut Editor) -> Vec<(Value, Value)> {
    let whole = editor.text(LIB);
    list(&editor.at("inlayHint", LIB, &whole))
        .iter()
        .map(|it| (it["position"].clone(), it["label"].clone()))
        .collect()
}

#[test]
fn a_save_reproduces_the_bug_and_a_fix_clears_it() {
    cargo_specula();
    let package = Package::library("saving", QUOTA);
    let scenario = "[scenarios.calm]\ndisable = ['evict_lowest']\nevidence = [{ file = 'src/lib.rs' }]\n";
    package.write("specula/quota/model.toml", scenario);
    let mut editor = Editor::on(&package.root, LIB);
    editor.configure(json!({ "checkOnSave": true })).save(LIB).settle();
    assert_eq!(editor.marks(LIB), ["reproduced on used_counts_holders"]);
    assert_eq!(editor.diagnostics(LIB)[0]["severity"], 1);
    assert_eq!(list(&editor.diagnostics(LIB)[0]["relatedInformation"]).len(), 3);
    for kind in ["checking demo", "building demo", "\"end\""] {
        editor.hear("$/progress", kind);
    }
    assert!(!package.root.join("tests").exists());

    let lenses = editor.lenses(LIB, "used_counts_holders");
    let titles: Vec<_> = lenses.iter().map(|lens| &lens["title"]).collect();
    assert_eq!(titles, ["reproduced: show 3 steps", "Run reproduction", "Debug"]);
    let ran = editor.execute(&lenses[1]);
    assert_eq!(ran["result"]["outcome"], "failed", "{ran}");
    says(&ran["result"]["message"].as_str().unwrap().lines().next().into(), "used_counts_holders");
    editor.hear("window/showMessage", "the reproduction failed");
    let launch = editor.execute(&lenses[2])["result"].take();
    let args = list(&launch["args"]).iter().map(|it| it.as_str().unwrap());
    let debugged = Command::new(launch["program"].as_str().unwrap()).args(args).output().unwrap();
    says(&String::from_utf8_lossy(&debugged.stderr).into(), "used_counts_holders");
    let place = editor.settle()["packages"][0]["reproductions"][0]["location"].take();
    assert_eq!(editor.shown(&place), "src/lib.rs: used_counts_holders");
    assert_eq!(editor.marks(LIB), ["reproduced on used_counts_holders"], "its test is no change of the code");

    editor.edit(LIB, "use std", "// A line more.\nuse std").settle();
    assert_eq!(editor.marks(LIB), ["unconfirmed on used_counts_holders"]);
    assert_eq!(editor.lenses(LIB, "acquire")[0]["title"], "stale");
    editor.edit(LIB, "// A line more.\n", "").settle();
    assert_eq!(editor.marks(LIB), ["reproduced on used_counts_holders"]);

    let mut accept = editor.action(LIB, "used_counts_holders", "Accept")["command"].take();
    says(&editor.execute(&accept)["error"], "a reason is needed");
    accept["arguments"].as_array_mut().unwrap().push("--evictions are \"rare\"".into());
    assert_eq!(editor.execute(&accept)["error"], Value::Null);
    editor.settle();
    assert_eq!(editor.marks(LIB), ["accepted on used_counts_holders"]);
    says(&package.read("specula/specula.lock").into(), "--evictions are");
    // A shorter way to break the invariant is another bug.
    editor.edit(LIB, "self.used += 1;", "self.used += 2;").settle();
    assert!(editor.marks(LIB).iter().any(|mark| mark == "unconfirmed on used_counts_holders"));
    editor.edit(LIB, "self.used += 2;", "self.used += 1;").settle();
    std::fs::remove_file(package.root.join("specula/specula.lock")).unwrap();

    editor.edit(LIB, BUG, FIX).settle();
    assert_eq!(editor.marks(LIB), [""; 0]);
    let overview = editor.save(LIB).settle();
    assert_eq!(overview["packages"][0]["verdict"], "passed", "{:?}", editor.diagnostics("Cargo.toml"));
    assert_eq!(editor.lenses(LIB, "release")[0]["title"], "conforms · 2 of 2 paths covered");
    says(&editor.lenses(LIB, "used_counts_holders")[0]["title"], "holds in 7 states");
    let scenario = &overview["packages"][0]["models"][0]["scenarios"][0];
    assert_eq!([&scenario["name"], &scenario["state"]], ["calm", "7 states"]);
    says(&editor.shown(&scenario["location"]).into(), "specula/quota/model.toml: ");
    assert_eq!(overview["packages"][0]["reproductions"][0]["file"], lenses[1]["arguments"][0]);
    assert_eq!(editor.execute(&lenses[1])["result"]["outcome"], "passed");
}

#[test]
fn a_check_in_a_terminal_appears_and_ages() {
    let package = Package::example("terminal", "lost-update-fixed");
    let source = package.read(LIB).replace(
        "row.saves += 1;",
        "row.saves += 1;\n        if row.saves == 2 { row.stored += 2; row.saves += 2; }",
    );
    package.write(LIB, &source);
    package.write("tests/counter.rs", "");
    let mut editor = Editor::on(&package.root, LIB);
    let mut check = with_environment(Command::new(cargo_specula()));
    assert_eq!(
        check.args(["specula", "check"]).current_dir(&package.root).output().unwrap().status.code(),
        Some(3)
    );
    editor.until(|editor| !editor.diagnostics(LIB).is_empty());
    assert_eq!(editor.marks(LIB), ["trace-rejected on save"]);
    says(&editor.diagnostics(LIB)[0]["relatedInformation"], "Counter.tla");
    says(&editor.lenses(LIB, "save")[0]["title"], "diverged");
    editor.action(LIB, "fn save", "Ask the agent to bring `Counter` up to date");

    editor.edit(LIB, "    pub fn save", "\n\n    /* 😀 */ pub fn save").settle();
    assert_eq!(editor.marks(LIB), [""; 0], "its line was rewritten");
    editor.edit(LIB, "/* 😀 */ ", "").settle();
    assert_eq!(editor.marks(LIB), ["trace-rejected on save"]);
    says(&editor.diagnostics(LIB)[0]["message"], "stale: ");
    assert_eq!(editor.diagnostics(LIB)[0]["severity"], 2);

    // A server that has never seen the text that was checked cannot place its results.
    editor.save(LIB).settle();
    let mut later = Editor::on(&package.root, LIB);
    assert_eq!(later.settle()["packages"][0]["isStale"], true);
    assert_eq!(later.marks(LIB), [""; 0]);

    std::fs::remove_dir_all(package.root.join("target")).unwrap();
    package.write(LIB, &source);
    let mut later = Editor::on(&package.root, LIB);
    editor.edit(LIB, "\n\n    pub fn save", "    pub fn save");
    editor.execute(&json!({ "command": "specula.check" }));
    editor.hear("window/showMessage", "disagreement");
    later.until(|later| !later.diagnostics(LIB).is_empty());
}

#[test]
fn untaken_paths_and_vacuous_invariants() {
    cargo_specula();
    let source = "#[specula::state]
#[derive(Default)]
pub struct Dial { turns: u8 }
impl Dial {
    #[specula::action]
    pub fn turn(&mut self) {
        if self.turns == 250 {
            return;
        }
        self.turns += 1;
    }
    #[specula::invariant]
    fn is_either(&self) -> bool { self.turns > 3 || self.turns < 9 }
}
";
    let package = Package::library("vacuous", source);
    package.write("specula/specula.toml", "runs = 1\nsamples = 0\n");
    let mut editor = Editor::on(&package.root, LIB);
    editor.execute(&json!({ "command": "specula.check" }));
    editor.settle();
    assert_eq!(editor.marks(LIB), ["vacuous-invariant on is_either"]);
    assert_eq!(editor.lenses(LIB, "is_either")[0]["title"], "holds in the model; not confirmed by a check");
    assert_eq!(editor.lenses(LIB, "turn")[0]["title"], "conforms · 1 of 2 paths covered");
    says(&editor.at("hover", LIB, "turn(")["contents"]["value"], "**Path 1**, to line 8, never taken");
    assert_eq!(
        hints(&mut editor),
        [(editor.range(LIB, "return;")["end"].take(), "path 1 never taken".into())]
    );
    editor.edit(LIB, "impl", "\nimpl");
    assert_eq!(
        hints(&mut editor),
        [(editor.range(LIB, "return;")["end"].take(), "path 1 never taken (stale)".into())]
    );
}
