//! `specula/specula.lock`: what was checked when a person last looked, and what they chose to live with.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml_edit::Key;
use toml_edit::ser::ValueSerializer;

use super::facts::Inventory;
use crate::files;
use crate::project::{Locator, Profile};
use crate::report::{ModelSummary, Problem};

const VERSION: u32 = 1;
pub(super) const DEFAULT_PERCENT: u64 = 50;
const HEADER: &str =
    "# Written by `cargo specula accept`. Commit it: `cargo specula check` holds each change to it.";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Lock {
    version: u32,
    /// A passing model must keep this share of its states.
    pub(super) min_states_percent: u64,
    pub(super) accepted: Vec<Accepted>,
    pub(super) models: BTreeMap<String, Measured>,
    pub(super) checks: Inventory,
}

/// A weakening, or a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Accepted {
    pub(super) id: String,
    pub(super) message: String,
    pub(super) reason: String,
    /// Of a weakening: what changed, how, and since which base.
    pub(super) what: Option<String>,
    pub(super) from: Option<String>,
    pub(super) to: Option<String>,
    pub(super) base: Option<String>,
    /// Of a finding: its model, what it looks like, and the name of its test's file, which reads this line.
    pub(super) model: Option<String>,
    pub(super) finding: Option<String>,
    pub(super) test: Option<String>,
    /// That found it, if not `pr`.
    pub(super) profile: Option<Profile>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Measured {
    pub(super) states: u64,
    /// It had no finding, accepted or not.
    pub(super) passed: bool,
    pub(super) invariants: Vec<String>,
    pub(super) faults: Vec<String>,
    pub(super) bounds: Vec<String>,
    /// By action: how many of its paths some run took, and how many it has.
    pub(super) paths: BTreeMap<String, (usize, usize)>,
}

impl Default for Lock {
    fn default() -> Lock {
        let (accepted, models, checks) = Default::default();
        Lock { version: VERSION, min_states_percent: DEFAULT_PERCENT, accepted, models, checks }
    }
}

impl Measured {
    pub(super) fn of(model: &ModelSummary, passed: bool) -> Measured {
        let paths = model.actions.iter().filter(|action| action.fired).map(|action| {
            let reachable = || action.paths.iter().filter(|path| path.reachable || path.taken);
            (action.name.clone(), (reachable().filter(|path| path.taken).count(), reachable().count()))
        });
        let faults = model.invariants.iter().filter(|it| !it.faults.is_empty());
        Measured {
            states: model.distinct_states,
            passed,
            invariants: model.properties.clone(),
            faults: faults.map(|it| format!("{}: {}", it.name, it.faults.join(", "))).collect(),
            bounds: model.bounds.clone(),
            paths: paths.collect(),
        }
    }
}

impl Lock {
    pub(super) fn of_inventory(checks: Inventory) -> Lock {
        Lock { checks, ..Lock::default() }
    }

    pub(super) fn path(directory: &Path) -> PathBuf {
        directory.join("specula").join("specula.lock")
    }

    pub(super) fn read(path: &Path, locator: &Locator) -> Result<Option<Lock>, Problem> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if !path.exists() {
            return Ok(None);
        }
        let text = files::read(path)?;
        let unreadable = |error: toml_edit::de::Error| {
            Problem::error("lock", format!("the lock cannot be read: {}", error.message().trim()))
                .at(locator.bytes(path, &text, error.span().unwrap_or(0..0)))
                .help("restore it from git; after a merge conflict, keep the `[[accepted]]` entries of both sides and the rest of either, then run `cargo specula accept`")
        };
        let Versioned { version } = toml_edit::de::from_str(&text).map_err(unreadable)?;
        if version > VERSION {
            let problem = Problem::error(
                "lock",
                format!("the lock has version {version}, which is newer than {VERSION}"),
            );
            return Err(problem.at(locator.line(path, 1)).help("update cargo-specula"));
        }
        let lock: Lock = toml_edit::de::from_str(&text).map_err(unreadable)?;
        let refusal = |message: String| Err(Problem::error("lock", message).at(locator.line(path, 1)));
        match lock.accepted.iter().find(|it| it.reason.trim().is_empty()) {
            Some(unexplained) => refusal(format!("the lock accepts `{}` without a reason", unexplained.id)),
            None if lock.min_states_percent > 100 => {
                refusal("`min_states_percent` in the lock is above 100".to_owned())
            }
            None => Ok(Some(lock)),
        }
    }

    /// What a person has accepted comes first, and each fact has a line of its own.
    pub(super) fn text(&self) -> String {
        let mut text =
            format!("{HEADER}\nversion = {VERSION}\nmin_states_percent = {}\n", self.min_states_percent);
        for accepted in &self.accepted {
            text += &format!("\n[[accepted]]\n{}", lines(accepted, false));
        }
        text + &self.record()
    }

    pub(super) fn record(&self) -> String {
        let mut text = String::new();
        for (name, model) in &self.models {
            let (head, paths) = (Measured { paths: BTreeMap::new(), ..model.clone() }, &model.paths);
            _ = write!(text, "\n[models.{}]\n{}", Key::new(name), lines(&head, true));
            if !paths.is_empty() {
                _ = write!(
                    text,
                    "\n[models.{}.paths] # taken, of so many\n{}",
                    Key::new(name),
                    lines(paths, false)
                );
            }
        }
        for (part, facts) in &self.checks {
            _ = write!(text, "\n[checks.{}]\n{}", Key::new(part), lines(facts, false));
        }
        text
    }
}

/// `key = value` for each entry that is not empty.
fn lines(table: &impl Serialize, an_item_a_line: bool) -> String {
    let Ok(toml_edit::Value::InlineTable(table)) = table.serialize(ValueSerializer::new()) else {
        return String::new();
    };
    let line = |(key, value): (&str, &toml_edit::Value)| {
        let value = match value {
            toml_edit::Value::InlineTable(inner) if inner.is_empty() => return None,
            toml_edit::Value::Array(items) if items.is_empty() => return None,
            toml_edit::Value::Array(items) if an_item_a_line => {
                let items: String =
                    items.iter().map(|item| format!("    {},\n", item.to_string().trim())).collect();
                format!("[\n{items}]")
            }
            // On one line, so that a reason cannot pass for another entry.
            toml_edit::Value::String(text) => {
                serde_json::to_string(&text.value().replace('\u{7f}', " ")).ok()?
            }
            other => other.to_string().trim().to_owned(),
        };
        Some(format!("{} = {value}\n", Key::new(key)))
    };
    table.iter().filter_map(line).collect()
}
