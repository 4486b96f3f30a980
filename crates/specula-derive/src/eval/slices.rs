//! Parts of sequences, to read and to write.

use super::{Flow, Machine, Value, opaque};
use crate::term::Term;
use crate::types::Kind;

impl<'a> Machine<'a> {
    /// The items of a sequence after position `from`, up to `to`.
    pub(super) fn between(&self, sequence: &Value<'a>, from: &Term, to: &Term) -> Value<'a> {
        let ty = Kind::Vec.of([self.types.arg(&self.type_of(sequence), 0)]);
        if let Value::Parts(_, _, items) = sequence
            && let Some(part) = positions(from, to).and_then(|it| items.get(it))
        {
            return Value::Parts(ty, 0, part.into());
        }
        match self.encode(sequence) {
            Ok(items) => Value::Data(Term::call("SubSeq", [&items, &from.offset(1), to]), ty),
            Err(Value::Opaque(_, mystery)) => Value::Opaque(ty, mystery),
            Err(_) => opaque(ty, "a part of a sequence of references"),
        }
    }

    /// The sequence with `part` in the place of what [`Self::between`] gives.
    pub(super) fn spliced(&mut self, old: &Value<'a>, from: &Term, to: &Term, part: &Value<'a>) -> Flow<'a> {
        match (old, part, positions(from, to)) {
            (Value::Opaque(..), ..) => Ok(old.clone()),
            (Value::Parts(ty, _, items), Value::Parts(_, _, new), Some(at))
                if items.get(at.clone()).is_some() =>
            {
                Ok(Value::Parts(ty.clone(), 0, [&items[..at.start], new, &items[at.end..]].concat().into()))
            }
            _ => {
                let length = self.length(old)?;
                let (before, after) =
                    (self.between(old, &Term::int(0), from), self.between(old, to, &length));
                Ok(Value::Data(
                    self.term(&before)?.concat(&self.term(part)?).concat(&self.term(&after)?),
                    self.type_of(old),
                ))
            }
        }
    }
}

fn positions(from: &Term, to: &Term) -> Option<std::ops::Range<usize>> {
    Some(usize::try_from(from.as_int()?).ok()?..usize::try_from(to.as_int()?).ok()?)
}
