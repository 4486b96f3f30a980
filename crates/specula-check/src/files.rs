//! Reading and writing files, with errors that name them.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::report::Problem;

/// For what people write: settings, sources, the lock.
const MAX_BYTES: u64 = 64 << 20;
/// For what programs write: traces and reports.
pub(crate) const MAX_RECORD_BYTES: u64 = 2 << 30;

pub fn failure<'a>(doing: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Problem + 'a {
    move |error| Problem::error("io", format!("cannot {doing} {}: {error}", path.display()))
}

pub fn read(path: &Path) -> Result<String, Problem> {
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
pub(crate) fn decode(bytes: Vec<u8>) -> Result<String, String> {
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

/// A file's new content, whole, in a temporary file beside it. A kill or a full disk thus never leaves half a file.
pub struct Staged {
    file: tempfile::NamedTempFile,
    path: PathBuf,
}

impl Staged {
    /// A file that is there will keep its permissions. A link will be replaced, and not written through.
    pub fn new(path: &Path, content: &[u8]) -> Result<Staged, Problem> {
        let stage = || {
            let folder = path.parent().unwrap_or(path);
            std::fs::create_dir_all(folder)?;
            // `tempfile` alone would make it readable by its owner only.
            let mut file = tempfile::Builder::new()
                .prefix(".specula-")
                .make_in(folder, |it| std::fs::File::create_new(it))?;
            if let Some(old) = path.symlink_metadata().ok().filter(std::fs::Metadata::is_file) {
                file.as_file().set_permissions(old.permissions())?;
            }
            file.as_file_mut().write_all(content)?;
            Ok(Staged { file, path: path.to_owned() })
        };
        stage().map_err(failure("write", path))
    }

    pub fn replace(self) -> Result<(), Problem> {
        self.file.persist(&self.path).map(drop).map_err(|failed| failure("write", &self.path)(failed.error))
    }
}

/// A rename would replace it all the same.
pub fn refuse_read_only(path: &Path) -> Result<(), Problem> {
    match path.metadata() {
        Ok(old) if old.permissions().readonly() => {
            Err(failure("write", path)(io::Error::other("it is read-only")))
        }
        _ => Ok(()),
    }
}

/// A link to a file stays a link. A pipe or a device is written to as it is.
pub fn write(path: &Path, content: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Problem> {
    // These lead to a plain file when the shell has opened one.
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|it| path.starts_with(it));
    if is_descriptor || path.metadata().is_ok_and(|it| !it.is_file()) {
        return std::fs::write(path, content).map_err(failure("write", path));
    }
    refuse_read_only(path)?;
    let real =
        if path.is_symlink() { path.canonicalize().map_err(failure("follow", path))? } else { path.into() };
    Staged::new(&real, content.as_ref())?.replace()
}

/// Fails if the file exists.
pub fn create(path: &Path, text: &str) -> Result<(), Problem> {
    let created = Staged::new(path, text.as_bytes())?.file.persist_noclobber(path);
    created.map(drop).map_err(|failed| failure("write", path)(failed.error))
}

/// The entries of a folder, sorted; none if it does not exist.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let listed = match std::fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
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
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &bytes).unwrap();
            assert_eq!(read(file.path()).unwrap(), text);
            assert_eq!(crate::sources::read(file.path()).as_deref(), Some(text));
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
