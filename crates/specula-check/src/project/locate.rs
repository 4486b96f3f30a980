//! Places in Rust, TLA+ and TOML files, as the report gives them.

use std::path::{Component, Path, PathBuf};

use specula_tla::{Diagnostic, LoadError, SourceMap, Span};

use crate::report::{Location, Problem, Range};

pub struct Locator {
    root: PathBuf,
}

impl Locator {
    pub fn new(root: PathBuf) -> Locator {
        Locator { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Cargo runs the compiler in the workspace's root, so `file!()` starts there too.
    pub fn absolute(&self, file: impl AsRef<Path>) -> PathBuf {
        let mut path = PathBuf::new();
        for part in self.root.join(file).components() {
            if part != Component::ParentDir || !path.pop() {
                path.push(part);
            }
        }
        path
    }

    pub fn relative(&self, file: impl AsRef<Path>) -> String {
        let path = self.absolute(file);
        path.strip_prefix(&self.root)
            .unwrap_or(&path)
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }

    pub fn line(&self, file: impl AsRef<Path>, line: u32) -> Location {
        Location { file: self.relative(file), line: line as usize, range: None }
    }

    fn between(
        &self,
        file: &Path,
        (line, column): (usize, usize),
        (end_line, end_column): (usize, usize),
    ) -> Location {
        Location { file: self.relative(file), line, range: Some(Range { column, end_line, end_column }) }
    }

    pub fn source(&self, place: &specula_source::index::Location) -> Location {
        self.between(&place.file, (place.start.0, place.start.1 + 1), (place.end.0, place.end.1 + 1))
    }

    pub fn tla(&self, sources: &SourceMap, span: Span) -> Location {
        let [start, end] =
            [sources.start(span), sources.end(span)].map(|at| (at.line as usize, at.column as usize));
        self.between(sources.file(span.file).path(), start, end)
    }

    pub(crate) fn bytes(&self, file: &Path, text: &str, range: std::ops::Range<usize>) -> Location {
        let position = |offset: usize| {
            let before = text.get(..offset).unwrap_or(text);
            (
                1 + before.matches('\n').count(),
                1 + before.rsplit('\n').next().unwrap_or_default().chars().count(),
            )
        };
        self.between(file, position(range.start), position(range.end))
    }

    pub fn load_error(&self, error: &LoadError) -> Vec<Problem> {
        error.diagnostics.iter().map(|diagnostic| self.diagnostic(&error.sources, diagnostic)).collect()
    }

    pub fn diagnostic(&self, sources: &SourceMap, diagnostic: &Diagnostic) -> Problem {
        let problem = Problem::error("model", &diagnostic.message)
            .at(diagnostic.span.map(|span| self.tla(sources, span)));
        let problem = diagnostic
            .labels
            .iter()
            .fold(problem, |problem, label| problem.label(self.tla(sources, label.span), &label.message));
        Problem {
            help: diagnostic.help.clone().or_else(|| diagnostic.fix.as_ref().map(|fix| fix.title.clone())),
            ..problem
        }
    }
}
