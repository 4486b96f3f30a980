//! From Rust to TLA+ and back.

use serde_json::{Value, json};

use crate::client::{Editor, list, says};
use crate::package::{LIB, Package, QUOTA};

#[track_caller]
fn jumps(editor: &mut Editor, method: &str, file: &str, needle: &str) -> Vec<String> {
    list(&editor.at(method, file, needle)).iter().map(|location| editor.shown(location)).collect()
}

#[test]
fn in_a_written_model() {
    const TLA: &str = "specula/counter/Counter.tla";
    const TOML: &str = "specula/counter/model.toml";
    let package = Package::example("written", "lost-update");
    package.write("NOTES.md", "# Notes\nEvery save counts.\n");
    package.write(TOML, "[invariants.no_save_is_lost]\nstatement = \"Saves *add* up\"\nevidence = [{ file = \"NOTES.md\", lines = \"2\" }]\n");
    let editor = &mut Editor::on(&package.root, LIB);
    let in_model = |name| format!("{TLA}: {name}");
    let evidence = "NOTES.md: Every save counts.".to_owned();

    assert_eq!(jumps(editor, "definition", LIB, "Write, {"), [in_model("Write")]);
    assert_eq!(jumps(editor, "definition", TLA, "Write(actor)"), ["src/lib.rs: Write"]);
    assert_eq!(jumps(editor, "definition", LIB, "saving: u32"), [in_model("saving")]);
    assert_eq!(jumps(editor, "definition", TLA, "saving, saves"), ["src/lib.rs: saving"]);
    assert_eq!(
        jumps(editor, "definition", TLA, "saves + 1"),
        ["src/lib.rs: saves".to_owned(), in_model("saves")]
    );
    assert_eq!(
        jumps(editor, "definition", LIB, "no_save_is_lost"),
        [in_model("NoSaveIsLost"), evidence.clone()]
    );
    assert_eq!(jumps(editor, "definition", TOML, "no_save_is_lost")[0], "src/lib.rs: no_save_is_lost");
    assert_eq!(
        jumps(editor, "references", LIB, "Read, {"),
        ["src/lib.rs: Read".to_owned(), in_model("Read"), in_model("Read")]
    );
    assert_eq!(jumps(editor, "references", LIB, "saves: u32").len(), 7);
    let references = jumps(editor, "references", LIB, "no_save_is_lost");
    assert_eq!(
        references[2..],
        [
            "specula/counter/Counter.cfg: NoSaveIsLost".to_owned(),
            format!("{TOML}: no_save_is_lost"),
            evidence
        ]
    );
    assert_eq!(jumps(editor, "references", "NOTES.md", "save counts"), ["src/lib.rs: no_save_is_lost"]);
    for method in ["definition", "references", "hover"] {
        assert_eq!(editor.at(method, LIB, "saving += 1"), Value::Null, "that is rust-analyzer's");
    }

    let hover = &editor.at("hover", LIB, "Write, {")["contents"]["value"];
    says(hover, "Write(actor) == /\\ seen[actor] # <<>>");
    says(hover, "Invariants that read what it writes: `no_save_is_lost`");
    says(&editor.at("hover", LIB, "saves: u32")["contents"]["value"], "Written by: `Write`\n");
    says(&editor.at("hover", LIB, "no_save_is_lost")["contents"]["value"], "Saves \\*add\\* up");

    let names = |symbols: Value| {
        Vec::from_iter(list(&symbols).iter().map(|it| it["name"].as_str().unwrap().to_owned()))
    };
    assert_eq!(
        names(editor.at("documentSymbol", LIB, "")),
        ["stored", "saving", "saves", "Read", "Write", "no_save_is_lost"]
    );
    assert_eq!(
        names(editor.request("workspace/symbol", json!({ "query": "saveis" }))),
        ["no_save_is_lost", "NoSaveIsLost"]
    );

    let lens = editor.lenses(TLA, "Read").remove(0);
    editor.execute(&lens);
    let opened = editor.hear("window/showDocument", "");
    assert_eq!(
        editor.shown(&json!({ "uri": opened["uri"], "range": opened["selection"] })),
        "src/lib.rs: Read"
    );
}

#[test]
fn in_a_derived_model() {
    const TLA: &str = "target/specula/demo/live/Quota.tla";
    let package =
        Package::library("derived", &QUOTA.replace("    used: u8,", "    used: u8,\n    spare: bool,"));
    let editor = &mut Editor::on(&package.root, LIB);
    let hover = &editor.at("hover", LIB, "release")["contents"]["value"];
    says(hover, "requires client \\in holders\n         used >= 1\nensures  used' = used - 1");
    says(hover, "requires client \\notin holders\nensures  no change");
    says(hover, "Release(client) ==");
    says(hover, "writes: `used_counts_holders`");
    assert!(!editor.at("hover", LIB, "spare").to_string().contains("used_counts_holders"));

    for _ in 0..2 {
        assert_eq!(jumps(editor, "definition", LIB, "evict_lowest"), [format!("{TLA}: EvictLowest")]);
        assert_eq!(jumps(editor, "definition", TLA, "EvictLowest"), ["src/lib.rs: evict_lowest"]);
        std::fs::remove_dir_all(package.root.join("target")).unwrap();
    }
}
