//! Builds a package's tests, with Cargo's own choice of features and flags.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, CompilerMessage, Message};
use specula_source::index::{Target, TargetKind};

use crate::Package;
use crate::cache::Observed;
use crate::project::{is_reproduction, tool};
use crate::report::{Fallible, Location, Problem, Range, Report};

/// More errors than this are usually one mistake.
const MAX_COMPILE_ERRORS: usize = 10;

#[derive(Default)]
pub(super) struct Build {
    pub(super) features: Vec<String>,
    pub(super) tests: Vec<TestProgram>,
    pub(super) reproductions: Vec<TestProgram>,
    /// The name and file of the package's library, as tests link it.
    pub(super) library: Option<(String, PathBuf)>,
    pub(super) runtime: Option<PathBuf>,
    /// What the compiler needs to link against these.
    pub(super) search_paths: Vec<String>,
    pub(super) observed: Observed,
}

pub(super) struct TestProgram {
    pub(super) target: String,
    pub(super) root: PathBuf,
    pub(super) path: PathBuf,
}

pub(super) fn cargo(package: &Package<'_>, subcommand: &str) -> Command {
    let mut command = tool("CARGO", "cargo");
    command.args([subcommand, "--color", "never", "--manifest-path"]).arg(&package.cargo.manifest_path);
    command.args(["--package", &package.cargo.id.repr]).args(package.project.selection.feature_flags());
    command
}

/// Cargo's flags for one target.
pub(super) fn flags_of(target: &Target) -> Vec<String> {
    match target.kind {
        TargetKind::Library => vec!["--lib".to_owned()],
        TargetKind::Binary => vec!["--bin".to_owned(), target.name.clone()],
        TargetKind::Test => vec!["--test".to_owned(), target.name.clone()],
    }
}

/// A command that runs a test program as `cargo test` would.
pub(super) fn test_command(package: &Package<'_>, program: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(package.directory()).env("CARGO_MANIFEST_DIR", package.directory());
    command.env("CARGO_PKG_NAME", package.name()).env("CARGO_PKG_VERSION", package.cargo.version.to_string());
    command
}

pub(super) fn build(package: &Package<'_>, cancel: &AtomicBool, report: &mut Report) -> Fallible<Build> {
    let mut command = cargo(package, "build");
    // An old reproduction that no longer compiles must not stop the check.
    command.args(["--profile", "test", "--tests", "--keep-going", "--message-format", "json"]);
    command.args(
        package.cargo.targets.iter().any(|target| target.is_lib() || target.is_rlib()).then_some("--lib"),
    );
    let finished = crate::process::run(&mut command, None, cancel)?;

    let (mut build, mut errors, mut broken_reproductions) = (Build::default(), Vec::new(), false);
    let mut records = false;
    for message in Message::parse_stream(finished.stdout.as_bytes()).flatten() {
        match message {
            Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                if is_reproduction(said.target.src_path.as_std_path()) {
                    broken_reproductions = true;
                    let file = package.project.locator.relative(&said.target.src_path);
                    report
                        .uncovered(format!("the reproduction {file} no longer compiles; mend or delete it"));
                } else if let Some(error) =
                    compile_error(package, said).filter(|error| !errors.contains(error))
                {
                    errors.push(error);
                }
            }
            Message::CompilerArtifact(artifact) => {
                records |= artifact.target.name == "specula"
                    && artifact.features.iter().any(|feature| feature == "record");
                build.observed.add_artifact(&artifact, &package.project.locator);
                build.add(package, artifact);
            }
            Message::BuildScriptExecuted(script) => {
                build.observed.add_script(&script);
                build.search_paths.extend(script.linked_paths.iter().map(ToString::to_string))
            }
            _ => {}
        }
    }
    if errors.iter().any(|error: &Problem| error.location.is_some()) {
        errors.retain(|error| error.location.is_some());
    }
    errors.truncate(MAX_COMPILE_ERRORS);
    if !errors.is_empty() {
        return Err(errors);
    }
    if !finished.succeeded() && (!broken_reproductions || build.tests.is_empty()) {
        let problem = Problem::error("build", format!("Cargo cannot build `{}`", package.name()));
        let help = locked_too_old(&finished.stderr).map(|name| {
            format!("Cargo.lock has an older {name} than specula needs; run `cargo update {name}`")
        });
        return Err(Problem { help, ..problem.output(finished.stderr.trim()) }.into());
    }
    if !records {
        let problem = Problem::error(
            "not-set-up",
            format!("the tests of `{}` are built without specula's `record` feature", package.name()),
        );
        return Err(problem.help("run `cargo specula init`, which adds it under [dev-dependencies]").into());
    }
    build.tests.sort_by(|one, other| one.root.cmp(&other.root));
    build.reproductions.sort_by(|one, other| one.root.cmp(&other.root));
    build.search_paths.sort();
    build.search_paths.dedup();
    Ok(build)
}

/// The crate whose locked version Cargo could not reconcile with ours.
fn locked_too_old(stderr: &str) -> Option<&str> {
    let (name, rest) = stderr.split_once("failed to select a version for `")?.1.split_once('`')?;
    (rest.contains("required by package `specula") && rest.contains("(locked to ")).then_some(name)
}

impl Build {
    fn add(&mut self, package: &Package<'_>, artifact: Artifact) {
        // The copy beside the metadata has a hash in its name; the other is replaced by any build of the package.
        let candidates =
            artifact.filenames.iter().rev().map(|file| PathBuf::from(file.with_extension("rlib")));
        let rlib = candidates.into_iter().find(|file| file.exists());
        let folders = artifact
            .filenames
            .iter()
            .filter_map(|file| file.parent())
            .filter(|folder| folder.ends_with("deps"));
        self.search_paths.extend(folders.map(|folder| format!("dependency={folder}")));
        if artifact.target.name == "specula" && artifact.features.iter().any(|feature| feature == "record") {
            self.runtime = rlib.clone().or(self.runtime.take());
        }
        if artifact.package_id != package.cargo.id {
            return;
        }
        self.features = artifact.features;
        let programs = if is_reproduction(artifact.target.src_path.as_std_path()) {
            &mut self.reproductions
        } else {
            &mut self.tests
        };
        match (artifact.executable.filter(|_| artifact.profile.test), rlib) {
            (Some(path), _) => programs.push(TestProgram {
                target: artifact.target.name,
                root: artifact.target.src_path.into(),
                path: path.into(),
            }),
            (None, Some(rlib)) => self.library = Some((artifact.target.name.replace('-', "_"), rlib)),
            (None, None) => {}
        }
    }
}

fn compile_error(package: &Package<'_>, said: CompilerMessage) -> Option<Problem> {
    let diagnostic = said.message;
    let location = diagnostic.spans.iter().find(|span| span.is_primary).map(|span| Location {
        file: package.project.locator.relative(&span.file_name),
        line: span.line_start,
        range: Some(Range {
            column: span.column_start,
            end_line: span.line_end,
            end_column: span.column_end,
        }),
    });
    let problem =
        Problem::error("compile", &diagnostic.message).at(location).output(diagnostic.rendered?.trim_end());
    (!diagnostic.message.starts_with("aborting due to")).then_some(problem)
}
