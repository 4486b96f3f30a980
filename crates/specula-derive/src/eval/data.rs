//! Rust values as TLA+ values, in the forms that traces record.

use specula_source::signature::is_named;

use super::{Flow, Machine, Step, Value, opaque, unit};
use crate::program::{Adt, name_of};
use crate::term::{Binder, Head, Name, Term, level_above};
use crate::types::{Kind, Ty};

/// Stands in a record for a value of a type that the model cannot hold.
const UNKNOWN: &str = "?";

/// One step from a TLA+ value to a part of it.
pub(crate) enum Layout {
    Field(Name),
    Position(usize),
    /// The field holds no state, and is left out.
    Absent,
}

/// Whether the field's type holds no state of its own.
pub(crate) fn without_content(field: &syn::Field) -> bool {
    ["Condvar", "PhantomData", "PhantomPinned"].iter().any(|name| is_named(&field.ty, name))
}

impl Layout {
    /// Where a field stands in the TLA+ value of its tuple, struct or variant.
    pub(crate) fn route(machine: &Machine<'_>, ty: &Ty, variant: usize, field: usize) -> Vec<Layout> {
        let Some(adt) = machine.adt_of(ty) else { return vec![Layout::Position(field + 1)] };
        let fields = &adt.variants[variant].fields;
        let Some(declared) = fields.get(field).filter(|field| !without_content(field)) else {
            return vec![Layout::Absent];
        };
        if adt.derives("Transparent") {
            return Vec::new();
        }
        if let Some(name) = declared.ident.as_ref().map(name_of) {
            return vec![Layout::Field(if adt.is_enum && name == "tag" {
                "tag_".into()
            } else {
                name.into()
            })];
        }
        let count = |fields: &[&syn::Field]| fields.iter().filter(|field| !without_content(field)).count();
        let position = (count(fields) > 1).then(|| Layout::Position(count(&fields[..field]) + 1));
        adt.is_enum.then(|| Layout::Field("value".into())).into_iter().chain(position).collect()
    }

    pub(crate) fn get(&self, whole: &Term) -> Term {
        match self {
            Layout::Field(name) => whole.field(name),
            Layout::Position(at) => whole.at(&Term::int(*at as i128)),
            Layout::Absent => Term::new(Head::Seq, []),
        }
    }

    pub(super) fn put(whole: &Term, route: &[Layout], part: Term) -> Term {
        let Some((first, rest)) = route.split_first() else { return part };
        let inner = Layout::put(&first.get(whole), rest, part);
        match first {
            Layout::Field(name) => Term::new(Head::With(name.clone()), [whole.clone(), inner]),
            Layout::Position(at) => whole.except(&Term::int(*at as i128), &inner),
            Layout::Absent => whole.clone(),
        }
    }
}

