//! Whether state that traces do not show can excuse the rejection of a test.
//!
//! It can only if the rejected step reads such state, and the test had some way to set it.

use specula_derive::{Derived, Outcome};
use specula_engine::matching::{Reason, Rejection, from_recorded};
use specula_source::index::{Function, Role};
use specula_source::signature::{Receiver, words};
use specula_trace::{Event, Trace};
use syn::{Expr, Pat, Stmt};

use super::Case;

pub(super) fn may_excuse(case: &Case<'_, '_>, trace: &Trace, rejection: &Rejection) -> bool {
    let Some(derived) = case.loaded.derived.as_ref().filter(|derived| !derived.is_fully_recorded) else {
        return false;
    };
    let Some(at) = rejection.event else { return true };
    let shows_arguments = |event: &Event| event.args.iter().all(|(_, value)| from_recorded(value).is_some());
    let event = &trace.events[at];
    let stands_alone = shows_arguments(event) && !reads_hidden_state(derived, event, rejection);
    let is_all_seen = trace.events[..=at].iter().all(shows_arguments) && only_takes_steps(case, trace);
    !stands_alone && !is_all_seen
}

fn reads_hidden_state(derived: &Derived, event: &Event, rejection: &Rejection) -> bool {
    let is_hidden = |word: &str| {
        let Some((_, modelled)) = rejection.state.iter().find(|(name, _)| name == word) else { return false };
        let shown = event.before.iter().find(|(name, _)| name == word).and_then(|(_, it)| from_recorded(it));
        shown.is_none() || shown != from_recorded(modelled)
    };
    let Some(step) = derived.steps.iter().find(|step| step.name == event.site.action) else { return true };
    let formulas = step.paths.iter().flat_map(|path| {
        let result = if let Outcome::Returns(result) = &path.outcome { result.as_ref() } else { None };
        path.requires.iter().chain(&path.ensures).chain(result)
    });
    let mut names = formulas.flat_map(|formula| formula.split(|c: char| !c.is_alphanumeric() && c != '_'));
    // What the step leaves alone must be as the model has it, too.
    let is_about_hidden = |reason: &Reason| match reason {
        Reason::Before { .. } => true,
        Reason::After { variable, .. } => is_hidden(variable),
        _ => false,
    };
    names.any(is_hidden) || rejection.reasons.iter().any(is_about_hidden)
}

/// Whether the test builds its one object as the model does, and then only calls its steps and looks at it.
fn only_takes_steps(case: &Case<'_, '_>, trace: &Trace) -> bool {
    let index = &case.context.index;
    let name = trace.name.rsplit([':', ' ']).next();
    let mut tests = index.functions.iter().filter(|it| it.owner.is_none() && Some(it.name.as_str()) == name);
    let (Some(test), None, Some(state)) = (tests.next(), tests.next(), case.subject.root_type(index)) else {
        return false;
    };
    let constructor = [state.name.as_str(), if state.has_default { "default" } else { "new" }];
    let Some(object) = test.body.stmts.iter().find_map(|statement| built_by(statement, constructor)) else {
        return false;
    };
    let method = |name: &str| {
        case.subject.functions(index).find(|it| it.owner.as_ref() == Some(&state.name) && it.name == name)
    };
    let only_looks =
        |method: &Function| Receiver::of(&method.signature) == Receiver::Shared && !has_cells(case);
    let only_takes_a_step = |method: &Function| {
        let lends =
            words(&method.signature.output).iter().any(|word| ["mut", "impl", "'"].contains(&word.as_str()));
        matches!(method.role, Role::Action(_)) && !lends
    };
    let is_harmless = |name: &str, next: &[String]| match method(name) {
        Some(method) => only_takes_a_step(method) || only_looks(method),
        None => {
            let is_field =
                state.fields.iter().any(|(field, _)| field.ident.as_ref().is_some_and(|it| it == name));
            is_field
                && !has_cells(case)
                && (next.starts_with(&[",".to_owned()]) || next.get(..2).is_some_and(|it| it == ["=", "="]))
        }
    };
    let body = words(&test.body);
    let mut uses = (1..body.len()).filter(|at| body[*at] == object).skip(1);
    let is_one_object = trace.events.iter().all(|event| event.object == trace.events[0].object);
    is_one_object
        && uses.all(|at| match &body[at + 1..] {
            [dot, name, next @ ..] => body[at - 1] != "mut" && dot == "." && is_harmless(name, next),
            _ => false,
        })
}

/// The `x` of `let x = Type::constructor();`.
fn built_by(statement: &Stmt, constructor: [&str; 2]) -> Option<String> {
    let Stmt::Local(syn::Local { pat: Pat::Ident(object), init: Some(init), .. }) = statement else {
        return None;
    };
    let Expr::Call(call) = &*init.expr else { return None };
    let path: Vec<_> = words(&call.func).into_iter().filter(|word| word != ":").collect();
    (path.last_chunk().is_some_and(|last| *last == constructor)).then(|| object.ident.to_string())
}

/// Whether something in the package's types can change behind `&self`.
fn has_cells(case: &Case<'_, '_>) -> bool {
    let is_cell = |word: &String| ["Cell", "Mutex", "Lock", "Atomic"].iter().any(|part| word.contains(part));
    let items = case.context.index.modules.iter().flat_map(|module| &module.items);
    items
        .filter(|item| matches!(item, syn::Item::Struct(_) | syn::Item::Enum(_) | syn::Item::Type(_)))
        .any(|item| words(item).iter().any(is_cell))
}
