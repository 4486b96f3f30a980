//! Changes to small projects in git, judged by their source alone. Nothing is built.

mod drivers;
mod history;
mod invariants;
mod models;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::report::Problem;
use crate::{Options, Project, Report, Selection};

/// A file, a text in it, and what replaces that. An empty text stands for the whole file.
type Edit<'a> = (&'a str, &'a str, &'a str);

struct Repository {
    _folder: tempfile::TempDir,
    root: PathBuf,
}

const LIB: &str = "src/lib.rs";

fn manifest(name: &str) -> String {
    format!(
        "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\nspecula = \"0.1\"\n"
    )
}

impl Repository {
    fn of(files: &[(&str, &str)]) -> Repository {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository { root: folder.path().canonicalize().unwrap(), _folder: folder };
        repository.git(&["init", "--quiet", "--initial-branch", "main"]);
        repository.edit(&[("Cargo.toml", "", &manifest("demo")), (".gitignore", "", "target")]);
        files.iter().for_each(|(file, text)| repository.edit(&[(file, "", text)]));
        repository.commit();
        repository
    }

    fn of_example(name: &str, files: &[&str]) -> Repository {
        let home = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name);
        let texts: Vec<_> = files.iter().map(|file| fs::read_to_string(home.join(file)).unwrap()).collect();
        let (manifest, files) = (manifest(name), files.iter().copied().zip(texts.iter().map(String::as_str)));
        Repository::of(&files.chain([("Cargo.toml", manifest.as_str())]).collect::<Vec<_>>())
    }

    fn git(&self, arguments: &[&str]) {
        let mut command = Command::new("git");
        command.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]);
        let output = command.args(arguments).current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "change"]);
    }

    #[track_caller]
    fn edit(&self, edits: &[Edit<'_>]) {
        for (file, from, to) in edits {
            let path = self.root.join(file);
            let text = fs::read_to_string(&path).unwrap_or_default();
            assert!(text.contains(from), "no {from:?} in {file}");
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, if from.is_empty() { (*to).to_owned() } else { text.replace(from, to) }).unwrap();
        }
    }

    fn problems(&self, since: Option<&str>) -> Vec<Problem> {
        let selection =
            Selection { manifest_path: Some(self.root.join("Cargo.toml")), ..Selection::default() };
        let (mut project, mut report) = (Project::open(selection).unwrap(), Report::default());
        project.metadata.target_directory = self.root.join("target").to_str().unwrap().into();
        super::judge(&project, &Options { since, ..Options::default() }, &mut report);
        report.problems
    }

    /// The edits give one problem for each of `expected`, which has a part of its message. They are then undone.
    #[track_caller]
    fn expect(&self, edits: &[Edit<'_>], expected: &[&str]) {
        self.edit(edits);
        let problems = self.problems(None);
        let found: Vec<_> = problems.iter().map(|it| format!("{} {:?}", it.message, it.notes)).collect();
        let is_as_expected = found.len() == expected.len()
            && problems.iter().all(|it| it.code == "weakened")
            && expected.iter().all(|part| found.iter().any(|message| message.contains(part)));
        assert!(is_as_expected, "{edits:?}\nexpected {expected:#?}\nfound {found:#?}");
        self.git(&["reset", "--quiet", "--hard"]);
        self.git(&["clean", "--quiet", "-fd"]);
    }
}

const QUOTA: &str = r#"
use std::collections::BTreeSet;

const LIMIT: u8 = 2;

#[specula::state]
#[derive(Default)]
pub struct Quota {
    used: u8,
    holders: BTreeSet<u8>,
    is_open: bool,
}

impl Quota {
    #[specula::action(client in 0..3)]
    pub fn acquire(&mut self, client: u8) {
        if self.used < 2 && self.holders.insert(client) {
            self.used += 1;
        }
    }

    #[specula::action]
    pub fn toggle(&mut self) {
        self.is_open = !self.is_open;
    }

    fn is_balanced(&self) -> bool {
        usize::from(self.used) == self.holders.len()
    }

    #[specula::invariant]
    fn counts_its_holders(&self) -> bool {
        self.is_balanced()
    }

    #[specula::invariant]
    fn stays_small(&self) -> bool {
        self.used <= LIMIT
    }
}
"#;
