//! Reads our TOML files.

use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::Locator;
use crate::report::{Fallible, Problem};

/// Of the format. A file that states none has the first.
const VERSION: i64 = 1;

/// A file that is absent says nothing.
pub(super) fn read<T: DeserializeOwned + Default>(path: &Path, locator: &Locator) -> Fallible<T> {
    if !path.exists() {
        return Ok(T::default());
    }
    // A string over several lines would keep its carriage returns.
    let mut text = crate::files::read(path)?.replace("\r\n", "\n");
    if let Some((span, version)) = stated_version(&text) {
        let refusal = match version {
            Some(1..=VERSION) => None,
            Some(newer @ 1..) => {
                Some(format!("version {newer} is newer than {VERSION}; update cargo-specula"))
            }
            _ => Some(format!("`version` is that of the file's format, which is {VERSION}")),
        };
        if let Some(message) = refusal {
            return Err(Problem::error("config", message).at(locator.bytes(path, &text, span)).into());
        }
        text.replace_range(span.clone(), &" ".repeat(span.len()));
    }
    toml_edit::de::from_str(&text).map_err(|error| {
        let location = locator.bytes(path, &text, error.span().unwrap_or(0..0));
        let problem = Problem::error("config", in_toml_terms(error.message())).at(location);
        Problem { help: meant(error.message()).map(|name| format!("did you mean `{name}`?")), ..problem }
            .into()
    })
}

/// Where `version = ..` stands, and its value if that is a number.
fn stated_version(text: &str) -> Option<(Range<usize>, Option<i64>)> {
    let document = toml_edit::Document::parse(text).ok()?;
    let (key, item) = document.get_key_value("version")?;
    let key = key.span()?;
    let end = item.as_value().and_then(|value| value.span()).map_or(key.end, |value| value.end);
    Some((key.start..end, item.as_integer()))
}

/// Serde says which Rust type it expected.
fn in_toml_terms(message: &str) -> String {
    let Some((found, expected)) = message.trim_end().rsplit_once(", expected ") else {
        return message.into();
    };
    let expected = match expected {
        "u32" | "u64" | "usize" => "a whole number, with no quotes or unit",
        "a nonzero u32" | "a nonzero u64" | "a nonzero usize" => {
            "a whole number above 0, with no quotes or unit"
        }
        "f64" => "a number, with no quotes or unit",
        "a sequence" => "an array",
        _ if expected == "a map" || expected.starts_with("struct ") => "a table",
        _ => expected,
    };
    format!("{found}, expected {expected}")
}

/// Serde quotes the unknown name, and then those that it knows.
fn meant(message: &str) -> Option<&str> {
    let mut quoted = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    super::closest(quoted.next()?, quoted)
}

/// The candidate of which `wanted` is most likely a misspelling.
pub(crate) fn closest<'c>(wanted: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let wanted = plain(wanted);
    let distances = candidates.into_iter().map(|name| (strsim::osa_distance(&wanted, &plain(name)), name));
    let is_near = |(distance, name): &(usize, &str)| {
        *distance <= wanted.len().max(3) / 3 || (wanted.len() > 3 && plain(name).starts_with(&wanted))
    };
    distances.filter(is_near).min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::{ModelConfig, Settings};

    fn parsed<T: DeserializeOwned + Default>(text: &str) -> Fallible<T> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file.toml");
        std::fs::write(&path, text).unwrap();
        read(&path, &Locator::new(folder.path().into()))
    }

    #[test]
    fn a_misspelt_key_or_value_suggests_the_right_one() {
        let help = |text| parsed::<Settings>(text).unwrap_err().remove(0).help;
        assert_eq!(help("smaples = 1").unwrap(), "did you mean `samples`?");
        assert_eq!(help("replay-budget = 1").unwrap(), "did you mean `replay_budget`?");
        assert_eq!(help("[profile.nigthly]").unwrap(), "did you mean `nightly`?");
        assert_eq!(help("[profile.pr.high]\nrun = 1").unwrap(), "did you mean `runs`?");
        assert_eq!(help("colour = 1"), None);
        assert_eq!(
            parsed::<ModelConfig>("risk = 'hihg'").unwrap_err()[0].help.as_deref(),
            Some("did you mean `high`?")
        );
    }

    #[test]
    fn a_value_of_the_wrong_kind_is_told_what_belongs_there() {
        for (text, expected) in [
            ("timeout = '30s'", "a whole number above 0, with no quotes or unit"),
            ("runs = -1", "a whole number, with no quotes or unit"),
            ("inputs = 'data'", "an array"),
            ("agent = 'codex'", "a table"),
        ] {
            let message = parsed::<Settings>(text).unwrap_err().remove(0).message;
            assert!(message.ends_with(&format!(", expected {expected}")), "{message}");
        }
    }

    #[test]
    fn a_newer_version_is_refused_before_its_keys_are() {
        assert_eq!(parsed::<Settings>("version = 1 # ours\nruns = 3").unwrap().runs, 3);
        let refusal = |text| parsed::<ModelConfig>(text).unwrap_err().remove(0).message;
        assert_eq!(refusal("novelty = 1\nversion = 2"), "version 2 is newer than 1; update cargo-specula");
        for text in ["version = '0.1.0'", "version = 0", "[version]"] {
            assert_eq!(refusal(text), "`version` is that of the file's format, which is 1");
        }
    }

    #[test]
    fn a_byte_order_mark_and_crlf_change_nothing() {
        let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for text in ["[masked]\na = '''\none\ntwo'''\n", "\nmodul = 'A'\n"] {
            assert_eq!(parsed::<ModelConfig>(&as_on_windows(text)), parsed::<ModelConfig>(text));
        }
    }
}
