//! Finding files, and reading them however they were saved.

use std::fs;
use std::path::{Path, PathBuf};

use specula_tla::{Loader, Position, Spec, parse_module};

use crate::first_error;

fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
fn encodings_and_line_ends_read_like_a_clean_file() {
    let clean = "---- MODULE M ----\n\\* café\nA ==\n        /\\ \"é\" (* ü *)\n        /\\ \\/ 1\n           \\/ 2\nB == A\n====\n";
    let variants: [Vec<u8>; 7] = [
        clean.into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}{clean}").into(),
        clean.replacen("        ", "\t", 1).into(),
        clean.chars().map(|character| character as u8).collect(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let path = folder("encodings").join("M.tla");
    let read = variants.map(|bytes| {
        fs::write(&path, bytes).unwrap();
        let spec = Loader::new().load(&path).unwrap();
        let span = spec[spec.lookup("B").unwrap()].expr().unwrap().span;
        assert_eq!(spec.sources.start(span), Position { line: 7, column: 6 });
        assert_eq!(spec.sources.file(span.file).line_text(7), "B == A");
        parse_module(&spec.sources, span.file).unwrap()
    });
    assert!(read.iter().all(|module| *module == read[0]));
}

#[test]
fn modules_come_from_memory_then_the_root_folder_then_the_search_path() {
    let (home, library) = (folder("search/home"), folder("search/library"));
    let text = |name: &str, body: &str| format!("---- MODULE {name} ----\n{body}\n====\n");
    let root = home.join("Root.tla");
    fs::write(
        &root,
        text("Root", "EXTENDS Near, Far, After, Graphs, Naturals") + &text("After", "InRootFile == 1"),
    )
    .unwrap();
    fs::write(home.join("Near.tla"), text("Near", "Saved == 1")).unwrap();
    fs::write(home.join("Graphs.tla"), text("Graphs", "OwnGraphs == 1")).unwrap();
    fs::write(home.join("Naturals.tla"), text("Naturals", "OwnNaturals == 1")).unwrap();
    fs::write(library.join("Near.tla"), text("Near", "Shadowed == 1")).unwrap();
    fs::write(library.join("Far.tla"), text("Far", "InLibrary == 1")).unwrap();
    let written = |spec: Spec| {
        let defs = spec.visible_defs().into_iter().filter(|def| spec[*def].expr().is_some());
        defs.map(|def| spec[def].full_name()).collect::<Vec<_>>()
    };

    assert_eq!(first_error(Loader::new().load(&root)), "Far: cannot find the module `Far`");
    let loader = Loader::new().search_path(&library);
    assert_eq!(written(loader.load(&root).unwrap()), ["Saved", "InLibrary", "InRootFile", "OwnGraphs"]);
    let loader = loader.overlay(home.join("Near.tla"), text("Near", "Unsaved == 1"));
    assert_eq!(written(loader.load(&root).unwrap())[0], "Unsaved");
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    assert!(
        first_error(Loader::new().load(Path::new("no/such.tla"))).starts_with(": cannot read no/such.tla: ")
    );
}
