//! From a driver to a model.
//!
//! One pass sets the driver up and follows every path of every move. What a pass learns (types, which values
//! change, which locks are held between turns) is known to the next, until one learns nothing.

mod actors;
mod bounds;
mod fields;
mod invariants;
mod moves;
mod text;
mod visibility;
mod world;

use std::collections::BTreeSet;

use specula_source::index::Location;

pub(crate) use self::world::snake_case;
use crate::eval::{Condition, Event, Machine, Place, Sharing, Stop};
use crate::program::{Function, Program, Storage};
use crate::term::{Head, Name, Term};
use crate::types::{Inference, Ty};
use crate::{Derived, Driver, Failure, Hole, Request};

/// Each pass but the last two learns something, and there is little to learn.
const MAX_PASSES: usize = 40;

struct Variable {
    name: Name,
    initial: Term,
    /// `None` for the scheduler's own.
    ty: Option<Ty>,
    /// It is a function from the id of an instance.
    is_column: bool,
}

/// One path through one move.
#[derive(Clone)]
struct Transition {
    /// The name under which the move is recorded.
    name: Name,
    event: Option<Event>,
    conditions: Vec<Condition>,
    updates: Vec<(Name, Term)>,
    stop: Option<Stop>,
    /// Where the step starts.
    site: Location,
    /// Where the path ends.
    location: Location,
    lines: Vec<Location>,
}

struct Invariant {
    name: Name,
    location: Option<Location>,
    holds: Term,
}

#[derive(Default)]
struct Model {
    variables: Vec<Variable>,
    /// Variables that are computed from the others.
    views: Vec<(Name, Term)>,
    transitions: Vec<Transition>,
    /// When nobody is bound to move, if an invariant asks.
    quiescent: Option<Term>,
    invariants: Vec<Invariant>,
    measures: Vec<bounds::Measure>,
    reached: BTreeSet<String>,
    takes_any_call: bool,
    is_fully_recorded: bool,
}

/// What earlier passes found out.
#[derive(Clone, Default, PartialEq)]
struct Lessons {
    needed_fields: BTreeSet<Name>,
    /// The values, other than the recorded ones, that some step changes.
    changing: Vec<(Place, Name)>,
    /// The recorded columns that none does.
    constant: BTreeSet<Name>,
    contended: BTreeSet<Name>,
    sharing: Sharing,
}

fn variable(name: &str) -> Term {
    Term::leaf(Head::Variable(name.into(), 0))
}

pub(crate) fn derive(request: &Request<'_>) -> Result<Derived, Failure> {
    let storage = Storage::default();
    let mut program = Program::new(request.index, &request.written.operators, &storage);
    let driver = match request.driver {
        Driver::Declared(function) => program.function(function),
        Driver::Generated(text) => request.state.and_then(|state| program.add_driver(text, state.module)),
    };
    let Some(driver) = driver else {
        let location = if let Driver::Declared(function) = request.driver {
            function.location.clone()
        } else {
            nowhere(request)
        };
        return Err(Failure::SetUp(Hole {
            location,
            reason: "the driver cannot be read".to_owned(),
            within: request.name.to_owned(),
        }));
    };
    let home = match request.state.filter(|_| program.generated.is_some()) {
        Some(state) => (state.module + 1, &state.item.ident),
        None => (driver.scope, &driver.signature.ident),
    };
    let model = passes(&program, driver, home)?;
    bounds::bounded(request, &model)
}

fn nowhere(request: &Request<'_>) -> Location {
    Location { file: request.root.to_owned(), start: (1, 0), end: (1, 0) }
}

fn passes<'a>(
    program: &'a Program<'a>,
    driver: Function<'a>,
    home: (usize, &'a syn::Ident),
) -> Result<Model, Failure> {
    let (mut types, mut lessons) = (Inference::default(), Lessons::default());
    for _ in 0..MAX_PASSES {
        (types.has_learnt, types.has_doubted) = (false, false);
        let mut machine = Machine::new(program, types, home.0, home.1);
        let mut learnt = lessons.clone();
        let outcome = world::World::set_up(&mut machine, driver, &lessons)
            .and_then(|world| world.model(&mut machine, &mut learnt));
        learnt.needed_fields.append(&mut machine.needed_fields);
        (types, learnt.sharing) = (machine.types, machine.heap.learnt);
        let may_shift = types.has_doubted && (types.has_learnt || !types.is_final);
        types.is_final |= !types.has_learnt && learnt == lessons;
        if !may_shift && learnt == lessons {
            return outcome;
        }
        // Places are numbered as the set-up runs, which types can change.
        let has_new_cells = learnt.sharing.cells != lessons.sharing.cells;
        if has_new_cells {
            learnt.sharing.cloned.clear();
            learnt.contended.clear();
        }
        if has_new_cells
            || learnt.needed_fields != lessons.needed_fields
            || (types.has_learnt && types.has_doubted)
        {
            learnt.changing.clear();
            learnt.constant.clear();
        }
        lessons = learnt;
    }
    let location = program.location(home.0, home.1);
    Err(Failure::SetUp(Hole {
        location,
        reason: "the types of this code could not be inferred".to_owned(),
        within: home.1.to_string(),
    }))
}
