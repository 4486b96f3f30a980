//! Stage 5: each scenario of the analysis becomes a search of its own.

use specula_check::Subject;
use specula_check::report::Problem;
use specula_trace::same_name;

use super::instrument::unplaced;
use super::trial::{Tolerated, Trial};
use super::{Job, Judged, Submission, close, is_open, listed};
use crate::answer::{Scenario, none_of};
use crate::prompts::fenced;
use crate::run::Run;
use crate::run::record::Task;

const KEY: &str = "hunt";

fn scenarios<'r>(run: &'r Run<'_>) -> &'r [Scenario] {
    run.record.progress.analysis.as_ref().map_or(&[], |analysis| &analysis.scenarios)
}

/// By model: its variables.
fn variables(run: &Run<'_>) -> Vec<(String, String)> {
    let all = run.bench.read(&run.record.progress.edits, |package, index| {
        let mut all = Vec::new();
        for subject in Subject::discover(package, index)? {
            if subject.written().is_some() {
                let loaded = subject.load(package, index)?;
                all.extend(loaded.map(|it| (subject.name.clone(), it.model.variables().join(", "))));
                continue;
            }
            for model in subject.derive_all(package, index)? {
                let declared = model.module.lines().find_map(|line| line.strip_prefix("VARIABLES "));
                all.extend(declared.map(|names| (model.label.clone(), names.to_owned())));
            }
        }
        Ok(all)
    });
    // The check has reported what keeps a model from being read.
    all.unwrap_or_default()
}

fn entry(scenario: &Scenario) -> String {
    let keys =
        serde_json::json!({ "statement": scenario.statement, "evidence": unplaced(&scenario.evidence) });
    format!(
        "[scenarios.{}]\n# It is about the functions {:?}.\n{}\n",
        scenario.name,
        scenario.actions,
        toml_edit::ser::to_string(&keys).unwrap_or_default()
    )
}

pub(super) fn next(run: &Run<'_>) -> Option<Task> {
    let report = &run.record.progress.checked.report;
    if scenarios(run).is_empty() || report.models.is_empty() || !is_open(run, KEY) {
        return None;
    }
    let variables = variables(run);
    let models = report.models.iter().map(|model| {
        let actions: Vec<_> = model.actions.iter().map(|action| action.name.as_str()).collect();
        let bounds = if model.bounds.is_empty() { "none".to_owned() } else { model.bounds.join("; ") };
        let own = variables.iter().filter(|(name, _)| *name == model.name);
        let own: String = own.map(|(_, names)| format!(" Variables: {names}.")).collect();
        format!(
            "`{}`: {} states. Actions: {}.{own} Bounds: {bounds}.",
            model.name,
            model.distinct_states,
            actions.join(", ")
        )
    });
    let found =
        listed(report.findings.iter().map(|finding| format!("`{}`: {}", finding.id, finding.message)));
    let facts = format!(
        "Complete these entries, and add them to their model's `specula/<model>/model.toml`:\n\n{}\nThe models are:\n\n{}{}",
        fenced("toml", &scenarios(run).iter().map(entry).collect::<String>()),
        listed(models),
        if found.is_empty() { found } else { format!("\nAlready found:\n\n{found}") }
    );
    Some(Task::new(Job::Hunt, "search the scenarios", facts, vec![KEY.to_owned()]))
}

pub(super) fn accept(run: &mut Run<'_>, submission: &Submission) -> Judged {
    // A scenario may well reach a violation of the model that the code does not have. That goes back to stage 4.
    let trial = Trial::of(run, submission, Tolerated::Disagreements, None)?;
    let own = trial.checked.open_problems(run).filter(|problem| problem.code.starts_with("scenario-"));
    let mut problems: Vec<_> = own.cloned().collect();
    let searched: Vec<_> = trial.checked.report.models.iter().flat_map(|model| &model.scenarios).collect();
    for Scenario { name, .. } in scenarios(run).iter().filter(|it| !submission.answer.is_dropped(&it.name)) {
        if !searched.iter().any(|it| same_name(&it.name, name)) {
            let help = "add it to model.toml, or list it in the answer under `[[dropped]]`, with `name` and `reason`";
            problems
                .push(Problem::error("missing", format!("scenario `{name}` was not searched")).help(help));
        }
    }
    none_of(problems)?;
    trial.keep(run);
    run.record.progress.remarks.extend(submission.answer.omissions());
    close(run, KEY);
    Ok(())
}
