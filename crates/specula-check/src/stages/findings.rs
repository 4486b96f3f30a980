//! From what replay and seeded runs showed to the report's findings.

use heck::ToSnakeCase;
use specula_trace::job::{Failure, NO_DEADLOCK, NO_PANIC, Witness};
use specula_trace::{PARKED, Trace, Value, same_name};

use super::conform::Broken;
use super::drivers::Driver;
use super::{Case, Context, Subject, reproduction, steps};
use crate::report::{Binding, Doubt, Fallible, Finding, Location, Report, Status, Step};

pub(super) enum Suspect<'d> {
    /// The real code broke the property. `true` if the model pointed the way.
    Witnessed(&'d Driver, Box<Witness>, bool),
    Unconfirmed(Box<Suspicion>),
}

/// A violation in the model alone.
pub(super) struct Suspicion {
    pub(super) property: String,
    pub(super) doubt: Doubt,
    pub(super) message: String,
    pub(super) location: Location,
    pub(super) start: Vec<Binding>,
    pub(super) steps: Vec<Step>,
    pub(super) notes: Vec<String>,
    pub(super) trace: Trace,
}

fn is_known(suspects: &[Suspect<'_>], failure: &Failure) -> bool {
    let same = |known: &Failure| {
        known.property == failure.property && (failure.property != NO_PANIC || known.place == failure.place)
    };
    suspects.iter().any(|suspect| matches!(suspect, Suspect::Witnessed(_, known, _) if same(&known.failure)))
}

pub(super) fn add_witness<'d>(suspects: &mut Vec<Suspect<'d>>, driver: &'d Driver, witness: Witness) {
    if !is_known(suspects, &witness.failure) {
        suspects.push(Suspect::Witnessed(driver, Box::new(witness), true));
    }
}

/// What only a test has broken lies beyond the driver, or a search would have found it.
pub(super) fn add_from_tests(
    case: &Case<'_, '_>,
    broken: &[Broken],
    drivers: &[&Driver],
    suspects: &mut Vec<Suspect<'_>>,
) {
    let context = case.context;
    for Broken { invariant, trace } in broken {
        let name = &case.loaded.model.spec()[*invariant].name;
        let found = suspects.iter().map(|suspect| match suspect {
            Suspect::Witnessed(_, witness, _) => &witness.failure.property,
            Suspect::Unconfirmed(suspicion) => &suspicion.property,
        });
        let mut found = found.chain(
            drivers
                .iter()
                .flat_map(|driver| &driver.answer.failures)
                .map(|witness| &witness.failure.property),
        );
        let twin = case.subject.functions(&context.index).find(|function| same_name(&function.name, name));
        let Some(twin) = twin.filter(|_| !found.any(|property| same_name(property, name))) else { continue };
        suspects.push(Suspect::Unconfirmed(Box::new(Suspicion {
            property: twin.name.clone(),
            doubt: Doubt::NoDriver,
            message: format!("{} breaks invariant `{}`, by the model's twin of it", crate::traces::describe(trace), twin.name),
            location: context.locator.source(&twin.location),
            start: steps::bindings(&crate::traces::start(trace)),
            steps: crate::traces::walk(trace, context.locator).map(|(step, _)| step).collect(),
            notes: vec!["no driver takes these steps: widen its domains and the model's, or list the test under `ignore_tests` in model.toml".to_owned()],
            trace: trace.clone(),
        })));
    }
}

/// The code is the ground truth, so what a seeded run breaks is a bug whatever the model says.
pub(super) fn add_from_seeded_runs<'d>(drivers: &[&'d Driver], suspects: &mut Vec<Suspect<'d>>) {
    for (driver, witness) in
        drivers.iter().flat_map(|driver| driver.answer.failures.iter().map(move |witness| (*driver, witness)))
    {
        if !is_known(suspects, &witness.failure) {
            suspects.retain(|suspect| !matches!(suspect, Suspect::Unconfirmed(suspicion) if suspicion.property == witness.failure.property));
            suspects.push(Suspect::Witnessed(driver, Box::new(witness.clone()), false));
        }
    }
}

