//! One version of a package, read without a build.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;

use quote::quote;
use specula_source::index::{Function, Index, Role};
use specula_source::signature::words;

use super::catalog::{Catalog, digest};
use super::renames::Renames;
use crate::project::{Profile, Settings};
use crate::report::{Fallible, Location};
use crate::{Loaded, Package, Project, Subject, files};

pub(super) struct Version<'a> {
    pub(super) package: &'a Package<'a>,
    pub(super) index: Index,
    /// Of the workspace's members that it depends on.
    dependencies: Vec<Index>,
    pub(super) subjects: Vec<Subject>,
    settings: Settings,
    /// By subject.
    written: Vec<Option<Loaded>>,
    derived: Vec<OnceCell<Fallible<Vec<Loaded>>>>,
}

/// The members of the workspace that a package depends on, also through others.
pub(super) fn members_below<'a>(package: &Package<'a>) -> Vec<Package<'a>> {
    let project: &Project = package.project;
    let (mut found, mut pending) = (Vec::<Package<'_>>::new(), vec![package.cargo]);
    while let Some(above) = pending.pop() {
        for cargo in project.metadata.workspace_packages() {
            let is_used =
                above.dependencies.iter().any(|it| it.path.as_deref() == cargo.manifest_path.parent());
            if is_used && cargo.id != package.cargo.id && found.iter().all(|known| known.cargo.id != cargo.id)
            {
                found.push(Package { project, cargo });
                pending.push(cargo);
            }
        }
    }
    found
}

/// Those of a test build: the selection's, and those that the selected packages ask of this one.
fn features(package: &Package<'_>) -> Vec<String> {
    let (mut on, selected) = (package.features(), package.project.packages().unwrap_or_default());
    let dependencies = selected.iter().flat_map(|it| &it.cargo.dependencies);
    let uses = dependencies.filter(|it| it.path.as_ref().is_some_and(|path| path == package.directory()));
    let mut wanted: Vec<&str> = uses.flat_map(|it| &it.features).map(String::as_str).collect();
    while let Some(name) = wanted.pop() {
        if let Some(implied) = package.cargo.features.get(name).filter(|_| on.iter().all(|it| it != name)) {
            on.push(name.to_owned());
            wanted.extend(implied.iter().filter_map(|feature| feature.split('/').next()));
        }
    }
    on
}

