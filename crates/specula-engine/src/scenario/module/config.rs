//! A scenario's cfg, and the model that it makes of the module.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use specula_tla::config::{Assignment, Replacement};
use specula_tla::{Entry, LoadError, Loader, SourceMap, parse_config};

use super::Projection;
use crate::{Host, Model, ModelOptions};

/// What a search of a scenario looks for.
#[derive(Clone, Copy)]
pub enum Checks<'a> {
    /// The reference model's invariants and properties, less those named.
    AllBut(&'a [String]),
    /// An index into the scenario's goals.
    Goal(usize),
    /// A property that the reference model defines.
    Property(&'a str),
}

fn assignment(sources: &SourceMap, constant: &Assignment) -> String {
    let arguments: Vec<_> =
        constant.arguments.iter().map(|value| sources.text(value.span).to_owned()).collect();
    let module = constant.module.as_ref().map_or(String::new(), |module| format!("[{}]", module.name));
    let (sign, right) = match &constant.replacement {
        Replacement::Value(value) => ("=", sources.text(value.span)),
        Replacement::Definition(word) => ("<-", &*word.name),
    };
    format!("{} {sign} {module}{right}", super::applied(&constant.target.name, &arguments))
}

impl Projection {
    pub fn cfg(&self, reference: &Model, checks: Checks<'_>) -> String {
        let (config, sources) = (reference.config(), &reference.spec().sources);
        let written = config.entries().next().and_then(|entry| parse_config(sources, entry.span.file).ok());
        let mut lines: Vec<(&str, String)> = Vec::new();
        lines.extend(
            written
                .iter()
                .flat_map(|written| &written.constants)
                .map(|constant| ("CONSTANT", assignment(sources, constant))),
        );
        lines.push(("SPECIFICATION", self.specification.clone()));
        let named = |keyword, entries: &[Entry]| {
            Vec::from_iter(entries.iter().map(|entry| (keyword, entry.name.to_string())))
        };
        match checks {
            Checks::AllBut(left_out) => {
                let all =
                    [named("INVARIANT", &config.invariants), named("PROPERTY", &config.properties)].concat();
                lines.extend(all.into_iter().filter(|(_, name)| !left_out.contains(name)));
            }
            Checks::Goal(at) => lines.push(("INVARIANT", self.never[at].clone())),
            Checks::Property(name) => lines.push(("PROPERTY", name.to_owned())),
        }
        lines.extend(named("CONSTRAINT", &config.constraints));
        lines.extend(self.view.clone().map(|view| ("VIEW", view)));
        let is_symmetric = self.keeps_symmetry && matches!(checks, Checks::AllBut(_));
        lines.extend(
            config.symmetry.iter().filter(|_| is_symmetric).map(|entry| ("SYMMETRY", entry.name.to_string())),
        );
        let check_deadlock = config.check_deadlock && matches!(checks, Checks::AllBut(_));
        lines.push(("CHECK_DEADLOCK", check_deadlock.to_string().to_uppercase()));
        lines.into_iter().fold(String::new(), |mut text, (keyword, rest)| {
            _ = writeln!(text, "{keyword} {rest}");
            text
        })
    }

    /// The modules that must lie beside the scenario's for another checker to run it.
    pub fn modules_of(reference: &Model) -> impl Iterator<Item = (PathBuf, &str)> {
        let spec = reference.spec();
        let files = spec.sources.files().map(|(_, file)| file).enumerate();
        files.filter_map(|(at, file)| match at {
            // `EXTENDS` finds the root by its module's name, whatever its file is called.
            0 => Some((file.path().with_file_name(format!("{}.tla", spec.name)), file.text())),
            _ => (file.path().extension()? == "tla").then(|| (file.path().to_owned(), file.text())),
        })
    }

    /// Reads no file: the reference's modules are the texts that it was loaded from, under their own paths.
    /// `folder` is where messages place the generated module; no module of the reference may be in it.
    pub fn load(
        &self,
        reference: &Model,
        checks: Checks<'_>,
        folder: &Path,
        seed: u64,
    ) -> Result<Model, LoadError> {
        let root = folder.join(format!("{}.tla", self.name));
        let cfg = root.with_extension("cfg");
        let mut loader =
            Loader::new().overlay(&root, &self.module).overlay(&cfg, self.cfg(reference, checks));
        for (path, text) in Projection::modules_of(reference) {
            loader = loader.overlay(&path, text).search_path(path.parent().unwrap_or(folder));
        }
        let (spec, config) = loader.load_model(&root, &cfg)?;
        let actions = self.groups.iter().filter_map(|group| spec.lookup(group)).collect();
        let (sources, host) = (spec.sources.clone(), Host { seed, ..reference.host().clone() });
        Model::new(spec, &config, ModelOptions { actions, host })
            .map_err(|error| LoadError { sources, diagnostics: vec![error.to_diagnostic()] })
    }
}
