//! Reading and writing files, with errors that name them.

use std::io::{self, Read, Write};
use std::path::Path;

use crate::report::Problem;

/// For what people write: settings, sources, the lock.
const MAX_BYTES: u64 = 64 << 20;
/// For what programs write: traces and reports.
pub(crate) const MAX_RECORD_BYTES: u64 = 2 << 30;

pub(crate) fn failure<'a>(doing: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Problem + 'a {
    move |error| Problem::error("io", format!("cannot {doing} {}: {error}", path.display()))
}

pub(crate) fn read(path: &Path) -> Result<String, Problem> {
    if let Some(text) = crate::sources::unsaved(path) {
        return Ok(text);
    }
    text_of(path, MAX_BYTES).map_err(failure("read", path))
}

pub(crate) fn read_record(path: &Path) -> Result<String, Problem> {
    text_of(path, MAX_RECORD_BYTES).map_err(failure("read", path))
}

pub(crate) fn text_of(path: &Path, limit: u64) -> io::Result<String> {
    let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    // A pipe or a device has no length, and may have no end.
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    decode(bytes).map_err(io::Error::other)
}

/// UTF-8, or UTF-16 with a byte-order mark, which is what PowerShell's `>` writes.
fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => {
            let mut text = String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                format!("line {} is not UTF-8; save the file as that", valid.split(|&it| it == b'\n').count())
            })?;
            text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
            return Ok(text);
        }
    };
    let (pairs, rest) = bytes[2..].as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok();
    text.filter(|_| rest.is_empty())
        .ok_or_else(|| "it starts as UTF-16 and is not; save it as UTF-8".to_owned())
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

/// A file that is there keeps its permissions, and a link to one stays a link.
pub(crate) fn write(path: &Path, text: &str) -> Result<(), Problem> {
    let replace = || {
        let real = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        let permissions = real.metadata().ok().map(|old| old.permissions());
        if permissions.as_ref().is_some_and(std::fs::Permissions::readonly) {
            return Err(io::Error::other("it is read-only"));
        }
        let file = staged(&real, text)?;
        permissions.map(|permissions| file.as_file().set_permissions(permissions)).transpose()?;
        Ok(file.persist(real).map(drop)?)
    };
    replace().map_err(failure("write", path))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_the_same_in_each_encoding_and_refused_in_others() {
        let text = "a = 'größe'\n";
        let marked = format!("\u{feff}{text}");
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<_> = marked.encode_utf16().flat_map(unit).collect();
            assert_eq!(decode(bytes.clone()).unwrap(), text);
            assert!(decode(bytes[..bytes.len() - 1].to_vec()).unwrap_err().contains("UTF-16"));
        }
        assert_eq!(decode(marked.into_bytes()).unwrap(), text);
        assert!(decode(b"a = 1\n# gr\xf6\xdfe".to_vec()).unwrap_err().starts_with("line 2 is not UTF-8"));
    }

    #[test]
    fn a_file_past_the_limit_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(MAX_BYTES + 1).unwrap();
        assert!(read(file.path()).unwrap_err().message.ends_with("larger than the limit of 64 MiB"));
    }

    #[cfg(unix)]
    #[test]
    fn a_write_keeps_links_and_permissions_and_spares_a_read_only_file() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let [real, link] = ["real", "link"].map(|name| folder.path().join(name));
        let set_mode = |mode| std::fs::set_permissions(&real, PermissionsExt::from_mode(mode)).unwrap();
        write(&real, "one").unwrap();
        symlink(&real, &link).unwrap();
        set_mode(0o640);
        write(&link, "two").unwrap();
        assert!(link.is_symlink());
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        set_mode(0o440);
        assert!(write(&link, "three").unwrap_err().message.ends_with("it is read-only"));
        assert_eq!((read(&real).unwrap().as_str(), entries(folder.path()).unwrap().len()), ("two", 2));
    }
}
