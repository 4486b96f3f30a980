//! Edits as a patch for `git apply`.

use std::path::Path;

use specula_check::report::Problem;

use super::{Edits, Relocation, copy, git};
use crate::files;

pub(crate) fn patch(original: &Path, edits: &Edits, relocations: &[Relocation]) -> Result<String, Problem> {
    let scratch =
        tempfile::tempdir().map_err(|error| files::failed("create", &std::env::temp_dir(), &error))?;
    let root = scratch.path();
    git(root, &["init", "--quiet"])?;
    files::put(&root.join(".git/info/attributes"), "* -text -filter diff\n")?;
    for name in edits.keys().filter(|name| original.join(name).exists()) {
        copy(&original.join(name), &root.join(name))?;
    }
    git(root, &["add", "--all", "--force"])?;
    let before = git(root, &["write-tree"])?;
    for (name, text) in edits {
        let own = relocations.iter().filter(|it| it.manifest == *name);
        match text.clone().map(|text| own.fold(text, |text, it| text.replace(&it.is, &it.was))) {
            Some(text) => files::put(&root.join(name), text)?,
            None => files::remove(&root.join(name))?,
        }
    }
    git(root, &["add", "--all", "--force"])?;
    git(root, &["diff-index", "--cached", "--patch", before.trim()])
}
