//! Whether a formula that has changed or gone is still implied by what is checked now.

use std::sync::Arc;

use specula_engine::strength::{self, Example, Form, Formula, Implication, Search};
use specula_engine::{Model, ModelOptions};
use specula_source::signature::words;
use specula_tla::tree::{Body, DefId, Expr, ExprKind};
use specula_tla::{Entry, Spec};
use specula_trace::job::{NO_DEADLOCK, NO_PANIC};
use specula_trace::same_name;

use super::facts::Meaning;
use super::inventory::parameters;
use super::renames::Renames;
use super::version::Version;
use crate::Loaded;
use crate::project::Profile;

/// The definition that a derived invariant at quiescence starts with.
const QUIESCENT: &str = "Quiescent";

pub(super) enum Standing {
    Kept,
    /// With a state on which the two versions differ.
    Weaker(String),
    /// With the cause.
    Undetermined(String),
}

pub(super) struct Logic<'a> {
    pub(super) old: &'a Version<'a>,
    pub(super) new: &'a Version<'a>,
    pub(super) renames: &'a Renames,
}

fn undetermined(cause: impl Into<String>) -> Standing {
    Standing::Undetermined(cause.into())
}

impl Logic<'_> {
    /// The meaning is that of the old fact.
    pub(super) fn judge(&self, meaning: &Meaning) -> Standing {
        let written = |subject: usize| {
            let now = self.new.counterpart(self.old, subject, self.renames)?;
            Some((now, self.old.written(subject)?, self.new.written(now)?))
        };
        let judged = match meaning {
            Meaning::Rust { name, subjects } => return self.rust(name, subjects),
            Meaning::Written { name, subject } => {
                written(*subject).map(|(now, old, new)| self.invariant(name, old, new, now))
            }
            Meaning::Constraints { subject } => {
                written(*subject).map(|(now, old, new)| self.constraints(old, new, now))
            }
        };
        judged.unwrap_or_else(|| undetermined("the written model is gone"))
    }

    /// Under each driver that had it, some model of now must keep it.
    fn rust(&self, name: &str, subjects: &[usize]) -> Standing {
        let mut finding = undetermined("no model of it can be derived");
        for &subject in subjects {
            let Some(now) = self.new.counterpart(self.old, subject, self.renames) else { continue };
            let (olds, news) = match (self.old.derived(subject), self.new.derived(now)) {
                (Ok(olds), Ok(news)) => (olds, news),
                (Err(problems), _) | (_, Err(problems)) => {
                    let cause = problems.first().map_or("", |problem| &problem.message);
                    return undetermined(format!("it cannot be compared: {cause}"));
                }
            };
            let label = |it: &Loaded| it.derived.as_ref().map(|derived| derived.label.clone());
            for old in olds.iter().filter(|old| named(&old.model, name).is_some()) {
                let has_namesake = news.iter().any(|new| label(new) == label(old));
                let successors = news.iter().filter(|new| !has_namesake || label(new) == label(old));
                for new in successors {
                    finding = self.invariant(name, old, new, now);
                    if matches!(finding, Standing::Kept) {
                        break;
                    }
                }
                if !matches!(finding, Standing::Kept) {
                    return finding;
                }
            }
        }
        finding
    }

    /// It may have been renamed, split or merged, so the invariants that are new or changed can stand in for it.
    fn invariant(&self, name: &str, old: &Loaded, new: &Loaded, subject: usize) -> Standing {
        let Some(entry) = named(&old.model, name) else { return undetermined("the base's model lacks it") };
        let is_state = old.model.invariants().iter().any(|it| it.def == entry.def);
        let is_type = is_state && strength::is_type_invariant(old.model.spec(), entry.def);
        let (mut before, mut after) = (self.aligned(old, new, is_type), new.model.spec().clone());
        if old.derived.is_some()
            && before.lookup(QUIESCENT).is_some_and(|it| before.reachable([entry.def]).contains(&it))
        {
            // Who can move is the code's business, and both are asked only when nobody can.
            [&mut before, &mut after].into_iter().for_each(assume_quiescence);
        }
        let olds: Vec<_> = checked(&old.model).map(|it| Form::of(&before, it.def)).collect();
        let is_built_in = |it: &Entry| {
            old.derived.is_some() && [NO_PANIC, NO_DEADLOCK].iter().any(|ours| same_name(ours, &it.name))
        };
        let namesake = named(&new.model, self.renames.of(name)).or(named(&new.model, name)).map(|it| it.def);
        let is_fresh = |it: &&Entry| {
            let is_known = named(&old.model, &it.name).is_some() && olds.contains(&Form::of(&after, it.def));
            Some(it.def) == namesake || !(is_built_in(it) || is_known)
        };
        let peers = if is_state { new.model.invariants() } else { &new.model.config().properties };
        let fresh: Vec<_> = peers.iter().filter(is_fresh).map(|it| it.def).collect();
        if fresh.is_empty() {
            return undetermined("no new invariant takes its place");
        }
        let mut attempts: Vec<Vec<_>> = namesake.into_iter().map(|def| vec![def]).collect();
        attempts.extend(Some(fresh).filter(|all| !attempts.contains(all)));
        let attempts: Vec<_> = attempts.iter().map(|all| conjunction(&mut after, all)).collect();
        let Some((before, after)) = rebuilt(&old.model, before).zip(rebuilt(&new.model, after)) else {
            return undetermined("the two models do not fit each other");
        };
        let conclusion = Formula { model: &before, def: entry.def };
        let has_holes =
            [old, new].iter().any(|it| it.derived.as_ref().is_some_and(|it| !it.holes.is_empty()));
        let mut finding = undetermined("temporal formulas are compared only by their form");
        for def in attempts {
            let premise = Formula { model: &after, def };
            if strength::entails(premise, conclusion) {
                return Standing::Kept;
            } else if is_state {
                match (self.implies(premise, conclusion, subject, old.derived.is_some()), &finding) {
                    (Standing::Kept, _) if has_holes => return undetermined("its derived model has holes"),
                    (Standing::Kept, _) => return Standing::Kept,
                    (_, Standing::Weaker(_)) => {}
                    (found, _) => finding = found,
                }
            }
        }
        finding
    }

    /// Every state that was searched must still be.
    fn constraints(&self, old: &Loaded, new: &Loaded, subject: usize) -> Standing {
        let (mut before, mut after) = (self.aligned(old, new, true), new.model.spec().clone());
        let all = |it: &Loaded| Vec::from_iter(it.model.config().constraints.iter().map(|entry| entry.def));
        let defs = [conjunction(&mut before, &all(old)), conjunction(&mut after, &all(new))];
        let Some((before, after)) = rebuilt(&old.model, before).zip(rebuilt(&new.model, after)) else {
            return undetermined("the two models do not fit each other");
        };
        self.implies(
            Formula { model: &before, def: defs[0] },
            Formula { model: &after, def: defs[1] },
            subject,
            false,
        )
    }

    fn implies(
        &self,
        premise: Formula<'_>,
        conclusion: Formula<'_>,
        subject: usize,
        is_rust: bool,
    ) -> Standing {
        let z3 = self.new.settings(subject, Profile::Pr).z3;
        let is_unsigned = is_rust && ![self.old, self.new].into_iter().any(has_signed_numbers);
        match strength::implies(premise, conclusion, Search { is_unsigned, z3: z3.as_deref() }) {
            Ok(Implication::Holds) => Standing::Kept,
            Ok(Implication::Fails(state)) => Standing::Weaker(described(&state)),
            Ok(Implication::Undetermined) => undetermined(
                "the states are too many to try, or of another shape, and none that was tried differs",
            ),
            Err(error) => undetermined(format!("it cannot be compared: {}", error.message())),
        }
    }

    /// The old specification with the new one's names and sizes, which have facts of their own.
    /// Numbers count as sizes only if `with_numbers`: an invariant can be weakened through one.
    fn aligned(&self, old: &Loaded, new: &Loaded, with_numbers: bool) -> Spec {
        let (mut spec, now) = (old.model.spec().clone(), &new.model);
        let sizes = parameters(now);
        for (name, (def, value)) in parameters(&old.model).into_iter().filter(|_| old.derived.is_none()) {
            let body =
                sizes.get(&name).and_then(|(def, _)| now.spec()[*def].expr()).filter(|it| is_literal(it));
            if let Some(body) = body.filter(|_| with_numbers || value.is_set()) {
                spec.defs[def.index()].body = Body::Expr(body.clone());
            }
        }
        let gone: Vec<_> = spec.variables.iter_mut().filter(|it| now.variable(&it.name).is_none()).collect();
        let come: Vec<_> = now.variables().iter().filter(|name| old.model.variable(name).is_none()).collect();
        let in_order = old.derived.is_none() && gone.len() == come.len();
        for (at, variable) in gone.into_iter().enumerate() {
            let renamed = |(from, to): (&str, &str)| {
                let is_it = |suffix| {
                    same_name(&variable.name, &format!("{from}{suffix}")).then(|| format!("{to}{suffix}"))
                };
                let to = ["", "_whole"].into_iter().find_map(is_it)?;
                come.iter().find(|name| same_name(name, &to))
            };
            if let Some(name) = self.renames.pairs().find_map(renamed).or(come.get(at).filter(|_| in_order)) {
                variable.name = Arc::clone(name);
            }
        }
        // A field keeps its name if the new model still has one of that name.
        let texts: Vec<_> = now.spec().sources.files().map(|(_, file)| file.text()).collect();
        let is_gone = |name: &str| !texts.iter().any(|text| text.contains(&format!("{name} |->")));
        let fields: Vec<_> = self.renames.pairs().filter(|(from, _)| is_gone(from)).collect();
        for def in spec.defs.iter_mut().filter(|_| !fields.is_empty()) {
            if let Body::Expr(body) = &mut def.body {
                rename_fields(body, &fields);
            }
        }
        spec
    }
}

