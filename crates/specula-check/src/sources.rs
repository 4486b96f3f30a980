//! The texts that a result is made from, so that a reader can tell whether its lines still apply.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::project::is_reproduction;
use crate::{Package, files};

/// By absolute path.
pub type Texts = BTreeMap<PathBuf, Arc<str>>;

thread_local! {
    static UNSAVED: RefCell<Texts> = RefCell::default();
}

/// Runs `work` with these texts in place of the files, for all that this crate reads on this thread.
pub fn reading<T>(texts: &Texts, work: impl FnOnce() -> T) -> T {
    let outer = UNSAVED.replace(texts.clone());
    let result = work();
    UNSAVED.set(outer);
    result
}

pub(crate) fn unsaved(path: &Path) -> Option<String> {
    UNSAVED.with_borrow(|texts| texts.get(path).map(ToString::to_string))
}

/// The text that a check reads or, where it would refuse the encoding, one with U+FFFD for what is not UTF-8.
pub fn read(path: &Path) -> Option<Arc<str>> {
    let bytes = std::fs::read(path).ok()?;
    let lossy = |_| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
    Some(files::decode(bytes.clone()).unwrap_or_else(lossy).into())
}

/// FNV-1a, less carriage returns, which editors and git add and drop.
pub fn hash(text: &str) -> String {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().filter(|byte| *byte != b'\r').fold(0xcbf2_9ce4_8422_2325, mix))
}

/// Whether a file of this name can bear on a check. A reproduction is a result of one.
pub fn is_source(file: &Path) -> bool {
    let is_inner_reproduction =
        file.ancestors().nth(2).is_some_and(|folder| folder.ends_with("tests/specula"));
    file.extension().is_some_and(|end| ["rs", "tla", "cfg", "toml"].iter().any(|known| end == *known))
        && !(is_inner_reproduction && file.extension().is_some_and(|end| end == "rs"))
        && !is_reproduction(file)
}

/// What lies in a package's folder, less other packages, build output and hidden folders.
#[derive(Default)]
pub struct Listing {
    pub folders: Vec<PathBuf>,
    pub sources: Vec<PathBuf>,
    pub reproductions: Vec<PathBuf>,
}

impl Listing {
    pub fn of(package: &Package<'_>) -> Listing {
        let is_foreign = |folder: &Path| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with('.')
                || name == "node_modules"
                || folder.is_symlink()
                || folder == package.project.metadata.target_directory
                || ["Cargo.toml", "CACHEDIR.TAG"].iter().any(|sign| folder.join(sign).exists())
        };
        let (mut listing, mut pending) = (Listing::default(), vec![package.directory().to_owned()]);
        while let Some(folder) = pending.pop() {
            for entry in files::entries(&folder).unwrap_or_default() {
                if entry.is_dir() {
                    pending.extend((!is_foreign(&entry)).then_some(entry));
                } else if entry.is_file() && is_source(&entry) {
                    listing.sources.push(entry);
                } else if entry.is_file() && entry.extension().is_some_and(|end| end == "rs") {
                    listing.reproductions.push(entry);
                }
            }
            listing.folders.push(folder);
        }
        listing
    }
}

/// The hashes of a package's sources before its check.
pub struct Stamp(BTreeMap<String, String>);

impl Stamp {
    pub fn of(package: &Package<'_>) -> Stamp {
        let hashed = |file: &PathBuf| Some((package.project.locator.relative(file), hash(&read(file)?)));
        Stamp(Listing::of(package).sources.iter().filter_map(hashed).collect())
    }

    /// For [`Report::sources`](crate::Report::sources). A file that changed meanwhile gets an empty hash.
    pub fn after_check(self, package: &Package<'_>) -> BTreeMap<String, String> {
        let (Stamp(mut before), Stamp(after)) = (self, Stamp::of(package));
        before
            .iter_mut()
            .filter(|(file, hash)| after.get(*file) != Some(hash))
            .for_each(|(_, hash)| hash.clear());
        before
    }
}
