//! What settings, `model.toml` and written models ask to have checked.

use std::collections::BTreeMap;

use specula_engine::{At, Model, Value, View};
use specula_source::annotation::Projection;
use specula_tla::tree::{DefId, DefKind, Expr, ExprKind, Level};
use specula_tla::{Behavior, Entry};
use specula_trace::same_name;

use super::Sheet;
use crate::gate::facts::{Detail, Extent, Meaning};
use crate::gate::version::Version;
use crate::project::{ModelConfig, Profile, ScenarioConfig};
use crate::report::Location;
use crate::{Loaded, files};

pub(in crate::gate) fn model_name(subject: &str) -> String {
    format!("model `{subject}`")
}

pub(in crate::gate) fn bound_name(measure: &str) -> String {
    format!("the bound on `{measure}`")
}

pub(super) fn parts(version: &Version<'_>) -> Vec<(String, Sheet)> {
    let mut parts = Vec::new();
    for (at, subject) in version.subjects.iter().enumerate() {
        let (config, mut sheet) = (&subject.config, Sheet::default());
        let files = Files::of(version, at);
        for profile in [Profile::Pr, Profile::Nightly] {
            let settings = version.settings(at, profile);
            let limits = [
                ("runs", Some(Extent::number(settings.runs))),
                ("samples", Some(Extent::number(settings.samples))),
                ("max_depth", settings.max_depth.map(Extent::at_most)),
                ("max_states", settings.max_states.map(|states| Extent::at_most(states.get()))),
            ];
            for (key, extent) in limits {
                let name = format!("{key} in profile {}", profile.name());
                extent.into_iter().for_each(|extent| sheet.add(&name, extent, files.line_of(&[key, "risk"])));
            }
        }
        add_config(&mut sheet, config, &files);
        version.written(at).into_iter().for_each(|loaded| add_written(&mut sheet, version, at, loaded));
        parts.push((model_name(&subject.name), sheet));
        for (name, scenario) in &config.scenarios {
            let facts = of_scenario(config, scenario, files.line_of(&[&format!("[scenarios.{name}")]));
            parts.push((format!("scenario `{name}` of `{}`", subject.name), facts));
        }
    }
    parts
}

/// A subject's model.toml and the package's specula.toml, with their text.
struct Files(Vec<(Location, String)>);

impl Files {
    fn of(version: &Version<'_>, subject: usize) -> Files {
        let (package, subject) = (version.package, &version.subjects[subject]);
        let home = package.directory().join("specula");
        let is_its = |folder: &std::path::PathBuf| match subject.written() {
            Some(root) => root.parent() == Some(folder),
            None => folder.is_dir() && package.model_config(folder).is_ok_and(|it| it == subject.config),
        };
        let own = files::entries(&home).unwrap_or_default().into_iter().find(is_its);
        let all = own.map(|folder| folder.join("model.toml")).into_iter().chain([home.join("specula.toml")]);
        let read = |file: std::path::PathBuf| {
            Some((package.project.locator.line(&file, 1), files::read(&file).ok()?))
        };
        Files(all.filter_map(read).collect())
    }

    /// The first line that starts with one of these.
    fn line_of(&self, starts: &[&str]) -> Option<Location> {
        let places = starts.iter().flat_map(|start| self.0.iter().map(move |file| (start, file)));
        places.into_iter().find_map(|(start, (file, text))| {
            let line =
                text.lines().position(|line| line.trim_start_matches([' ', '"']).starts_with(start))?;
            Some(Location { line: line + 1, ..file.clone() })
        })
    }
}

