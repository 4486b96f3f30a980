//! The Cargo workspace and the packages to check in it.

mod agent;
mod config;
mod locate;
mod model_config;
mod profile;
mod settings;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use agent::*;
use cargo_metadata::{Metadata, MetadataCommand};
pub(crate) use config::closest;
pub use locate::Locator;
pub use model_config::*;
pub use profile::*;
pub use settings::*;
use specula_source::index::{Cfg, Index, Target, TargetKind};

use crate::report::{Fallible, Problem};

/// How every reproduction starts, and how we know one from a test of the user's.
pub(crate) const REPRODUCTION_MARK: &str = "//! Reproduction written by `cargo specula check`.";

/// Cargo's own flags for choosing packages and features.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub manifest_path: Option<PathBuf>,
    pub packages: Vec<String>,
    pub workspace: bool,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
}

impl Selection {
    pub(crate) fn feature_flags(&self) -> Vec<String> {
        let listed = (!self.features.is_empty()).then(|| ["--features".to_owned(), self.features.join(",")]);
        let switches =
            [(self.all_features, "--all-features"), (self.no_default_features, "--no-default-features")];
        listed
            .into_iter()
            .flatten()
            .chain(switches.into_iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_owned()))
            .collect()
    }
}

pub struct Project {
    pub selection: Selection,
    pub metadata: Metadata,
    pub locator: Locator,
}

pub struct Package<'a> {
    pub project: &'a Project,
    pub cargo: &'a cargo_metadata::Package,
}

/// The tool that Cargo names when it runs a subcommand, or else the one on the `PATH`.
pub(crate) fn tool(variable: &str, name: &str) -> Command {
    Command::new(std::env::var_os(variable).unwrap_or_else(|| name.into()))
}

impl Project {
    pub fn open(selection: Selection) -> Fallible<Project> {
        let mut command = MetadataCommand::new();
        command.no_deps();
        selection.manifest_path.iter().for_each(|path| _ = command.manifest_path(path));
        let metadata = command.exec().map_err(|error| match error {
            cargo_metadata::Error::CargoMetadata { stderr } => {
                Problem::error("cargo", "Cargo cannot read the project").output(stderr.trim())
            }
            other => Problem::error("cargo", format!("Cargo cannot read the project: {other}")),
        })?;
        let locator = Locator::new(metadata.workspace_root.clone().into());
        Ok(Project { selection, metadata, locator })
    }

    /// The packages that the selection names, by Cargo's rules.
    pub fn packages(&self) -> Fallible<Vec<Package<'_>>> {
        let members = self.metadata.workspace_packages();
        let named = |name: &String| {
            members.iter().copied().find(|member| *member.name == *name).ok_or_else(|| {
                let known: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
                Problem::error("cargo", format!("the workspace has no package `{name}`"))
                    .note(format!("it has: {}", known.join(", ")))
            })
        };
        let chosen = match (self.selection.workspace, self.selection.packages.as_slice()) {
            (true, _) => members.clone(),
            (false, []) => self.metadata.workspace_default_packages(),
            (false, names) => names.iter().map(named).collect::<Result<_, _>>()?,
        };
        Ok(chosen.into_iter().map(|cargo| Package { project: self, cargo }).collect())
    }

    /// Where everything that can be made again goes.
    pub fn output(&self) -> PathBuf {
        self.metadata.target_directory.join("specula").into()
    }

    pub fn report_path(&self) -> PathBuf {
        self.output().join("report.json")
    }
}

