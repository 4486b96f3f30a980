//! Formatted strings, as far as they are made of `{}` on strings, integers and `bool`.

use syn::Macro;

use super::{Flow, Machine, Place, Value, opaque};
use crate::term::Term;
use crate::types::Kind;

impl<'a> Machine<'a> {
    fn displayed(&self, value: &Value<'a>) -> Option<Term> {
        let term = self.encode(&self.snapshot(value)).ok()?;
        match self.types.peek(&self.type_of(value)) {
            Some(Kind::Str | Kind::Char) => Some(term),
            Some(Kind::Bool) => Some(term.select(&Term::string("true"), &Term::string("false"))),
            Some(Kind::Int(_)) => Some(Term::call("ToString", [&term])),
            _ => self.types.is_open_integer(&self.type_of(value)).then(|| Term::call("ToString", [&term])),
        }
    }

    /// `to_string`.
    pub(super) fn display(&self, value: &Value<'a>) -> Value<'a> {
        text(self.displayed(value))
    }

    /// `format!`, of which `arguments` is the tuple.
    pub(super) fn format(&mut self, call: &Macro, arguments: &'a syn::Expr) -> Flow<'a> {
        let arguments = self.eval(arguments)?;
        let is_named = |argument: &syn::Expr| matches!(argument, syn::Expr::Assign(_));
        let is_plain = super::macros::arguments(call).is_some_and(|all| !all.iter().any(is_named));
        Ok(text(is_plain.then(|| self.filled(&self.fields(&arguments))).flatten()))
    }

    fn filled(&self, arguments: &[Value<'a>]) -> Option<Term> {
        let mut values = arguments.iter().cloned();
        let template = self.encode(&values.next()?).ok()?;
        let mut parts =
            template.as_str().filter(|text| !text.contains("{{") && !text.contains("}}"))?.split('{');
        let start = Term::string(parts.next()?);
        parts.try_fold(start, |so_far, part| {
            let (name, rest) = part.split_once('}')?;
            let value = match name {
                "" => values.next()?,
                name => self.read(&Place::of(self.frame.names.find(name)?)),
            };
            Some(so_far.concat(&self.displayed(&value)?).concat(&Term::string(rest)))
        })
    }
}

fn text<'a>(term: Option<Term>) -> Value<'a> {
    term.map_or_else(
        || opaque(Kind::Str.ty(), "a formatted string"),
        |term| Value::Data(term, Kind::Str.ty()),
    )
}
