//! What the annotations leave out: errors where that would mislead, and otherwise lines under "not covered".

use std::collections::BTreeSet;

use specula_source::annotation::Projection;
use specula_source::index::{Function, Role};
use specula_source::points::PointKind;
use specula_source::signature::Receiver;
use specula_trace::Trace;

use super::drivers::Driver;
use super::{Context, Subject, steps};
use crate::files;
use crate::report::{Fallible, Problem, Report, Verdict};

/// Cargo passes over a file of `tests/` where `autotests` is off, as it is in every published manifest.
pub(super) fn require_built_drivers(context: &Context<'_>, report: &mut Report) -> Fallible<()> {
    let package = context.package;
    for file in files::entries(&package.directory().join("tests"))? {
        let is_known = context.index.sources.contains_key(&file)
            || package.cargo.targets.iter().any(|target| target.src_path == file);
        if is_known || file.extension().is_none_or(|end| end != "rs") {
            continue;
        }
        let text = files::read(&file).unwrap_or_default();
        let Some(line) = text.lines().position(|line| line.trim().starts_with("#[specula::driver")) else {
            continue;
        };
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let problem = Problem::new(Verdict::Weak, "driver-not-built", "this driver is in no test target");
        report.problems.push(
            problem.at(context.locator.line(&file, line as u32 + 1)).help(format!(
                "with `autotests = false`, Cargo.toml needs a `[[test]]` with `name = {name:?}`"
            )),
        );
    }
    Ok(())
}

