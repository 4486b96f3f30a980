//! What a trace shows of a value of which the model knows more: a semaphore's free permits but not its queue,
//! what a pointer leads to but not its number, and nothing of a waker or of a channel's end.

use super::{Machine, Place, Step, Value};
use crate::term::{Binder, Head, Level, Name, Term};
use crate::types::{Kind, Ty};

/// Ends the walk through a type that contains itself.
const MAX_NESTING: Level = 12;

impl<'a> Machine<'a> {
    /// Whether a trace has another value than the model for it, and not merely an opaque one.
    pub(crate) fn is_recorded_otherwise(&self, ty: &Ty) -> bool {
        self.type_has(ty, &|machine, ty| machine.is_counted(ty) || machine.derives(ty, "Parted"))
    }

    pub(crate) fn derives(&self, ty: &Ty, name: &str) -> bool {
        self.adt_of(ty).is_some_and(|adt| adt.derives(name))
    }

    /// The name for a part of the field `name`, such as `permits_queue`.
    pub(crate) fn part_name(&self, place: &Place, name: &str) -> Name {
        let mut name = name.to_owned();
        for (at, step) in place.path.iter().enumerate() {
            let ty = self.type_of(&self.read(&Place { slot: place.slot, path: place.path[..at].to_vec() }));
            let own = self.adt_of(&ty).filter(|adt| adt.derives("Parted") || adt.derives("Unseen"));
            if let (Some(adt), Step::Part(0, field)) = (own, step) {
                name.extend(adt.variants[0].fields[*field].ident.as_ref().map(|field| format!("_{field}")));
            }
        }
        name.into()
    }

    /// Binds variables from `level` up.
    pub(crate) fn observed(&mut self, value: &Value<'a>, level: Level) -> Option<Term> {
        let (ty, unknown) = (self.type_of(value), Term::string("?"));
        if !self.is_recorded_otherwise(&ty)
            && !self.type_has(&ty, &|machine, ty| machine.derives(ty, "Unseen"))
        {
            return self.encode(value).ok();
        }
        let next = Some(level + 1).filter(|next| *next < MAX_NESTING)?;
        if let Some(map) = self.counted_in(&ty).cloned() {
            let number = self.encode(value).ok()?;
            let content =
                self.read(&Place { slot: map.slot, path: vec![Step::Key(number.clone()), Step::Part(0, 0)] });
            let exists = number.is_in(&self.encode(&self.read(&map)).ok()?.domain());
            return Some(exists.select(&self.observed(&content, next)?, &unknown));
        }
        let fields = |machine: &mut Self, variant: usize, count: usize| {
            let field = |at| machine.observed(&machine.project(value, &Step::Part(variant, at)), next);
            let fields = (0..count).map(field).map(|term| Some(Value::Data(term?, Kind::Tuple.ty())));
            let fields = fields.collect::<Option<_>>()?;
            machine.encode(&Value::Parts(ty.clone(), variant, fields)).ok()
        };
        match (self.adt_of(&ty), self.types.peek(&ty)?) {
            (Some(adt), _) if adt.derives("Unseen") => Some(unknown),
            (Some(adt), _) if adt.derives("Parted") => {
                self.observed(&self.project(value, &Step::Part(0, 0)), next)
            }
            (Some(adt), _) => {
                let mut seen = Term::leaf(Head::Undefined);
                for (at, variant) in adt.variants.iter().enumerate().rev() {
                    let is_variant = self.is_variant(value, at).ok()?;
                    if is_variant.as_bool() != Some(false) {
                        let own = fields(self, at, variant.fields.len())?;
                        seen = if *seen.head() == Head::Undefined {
                            own
                        } else {
                            is_variant.select(&own, &seen)
                        };
                    }
                }
                Some(seen)
            }
            (_, Kind::Tuple) => fields(self, 0, self.types.args(&ty).len()),
            (_, Kind::Set(_)) => None,
            _ => {
                let whole = Value::Data(self.encode(value).ok()?, ty);
                let item = self.observed(&self.project(&whole, &Step::Key(Term::bound(level))), next)?;
                Some(Term::bind(Binder::Function, level, "i", &self.encode(&whole).ok()?.domain(), &item))
            }
        }
    }
}
