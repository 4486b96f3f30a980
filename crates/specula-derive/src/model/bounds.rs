//! Limits for what grows without one.
//!
//! A model that can be explored to its end gets none. Otherwise each number and each collection's size is pushed
//! upward by a greedy search. Those that keep growing get the largest limits that leave the model small.

use std::collections::{BinaryHeap, HashSet};
use std::sync::atomic::AtomicBool;

use specula_engine::{At, CheckOptions, ModelOptions, Outcome, State};

use super::text::{self, Extras};
use super::{Model, Variable, variable};
use crate::eval::{Machine, Step, Value};
use crate::program::{LIBRARY_SCOPE, name_of};
use crate::term::{Binder, Head, Level, Term};
use crate::types::Kind;
use crate::{Bound, Derived, Failure, Request};

/// A model with so many states is explored in about a second.
const SMALL: u64 = 20_000;
/// What has risen so many times is taken to rise for ever.
const RISES: usize = 40;
/// The greedy search gives up after so many states without a rise.
const PATIENCE: usize = 150;
/// How many rises a limit allows: the most that leave the model small, or else the first.
const LADDER: [usize; 6] = [3, 4, 6, 8, 12, 16];
const MAX_NESTING: Level = 6;
const MEASURES: &str = "DerivedMeasures";

/// The numbers at one position in a variable, or the sizes of the collections there.
pub(super) struct Measure {
    name: String,
    /// From the outside in: each set to go through with a bound variable, or a condition to meet.
    route: Vec<(Option<Level>, Term)>,
    amount: Term,
}

impl Measure {
    fn within(&self, limit: u64) -> Term {
        self.route.iter().rfold(self.amount.at_most(&Term::int(limit.into())), |inner, (level, term)| {
            match level {
                Some(level) => Term::bind(Binder::All, *level, "x", term, &inner),
                None => term.not().or(&inner),
            }
        })
    }

    fn greatest(&self) -> Term {
        let zero = Term::int(0);
        self.route.iter().rfold(self.amount.clone(), |inner, (level, term)| match level {
            Some(level) => Term::call(
                "Greatest",
                [&Term::bind(Binder::Image, *level, "x", term, &inner)
                    .union(&Term::new(Head::Set, [zero.clone()]))],
            ),
            None => term.select(&inner, &zero),
        })
    }
}

pub(super) fn measures<'v>(
    machine: &mut Machine<'_>,
    variables: impl Iterator<Item = &'v Variable>,
) -> Vec<Measure> {
    let mut found = Vec::new();
    for Variable { name, ty, is_column, .. } in variables {
        let Some(ty) = ty.clone() else { continue };
        let (term, route) = match is_column {
            true => (variable(name).at(&Term::bound(0)), vec![(Some(0), variable(name).domain())]),
            false => (variable(name), Vec::new()),
        };
        walk(machine, &Value::Data(term, ty), name, &route, &mut found);
    }
    found
}

fn walk<'a>(
    machine: &mut Machine<'a>,
    value: &Value<'a>,
    name: &str,
    route: &[(Option<Level>, Term)],
    found: &mut Vec<Measure>,
) {
    let (Value::Data(term, ty), level @ ..MAX_NESTING) = (value, route.len() as Level) else { return };
    let mut add = |name: String, amount| found.push(Measure { name, route: route.to_vec(), amount });
    let (each, through) = (Term::bound(level), |step| [route, &[step]].concat());
    let inner: Vec<_> = match machine.types.peek(ty) {
        Some(Kind::Int(width)) => {
            return add(
                name.to_owned(),
                if width.is_signed { Term::call("Abs", [term]) } else { term.clone() },
            );
        }
        Some(Kind::Set(_)) => {
            add(format!("{name}.len"), Term::call("Cardinality", [term]));
            vec![(
                machine.data(each, machine.types.arg(ty, 0)),
                format!("{name}.item"),
                through((Some(level), term.clone())),
            )]
        }
        Some(kind) if kind.is_sequence() || matches!(kind, Kind::Map(_)) => {
            add(
                format!("{name}.len"),
                if kind.is_sequence() { term.length() } else { Term::call("Cardinality", [&term.domain()]) },
            );
            let keys = (!kind.is_sequence())
                .then(|| (machine.data(each.clone(), machine.types.arg(ty, 0)), format!("{name}.key")));
            let items = (
                machine.project(value, &Step::Key(each)),
                format!("{name}.{}", if kind.is_sequence() { "item" } else { "value" }),
            );
            keys.into_iter()
                .chain([items])
                .map(|(value, name)| (value, name, through((Some(level), term.domain()))))
                .collect()
        }
        Some(Kind::Tuple) => machine
            .fields(value)
            .into_iter()
            .enumerate()
            .map(|(at, part)| (part, format!("{name}.{at}"), route.to_vec()))
            .collect(),
        Some(Kind::Adt(adt)) => {
            let (adt, mut parts) = (&machine.program.adts[adt], Vec::new());
            for (variant, declared) in adt.variants.iter().enumerate() {
                let Ok(is_variant) = machine.is_variant(value, variant) else { continue };
                for (at, field) in declared.fields.iter().enumerate() {
                    let label = field
                        .ident
                        .as_ref()
                        .map(name_of)
                        .or((declared.fields.len() > 1).then(|| at.to_string()));
                    let name = label
                        .filter(|_| adt.scope != LIBRARY_SCOPE)
                        .map_or(name.to_owned(), |label| format!("{name}.{label}"));
                    let route = if is_variant.is_literal() && name.len() < 80 {
                        route.to_vec()
                    } else {
                        through((None, is_variant.clone()))
                    };
                    parts.push((machine.project(value, &Step::Part(variant, at)), name, route));
                }
            }
            parts
        }
        _ => Vec::new(),
    };
    inner.iter().for_each(|(value, name, route)| walk(machine, value, name, route, found));
}

