//! `specula/overview`: all that a client needs for a tree, a status bar and a counterexample view.
//! `vscode-extension/src/protocol.ts` describes its shape.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use specula_check::live::{Outline, SymbolKind};
use specula_check::report::{Step, Verdict};

use crate::places::Places;
use crate::results::{Results, Violation, counted};
use crate::server::Server;
use crate::workspaces::Member;
use crate::{checks, reproductions};

pub(crate) fn of(server: &Server) -> Value {
    let is_busy = !server.tasks.is_empty()
        || server.workspaces.values().any(|workspace| workspace.is_busy())
        || server.live.values().any(|live| live.is_busy())
        || server.members.values().any(|member| member.wish.is_some());
    json!({
        "isIdle": !is_busy,
        "troubles": Vec::from_iter(server.workspaces.values().filter_map(|workspace| workspace.trouble.as_ref())),
        "packages": Vec::from_iter(server.members.values().map(|member| package(server, member))),
    })
}

fn package(server: &Server, member: &Member) -> Value {
    let results = server.results(&member.folder);
    let (violations, report) = (results.violations(), results.checked.as_ref().map(|checked| checked.result));
    let mut tests: BTreeMap<_, _> = member.listing.reproductions.iter().map(|file| (file, None)).collect();
    tests.extend(violations.iter().filter_map(|it| Some((it.reproduction.as_ref()?, Some(it)))));
    let test = |(file, violation): (&std::path::PathBuf, Option<&Violation<'_>>)| {
        let own = server.documents.uri(file).filter(|_| member.listing.reproductions.contains(file));
        // While there is a violation the test stays beside it, though its first run gives it a file.
        let location = violation.and_then(|it| it.places.location(it.location));
        let location = location.or(own.map(|uri| lsp_types::Location::new(uri, Default::default())));
        json!({ "name": reproductions::name(file), "file": file, "location": location })
    };
    let error = report
        .filter(|_| results.is_check_current())
        .and_then(|it| it.problems.iter().find(|it| it.verdict == Verdict::Error));
    let lints = results.latest.iter().flat_map(|latest| &latest.result.lints).filter(|lint| !lint.is_warning);
    json!({
        "name": member.package().name(),
        "folder": member.folder,
        "activity": server.tasks.values().find(|task| task.folder == member.folder).map(|task| &task.activity),
        "verdict": report.map(|report| checks::word(report.verdict)),
        "isStale": report.is_some() && !results.is_check_current(),
        "obstacle": member.failure.as_ref().or(results.latest.as_ref().and_then(|it| it.result.obstacle.as_ref())).or(error.map(|it| &it.message)),
        "problems": results.problems().len() + lints.count(),
        "notCovered": report.map_or(&[][..], |report| &report.not_covered),
        "models": Vec::from_iter(results.models().iter().map(|outline| model(&results, outline, &violations))),
        "findings": Vec::from_iter(violations.iter().map(finding)),
        "reproductions": Vec::from_iter(tests.into_iter().map(test)),
    })
}

fn model(results: &Results<'_>, outline: &Outline, violations: &[Violation<'_>]) -> Value {
    let entries = |kind| {
        let entry = |symbol: &specula_check::live::Symbol| {
            let place = symbol.code.as_ref().or(symbol.definitions.first().map(|it| &it.location));
            let location =
                place.zip(results.outlined.as_ref()).and_then(|(place, it)| it.places.location(place));
            json!({ "name": symbol.name, "state": results.describe(outline, symbol, violations), "statement": symbol.statement, "location": location })
        };
        Vec::from_iter(outline.symbols.iter().filter(|symbol| symbol.kind == kind).map(entry))
    };
    let summaries = results.summaries(&outline.name);
    let scenarios = summaries.iter().flat_map(|summary| &summary.scenarios).map(|scenario| {
        let location = scenario.location.as_ref().zip(results.checked.as_ref()).and_then(|(place, it)| it.places.location(place));
        let state = counted(scenario.distinct_states as usize, "state") + if results.is_check_current() { "" } else { ", stale" };
        json!({ "name": scenario.name, "state": state, "statement": scenario.statement, "location": location })
    });
    json!({
        "name": outline.name,
        "origin": outline.origin,
        "actions": entries(SymbolKind::Action),
        "invariants": entries(SymbolKind::Invariant),
        "scenarios": Vec::from_iter(scenarios),
    })
}

fn finding(violation: &Violation<'_>) -> Value {
    json!({
        "key": violation.key,
        "model": violation.model,
        "property": violation.property,
        "status": violation.status,
        "isStale": violation.is_stale,
        "message": violation.message,
        "location": violation.places.location(violation.location),
        "start": violation.start,
        "steps": Vec::from_iter(violation.steps.iter().map(|it| step(it, violation.places))),
        "notes": violation.notes,
        "reproduction": violation.reproduction,
    })
}

fn step(step: &Step, places: &Places<'_>) -> Value {
    // The nodes of a cluster are its actors.
    let instance =
        step.args.iter().find(|argument| argument.name == "self").map(|it| format!("instance {}", it.value));
    json!({
        "actor": step.actor.clone().or(instance),
        "call": Step { actor: None, ..step.clone() }.to_string(),
        "changes": step.changes,
        "location": step.location.as_ref().and_then(|location| places.location(location)),
    })
}
