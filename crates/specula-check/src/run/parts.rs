//! Puts a report together from those of models, packages or shards.

use crate::Report;

const SKIPPED: &str = "skipped, as no change since ";

fn add_new<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
    let known = all.len();
    for item in more {
        if !all[..known].contains(&item) {
            all.push(item);
        }
    }
}

impl Report {
    /// Takes in a part, less what it has already.
    pub(crate) fn absorb(&mut self, part: Report) {
        // Every field is named, so that a new one cannot be lost here.
        let Report {
            schema: _,
            verdict: _,
            figures: _,
            models,
            findings,
            problems,
            not_covered,
            acceptances,
            sources,
            scope,
        } = part;
        self.models.extend(models);
        for mut finding in findings {
            // Two packages may have models of one name.
            let ids = (1..)
                .map(|copy| if copy == 1 { finding.id.clone() } else { format!("{}_{copy}", finding.id) });
            let free = { ids }.find(|id| self.findings.iter().all(|known| known.id != *id));
            finding.id = free.unwrap_or_default();
            self.findings.push(finding);
        }
        add_new(&mut self.problems, problems);
        add_new(
            &mut self.not_covered,
            not_covered.into_iter().filter(|text| !text.starts_with(SKIPPED)).collect(),
        );
        add_new(&mut self.acceptances, acceptances);
        self.sources.extend(sources);
        add_new(&mut self.scope.skipped, scope.skipped);
        add_new(&mut self.scope.uncached, scope.uncached);
        add_new(&mut self.scope.taken, scope.taken);
        add_new(&mut self.scope.left, scope.left);
    }

    pub(super) fn list_skipped(&mut self) {
        if let Some(since) = self.scope.since.as_ref().filter(|_| !self.scope.skipped.is_empty()) {
            self.uncovered(format!("{SKIPPED}{since} can affect them: {}", self.scope.skipped.join(", ")));
        }
    }
}

/// The line that keeps one shard's report from being taken for the whole.
pub(super) fn shard_note(shard: crate::report::Shard) -> String {
    format!("the jobs of shards other than {shard}; `cargo specula merge` joins them")
}
