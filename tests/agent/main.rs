//! `cargo specula run` with scripted agents. They show the pipeline and its guards, not what a model can do.
#![cfg(unix)]

mod cheats;
mod commits;
mod findings;
mod modelling;
#[allow(dead_code, reason = "the tests of `check` use the rest")]
#[path = "../check/project.rs"]
mod project;
mod scripted;
mod stored;
mod whole;
