//! What appears as one types, with nothing saved or built.

use crate::client::{Editor, list, says};
use crate::package::{BUG, FIX, LIB, Package, QUOTA};

#[test]
fn a_typed_bug_is_suspected_and_goes_when_it_is_mended() {
    let package = Package::library("typed", &QUOTA.replace(BUG, FIX));
    let mut editor = Editor::on(&package.root, LIB);
    assert_eq!(editor.marks(LIB), [""; 0]);
    assert_eq!(editor.lenses(LIB, "acquire")[0]["title"], "never traced");
    says(&editor.lenses(LIB, "used_counts_holders")[0], "holds in the model; not confirmed");

    editor.edit(LIB, FIX, BUG).settle();
    assert_eq!(editor.marks(LIB), ["unconfirmed on used_counts_holders"]);
    let diagnostic = editor.diagnostics(LIB)[0].clone();
    assert_eq!(diagnostic["severity"], 2);
    let steps = list(&diagnostic["relatedInformation"]);
    let places: Vec<_> = steps.iter().map(|step| editor.shown(&step["location"])).collect();
    assert_eq!(places, ["src/lib.rs: acquire", "src/lib.rs: acquire", "src/lib.rs: evict_lowest"]);
    says(&steps[2]["message"], "holders: {0, 1} -> {1}");
    assert!(!package.root.join("target").exists());
    editor.hear("workspace/codeLens/refresh", "");

    let show = editor.action(LIB, "used_counts_holders", "Show the counterexample");
    editor.execute(&show["command"]);
    editor.hear("window/showDocument", "counterexample.txt");
    says(
        &package.read("target/specula/demo/live/counterexample.txt").into(),
        "src/lib.rs:32: 3. evict_lowest",
    );

    editor.edit(LIB, BUG, FIX).settle();
    assert_eq!(editor.marks(LIB), [""; 0]);
    says(&editor.execute(&show["command"])["error"], "that finding is gone");

    editor.edit(LIB, "if self.holders.remove(&client)", "if !self.holders.remove(&client)").settle();
    assert_eq!(editor.marks(LIB)[0], "unconfirmed on self.used -= 1;");
    says(&editor.diagnostics(LIB)[0]["message"], "can panic: attempt to subtract with overflow");
}

#[test]
fn an_edit_of_the_code_shows_beside_a_written_model() {
    let package = Package::example("beside", "lost-update-fixed");
    let mut editor = Editor::on(&package.root, LIB);
    assert_eq!(editor.marks(LIB), [""; 0]);

    let racy =
        "let seen = row.stored; drop(row); let mut row = self.row.lock().unwrap(); row.stored = seen + 1;";
    editor.edit(LIB, "row.stored += 1;", racy).settle();
    assert!(editor.marks(LIB).contains(&"not-atomic on save".to_owned()), "{:?}", editor.marks(LIB));

    let overview = editor.edit(LIB, "specula::action", "specula::operation").settle();
    assert_eq!(editor.marks(LIB), ["unconfirmed on no_save_is_lost"]);
    let steps = &overview["packages"][0]["findings"][0]["steps"];
    says(steps, "thread 0");
    says(steps, "thread 1");
    assert!(!steps.to_string().contains("\"pc"), "{steps}");

    editor
        .edit(LIB, "pub fn stored(&self) -> u32 {", "#[specula::action] pub fn stored(&self) -> u32 {")
        .settle();
    assert!(editor.marks(LIB).contains(&"action-not-in-model on stored".to_owned()));
    assert_eq!(editor.lenses(LIB, "stored")[0]["title"], "diverged");
}

#[test]
fn a_region_with_two_locks_is_not_atomic() {
    let package = Package::example("region", "lost-update");
    let mut editor = Editor::on(&package.root, LIB);
    editor
        .edit(LIB, "row.saving += 1;", "row.saving += 1; drop(row); let row = self.row.lock().unwrap();")
        .settle();
    let at = editor.marks(LIB).iter().position(|mark| mark == "not-atomic on Read").unwrap();
    assert_eq!(list(&editor.diagnostics(LIB)[at]["relatedInformation"]).len(), 2);
}

#[test]
fn holes_and_stale_written_parts() {
    let package = Package::example("parts", "rate-meter");
    let mut editor = Editor::on(&package.root, LIB);
    assert_eq!(editor.marks(LIB), [""; 0]);
    editor.edit(LIB, "0.75", "0.5").settle();
    assert_eq!(editor.marks(LIB), ["stale-part on faded"]);
    editor.action(LIB, "fn faded", "Ask the agent to bring `Meter` up to date");

    // The written part is read unsaved too.
    const PART: &str = "specula/meter/Fading.tla";
    editor.edit(LIB, "0.5", "0.75").open(PART).edit(PART, "(load * 3) \\div 4", "load + 1").settle();
    assert_eq!(editor.marks(LIB), ["unconfirmed on load_is_within_the_limit"]);

    const CONFIG: &str = "specula/meter/model.toml";
    editor.open(CONFIG).edit(CONFIG, "faded = ", "# faded = ").settle();
    assert_eq!(editor.diagnostics(LIB)[0]["code"], "hole");
    assert_eq!(
        editor.diagnostics(LIB)[0]["range"]["start"]["line"],
        editor.range(LIB, "0.75")["start"]["line"]
    );
}

#[test]
fn annotating_gives_a_model() {
    let package = Package::library(
        "annotating",
        &QUOTA
            .lines()
            .filter(|it| !it.contains("specula::"))
            .map(|it| format!("{it}\r\n"))
            .collect::<String>(),
    );
    let mut editor = Editor::on(&package.root, LIB);
    assert_eq!(editor.marks(LIB), [""; 0]);
    for (name, role) in [
        ("struct Quota", "state"),
        ("fn acquire", "action"),
        ("fn release", "action"),
        ("fn evict", "action"),
        ("fn used_", "invariant"),
    ] {
        let action = editor.action(LIB, name, &format!("as specula {role}"));
        editor.apply(LIB, &action);
    }
    assert!(editor.text(LIB).lines().eq(QUOTA.lines()), "{}", editor.text(LIB));
    assert_eq!(list(&editor.at("codeAction", LIB, "fn acquire")).len(), 0);
    editor.settle();
    assert_eq!(editor.marks(LIB), ["unconfirmed on used_counts_holders"]);

    editor.edit(LIB, "client in 0..3", "nobody in 0..3").settle();
    assert!(editor.marks(LIB).contains(&"source on nobody".to_owned()));

    let package = Package::example("annotating-operation", "lost-update");
    let mut editor = Editor::on(&package.root, LIB);
    editor.edit(
        LIB,
        "    pub fn stored",
        "    fn both(&self) { self.row.lock(); self.row.lock(); }\n    pub fn stored",
    );
    editor.action(LIB, "fn both", "as specula operation");
}
