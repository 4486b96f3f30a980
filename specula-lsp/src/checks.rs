//! The full check, and its reports, whoever started it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lsp_types::MessageType;
use specula_check::Report;
use specula_check::report::{Location, Verdict};
use specula_check::sources::{self, Texts};

use crate::documents::Documents;
use crate::server::{Outgoing, Server};
use crate::tasks::{CANCELLED, Finished};
use crate::workspaces::{MANIFEST, Member};

pub(crate) const NEWER: &str = "cargo-specula is newer than specula-lsp; install both from the same source";

/// A check that waits for its turn.
pub(crate) struct Wish {
    /// A person asked for it, and is told how it ended.
    is_asked: bool,
}

/// One package's part of a report.
pub(crate) struct Checked {
    pub(crate) report: Report,
    /// Of the texts that were checked, those that we have seen.
    pub(crate) texts: Texts,
    /// It is of a text that we have not seen, or of a dependency that has changed since.
    pub(crate) is_outdated: bool,
}

impl Checked {
    pub(crate) fn is_current(&self, member: &Member, documents: &Documents) -> bool {
        let is_as_checked = |file: &PathBuf| {
            self.texts
                .get(file)
                .zip(documents.text(file))
                .is_some_and(|(then, now)| crate::text::is_same(then, &now))
        };
        !self.is_outdated
            && self.texts.len() == member.listing.sources.len()
            && member.listing.sources.iter().all(is_as_checked)
    }
}

pub(crate) fn word(verdict: Verdict) -> String {
    format!("{verdict:?}").to_lowercase()
}

fn report_of(finished: Finished) -> Result<Report, String> {
    match serde_json::from_str::<Report>(&finished.stdout) {
        Ok(report) if report.schema > specula_check::report::SCHEMA => Err(NEWER.to_owned()),
        Ok(report) if report.sources.is_empty() => {
            Err(report.problems.first().map_or("nothing was checked".to_owned(), |it| it.message.clone()))
        }
        Ok(report) => Ok(report),
        Err(_) => {
            let cause = finished.stderr.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            Err(format!("the check ended without a report ({}) {cause}", finished.status)
                .trim_end()
                .to_owned())
        }
    }
}

impl Server {
    /// A check that is under way is of older text, and gives way.
    pub(crate) fn request_check(&mut self, folder: &Path, is_asked: bool) {
        self.tasks
            .values()
            .filter(|task| task.is_check && task.folder == folder)
            .for_each(|task| task.stop());
        if let Some(member) = self.members.get_mut(folder) {
            member.wish = Some(Wish { is_asked });
        }
    }

    /// One at a time, since each uses every core.
    pub(crate) fn start_checks(&mut self) {
        if self.tasks.values().any(|task| task.is_check) {
            return;
        }
        let Some((folder, wish)) =
            self.members.values_mut().find_map(|it| Some((it.folder.clone(), it.wish.take()?)))
        else {
            return;
        };
        let member = &self.members[&folder];
        let mut command = self.cargo_specula(member, "check");
        command.args(["--no-write", "--format", "json"]);
        let (name, saved) = (member.package().name().to_owned(), self.documents.saved.clone());
        let (title, key, root) = (format!("checking {name}"), folder.clone(), member.root().to_owned());
        let work = move |runner: &crate::tasks::Runner| runner.run(&mut command).and_then(report_of);
        let task = self.start_task(&folder, title, work, move |server, report| match report {
            Ok(report) => {
                server.adopt(&root, &report, &saved);
                if wish.is_asked {
                    let said = report
                        .findings
                        .first()
                        .map(|it| &it.message)
                        .or(report.problems.first().map(|it| &it.message));
                    let said = said.map_or(String::new(), |said| format!(": {said}"));
                    let kind = if report.verdict == Verdict::Passed {
                        MessageType::INFO
                    } else {
                        MessageType::WARNING
                    };
                    server.send(Outgoing::Show(kind, format!("{name}: {}{said}", word(report.verdict))));
                }
            }
            Err(cause) if cause == CANCELLED => {}
            Err(cause) => {
                server.send(Outgoing::Show(MessageType::ERROR, format!("{name}: {cause}")));
                server
                    .members
                    .get_mut(&key)
                    .into_iter()
                    .for_each(|member| member.failure = Some(cause.clone()));
            }
        });
        task.is_check = true;
    }

