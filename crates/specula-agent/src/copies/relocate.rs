//! Path dependencies outside the project, which a copy cannot reach by the same relative path.

use std::path::Path;

use serde::{Deserialize, Serialize};
use specula_check::project::Locator;
use specula_check::report::Problem;
use toml_edit::visit::{self, Visit};
use toml_edit::{Document, Item};

use super::Edits;
use crate::files;

/// A string in a manifest, as TOML. The patch has it as it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Relocation {
    pub(crate) manifest: String,
    pub(crate) was: String,
    pub(crate) is: String,
}

/// Each string under a key `path`, with its bytes.
struct Paths(Vec<(String, std::ops::Range<usize>)>);

impl Visit<'_> for Paths {
    fn visit_table_like_kv(&mut self, key: &str, item: &Item) {
        self.0.extend(item.as_str().filter(|_| key == "path").map(str::to_owned).zip(item.span()));
        visit::visit_table_like_kv(self, key, item);
    }
}

/// Makes such paths absolute. `home` is the folder of which `original` is a copy.
pub(crate) fn relocate(home: &Path, original: &Path, edits: &mut Edits) -> Result<Vec<Relocation>, Problem> {
    let (locator, mut relocations) = (Locator::new(home.to_owned()), Vec::new());
    for manifest in super::list(original)?.into_iter().filter(|name| Path::new(name).ends_with("Cargo.toml"))
    {
        let Ok(mut text) = files::text(&original.join(&manifest)) else { continue };
        let mut paths = Paths(Vec::new());
        Document::parse(text.clone()).iter().for_each(|document| paths.visit_table(document.as_table()));
        paths.0.sort_by_key(|(_, span)| std::cmp::Reverse(span.start));
        for (path, span) in paths.0.into_iter().filter(|(path, _)| Path::new(path).is_relative()) {
            let inner = Path::new(&manifest).with_file_name(path);
            if Locator::new(original.to_owned()).absolute(&inner).starts_with(original) {
                continue;
            }
            let is = toml_edit::Value::from(locator.absolute(inner).to_string_lossy().as_ref()).to_string();
            let was = text[span.clone()].to_owned();
            text.replace_range(span, &is);
            edits.insert(manifest.clone(), Some(text.clone()));
            relocations.push(Relocation { manifest: manifest.clone(), was, is });
        }
    }
    Ok(relocations)
}