pub(super) fn conclude(
    context: &Context<'_>,
    subject: &Subject,
    suspect: Suspect<'_>,
    report: &Report,
) -> Fallible<Finding> {
    let mut finding = match &suspect {
        Suspect::Witnessed(_, witness, by_model) => witnessed(context, subject, witness, *by_model),
        Suspect::Unconfirmed(suspicion) => Finding {
            id: String::new(),
            model: subject.name.clone(),
            property: suspicion.property.clone(),
            status: Status::Unconfirmed,
            doubt: Some(suspicion.doubt),
            message: suspicion.message.clone(),
            location: suspicion.location.clone(),
            start: suspicion.start.clone(),
            steps: suspicion.steps.clone(),
            level: None,
            consequence: None,
            repro: None,
            scenario: None,
            is_new: None,
            notes: suspicion.notes.clone(),
        },
    };
    // No line number goes in, so that the id survives edits elsewhere.
    let function =
        context.index.function_at(&context.locator.absolute(&finding.location.file), finding.location.line);
    let place = function
        .filter(|_| finding.property == NO_PANIC)
        .map_or(String::new(), |function| format!("_in_{}", function.name));
    let id = format!("{}.{}{place}", subject.name.to_snake_case(), finding.property.to_snake_case());
    let numbered = (1..).map(|copy| if copy == 1 { id.clone() } else { format!("{id}_{copy}") });
    finding.id = numbered
        .into_iter()
        .find(|id| report.findings.iter().all(|known| known.id != *id))
        .unwrap_or(id.clone());

    let trace = match &suspect {
        Suspect::Witnessed(_, witness, _) => Trace::of_moves(&finding.id, &witness.start, &witness.moves),
        Suspect::Unconfirmed(suspicion) => Trace { name: finding.id.clone(), ..suspicion.trace.clone() },
    };
    crate::traces::store(context.package, "finding", &trace)?;
    let Suspect::Witnessed(driver, witness, _) = suspect else { return Ok(finding) };
    match reproduction::write(context, &finding, driver, &witness)? {
        Ok(repro) => finding.repro = Some(repro),
        Err(cause) => {
            (finding.status, finding.doubt) = (Status::Unconfirmed, Some(Doubt::NoTest));
            finding
                .notes
                .push(format!("the code fails under the driver, but no test could be made of it: {cause}"));
            return Ok(finding);
        }
    }
    if let Some((_, mitigation)) =
        subject.config.masked.iter().find(|(property, _)| same_name(property, &finding.property))
    {
        finding.status = Status::Masked;
        finding.notes.push(format!("masked by: {mitigation}"));
    }
    Ok(finding)
}

fn witnessed(context: &Context<'_>, subject: &Subject, witness: &Witness, by_model: bool) -> Finding {
    let failure = &witness.failure;
    let steps: Vec<_> = steps::of_witness(context, witness).into_iter().flatten().collect();
    let place = failure.place.as_ref().map(|place| (context.locator.absolute(&place.file), place.line));
    // A panic inside another crate is shown at the step that led to it.
    let place = place.filter(|(file, _)| context.index.sources.contains_key(file)).map(|(file, line)| {
        let function = context
            .index
            .function_at(&file, line as usize)
            .filter(|function| function.name == failure.property);
        function.map_or_else(
            || context.locator.line(&file, line),
            |function| context.locator.source(&function.location),
        )
    });
    let location = place
        .or_else(|| steps.last().and_then(|step| step.location.clone()))
        .or_else(|| subject.location(context));
    let described = |failure: &Failure| {
        let place = failure
            .place
            .as_ref()
            .map_or(String::new(), |place| format!(" at {}", context.locator.line(&place.file, place.line)));
        format!("{}{place}", failure.message)
    };
    let is_visible = [NO_PANIC, NO_DEADLOCK].contains(&failure.property.as_str());
    let mut start = witness.start.clone();
    start.retain(|(name, value)| name != PARKED || *value != Value::Set(Vec::new()));
    Finding {
        id: String::new(),
        model: subject.name.clone(),
        property: failure.property.clone(),
        status: Status::Reproduced,
        doubt: None,
        message: if failure.property == NO_PANIC {
            format!("the code {}", failure.message)
        } else {
            failure.message.clone()
        },
        location: location.unwrap_or_else(|| context.locator.line(&context.package.cargo.manifest_path, 1)),
        start: steps::bindings(&start),
        steps,
        level: Some(witness.level.word().to_owned()),
        consequence: witness.consequence.as_ref().or(is_visible.then_some(failure)).map(described),
        repro: None,
        scenario: None,
        is_new: None,
        notes: Vec::from_iter(
            (!by_model).then(|| "a run of the driver found this, and not the search of the model".to_owned()),
        ),
    }
}
