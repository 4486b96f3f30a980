//! A tool's parameters: their schema, and the check of a call against it.

use std::path::{Component, Path, PathBuf};

use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::tools::Tool;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Text,
    Texts,
    Count,
    Switch,
}

/// The name, the kind, and what it is for.
pub(super) struct Parameter(pub(super) &'static str, pub(super) Kind, pub(super) &'static str);

const PAGE: Parameter = Parameter("page", Kind::Count, "A further page of a long answer.");

fn parameters(tool: &Tool) -> impl Iterator<Item = &Parameter> {
    tool.parameters.iter().chain([&PAGE])
}

pub(super) fn schema(tool: &Tool) -> JsonObject {
    let property = |Parameter(name, kind, about): &Parameter| {
        let mut schema = match kind {
            Kind::Text => json!({"type": "string"}),
            Kind::Texts => json!({"type": "array", "items": {"type": "string"}}),
            Kind::Count => json!({"type": "integer", "minimum": 0}),
            Kind::Switch => json!({"type": "boolean"}),
        };
        schema["description"] = json!(about);
        ((*name).to_owned(), schema)
    };
    let members = [
        ("type", json!("object")),
        ("properties", parameters(tool).map(property).collect::<JsonObject>().into()),
        ("required", json!(tool.required)),
        ("additionalProperties", json!(false)),
    ];
    members.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

pub(super) struct Arguments {
    pub(super) given: JsonObject,
    root: PathBuf,
}

impl Arguments {
    /// Also gives the page that is asked for.
    pub(super) fn check(tool: &Tool, mut given: JsonObject, root: &Path) -> Result<(Arguments, u64), String> {
        // Some models fill in every parameter.
        given.retain(|_, value| !(value.is_null() || *value == "" || *value == false || *value == json!([])));
        for (name, value) in &given {
            let Some(Parameter(_, kind, _)) = parameters(tool).find(|parameter| parameter.0 == name) else {
                let known = parameters(tool).map(|parameter| parameter.0).collect::<Vec<_>>().join(", ");
                return Err(format!("`{}` has no parameter `{name}`; it has: {known}", tool.name));
            };
            let (fits, wanted) = match kind {
                Kind::Text => (value.is_string(), "a string"),
                Kind::Texts => (
                    value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
                    "an array of strings",
                ),
                Kind::Count => (value.is_u64(), "a whole number, 0 or more"),
                Kind::Switch => (value.is_boolean(), "true or false"),
            };
            if !fits {
                return Err(format!("`{name}` must be {wanted}"));
            }
        }
        if let Some(missing) = tool.required.iter().find(|name| !given.contains_key(**name)) {
            return Err(format!("`{}` needs the parameter `{missing}`", tool.name));
        }
        let page = given.remove(PAGE.0).and_then(|page| page.as_u64()).unwrap_or_default().max(1);
        Ok((Arguments { given, root: root.to_owned() }, page))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    /// What was given for a parameter, as words of a command line.
    pub(super) fn words(&self, name: &str) -> Vec<String> {
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match self.given.get(name) {
            Some(Value::Array(items)) => items.iter().map(word).collect(),
            value => value.map(word).into_iter().collect(),
        }
    }

    /// The flags of these names. A value is joined to its flag, so it cannot pass for another.
    pub(super) fn flags(&self, names: &[&str]) -> Vec<String> {
        let flags = |name: &&str| {
            let flag = format!("--{}", name.replace('_', "-"));
            let is_switch = self.given.get(*name).is_some_and(Value::is_boolean);
            (self.words(name).into_iter())
                .map(move |word| if is_switch { flag.clone() } else { format!("{flag}={word}") })
        };
        names.iter().flat_map(flags).collect()
    }

    /// The paths that were given for a parameter. They lie in the workspace, also once links are followed.
    pub(super) fn paths(&self, name: &str) -> Result<Vec<PathBuf>, String> {
        let root = self.root.canonicalize().map_err(|error| format!("{}: {error}", self.root.display()))?;
        let inside = |word: String| {
            let path = self.root.join(&word);
            let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok());
            let real = existing.and_then(|part| part.canonicalize().ok());
            let is_inside = real.is_some_and(|real| real.starts_with(&root))
                && !path.components().any(|part| part == Component::ParentDir);
            is_inside.then_some(path).ok_or(format!("`{word}` must be a path in the workspace, without `..`"))
        };
        self.words(name).into_iter().map(inside).collect()
    }

    /// Such paths, but none in the agent's own repository, nor the workspace itself.
    pub(super) fn changeable_paths(&self, name: &str) -> Result<Vec<PathBuf>, String> {
        let paths = self.paths(name)?;
        let is_ours = |path: &&PathBuf| {
            path.components().eq(self.root.components())
                || path.ancestors().any(|part| {
                    let real = part.canonicalize().unwrap_or_else(|_| part.to_owned());
                    real.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
                })
        };
        match paths.iter().find(is_ours) {
            Some(path) => Err(format!("{} is not yours to change", path.display())),
            None => Ok(paths),
        }
    }
}
