//! SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};
use specula_check::report::{Finding, Location, Status, Step, Verdict};

use super::view::Notice;
use super::{View, text, words};
use crate::terminal::printable;

pub(super) fn render(view: &View<'_>) -> String {
    let (report, notices) = (view.report, view.notices());
    let mut rules: Vec<_> = notices.iter().map(|notice| notice.rule.as_str()).collect();
    rules.sort_unstable();
    rules.dedup();
    // The standard wants it on every result or on none.
    let has_baseline = notices.iter().all(|notice| notice.finding.is_some_and(|it| it.is_new.is_some()));
    let results: Vec<_> = notices.iter().map(|notice| result(view, notice, has_baseline)).collect();
    let skipped = report.scope.skipped.iter().map(|name| format!("{name}: {}", words::SKIPPED));
    let notes = skipped.chain(report.not_covered.iter().map(|text| format!("not covered: {text}")));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "cargo-specula",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(rules.iter().map(|id| rule(view, id, &notices))),
            }},
            "invocations": [{
                "executionSuccessful": report.verdict != Verdict::Error,
                "exitCode": report.verdict.exit_code(),
                "exitCodeDescription": words::verdict(report),
                "toolExecutionNotifications":
                    Vec::from_iter(notes.map(|note| json!({"level": "note", "message": message(&note)}))),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results,
            "properties": {
                "verdict": report.verdict,
                "scope": report.scope,
                "models": report.models,
                "figures": report.figures,
                "acceptances": report.acceptances,
            },
        }],
    });
    text::inert_json(&format!("{log:#}"))
}

/// Braces would be placeholders, and brackets links.
fn message(text: &str) -> Value {
    let text = printable(text).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn rule(view: &View<'_>, id: &str, notices: &[Notice<'_>]) -> Value {
    let finding = notices.iter().find(|notice| notice.rule == id).and_then(|notice| notice.finding);
    let statement = finding.and_then(|finding| words::statement(view.report, finding));
    let short = finding.map_or_else(
        || id.replace('-', " "),
        |finding| format!("{} must hold in {}", finding.property, finding.model),
    );
    json!({"id": id, "shortDescription": message(&short), "fullDescription": message(statement.unwrap_or(&short))})
}

fn place(view: &View<'_>, location: &Location) -> Option<Value> {
    let mut region = json!({"startLine": location.line.max(1)});
    if let Some(range) = location.range {
        region["startColumn"] = range.column.max(1).into();
        region["endLine"] = range.end_line.max(1).into();
        region["endColumn"] = range.end_column.max(1).into();
    }
    let uri = text::percent_encoded(&view.in_repository(&location.file)?);
    Some(
        json!({"physicalLocation": {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}, "region": region}}),
    )
}

fn result(view: &View<'_>, notice: &Notice<'_>, has_baseline: bool) -> Value {
    // GitHub refuses a whole upload for one result without a place.
    let manifest = Location { file: "Cargo.toml".to_owned(), line: 1, range: None };
    let location = notice.location.and_then(|at| place(view, at)).or_else(|| place(view, &manifest));
    let rest = match notice.finding {
        Some(finding) => words::facts(view.report, finding)
            .iter()
            .map(|(name, fact)| format!("\n{name}: {fact}"))
            .collect(),
        None => format!("\n{}", notice.detail),
    };
    let mut result = json!({
        "ruleId": notice.rule,
        "level": words::word(notice.severity),
        "message": message(&format!("{}{rest}", notice.title)),
        "locations": Vec::from_iter(location),
        "suppressions": Vec::from_iter(notice.finding.and_then(|finding| suppression(view, finding))),
    });
    let Some(finding) = notice.finding else { return result };
    result["partialFingerprints"] = json!({"speculaFinding/v1": finding.id});
    result["properties"] =
        json!({"status": finding.status, "isNew": finding.is_new, "scenario": finding.scenario});
    if has_baseline {
        result["baselineState"] = if finding.is_new == Some(true) { "new" } else { "unchanged" }.into();
    }
    if !finding.steps.is_empty() {
        // One flow for all threads: viewers show each flow by itself, and the bug is in their order.
        let steps: Vec<_> = (1..).zip(&finding.steps).map(|(at, it)| step(view, finding, at, it)).collect();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
    }
    result
}

fn suppression(view: &View<'_>, finding: &Finding) -> Option<Value> {
    let acceptance = view.report.acceptances.iter().find(|acceptance| acceptance.id == finding.id);
    let reason = acceptance.map_or("accepted in specula.lock", |acceptance| &acceptance.reason);
    (finding.status == Status::Accepted)
        .then(|| json!({"kind": "external", "status": "accepted", "justification": reason}))
}

fn step(view: &View<'_>, finding: &Finding, number: usize, step: &Step) -> Value {
    let places = step.location.iter().chain([&finding.location]);
    let mut location = places.filter_map(|at| place(view, at)).next().unwrap_or_else(|| json!({}));
    let changes: String = step.changes.iter().map(|change| format!("; {change}")).collect();
    location["message"] = message(&format!("{step}{changes}"));
    json!({"executionOrder": number, "location": location})
}