impl<'a> Version<'a> {
    /// Of its dependencies, only those in `changed` are read.
    pub(super) fn read(package: &'a Package<'a>, changed: &BTreeSet<String>) -> Fallible<Version<'a>> {
        let index = package.index(&features(package))?;
        let below = members_below(package).into_iter().filter(|member| changed.contains(member.name()));
        let dependencies = below.filter_map(|member| member.index(&features(&member)).ok()).collect();
        let subjects = Subject::discover(package, &index)?;
        let load = |subject: &Subject| subject.written().map_or(Ok(None), |_| subject.load(package, &index));
        let written = subjects.iter().map(load).collect::<Fallible<_>>()?;
        let derived = subjects.iter().map(|_| OnceCell::new()).collect();
        Ok(Version {
            package,
            index,
            dependencies,
            subjects,
            settings: package.settings()?,
            written,
            derived,
        })
    }

    pub(super) fn catalog<'r>(&self, renames: &'r Renames) -> Catalog<'r> {
        let mut catalog = Catalog::new([&self.index].into_iter().chain(&self.dependencies), renames);
        for (at, subject) in self.subjects.iter().enumerate() {
            for (function, part) in &subject.config.written {
                catalog.add_stand_in(
                    function,
                    &format!("{} {:?} {}", part.operator, part.when, self.tla_of(at)),
                );
            }
        }
        catalog
    }

    /// All TLA+ that a person may have written for a subject.
    fn tla_of(&self, subject: usize) -> String {
        if let Some(loaded) = self.written(subject) {
            return loaded.model.spec().sources.files().map(|(_, file)| file.text()).collect();
        } else if self.subjects[subject].config.written.is_empty() {
            return String::new();
        }
        let folders = files::entries(&self.package.directory().join("specula")).unwrap_or_default();
        let all = folders.iter().flat_map(|folder| files::entries(folder).unwrap_or_default());
        let is_model = |file: &Path| file.extension().is_some_and(|end| end == "tla");
        all.filter(|file| is_model(file)).filter_map(|file| files::read(&file).ok()).collect()
    }

    /// With the limits of the subject's own model.toml.
    pub(super) fn settings(&self, subject: usize, profile: Profile) -> Settings {
        let config = &self.subjects[subject].config;
        let settings = self.settings.at(profile, config.risk);
        Settings {
            max_depth: config.max_depth.or(settings.max_depth),
            max_states: config.max_states.or(settings.max_states),
            ..settings
        }
    }

    /// The place of the subject that was another version's.
    pub(super) fn counterpart(&self, other: &Version<'_>, at: usize, renames: &Renames) -> Option<usize> {
        let names = |version: &Version<'_>, at: usize| -> BTreeSet<_> {
            let steps = version.subjects[at].functions(&version.index).filter(|it| !it.steps.is_empty());
            steps.map(|it| renames.within(&specula_derive::written_name(it))).collect()
        };
        let (name, steps, mut all) =
            (renames.of(&other.subjects[at].name), names(other, at), 0..self.subjects.len());
        let namesake = all.clone().find(|at| renames.of(&self.subjects[*at].name) == name);
        namesake.or_else(|| all.find(|at| !names(self, *at).is_disjoint(&steps)))
    }

    pub(super) fn written(&self, subject: usize) -> Option<&Loaded> {
        self.written[subject].as_ref()
    }

    /// What the code says, also where a person has written the model.
    pub(super) fn derived(&self, subject: usize) -> &Fallible<Vec<Loaded>> {
        self.derived[subject].get_or_init(|| {
            let subject = &self.subjects[subject];
            let all = subject.derive_all(self.package, &self.index)?;
            all.into_iter().map(|derived| subject.load_derived(self.package, derived)).collect()
        })
    }

    /// The models that a check explores, with their names in its report.
    pub(super) fn explored(&self, subject: usize) -> Vec<(&str, &Loaded)> {
        match self.written(subject) {
            Some(loaded) => vec![(&self.subjects[subject].name, loaded)],
            None => {
                let all = self.derived(subject).iter().flatten();
                all.filter_map(|loaded| Some((loaded.derived.as_ref()?.label.as_str(), loaded))).collect()
            }
        }
    }

    pub(super) fn drivers(&self) -> impl Iterator<Item = &Function> {
        self.index.functions.iter().filter(|function| matches!(function.role, Role::Driver))
    }

    /// The subjects whose types a driver names, or else all.
    pub(super) fn driven_by(&self, driver: &Function) -> Vec<usize> {
        let (all, named) = (0..self.subjects.len(), words(&driver.body));
        let is_named =
            |at: &usize| self.subjects[*at].state_types(&self.index).any(|state| named.contains(&state.name));
        if all.clone().any(|at| is_named(&at)) { all.filter(is_named).collect() } else { all.collect() }
    }

    /// Changes with anything that could change a subject's models or findings.
    pub(super) fn digest_of(&self, at: usize, catalog: &Catalog<'_>) -> String {
        let subject = &self.subjects[at];
        let types: Vec<_> = subject.state_types(&self.index).map(|state| state.name.clone()).collect();
        let is_marked =
            |function: &&Function| !function.steps.is_empty() || !matches!(function.role, Role::Unmarked);
        let is_root =
            |function: &&Function| is_marked(function) || ["new", "default"].contains(&&*function.name);
        let drivers = self.drivers().filter(|driver| self.driven_by(driver).contains(&at));
        let of_function = |function: &Function| {
            let (signature, body) = (&function.signature, &function.body);
            let marks = match &function.role {
                Role::Action(options) | Role::Operation(options) => {
                    let domains = options.domains.iter().map(|domain| &domain.values);
                    quote!(#(#domains),*)
                }
                Role::Invariant(options) if options.at_quiescence => quote!(quiescence),
                _ => quote!(),
            };
            let is_split = matches!(function.role, Role::Operation(_));
            catalog.digest(&quote!(#marks #is_split #signature #body), &types)
        };
        let mut parts: BTreeSet<_> =
            subject.functions(&self.index).filter(is_root).chain(drivers).map(of_function).collect();
        parts.extend(subject.state_types(&self.index).map(|state| catalog.digest(&state.item, &types)));
        digest(&format!("{parts:?}{:?}{}", subject.config, self.tla_of(at)))
    }

    pub(super) fn place(&self, location: &specula_source::index::Location) -> Option<Location> {
        Some(self.package.project.locator.source(location))
    }
}
