//! The two ways to script an agent: by hand-off, and as a command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::project::{Project, Ran, repository};

/// `crate/` has no annotations, and `N/` holds the files of the answer to task N.
pub(crate) fn script() -> PathBuf {
    repository().join("tests/agent/script")
}

pub(crate) fn scripted(file: &str) -> String {
    fs::read_to_string(script().join(file)).unwrap()
}

pub(crate) fn till() -> Project {
    let project = Project::empty();
    project
        .write("Cargo.toml", &scripted("crate/Cargo.toml"))
        .write("src/lib.rs", &scripted("crate/src/lib.rs"));
    project
}

impl Project {
    pub(crate) fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@invalid", "-c", "commit.gpgsign=false"]);
        self.run(git.args(args)).exits(0).stdout
    }

    pub(crate) fn commit(&self, subject: &str) {
        if !self.root.join(".git").exists() {
            self.write(".gitignore", "/target\n/Cargo.lock\n").git(&["init", "--quiet"]);
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", subject]);
    }

    /// Makes a shell script the agent. It finds the task's first line in `$task` and its number in `$number`.
    pub(crate) fn use_command(&self, body: &str, more_settings: &str) {
        let (program, calls) = (self.root.join("target/agent.sh"), self.root.join("target/calls"));
        let start = format!(
            "set -e\ntask=$(head -n 1 \"$SPECULA_PROMPT_FILE\")\nnumber=$(echo \"$task\" | cut -d ' ' -f 3)\n\
             echo \"$task\" >> {calls:?}\nhome={:?}\n",
            self.root
        );
        self.write("target/agent.sh", &(start + body));
        self.write(
            "specula/specula.toml",
            &format!("[agent]\ncommand = [\"sh\", {program:?}]\n{more_settings}"),
        );
    }

    /// The first lines of the prompts since this was last called.
    pub(crate) fn take_calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.root.join("target/calls")).unwrap_or_default();
        self.write("target/calls", "");
        calls.lines().map(str::to_owned).collect()
    }
}

/// A run in hand-off mode.
pub(crate) struct HandOff {
    pub(crate) project: Project,
    pub(crate) copy: Project,
}

impl HandOff {
    pub(crate) fn start(project: Project, flags: &[&str]) -> HandOff {
        let started = project.specula(&[&["run", "--agent", "external", "--format", "json"], flags].concat());
        let copy = Project { root: started.exits(0).json()["folder"].as_str().unwrap().into() };
        HandOff { project, copy }
    }

    /// The open task's text, which must have this title.
    #[track_caller]
    pub(crate) fn task(&self, title: &str) -> String {
        let text = self.project.specula(&["task", "next"]).exits(0).stdout;
        assert!(text.lines().next().unwrap().ends_with(title), "{text}");
        text
    }

    pub(crate) fn answer(&self, text: &str) -> &Self {
        self.copy.write(".specula/answer.toml", text);
        self
    }

    /// Puts in the script's files for a task.
    pub(crate) fn follow(&self, number: u32) -> &Self {
        let from = script().join(number.to_string());
        let to = if from.join("answer.toml").exists() { Path::new(".specula") } else { Path::new(".") };
        self.copy.run(Command::new("cp").arg("-R").arg(from.join(".")).arg(to)).exits(0);
        self
    }

    /// From inside the copy, as an agent would.
    pub(crate) fn submit(&self) -> Ran {
        self.copy.specula(&["task", "submit"])
    }

    #[track_caller]
    pub(crate) fn is_accepted(&self) {
        self.submit().exits(0).says("accepted\n");
    }

    /// The answer must be refused with this code, and with advice that has these words.
    #[track_caller]
    pub(crate) fn is_refused(&self, code: &str, advice: &str) -> Ran {
        self.submit().exits(1).says("not accepted:").says(&format!("error[{code}]")).says(advice)
    }

    #[track_caller]
    pub(crate) fn outcome(&self, code: i32) -> Value {
        self.project.specula(&["run", "--resume", "--format", "json"]).exits(code).json()
    }
}
