//! The cheapest way to one package's report: skip it, leave it to other shards, recall it, or check it.

use std::fs::{self, File};
use std::sync::atomic::Ordering;
use std::time::Duration;

use fs4::fs_std::FileExt;

use super::Options;
use crate::cache::{Cache, Change, Memory};
use crate::report::{Fallible, Problem};
use crate::sources::Stamp;
use crate::{Package, Report, files, process, stages};

/// `position` is the package's among those that shards divide.
pub(super) fn check(
    package: &Package<'_>,
    position: usize,
    options: &Options<'_>,
    cache: &Cache<'_>,
    change: Option<&Change>,
) -> Report {
    let (stamp, mut report) = (Stamp::of(package), Report::default());
    if let Err(problems) = fill(package, position, options, cache, change, &mut report) {
        report.problems.extend(problems);
    }
    // Evidence may lie anywhere in the repository, and in its history.
    package.check_evidence(&mut report);
    if !report.scope.skipped.iter().any(|skipped| skipped == package.name()) {
        report.sources = stamp.after_check(package);
    }
    report
}

fn fill(
    package: &Package<'_>,
    position: usize,
    options: &Options<'_>,
    cache: &Cache<'_>,
    change: Option<&Change>,
    report: &mut Report,
) -> Fallible<()> {
    if !package.uses_specula() {
        let problem =
            Problem::error("not-set-up", format!("`{}` does not depend on specula", package.name()));
        return Err(problem.help("run `cargo specula init`").into());
    }
    let _turn = wait_for_turn(package, options)?;
    let settings = package.settings()?;
    let mut memory = Memory::new(cache, package, &settings, options, change);
    if let Some(last) = memory.last_report(position) {
        *report = last;
        return Ok(());
    }
    memory.read_inputs(&settings);
    if memory.is_package_unaffected() {
        report.scope.skipped.push(package.name().to_owned());
        return Ok(());
    }
    if options.shard.is_some_and(|shard| !stages::has_job(package, position, shard)) {
        return Ok(());
    }
    memory.forget_last_report();
    let checked = stages::check_package(package, position, &settings, options, &mut memory, report);
    report.scope.uncached.extend(memory.doubt.iter().map(|doubt| format!("{}: {doubt}", package.name())));
    checked.map(|()| _ = memory.keep_last_report(position, report))
}

/// Two checks of one package would replace each other's traces and race to write its reproductions. The lock ends
/// with the process, however that ends.
fn wait_for_turn(package: &Package<'_>, options: &Options<'_>) -> Result<File, Problem> {
    let path = package.output().join(".lock");
    let file = fs::create_dir_all(package.output()).and_then(|()| File::create(&path));
    let file = file.map_err(files::failure("create", &path))?;
    loop {
        match file.try_lock_exclusive() {
            Ok(true) => break,
            Ok(false) if options.cancel.load(Ordering::Relaxed) => return Err(process::interrupted()),
            Ok(false) => (options.progress)(&format!("waiting for another check of {}", package.name())),
            // Some network file systems have no locks, and Cargo goes on without them too.
            Err(_) => return Ok(file),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    // A check that was killed leaves its scratch folder.
    for entry in files::entries(&package.output())? {
        if entry
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(stages::SCRATCH.as_bytes()))
        {
            _ = fs::remove_dir_all(entry);
        }
    }
    Ok(file)
}
