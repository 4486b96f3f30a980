//! A project's stages, from annotated source to one [`Report`]. Nothing here prints.

mod cache;
mod changes;
pub mod files;
pub mod gate;
pub mod git;
pub mod mutate;
mod process;
pub mod project;
pub mod report;
mod run;
pub mod setup;
pub mod sources;
mod stages;
pub mod traces;

pub use project::{Package, Project, Selection};
pub use report::Report;
pub use run::*;
pub use stages::{Loaded, Subject, live};
