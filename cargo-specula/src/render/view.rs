//! A report with what its formats need beside it.

use std::path::{Path, PathBuf};

use specula_check::Report;
use specula_check::report::{Finding, Location, Mutation, Problem, Verdict};

use super::{human, text, words};

pub(crate) struct View<'a> {
    /// Of the workspace, from which the report names its files.
    pub(super) root: &'a Path,
    /// From which CI systems name them.
    pub(super) repository: &'a Path,
    pub(super) report: &'a Report,
    pub(super) mutation: Option<&'a Mutation>,
}

/// One thing for a CI system to show, on a line if it has one.
pub(super) struct Notice<'a> {
    pub(super) severity: Severity,
    /// Its kind, which is the same from one check to the next.
    pub(super) rule: String,
    pub(super) title: String,
    pub(super) location: Option<&'a Location>,
    /// As the terminal shows it.
    pub(super) detail: String,
    pub(super) finding: Option<&'a Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub(super) fn of(verdict: Verdict) -> Severity {
        match verdict {
            Verdict::Passed => Severity::Note,
            Verdict::Incomplete => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

impl<'a> View<'a> {
    pub(crate) fn new(root: &'a Path, report: &'a Report, mutation: Option<&'a Mutation>) -> View<'a> {
        let repository = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        View { root, repository, report, mutation }
    }

    /// The file's path from the root of the repository, if it lies within.
    pub(super) fn in_repository(&self, file: &str) -> Option<String> {
        let path = specula_check::project::Locator::new(PathBuf::from(self.root)).absolute(file);
        Some(
            path.strip_prefix(self.repository)
                .ok()?
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/"),
        )
    }

    /// In a job of GitHub Actions or GitLab CI, the line in the commit that is being checked.
    pub(super) fn permalink(&self, file: &str, line: usize) -> Option<String> {
        let get = |name| std::env::var(name).ok();
        let on_github = || {
            Some(format!(
                "{}/{}/blob/{}",
                get("GITHUB_SERVER_URL")?,
                get("GITHUB_REPOSITORY")?,
                get("GITHUB_SHA")?
            ))
        };
        let on_gitlab = || Some(format!("{}/-/blob/{}", get("CI_PROJECT_URL")?, get("CI_COMMIT_SHA")?));
        let base = on_github().or_else(on_gitlab)?;
        let (scheme, rest) =
            base.split_once("://").filter(|(scheme, _)| ["http", "https"].contains(scheme))?;
        let is_generated = file.starts_with("target/");
        let path = text::percent_encoded(&self.in_repository(file).filter(|_| !is_generated)?);
        Some(format!("{scheme}://{}/{path}#L{line}", text::percent_encoded(rest).replace("%3A", ":")))
    }

    /// New acceptances, then findings, then problems.
    pub(super) fn notices(&self) -> Vec<Notice<'a>> {
        let accepted = words::new_acceptances(self.report).map(|acceptance| Notice {
            severity: Severity::Warning,
            rule: "new-acceptance".to_owned(),
            title: format!("{}: {}", words::NEWLY_ACCEPTED, acceptance.message),
            location: None,
            detail: format!("{}: {}", words::NEWLY_ACCEPTED, words::acceptance(acceptance)),
            finding: None,
        });
        let findings = self.report.findings.iter().map(|finding| self.of_finding(finding));
        accepted.chain(findings).chain(self.report.problems.iter().map(|it| self.of_problem(it))).collect()
    }

    pub(super) fn of_finding(&self, finding: &'a Finding) -> Notice<'a> {
        let age = words::age(finding).map_or(String::new(), |age| format!("{age}, "));
        Notice {
            severity: Severity::of(finding.verdict()),
            rule: format!("{}/{}", finding.model, finding.property),
            title: format!("{age}{}: {}", words::word(finding.status), finding.message),
            location: Some(&finding.location),
            detail: text::unstyled(&human::finding(self.root, self.report, finding)),
            finding: Some(finding),
        }
    }

    pub(super) fn of_problem(&self, problem: &'a Problem) -> Notice<'a> {
        Notice {
            severity: Severity::of(problem.verdict),
            rule: problem.code.clone(),
            title: format!("{}: {}", problem.code, problem.message),
            location: problem.location.as_ref(),
            detail: text::unstyled(&human::problem(self.root, problem)),
            finding: None,
        }
    }
}
