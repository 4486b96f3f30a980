//! What an expression evaluates to, and where a value lives.

use std::rc::Rc;

use super::Frame;
use crate::program::Function;
use crate::term::{Name, Term};
use crate::types::Ty;

#[derive(Clone, PartialEq)]
pub(crate) enum Step {
    /// A field of a variant. A struct and a tuple have only variant 0.
    Part(usize, usize),
    /// A key of a map, or a position in a sequence, from 1.
    Key(Term),
    /// The items of a sequence after the first position, up to the second.
    Slice(Term, Term),
    /// From a table to its columns.
    Columns,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Place {
    pub slot: usize,
    pub path: Vec<Step>,
}

impl Place {
    pub(crate) fn of(slot: usize) -> Place {
        Place { slot, path: Vec::new() }
    }

    pub(crate) fn then(&self, step: Step) -> Place {
        let (path, step) = match (&self.path[..], step) {
            ([outer @ .., Step::Slice(from, _)], Step::Key(at)) => (outer, Step::Key(from.plus(&at))),
            (path, step) => (path, step),
        };
        Place { slot: self.slot, path: path.iter().cloned().chain([step]).collect() }
    }

    pub(crate) fn field(&self, field: usize) -> Place {
        self.then(Step::Part(0, field))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    Shared,
    Exclusive,
}

/// Something to run later.
pub(crate) enum Code<'a> {
    Closure(&'a syn::ExprClosure, Frame<'a>),
    /// An async block, with the marked function that does nothing but make it.
    Async(&'a syn::ExprAsync, Frame<'a>, Option<Function<'a>>),
    /// A call of an `async fn`. The frame has captured the arguments.
    Call(Function<'a>, Frame<'a>),
    /// A function, a constructor or a method, by its path.
    Path(&'a syn::ExprPath, Frame<'a>),
    /// A library function that yields, with its arguments. The flag runs it from the back.
    Suspended(Function<'a>, Frame<'a>, Vec<Value<'a>>, bool),
}

/// Why the model does not know a value.
#[derive(Clone)]
pub(crate) struct Mystery {
    pub what: Name,
    /// It comes from this field, which is marked `skip`.
    pub skipped: Option<Name>,
}

/// A shared reference is the value itself, unless that can change under it.
#[derive(Clone)]
pub(crate) enum Value<'a> {
    Data(Term, Ty),
    /// A tuple, a struct, a known variant or a sequence of known length. Its parts need not be data.
    Parts(Ty, usize, Rc<[Value<'a>]>),
    Ref(Place),
    /// A reference to a lock's content, which holds the lock.
    Guard(Place, Access),
    /// The place is another name for that one.
    Alias(Place),
    /// The instances of a type by their ids. It has the shape of one, and each leaf is a function from id.
    Table(Rc<Value<'a>>),
    Code(Rc<Code<'a>>),
    Opaque(Ty, Mystery),
    /// Moved out, or not yet assigned.
    Gone,
}

impl<'a> Value<'a> {
    pub(crate) fn code(code: Code<'a>) -> Value<'a> {
        Value::Code(Rc::new(code))
    }

    /// Whether `test` holds for the value or a part of it.
    pub(crate) fn any(&self, test: &mut dyn FnMut(&Value<'a>) -> bool) -> bool {
        test(self)
            || match self {
                Value::Parts(_, _, parts) => parts.iter().any(|part| part.any(test)),
                Value::Table(shape) => shape.any(test),
                _ => false,
            }
    }

    /// Whether it leads to a slot.
    pub(crate) fn refers(&self) -> bool {
        self.any(&mut |part| {
            matches!(part, Value::Ref(_) | Value::Guard(..) | Value::Alias(_) | Value::Code(_))
        })
    }

    /// The same value with `change` applied to each leaf.
    pub(crate) fn map_leaves(&self, change: &mut dyn FnMut(&Term) -> Term) -> Value<'a> {
        match self {
            Value::Data(term, ty) => Value::Data(change(term), ty.clone()),
            Value::Parts(ty, variant, parts) => {
                Value::Parts(ty.clone(), *variant, parts.iter().map(|part| part.map_leaves(change)).collect())
            }
            other => other.clone(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Slot<'a> {
    pub value: Value<'a>,
    pub name: Name,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Fixed,
    Mutable,
    /// It lives to the end of its statement.
    Temporary,
    /// A copy that stands for a part of something else, so a change to it would be lost.
    Copy,
}
