//! Runs that only catch up with a change: all that the change did not cause is closed from the start.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;
use quote::ToTokens;
use specula_check::git::{Commit, Repository};
use specula_check::report::{Fallible, Location, Origin, Problem, Verdict};
use specula_check::{Report, Subject};
use specula_derive::written_name;
use specula_source::index::{Function, Index, Role};
use specula_source::points::{Point, PointKind};
use specula_trace::same_name;
use syn::visit::{self, Visit};

use super::trial::{Checked, finding_key, problem_key};
use super::{baseline, shortened};
use crate::copies::{commit_all, git};
use crate::prompts::fenced;
use crate::run::Run;
use crate::{desk, files};

const DIFF: &str = "change.patch";

pub(super) fn prepare(run: &mut Run<'_>, reference: &str) -> Fallible<()> {
    let repository = Repository::containing(run.project.locator.root())?;
    let repository =
        repository.ok_or_else(|| Problem::error("no-base", "`--since` needs a git repository"))?;
    let base = repository.merge_base(reference)?;
    let package = run.project.packages()?.remove(0);
    let (index, uses_specula) = (package.index(&package.features())?, package.uses_specula());
    let changed = changed_functions(&repository, &base, &index)?;
    let unmarked = changed.iter().filter(|it| is_unwatched(&index, it) && synchronises(&index, it));
    run.record.progress.unmarked = unmarked.map(|function| written_name(function)).collect();

    let mut wanted = BTreeSet::new();
    if uses_specula {
        baseline::check(run, &["--since", base.as_str()])?;
        let checked = &run.record.progress.checked;
        let is_changed = |name: &str| changed.iter().any(|function| written_name(function) == name);
        let gaps = checked.gaps.iter().filter(|gap| gap.is_stale() || is_changed(&gap.function));
        wanted.extend(gaps.map(|gap| gap.key()));
        if checked.report.models.iter().any(|model| model.origin != Origin::Derived) {
            wanted.extend(keys(checked, |verdict, _| verdict == Verdict::Disagreement));
        }
    } else {
        let not_covered = vec![format!("`{}` does not use specula", run.record.origin.package)];
        run.record.progress.checked.report =
            Report { verdict: Verdict::Passed, not_covered, ..Report::default() };
    }
    // Answers are held against a full check, so that is what must be known.
    if !wanted.is_empty() || !run.record.progress.unmarked.is_empty() {
        store_diff(run, &base)?;
        if uses_specula { baseline::check(run, &[]) } else { baseline::set_up(run) }?;
    }
    close_all_but(run, &wanted);
    Ok(())
}

pub(super) fn prepare_model(run: &mut Run<'_>, name: &str) -> Fallible<()> {
    let places = run.bench.read(&run.record.progress.edits, |package, index| {
        let (subjects, locator) = (Subject::discover(package, index)?, &package.project.locator);
        let Some(subject) = subjects.iter().find(|subject| same_name(&subject.name, name)) else {
            let known: Vec<_> = subjects.iter().map(|subject| subject.name.as_str()).collect();
            let problem = Problem::error("usage", format!("there is no model `{name}`"));
            return Err(problem.note(format!("there are: {}", known.join(", "))).into());
        };
        // What lies in no other model's folder or functions may be this one's.
        let others = subjects.iter().filter(|other| other.name != subject.name);
        let folders =
            others.clone().flat_map(|it| &it.folder).map(|it| (locator.relative(it) + "/", 0..=usize::MAX));
        let functions = others.flat_map(|other| other.functions(index));
        let functions =
            functions.map(|it| (locator.relative(&it.location.file), it.location.line()..=it.last_line));
        Ok(folders.chain(functions).collect::<Vec<_>>())
    })?;
    let is_own = |place: Option<&Location>| {
        place.is_none_or(|at| {
            !places.iter().any(|(file, lines)| at.file.starts_with(file) && lines.contains(&at.line))
        })
    };
    if let Some(repository) = Repository::containing(run.project.locator.root())? {
        repository.last_commit()?.iter().try_for_each(|last| store_diff(run, last))?;
    }
    baseline::check(run, &[])?;
    let checked = &run.record.progress.checked;
    let mut wanted = keys(checked, |verdict, place| verdict != Verdict::Violation && is_own(place));
    wanted
        .extend(checked.gaps.iter().filter(|gap| is_own(gap.problem.location.as_ref())).map(|gap| gap.key()));
    close_all_but(run, &wanted);
    Ok(())
}

