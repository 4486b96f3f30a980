//! Holds each selected package to its base.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::base::Base;
use super::catalog::digest;
use super::comparison::Comparison;
use super::facts::losses;
use super::lock::{Accepted, Lock};
use super::renames::Renames;
use super::version::Version;
use super::weakening::Weakening;
use super::{inventory, measures};
use crate::report::{Fallible, Finding, ModelSummary, Problem};
use crate::{Options, Package, Project, Report};

/// What one lock file has to answer for.
pub(super) struct Review<'a> {
    /// `None` for the root of a workspace that has lost a package.
    pub(super) package: Option<Package<'a>>,
    pub(super) path: PathBuf,
    pub(super) lock: Option<Lock>,
    /// The base's lock. Outside git, that is the lock itself.
    pub(super) old_lock: Option<Lock>,
    /// The base commit or, outside git, a digest of what the lock records.
    pub(super) base: String,
    is_in_git: bool,
    /// Accepted or not.
    pub(super) weakenings: Vec<Weakening>,
    /// By id, with `--since`.
    pub(super) is_new: BTreeMap<String, Option<bool>>,
}

impl<'a> Review<'a> {
    /// As if nothing had changed.
    fn new(project: &Project, directory: &Path, base: Option<&Base<'_>>) -> Result<Review<'a>, Problem> {
        let path = Lock::path(directory);
        let lock = Lock::read(&path, &project.locator)?;
        let recorded = || digest(&lock.as_ref().map(Lock::record).unwrap_or_default());
        Ok(Review {
            package: None,
            path,
            base: base.map_or_else(recorded, |base| base.commit.short().to_owned()),
            is_in_git: base.is_some(),
            old_lock: lock.clone(),
            lock,
            weakenings: Vec::new(),
            is_new: BTreeMap::new(),
        })
    }

    pub(super) fn is_new(&self, accepted: &Accepted) -> bool {
        if self.is_in_git {
            self.old_lock.as_ref().is_none_or(|old| !old.accepted.contains(accepted))
        } else {
            accepted.base.as_ref() == Some(&self.base)
        }
    }

    pub(super) fn accepted(&self) -> impl Iterator<Item = &Accepted> {
        self.lock.iter().flat_map(|lock| &lock.accepted)
    }

    /// An acceptance that the base already has was for an earlier change.
    pub(super) fn pending(&self) -> Vec<&Weakening> {
        let fresh: Vec<_> = self.accepted().filter(|it| self.is_new(it)).collect();
        self.weakenings.iter().filter(|weakening| !weakening.is_covered_by(&fresh)).collect()
    }

    pub(super) fn models<'r>(&self, report: &'r Report) -> Vec<&'r ModelSummary> {
        let name = self.package.as_ref().map(Package::name);
        report.models.iter().filter(|model| Some(model.package.as_str()) == name).collect()
    }

    /// The finding's model is this package's and, where another has one of that name, so is its place.
    pub(super) fn has(&self, report: &Report, finding: &Finding) -> bool {
        let Some(package) = &self.package else { return false };
        let owners: BTreeSet<_> = report
            .models
            .iter()
            .filter(|it| is_of(&it.name, finding))
            .map(|it| it.package.as_str())
            .collect();
        if owners.len() == 1 {
            return owners.contains(package.name());
        }
        let (project, file) = (package.project, package.project.locator.absolute(&finding.location.file));
        let members = project.metadata.workspace_packages();
        let homes =
            members.iter().filter(|it| it.manifest_path.parent().is_some_and(|home| file.starts_with(home)));
        file.starts_with(package.output())
            || homes
                .max_by_key(|it| it.manifest_path.as_str().len())
                .is_some_and(|it| it.id == package.cargo.id)
    }

    /// A lock of the base's that cannot be read holds nothing back: its source still does.
    fn take_old_lock(&mut self, directory: &Path, project: &Project) {
        let path = Lock::path(directory);
        self.old_lock = Lock::read(&path, &project.locator).ok().flatten();
        if path.exists() && self.lock.is_none() {
            let what = format!("the lock {}", project.locator.relative(&self.path));
            let weakening = Weakening::new(what, "was deleted", "present", "absent");
            self.weakenings.push(weakening);
        }
    }

    /// Outside git, what the lock records is all that is known of the base.
    fn compare_with_lock(&mut self, package: &Package<'_>) -> Fallible<()> {
        let Some(lock) = &self.lock else { return Ok(()) };
        let (version, renames) = (Version::read(package, &BTreeSet::new())?, Renames::default());
        let now = inventory::take(&version, &version.catalog(&renames), &renames);
        for mut weakening in losses(&lock.checks, &now).iter().filter_map(|loss| Weakening::of(loss, None)) {
            weakening
                .notes
                .push("outside a git repository only the lock is known, and no earlier source".to_owned());
            self.weakenings.push(weakening);
        }
        Ok(())
    }
}

/// A derived model with several drivers is reported once for each.
pub(super) fn is_of(model: &str, finding: &Finding) -> bool {
    model.strip_prefix(&finding.model).is_some_and(|driver| driver.is_empty() || driver.starts_with('_'))
}

