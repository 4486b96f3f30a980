//! TLA+, cfg and TOML files.

use crate::client::{Editor, says};
use crate::package::{LIB, Package};

const TLA: &str = "specula/counter/Counter.tla";
const CFG: &str = "specula/counter/Counter.cfg";
const TOML: &str = "specula/counter/model.toml";

#[test]
fn errors_come_and_go_as_one_types() {
    let package = Package::example("typing", "lost-update");
    package.write(TOML, "max_depth = 20\n");
    let mut editor = Editor::on(&package.root, TLA);
    editor.open(CFG).open(TOML);
    for (file, right, wrong, place, message) in [
        (TLA, "saving' = saving + 1", "saving' = savin + 1", "savin", "savin"),
        (TLA, "ReadResult == stored", "ReadResult == (stored", "", "expected `)`"),
        (CFG, "INVARIANT NoSaveIsLost", "INVARIANT NoSaveIsLots", "NoSaveIsLots", "NoSaveIsLots"),
        (TOML, "max_depth", "max_dept", "max_dept", "max_dept"),
        (TOML, "= 20", "= ", "", ""),
        (TOML, "max_depth = 20", "hidden = [\"Nowhere\"]", "Nowhere", "no such action"),
        (TOML, "max_depth = 20", "[invariants.no_save]", "no_save", "no invariant"),
        (TOML, "max_depth = 20", "[scenarios.calm]\ndisable = [\"Raed\"]", "\"Raed", "Raed"),
        (
            TOML,
            "max_depth = 20",
            "invariants.NoSaveIsLost.evidence = [{ file = \"gone.rs\" }]",
            "",
            "gone.rs",
        ),
    ] {
        editor.edit(file, right, wrong).settle();
        let [error] = editor.diagnostics(file) else { panic!("{wrong}: {:#?}", editor.diagnostics(file)) };
        assert_eq!(error["severity"], 1);
        assert!(editor.covered(file, &error["range"]).starts_with(place), "{error}");
        says(&error["message"], message);
        editor.edit(file, wrong, right).settle();
        assert_eq!(editor.marks(file), [""; 0]);
    }

    // An error in one file that an edit of another causes goes with that edit.
    editor.edit(TLA, "NoSaveIsLost ==", "Renamed ==").settle();
    assert_eq!(editor.marks(CFG).len(), 1);
    editor.edit(TLA, "Renamed ==", "NoSaveIsLost ==").settle();
    assert_eq!(editor.marks(CFG), [""; 0]);

    // Broken Rust does not stop the lints.
    editor.open(LIB).edit(LIB, "impl Counter {", "impl Counter {{");
    editor.edit(TLA, "\n               /\\ UNCHANGED <<stored, saves, done>>", "").settle();
    let fix = editor.action(TLA, "Read(actor) == /\\ seen", "add `UNCHANGED <<stored, saves, done>>`");
    editor.apply(TLA, &fix).settle();
    assert_eq!(editor.text(TLA), package.read(TLA));
    assert_eq!(editor.marks(TLA), [""; 0]);
}

#[test]
fn a_module_outside_any_model_is_linted_while_it_is_open() {
    let package = Package::example("loose", "lockers");
    package.write(
        "notes/Clock.tla",
        "---- MODULE Clock ----\nVARIABLE on\nInit == on = FALSE\nNext == on' = ~of\n====\n",
    );
    package.write("setup.cfg", "[metadata]\n");
    let mut editor = Editor::on(&package.root, "notes/Clock.tla");
    editor.open("setup.cfg").settle();
    assert_eq!(editor.marks("notes/Clock.tla"), ["model on of"]);
    assert_eq!(editor.marks("setup.cfg"), [""; 0]);
    editor
        .notify(
            "textDocument/didClose",
            serde_json::json!({ "textDocument": { "uri": editor.uri("notes/Clock.tla") } }),
        )
        .settle();
    assert_eq!(editor.marks("notes/Clock.tla"), [""; 0]);
}
