//! Builds one strict crate in each edition with Cargo: without `record`, and with it leaked by resolver 1.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use specula_trace::{SPOOL_DIR_VARIABLE, merge_spools};

const LIBRARY: &str = include_str!("../fixture/every_edition.rs");
const ONLY_2015: &str = include_str!("../fixture/only_2015.rs");
const EDITIONS: [&str; 4] = ["2015", "2018", "2021", "2024"];
const MAIN: &str = r#"fn main() {
    println!("{:?}", [e2015::run(), e2018::run(), e2021::run(), e2024::run()]);
    e2015::old_style(4, &Ok).unwrap();
}"#;

struct Workspace(PathBuf);

impl Workspace {
    fn new(name: &str, resolver: u8) -> Workspace {
        let workspace = Workspace(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
        let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let specula = format!("[dependencies.specula]\npath = {:?}\n", project.join("crates/specula"));
        let package =
            |name: &str, edition| format!("[package]\nname = \"{name}\"\nedition = \"{edition}\"\n");
        let mut manifest =
            package(name, "2018") + &format!("[workspace]\nresolver = \"{resolver}\"\n[dependencies]\n");
        for edition in EDITIONS {
            workspace.write(
                &format!("e{edition}/Cargo.toml"),
                &(package(&format!("e{edition}"), edition) + &specula),
            );
            let extra = if edition == "2015" { ONLY_2015 } else { "" };
            workspace.write(&format!("e{edition}/src/lib.rs"), &[LIBRARY, extra].concat());
            manifest += &format!("e{edition}.path = \"e{edition}\"\n");
        }
        workspace.write(
            "Cargo.toml",
            &(manifest + &specula.replace("[dep", "[dev-dep") + "features = [\"record\"]\n"),
        );
        workspace.write("Cargo.lock", &fs::read_to_string(project.join("Cargo.lock")).unwrap());
        workspace.write("src/main.rs", MAIN);
        workspace
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn cargo(&self, arguments: &str, recording: Option<&Path>) -> String {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.arg("--offline").args(arguments.split(' ')).current_dir(&self.0).env_remove(SPOOL_DIR_VARIABLE);
        cargo
            .env("CARGO_TARGET_DIR", self.0.join("../builds"))
            .envs(recording.map(|to| (SPOOL_DIR_VARIABLE, to)));
        let output =
            cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn files(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

/// Blanks in place of the annotations, so that every other token keeps its line and column.
fn unannotated(source: &str) -> String {
    let blank = |text: &str| " ".repeat(text.len());
    let line = |line: &str| if line.trim().starts_with("#[specula") { blank(line) } else { line.to_owned() };
    let mut source = source.lines().map(line).collect::<Vec<_>>().join("\n");
    for opening in ["specula::step!(Look,", "specula::choose!(Twice,"] {
        source = source.replace(opening, &(blank(&opening[1..]) + "("));
    }
    assert!(!source.contains("specula::"));
    source
}

#[test]
fn without_record_the_code_is_that_of_the_crate_with_no_annotations() {
    let workspace = Workspace::new("plain", 2);
    workspace.cargo("build -p e2015 -p e2018 -p e2021 -p e2024", None);
    for (edition, level) in [("2015", 0), ("2024", 0), ("2024", 3)] {
        let assembly = |source: &str| {
            workspace.write(&format!("e{edition}/src/lib.rs"), source);
            let options =
                format!("--cap-lints=allow -Copt-level={level} -Ccodegen-units=1 --emit=asm=code.s");
            workspace.cargo(&format!("rustc -p e{edition} -- {options}"), None);
            let code = fs::read_to_string(workspace.0.join("code.s")).unwrap();
            fs::remove_file(workspace.0.join("code.s")).unwrap();
            code
        };
        let annotated = assembly(LIBRARY);
        assert!(annotated.contains("4book") && annotated.contains("6refuse"));
        assert!(annotated == assembly(&unannotated(LIBRARY)), "edition {edition}, opt-level {level}");
    }
}

#[test]
fn a_leaked_feature_records_in_every_edition_but_only_when_asked() {
    let workspace = Workspace::new("leaked", 1);
    let spools = workspace.0.join("spools");
    _ = fs::remove_dir_all(&spools);
    let drops = "[[231, 231, 231], [231, 231, 231], [231, 231, 231], [321, 321, 321]]\n";

    let files = workspace.files();
    assert_eq!(workspace.cargo("run", None), drops);
    assert_eq!(workspace.cargo("run", Some(Path::new(""))), drops);
    assert_eq!(workspace.files(), files);

    assert_eq!(workspace.cargo("run", Some(&spools)), drops);
    let events = merge_spools(&spools).unwrap().remove(0).events;
    let each = [
        "book(count = 2) -> Some(2)",
        "Look -> 0",
        "Twice(Twice = false)",
        "refuse",
        "marked(argument = _) -> 3",
        "unnameable(argument = _)",
    ];
    let expected = [&each.repeat(EDITIONS.len())[..], &["old_style(async = 4, check = _) -> Ok(5)"]].concat();
    assert_eq!(Vec::from_iter(events.iter().map(ToString::to_string)), expected);
    let line = LIBRARY.lines().position(|line| line.contains("fn book")).unwrap() + 1;
    assert_eq!(
        (Path::new(&events[0].site.file), events[0].site.line as usize),
        (Path::new("e2015/src/lib.rs"), line)
    );
}
