//! Files, with errors that name them, and the versioned JSON of a run.

use std::io;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use specula_check::files::Staged;
use specula_check::report::Problem;

/// Of everything that a run stores.
pub(crate) const VERSION: u64 = 1;

pub(crate) fn failed(doing: &str, path: &Path, error: &io::Error) -> Problem {
    Problem::error("io", format!("cannot {doing} {}: {error}", path.display()))
}

pub(crate) fn text(path: &Path) -> Result<String, Problem> {
    std::fs::read_to_string(path).map_err(|error| failed("read", path, &error))
}

/// Replaces the file at once, and never writes through a link that stands in its place.
pub(crate) fn put(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Problem> {
    Staged::new(path, content.as_ref())?.replace()
}

/// A file, a link or a whole folder, if it exists.
pub(crate) fn remove(path: &Path) -> Result<(), Problem> {
    let removed = match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if found.is_dir() => std::fs::remove_dir_all(path),
        Ok(_) => std::fs::remove_file(path),
    };
    removed.map_err(|error| failed("remove", path, &error))
}

pub(crate) fn store(path: &Path, value: &impl Serialize) -> Result<(), Problem> {
    let mut json = serde_json::to_value(value).map_err(|error| failed("write", path, &error.into()))?;
    json["version"] = VERSION.into();
    put(path, format!("{json:#}\n"))
}

pub(crate) fn load<T: DeserializeOwned>(path: &Path) -> Result<T, Problem> {
    let damaged = |error: serde_json::Error| {
        Problem::error("run", format!("{} is damaged: {error}", path.display()))
            .help("start a new run, or fork this one from an earlier stage")
    };
    let json: serde_json::Value = serde_json::from_str(&text(path)?).map_err(damaged)?;
    match json["version"].as_u64() {
        Some(version) if version > VERSION => Err(Problem::error(
            "run",
            format!("{} has version {version}, and this cargo specula knows only {VERSION}", path.display()),
        )
        .help("update cargo specula, or start a new run")),
        _ => serde_json::from_value(json).map_err(damaged),
    }
}