/// A wake-up that the scheduler does not see would look like a deadlock.
pub(super) fn refuse_unseen_wake_ups(context: &Context<'_>) -> Fallible<()> {
    let index = &context.index;
    let awaited: BTreeSet<_> = index.functions.iter().flat_map(|function| &function.waits_on).collect();
    let in_use = index.functions.iter().filter(|function| !index.modules[function.module].is_test);
    let unseen =
        in_use.flat_map(|function| function.unseen_points.iter().map(move |point| (function, point)));
    let wake_ups = unseen
        .filter(|(_, (_, point, receiver))| point.kind == PointKind::Notify && awaited.contains(receiver));
    let problem = |(function, (location, _, receiver)): (&Function, &(_, _, String))| {
        let problem = Problem::error(
            "unmarked-wake-up",
            format!("marked code waits on `{receiver}`, and the scheduler cannot see this wake-up"),
        );
        problem.at(context.locator.source(location)).help(format!(
            "mark `{}` with `#[specula::operation]`, and keep the call out of macros",
            function.name
        ))
    };
    let problems: Vec<_> = wake_ups.map(problem).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

/// The macros refuse what syntax shows; this is for points that only types or marked helpers reveal.
pub(super) fn refuse_split_steps<'t>(
    context: &Context<'_>,
    traces: impl Iterator<Item = &'t Trace>,
) -> Fallible<()> {
    let mut reported = BTreeSet::new();
    let split = traces
        .flat_map(|trace| &trace.events)
        .filter(|event| !event.split_at.is_empty() && reported.insert(&event.site.action));
    let problem = |event: &specula_trace::Event| {
        let problem = Problem::error("not-atomic", format!("`{}` is not one atomic step", event.site.action))
            .at(steps::locate(context, &event.site));
        let places = event
            .split_at
            .iter()
            .filter_map(|place| place.rsplit_once(':'))
            .map(|(file, line)| context.locator.line(file, line.parse().unwrap_or(1)));
        let labelled = places
            .zip(["it synchronises here, and others can run after that", "and then it synchronises here"]);
        labelled
            .fold(problem, |problem, (place, text)| problem.label(place, text))
            .help("mark it `#[specula::operation]`, which makes each a step of its own")
    };
    let problems: Vec<_> = split.map(problem).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

pub(super) fn list(context: &Context<'_>, subject: &Subject, drivers: &[&Driver], report: &mut Report) {
    let (index, locator) = (&context.index, context.locator);
    let reached = reached(context, subject);
    let mut add = |heading: &str, mut items: Vec<String>| {
        items.dedup();
        if !items.is_empty() {
            report.uncovered(format!("{heading}: {}", items.join(", ")));
        }
    };
    let weak = reached.iter().flat_map(|function| &function.weak_orderings);
    add(
        "atomics are checked as sequentially consistent, but these are weaker",
        weak.map(|(at, ordering)| format!("{} ({ordering})", locator.source(at))).collect(),
    );

    // Inside an atomic step or an invariant, one unmarked access is the step's own.
    let splits = |function: &Function| !matches!(function.role, Role::Invariant(_) | Role::Driver);
    let unseen = reached
        .iter()
        .filter(|function| splits(function))
        .flat_map(|function| &function.unseen_points)
        .filter(|(_, point, _)| point.kind != PointKind::Notify);
    add(
        "no switch of threads is tried at these locks and atomics, in unmarked helpers or in macros",
        unseen.map(|(at, ..)| locator.source(at).to_string()).collect(),
    );

    let is_state =
        |function: &Function| function.owner.as_ref().is_some_and(|owner| index.state_type(owner).is_some());
    let may_change = |function: &Function| {
        Receiver::of(&function.signature).is_exclusive()
            || function.unseen_points.iter().any(|(_, point, _)| point.is_certain)
    };
    let unmarked = subject.functions(index).filter(|function| {
        matches!(function.role, Role::Unmarked) && function.steps.is_empty() && function.is_public
    });
    add(
        "public methods that touch the state and are not marked",
        unmarked
            .filter(|function| is_state(function) && may_change(function))
            .map(|function| format!("`{}`", function.name))
            .collect(),
    );

    let fields =
        subject.state_types(index).flat_map(|state| state.fields.iter().map(move |field| (state, field)));
    let skipped = fields.filter(|(_, (field, options))| {
        matches!(options.projection, Projection::Skip)
            && !field.attrs.iter().all(|attribute| !attribute.path().is_ident("specula"))
    });
    add(
        "skipped fields",
        skipped
            .filter_map(|(state, (field, _))| Some(format!("`{}::{}`", state.name, field.ident.as_ref()?)))
            .collect(),
    );

    let waits = reached.iter().any(|function| !function.waits_on.is_empty());
    if context.settings.runs == 0 && !drivers.is_empty() {
        report.uncovered("`runs` is 0, so no driver looked for steps of the code that the model lacks");
    }
    for driver in drivers {
        if waits
            && driver.is_usable()
            && !driver.answer.bounds.iter().any(|bound| bound.starts_with("spurious"))
        {
            report.uncovered(format!(
                "driver `{}`: spurious wake-ups; `spurious_wakeups(1)` tries one",
                driver.name
            ));
        }
        driver
            .answer
            .limits
            .iter()
            .for_each(|limit| report.uncovered(format!("driver `{}`: {limit}", driver.name)));
        if driver.answer.traces.iter().any(|trace| trace.start.iter().any(|(name, _)| name == "network")) {
            report.uncovered(
                "nodes are replayed in one process: real sockets, serialisation and disks take no part",
            );
        }
    }
    report.uncovered("anything beyond the bounds given for each model");
}

/// The methods of standard traits that run where no call names them.
const IMPLICIT: &str = "drop deref deref_mut from try_from into_iter next poll index index_mut not neg add sub mul \
    bitand bitor bitxor add_assign sub_assign mul_assign bitand_assign bitor_assign bitxor_assign";

/// The subject's marked functions, the unmarked ones that they call, going by name, and those that need no call.
fn reached<'c>(context: &'c Context<'_>, subject: &Subject) -> Vec<&'c Function> {
    let index = &context.index;
    let mut reached: Vec<_> =
        subject.functions(index).filter(|function| !function.steps.is_empty()).collect();
    let mut unmarked: Vec<_> = index
        .functions
        .iter()
        .filter(|function| function.steps.is_empty() && !index.modules[function.module].is_test)
        .collect();
    let is_implicit = |it: &Function| it.in_trait_impl && IMPLICIT.split(' ').any(|name| name == it.name);
    reached.extend(unmarked.extract_if(.., |function| is_implicit(function)));
    let mut next = 0;
    while let Some(caller) = reached.get(next).copied() {
        reached.extend(unmarked.extract_if(.., |function| caller.callees.contains(&function.name)));
        next += 1;
    }
    reached
}
