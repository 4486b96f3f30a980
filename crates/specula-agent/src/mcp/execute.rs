//! Does a tool's job, and words the outcome for a model.

use std::io::{self, Read, Seek};
use std::path::{MAIN_SEPARATOR, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Config;
use super::tools::Job;
use crate::adapters::family::Family;

const LONGEST: u64 = 16 << 20;

/// Our messages name commands, and a model has the tools instead.
const COMMANDS: [(&str, &str); 5] = [
    ("run `cargo specula check`", "call the tool `check`"),
    ("`cargo specula trace list`", "the tool `inspect`, with no arguments"),
    ("cargo specula explain ", "the tool `inspect`, with finding = "),
    ("`cargo specula paths`", "the tool `paths`"),
    ("`--model NAME` or `--spec MODULE`", "the parameter `model`"),
];

/// By exit code. They lead the answer, since a report has its verdict at the end, perhaps pages later.
const VERDICTS: [&str; 6] = [
    "passed, within the stated bounds.",
    "violation. A property fails on the real code.",
    "error. The check could not run; repair what follows.",
    "disagreement. Model and code differ; the code is the ground truth.",
    "weak. The check proves too little to pass.",
    "incomplete. Something could not be decided.",
];

pub(super) struct Output {
    pub(super) text: String,
    /// The tool could not do its job. A finding is no error.
    pub(super) is_error: bool,
}

pub(super) fn run(config: &Config, job: Job, cancel: &AtomicBool) -> Result<Output, String> {
    let Output { text, is_error } = match job {
        Job::Files { make, remove } => change_files(&make, &remove),
        Job::Run { command: name, flags, operands } => {
            let mut command = Command::new(&config.program);
            command.current_dir(&config.root).arg("specula").args(name.split(' ')).args(flags);
            command.args(config.selection.iter().filter(|_| !name.starts_with("tla ")));
            command.args((!operands.is_empty()).then_some("--")).args(operands);
            config.secrets.withhold(&mut command);
            let (status, text) = capture(&mut command, cancel)
                .map_err(|error| format!("cannot run {}: {error}", config.program.display()))?;
            describe(name, status, &text)
        }
    };
    let text =
        config.secrets.redact(&text).replace(&format!("{}{MAIN_SEPARATOR}", config.root.display()), "");
    Ok(Output { text: COMMANDS.iter().fold(text, |text, (from, to)| text.replace(from, to)), is_error })
}

fn describe(command: &str, status: ExitStatus, text: &str) -> Output {
    let verdict = status.code().and_then(|code| VERDICTS.get(usize::try_from(code).ok()?));
    let text = match (verdict, text.trim_end()) {
        (None, text) => format!("The tool broke down ({status}).\n\n{text}"),
        (Some(verdict), text) if command == "check" => format!("Verdict: {verdict}\n\n{text}"),
        (_, "") => "There is nothing to show.".to_owned(),
        (_, text) => text.to_owned(),
    };
    Output { text, is_error: verdict.is_none() || status.code() == Some(2) }
}

fn capture(command: &mut Command, cancel: &AtomicBool) -> io::Result<(ExitStatus, String)> {
    for styling in ["SPECULA_PROGRESS", "CLICOLOR_FORCE", "GITHUB_ACTIONS"] {
        command.env_remove(styling);
    }
    let mut file = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
    let (mut family, started) = (Family::start(command)?, Instant::now());
    let status = loop {
        if let Some(status) = family.head.try_wait()? {
            break status;
        } else if cancel.load(Ordering::Relaxed) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        std::thread::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(200)),
        );
        family.take_census();
    };
    drop(family);
    let mut bytes = Vec::new();
    file.rewind()?;
    if file.take(LONGEST).read_to_end(&mut bytes)? as u64 == LONGEST {
        // A cut within a line could split a key.
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').unwrap_or_default());
        bytes.extend(b"\n[The rest is cut off.]");
    }
    Ok((status, String::from_utf8_lossy(&bytes).into_owned()))
}

fn change_files(make: &[PathBuf], remove: &[PathBuf]) -> Output {
    let made = make.iter().map(|path| ("made", "make", path, std::fs::create_dir_all(path)));
    let removed = remove.iter().map(|path| {
        let is_folder = path.is_dir() && !path.is_symlink();
        (
            "removed",
            "remove",
            path,
            if is_folder { std::fs::remove_dir(path) } else { std::fs::remove_file(path) },
        )
    });
    let mut output = Output { text: String::new(), is_error: false };
    for (done, verb, path, result) in made.chain(removed) {
        output.is_error |= result.is_err();
        output.text += &match result {
            Ok(()) => format!("{done} {}\n", path.display()),
            Err(error) => format!("cannot {verb} {}: {error}\n", path.display()),
        };
    }
    if output.text.is_empty() {
        output = Output { text: "`files` needs `make_folders` or `remove`".to_owned(), is_error: true };
    }
    output
}
