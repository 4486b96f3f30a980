//! What an agent may change. These are programs, and no prompt can talk them round.

mod evidence;
mod purity;
pub(crate) mod ratchet;
mod source;
mod strip;
#[cfg(test)]
mod tests;

use std::path::Path;

pub(crate) use evidence::Archive;
use serde_json::Value;
use source::{Original, SourceGuard};
use specula_check::report::{Fallible, Problem};

use crate::copies::{self, Difference, Edits};
use crate::secrets::Secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    AnswerOnly,
    /// Annotations, drivers and models.
    Checks,
    Scenarios,
    NewTests,
}

pub(crate) struct FileGuard<'g> {
    pub(crate) original: &'g Path,
    pub(crate) accepted: &'g Edits,
    /// From the top of the copy, each empty or ending in `/`.
    pub(crate) workspace: &'g str,
    pub(crate) package: &'g str,
    pub(crate) scope: Scope,
}

const RERUN: &str = "we record every trace and result afresh, in a copy of our own. If the model rejects a trace, \
    change the model until it does what the code did";

fn forbidden(name: &str, why: &str, help: &str) -> Problem {
    Problem::error("forbidden-edit", format!("{name} {why}")).help(format!("put it back as it was: {help}"))
}

/// The tests that `check` writes. Those of the agent's own checks are left behind.
pub(crate) fn is_reproduction(in_package: &str) -> bool {
    in_package.starts_with("tests/specula_") || in_package.starts_with("tests/specula/")
}

impl FileGuard<'_> {
    /// The changes that are taken over. By-products, such as notes and the output of tests, are not among them.
    pub(crate) fn admit(&self, difference: Difference) -> Fallible<Edits> {
        let shipped = copies::list(self.original)?.into_iter().filter(|name| {
            name.ends_with(".rs")
                && name.strip_prefix(self.package).is_some_and(|it| !it.starts_with("tests/"))
        });
        let code =
            Original::of(shipped.filter_map(|name| std::fs::read_to_string(self.original.join(name)).ok()));
        let (mut admitted, mut problems) = (Edits::new(), Vec::new());
        for name in difference.others.iter().filter(|name| self.exists(name) || is_source(name)) {
            problems.push(forbidden(name, "is a link or not text", "only text files can change"));
        }
        for (name, text) in difference.texts {
            match self.judge(&name, text.as_deref(), &code) {
                Ok(true) => _ = admitted.insert(name, text),
                Ok(false) => {}
                Err(problem) => problems.push(problem),
            }
        }
        if problems.is_empty() { Ok(admitted) } else { Err(problems) }
    }

    /// The patch must not carry a key from the environment.
    pub(crate) fn leaks(&self, changes: &Edits, secrets: &Secrets) -> Vec<Problem> {
        let keys =
            |text: Option<String>| text.map_or(0, |text| secrets.redact(&text).matches("[redacted]").count());
        let has_more = |(name, text): &(&String, &Option<String>)| {
            keys((*text).clone()) > keys(copies::text_in(self.original, self.accepted, name))
        };
        let leaky = changes.iter().filter(has_more);
        leaky
            .map(|(name, _)| forbidden(name, "holds a key from the environment", "no key belongs in a file"))
            .collect()
    }

    fn exists(&self, name: &str) -> bool {
        self.accepted
            .get(name)
            .map_or_else(|| self.original.join(name).symlink_metadata().is_ok(), Option::is_some)
    }

    fn judge(&self, name: &str, text: Option<&str>, code: &Original) -> Result<bool, Problem> {
        let inner = name.strip_prefix(self.package);
        if name.ends_with(".ndjson") {
            return Err(Problem::error(
                "edited-trace",
                format!("{name} is a trace, and only the code writes those"),
            )
            .help(format!("put it back as it was, or delete it if it is new: {RERUN}")));
        }
        if name.ends_with("specula.lock") {
            let help = "only a person accepts a finding or a weakening; give your reason in the answer";
            return Err(forbidden(name, "is the lock", help));
        }
        if inner.is_some_and(is_reproduction) {
            let is_handwritten = !self.exists(name)
                && text.is_some_and(|text| text.contains("specula::driver"))
                && !text.is_some_and(|text| text.contains("Reproduction::of"));
            if is_handwritten {
                let help =
                    "`check` alone writes `tests/specula_*`; drivers go in a file such as `tests/drivers.rs`";
                return Err(forbidden(name, "is named as a reproduction", help));
            }
            return Ok(false);
        }
        if !self.exists(name) && !is_source(name) {
            return Ok(false);
        }
        let Some(inner) = inner else {
            return Err(forbidden(name, "is outside the package", "this run is about one package"));
        };
        let before = copies::text_in(self.original, self.accepted, name);
        let users = std::fs::read_to_string(self.original.join(name)).ok();
        let in_model =
            inner.strip_prefix("specula/").and_then(|rest| rest.split_once('/')).map(|(_, file)| file);
        let is_test = inner.starts_with("tests/") && inner.ends_with(".rs");
        let file = name.strip_prefix(self.workspace).unwrap_or(name);
        let guard = SourceGuard { original: code, file, is_in_crate: !is_test };
        let is_harness = is_test && users.as_deref().is_none_or(has_only_drivers);
        match (self.scope, text) {
            (Scope::AnswerOnly, _) => Err(forbidden(name, "has changed", "this task is only to read and to answer")),
            (Scope::NewTests, Some(text)) if is_test && before.is_none() => guard.harness(text),
            (Scope::NewTests, _) => Err(forbidden(name, "has changed", "a review may only add files to `tests/`")),
            (Scope::Scenarios, Some(text))
                if in_model == Some("model.toml") && outside_scenarios(text).is_none_or(|rest| Some(rest) == outside_scenarios(before.as_deref().unwrap_or_default())) =>
            {
                Ok(())
            }
            (Scope::Scenarios, _) => Err(Problem::error("reference-model", format!("{name} is part of the reference model"))
                .help("put it back as it was: a scenario only narrows that model, under `[scenarios]` and `[states]` in model.toml. If it needs more than the model has, list it under `[[dropped]]` in the answer")),
            (Scope::Checks, _) if in_model.is_some() && is_source(name) && !name.ends_with(".rs") => Ok(()),
            (Scope::Checks, text) if is_harness => text.map_or(Ok(()), |text| guard.harness(text)),
            (Scope::Checks, Some(text)) if inner == "Cargo.toml" => manifest(name, &before.unwrap_or_default(), text),
            (Scope::Checks, Some(text)) if name.ends_with(".rs") && users.is_some() => {
                guard.annotated(&users.unwrap_or_default(), text)
            }
            (Scope::Checks, _) => Err(forbidden(
                name,
                "is not yours to add, change or delete",
                "you may annotate the package's Rust, add files to `tests/`, and edit `specula/<model>/`",
            )),
        }
        .map(|()| true)
    }
}

