//! The edits that the lint suggests. None of them may move a bullet out of its column.

use crate::tree::{Expr, ExprKind, UnaryOp};
use crate::{Fix, Span, Spec};

pub(super) fn is_bulleted(spec: &Spec, list: &Expr, items: &[Expr]) -> bool {
    let before_first = items
        .first()
        .filter(|first| list.span.contains(first.span))
        .map(|first| Span { end: first.span.start, ..list.span });
    before_first.is_some_and(|span| spec.sources.text(span).contains(['/', '∧', '∨']))
}

fn tuple(names: &[String]) -> String {
    match names {
        [only] => only.clone(),
        _ => format!("<<{}>>", names.join(", ")),
    }
}

fn end_of(span: Span) -> Span {
    Span { start: span.end, ..span }
}

/// A line end, and white space up to the column in which `span` starts.
fn new_line_at(spec: &Spec, span: Span) -> String {
    let file = spec.sources.file(span.file);
    let before = Span { start: file.line_start(file.position(span.start).line), end: span.start, ..span };
    let indent =
        spec.sources.text(before).chars().map(|character| if character == '\t' { '\t' } else { ' ' });
    file.line_end().chars().chain(indent).collect()
}

/// Whether `/\` after this text would become part of it, or clash with an operator in it.
fn is_open_ended(text: &str) -> bool {
    const OPENERS: &[&str] = &[
        "IF", "LET", "CASE", "CHOOSE", "\\A", "\\E", "\\forall", "\\exists", "∀", "∃", "\\/", "∨", "\\lor",
        "=>", "⇒", "⟹", "\\equiv", "≡", "⇔", "⟺", "::",
    ];
    OPENERS.iter().any(|opener| text.contains(opener))
}

/// Conjoins `UNCHANGED` to an action. `in_chain` says that it is an operand of an infix `\/`.
pub(super) fn add_unchanged(spec: &Spec, action: &Expr, in_chain: bool, names: &[String]) -> Fix {
    let unchanged = format!("UNCHANGED {}", tuple(names));
    let fix = |span, replacement| Fix { title: format!("add `{unchanged}`"), span, replacement };
    let text = spec.sources.text(action.span);
    let items =
        if let ExprKind::And(items) = &action.kind { &items[..] } else { std::slice::from_ref(action) };
    if let Some(last) = items.iter().rev().find_map(|item| last_of_unchanged_tuple(action, item)) {
        return fix(end_of(last), format!(", {}", names.join(", ")));
    }
    if let [.., last] = items
        && text.starts_with(['/', '∧'])
        && is_bulleted(spec, action, items)
    {
        let bullet = if text.starts_with('∧') { "∧" } else { "/\\" };
        return fix(end_of(last.span), format!("{}{bullet} {unchanged}", new_line_at(spec, action.span)));
    }
    if text == "TRUE" {
        return fix(action.span, unchanged.clone());
    }
    let needs_parentheses = is_open_ended(text) || text.contains('\n');
    if !needs_parentheses && !in_chain {
        return fix(end_of(action.span), format!(" /\\ {unchanged}"));
    }
    let operand = match (needs_parentheses, text.contains('\n')) {
        (true, true) => format!("({}{text})", new_line_at(spec, action.span)),
        (true, false) => format!("({text})"),
        (false, _) => text.to_owned(),
    };
    let conjunction = format!("{operand} /\\ {unchanged}");
    fix(action.span, if in_chain { format!("({conjunction})") } else { conjunction })
}

fn last_of_unchanged_tuple(action: &Expr, conjunct: &Expr) -> Option<Span> {
    let ExprKind::Unary(UnaryOp::Unchanged, operand) = &conjunct.kind else { return None };
    let ExprKind::Tuple(items) = &operand.kind else { return None };
    items.last().map(|last| last.span).filter(|span| action.span.contains(*span))
}

/// Rewrites an `UNCHANGED` so that it lists only `kept`.
pub(super) fn keep_unchanged(spec: &Spec, conjunct: &Expr, removed: &str, kept: &[String]) -> Option<Fix> {
    let ExprKind::Unary(UnaryOp::Unchanged, operand) = &conjunct.kind else { return None };
    let title = format!("take `{removed}` out of the `UNCHANGED`");
    if !kept.is_empty() {
        return Some(Fix { title, span: operand.span, replacement: tuple(kept) });
    }
    let file = spec.sources.file(conjunct.span.file);
    let line = file.position(conjunct.span.start).line;
    let alone = file.line_text(line).trim().trim_start_matches(['/', '\\', '∧']).trim_start()
        == spec.sources.text(conjunct.span);
    Some(match alone && file.line_text(line).trim_start().starts_with(['/', '∧']) {
        true => Fix {
            title,
            span: Span { start: file.line_start(line), end: file.line_start(line + 1), ..conjunct.span },
            replacement: String::new(),
        },
        false => Fix { title, span: conjunct.span, replacement: "TRUE".to_owned() },
    })
}

/// Puts the last of some conjuncts first, if they stand under one another.
pub(super) fn move_up(spec: &Spec, conjuncts: &[Expr], name: &str) -> Option<Fix> {
    let [first, .., last] = conjuncts else { return None };
    let previous = &conjuncts[conjuncts.len() - 2];
    let aligned = spec.sources.start(first.span).column == spec.sources.start(last.span).column;
    let separator = spec.sources.text(Span { start: previous.span.end, end: last.span.start, ..last.span });
    let (moved, rest) = (spec.sources.text(last.span), spec.sources.text(first.span.to(previous.span)));
    let span = first.span.to(last.span);
    let whole = spec.sources.text(span);
    (aligned || !(whole.contains('\n') || is_open_ended(whole))).then(|| Fix {
        title: format!("set `{name}` first"),
        span,
        replacement: format!("{moved}{separator}{rest}"),
    })
}
