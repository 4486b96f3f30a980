//! The present text of each file: the editor's where it is open, and else the disk's.
//!
//! Clients spell one file in different ways, so files go by their real path, and replies by the client's URI.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::{DidChangeTextDocumentParams, TextDocumentItem, Url};
use specula_check::sources::{self, Texts};

struct Open {
    uri: Url,
    version: i32,
    text: Arc<str>,
}

#[derive(Default)]
pub(crate) struct Documents {
    open: BTreeMap<PathBuf, Open>,
    /// The sources of the packages.
    pub(crate) saved: Texts,
    /// The client's folders, by their real path.
    pub(crate) folders: BTreeMap<PathBuf, PathBuf>,
}

/// A file that is not saved yet, or is gone, has the real path of its folder.
pub(crate) fn path_of(uri: &Url) -> Option<PathBuf> {
    let path = uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?;
    let in_folder = || Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    Some(dunce::canonicalize(&path).ok().or_else(in_folder).unwrap_or(path))
}

impl Documents {
    pub(crate) fn open(&mut self, item: TextDocumentItem) -> Option<PathBuf> {
        let path = path_of(&item.uri)?;
        let text = item.text.trim_start_matches('\u{feff}');
        let text =
            self.saved.get(&path).filter(|saved| ***saved == *text).cloned().unwrap_or_else(|| text.into());
        self.open.insert(path.clone(), Open { uri: item.uri, version: item.version, text });
        Some(path)
    }

    pub(crate) fn change(&mut self, params: DidChangeTextDocumentParams) -> Option<PathBuf> {
        let path = path_of(&params.text_document.uri)?;
        let open = self.open.get_mut(&path)?;
        let mut text = open.text.to_string();
        params.content_changes.into_iter().for_each(|change| crate::text::apply(&mut text, change));
        (open.text, open.version) = (text.into(), params.text_document.version);
        Some(path)
    }

    pub(crate) fn close(&mut self, uri: &Url) -> Option<PathBuf> {
        path_of(uri).filter(|path| self.open.remove(path).is_some())
    }

    /// Reads a source again, and tells whether it has changed or is gone.
    pub(crate) fn reread(&mut self, path: &Path) -> bool {
        match sources::read(path) {
            Some(text) if self.saved.get(path) == Some(&text) => false,
            Some(text) => {
                self.saved.insert(path.to_owned(), text);
                true
            }
            None => self.saved.remove(path).is_some(),
        }
    }

    pub(crate) fn text(&self, path: &Path) -> Option<Arc<str>> {
        self.open.get(path).map(|open| &open.text).or(self.saved.get(path)).cloned()
    }

    pub(crate) fn is_modified(&self, path: &Path) -> bool {
        let texts = self.open.get(path).zip(self.saved.get(path));
        texts.is_some_and(|(open, saved)| !crate::text::is_same(&open.text, saved))
    }

    pub(crate) fn unsaved(&self) -> Texts {
        self.open.iter().map(|(path, open)| (path.clone(), open.text.clone())).collect()
    }

    pub(crate) fn version(&self, path: &Path) -> Option<i32> {
        self.open.get(path).map(|open| open.version)
    }

    pub(crate) fn uri(&self, path: &Path) -> Option<Url> {
        if let Some(open) = self.open.get(path) {
            return Some(open.uri.clone());
        }
        let spelled =
            self.folders.iter().find_map(|(real, spelled)| Some(spelled.join(path.strip_prefix(real).ok()?)));
        Url::from_file_path(spelled.as_deref().unwrap_or(path)).ok()
    }
}
