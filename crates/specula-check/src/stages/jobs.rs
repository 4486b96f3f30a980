//! Divides a package's work among shards. A job is a reference model or one of its scenarios.

use super::Subject;
use crate::Package;
use crate::report::{Scope, Shard};

/// What one shard does of one model.
pub(super) struct Share {
    pub(super) has_any: bool,
    /// The scenarios that others search, and `""` for the reference model.
    pub(super) left: Vec<String>,
}

/// Also lists the jobs in `scope`, where `merge` sees that each was done.
pub(super) fn divide(
    package: &Package<'_>,
    position: usize,
    subjects: &[Subject],
    shard: Option<Shard>,
    scope: &mut Scope,
) -> Vec<Share> {
    let mut numbers = 0..;
    let mut share_of = |subject: &Subject| {
        let Some(shard) = shard else { return Share { has_any: true, left: Vec::new() } };
        let mut share = Share { has_any: false, left: Vec::new() };
        let jobs = [""].into_iter().chain(subject.config.scenarios.keys().map(String::as_str));
        for (job, number) in jobs.zip(&mut numbers) {
            let name = format!("{}/{}/{job}", package.name(), subject.name).trim_end_matches('/').to_owned();
            if shard.takes(position, number) {
                share.has_any = true;
                scope.taken.push(name);
            } else {
                share.left.push(job.to_owned());
                scope.left.push(name);
            }
        }
        share
    };
    subjects.iter().map(&mut share_of).collect()
}

/// Whether the shard has reason to build the package. The one with its first job also tells of what goes wrong.
pub(crate) fn has_job(package: &Package<'_>, position: usize, shard: Shard) -> bool {
    let subjects = || package.index(&package.features()).and_then(|index| Subject::discover(package, &index));
    let any = |subjects: Vec<Subject>| {
        divide(package, position, &subjects, Some(shard), &mut Scope::default())
            .iter()
            .any(|share| share.has_any)
    };
    shard.takes(position, 0) || subjects().is_ok_and(any)
}
