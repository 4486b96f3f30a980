//! Checks the evidence in `model.toml` that this machine can see: files, commits and documents.

use std::path::{Path, PathBuf};

use super::places::{ModelToml, Place};
use crate::git::{Commit, Repository};
use crate::project::ModelConfig;
use crate::report::{Evidence, Problem, Report};
use crate::{Package, files};

impl Package<'_> {
    /// It reads files and commits that no model depends on, so its result must not be cached with one.
    pub(crate) fn check_evidence(&self, report: &mut Report) {
        // What cannot be read is reported when the models are loaded.
        for folder in files::entries(&self.directory().join("specula")).unwrap_or_default() {
            if let Ok(config) = self.model_config(&folder) {
                check_model(self, &folder, &config, report);
            }
        }
    }

    /// Checks evidence that stands in no `model.toml`. `Some` says why it could not be confirmed.
    pub fn resolve_evidence(&self, evidence: &Evidence) -> Result<Option<String>, Problem> {
        let nowhere = ModelToml::in_folder(None, &self.project.locator);
        Exhibit { package: self, evidence, place: nowhere.key("") }.check()
    }
}

fn check_model(package: &Package<'_>, folder: &Path, config: &ModelConfig, report: &mut Report) {
    let toml = ModelToml::in_folder(Some(folder), &package.project.locator);
    let of_invariants = config.invariants.iter().map(|(name, entry)| ("invariants", name, &entry.evidence));
    let of_scenarios = config.scenarios.iter().map(|(name, entry)| ("scenarios", name, &entry.evidence));
    for (table, name, all) in of_invariants.chain(of_scenarios) {
        for (at, evidence) in all.iter().enumerate() {
            let place = toml.key(table).key(name).key("evidence").index(at);
            match (Exhibit { package, evidence, place }).check() {
                Ok(None) => {}
                Ok(Some(doubt)) => report.uncovered(format!("evidence for `{name}`: {doubt}")),
                Err(problem) => report.problems.push(problem),
            }
        }
    }
}

struct Exhibit<'e> {
    package: &'e Package<'e>,
    evidence: &'e Evidence,
    place: Place<'e>,
}

/// A URL, a DOI or a title is not.
fn is_path(document: &str) -> bool {
    let extension = Path::new(document).extension().unwrap_or_default().as_encoded_bytes();
    let has_extension = !extension.is_empty() && extension.iter().all(u8::is_ascii_alphabetic);
    let signs = [has_extension, document.contains('/'), !document.contains(char::is_whitespace)];
    !document.contains(':') && signs.into_iter().filter(|sign| *sign).count() >= 2
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Exhibit<'_> {
    fn error(&self, key: &str, message: String) -> Problem {
        Problem::error("evidence", message).at(self.place.key(key).location())
    }

    /// `Some` says why the evidence could not be confirmed, where that is no error.
    fn check(&self) -> Result<Option<String>, Problem> {
        let Evidence { file, lines, commit, issue, document, quote } = self.evidence;
        if [file, commit, issue, document].into_iter().flatten().all(|text| text.trim().is_empty()) {
            return Err(
                self.error("", "evidence needs a `file`, a `commit`, an `issue` or a `document`".to_owned())
            );
        }
        for (key, value) in [("lines", lines), ("quote", quote)] {
            if value.is_some() && file.is_none() && document.is_none() {
                return Err(self.error(key, format!("`{key}` needs a `file` or a `document`")));
            }
        }
        let version = match commit.as_deref().filter(|commit| !commit.contains("://")) {
            None => None,
            Some(name) => match self.commit(name)? {
                Ok(found) => Some(found),
                Err(cause) => return Ok(Some(format!("commit {name} was not checked, since {cause}"))),
            },
        };
        let local =
            document.as_deref().and_then(|document| document.split('#').next()).filter(|path| is_path(path));
        // A commit's URL is of another repository, and so is a file that comes with it.
        let named = [("document", local), ("file", file.as_deref())].into_iter();
        let named = named.filter(|_| commit.is_none() || version.is_some());
        let mut cited = None;
        for (key, path) in named.filter_map(|(key, path)| Some((key, path?))) {
            cited = Some((path, self.read(key, path, version.as_ref())?));
        }
        cited.map_or(Ok(None), |(path, content)| self.passage(path, &content))
    }

    /// The inner error says why this clone cannot know.
    fn commit(&self, name: &str) -> Result<Result<(Repository, Commit), &'static str>, Problem> {
        let Some(repository) = Repository::containing(self.package.directory())? else {
            return Ok(Err("this is no git repository"));
        };
        match repository.commit(name)? {
            Some(commit) => Ok(Ok((repository, commit))),
            None if repository.is_shallow()? => Ok(Err("this clone is shallow")),
            None => Err(self
                .error("commit", format!("this repository has no commit `{name}`"))
                .help("for a commit of another repository or of a branch that is gone, give its URL")),
        }
    }

    fn read(
        &self,
        key: &str,
        path: &str,
        version: Option<&(Repository, Commit)>,
    ) -> Result<Vec<u8>, Problem> {
        let locator = &self.package.project.locator;
        let candidates: [PathBuf; 2] =
            [locator.absolute(self.package.directory().join(path)), locator.absolute(path)];
        for candidate in &candidates {
            let content = match version {
                Some((repository, commit)) => repository.read(commit, candidate)?,
                None if candidate.is_file() => Some(
                    std::fs::read(candidate)
                        .map_err(|error| self.error(key, format!("cannot read {path}: {error}")))?,
                ),
                None => None,
            };
            if let Some(content) = content {
                return Ok(content);
            }
        }
        let when = version.map_or(String::new(), |(_, commit)| format!(" in commit {}", commit.short()));
        let help = "a path starts at the package or at the workspace, and a URL with `https://`";
        Err(self.error(key, format!("there is no file {path}{when}")).help(help))
    }

    fn passage(&self, path: &str, content: &[u8]) -> Result<Option<String>, Problem> {
        let Ok(text) = std::str::from_utf8(content) else {
            let is_cited = self.evidence.lines.is_some() || self.evidence.quote.is_some();
            return Ok(is_cited.then(|| format!("{path} is not text, so the passage was not checked")));
        };
        let all: Vec<_> = text.lines().collect();
        let range = self.evidence.lines.as_deref().map(|lines| self.range(lines)).transpose()?;
        let cited = range.clone().map_or(Some(&all[..]), |range| all.get(range));
        let holds = |lines: &[&str], quote: &str| words(&lines.join(" ")).contains(&words(quote));
        match (&self.evidence.quote, cited) {
            (None, Some(_)) => Ok(None),
            (None, None) => Err(self.error("lines", format!("{path} has only {} lines", all.len()))),
            (Some(quote), Some(cited)) if holds(cited, quote) => Ok(None),
            // An edit above the passage must not fail the check.
            (Some(quote), _) if holds(&all, quote) => {
                let ends: Vec<_> = (1..=all.len()).collect();
                let line = 1 + ends.partition_point(|end| !holds(&all[..*end], quote));
                Ok(Some(format!("its quote has left the cited lines, and is now at {path}:{line}")))
            }
            (Some(_), _) => Err(self.error("quote", format!("{path} does not hold these words"))),
        }
    }

    fn range(&self, lines: &str) -> Result<std::ops::Range<usize>, Problem> {
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        match [first, last].map(|number| number.trim().parse::<usize>()) {
            [Ok(first), Ok(last)] if (1..=last).contains(&first) => Ok(first - 1..last),
            _ => Err(self
                .error("lines", format!("`{lines}` is no range of lines"))
                .help("write `12` or `\"12-20\"`")),
        }
    }
}