    /// A report has hashes of its own package's files only.
    pub(crate) fn outdate_dependents(&mut self, file: &Path) {
        let Some(folder) = file.ancestors().find(|folder| folder.join(MANIFEST).is_file()) else { return };
        for member in self.members.values_mut().filter(|member| member.upstream.contains(folder)) {
            member.checked.iter_mut().for_each(|checked| checked.is_outdated = true);
        }
    }

    pub(crate) fn adopt_stored_reports(&mut self) {
        let mut stored = Vec::new();
        for workspace in self.workspaces.values_mut() {
            let Some(file) = workspace.project.as_ref().map(|project| project.report_path()) else {
                continue;
            };
            let stamp = file.metadata().ok().and_then(|facts| Some((facts.modified().ok()?, facts.len())));
            if std::mem::replace(&mut workspace.report_seen, stamp) != stamp && stamp.is_some() {
                stored.push(file);
            }
        }
        for file in stored {
            let Some(member) = self.members.values().find(|member| member.project.report_path() == file)
            else {
                continue;
            };
            let root = member.root().to_owned();
            match Report::read(&file) {
                Ok(report) => self.adopt(&root, &report, &Texts::new()),
                Err(cause) => self.send(Outgoing::Log(format!("cannot read {}: {cause}", file.display()))),
            }
        }
    }

    /// Gives each package that the report covers its part. `earlier` may hold texts that have changed since.
    fn adopt(&mut self, root: &Path, report: &Report, earlier: &Texts) {
        if report.scope.shard.is_some() || report.problems.iter().any(|problem| problem.code == "interrupted")
        {
            return;
        }
        let mut hashes: BTreeMap<PathBuf, Vec<(PathBuf, &String)>> = BTreeMap::new();
        for (file, hash) in report.sources.iter().map(|(file, hash)| (root.join(file), hash)) {
            if let Some(member) = self.member_of(&file) {
                hashes.entry(member.folder.clone()).or_default().push((file, hash));
            }
        }
        // What has no place goes to the first.
        let owner = |location: Option<&Location>| {
            let member = location.and_then(|location| self.member_of(&root.join(&location.file)));
            member
                .map(|member| &member.folder)
                .filter(|folder| hashes.contains_key(*folder))
                .or(hashes.keys().next())
        };
        let mut parts = Vec::new();
        for (folder, hashes) in &hashes {
            let member = &self.members[folder];
            let mut part = Report { sources: BTreeMap::new(), ..report.clone() };
            part.models.retain(|model| model.package == member.package().name());
            part.findings.retain(|finding| owner(Some(&finding.location)) == Some(folder));
            part.problems.retain(|problem| owner(problem.location.as_ref()) == Some(folder));
            let verdicts =
                part.findings.iter().map(|it| it.verdict()).chain(part.problems.iter().map(|it| it.verdict));
            part.verdict = verdicts.min().unwrap_or(if part.models.is_empty() {
                report.verdict
            } else {
                Verdict::Passed
            });
            // With `--since`, a pass says nothing of the models that were left out.
            let is_own = |model: &String| model.split('/').next() == Some(member.package().name());
            if part.verdict == Verdict::Passed && report.scope.skipped.iter().any(is_own) {
                continue;
            }
            let known = |file: &PathBuf, hash: &String| {
                let of_last = member.checked.as_ref().and_then(|checked| checked.texts.get(file));
                let older = [self.documents.saved.get(file), earlier.get(file), of_last]
                    .into_iter()
                    .flatten()
                    .cloned();
                let on_disk = std::iter::once_with(|| sources::read(file)).flatten();
                self.documents
                    .text(file)
                    .into_iter()
                    .chain(older)
                    .chain(on_disk)
                    .find(|text| sources::hash(text) == *hash)
            };
            let texts: Texts =
                hashes.iter().filter_map(|(file, hash)| Some((file.clone(), known(file, hash)?))).collect();
            parts.push((
                folder.clone(),
                Checked { report: part, is_outdated: texts.len() < hashes.len(), texts },
            ));
        }
        for (folder, checked) in parts {
            if let Some(member) = self.members.get_mut(&folder) {
                (member.checked, member.failure) = (Some(checked), None);
            }
        }
        self.note_change();
    }
}
