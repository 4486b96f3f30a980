//! The stages: build, trace, and for each model conform, explore, replay and reproduce.

mod build;
mod calls;
mod conform;
mod derived;
mod drivers;
mod explore;
mod findings;
mod gaps;
mod generated_driver;
mod harness;
mod helpers;
mod jobs;
pub mod live;
mod model;
mod names;
mod package;
mod regressions;
pub(crate) mod rejections;
mod replay;
mod reproduction;
pub(crate) mod steps;
mod subjects;
mod tests;
mod tours;
mod vacuity;

pub(crate) use jobs::has_job;
pub(crate) use package::{SCRATCH, check_package};
use specula_source::index::Index;
pub use subjects::{Loaded, Subject};

use crate::project::{Locator, Settings};
use crate::report::Fallible;
use crate::{Options, Package, files};
use model::Case;

/// What the stages of one package share.
struct Context<'a> {
    package: &'a Package<'a>,
    options: &'a Options<'a>,
    locator: &'a Locator,
    settings: Settings,
    build: build::Build,
    index: Index,
    /// For files that do not outlive the check.
    scratch: tempfile::TempDir,
    /// The jobs of the present model that other shards do.
    left_to_others: Vec<String>,
}

impl Context<'_> {
    /// A job is the name of a scenario, or `""` for the reference model.
    fn takes(&self, job: &str) -> bool {
        !self.left_to_others.iter().any(|other| other == job)
    }
}

impl<'a> Context<'a> {
    /// For the stages that run no program. It leaves `target/` alone.
    fn without_build(package: &'a Package<'a>, options: &'a Options<'a>, index: Index) -> Fallible<Self> {
        let scratch = tempfile::tempdir().map_err(files::failure("create", &std::env::temp_dir()))?;
        let (locator, settings) = (&package.project.locator, package.settings()?);
        let (build, left_to_others) = Default::default();
        Ok(Context { package, options, locator, settings, build, index, scratch, left_to_others })
    }
}
