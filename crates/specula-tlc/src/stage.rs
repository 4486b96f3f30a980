//! A temporary folder that holds the model as it was loaded, and all that TLC writes.

use std::fs;
use std::path::{Path, PathBuf};

use specula_engine::{CheckOptions, Model, Value};
use specula_tla::config::{self, Assignment, Replacement, ValueKind};
use specula_tla::{Behavior, Entry, Spec};
use tempfile::TempDir;

use crate::Error;

pub(crate) struct Folder {
    directory: TempDir,
    /// The root module's file name, without `.tla`. The cfg has the same.
    pub(crate) root: String,
}

impl Folder {
    pub(crate) fn new(model: &Model, options: &CheckOptions) -> Result<Self, Error> {
        let spec = model.spec();
        let folder = Self { directory: TempDir::with_prefix("specula-tlc-")?, root: spec.name.to_string() };
        fs::write(folder.join(format!("{}.cfg", folder.root)), config_text(model, options))?;
        for (index, (_, file)) in spec.sources.files().enumerate() {
            let name = match file.path().file_name() {
                _ if index == 0 => format!("{}.tla", folder.root).into(),
                Some(name) if is_module(file.path()) => name.to_owned(),
                _ => continue,
            };
            fs::write(folder.join(name), file.text())?;
        }
        // The folder is TLC's home too. Without this file, TLC asks the network where to report its use.
        fs::create_dir(folder.join(".tlaplus"))?;
        fs::write(folder.join(".tlaplus/esc.txt"), "NO_STATISTICS\n")?;
        Ok(folder)
    }

    pub(crate) fn path(&self) -> &Path {
        self.directory.path()
    }

    pub(crate) fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }
}

fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "tla")
}

pub(crate) fn checks_deadlock(model: &Model, options: &CheckOptions) -> bool {
    options.check_deadlock.unwrap_or(model.config().check_deadlock)
}

/// Written from the model, which a caller may have narrowed. `ALIAS` is left out, so that TLC shows
/// whole states.
fn config_text(model: &Model, options: &CheckOptions) -> String {
    let config = model.config();
    let mut lines: Vec<_> = constants(model.spec()).iter().map(assignment).collect();
    let mut section = |keyword: &str, entries: &[Entry]| {
        lines.extend(entries.iter().map(|entry| format!("{keyword} {}", entry.name)));
    };
    match &config.behavior {
        Behavior::None => {}
        Behavior::Specification(entry) => section("SPECIFICATION", std::slice::from_ref(entry)),
        Behavior::InitNext { init, next } => {
            section("INIT", std::slice::from_ref(init));
            section("NEXT", std::slice::from_ref(next));
        }
    }
    section("INVARIANT", &config.invariants);
    section("PROPERTY", &config.properties);
    section("CONSTRAINT", &config.constraints);
    section("ACTION_CONSTRAINT", &config.action_constraints);
    section("SYMMETRY", config.symmetry.as_slice());
    section("VIEW", config.view.as_slice());
    section("POSTCONDITION", &config.postconditions);
    lines.push(format!("CHECK_DEADLOCK {}\n", Value::bool(checks_deadlock(model, options))));
    lines.join("\n")
}

/// The cfg is the first file after the root that is no module.
fn constants(spec: &Spec) -> Vec<Assignment> {
    let cfg = spec.sources.files().skip(1).find(|(_, file)| !is_module(file.path()));
    let config = cfg.and_then(|(id, _)| specula_tla::parse_config(&spec.sources, id).ok());
    config.map(|config| config.constants).unwrap_or_default()
}

fn assignment(Assignment { target, arguments, module, replacement }: &Assignment) -> String {
    let arguments = if arguments.is_empty() { String::new() } else { format!("({})", values(arguments)) };
    let module = module.as_ref().map(|module| format!("[{}]", module.name)).unwrap_or_default();
    let (sign, right) = match replacement {
        Replacement::Value(right) => ("=", value(right)),
        Replacement::Definition(right) => ("<-", right.name.to_string()),
    };
    format!("CONSTANT {}{arguments} {sign} {module}{right}", target.name)
}

fn values(all: &[config::Value]) -> String {
    all.iter().map(value).collect::<Vec<_>>().join(", ")
}

fn value(one: &config::Value) -> String {
    match &one.kind {
        ValueKind::Bool(truth) => Value::bool(*truth).to_string(),
        ValueKind::Int(number) => number.to_string(),
        ValueKind::String(text) => Value::string(text).to_string(),
        ValueKind::ModelValue(name) => name.to_string(),
        ValueKind::Set(elements) => format!("{{{}}}", values(elements)),
    }
}
