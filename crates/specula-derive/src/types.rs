//! Rust's types as far as their values go: references and boxes are erased.
//!
//! Inference runs alongside evaluation. Each place in the source that leaves a type open has one variable, which
//! outlives the pass; so what a later use settles is known from the start of the next pass.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Width {
    pub bits: u32,
    pub is_signed: bool,
}

impl Width {
    pub(crate) const USIZE: Width = Width { bits: usize::BITS, is_signed: false };
    pub(crate) const I32: Width = Width { bits: 32, is_signed: true };

    pub(crate) fn named(name: &str) -> Option<Width> {
        let bits = match name.strip_prefix(['u', 'i'])? {
            "size" => usize::BITS,
            bits @ ("8" | "16" | "32" | "64" | "128") => bits.parse().ok()?,
            _ => return None,
        };
        Some(Width { bits, is_signed: name.starts_with('i') })
    }

    /// The least and the greatest value. Those of 128 bits are cut short, far beyond what a checker can hold.
    pub(crate) fn range(self) -> (i128, i128) {
        let span = 1 << (self.bits.min(120) - u32::from(self.is_signed));
        (if self.is_signed { -span } else { 0 }, span - 1)
    }
}

/// The order in which a set or a map gives its keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Order {
    Sorted,
    Hashed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Bool,
    Int(Width),
    Str,
    Char,
    Tuple,
    /// A struct or an enum, by its position in the program.
    Adt(usize),
    /// Also a slice.
    Vec,
    /// Its arguments are the element and the length.
    Array,
    Deque,
    Heap,
    Set(Order),
    Map(Order),
    /// A const generic argument.
    Const(i128),
    /// A closure, a function, an iterator or a future.
    Code,
    /// A type that the model cannot hold.
    Foreign,
}

impl Kind {
    pub(crate) fn is_sequence(self) -> bool {
        matches!(self, Kind::Vec | Kind::Array | Kind::Deque | Kind::Heap)
    }

    /// The library's type of this name, and how many of its arguments count.
    pub(crate) fn named(name: &str) -> Option<(Kind, usize)> {
        Some(match name {
            "bool" => (Kind::Bool, 0),
            "str" | "String" => (Kind::Str, 0),
            "char" => (Kind::Char, 0),
            "Vec" => (Kind::Vec, 1),
            "VecDeque" | "LinkedList" => (Kind::Deque, 1),
            "BinaryHeap" => (Kind::Heap, 1),
            "BTreeSet" => (Kind::Set(Order::Sorted), 1),
            "HashSet" => (Kind::Set(Order::Hashed), 1),
            "BTreeMap" => (Kind::Map(Order::Sorted), 2),
            "HashMap" => (Kind::Map(Order::Hashed), 2),
            _ => (Kind::Int(Width::named(name)?), 0),
        })
    }

    pub(crate) fn of(self, args: impl IntoIterator<Item = Ty>) -> Ty {
        Ty::Of(self, args.into_iter().collect())
    }

    pub(crate) fn ty(self) -> Ty {
        self.of([])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Open(usize),
    Of(Kind, Rc<[Ty]>),
}

/// A chain of calls, the address of a piece of syntax, and which of that piece's types is meant.
pub(crate) type Origin = (u64, usize, usize);

#[derive(Default)]
pub(crate) struct Inference {
    by_origin: HashMap<Origin, usize>,
    settled: Vec<Option<Ty>>,
    is_integer: Vec<bool>,
    /// This pass has settled a variable.
    pub has_learnt: bool,
    /// This pass needed a type that was open.
    pub has_doubted: bool,
    /// Nothing more can be learnt, so an open integer is an `i32`.
    pub is_final: bool,
}

impl Inference {
    pub(crate) fn open(&mut self, origin: Origin, is_integer: bool) -> Ty {
        Ty::Open(*self.by_origin.entry(origin).or_insert_with(|| {
            self.settled.push(None);
            self.is_integer.push(is_integer);
            self.settled.len() - 1
        }))
    }

