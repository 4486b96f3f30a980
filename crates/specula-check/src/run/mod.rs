//! The check of a whole selection.

mod options;

use std::sync::atomic::Ordering;

pub use options::{Explorer, Options};

use crate::stages::check_package;
use crate::{Project, Report, files};

/// Checks the selected packages, and stores the report under `target/specula`.
pub fn check(project: &Project, options: &Options<'_>) -> Report {
    let mut report = Report::default();
    match project.packages() {
        Err(problems) => report.problems = problems,
        Ok(packages) => {
            // In a whole workspace, members that have nothing to do with us are not errors.
            let is_asked = packages.len() == 1 || !project.selection.packages.is_empty();
            for package in packages.iter().filter(|package| is_asked || package.uses_specula()) {
                if let Err(problems) = check_package(package, options, &mut report) {
                    report.problems.extend(problems);
                }
            }
        }
    }
    if options.cancel.load(Ordering::Relaxed) {
        report.problems.retain(|problem| problem.code != "interrupted");
        report.problems.push(crate::process::interrupted());
    }
    let mut report = report.conclude();
    if let Err(problem) = files::write(&project.report_path(), &report.to_json()) {
        report.problems.push(problem);
    }
    report.conclude()
}
