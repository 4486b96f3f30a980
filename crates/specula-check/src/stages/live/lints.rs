//! Errors in TLA+, cfg and TOML files, whatever state the Rust code is in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use specula_tla::{Loader, Severity};

use super::Analysis;
use crate::Package;
use crate::project::Locator;
use crate::report::{Location, Problem};
use crate::sources::Texts;

#[derive(Clone, PartialEq, Eq)]
pub struct Lint {
    pub problem: Problem,
    /// The model can run all the same.
    pub is_warning: bool,
    pub fix: Option<Fix>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub location: Location,
    pub replacement: String,
}

pub(super) fn is_specification(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "tla" || end == "cfg")
}

pub(super) fn of_package(package: &Package<'_>, texts: &Texts) -> Vec<Lint> {
    let (home, locator) = (package.directory().join("specula"), &package.project.locator);
    let files = || texts.keys().filter(|file| file.starts_with(&home));
    let models = files().filter(|file| file.ends_with("model.toml")).filter_map(|file| file.parent());
    let in_toml =
        models.filter_map(|folder| package.model_config(folder).err()).chain(package.settings().err());
    let mut lints: Vec<_> =
        in_toml.flatten().map(|problem| Lint { problem, is_warning: false, fix: None }).collect();

    let (loader, mut seen) = (super::loader(texts), BTreeSet::new());
    let mut modules: Vec<_> =
        files().filter(|file| file.extension().is_some_and(|end| end == "tla")).collect();
    // A module that another uses is judged as a part of that one.
    modules.sort_by_key(|module| !texts.contains_key(&module.with_extension("cfg")));
    for module in modules {
        let cfg = Some(module.with_extension("cfg")).filter(|cfg| texts.contains_key(cfg));
        if cfg.is_some() || !seen.contains(module) {
            seen.extend(lint(&loader, locator, module, cfg.as_deref(), &mut lints).into_keys());
        }
    }
    lints
}

/// A module or its cfg that belongs to no model of a package. Its locations start at the file's folder.
pub fn lint_file(file: &Path, unsaved: &Texts) -> Analysis {
    let exists = |file: &PathBuf| unsaved.contains_key(file) || file.is_file();
    let [module, cfg] = ["tla", "cfg"].map(|end| Some(file.with_extension(end)).filter(exists));
    let mut analysis = Analysis::default();
    if let Some(module) = module {
        let locator = Locator::new(file.parent().unwrap_or(file).to_owned());
        analysis.texts =
            lint(&super::loader(unsaved), &locator, &module, cfg.as_deref(), &mut analysis.lints);
    }
    analysis
}

/// Gives the texts that it read.
fn lint(
    loader: &Loader,
    locator: &Locator,
    module: &Path,
    cfg: Option<&Path>,
    lints: &mut Vec<Lint>,
) -> Texts {
    let report = loader.lint(module, cfg);
    for diagnostic in &report.diagnostics {
        let mut problem = locator.diagnostic(&report.sources, diagnostic);
        problem.code = diagnostic.code.map_or(problem.code, str::to_owned);
        problem.location.get_or_insert_with(|| locator.line(module, 1));
        let fix = diagnostic.fix.as_ref().map(|fix| Fix {
            title: fix.title.clone(),
            location: locator.tla(&report.sources, fix.span),
            replacement: fix.replacement.clone(),
        });
        let lint = Lint { problem, is_warning: diagnostic.severity == Severity::Warning, fix };
        if !lints.contains(&lint) {
            lints.push(lint);
        }
    }
    report.sources.files().map(|(_, file)| (file.path().to_owned(), file.text().into())).collect()
}
