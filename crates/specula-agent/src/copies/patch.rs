//! Edits as a patch, and its way into the user's project.

use std::collections::BTreeSet;
use std::path::Path;

use specula_check::files::{Staged, failure, refuse_read_only};
use specula_check::report::Problem;

use super::{Edits, Relocation, copy, git, remove_with_empty_folders};
use crate::files;

/// In it, git takes each file byte for byte.
fn scratch_repository() -> Result<tempfile::TempDir, Problem> {
    let scratch = tempfile::tempdir().map_err(failure("create", &std::env::temp_dir()))?;
    git(scratch.path(), &["init", "--quiet"])?;
    files::put(&scratch.path().join(".git/info/attributes"), "* -text -filter diff\n")?;
    Ok(scratch)
}

pub(crate) fn patch(original: &Path, edits: &Edits, relocations: &[Relocation]) -> Result<String, Problem> {
    let scratch = scratch_repository()?;
    let root = scratch.path();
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

/// Git removes a file before it writes the new one, so it gets only copies. No file of `home` is replaced until
/// each has its new content beside it.
pub(crate) fn apply(patch: &Path, home: &Path) -> Result<(), Problem> {
    let shown = patch.to_string_lossy();
    let run = |folder: &Path, flags: &[&str]| {
        git(folder, &[&["apply", "--whitespace=nowarn"], flags, &[&shown]].concat())
    };
    if run(home, &["--reverse", "--check"]).is_ok() {
        return Ok(());
    }
    run(home, &["--check"]).map_err(|problem| Problem {
        message: "the patch does not fit the project as it is now, and nothing was changed".to_owned(),
        ..problem.help(format!("merge {shown} by hand, or start a new run"))
    })?;
    let listed = run(home, &["--numstat", "-z"])?;
    let names: BTreeSet<_> = listed.split('\0').filter_map(|line| line.splitn(3, '\t').nth(2)).collect();

    let scratch = scratch_repository()?;
    for name in names.iter().filter(|name| home.join(name).symlink_metadata().is_ok()) {
        refuse_read_only(&home.join(name))?;
        copy(&home.join(name), &scratch.path().join(name))?;
    }
    run(scratch.path(), &[])?;
    let (kept, gone): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| scratch.path().join(name).exists());
    let stage = |name| {
        let new = scratch.path().join(name);
        Staged::new(&home.join(name), &std::fs::read(&new).map_err(failure("read", &new))?)
    };
    kept.into_iter().map(stage).collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(Staged::replace)?;
    gone.into_iter().try_for_each(|name| remove_with_empty_folders(&home.join(name), home))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_is_applied_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let [home, file] = ["home", "changes.patch"].map(|name| folder.path().join(name));
        let names = ["a größe.rs", "gone/old.rs", "new/new.rs", "z.rs"];
        let texts = |texts: [Option<&str>; 4]| texts.map(|text| text.map(str::to_owned));
        let before = texts([Some("one\r\n"), Some("old\n"), None, Some("last\n")]);
        let after = texts([Some("one\r\ntwo\r\n"), None, Some("new\n"), Some("least\n")]);
        for (name, text) in names.iter().zip(&before) {
            text.iter().for_each(|text| files::put(&home.join(name), text).unwrap());
        }
        let edits = names.map(str::to_owned).into_iter().zip(after.clone()).collect();
        files::put(&file, patch(&home, &edits, &[]).unwrap()).unwrap();
        let present = || names.map(|name| std::fs::read_to_string(home.join(name)).ok());

        let last = home.join("z.rs");
        let writable = last.metadata().unwrap().permissions();
        let mut read_only = writable.clone();
        read_only.set_readonly(true);
        std::fs::set_permissions(&last, read_only).unwrap();
        assert!(apply(&file, &home).unwrap_err().message.ends_with("z.rs: it is read-only"));
        assert_eq!(present(), before);

        std::fs::set_permissions(&last, writable).unwrap();
        for _ in 0..2 {
            apply(&file, &home).unwrap();
            assert_eq!((present(), home.join("gone").exists()), (after.clone(), false));
        }
    }
}