pub(super) fn review<'a>(
    project: &'a Project,
    options: &Options<'_>,
    report: &Report,
) -> Fallible<Vec<Review<'a>>> {
    let base = Base::find(project, options.since)?;
    let packages: Vec<_> = project.packages()?.into_iter().filter(Package::uses_specula).collect();
    let mut reviews = Vec::new();
    for package in packages {
        let mut review = Review::new(project, package.directory(), base.as_ref())?;
        review.package = Some(Package { project, cargo: package.cargo });
        match &base {
            Some(base) if base.touches(&package) => compare(&mut review, &package, base, options, report)?,
            _ => {
                if base.is_none() {
                    review.compare_with_lock(&package)?;
                }
                measures::compare(&mut review, None, options, report);
                let own: Vec<_> = report.findings.iter().filter(|it| review.has(report, it)).collect();
                // Only a change of other crates, or of files that no model reads, can have brought it.
                let is_new = base.as_ref().is_some_and(|base| base.is_unchanged).then_some(false);
                review.is_new.extend(own.into_iter().map(|it| (it.id.clone(), is_new)));
            }
        }
        reviews.push(review);
    }
    if let Some(base) = base.filter(Base::has_changed_manifests) {
        add_lost_packages(&mut reviews, project, &base)?;
    }
    Ok(reviews)
}

/// The package of the base's that became this one.
fn predecessor<'b>(package: &Package<'_>, base: &'b Base<'_>) -> Fallible<Option<Package<'b>>> {
    let Some(project) = base.project()? else { return Ok(None) };
    let manifest = base.copy_of(base.origin_of(package.cargo.manifest_path.as_std_path()))?;
    let members = project.metadata.workspace_packages();
    let namesake = members.iter().find(|it| it.name == package.cargo.name);
    let cargo = namesake.or_else(|| members.iter().find(|it| it.manifest_path == manifest));
    Ok(cargo.map(|cargo| Package { project, cargo }).filter(Package::uses_specula))
}

fn compare(
    review: &mut Review<'_>,
    package: &Package<'_>,
    base: &Base<'_>,
    options: &Options<'_>,
    report: &Report,
) -> Fallible<()> {
    (options.progress)(&format!("comparing {} with the base", package.name()));
    let changed = base.changed_below(package);
    let was = predecessor(package, base);
    let home = match &was {
        Ok(Some(was)) => was.directory().to_owned(),
        _ => base.copy_of(package.directory())?,
    };
    review.take_old_lock(&home, package.project);
    let new = Version::read(package, &changed)?;
    let old = was
        .as_ref()
        .map_err(Vec::clone)
        .and_then(|was| was.as_ref().map(|it| Version::read(it, &changed)).transpose());
    let comparison =
        old.as_ref().ok().and_then(Option::as_ref).map(|old| Comparison::new(old, &new, options));
    review.weakenings.extend(comparison.iter().flat_map(Comparison::weakenings));
    if let Err(problems) = &old {
        let what = format!("package `{}`", package.name());
        let renames = Renames::default();
        let now = Lock::of_inventory(inventory::take(&new, &new.catalog(&renames), &renames)).record();
        let how = "may check less: its version at the base cannot be read";
        let notes = problems
            .iter()
            .take(3)
            .map(|it| it.location.iter().fold(it.message.clone(), |text, at| format!("{at}: {text}")));
        review.weakenings.push(Weakening {
            notes: notes.collect(),
            ..Weakening::new(what, how, "unreadable", digest(&now))
        });
    }
    measures::compare(review, comparison.as_ref(), options, report);
    for finding in report
        .findings
        .iter()
        .filter(|it| options.since.is_some() && review.has(report, it))
        .collect::<Vec<_>>()
    {
        let is_new = match &comparison {
            Some(comparison) => comparison.is_new(finding),
            None => old.is_ok().then_some(true),
        };
        review.is_new.insert(finding.id.clone(), is_new);
    }
    Ok(())
}

/// A package that the same command checked at the base, and no longer does. The workspace's lock answers for it.
fn add_lost_packages<'a>(
    reviews: &mut Vec<Review<'a>>,
    project: &'a Project,
    base: &Base<'_>,
) -> Fallible<()> {
    let (selection, root) = (&project.selection, project.locator.root());
    let here = std::env::current_dir().unwrap_or_default();
    let manifest = match &selection.manifest_path {
        Some(path) => here.join(path).canonicalize().ok(),
        None => here.ancestors().map(|folder| folder.join("Cargo.toml")).find(|it| it.exists()),
    };
    let is_whole =
        selection.workspace || manifest.is_some_and(|it| it.parent() == root.canonicalize().ok().as_deref());
    let Ok(Some(old)) = base.project() else { return Ok(()) };
    let mut kept = BTreeSet::new();
    for package in reviews.iter().flat_map(|review| &review.package) {
        kept.extend(predecessor(package, base)?.map(|it| it.name().to_owned()));
    }
    let selected = old.packages().unwrap_or_default().into_iter();
    for lost in selected.filter(|it| {
        (is_whole || !selection.packages.is_empty()) && it.uses_specula() && !kept.contains(it.name())
    }) {
        if Version::read(&lost, &BTreeSet::new()).is_ok_and(|it| it.subjects.is_empty()) {
            continue;
        }
        let at = reviews.iter().position(|review| review.path == Lock::path(root)).unwrap_or(reviews.len());
        if at == reviews.len() {
            let mut review = Review::new(project, root, Some(base))?;
            review.old_lock = Lock::read(&Lock::path(old.locator.root()), &old.locator).ok().flatten();
            reviews.push(review);
        }
        let what = format!("package `{}`", lost.name());
        reviews[at].weakenings.push(Weakening::new(what, "is no longer checked", "present", "absent"));
    }
    Ok(())
}
