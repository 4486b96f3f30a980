//! Places in a model's `model.toml`.

use std::path::{Path, PathBuf};

use toml_edit::{Document, Item};

use crate::project::{Locator, closest};
use crate::report::{Location, Problem};
use crate::stages::Subject;

/// So many names are listed where none is near to the one that was written.
const MAX_LISTED: usize = 20;

pub(super) struct ModelToml<'l> {
    locator: &'l Locator,
    parsed: Option<(PathBuf, Document<String>)>,
}

/// A table, an entry or an element of an array.
#[derive(Clone)]
pub(super) struct Place<'t> {
    toml: &'t ModelToml<'t>,
    item: Option<&'t Item>,
    /// Its own bytes, or else those of the nearest thing around it.
    span: Option<std::ops::Range<usize>>,
}

impl<'l> ModelToml<'l> {
    pub(super) fn of(subject: &Subject, locator: &'l Locator) -> ModelToml<'l> {
        ModelToml::in_folder(subject.folder.as_deref(), locator)
    }

    pub(super) fn in_folder(folder: Option<&Path>, locator: &'l Locator) -> ModelToml<'l> {
        let parse =
            |path: PathBuf| Some((path.clone(), Document::parse(crate::files::read(&path).ok()?).ok()?));
        ModelToml { locator, parsed: folder.and_then(|folder| parse(folder.join("model.toml"))) }
    }

    pub(super) fn key(&self, key: &str) -> Place<'_> {
        Place { toml: self, item: self.parsed.as_ref().map(|(_, document)| document.as_item()), span: None }
            .key(key)
    }
}

impl<'t> Place<'t> {
    pub(super) fn key(&self, key: &str) -> Place<'t> {
        let found = self.item.and_then(Item::as_table_like).and_then(|table| table.get_key_value(key));
        let span = found.and_then(|(key, _)| key.span()).or(self.span.clone());
        Place { toml: self.toml, item: found.map(|(_, item)| item), span }
    }

    pub(super) fn index(&self, at: usize) -> Place<'t> {
        let item = self.item.and_then(|item| item.get(at));
        Place { toml: self.toml, item, span: item.and_then(Item::span).or(self.span.clone()) }
    }

    pub(super) fn exists(&self) -> bool {
        self.item.is_some()
    }

    pub(super) fn location(&self) -> Option<Location> {
        let (path, document) = self.toml.parsed.as_ref()?;
        Some(self.toml.locator.bytes(path, document.raw(), self.span.clone()?))
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Problem {
        Problem::error("config", message).at(self.location())
    }

    /// `owner` has no `what` of this name.
    pub(super) fn unknown(&self, owner: &str, what: &str, name: &str, known: &[String]) -> Problem {
        let problem = self.error(format!("`{owner}` has no {what} `{name}`"));
        match closest(name, known.iter().map(String::as_str)) {
            Some(meant) => problem.help(format!("did you mean `{meant}`?")),
            None if (1..=MAX_LISTED).contains(&known.len()) => {
                problem.help(format!("there are: {}", known.join(", ")))
            }
            None => problem,
        }
    }
}
