//! The check of a whole selection.

mod merge;
mod options;
mod package;
mod parts;

use std::sync::atomic::Ordering;

pub use merge::merge;
pub use options::{Explorer, Options};

pub use crate::cache::Watched;
use crate::cache::{Cache, Change};
use crate::git::Repository;
use crate::report::{Fallible, Shard, ShardOf};
use crate::{Package, Project, Report, files};

/// Tells backup tools, and our own search for inputs, that nothing here is anybody's work.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// Checks the selected packages, and stores the report under `target/specula`.
pub fn check(project: &Project, options: &Options<'_>) -> Report {
    let mut report = Report::default();
    (report.scope.profile, report.scope.since) = (options.profile, options.since.map(str::to_owned));
    if let Err(problems) = check_packages(project, options, &mut report) {
        report.problems.extend(problems);
    }
    report.not_covered.splice(..0, crate::setup::version_warning(project));
    if options.cancel.load(Ordering::Relaxed) {
        report.problems.retain(|problem| problem.code != "interrupted");
        report.problems.push(crate::process::interrupted());
    } else {
        crate::gate::judge(project, options, &mut report);
    }
    finish(report, Some(project))
}

fn check_packages(project: &Project, options: &Options<'_>, report: &mut Report) -> Fallible<()> {
    let mut packages = project.packages()?;
    // In a whole workspace, members that have nothing to do with us are not errors.
    let is_asked = packages.len() == 1 || !project.selection.packages.is_empty();
    packages.retain(|package| is_asked || package.uses_specula());
    packages.sort_by(|one, other| one.name().cmp(other.name()));
    packages.dedup_by(|one, other| one.name() == other.name());
    let change = options.since.map(|reference| Change::since(project, reference)).transpose()?;
    if let Some(shard) = options.shard {
        report.scope.shard = Some(describe(shard, project, &packages, options, change.as_ref()));
        report.uncovered(parts::shard_note(shard));
    }
    let tag = project.output().join("CACHEDIR.TAG");
    if !tag.exists() {
        files::write(&tag, CACHE_TAG)?;
    }
    let cache = Cache::new(project);
    for (position, package) in packages.iter().enumerate() {
        if !options.cancel.load(Ordering::Relaxed) {
            report.absorb(package::check(package, position, options, &cache, change.as_ref()));
        }
    }
    cache.trim();
    Ok(())
}

fn describe(
    shard: Shard,
    project: &Project,
    packages: &[Package<'_>],
    options: &Options<'_>,
    change: Option<&Change>,
) -> ShardOf {
    let repository = Repository::containing(project.locator.root()).ok().flatten();
    let commit = repository.and_then(|repository| repository.last_commit().ok()?);
    let mut flags = vec![format!("--profile {}", options.profile.name())];
    flags.extend(change.map(|change| format!("--since {}", change.base.short())));
    flags.extend(options.explorer.map(|_| "--engine tlc".to_owned()));
    flags.extend(project.selection.feature_flags());
    flags.extend(packages.iter().map(|package| format!("-p {}", package.name())));
    ShardOf {
        shard,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        commit: commit.map(|commit| commit.as_str().to_owned()),
        flags: flags.join(" "),
    }
}

fn finish(mut report: Report, project: Option<&Project>) -> Report {
    report.list_skipped();
    let mut report = report.conclude();
    let stored = project.map(|project| files::write(&project.report_path(), &report.to_json()));
    report.problems.extend(stored.and_then(Result::err));
    report.conclude()
}
