//! Stage 7: someone with no memory of the work tries to break it, and rates each bug.

use serde::{Deserialize, Serialize};
use specula_check::report::{Finding, Problem, Verdict};

use super::{Job, Judged, Submission, close, is_open, listed, refuse, shortened, shown_finding};
use crate::answer::{Claim, invalid, is_blank, none_of};
use crate::copies::{self, Edits};
use crate::files;
use crate::prompts::fenced;
use crate::run::record::Task;
use crate::run::{Goal, Run};

const KEY: &str = "review";

/// A defect that the reviewer alleges. Its test is not in the patch, since a failing test would stop every check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TriedClaim {
    pub statement: String,
    /// It failed when we ran it. Without one, the claim is unconfirmed.
    pub command: Option<String>,
}

fn bugs<'r>(run: &'r Run<'_>) -> impl Iterator<Item = &'r Finding> {
    run.record
        .progress
        .checked
        .report
        .findings
        .iter()
        .filter(|finding| finding.verdict() == Verdict::Violation)
}

pub(super) fn next(run: &Run<'_>) -> Option<Task> {
    let progress = &run.record.progress;
    if !is_open(run, KEY) || (run.record.goal != Goal::Whole && progress.decisions.is_empty()) {
        return None;
    }
    let patch =
        copies::patch(&run.bench.original, &progress.edits, &run.record.relocations).unwrap_or_default();
    let mut facts = format!(
        "This task is for someone who has not done the earlier ones; if you have, give it to a fresh agent if you \
         can.\n\nThe work to review, which is applied in the copy:\n\n{}",
        fenced("diff", &shortened(&patch, 40_000))
    );
    for finding in bugs(run) {
        let reason =
            progress.decisions.get(&finding.id).and_then(|it| it.reason.as_deref()).unwrap_or("nothing");
        facts += &format!(
            "\n### Finding `{}`\n\n{}\nThe author says: {reason}\n",
            finding.id,
            shown_finding(run, finding)
        );
    }
    if bugs(run).next().is_none() {
        facts += "\nNo bug was reproduced, so there is no `[[reviews]]` to write. Ask what the check could have missed.\n";
    }
    if !progress.suspects.is_empty() {
        facts +=
            &format!("\n### What became of the suspects\n\n{}", listed(progress.suspects.iter().cloned()));
    }
    let weakenings = progress.weakenings.iter().map(|it| format!("{}: {}", it.message, it.reason));
    let known = [&progress.open, &progress.remarks, &progress.checked.report.not_covered];
    let gaps = listed(weakenings.chain(known.into_iter().flatten().cloned()));
    facts += &format!("\n### What was weakened, dropped or not covered\n\n{gaps}");
    Some(Task::new(Job::Review, "try to break the result", facts, vec![KEY.to_owned()]))
}

pub(super) fn accept(run: &mut Run<'_>, Submission { answer, edits }: Submission) -> Judged {
    let mut problems = Vec::new();
    if is_blank(answer.summary.as_deref()) {
        problems.push(invalid("there is no `summary`", "say what you tried, and what came of it"));
    }
    for finding in bugs(run) {
        let own: Vec<_> = answer.reviews.iter().filter(|review| review.finding == finding.id).collect();
        if !matches!(own[..], [one] if !is_blank(Some(&one.reason))) {
            problems.push(invalid(
                format!("`{}` needs one entry of `[[reviews]]`", finding.id),
                "give it a `reason` too",
            ));
        }
    }
    for review in
        answer.reviews.iter().filter(|review| !bugs(run).any(|finding| finding.id == review.finding))
    {
        let message = format!("`{}` is no reproduced finding", review.finding);
        problems.push(invalid(message, "a defect of your own goes under `[[claims]]`"));
    }
    none_of(problems)?;
    let claims = answer.claims.iter().map(|claim| tried(run, claim, &edits)).collect::<Judged<_>>()?;
    (run.record.progress.claims, run.record.progress.review) = (claims, Some(answer));
    close(run, KEY);
    Ok(())
}

fn tried(run: &Run<'_>, Claim { statement, test }: &Claim, edits: &Edits) -> Judged<TriedClaim> {
    let Some(test) = test else { return Ok(TriedClaim { statement: statement.clone(), command: None }) };
    let (origin, name) = (&run.record.origin, test.trim_start_matches("tests/").trim_end_matches(".rs"));
    let file = format!("{}tests/{name}.rs", origin.folder);
    let is_new = !run.record.progress.edits.contains_key(&file) && !name.starts_with('-');
    let Some(text) = edits.get(&file).and_then(Option::as_ref).filter(|_| is_new) else {
        return refuse(invalid(
            format!("`{test}` is no new file in `tests/`"),
            "write it, or leave `test` out",
        ));
    };
    let mend = "a claim's test must build, and fail because of the defect. Without `test`, the claim is reported as unconfirmed";
    (run.host.progress)(&format!("running the test {name}"));
    let declaration = declare(run, name, edits)?;
    let built = run.bench.test(&["--test", name, "--no-run"])?;
    if !built.succeeded {
        return refuse(
            Problem::error("claim", format!("`{test}` does not build")).output(built.stderr).help(mend),
        );
    }
    if run.bench.test(&["--test", name])?.succeeded {
        return refuse(Problem::error("claim", format!("`{test}` passes")).help(mend));
    }
    let kept = run.folder.join("claims").join(format!("{name}.rs"));
    files::put(&kept, text)?;
    let place = file.strip_prefix(&origin.workspace).unwrap_or(&file);
    let quoted = |words: &[&str]| shlex::try_join(words.iter().copied()).unwrap_or_default();
    let (copy, flags) = (quoted(&[&kept.to_string_lossy(), place]), origin.flags());
    let flags = quoted(&flags.iter().map(String::as_str).chain(["--test", name]).collect::<Vec<_>>());
    let declare = declaration.map_or(String::new(), |(manifest, entry)| {
        let manifest = manifest.strip_prefix(&origin.workspace).unwrap_or(&manifest);
        let lines: Vec<_> = entry.lines().collect();
        format!(" && printf '%s\\n' {} >> {}", quoted(&lines), quoted(&[manifest]))
    });
    let command = format!("cp {copy}{declare} && cargo test {flags}");
    Ok(TriedClaim { statement: statement.clone(), command: Some(command) })
}

/// Puts the edits on the bench. Where Cargo does not discover the test `name`, this declares it there, and gives
/// the manifest with what was added to it.
fn declare(run: &Run<'_>, name: &str, edits: &Edits) -> Judged<Option<(String, String)>> {
    let is_known = run.bench.read(edits, |package, _| {
        Ok(package.cargo.targets.iter().any(|target| target.is_test() && target.name == name))
    });
    // What is wrong with a test that cannot be read, Cargo says best.
    if is_known.unwrap_or(true) {
        return Ok(None);
    }
    let manifest = format!("{}Cargo.toml", run.record.origin.folder);
    let (path, entry) =
        (run.bench.root.join(&manifest), format!("\n[[test]]\nname = {}\n", toml_edit::Value::from(name)));
    files::put(&path, files::text(&path)? + &entry)?;
    Ok(Some((manifest, entry)))
}
