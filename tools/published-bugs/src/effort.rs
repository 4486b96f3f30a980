//! Counts the lines that we wrote for one version, without blank ones and comments.

use std::fs;
use std::path::Path;

use crate::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Effort {
    /// Inserted into the published sources.
    pub(crate) annotation: usize,
    pub(crate) driver: usize,
    /// Of modules and their `.cfg` files.
    pub(crate) tla: usize,
}

fn code_lines(text: &str, comment: &str) -> usize {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(comment)).count()
}

impl Effort {
    pub(crate) fn add_edit(&mut self, before: &str, after: &str) {
        self.annotation += code_lines(after, "//") - code_lines(before, "//");
    }

    pub(crate) fn add_files(&mut self, path: &Path) -> Result<()> {
        if path.is_dir() {
            return fs::read_dir(path)?.try_for_each(|entry| self.add_files(&entry?.path()));
        }
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("rs") => self.driver += code_lines(&fs::read_to_string(path)?, "//"),
            Some("tla" | "cfg") => self.tla += code_lines(&fs::read_to_string(path)?, "\\*"),
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_line_is_counted_without_comments() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("model")).unwrap();
        for (name, text) in [
            ("drivers.rs", "/// Why.\nfn driver() {\n\n    // How.\n}\n"),
            ("model/M.tla", "---- MODULE M ----\n\\* Why.\nVARIABLE x \\* What.\n===="),
            ("model/M.cfg", "INIT Init\n"),
            ("model/model.toml", "max_depth = 3\n"),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut effort = Effort::default();
        effort.add_files(folder.path()).unwrap();
        effort.add_edit("struct A;\n", "// Why.\n#[ours]\nstruct A;\n\n");
        assert_eq!(effort, Effort { annotation: 1, driver: 2, tla: 4 });
    }
}
