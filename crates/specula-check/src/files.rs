//! Reading and writing files, with errors that name them.

use std::io::{self, Write};
use std::path::Path;

use crate::report::Problem;

pub(crate) fn failure<'a>(doing: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Problem + 'a {
    move |error| Problem::error("io", format!("cannot {doing} {}: {error}", path.display()))
}

pub(crate) fn read(path: &Path) -> Result<String, Problem> {
    if let Some(text) = crate::sources::unsaved(path) {
        return Ok(text);
    }
    let text = std::fs::read_to_string(path).map_err(failure("read", path))?;
    Ok(text.strip_prefix('\u{feff}').map_or_else(|| text.clone(), str::to_owned))
}

/// The text in a temporary file beside `path`, so that a kill or a full disk never leaves half a file.
fn staged(path: &Path, text: &str) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    // `tempfile` alone would make it readable by its owner only.
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

pub(crate) fn write(path: &Path, text: &str) -> Result<(), Problem> {
    staged(path, text).and_then(|file| Ok(file.persist(path).map(drop)?)).map_err(failure("write", path))
}

/// Fails if the file exists.
pub(crate) fn create(path: &Path, text: &str) -> Result<(), Problem> {
    staged(path, text)
        .and_then(|file| Ok(file.persist_noclobber(path).map(drop)?))
        .map_err(failure("write", path))
}

/// The entries of a folder, sorted; none if it does not exist.
pub(crate) fn entries(folder: &Path) -> Result<Vec<std::path::PathBuf>, Problem> {
    let listed = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        listed => {
            listed.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        }
    };
    let mut paths = listed.map_err(failure("list", folder))?;
    paths.sort();
    Ok(paths)
}