impl Package<'_> {
    pub fn name(&self) -> &str {
        &self.cargo.name
    }

    pub fn directory(&self) -> &Path {
        self.cargo.manifest_path.parent().unwrap_or(&self.cargo.manifest_path).as_std_path()
    }

    pub fn output(&self) -> PathBuf {
        self.project.output().join(self.name())
    }

    /// The traces of the last check, one file each.
    pub fn traces_directory(&self) -> PathBuf {
        self.output().join("traces")
    }

    pub fn uses_specula(&self) -> bool {
        self.cargo.dependencies.iter().any(|dependency| dependency.name == "specula")
    }

    /// Whether Cargo takes a new file in `tests/` for a test. In edition 2015 one `[[test]]` turns that off.
    pub fn discovers_tests(&self) -> bool {
        let text = crate::files::read(self.cargo.manifest_path.as_std_path()).unwrap_or_default();
        let Ok(manifest) = toml_edit::Document::parse(text) else { return true };
        let stated = manifest.get("package").and_then(|package| package.get("autotests")?.as_bool());
        stated.unwrap_or(self.cargo.edition.as_str() != "2015" || !manifest.contains_key("test"))
    }

    pub fn settings(&self) -> Fallible<Settings> {
        let [path, misplaced] = ["specula/specula.toml", "specula.toml"].map(|it| self.directory().join(it));
        if misplaced.is_file() {
            let problem = Problem::error("config", "settings are not read from here");
            let place = self.project.locator.line(&misplaced, 1);
            return Err(problem.at(place).help("move them to specula/specula.toml").into());
        }
        config::read(&path, &self.project.locator)
    }

    pub fn model_config(&self, folder: &Path) -> Fallible<ModelConfig> {
        config::read(&folder.join("model.toml"), &self.project.locator)
    }

    /// Its library, binaries and tests, less our reproductions.
    pub(crate) fn targets(&self, features: &[String]) -> Vec<Target> {
        let target = |target: &cargo_metadata::Target| {
            let kind = match () {
                () if target.is_test() => TargetKind::Test,
                () if target.is_bin() => TargetKind::Binary,
                () if target.is_example() || target.is_bench() || target.is_custom_build() => return None,
                () => TargetKind::Library,
            };
            let root = PathBuf::from(target.src_path.clone());
            let is_built = target.required_features.iter().all(|feature| features.contains(feature));
            (is_built && !is_reproduction(&root)).then(|| Target { name: target.name.clone(), kind, root })
        };
        self.cargo.targets.iter().filter_map(target).collect()
    }

    /// The features that the selection turns on, without asking Cargo.
    pub fn features(&self) -> Vec<String> {
        let (selection, declared) = (&self.project.selection, &self.cargo.features);
        let listed = selection.features.iter().flat_map(|list| list.split([',', ' ']));
        let mut wanted: Vec<&str> =
            listed.map(|name| name.strip_prefix(&format!("{}/", self.name())).unwrap_or(name)).collect();
        wanted.extend((!selection.no_default_features).then_some("default"));
        wanted.extend(declared.keys().filter(|_| selection.all_features).map(String::as_str));
        let mut on = Vec::new();
        while let Some(name) = wanted.pop() {
            if let Some(implied) = declared.get(name).filter(|_| !on.iter().any(|known| known == name)) {
                on.push(name.to_owned());
                wanted.extend(implied.iter().filter_map(|feature| feature.split('/').next()));
            }
        }
        on
    }

    /// The options that a build with these features sets.
    pub fn cfg(&self, features: &[String]) -> Fallible<Cfg> {
        let flags = std::env::var("RUSTFLAGS").unwrap_or_default();
        let printed = tool("RUSTC", "rustc")
            .args(["--print", "cfg"])
            .args(flags.split_whitespace())
            .current_dir(self.directory())
            .output();
        let printed = printed.map_err(|error| Problem::error("io", format!("cannot run rustc: {error}")))?;
        let mut cfg = Cfg(String::from_utf8_lossy(&printed.stdout).lines().map(str::to_owned).collect());
        cfg.0.extend(features.iter().map(|feature| format!("feature={feature:?}")));
        Ok(cfg)
    }

    /// Reads the annotations as a test build with these features sees them.
    pub fn index(&self, features: &[String]) -> Fallible<Index> {
        let index = Index::read(self.targets(features), &self.cfg(features)?);
        let locator = &self.project.locator;
        let problems: Vec<_> = index
            .problems
            .iter()
            .map(|problem| Problem::error("source", &problem.message).at(locator.source(&problem.location)))
            .collect();
        if problems.is_empty() { Ok(index) } else { Err(problems) }
    }
}

pub(crate) fn is_reproduction(file: &Path) -> bool {
    let is_named = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"specula_"));
    is_named && crate::files::read(file).is_ok_and(|text| text.starts_with(REPRODUCTION_MARK))
}