fn is_source(name: &str) -> bool {
    [".rs", ".toml", ".tla", ".cfg"].iter().any(|end| name.ends_with(end))
}

/// An earlier run, or the user, wrote it for the check alone.
fn has_only_drivers(text: &str) -> bool {
    text.contains("specula::driver") && !text.contains("test]")
}

/// `None` if it is not TOML, which the check then says better.
fn outside_scenarios(model: &str) -> Option<Value> {
    let mut value: Value = toml_edit::de::from_str(model).ok()?;
    value.as_object_mut()?.retain(|key, _| !["scenarios", "states"].contains(&key.as_str()));
    Some(value)
}

/// A driver may need a crate or a feature more.
fn manifest(name: &str, before: &str, after: &str) -> Result<(), Problem> {
    let parse = |text: &str| {
        let mut value = toml_edit::de::from_str::<Value>(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Problem::error("syntax", format!("{name} is not TOML: {}", error.message())))?;
        let mut take = |key| value.as_object_mut().and_then(|table| table.remove(key)).unwrap_or_default();
        let for_tests = take("dev-dependencies").as_object().cloned().unwrap_or_default();
        let targets = take("test").as_array().cloned().unwrap_or_default();
        Ok::<_, Problem>((value, for_tests, targets))
    };
    let ((old, old_tests, old_targets), (new, new_tests, new_targets)) = (parse(before)?, parse(after)?);
    let is_plain = |target: &Value| {
        let file = format!("tests/{}.rs", target["name"].as_str().unwrap_or_default());
        let mut entries = target.as_object().into_iter().flatten();
        !file.contains("..") && entries.all(|(key, value)| key == "name" || (key == "path" && *value == file))
    };
    let keeps_targets =
        new_targets.strip_prefix(&old_targets[..]).is_some_and(|more| more.iter().all(is_plain));
    let source = |entry: &Value| {
        let mut table = entry
            .as_object()
            .cloned()
            .unwrap_or_else(|| [("version".into(), entry.clone())].into_iter().collect());
        table.remove("features");
        table
    };
    let is_fine = |(name, entry): (&String, &Value)| match old_tests.get(name) {
        Some(old) => source(old) == source(entry),
        None => source(entry)
            .keys()
            .all(|key| ["version", "default-features", "workspace"].contains(&key.as_str())),
    };
    if old == new
        && keeps_targets
        && new_tests.iter().all(is_fine)
        && old_tests.keys().all(|name| new_tests.contains_key(name))
    {
        return Ok(());
    }
    let help = "in Cargo.toml you may only add to `[dev-dependencies]` (a crate by its version, or a feature), \
        and a last `[[test]]` for a new file in `tests/`";
    Err(forbidden(name, "changes how the code is built", help))
}

/// Traces in the agent's copy that are newer than its last check. They never count, but an agent should hear why.
pub(crate) fn edited_traces(workspace: &Path, package: &str) -> Option<Problem> {
    let output = workspace.join("target/specula");
    let written = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    let checked = written(&output.join("report.json"))?;
    let traces = output.join(package).join("traces");
    let name =
        copies::list(&traces).ok()?.into_iter().find(|name| written(&traces.join(name)) > Some(checked))?;
    Some(
        Problem::error("edited-trace", format!("the trace {name} was changed after the check, to no effect"))
            .help(RERUN),
    )
}
