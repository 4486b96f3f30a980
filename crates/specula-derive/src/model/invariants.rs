//! Invariants, and other code that only looks at the state, as formulas.

use specula_source::index::{self, Role};

use super::actors::Idle;
use super::moves::Calls;
use super::world::{Group, World, declared_at, is_set, list, part, setting};
use super::{Invariant, Model};
use crate::eval::{Condition, End, Flow, Jump, Machine, Place, Step, Stop, Value};
use crate::term::{Binder, Head, Name, Term, level_above};
use crate::types::{Kind, Ty};
use crate::{Failure, Hole};

const MAX_PATHS: usize = 512;
/// The walk to the invariants of nested values goes no deeper.
const MAX_NESTING: usize = 8;
/// The name under which a model defines when nobody is bound to move.
pub(super) const QUIESCENT: &str = "Quiescent";

type Work<'w, 'a> = &'w dyn Fn(&mut Machine<'a>) -> Flow<'a>;

fn quantified(binder: Binder, name: &Name, set: &Term, body: &Term) -> Term {
    let level = level_above([set, body]);
    Term::bind(binder, level, name, set, &body.replace(&Term::argument(name), &Term::bound(level)))
}

/// Whether some picks satisfy the conditions.
pub(super) fn possible(conditions: &[Condition]) -> Term {
    conditions.iter().rfold(Term::bool(true), |rest, condition| match condition {
        Condition::Holds(test) => test.and(&rest),
        Condition::Picks(name, set) => quantified(Binder::Exists, name, set, &rest),
    })
}

/// Whether `holds` does for all picks that satisfy the conditions.
fn whenever(conditions: &[Condition], holds: Term) -> Term {
    conditions.iter().rfold(holds, |rest, condition| match condition {
        Condition::Holds(test) => test.not().or(&rest),
        Condition::Picks(name, set) => quantified(Binder::All, name, set, &rest),
    })
}

/// The value of code that has one, whatever the state.
pub(super) fn value_of<'a>(machine: &mut Machine<'a>, work: Work<'_, 'a>) -> Option<Term> {
    let known = |machine: &mut Machine<'a>| {
        let value = machine.joined(work)?;
        let ty = machine.type_of(&value);
        if machine.is_recorded_whole(&ty) && !machine.is_recorded_otherwise(&ty) {
            Ok(Value::Data(machine.known(&value)?, ty))
        } else {
            Err(Jump::Ended)
        }
    };
    let found = machine.observing(|machine| machine.paths(&[], 1, &known))?;
    match (found.ends.as_slice(), found.stops.is_empty()) {
        ([End { state, flow: Ok(Value::Data(term, _)), .. }], true) if state.conditions.is_empty() => {
            Some(term.clone())
        }
        _ => None,
    }
}

/// That the code gives `true`, without a panic, in whatever order it meets the keys of hash tables.
fn truth_of<'a>(machine: &mut Machine<'a>, name: &str, work: Work<'_, 'a>) -> Result<Term, Failure> {
    machine.merges = true;
    let known = |machine: &mut Machine<'a>| {
        work(machine).and_then(|value| Ok(Value::Data(machine.known(&value)?, Kind::Bool.ty())))
    };
    let found = machine.observing(|machine| machine.paths(&[], MAX_PATHS, &known));
    machine.merges = false;
    let failure = |location, reason: &str| {
        Failure::Invariant(Hole { location, reason: reason.to_owned(), within: name.to_owned() })
    };
    let found = found.ok_or_else(|| failure(machine.location(), "it has too many paths"))?;
    let mut parts = Vec::new();
    for stopped in found.stops {
        if let Stop::Hole(reason) = &stopped.cause {
            return Err(failure(stopped.location, reason));
        }
        parts.push(whenever(&stopped.conditions, Term::bool(false)));
    }
    for End { state, flow, .. } in found.ends {
        if let Ok(Value::Data(holds, _)) = flow {
            parts.push(whenever(&state.conditions, holds));
        }
    }
    Ok(Term::new(Head::And, parts))
}

