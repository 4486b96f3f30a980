//! Keeps the keys in our environment from the programs that we run, and from all text that we store or show.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Command;

use serde_json::Value;
use specula_check::project::AgentSettings;

/// A variable holds a key if one of these stands between the underscores of its name.
const WORDS: [&str; 10] = [
    "KEY",
    "APIKEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSPHRASE",
    "CREDENTIALS",
    "AUTHORIZATION",
    "HEADERS",
    "PAT",
];

/// JSON documents, in which the names of members say what is a key.
const DOCUMENTS: [&str; 2] = ["OPENCODE_CONFIG_CONTENT", "OPENCODE_AUTH_CONTENT"];

/// A shorter value is a switch such as `true`, and replacing it would garble ordinary text.
const SHORTEST: usize = 8;

#[derive(Clone, Default)]
pub struct Secrets {
    names: BTreeSet<OsString>,
    /// Longest first, since one may contain another.
    values: Vec<String>,
}

impl Secrets {
    pub fn new(settings: &AgentSettings) -> Secrets {
        Secrets::among(std::env::vars_os(), &settings.secrets)
    }

    fn among(variables: impl Iterator<Item = (OsString, OsString)>, named: &[String]) -> Secrets {
        let mut secrets = Secrets::default();
        for (variable, value) in variables {
            let (name, value) = (variable.to_string_lossy(), value.to_string_lossy());
            if DOCUMENTS.contains(&&*name) {
                keys_in(&serde_json::from_str(&value).unwrap_or_default(), &mut secrets.values);
            } else if names_a_key(&name) || named.iter().any(|it| *it == name) {
                secrets.values.push(value.trim().to_owned());
            } else {
                continue;
            }
            secrets.names.insert(variable);
        }
        secrets.values.retain(|value| value.len() >= SHORTEST);
        let in_json = |value: &String| {
            let quoted = Value::from(value.as_str()).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        secrets.values.extend(secrets.values.iter().map(in_json).collect::<Vec<_>>());
        secrets.values.sort_by(|one, other| other.len().cmp(&one.len()).then_with(|| one.cmp(other)));
        secrets.values.dedup();
        secrets
    }

    pub fn withhold(&self, command: &mut Command) {
        for name in &self.names {
            command.env_remove(name);
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().filter_map(|name| name.to_str())
    }

    pub fn redact(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |text, value| text.replace(value, "[redacted]"))
    }
}

fn names_a_key(name: &str) -> bool {
    // Git refuses to run without the `GIT_CONFIG_KEY_n` that it has been told to expect.
    !name.starts_with("GIT_CONFIG_KEY_")
        && name.to_ascii_uppercase().split(['_', '-']).any(|word| WORDS.contains(&word))
}

fn keys_in(document: &Value, found: &mut Vec<String>) {
    for (name, value) in document.as_object().into_iter().flatten() {
        match value.as_str() {
            Some(text) if names_a_key(name) => found.push(text.trim_start_matches("Bearer ").to_owned()),
            _ => keys_in(value, found),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_withheld_and_redacted_and_nothing_else_is() {
        let variables = [
            ("ANTHROPIC_API_KEY", "first-value"),
            ("AWS_BEARER_TOKEN_BEDROCK", "first-value-and-more"),
            ("GATE", "with \"quotes\"\n"),
            ("OPENCODE_CONFIG_CONTENT", r#"{"a":{"apiKey":"inner-value","model":"some-model"}}"#),
            ("USE_TOKEN", "true"),
            ("MAX_OUTPUT_TOKENS", "12345678"),
            ("GIT_CONFIG_KEY_0", "safe.directory"),
            ("PATH", "/usr/local/bin"),
        ];
        let all = variables.iter().map(|(name, value)| (name.into(), value.into()));
        let secrets = Secrets::among(all, &["GATE".to_owned()]);

        let mut command = Command::new("program");
        secrets.withhold(&mut command);
        let removed: Vec<_> = command.get_envs().map(|(name, _)| name.to_str().unwrap()).collect();
        assert_eq!(removed, variables[..5].iter().map(|it| it.0).collect::<Vec<_>>());

        let keys = r#"first-value-and-more first-value with "quotes" with \"quotes\" inner-value"#;
        assert_eq!(secrets.redact(keys), ["[redacted]"; 5].join(" "));
        let plain = "true 12345678 safe.directory /usr/local/bin some-model";
        assert_eq!(secrets.redact(plain), plain);
    }
}
