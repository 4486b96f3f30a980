//! A model's scenarios: each is written under `target/`, searched, and has what it finds judged in the reference model.

mod definition;
mod expectations;
mod search;
mod traces;

use std::path::PathBuf;

use definition::Definition;
use search::Run;
use specula_engine::scenario::{Checks, Projection};
use specula_trace::{Trace, same_name};

use super::Case;
use super::places::ModelToml;
use crate::project::Locator;
use crate::report::{Fallible, Problem, Report, ScenarioSummary};
use crate::stages::findings::Suspect;
use crate::stages::{Loaded, Subject, explore, replay};
use crate::{Project, files};

impl Project {
    /// The module of a scenario, or its cfg, for each model that it applies to. Nothing is built.
    pub fn scenario_text(&self, model: Option<&str>, name: &str, as_cfg: bool) -> Fallible<String> {
        let (mut text, mut known) = (String::new(), Vec::new());
        for package in self.packages()?.iter().filter(|package| package.uses_specula()) {
            let index = package.index(&package.features())?;
            let subjects = Subject::discover(package, &index)?;
            for subject in
                subjects.iter().filter(|subject| model.is_none_or(|model| same_name(model, &subject.name)))
            {
                known.extend(subject.config.scenarios.keys().map(|name| format!("`{name}`")));
                if !subject.config.scenarios.contains_key(name) {
                    continue;
                }
                let models = match subject.written() {
                    Some(_) => Vec::from_iter(subject.load(package, &index)?),
                    None => (subject.derive_all(package, &index)?.into_iter())
                        .map(|derived| subject.load_derived(package, derived))
                        .collect::<Fallible<_>>()?,
                };
                for (loaded, Definition { projection, .. }) in
                    resolve(subject, &self.locator, &Vec::from_iter(&models), name)?
                {
                    text += &if as_cfg {
                        projection.cfg(&loaded.model, Checks::AllBut(&[]))
                    } else {
                        projection.module
                    };
                }
            }
        }
        let help = match known.is_empty() {
            true => "declare one under `[scenarios]` in specula/<model>/model.toml".to_owned(),
            false => format!("there are: {}", known.join(", ")),
        };
        let unknown = Problem::error("usage", format!("there is no scenario `{name}`")).help(help);
        if text.is_empty() { Err(unknown.into()) } else { Ok(text) }
    }
}

/// Of a subject's several derived models, a scenario is for that of its `driver`, or else for all that have its names.
fn resolve<'s, 'l>(
    subject: &'s Subject,
    locator: &Locator,
    models: &[&'l Loaded],
    name: &str,
) -> Fallible<Vec<(&'l Loaded, Definition<'s>)>> {
    let Some(config) = subject.config.scenarios.get(name) else { return Ok(Vec::new()) };
    let driver_of = |loaded: &Loaded| {
        Some(loaded.derived.as_ref()?.label.strip_prefix(&subject.name)?.strip_prefix('_')?.to_owned())
    };
    let is_meant = |loaded: &&&Loaded| {
        config
            .driver
            .as_ref()
            .zip(driver_of(loaded))
            .is_none_or(|(wanted, driver)| same_name(wanted, &driver))
    };
    let (mut resolved, mut mistake) = (Vec::new(), None);
    for &loaded in models.iter().filter(is_meant) {
        match Definition::resolve(subject, locator, loaded, (name, config)) {
            Ok(definition) => resolved.push((loaded, definition)),
            Err(problem) => mistake = mistake.or(Some(problem)),
        }
    }
    let no_driver = || {
        let (toml, wanted) = (ModelToml::of(subject, locator), config.driver.as_deref().unwrap_or_default());
        let drivers: Vec<_> = models.iter().filter_map(|loaded| driver_of(loaded)).collect();
        toml.key("scenarios").key(name).key("driver").unknown(&subject.name, "driver", wanted, &drivers)
    };
    if resolved.is_empty() { Err(mistake.unwrap_or_else(no_driver).into()) } else { Ok(resolved) }
}

/// Each scenario must apply to one of the subject's models.
pub(super) fn validate(subject: &Subject, locator: &Locator, models: &[&Loaded]) -> Fallible<()> {
    let results = subject.config.scenarios.keys().map(|name| resolve(subject, locator, models, name));
    let problems: Vec<_> = results.filter_map(Result::err).flatten().collect();
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

/// Runs the scenarios that apply to this model and are this job's. `sample` as for [`replay::replay`].
pub(super) fn check_all<'d>(
    case: &mut Case<'_, 'd>,
    traces: &[&Trace],
    sample: bool,
    suspects: &mut Vec<Suspect<'d>>,
    report: &mut Report,
) -> Fallible<Vec<ScenarioSummary>> {
    let (context, subject) = (case.context, case.subject);
    let names = subject.config.scenarios.keys().filter(|name| context.takes(name));
    let resolved =
        names.filter_map(|name| resolve(subject, context.locator, &[case.loaded], name).ok()).flatten();
    let definitions: Vec<_> = resolved.map(|(_, definition)| definition).collect();
    let followed = if definitions.is_empty() { Vec::new() } else { traces::as_behaviors(case, traces) };
    let mut summaries = Vec::new();
    for definition in &definitions {
        let (config, name) = (definition.config, &definition.scenario.name);
        let module = write(case, &definition.projection)?;
        let run = Run { case, definition, module: &module };
        let (model, found) = run.search_properties(report)?;
        let expectations = expectations::check(&run, &found, report)?;
        let traces = traces::validate(&run, &model, &followed, report);
        let is_sound = sample && suspects.is_empty() && found.in_reference.violations.is_empty();
        let samples = if is_sound { found.samples.clone() } else { Vec::new() };
        replay::replay_found(case, &found.in_reference, samples, Some(name), suspects, report)?;
        let mut violated: Vec<_> = (found.in_reference.violations.iter())
            .map(|violation| {
                replay::twin_of(case, &violation.name).unwrap_or_else(|| violation.name.to_string())
            })
            .collect();
        violated.sort();
        violated.dedup();
        summaries.push(ScenarioSummary {
            name: name.clone(),
            location: definition.location.clone(),
            statement: config.statement.clone(),
            evidence: config.evidence.clone(),
            module: context.locator.relative(&module),
            operations: definition.operations(),
            distinct_states: found.distinct_states,
            states_to_violation: found.states_to_violation.filter(|_| !violated.is_empty()),
            simulated: found.simulated,
            traces,
            bounds: explore::cuts(run.limits(), found.cut).collect(),
            violated,
            expectations,
        });
    }
    Ok(summaries)
}

/// With copies of the reference model's modules beside it, so that TLC runs it where it is.
fn write(case: &Case<'_, '_>, projection: &Projection) -> Fallible<PathBuf> {
    let (reference, name) = (&case.loaded.model, &projection.name);
    let module = case.context.package.output().join("scenarios").join(name).join(format!("{name}.tla"));
    for (path, text) in Projection::modules_of(reference) {
        files::write(&module.with_file_name(path.file_name().unwrap_or_default()), text)?;
    }
    files::write(&module, &projection.module)?;
    files::write(&module.with_extension("cfg"), &projection.cfg(reference, Checks::AllBut(&[])))?;
    Ok(module)
}