fn checked(model: &Model) -> impl Iterator<Item = &Entry> {
    let config = model.config();
    config.invariants.iter().chain(&config.properties).chain(&config.postconditions)
}

fn named<'m>(model: &'m Model, name: &str) -> Option<&'m Entry> {
    let (exact, spelled) = (checked(model).find(|it| *it.name == *name), name.replace([' ', '-'], "_"));
    exact.or_else(|| checked(model).find(|it| same_name(&it.name, &spelled)))
}

fn rebuilt(model: &Model, spec: Spec) -> Option<Model> {
    Model::new(spec, model.config(), ModelOptions { host: model.host().clone(), ..ModelOptions::default() })
        .ok()
}

/// A new definition, or the only one given.
fn conjunction(spec: &mut Spec, all: &[DefId]) -> DefId {
    if let [only] = all {
        return *only;
    }
    let mut def = spec[all.first().copied().unwrap_or(DefId(0))].clone();
    let call =
        |it: &DefId| Expr { kind: ExprKind::Call(*it, Vec::new()), span: def.span, level: spec[*it].level };
    let parts: Vec<_> = all.iter().map(call).collect();
    def.level = parts.iter().map(|part| part.level).max().unwrap_or_default();
    let kind = if parts.is_empty() { ExprKind::Bool(true) } else { ExprKind::And(parts) };
    def.body = Body::Expr(Expr { kind, span: def.span, level: def.level });
    (def.name, def.params, def.recursive) = ("<conjunction>".into(), Vec::new(), false);
    spec.defs.push(def);
    DefId(spec.defs.len() as u32 - 1)
}