fn add_config(sheet: &mut Sheet, config: &ModelConfig, files: &Files) {
    let lists = [
        ("hidden", Extent::except(&config.hidden)),
        ("ignore_tests", Extent::except(&config.ignore_tests)),
        ("masked", Extent::except(config.masked.keys())),
    ];
    for (key, extent) in lists {
        sheet.add(format!("the list {key}"), extent, files.line_of(&[key, &format!("[{key}")]));
    }
    for (measure, limit) in &config.bounds {
        sheet.add(bound_name(measure), Extent::at_most(*limit), files.line_of(&[measure]));
    }
    for (name, invariant) in &config.invariants {
        let place = files.line_of(&[&format!("[invariants.{name}")]);
        sheet.add(
            format!("the fault model of `{name}`"),
            Extent::values(invariant.faults.iter().flatten()),
            place,
        );
    }
}

fn of_scenario(config: &ModelConfig, scenario: &ScenarioConfig, place: Option<Location>) -> Sheet {
    let mut sheet = Sheet::default();
    let mut add = |name: &str, extent| sheet.add(name, extent, place.clone());
    let with_condition = |name: &String| {
        let condition = config.states.get(name).map(|text| text.split_whitespace().collect::<String>());
        condition.map_or(name.clone(), |condition| format!("{name}: {condition}"))
    };
    add("the search", Extent::PRESENT);
    add("the list must_fail", Extent::values(scenario.must_fail.iter().map(with_condition)));
    add("the list must_reach", Extent::values(scenario.must_reach.iter().map(with_condition)));
    add("the list disable", Extent::except(&scenario.disable));
    let coarsened = scenario.coarsen.values().map(|step| {
        let limit = step.max_steps.map_or(String::new(), |steps| format!(" within {steps}"));
        let stand_in = step.tla.as_ref().map_or(String::new(), |action| format!(" as {action}"));
        format!("{} then {}{limit}{stand_in}", step.first, step.then.join(", "))
    });
    let serialised = scenario.serialise.values().map(|actions| actions.join(" then "));
    let phases = (!scenario.phases.is_empty()).then(|| format!("phases {:?}", scenario.phases));
    let driver = scenario.driver.iter().map(|driver| format!("driver {driver}"));
    add("the list of operations", Extent::except(coarsened.chain(serialised).chain(phases).chain(driver)));
    scenario.bound.iter().for_each(|(action, times)| add(&bound_name(action), Extent::at_most(*times)));
    let limits = [
        ("max_depth", scenario.max_depth.or(config.max_depth).map(Extent::at_most)),
        ("max_states", scenario.max_states.or(config.max_states).map(|states| Extent::at_most(states.get()))),
        ("simulations", scenario.simulations.map(Extent::at_most)),
    ];
    limits.into_iter().for_each(|(key, extent)| extent.into_iter().for_each(|extent| add(key, extent)));
    sheet
}

fn behavior(model: &Model) -> Vec<DefId> {
    match &model.config().behavior {
        Behavior::None => Vec::new(),
        Behavior::InitNext { init, next } => vec![init.def, next.def],
        Behavior::Specification(specification) => vec![specification.def],
    }
}

/// The constants that size the model: those of the cfg, and named numbers, where its steps or constraints use them.
pub(in crate::gate) fn parameters(model: &Model) -> BTreeMap<String, (DefId, Value)> {
    let (spec, config) = (model.spec(), model.config());
    let constraints = config.constraints.iter().chain(&config.action_constraints).map(|entry| entry.def);
    let parameter = |def: DefId| {
        let it = &spec[def];
        let is_plain = it.kind == DefKind::Constant || matches!(it.expr()?.kind, ExprKind::Int(_));
        let is_parameter = is_plain && it.level == Level::Constant && it.params.is_empty() && !it.nested;
        let value = is_parameter.then(|| model.evaluate(def, &[], At::Constant).ok())??;
        Some((it.full_name(), (def, value)))
    };
    spec.reachable(behavior(model).into_iter().chain(constraints)).into_iter().filter_map(parameter).collect()
}

