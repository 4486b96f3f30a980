//! Runs Rust on symbolic values.
//!
//! The evaluator follows one path at a time, as an interpreter would. Where a condition is open it takes the next
//! entry of a trail of decisions, and [`explore`] runs it again until every trail is used.

mod blocks;
mod branches;
mod calls;
mod compare;
mod data;
mod dispatch;
mod explore;
mod expressions;
mod format;
mod futures;
mod heap;
mod iterators;
mod loops;
mod macros;
mod members;
mod memory;
mod natives;
mod observed;
mod operators;
mod ownership;
mod patterns;
mod pauses;
mod pointers;
mod points;
mod rounds;
mod slices;
mod slots;
mod steps;
mod summary;
mod typing;
mod value;
mod wide;
mod written;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

pub use branches::PathBranch;
pub(crate) use data::{Layout, without_content};
pub(crate) use dispatch::Spelling;
pub(crate) use explore::{Condition, End, Explored, Stop, Stopped};
pub(crate) use heap::Sharing;
pub(crate) use points::points_of;
use quote::ToTokens;
use slots::Slots;
use specula_source::index::Location;
pub(crate) use steps::{Event, HELD, Pause, Scheduling, Turn, Wait};
pub(crate) use value::{Access, Code, Mystery, Place, Role, Slot, Step, Value};

use crate::program::{Function, LIBRARY_SCOPE, Program};
use crate::term::{Facts, Level, Name, Term};
use crate::types::{Inference, Kind, Ty};

/// Why evaluation does not go on to the next expression.
#[derive(Clone)]
pub(crate) enum Jump<'a> {
    /// `return`, `break` or `continue`, to the construct with this number.
    To(usize, Value<'a>),
    /// The path ends here. A [`Stopped`] says why, unless it cannot be taken.
    Ended,
    /// The actor's turn is over.
    Paused(Rc<Pause>),
    /// A step starts here, so the paths around it must stay apart.
    Unmergeable,
}

pub(crate) type Flow<'a, T = Value<'a>> = Result<T, Jump<'a>>;

/// Takes each item of an iterator.
type Sink<'a> = Rc<dyn Fn(&mut Machine<'a>, Value<'a>) -> Flow<'a> + 'a>;

/// Locals with their slots, and labels with their targets, the innermost first.
#[derive(Clone, Default)]
struct Names(Option<Rc<(Name, usize, Names)>>);

impl Names {
    fn all(&self) -> impl Iterator<Item = &(Name, usize, Names)> {
        std::iter::successors(self.0.as_deref(), |(.., outer)| outer.0.as_deref())
    }

    fn find(&self, wanted: &str) -> Option<usize> {
        self.all().find(|(name, ..)| &**name == wanted).map(|(_, number, _)| *number)
    }

    /// The slots of a closure's frame, which has no labels.
    fn slots(&self) -> impl Iterator<Item = usize> {
        self.all().map(|(_, slot, _)| *slot)
    }

    fn add(&mut self, name: &str, number: usize) {
        *self = Names(Some(Rc::new((name.into(), number, self.clone()))));
    }
}

/// The names of the steps that start at a function's synchronisation points, by line and column.
type Points = Rc<HashMap<(usize, usize), Name>>;

/// What the code that runs can name.
#[derive(Clone, Default)]
pub(crate) struct Frame<'a> {
    pub scope: usize,
    /// The one whose body the code is in.
    function: Option<Function<'a>>,
    names: Names,
    /// `Self` and the generic parameters.
    generics: Rc<[(Name, Ty)]>,
    /// Tells this call's open types from those of other calls.
    context: u64,
    returns: Option<Ty>,
    /// Where `yield` sends its items, and whether they are wanted from the back.
    sink: Option<(Sink<'a>, bool)>,
    points: Points,
    /// The slots that this closure or future owns.
    captured: Rc<[usize]>,
    /// The code is a collection's, which neither moves nor drops its items.
    copies_items: bool,
}

/// The piece of the user's code that is being run, to which the library's panics and holes are put down.
#[derive(Clone)]
pub(crate) struct Site<'a> {
    scope: usize,
    syntax: &'a dyn ToTokens,
    /// The step that starts here if this synchronises. It is empty where no event is recorded.
    point: Option<Name>,
}

/// Everything that differs from path to path.
#[derive(Clone, Default)]
pub(crate) struct State<'a> {
    pub slots: Slots<'a>,
    /// The slots that are in scope, in the order in which they will be dropped from the back.
    live: Vec<usize>,
    /// Slots below this may be referred to from others, and are not reused.
    pinned: usize,
    pub conditions: Vec<Condition>,
    pub facts: Facts,
    /// The user's statements that were run, by scope and line.
    pub lines: Vec<(usize, usize)>,
    pub turn: Turn,
}