struct Probe<'p> {
    request: &'p Request<'p>,
    model: &'p Model,
    names: Vec<&'p str>,
}

pub(super) fn bounded(request: &Request<'_>, model: &Model) -> Result<Derived, Failure> {
    let mut names: Vec<&str> = Vec::new();
    model
        .measures
        .iter()
        .for_each(|measure| names.extend((!names.contains(&&*measure.name)).then_some(&*measure.name)));
    if let Some(unknown) = request.bounds.keys().find(|name| !names.contains(&name.as_str())) {
        return Err(Failure::UnknownBound(unknown.clone(), names.into_iter().map(str::to_owned).collect()));
    }
    let probe = Probe { request, model, names };
    let mut bounds: Vec<_> = request
        .bounds
        .iter()
        .map(|(name, limit)| Bound { name: name.clone(), limit: *limit, is_default: false })
        .collect();
    bounds.extend(probe.defaults(&bounds).unwrap_or_default());
    Ok(Derived { bounds: bounds.clone(), ..probe.write(&bounds, false) })
}

impl Probe<'_> {
    fn named(&self, name: &str) -> impl Iterator<Item = &Measure> {
        self.model.measures.iter().filter(move |measure| measure.name == name)
    }

    fn write(&self, bounds: &[Bound], with_measures: bool) -> Derived {
        let within = |bound: &Bound| {
            Term::new(Head::And, self.named(&bound.name).map(|measure| measure.within(bound.limit)))
        };
        let greatest = |name: &&str| {
            self.named(name)
                .map(Measure::greatest)
                .fold(Term::int(0), |one, other| Term::call("Max", [&one, &other]))
        };
        let extras = Extras {
            definitions: Vec::from_iter(
                with_measures
                    .then(|| (MEASURES.to_owned(), Term::new(Head::Seq, self.names.iter().map(greatest)))),
            ),
            constraints: Vec::from_iter(
                (!bounds.is_empty())
                    .then(|| ("WithinBounds".to_owned(), Term::new(Head::And, bounds.iter().map(within)))),
            ),
        };
        text::write(self.request, self.model, &extras)
    }

    /// A model that does not load is reported by whoever loads it next.
    fn explore(&self, bounds: &[Bound]) -> Option<(specula_engine::Model, Outcome)> {
        let derived = self.write(bounds, true);
        let root = self.request.root.join(&derived.name).with_extension("tla");
        let cfg = root.with_extension("cfg");
        let loader =
            self.request.written.loader().overlay(&root, &derived.module).overlay(&cfg, &derived.cfg);
        let (spec, config) = loader.load_model(&root, &cfg).ok()?;
        let model = specula_engine::Model::new(spec, &config, ModelOptions::default()).ok()?;
        let options = CheckOptions { max_states: Some(SMALL), ..CheckOptions::default() };
        let outcome = specula_engine::check(&model, &options, &mut |_| {}, &AtomicBool::new(false));
        Some((model, outcome))
    }

    fn defaults(&self, given: &[Bound]) -> Option<Vec<Bound>> {
        // A violation ends the search, and whatever limit came after might hide it.
        let (model, _) =
            self.explore(given).filter(|(_, outcome)| outcome.cut.states && outcome.violations.is_empty())?;
        let is_open = |(_, name): &(usize, &&str)| given.iter().all(|bound| bound.name != **name);
        let growing: Vec<_> = self
            .names
            .iter()
            .enumerate()
            .filter(is_open)
            .filter_map(|(at, name)| Some((*name, rises(&model, at)?)))
            .collect();
        let allowing = |count: usize| -> Vec<_> {
            growing
                .iter()
                .map(|(name, rises)| Bound {
                    name: (*name).to_owned(),
                    limit: rises[count],
                    is_default: true,
                })
                .collect()
        };
        let is_small = |count: &usize| {
            self.explore(&[given, &allowing(*count)].concat()).is_some_and(|(_, outcome)| !outcome.cut.states)
        };
        let count =
            LADDER[1..].iter().copied().take_while(|count| !growing.is_empty() && is_small(count)).last();
        Some(allowing(count.unwrap_or(LADDER[0])))
    }
}

/// The values through which a measure rises from its initial one, if it does not stop.
fn rises(model: &specula_engine::Model, measure: usize) -> Option<Vec<u64>> {
    let measures = model.spec().lookup(MEASURES)?;
    let height = |state: &State| {
        let all = model.evaluate(measures, &[], At::State(state)).ok()?;
        u64::try_from(all.apply(&(measure as i64 + 1).into()).ok()?.as_int().ok()?).ok()
    };
    let mut states = model.initial_states().ok()?;
    let mut rises = vec![height(states.first()?)?];
    // The highest first, and of those the nearest.
    let mut waiting = BinaryHeap::from([(rises[0], std::cmp::Reverse(0))]);
    let (mut seen, mut patience) = (HashSet::new(), PATIENCE);
    while rises.len() <= RISES {
        let (_, std::cmp::Reverse(at)) = waiting.pop()?;
        patience = patience.checked_sub(1)?;
        for step in model.successors(&states[at]).ok()? {
            if model.within_constraints(&step.state).ok()? && seen.insert(step.state.clone()) {
                waiting.push((height(&step.state)?, std::cmp::Reverse(states.len())));
                states.push(step.state);
            }
        }
        if let Some((highest, _)) = waiting.peek().filter(|(highest, _)| rises.last() < Some(highest)) {
            rises.push(*highest);
            patience = PATIENCE;
        }
    }
    Some(rises)
}
