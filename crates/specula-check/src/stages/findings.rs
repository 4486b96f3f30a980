//! From what replay and seeded runs showed to the report's findings.

use heck::ToSnakeCase;
use specula_source::index::Index;
use specula_trace::job::{Failure, NO_DEADLOCK, NO_PANIC, Witness};
use specula_trace::{PARKED, Trace, Value, same_name};

use super::conform::Broken;
use super::drivers::Driver;
use super::model::causes::{self, Kinship, breaker};
use super::{Case, Context, Subject, reproduction, steps};
use crate::report::{Binding, Doubt, Fallible, Finding, Location, Report, Status, Step};

pub(super) enum Suspect<'d> {
    /// The real code broke the property.
    Witnessed(&'d Driver, Box<Witness>, Lead),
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
    pub(super) scenario: Option<String>,
}

/// What led to a run of the real code.
#[derive(Default)]
pub(super) struct Lead {
    /// The model pointed the way.
    pub(super) by_model: bool,
    pub(super) scenario: Option<String>,
    /// Further runs that break the property, perhaps for the same cause.
    pub(super) other_ways: Vec<Witness>,
}

impl Suspect<'_> {
    pub(super) fn property(&self) -> &str {
        match self {
            Suspect::Witnessed(_, witness, _) => &witness.failure.property,
            Suspect::Unconfirmed(suspicion) => &suspicion.property,
        }
    }
}

/// One cause is one suspect, whichever search or driver shows it.
pub(super) fn add_witness<'d>(
    index: &Index,
    suspects: &mut Vec<Suspect<'d>>,
    driver: &'d Driver,
    witness: Witness,
    lead: Lead,
) {
    for suspect in suspects.iter_mut() {
        let Suspect::Witnessed(_, known, Lead { other_ways, .. }) = suspect else { continue };
        match causes::kinship(index, known, &witness) {
            Kinship::Unrelated => continue,
            // What a seeded run shows depends on the seed, and a finding should not.
            Kinship::OtherWay
                if lead.by_model && other_ways.iter().all(|way| breaker(way) != breaker(&witness)) =>
            {
                other_ways.push(witness)
            }
            _ => {}
        }
        return;
    }
    suspects.retain(|suspect| !matches!(suspect, Suspect::Unconfirmed(suspicion) if suspicion.property == witness.failure.property));
    suspects.push(Suspect::Witnessed(driver, Box::new(witness), lead));
}

pub(super) fn add_suspicion(suspects: &mut Vec<Suspect<'_>>, suspicion: Suspicion) {
    if suspects.iter().all(|suspect| suspect.property() != suspicion.property) {
        suspects.push(Suspect::Unconfirmed(Box::new(suspicion)));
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
        let failures = drivers.iter().flat_map(|driver| &driver.answer.failures);
        let mut found =
            suspects.iter().map(Suspect::property).chain(failures.map(|witness| &*witness.failure.property));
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
            scenario: None,
        })));
    }
}

/// The code is the ground truth, so what a seeded run breaks is a bug whatever the model says.
pub(super) fn add_from_seeded_runs<'d>(
    index: &Index,
    drivers: &[&'d Driver],
    suspects: &mut Vec<Suspect<'d>>,
) {
    for driver in drivers {
        for witness in &driver.answer.failures {
            add_witness(index, suspects, driver, witness.clone(), Lead::default());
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
        Suspect::Witnessed(_, witness, lead) => witnessed(context, subject, witness, lead),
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
            scenario: suspicion.scenario.clone(),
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
    let mut id = format!("{}.{}{place}", subject.name.to_snake_case(), finding.property.to_snake_case());
    if let Suspect::Witnessed(_, witness, _) = &suspect
        && let Some(action) = breaker(witness).filter(|_| place.is_empty())
        && report.findings.iter().any(|known| known.id == id)
    {
        id = format!("{id}_by_{}", action.to_snake_case());
    }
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
    match reproduction::write(context, &mut finding, driver, &witness)? {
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

fn witnessed(context: &Context<'_>, subject: &Subject, witness: &Witness, lead: &Lead) -> Finding {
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
    let by_driver = (!lead.by_model)
        .then(|| "a run of the driver found this, and not the search of the model".to_owned());
    let other_way = |way: &Witness| {
        let steps: Vec<_> =
            steps::of_witness(context, way).iter().flatten().map(ToString::to_string).collect();
        format!(
            "{}`{}`, perhaps for another cause: {}",
            Finding::OTHER_WAY,
            breaker(way).unwrap_or_default(),
            steps.join("; ")
        )
    };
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
        scenario: lead.scenario.clone(),
        is_new: None,
        notes: by_driver.into_iter().chain(lead.other_ways.iter().map(other_way)).collect(),
    }
}