pub(crate) struct Machine<'a> {
    pub program: &'a Program<'a>,
    pub types: Inference,
    pub state: State<'a>,
    pub frame: Frame<'a>,
    pub scheduling: Scheduling<'a>,
    site: Site<'a>,
    search: explore::Search<'a>,
    known_types: typing::KnownTypes,
    droppable: ownership::Droppable,
    pub heap: heap::Heap,
    /// The number for the next construct that can be jumped to.
    depth: usize,
    /// The first level that no binder around this code uses.
    level: Level,
    /// The calls and loop rounds that lead here, which is the program counter.
    route: Vec<usize>,
    /// How many more expressions may be evaluated.
    fuel: usize,
    /// Some type that the package may use has a destructor.
    has_destructors: bool,
    /// Join the paths after each statement, and not only inside the library.
    pub merges: bool,
    /// Fields marked `skip` whose values turned out to matter.
    pub needed_fields: BTreeSet<Name>,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(
        program: &'a Program<'a>,
        types: Inference,
        scope: usize,
        syntax: &'a dyn ToTokens,
    ) -> Machine<'a> {
        Machine {
            program,
            types,
            state: State::default(),
            frame: Frame { scope, ..Frame::default() },
            scheduling: Scheduling::default(),
            site: Site { scope, syntax, point: None },
            search: explore::Search::default(),
            known_types: typing::KnownTypes::default(),
            droppable: ownership::Droppable::default(),
            heap: heap::Heap::default(),
            depth: 0,
            level: 0,
            route: Vec::new(),
            fuel: 0,
            has_destructors: !program.members("drop").is_empty(),
            merges: false,
            needed_fields: BTreeSet::new(),
        }
    }

    fn in_library(&self) -> bool {
        self.frame.scope == LIBRARY_SCOPE
    }

    /// Whether the code that runs stands in a file of the package.
    fn is_users(&self) -> bool {
        !self.in_library() && Some(self.frame.scope) != self.program.generated
    }

    /// Evaluates an expression of an attribute, in which `self` may stand.
    pub(crate) fn eval_in(
        &mut self,
        scope: usize,
        ty: &Ty,
        this: Value<'a>,
        expression: &'a syn::Expr,
    ) -> Flow<'a> {
        self.in_frame(self.fresh_frame(scope, crate::program::address(expression)), |machine| {
            machine.set_self_type(ty);
            machine.scoped(|machine| {
                machine.declare("self", Role::Fixed, this);
                machine.eval(expression)
            })
        })
    }

    /// Puts what happens from here on down to `syntax`, unless that is the library's.
    pub(crate) fn blame(&mut self, syntax: &'a dyn ToTokens) {
        if self.is_users() {
            self.site = Site { scope: self.frame.scope, syntax, point: None };
        }
    }

    pub(crate) fn location(&self) -> Location {
        self.program.location(self.site.scope, self.site.syntax)
    }

    pub(crate) fn in_frame<T>(&mut self, frame: Frame<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, site) = (std::mem::replace(&mut self.frame, frame), self.site.clone());
        let result = work(self);
        (self.frame, self.site) = (outer, site);
        result
    }

    pub(crate) fn hole<T>(&mut self, reason: impl Into<String>) -> Flow<'a, T> {
        self.stop(Stop::Hole(reason.into()))
    }

    /// A hole where the code depends on a value that the model does not have.
    fn baffled<T>(&mut self, value: &Value<'a>) -> Flow<'a, T> {
        let what = self.mystery(value);
        self.hole(format!("this depends on {what}"))
    }

    /// Says what a value is that the model does not have. The next pass will have it if it is from a skipped field,
    /// or a clone of a shared pointer.
    pub(crate) fn mystery<'v>(&mut self, value: &'v Value<'a>) -> &'v str {
        match value {
            Value::Opaque(_, mystery) => {
                self.needed_fields.extend(mystery.skipped.clone());
                &mystery.what
            }
            Value::Ref(_) | Value::Guard(..) | Value::Alias(_) => {
                self.want_counted(&self.type_of(value));
                "a reference or a guard that is kept as data"
            }
            Value::Code(_) => "a closure, a future or an iterator that is kept as data",
            Value::Gone => "a value that has been moved, or an iterator that is partly used",
            _ => "a value of a type that is not supported here",
        }
    }
}

pub(crate) fn unit<'a>() -> Value<'a> {
    Value::Parts(Kind::Tuple.ty(), 0, Rc::new([]))
}

pub(crate) fn boolean<'a>(condition: Term) -> Value<'a> {
    Value::Data(condition, Kind::Bool.ty())
}

fn opaque<'a>(ty: Ty, what: &str) -> Value<'a> {
    Value::Opaque(ty, Mystery { what: what.into(), skipped: None })
}

/// A piece of syntax as a message quotes it.
fn shown(syntax: &dyn ToTokens) -> String {
    syntax.to_token_stream().to_string().replace(' ', "")
}
