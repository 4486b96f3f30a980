//! Stage 3: TLA+ for what cannot be derived, and for written parts whose code has changed.

use std::collections::BTreeSet;

use specula_check::Subject;
use specula_check::report::{Fallible, Verdict};
use specula_derive::{Outcome, StepPath, fingerprint, written_name};

use super::trial::{Gap, Tolerated, Trial};
use super::{Job, Judged, Submission, is_open, listed, shortened, shown, since};
use crate::answer::none_of;
use crate::prompts::fenced;
use crate::run::Run;
use crate::run::record::Task;

pub(super) fn next(run: &Run<'_>) -> Option<Task> {
    let checked = &run.record.progress.checked;
    let open = || checked.gaps.iter().filter(|gap| is_open(run, &gap.key()));
    let gap = open().min_by_key(|gap| !gap.is_stale())?;
    let function = &gap.function;
    let title = match gap.is_stale() {
        true => format!("bring the written part for `{function}` up to date"),
        false => format!("model `{function}`"),
    };
    let mut problems = checked.gaps_of(function);
    problems.extend(
        checked
            .open_problems(run)
            .filter(|it| gap.is_stale() && it.verdict == Verdict::Disagreement)
            .cloned(),
    );
    let mut facts =
        format!("The check says:\n\n{}{}", shown(run, &run.sources(), &problems), about(run, function));
    let others: BTreeSet<_> =
        open().filter(|it| it.function != *function && !it.is_stale()).map(|it| &it.function).collect();
    if !others.is_empty() {
        let names = listed(others.into_iter().map(|name| format!("`{name}`")));
        facts += &format!(
            "\nThese have holes too, and get tasks of their own unless your answer closes them:\n\n{names}"
        );
    }
    Some(Task::new(Job::Write(function.clone()), title, facts + &since::change(run), vec![gap.key()]))
}

fn path_in_words(step: &str, path: &StepPath) -> String {
    let outcome = match &path.outcome {
        Outcome::Hole(reason) => format!("HOLE: {reason}"),
        Outcome::Panics(message) => format!("panics: {message}"),
        Outcome::Returns(_) => format!("ensures {}", path.ensures.join(" /\\ ")),
    };
    let condition = if path.requires.is_empty() { "TRUE".to_owned() } else { path.requires.join(" /\\ ") };
    format!("{step}, to line {}: requires {condition}; {outcome}\n", path.location.line())
}

/// What an author of its operator needs: the hash, and the paths that were derived.
pub(super) fn about(run: &Run<'_>, name: &str) -> String {
    let described: Fallible<String> = run.bench.read(&run.record.progress.edits, |package, index| {
        let Some(function) = index.functions.iter().find(|it| written_name(it) == name) else {
            return Ok(String::new());
        };
        let is_inside = |path: &StepPath| {
            let at = &path.location;
            index.function_at(&at.file, at.line()).is_some_and(|it| written_name(it) == name)
        };
        let subjects = Subject::discover(package, index)?;
        let models =
            subjects.iter().filter(|it| it.written().is_none()).flat_map(|it| it.derive_all(package, index));
        let steps =
            models.flatten().flat_map(|model| model.steps).filter(|step| step.paths.iter().any(is_inside));
        let paths: String = steps
            .flat_map(|step| step.paths.iter().map(|it| path_in_words(&step.name, it)).collect::<Vec<_>>())
            .collect();
        let paths = match paths.is_empty() {
            true => paths,
            false => {
                format!("\nThe paths that were derived:\n\n{}", fenced("text", &shortened(&paths, 8_000)))
            }
        };
        let (place, hash) =
            (package.project.locator.source(&function.location), fingerprint(index, function));
        Ok(format!(
            "\n`{name}` is at {place}. As it stands, a written part for it has `hash = \"{hash}\"`.\n{paths}"
        ))
    });
    // The check has reported what keeps the source from being read.
    described.unwrap_or_default()
}

pub(super) fn accept(run: &mut Run<'_>, function: &str, submission: &Submission) -> Judged {
    let trial = Trial::of(run, submission, Tolerated::Holes, None)?;
    let mut problems = trial.checked.gaps_of(function);
    // A new hash alone must not do, unless another stale part can be to blame.
    let is_stale = |gap: &Gap, is_own: bool| {
        gap.is_stale() && is_open(run, &gap.key()) && (gap.function == function) == is_own
    };
    let was_stale = run.record.progress.checked.gaps.iter().any(|gap| is_stale(gap, true));
    if was_stale && !trial.checked.gaps.iter().any(|gap| is_stale(gap, false)) {
        problems.extend(
            trial.checked.open_problems(run).filter(|it| it.verdict == Verdict::Disagreement).cloned(),
        );
    }
    none_of(problems)?;
    trial.keep(run);
    Ok(())
}