impl<'a> Machine<'a> {
    /// The value's term, or the part of it that has none.
    pub(crate) fn encode(&self, value: &Value<'a>) -> Result<Term, Value<'a>> {
        match value {
            Value::Data(term, _) => Ok(term.clone()),
            Value::Opaque(ty, mystery)
                if mystery.skipped.is_none() && self.types.peek(ty) == Some(Kind::Foreign) =>
            {
                Ok(Term::string(UNKNOWN))
            }
            Value::Parts(ty, variant, parts) => {
                let terms = parts.iter().map(|part| self.encode(part)).collect::<Result<Vec<_>, _>>()?;
                Ok(self.adt_of(ty).map_or_else(
                    || Term::new(Head::Seq, terms.clone()),
                    |adt| self.assemble(ty, adt, *variant, &terms),
                ))
            }
            other => Err(other.clone()),
        }
    }

    fn assemble(&self, ty: &Ty, adt: &Adt<'a>, variant: usize, terms: &[Term]) -> Term {
        let declared = &adt.variants[variant];
        let tag = Term::string(&declared.name);
        if adt.is_enum && !adt.is_tagged() {
            return tag;
        }
        let mut entries: Vec<_> = adt.is_enum.then(|| (Name::from("tag"), tag)).into_iter().collect();
        let mut unnamed = Vec::new();
        for (at, term) in terms.iter().enumerate() {
            match (Layout::route(self, ty, variant, at).first(), &declared.fields[at].ident) {
                (Some(Layout::Absent), _) => {}
                (Some(Layout::Field(name)), Some(_)) => entries.push((name.clone(), term.clone())),
                _ => unnamed.push(term.clone()),
            }
        }
        let content = match unnamed.len() {
            0 => return Term::record(entries),
            1 => unnamed.remove(0),
            _ => Term::new(Head::Seq, unnamed),
        };
        if adt.is_enum {
            Term::record(entries.into_iter().chain([("value".into(), content)]))
        } else {
            content
        }
    }

    pub(crate) fn term(&mut self, value: &Value<'a>) -> Flow<'a, Term> {
        self.encode(value).or_else(|culprit| self.baffled(&culprit))
    }

    /// The term of what the value is or refers to. Every part of it must be known.
    pub(crate) fn known(&mut self, value: &Value<'a>) -> Flow<'a, Term> {
        match self.snapshot(value) {
            unknown @ Value::Opaque(..) => self.baffled(&unknown),
            value => self.term(&value),
        }
    }

    pub(crate) fn is_variant(&mut self, value: &Value<'a>, variant: usize) -> Flow<'a, Term> {
        let (term, ty) = match value {
            Value::Parts(_, actual, _) => return Ok(Term::bool(*actual == variant)),
            Value::Data(term, ty) => (term, ty),
            other => return self.baffled(other),
        };
        let Some(adt) = self.adt_of(ty).filter(|adt| adt.variants.len() > 1) else {
            return Ok(Term::bool(true));
        };
        let tag = if adt.is_tagged() { term.field("tag") } else { term.clone() };
        let is = |variant: usize| tag.equals(&Term::string(&adt.variants[variant].name));
        // One test for both variants lets a path know the other once it knows one.
        Ok(if variant == 1 && adt.variants.len() == 2 && adt.is_tagged() { is(0).not() } else { is(variant) })
    }

    /// The fields of a struct or a tuple.
    pub(crate) fn fields(&self, value: &Value<'a>) -> Vec<Value<'a>> {
        let ty = self.type_of(value);
        let count = self.adt_of(&ty).map_or(self.types.args(&ty).len(), |adt| {
            adt.variants.first().map_or(0, |only| only.fields.len())
        });
        (0..count).map(|field| self.project(value, &Step::Part(0, field))).collect()
    }

    pub(super) fn repeated(&mut self, item: Value<'a>, count: &Term, ty: Ty) -> Flow<'a> {
        if let Some(count @ 0..=8) = count.as_int() {
            return Ok(Value::Parts(ty, 0, vec![item; count as usize].into()));
        }
        let item = self.term(&item)?;
        Ok(Value::Data(
            Term::bind(Binder::Function, level_above([&item, count]), "i", &Term::int(1).up_to(count), &item),
            ty,
        ))
    }

    pub(crate) fn default_of(&mut self, ty: &Ty) -> Flow<'a> {
        let data = |term| Ok(Value::Data(term, ty.clone()));
        match self.types.kind(ty) {
            Some(Kind::Bool) => data(Term::bool(false)),
            Some(Kind::Int(_)) => data(Term::int(0)),
            Some(Kind::Str) => data(Term::string("")),
            Some(Kind::Vec | Kind::Deque | Kind::Heap) => Ok(Value::Parts(ty.clone(), 0, [].into())),
            Some(Kind::Set(_)) => data(Term::new(Head::Set, [])),
            Some(Kind::Map(_)) => data(Term::new(Head::Map, [])),
            Some(Kind::Tuple) if self.types.args(ty).is_empty() => Ok(unit()),
            Some(Kind::Tuple) => self.defaults(ty, 0, self.types.args(ty).len()),
            Some(Kind::Array) => {
                let Some(length) = self.array_length(ty) else {
                    return self.hole("the length of this array is not known");
                };
                let item = self.default_of(&self.types.arg(ty, 0))?;
                self.repeated(item, &Term::int(length), ty.clone())
            }
            Some(Kind::Adt(adt)) if self.program.adts[adt].derives("Default") => {
                let variants = &self.program.adts[adt].variants;
                let variant = variants.iter().position(|variant| variant.is_default).unwrap_or(0);
                self.defaults(ty, variant, variants[variant].fields.len())
            }
            Some(Kind::Adt(_)) if !self.exact_members(ty, "default").is_empty() => {
                self.call_member(ty, "default", Vec::new())
            }
            _ => Ok(opaque(ty.clone(), "a value of a type that the model cannot hold")),
        }
    }

    fn defaults(&mut self, ty: &Ty, variant: usize, count: usize) -> Flow<'a> {
        let parts = (0..count).map(|field| self.default_of(&self.field_type(ty, variant, field)));
        Ok(Value::Parts(ty.clone(), variant, parts.collect::<Flow<'a, _>>()?))
    }
}
