//! `must_fail` and `must_reach`: what a scenario must be able to show, in steps of the reference model.

use specula_engine::Model;
use specula_engine::scenario::Checks;

use super::definition::Sought;
use super::search::{Found, Run};
use crate::report::{Expectation, ExpectationKind, Fallible, Problem, Report, Verdict};

pub(super) fn check(run: &Run<'_, '_, '_>, found: &Found, report: &mut Report) -> Fallible<Vec<Expectation>> {
    let mut expectations = Vec::new();
    for expected in &run.definition.expected {
        let (is_met, name) = (is_met(run, &expected.sought, found, report)?, &expected.name);
        if is_met == Some(false) {
            let message = match expected.kind {
                ExpectationKind::MustFail => format!("{} must fail `{name}`, and does not", run.title()),
                ExpectationKind::MustReach => format!("{} must reach `{name}`, and does not", run.title()),
            };
            let problem =
                Problem::new(Verdict::Weak, "scenario-expectation", message).at(expected.location.clone());
            report
                .problems
                .push(problem.help("widen the scenario; if the code has changed on purpose, take this out"));
        }
        expectations.push(Expectation {
            kind: expected.kind,
            name: name.clone(),
            is_met: is_met == Some(true),
        });
    }
    Ok(expectations)
}

/// `None` if the search did not get to its end, which is reported as that.
fn is_met(
    run: &Run<'_, '_, '_>,
    sought: &Sought,
    found: &Found,
    report: &mut Report,
) -> Fallible<Option<bool>> {
    let (loaded, locator) = (run.case.loaded, run.case.context.locator);
    let in_model = |error| loaded.problem(locator, &error);
    let mut shows = |checks: Checks<'_>, judge: Option<(&Model, &str)>| {
        let searches = run.search(&run.load(checks)?, false, report)?;
        for (_, behavior) in searches.violations() {
            let Some(expanded) = run.expand(behavior, report) else { return Ok(None) };
            let Some((model, name)) = judge else { return Ok(Some(true)) };
            if model
                .violations_in(&expanded)
                .map_err(in_model)?
                .iter()
                .any(|violation| *violation.name == *name)
            {
                return Ok(Some(true));
            }
        }
        Ok(searches.is_complete().then_some(false))
    };
    match sought {
        Sought::Goal(at) => shows(Checks::Goal(*at), None),
        Sought::Property(entry) => {
            let judge = loaded.model.checking(entry.clone()).map_err(in_model)?;
            shows(Checks::Property(&entry.name), Some((&judge, &entry.name)))
        }
        Sought::Checked(name)
            if found.in_reference.violations.iter().any(|violation| *violation.name == **name) =>
        {
            Ok(Some(true))
        }
        // Another violation may have ended the search before this one.
        Sought::Checked(name) => {
            let config = loaded.model.config();
            let all = config.invariants.iter().chain(&config.properties).map(|entry| entry.name.to_string());
            let others: Vec<_> = all.filter(|other| other != name).collect();
            shows(Checks::AllBut(&others), Some((&loaded.model, name)))
        }
    }
}