fn assume_quiescence(spec: &mut Spec) {
    if let Some(def) = spec.lookup(QUIESCENT)
        && let Body::Expr(body) = &mut spec.defs[def.index()].body
    {
        body.kind = ExprKind::Bool(true);
    }
}

/// It names nothing of its specification, so it means the same in another.
fn is_literal(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Set(members) => members.iter().all(is_literal),
        kind => matches!(
            kind,
            ExprKind::Int(_) | ExprKind::Bool(_) | ExprKind::String(_) | ExprKind::ModelValue(_)
        ),
    }
}

fn rename_fields(body: &mut Expr, renames: &[(&str, &str)]) {
    let rename = |name: &mut Arc<str>| {
        renames
            .iter()
            .find(|(from, _)| **from == **name)
            .into_iter()
            .for_each(|(_, to)| *name = (*to).into());
    };
    match &mut body.kind {
        ExprKind::Field(_, name) | ExprKind::String(name) => rename(name),
        ExprKind::Record(fields) | ExprKind::RecordSet(fields) => {
            fields.iter_mut().for_each(|(name, _)| rename(name))
        }
        _ => {}
    }
    body.for_each_child_mut(|child| rename_fields(child, renames));
}

/// Whether a type or a driver of the package names a signed integer. A driver's plain numbers are `i32`.
fn has_signed_numbers(version: &Version<'_>) -> bool {
    let items = version.index.modules.iter().flat_map(|module| &module.items);
    let types =
        items.filter(|item| matches!(item, syn::Item::Struct(_) | syn::Item::Enum(_) | syn::Item::Type(_)));
    let mut all = types.flat_map(words).chain(version.drivers().flat_map(|driver| words(&driver.body)));
    all.any(|word| {
        ["i8", "i16", "i32", "i64", "i128", "isize", "AtomicI32", "AtomicI64", "AtomicIsize", "ghost"]
            .contains(&&*word)
    })
}

fn described(state: &Example) -> String {
    let values: Vec<_> = state.iter().map(|(name, value)| format!("{name} = {}", value.brief())).collect();
    if values.is_empty() { "every state".to_owned() } else { values.join(", ") }
}