fn add_written(sheet: &mut Sheet, version: &Version<'_>, subject: usize, loaded: &Loaded) {
    let (model, index) = (&loaded.model, &version.index);
    let (spec, config) = (model.spec(), model.config());
    let place = |span| Some(version.package.project.locator.tla(&spec.sources, span));
    let digest = |entry: &Entry| match specula_engine::strength::Form::of(spec, entry.def) {
        Some(form) => format!("{:016x}", form.digest()),
        None => crate::gate::catalog::digest(
            &spec.sources.files().map(|(_, file)| file.text()).collect::<String>(),
        ),
    };
    sheet.add("the written model", Extent::PRESENT, None);
    let formulas = [
        ("invariant", &config.invariants),
        ("property", &config.properties),
        ("postcondition", &config.postconditions),
    ];
    for (kind, entry) in formulas.iter().flat_map(|(kind, all)| all.iter().map(move |entry| (kind, entry))) {
        let meaning = Some(Meaning::Written { name: entry.name.to_string(), subject });
        sheet.add_formula(
            format!("{kind} `{}`", entry.name),
            Extent::code(digest(entry)),
            place(spec[entry.def].span),
            meaning,
        );
    }
    let labelled = |entry: &Entry| Extent::except([format!("{} #{}", entry.name, digest(entry))]);
    for entry in &config.constraints {
        let meaning = Some(Meaning::Constraints { subject });
        sheet.add_formula("the list of constraints", labelled(entry), place(spec[entry.def].span), meaning);
    }
    for entry in config.action_constraints.iter().chain(&config.view).chain(&config.symmetry) {
        sheet.add("the list of action constraints, views and symmetries", labelled(entry), place(entry.span));
    }
    if config.check_deadlock {
        sheet.add("the search for deadlocks", Extent::PRESENT, None);
    }
    for (name, (def, value)) in parameters(model) {
        let (aspect, extent) = match value.view() {
            View::Int(number) => ("value", Extent::number(number)),
            View::Set(members) => ("size", Extent::number(members.len())),
            View::Model(_) => continue,
            _ => ("value", Extent::code(value.to_string())),
        };
        let at = place(spec[def].expr().map_or(spec[def].span, |value| value.span));
        // A constant may come or go; only one that stays is held to its value.
        sheet.add(format!("constant `{name}`"), Extent::Recorded(Detail::Whole), None);
        sheet.add(format!("constant `{name}`: the {aspect}"), extent, at);
    }
    // What a liveness property may assume.
    if !config.properties.is_empty() {
        let mut pending: Vec<&Expr> =
            spec.reachable(behavior(model)).iter().filter_map(|def| spec[*def].expr()).collect();
        while let Some(expr) = pending.pop() {
            if matches!(expr.kind, ExprKind::Fairness { .. }) {
                let text: String = spec.sources.text(expr.span).split_whitespace().collect();
                sheet.add("the list of fairness conditions", Extent::except([text]), place(expr.span));
            }
            expr.for_each_child(|child| pending.push(child));
        }
    }
    // An action that the code records is held to the code's own inventory.
    let steps = || index.functions.iter().flat_map(|function| &function.steps);
    for action in
        model.actions().iter().filter(|action| action.def.is_some_and(|def| loaded.hidden.contains(&def)))
    {
        if !steps().any(|step| same_name(&step.name, &action.name)) {
            sheet.add(format!("hidden action `{}`", action.name), Extent::PRESENT, place(action.span));
        }
    }
    for state in version.subjects[subject].state_types(index) {
        for (field, options) in
            state.fields.iter().filter(|(_, it)| !matches!(it.projection, Projection::Skip))
        {
            let Some(name) = options.name(field) else { continue };
            let is_modelled = spec.variables.iter().any(|variable| same_name(&variable.name, &name))
                || spec.lookup(&name).is_some();
            let detail = if is_modelled { Detail::Whole } else { Detail::Opaque };
            sheet.add(
                format!("the variable for `{}.{name}`", state.name),
                Extent::Recorded(detail),
                version.place(&state.location),
            );
        }
    }
}
