//! Evidence must resolve, in the user's own files and history. What the agent has written there does not count.

use std::path::{Component, Path};

use specula_check::Package;
use specula_check::project::ModelConfig;
use specula_check::report::{Evidence, Problem};

const FORMS: &str = "cite what is there: `{ file = \"src/lib.rs\", quote = \"words copied from it\" }` with the path \
    from the package, `{ commit = \"hash\" }` from .specula/history.txt, or `{ issue = 12 }` from .specula/issues.json. \
    Quote one line, with no `..` for omissions. If nothing supports the claim, take the claim back";

pub(crate) struct Archive<'a> {
    /// The user's, and not a copy.
    pub(crate) package: &'a Package<'a>,
    /// The numbers of the issues and pull requests that were handed over.
    pub(crate) issues: &'a [u64],
}

impl Archive<'_> {
    /// `claim` names what the evidence is for.
    pub(crate) fn require(&self, claim: &str, all: &[Evidence]) -> Vec<Problem> {
        let refuse = |why: String| Problem::error("evidence", format!("{claim}: {why}")).help(FORMS);
        let none = all.is_empty().then(|| "it has no `evidence`".to_owned());
        let faults = all.iter().filter_map(|evidence| {
            let quote = evidence.quote.iter().map(|quote| format!(" (\"{quote}\")")).collect::<String>();
            self.resolve(evidence).err().map(|why| format!("{why}{quote}"))
        });
        none.into_iter().chain(faults).map(refuse).collect()
    }

    /// The evidence that a change adds to a `model.toml`. A file that cannot be read is left to the check.
    pub(crate) fn require_added(&self, before: &str, after: &str) -> Vec<Problem> {
        let cited = |text: &str| {
            let config: ModelConfig = toml_edit::de::from_str(text).unwrap_or_default();
            let invariants = config.invariants.into_iter().map(|(name, entry)| (name, entry.evidence));
            let all =
                invariants.chain(config.scenarios.into_iter().map(|(name, entry)| (name, entry.evidence)));
            all.flat_map(|(name, evidence)| evidence.into_iter().map(move |it| (name.clone(), it)))
                .collect::<Vec<_>>()
        };
        let known = cited(before);
        let added = cited(after).into_iter().filter(|(_, it)| !known.iter().any(|(_, old)| old == it));
        added.flat_map(|(name, it)| self.require(&format!("`{name}` in model.toml"), &[it])).collect()
    }

    fn resolve(&self, evidence: &Evidence) -> Result<(), String> {
        let Evidence { file, commit, issue, document, quote, .. } = evidence;
        let number = |issue: &str| issue.trim_start_matches('#').parse::<u64>().ok();
        if let Some(issue) =
            issue.as_ref().filter(|it| number(it).is_none_or(|it| !self.issues.contains(&it)))
        {
            return Err(format!("issue {issue} is not among those that were fetched"));
        }
        let is_hash = |name: &str| name.len() >= 4 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if let Some(commit) = commit.as_ref().filter(|name| !is_hash(name)) {
            return Err(format!("`{commit}` is not the hash of a commit"));
        }
        for path in file.iter().chain(document) {
            let mut parts = Path::new(path).components();
            let is_inside =
                parts.clone().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            let is_output = self
                .package
                .directory()
                .join(path)
                .starts_with(&self.package.project.metadata.target_directory);
            if path.contains(':') || !is_inside || is_output || parts.any(|part| part.as_os_str() == "target")
            {
                return Err(format!("`{path}` is no file of the project, so it cannot be checked"));
            }
            if quote.as_ref().is_none_or(|quote| quote.trim().chars().count() < 4) {
                return Err(format!("`{path}` needs a `quote`"));
            }
        }
        // Annotations move every line, so the quote alone is what must be found.
        let file = file.as_ref().or(document.as_ref()).map(|path| path.split('#').take(1).collect());
        match self.package.resolve_evidence(&Evidence {
            file,
            document: None,
            lines: None,
            ..evidence.clone()
        }) {
            Ok(doubt) => doubt.map_or(Ok(()), Err),
            Err(problem) => Err(problem.message),
        }
    }
}