    pub(crate) fn shallow<'t>(&'t self, ty: &'t Ty) -> &'t Ty {
        match ty {
            Ty::Open(variable) => {
                self.settled[*variable].as_ref().map_or(ty, |settled| self.shallow(settled))
            }
            _ => ty,
        }
    }

    pub(crate) fn is_open_integer(&self, ty: &Ty) -> bool {
        matches!(self.shallow(ty), Ty::Open(variable) if self.is_integer[*variable])
    }

    /// The kind, as far as it is known so far.
    pub(crate) fn peek(&self, ty: &Ty) -> Option<Kind> {
        if let Ty::Of(kind, _) = self.shallow(ty) { Some(*kind) } else { None }
    }

    /// The kind, for a caller whose outcome depends on it.
    pub(crate) fn kind(&mut self, ty: &Ty) -> Option<Kind> {
        self.peek(ty).or_else(|| {
            self.has_doubted = true;
            let widest = Width { bits: 128, is_signed: true };
            self.is_open_integer(ty).then_some(Kind::Int(if self.is_final { Width::I32 } else { widest }))
        })
    }

    pub(crate) fn args(&self, ty: &Ty) -> Rc<[Ty]> {
        if let Ty::Of(_, args) = self.shallow(ty) { args.clone() } else { Rc::new([]) }
    }

    pub(crate) fn arg(&self, ty: &Ty, at: usize) -> Ty {
        self.args(ty).get(at).cloned().unwrap_or_else(|| Kind::Foreign.ty())
    }

    /// Tells apart types that are known to differ.
    pub(crate) fn digest(&self, ty: &Ty) -> usize {
        let Ty::Of(kind, args) = self.shallow(ty) else { return 0 };
        let inner: Vec<_> = args.iter().map(|arg| self.digest(arg)).collect();
        BuildHasherDefault::<DefaultHasher>::default().hash_one((kind, inner)) as usize
    }

    fn occurs(&self, variable: usize, ty: &Ty) -> bool {
        match self.shallow(ty) {
            Ty::Open(other) => *other == variable,
            Ty::Of(_, args) => args.iter().any(|arg| self.occurs(variable, arg)),
        }
    }

    /// The code compiles, so types that differ are related by a coercion, and are left as they are.
    pub(crate) fn unify(&mut self, one: &Ty, other: &Ty) {
        match (self.shallow(one).clone(), self.shallow(other).clone()) {
            (Ty::Open(variable), ty @ Ty::Open(_)) | (ty @ Ty::Open(_), Ty::Open(variable))
                if !self.is_integer[variable] =>
            {
                self.settle(variable, ty);
            }
            (Ty::Open(variable), ty) | (ty, Ty::Open(variable)) => {
                if !self.is_integer[variable] || matches!(ty, Ty::Open(_) | Ty::Of(Kind::Int(_), _)) {
                    self.settle(variable, ty);
                }
            }
            (Ty::Of(kind, args), Ty::Of(other_kind, other_args)) => {
                if kind == other_kind || (kind.is_sequence() && other_kind.is_sequence()) {
                    args.iter().zip(other_args.iter()).for_each(|(one, other)| self.unify(one, other));
                }
            }
        }
    }

    fn settle(&mut self, variable: usize, ty: Ty) {
        if !self.occurs(variable, &ty) {
            self.settled[variable] = Some(ty);
            self.has_learnt = true;
        }
    }

    /// Whether the two could be the same type.
    pub(crate) fn may_be(&self, one: &Ty, other: &Ty) -> bool {
        match (self.shallow(one), self.shallow(other)) {
            (Ty::Of(kind, args), Ty::Of(other_kind, other_args)) => {
                (kind == other_kind
                    || matches!((kind, other_kind), (Kind::Vec, Kind::Array) | (Kind::Array, Kind::Vec)))
                    && args.iter().zip(other_args.iter()).all(|(one, other)| self.may_be(one, other))
            }
            (open, Ty::Of(kind, _)) | (Ty::Of(kind, _), open) => {
                !self.is_open_integer(open) || matches!(kind, Kind::Int(_))
            }
            _ => true,
        }
    }
}
