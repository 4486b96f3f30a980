//! The texts for agents: a guide for each kind of task, the rules, and the manual.

use std::path::{Path, PathBuf};

use specula_check::files;
use specula_check::report::Problem;

use crate::desk;
use crate::guards::Scope;
use crate::run::Run;

pub(crate) struct Guide {
    name: &'static str,
    /// When a skill applies.
    purpose: &'static str,
    text: &'static str,
}

macro_rules! guides {
    ($($constant:ident $name:literal $purpose:literal)*) => {
        $(pub(crate) const $constant: Guide =
            Guide { name: $name, purpose: $purpose, text: include_str!(concat!("../prompts/", $name, ".md")) };)*
        const GUIDES: &[Guide] = &[$($constant),*];
    };
}

guides! {
    ANALYSE "analyse" "Find the invariants and risky scenarios of a Rust crate, with evidence"
    INSTRUMENT "instrument" "Annotate Rust code and write a driver"
    MODEL "model" "Write TLA+ for Rust code that cannot be derived, or that has changed"
    CONFORM "conform" "Make a model, its driver and the Rust code agree"
    DECIDE "decide" "Decide whether a violation is the fault of the code, the model, the invariant or the driver"
    HUNT "hunt" "Write scenarios that aim the search at one risk"
    REPRODUCE "reproduce" "Extend a driver until a suspected bug fails on the real code"
    REVIEW "review" "Try to break the result of a run, and rate its findings"
}

const EDITING: &str = include_str!("../prompts/editing.md");
const RULES: &str = include_str!("../prompts/rules.md");
const PIPELINE: Guide = Guide {
    name: "run",
    purpose: "Hunt for concurrency and protocol bugs in a Rust crate, task by task",
    text: include_str!("../prompts/run.md"),
};

macro_rules! manual {
    ($($page:literal)*) => { &[$((concat!($page, ".md"), include_str!(concat!("../manual/", $page, ".md")))),*] };
}

pub(crate) const MANUAL: &[(&str, &str)] = manual!("annotations" "drivers" "check" "derivation" "models" "scenarios" "trace-tools" "tla-modules"
        "traces" "gate" "incremental" "strength" "mutate" "ci" "tlc" "tla-checker" "tla-tools");

/// Text that is not ours, in a fence that it cannot close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|it| it != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

fn heading(run: &Run<'_>) -> String {
    let stage = run.record.task.iter().map(|task| task.job.stage().to_string()).collect::<String>();
    format!("# Task {} ({stage})", run.record.progress.log.len() + 1)
}

/// The open task, for someone who knows nothing else.
pub(crate) fn briefing(run: &Run<'_>) -> String {
    let (Some(task), origin) = (&run.record.task, &run.record.origin) else { return String::new() };
    let flags = origin.flags().split_off(2).iter().map(|flag| format!(" {flag}")).collect::<String>();
    let mut parts = vec![
        format!("{}: {}", heading(run), task.title),
        format!(
            "You work on the Rust package `{}` with `cargo specula`, a model checker that hands back each bug as a \
             failing test. Work only in this private copy:\n\n- the copy: {}\n- the package, where commands run and \
             paths start: {}\n- your answer: {}",
            origin.package,
            run.work().display(),
            run.work().join(&origin.folder).display(),
            run.work().join(".specula/answer.toml").display(),
        ),
    ];
    parts.extend((!flags.is_empty()).then(|| format!("Give every `cargo` command these flags:{flags}")));
    parts.extend(run.guidance.iter().map(|text| format!("## Guidance from the user\n\n{text}")));
    parts.push(format!("## This task\n\n{}", task.facts));
    parts.extend(task.job.guides().iter().map(|guide| guide.text.to_owned()));
    parts.extend((task.job.scope() == Scope::Checks).then(|| EDITING.to_owned()));
    parts.push(RULES.to_owned());
    parts
        .extend(task.refusal.iter().map(|text| format!("## Why the last answer was not accepted\n\n{text}")));
    run.bench.secrets.redact(&parts.iter().map(|part| format!("{}\n\n", part.trim_end())).collect::<String>())
}

pub(crate) fn task(run: &Run<'_>, is_handed_off: bool) -> String {
    let ending = match is_handed_off {
        true => {
            "run `cargo specula task submit`, in the copy or in the project. It reruns the check, which can take minutes, and says \
                 whether the answer is accepted. This text is also in .specula/task.md."
        }
        false => {
            "end your turn. We then rerun the check, and come back to you if the answer is not accepted."
        }
    };
    format!("{}When you are done, {ending}\n", briefing(run))
}

/// For an agent that remembers the task.
pub(crate) fn reminder(run: &Run<'_>) -> Option<String> {
    let refusal = run.record.task.as_ref()?.refusal.as_ref()?;
    Some(format!(
        "{} is not accepted yet\n\n{refusal}\nYour files are as you left them. Mend this, and end your turn. The same \
         failure twice ends the task. The task is in .specula/task.md.\n",
        heading(run)
    ))
}

/// The files of the project's past that lie on the desk, in words.
pub(crate) fn sources(run: &Run<'_>) -> String {
    let known = [
        ("history.txt", "the commits, headed by the files that were fixed most often"),
        ("fixes.patch", "the diffs of the commits that look like fixes"),
        ("issues.json", "the issues and pull requests"),
    ];
    let is_there =
        |name: &str| run.folder.join(desk::FOLDER).join(name).metadata().is_ok_and(|it| it.len() > 0);
    let lines = known
        .iter()
        .filter(|(name, _)| is_there(name))
        .map(|(name, what)| format!("- .specula/{name}: {what}\n"));
    let issues = if is_there("issues.json") {
        ""
    } else {
        "\nThere are no issues or pull requests to read or cite.\n"
    };
    match lines.collect::<String>() {
        none if none.is_empty() => {
            "There is no git history and there are no issues: cite files.\n".to_owned()
        }
        lines => format!("Beside the package's files you have, at the top of the copy:\n\n{lines}{issues}"),
    }
}

/// Writes each guide as a skill: a folder with a `SKILL.md`. The first has the manual, to which the others refer.
pub fn install_skills(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let manual = folder.join(format!("specula-{}/manual", PIPELINE.name));
    MANUAL.iter().try_for_each(|(name, text)| files::write(&manual.join(name), text))?;
    let install = |Guide { name, purpose, text }: &Guide| {
        let path = folder.join(format!("specula-{name}/SKILL.md"));
        let text = text.replace(".specula/manual/", &format!("../specula-{}/manual/", PIPELINE.name));
        let front =
            format!("---\nname: specula-{name}\ndescription: {purpose}, with `cargo specula`.\n---\n");
        files::write(&path, &format!("{front}\n{text}")).map(|()| path)
    };
    [&PIPELINE].into_iter().chain(GUIDES).map(install).collect()
}
