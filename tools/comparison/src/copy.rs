//! An example as one tool sees it, edited in memory and then written outside the repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use support::{Result, repository};

use crate::case::{Case, Edit, Rival};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Version {
    Buggy,
    Fixed,
}

/// Texts by their paths in the package.
pub(crate) struct Files(pub(crate) BTreeMap<PathBuf, String>);

impl Files {
    pub(crate) fn for_specula(case: &Case, version: Version) -> Result<Files> {
        let mut files = Files(BTreeMap::new());
        files.read(&case.example(), Path::new(""))?;
        files.0.retain(|path, _| case.written_model || !path.starts_with("specula"));
        files.edit(&case.plant)?;
        if version == Version::Fixed {
            files.edit(&case.fix)?;
        }
        let runtime = format!("{:?}", repository().join("crates/specula"));
        let manifest = files.text("Cargo.toml")?;
        *manifest = manifest.replace("\"../../crates/specula\"", &runtime);
        Ok(files)
    }

    /// The test is a module of the crate, so it sees private fields as an invariant does. Without the `record`
    /// feature, the marks in the example expand to nothing.
    pub(crate) fn for_rival(case: &Case, version: Version, rival: Rival, test: &str) -> Result<Files> {
        let mut files = Files::for_specula(case, version)?;
        files.0.retain(|path, _| !path.starts_with("tests") && !path.starts_with("specula"));
        let manifest = files.text("Cargo.toml")?;
        let (ordinary, _) = manifest.split_once("[dev-dependencies]").ok_or("no [dev-dependencies]")?;
        *manifest = format!("{ordinary}{}\n\n[workspace]\n", rival.dependency());
        files.edit(case.port(rival))?;
        files.text("src/lib.rs")?.push_str("\n#[cfg(test)]\nmod rival;\n");
        files.0.insert("src/rival.rs".into(), test.to_owned());
        Ok(files)
    }

    fn read(&mut self, root: &Path, folder: &Path) -> Result<()> {
        for entry in fs::read_dir(root.join(folder))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let path = folder.join(&name);
            if name == "target" || name == "Cargo.lock" || name.starts_with("specula_") {
            } else if root.join(&path).is_dir() {
                self.read(root, &path)?;
            } else {
                self.0.insert(path.clone(), fs::read_to_string(root.join(path))?);
            }
        }
        Ok(())
    }

    fn text(&mut self, file: &str) -> Result<&mut String> {
        Ok(self.0.get_mut(Path::new(file)).ok_or(format!("the example has no {file}"))?)
    }

    fn edit(&mut self, edits: &[Edit]) -> Result<()> {
        for edit in edits {
            let text = self.text(&edit.file)?;
            *text = edit.apply(text)?;
        }
        Ok(())
    }

    pub(crate) fn write(&self, package: &Path) -> Result<()> {
        if package.exists() {
            fs::remove_dir_all(package)?;
        }
        for (path, text) in &self.0 {
            let path = package.join(path);
            fs::create_dir_all(path.parent().unwrap_or(package))?;
            fs::write(path, text)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_edit_still_fits_its_example() {
        for case in Case::read_all().unwrap() {
            let [buggy, fixed] = [Version::Buggy, Version::Fixed].map(|version| {
                for rival in Rival::ALL {
                    Files::for_rival(&case, version, rival, "").unwrap();
                }
                Files::for_specula(&case, version).unwrap().0
            });
            assert_ne!(buggy, fixed, "{}", case.name);
        }
    }
}