fn keys(checked: &Checked, is_wanted: impl Fn(Verdict, Option<&Location>) -> bool) -> BTreeSet<String> {
    let problems = checked.report.problems.iter().filter(|it| is_wanted(it.verdict, it.location.as_ref()));
    let findings = checked.report.findings.iter().filter(|it| is_wanted(it.verdict(), Some(&it.location)));
    problems.map(problem_key).chain(findings.map(finding_key)).collect()
}

fn close_all_but(run: &mut Run<'_>, wanted: &BTreeSet<String>) {
    let progress = &mut run.record.progress;
    let all = keys(&progress.checked, |_, _| true)
        .into_iter()
        .chain(progress.checked.gaps.iter().map(|it| it.key()));
    progress.closed = all.filter(|key| !wanted.contains(key)).collect();
}

fn store_diff(run: &Run<'_>, base: &Commit) -> Result<(), Problem> {
    run.bench.show(&run.record.progress.edits)?;
    commit_all(&run.bench.root)?;
    let place = format!("./{}", run.record.origin.folder);
    let diff = git(
        &run.bench.root,
        &["diff-tree", "--patch", base.as_str(), "HEAD", "--", &place, ":!*Cargo.lock"],
    )?;
    files::put(&run.folder.join(desk::FOLDER).join(DIFF), run.bench.secrets.redact(&diff))
}

/// A paragraph with the change that the run is about, if there is one.
pub(super) fn change(run: &Run<'_>) -> String {
    let diff = files::text(&run.folder.join(desk::FOLDER).join(DIFF)).ok().filter(|diff| !diff.is_empty());
    let shown = diff.map(|diff| fenced("diff", &shortened(&diff, 20_000)));
    shown
        .map(|diff| format!("\nThe change that led to this, also in .specula/{DIFF}:\n\n{diff}"))
        .unwrap_or_default()
}

fn squeezed(tokens: &TokenStream) -> String {
    tokens.to_string().split_whitespace().collect()
}

/// Shipped functions whose tokens are new. Layout, comments and a move to another file change nothing.
fn changed_functions<'i>(
    repository: &Repository,
    base: &Commit,
    index: &'i Index,
) -> Fallible<Vec<&'i Function>> {
    let (changes, mut old) = (repository.changes_since(base)?, String::new());
    for file in
        changes.iter().flat_map(|it| &it.before).filter(|it| it.extension().is_some_and(|end| end == "rs"))
    {
        let text =
            String::from_utf8_lossy(&repository.read(base, file)?.unwrap_or_default()).replace("\r\n", "\n");
        old.extend(specula_source::file::tokens(&text).iter().map(squeezed));
    }
    let is_changed = |function: &&Function| {
        let body = squeezed(&function.body.to_token_stream());
        let is_its_own = |(at, _): (usize, &str)| {
            old[..at]
                .rsplit_once(&format!("fn{}", function.name))
                .is_some_and(|(_, between)| !between.contains('{'))
        };
        !index.modules[function.module].is_test
            && changes.iter().any(|change| change.after.as_ref() == Some(&function.location.file))
            && !old.match_indices(&body).any(is_its_own)
    };
    Ok(index.functions.iter().filter(is_changed).collect())
}

/// It has no mark, and is no part of an action of its own type.
pub(super) fn is_unwatched(index: &Index, function: &Function) -> bool {
    let is_part = index.functions.iter().any(|caller| {
        matches!(caller.role, Role::Action(_))
            && (function.owner.is_none() || caller.owner == function.owner)
            && caller.callees.contains(&function.name)
    });
    matches!(function.role, Role::Unmarked) && function.steps.is_empty() && !is_part
}

/// An await alone shares nothing. `read`, `write`, `send` and `recv` count where the file has what they could be of.
fn synchronises(index: &Index, function: &Function) -> bool {
    struct Points(Vec<Point>);
    impl Visit<'_> for Points {
        fn visit_expr(&mut self, expression: &syn::Expr) {
            self.0.extend(Point::of(expression));
            visit::visit_expr(self, expression);
        }
    }
    let mut points = Points(Vec::new());
    points.visit_block(&function.body);
    let file = index.sources.get(&function.location.file).map_or("", String::as_str);
    let names = |words: &[&str]| words.iter().any(|word| file.contains(word));
    points.0.iter().any(|point| match point.kind {
        PointKind::Await => false,
        PointKind::Notify | PointKind::Spawn => true,
        PointKind::Read | PointKind::Write => names(&["RwLock"]),
        PointKind::Wait => names(&["Condvar"]),
        PointKind::Channel => names(&["mpsc", "oneshot", "Sender", "Receiver", "Semaphore"]),
        PointKind::Lock | PointKind::TryLock | PointKind::Atomic(_) => point.is_certain,
    })
}
