//! Functions for which a person has written a TLA+ operator.
//!
//! The operator takes the function's arguments, `self` first, and gives its result. Where some are `&mut`, it
//! gives a record of their new values by name, with the result as `result`.

use syn::{FnArg, Pat, ReturnType, Type};

use super::{Flow, Machine, Place, Step, Value, shown, unit};
use crate::Operator;
use crate::program::{Function, name_of};
use crate::term::{Head, Term};

impl<'a> Machine<'a> {
    /// The operator that stands for a function of the package.
    pub(super) fn operator_for(&self, function: &Function<'a>) -> Option<&'a Operator> {
        let indexed = self.program.indexed(function).filter(|_| !self.program.written.is_empty())?;
        self.program.written.get(&crate::written_name(indexed))
    }

    /// Stands in for the body of `function`, whose parameters are in scope.
    pub(super) fn written_body(&mut self, function: Function<'a>, operator: &Operator) -> Flow<'a> {
        let (mut terms, mut changed) = (Vec::new(), Vec::new());
        for input in &function.signature.inputs {
            let (name, ty) = match input {
                FnArg::Receiver(receiver) => ("self".to_owned(), &*receiver.ty),
                FnArg::Typed(typed) => match &*typed.pat {
                    Pat::Ident(binding) => (name_of(&binding.ident), &*typed.ty),
                    _ => return self.hole("each argument of a written function needs a name"),
                },
            };
            let place = self.referent(&Place::of(self.frame.names.find(&name).unwrap_or_default()));
            terms.push(self.term(&self.snapshot(&self.read(&place)))?);
            let is_mutable = matches!(ty, Type::Reference(reference) if reference.mutability.is_some());
            if is_mutable || self.is_interior(&self.type_of(&self.read(&place))) {
                changed.push((name, place));
            }
        }
        if let Some(when) = &operator.when
            && !self.branch(&Term::new(Head::Written(when.as_str().into()), terms.clone()))?
        {
            return self.returning(|machine| machine.block(function.body));
        }
        let outcome = Term::new(Head::Written(operator.name.as_str().into()), terms);
        for (name, place) in &changed {
            let new = Value::Data(outcome.field(name), self.type_of(&self.read(place)));
            self.write_by_fields(place, &new)?;
        }
        Ok(match &function.signature.output {
            ReturnType::Default => unit(),
            ReturnType::Type(_, ty) => {
                let ty = self.lower(ty);
                self.data(if changed.is_empty() { outcome } else { outcome.field("result") }, ty)
            }
        })
    }

    /// Keeps a struct laid open, since its fields may be variables.
    fn write_by_fields(&mut self, place: &Place, new: &Value<'a>) -> Flow<'a, ()> {
        match self.read(place) {
            Value::Opaque(..) => Ok(()),
            Value::Parts(ty, _, parts) if self.adt_of(&ty).is_some_and(|adt| !adt.is_enum) => {
                (0..parts.len()).try_for_each(|field| {
                    self.write_by_fields(&place.field(field), &self.project(new, &Step::Part(0, field)))
                })
            }
            _ => self.write(place, new.clone()),
        }
    }

    /// A call of another crate's function. It needs an operator, by the path as the call writes it.
    pub(super) fn foreign_call(&mut self, path: &'a syn::ExprPath, args: &[Value<'a>]) -> Flow<'a> {
        let name = shown(path);
        let Some(operator) = self.program.written.get(&name) else {
            return self
                .hole(format!("`{name}` is not in this package, and the model has no description of it"));
        };
        let terms = args.iter().map(|arg| self.term(arg)).collect::<Flow<'a, Vec<_>>>()?;
        if let Some(when) = &operator.when
            && !self.branch(&Term::new(Head::Written(when.as_str().into()), terms.clone()))?
        {
            return self.hole(format!("the model describes `{name}` only where `{when}` holds"));
        }
        Ok(Value::Data(
            Term::new(Head::Written(operator.name.as_str().into()), terms),
            self.open_type(path, 9),
        ))
    }
}
