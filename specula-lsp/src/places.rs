//! Carries the locations of one result into the present text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use lsp_types::Range;
use specula_check::project::Locator;
use specula_check::report::Location;
use specula_check::sources::{self, Texts};

use crate::documents::Documents;
use crate::text::Drift;

pub(crate) struct Places<'a> {
    documents: &'a Documents,
    locator: Locator,
    /// What the result was made from.
    texts: &'a Texts,
    drifts: RefCell<HashMap<PathBuf, Option<Rc<Drift>>>>,
}

impl<'a> Places<'a> {
    pub(crate) fn new(documents: &'a Documents, root: &Path, texts: &'a Texts) -> Places<'a> {
        Places { documents, locator: Locator::new(root.to_owned()), texts, drifts: RefCell::default() }
    }

    pub(crate) fn file(&self, location: &Location) -> PathBuf {
        self.locator.absolute(&location.file)
    }

    fn drift(&self, file: &Path) -> Option<Rc<Drift>> {
        let compare = || {
            let old = self.texts.get(file)?;
            Some(Rc::new(Drift::new(old.clone(), self.documents.text(file).unwrap_or_else(|| old.clone()))))
        };
        self.drifts.borrow_mut().entry(file.to_owned()).or_insert_with(compare).clone()
    }

    /// `None` if the place is gone, or nothing tells which text was meant.
    pub(crate) fn range(&self, location: &Location) -> Option<Range> {
        self.drift(&self.file(location))?.range(location)
    }

    pub(crate) fn range_in(&self, file: &Path, location: &Location) -> Option<Range> {
        (self.file(location) == file).then(|| self.range(location))?
    }

    pub(crate) fn location(&self, location: &Location) -> Option<lsp_types::Location> {
        Some(lsp_types::Location::new(self.documents.uri(&self.file(location))?, self.range(location)?))
    }

    /// For a line that a person has named, in whatever the file holds now.
    pub(crate) fn as_named(&self, location: &Location) -> Option<lsp_types::Location> {
        let file = self.file(location);
        let text = self.documents.text(&file).or_else(|| sources::read(&file))?;
        Some(lsp_types::Location::new(
            self.documents.uri(&file)?,
            Drift::new(text.clone(), text).range(location)?,
        ))
    }

    pub(crate) fn is_unchanged(&self, file: &Path) -> bool {
        self.drift(file).is_some_and(|drift| drift.is_none())
    }
}
