//! Quick fixes, and the commands that suit a line.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Command, Range, TextEdit, Url,
    WorkspaceEdit,
};
use serde_json::json;
use specula_check::live::{Annotation, Outline, Symbol, annotations_at};
use specula_check::report::{Origin, Status, Verdict};

use super::commands::{self, command};
use super::diagnostics::place;
use crate::documents::path_of;
use crate::results::{ActionState, Results};
use crate::server::Server;

fn of_command(command: Command) -> CodeAction {
    CodeAction {
        title: command.title.clone(),
        kind: Some(CodeActionKind::QUICKFIX),
        command: Some(command),
        ..Default::default()
    }
}

fn of_edit(title: String, kind: CodeActionKind, uri: Url, edit: TextEdit) -> CodeAction {
    CodeAction {
        title,
        kind: Some(kind),
        edit: Some(WorkspaceEdit::new(HashMap::from([(uri, vec![edit])]))),
        ..Default::default()
    }
}

/// Answers from another thread if it has to parse the file.
pub(crate) fn offer(
    server: &Server,
    params: CodeActionParams,
    reply: impl FnOnce(Vec<CodeActionOrCommand>) + Send + 'static,
) {
    let (uri, line) = (params.text_document.uri, params.range.start.line as usize);
    let Some(file) = path_of(&uri) else { return reply(Vec::new()) };
    let results = server.results_for(&file);
    let mut actions = on_lines(&results, &file, params.range);
    let finish = move |actions: Vec<CodeAction>| {
        let is_wanted = |action: &CodeAction| {
            let kind = action.kind.as_ref().map_or("", CodeActionKind::as_str);
            params
                .context
                .only
                .as_ref()
                .is_none_or(|only| only.iter().any(|wanted| kind.starts_with(wanted.as_str())))
        };
        reply(actions.into_iter().filter(is_wanted).map(Into::into).collect());
    };
    let declares = |text: &Arc<str>| {
        text.lines()
            .nth(line)
            .is_some_and(|line| ["fn ", "struct ", "enum "].iter().any(|it| line.contains(it)))
    };
    let is_rust = results.member.is_some() && file.extension().is_some_and(|end| end == "rs");
    let Some(text) = server.documents.text(&file).filter(|text| is_rust && declares(text)) else {
        return finish(actions);
    };
    _ = std::thread::Builder::new().stack_size(crate::analysis::STACK).spawn(move || {
        actions.extend(
            annotations_at(&text, line + 1)
                .into_iter()
                .map(|annotation| annotate(&text, uri.clone(), annotation)),
        );
        finish(actions);
    });
}

fn annotate(
    text: &Arc<str>,
    uri: Url,
    Annotation { role, name, attribute, before: (line, column) }: Annotation,
) -> CodeAction {
    let start: String = text.lines().nth(line - 1).unwrap_or_default().chars().take(column).collect();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = if start.trim().is_empty() { format!("{line_end}{start}") } else { " ".to_owned() };
    let position = crate::text::position_in(text, line - 1, column);
    let edit = TextEdit::new(Range::new(position, position), attribute + &gap);
    of_edit(format!("Mark `{name}` as specula {role}"), CodeActionKind::REFACTOR_REWRITE, uri, edit)
}

fn on_lines(results: &Results<'_>, file: &Path, wanted: Range) -> Vec<CodeAction> {
    let touches = |range: Range| range.start.line <= wanted.end.line && wanted.start.line <= range.end.line;
    let is_here = |places, location, is_stale| {
        place(results, places, location, is_stale).is_some_and(|(home, range)| home == file && touches(range))
    };
    let mut actions = Vec::new();
    for violation in
        results.violations().iter().filter(|it| is_here(it.places, Some(it.location), it.is_stale))
    {
        actions.push(of_command(command("Show the counterexample", commands::SHOW, &violation.key)));
        if let Some(test) = &violation.reproduction {
            actions.push(of_command(command("Run the reproduction", commands::RUN, test)));
            actions.push(of_command(command("Debug the reproduction", commands::DEBUG, test)));
        }
        if violation.id.is_some() && violation.status != Status::Accepted && results.is_check_current() {
            actions.push(of_command(command(
                "Accept this finding, with a reason",
                commands::ACCEPT,
                &violation.key,
            )));
        }
    }

    // An edit is offered only for the very text that it was worked out for.
    for latest in results.latest.iter().filter(|latest| latest.places.is_unchanged(file)) {
        for lint in latest
            .result
            .lints
            .iter()
            .filter(|lint| is_here(&latest.places, lint.problem.location.as_ref(), true))
        {
            let Some(fix) = lint
                .fix
                .as_ref()
                .filter(|fix| latest.places.is_unchanged(&latest.places.file(&fix.location)))
            else {
                continue;
            };
            let Some(at) = latest.places.location(&fix.location) else { continue };
            let action = of_edit(
                fix.title.clone(),
                CodeActionKind::QUICKFIX,
                at.uri,
                TextEdit::new(at.range, fix.replacement.clone()),
            );
            actions.push(CodeAction { is_preferred: Some(true), ..action });
        }
    }

    let problems = results.problems();
    let lags = problems.iter().any(|(problem, places, is_stale)| {
        (problem.verdict == Verdict::Disagreement || problem.code == "hole")
            && is_here(places, problem.location.as_ref(), *is_stale)
    });
    let Some((member, outlined)) = results.member.zip(results.outlined.as_ref()) else { return actions };
    let is_stale_here = |(model, symbol): &(&Outline, &Symbol)| {
        symbol.code.as_ref().and_then(|code| outlined.places.range_in(file, code)).is_some_and(touches)
            && results.action_state(model, symbol) == ActionState::Stale
    };
    let stale = results
        .symbols()
        .find(is_stale_here)
        .map(|(model, _)| model)
        .filter(|model| model.origin != Origin::Derived);
    // A problem does not say whose it is. The nearest marked name above it does.
    let distance = |symbol: &Symbol| {
        let all = symbol.code.iter().chain(symbol.definitions.iter().map(|it| &it.location));
        all.filter_map(|it| wanted.end.line.checked_sub(outlined.places.range_in(file, it)?.start.line)).min()
    };
    let nearest = results
        .symbols()
        .min_by_key(|(_, symbol)| distance(symbol).unwrap_or(u32::MAX))
        .map(|(model, _)| model);
    if let Some(model) = stale.or(nearest.filter(|_| lags)) {
        let title = format!("Ask the agent to bring `{}` up to date", model.name);
        actions.push(of_command(command(
            title,
            commands::UPDATE,
            json!({ "package": member.folder, "model": model.name }),
        )));
    }
    actions
}