pub(super) fn derive<'a>(
    machine: &mut Machine<'a>,
    world: &World<'a>,
    calls: &Calls,
    idle: Option<Idle>,
    model: &mut Model,
) -> Result<(), Failure> {
    let mut found = Vec::new();
    for function in &machine.program.index.functions {
        let Role::Invariant(options) = function.role else { continue };
        let is_owner = |machine: &Machine<'a>, ty: &Ty| {
            machine
                .adt_of(ty)
                .is_some_and(|adt| adt.state.is_some() && Some(&*adt.name) == function.owner.as_deref())
        };
        let reaches = |group: &&Group<'a>| {
            if options.over_all {
                is_owner(machine, &group.ty)
            } else {
                machine.type_has(&group.ty, &is_owner)
            }
        };
        for group in world.groups.iter().filter(reaches).collect::<Vec<_>>() {
            let check = Check { function, is_owner: &is_owner };
            let holds = truth_of(machine, &function.name, &|machine| {
                if options.over_all { check.all(machine, group) } else { check.each(machine, group) }
            })?;
            found.push((
                Name::from(function.name.as_str()),
                function.location.clone(),
                options.at_quiescence,
                holds,
            ));
        }
    }
    for declared in list(machine, &world.driver, "invariants") {
        let (name, work) = (
            setting(machine, &declared, "name").as_str().cloned().unwrap_or_default(),
            part(machine, &declared, "holds"),
        );
        let holds =
            truth_of(machine, &name, &|machine| machine.joined(&|machine| machine.apply(&work, Vec::new())))?;
        found.push((
            name,
            declared_at(machine, &declared),
            is_set(machine, &declared, "at_quiescence"),
            holds,
        ));
    }

    let is_busy = Term::leaf(Head::Written(QUIESCENT.into())).not();
    // One cause makes one finding: a deadlock that breaks an invariant is reported as that.
    let at_rest =
        found.iter().filter(|(_, _, at_quiescence, _)| *at_quiescence).map(|(.., holds)| holds.clone());
    let is_seen = idle.as_ref().map_or(Term::bool(true), |idle| idle.no_lock_is_held.clone());
    let is_reported = is_seen.and(&Term::new(Head::And, at_rest).not());
    for (name, location, at_quiescence, holds) in found {
        // Nobody can look at the state while an actor holds a lock of it.
        let holds = idle
            .as_ref()
            .map_or(Term::bool(false), |idle| idle.no_lock_is_held.not())
            .or(&Term::bool(at_quiescence).and(&is_busy))
            .or(&holds);
        match model.invariants.iter_mut().find(|known| known.name == name) {
            Some(known) => known.holds = known.holds.and(&holds),
            None => model.invariants.push(Invariant { name, location: Some(location), holds }),
        }
    }
    let no_deadlock = idle
        .as_ref()
        .map(|idle| idle.none_is_stuck.or(&calls.may_help).or(&is_busy).or(&is_reported))
        .filter(|holds| !holds.is_literal());
    model.invariants.extend(no_deadlock.map(|holds| Invariant {
        name: "NoDeadlock".into(),
        location: None,
        holds,
    }));
    let is_asked = model.invariants.iter().any(|invariant| invariant.holds.contains(&is_busy));
    model.quiescent = is_asked
        .then(|| idle.map_or(Term::bool(true), |idle| idle.none_can_move).and(&calls.is_obliged.not()));
    Ok(())
}

struct Check<'c, 'a> {
    function: &'a index::Function,
    is_owner: &'c dyn Fn(&Machine<'a>, &Ty) -> bool,
}

impl<'a> Check<'_, 'a> {
    fn call(&self, machine: &mut Machine<'a>, ty: &Ty, argument: Value<'a>) -> Flow<'a> {
        machine.joined(&|machine| {
            machine.call_spelled(
                ty,
                &self.function.name,
                crate::eval::Spelling::Direct,
                vec![argument.clone()],
            )
        })
    }

    fn is_present(machine: &mut Machine<'a>, present: &Place) -> Flow<'a, bool> {
        let present = machine.term(&machine.read(present))?;
        machine.branch(&present)
    }

    fn all(&self, machine: &mut Machine<'a>, group: &Group<'a>) -> Flow<'a> {
        let mut all = Vec::new();
        for (_, place, present) in &group.members {
            all.extend(Self::is_present(machine, present)?.then(|| machine.borrow(place)));
        }
        if all.is_empty() {
            return Err(Jump::Ended);
        }
        self.call(machine, &group.ty, Value::Parts(Kind::Vec.of([group.ty.clone()]), 0, all.into()))
    }

    fn each(&self, machine: &mut Machine<'a>, group: &Group<'a>) -> Flow<'a> {
        let stay = group.members.iter().all(|(.., present)| {
            machine.encode(&machine.read(present)).is_ok_and(|present| present.is_literal())
        });
        let place = match &group.table {
            Some(table) if stay => {
                let ids = Term::new(Head::Set, group.members.iter().filter_map(|(id, ..)| id.clone()));
                table.then(Step::Key(machine.pick("id", &ids)))
            }
            _ => {
                let (_, place, present) = &group.members[machine.choose(group.members.len())?];
                if !Self::is_present(machine, present)? {
                    return Err(Jump::Ended);
                }
                place.clone()
            }
        };
        self.within(machine, &place, MAX_NESTING)
    }

    /// One path for each way down to a value that has the invariant, as the recorder walks the state.
    fn within(&self, machine: &mut Machine<'a>, place: &Place, nesting: usize) -> Flow<'a> {
        let value = machine.read(place);
        let ty = machine.type_of(&value);
        if (self.is_owner)(machine, &ty) {
            return self.call(machine, &ty, Value::Ref(place.clone()));
        }
        let adt = machine.adt_of(&ty);
        let is_seen = adt.is_none_or(|adt| adt.state.is_some() || adt.scope == crate::program::LIBRARY_SCOPE);
        if nesting == 0
            || !is_seen
            || matches!(value, Value::Opaque(..))
            || !machine.type_has(&ty, self.is_owner)
        {
            return Err(Jump::Ended);
        }
        let inner = match (machine.types.peek(&ty), adt) {
            _ if machine.is_counted(&ty) => machine.behind(place),
            (_, Some(adt)) => {
                let variant = machine.choose(adt.variants.len())?;
                let (is_variant, field) = (
                    machine.is_variant(&value, variant)?,
                    machine.choose(adt.variants[variant].fields.len())?,
                );
                if !machine.branch(&is_variant)? {
                    return Err(Jump::Ended);
                }
                place.then(Step::Part(variant, field))
            }
            (Some(Kind::Tuple), _) => place.field(machine.choose(machine.types.args(&ty).len())?),
            (Some(Kind::Set(_)), _) => {
                let set = machine.term(&value)?;
                let item = Value::Data(machine.pick("item", &set), machine.types.arg(&ty, 0));
                machine.temporary(item)
            }
            _ => {
                let keys = machine.term(&value)?.domain();
                place.then(Step::Key(machine.pick("key", &keys)))
            }
        };
        self.within(machine, &inner, nesting - 1)
    }
}
