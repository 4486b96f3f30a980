//! A counterexample as a sequence diagram, with what each step changes beside it.
//!
//! It is a grid, not a drawing, so that long values wrap and can be searched and copied.

use std::fmt::Write;

use specula_check::report::{Change, Step};

use super::sources::Sources;
use super::{badge, code};
use crate::render::text::markup;

/// Who takes a step, and on what.
struct Call {
    from: Lane,
    to: Lane,
}

/// In the order in which they stand.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Actor(String),
    /// The state of a model that has one instance.
    Whole(String),
    /// The length comes first, so that 10 follows 9.
    Node(usize, String),
}

impl Lane {
    fn node(id: &str) -> Lane {
        Lane::Node(id.len(), id.to_owned())
    }

    fn name(&self) -> String {
        match self {
            Lane::Actor(name) | Lane::Whole(name) => name.clone(),
            Lane::Node(_, id) => format!("node {id}"),
        }
    }
}

/// A field of a record that is written `{ name: value, .. }`, if its value is a single word.
fn field<'v>(record: &'v str, name: &str) -> Option<&'v str> {
    let mut depth = 0_usize;
    let is_boundary = |character| {
        match character {
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        matches!((character, depth), ('{' | ',', 1) | ('}', 0))
    };
    let mut values =
        record.split(is_boundary).filter_map(|part| part.trim().strip_prefix(name)?.strip_prefix(": "));
    values.find(|value| !value.contains(' '))
}

fn call(step: &Step, whole: &str, has_nodes: bool) -> Call {
    let argument = |name: &str| step.args.iter().find(|it| it.name == name).map(|it| it.value.as_str());
    let in_message = |name| step.args.iter().find_map(|argument| field(&argument.value, name));
    let node = argument("self").or(argument("node")).or(in_message("to")).filter(|_| has_nodes);
    let sender = in_message("from").or(argument("from")).filter(|_| has_nodes).map(Lane::node);
    let from = step.actor.clone().map(Lane::Actor).or(sender);
    match node.map(Lane::node) {
        Some(to) => Call { from: from.unwrap_or(to.clone()), to },
        None if has_nodes => {
            let alone = from.unwrap_or(Lane::Actor("environment".to_owned()));
            Call { from: alone.clone(), to: alone }
        }
        None => {
            Call { from: from.unwrap_or(Lane::Actor("caller".to_owned())), to: Lane::Whole(whole.to_owned()) }
        }
    }
}

/// `whole` names the state, `start` is that before the first step, and `end` says what the last one led to.
pub(super) fn render(
    sources: &mut Sources<'_>,
    whole: &str,
    start: &[String],
    steps: &[Step],
    end: &str,
) -> String {
    let has_nodes = steps.iter().flat_map(|step| &step.args).any(|argument| argument.name == "self");
    let calls: Vec<_> = steps.iter().map(|step| call(step, whole, has_nodes)).collect();
    let mut lanes: Vec<_> = calls.iter().flat_map(|call| [&call.from, &call.to]).collect();
    lanes.sort();
    lanes.dedup();
    let heads: String =
        lanes.iter().map(|lane| format!("<b><span>{}</span></b>", markup(&lane.name()))).collect();
    let start: String =
        start.iter().map(|binding| format!("<span class=\"binding\">{}</span>", code(binding))).collect();
    let mut html = format!(
        "<div class=\"scroll\"><div class=\"diagram\" style=\"--lanes:{}\"><div class=\"row head\"><i></i><div class=\"heads\">{heads}</div><div class=\"changes\">{start}</div></div>",
        lanes.len().max(1)
    );
    for (number, (step, call)) in (1..).zip(steps.iter().zip(&calls)) {
        let [from, to] = [&call.from, &call.to].map(|lane| lanes.binary_search(&lane).unwrap_or(0));
        // Each lane has two columns, and its lifeline runs between them.
        let (first, last) = (2 * from.min(to) + 2, 2 * from.max(to) + 2);
        let (shape, first, last) = match from.cmp(&to) {
            std::cmp::Ordering::Less => ("right", first, last),
            std::cmp::Ordering::Greater => ("left", first, last),
            std::cmp::Ordering::Equal => ("own", first - 1, last + 1),
        };
        let changes: String = step.changes.iter().map(change).collect();
        _ = write!(
            html,
            "\n<div class=\"row\"><i>{number}</i><div class=\"lanes\"><div class=\"call {shape}\" style=\"grid-column:{first}/{last}\">{}</div></div><div class=\"changes\">{}{}</div></div>",
            label(step, has_nodes),
            step.location
                .as_ref()
                .map(|at| format!("<div class=\"place\">{}</div>", sources.link(at)))
                .unwrap_or_default(),
            if changes.is_empty() {
                "<span class=\"dim\">changes nothing that is recorded</span>"
            } else {
                &changes
            }
        );
    }
    html + &format!("<div class=\"row end\"><i></i><div>{}</div></div></div></div>", badge("bad", end))
}

fn label(step: &Step, has_nodes: bool) -> String {
    let shown = step.args.iter().filter(|argument| !(has_nodes && argument.name == "self"));
    let bare = |value: &str| {
        // The arrow says between whom a message goes.
        let ends = ["from", "to"].into_iter().filter(|_| has_nodes);
        let ends = ends.filter_map(|name| Some(format!(" {name}: {},", field(value, name)?)));
        ends.fold(value.to_owned(), |value, end| value.replacen(&end, "", 1))
    };
    let mut details: Vec<_> =
        shown.map(|argument| format!("{} = {}", argument.name, bare(&argument.value))).collect();
    details.extend(step.result.iter().map(|result| format!("returns {result}")));
    let details = if details.is_empty() {
        String::new()
    } else {
        format!(" <small>{}</small>", markup(&details.join(", ")))
    };
    format!("<span><b>{}</b>{details}</span>", markup(&step.action))
}

fn change(change: &Change) -> String {
    let values = match (change.from.as_deref().map(markup), change.to.as_deref().map(markup)) {
        (Some(from), Some(to)) => format!("<del>{from}</del> → <ins>{to}</ins>"),
        (Some(removed), None) => format!("<del>− {removed}</del>"),
        (None, added) => format!("<ins>+ {}</ins>", added.unwrap_or_default()),
    };
    format!("<div class=\"change\">{} {values}</div>", markup(&change.variable))
}
