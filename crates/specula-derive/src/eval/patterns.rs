//! Patterns: first the formula that says whether one fits, then its bindings.

use syn::{Expr, Pat};

use super::calls::Named;
use super::{Flow, Machine, Place, Role, Step, Value, shown};
use crate::program::name_of;
use crate::term::{Head, Term};
use crate::types::Kind;

/// One level of a pattern, against the place that it is matched with.
struct Shape<'a> {
    test: Term,
    inner: Vec<(&'a Pat, Place)>,
    /// A reference was passed on the way, so the bindings inside are references.
    passes_reference: bool,
}

impl<'a> Machine<'a> {
    pub(super) fn try_bind(&mut self, pattern: &'a Pat, subject: &Place) -> Flow<'a, bool> {
        self.blame(pattern);
        let test = self.test(pattern, subject)?;
        let fits = self.branch(&test)?;
        if fits {
            self.bind(pattern, subject)?;
        }
        Ok(fits)
    }

    /// Binds a pattern that is known to fit.
    pub(super) fn bind(&mut self, pattern: &'a Pat, subject: &Place) -> Flow<'a, ()> {
        self.bind_as(pattern, subject, false)
    }

    pub(super) fn bind_value(&mut self, pattern: &'a Pat, value: Value<'a>) -> Flow<'a, ()> {
        let subject = self.temporary(value);
        self.bind(pattern, &subject)
    }

    fn test(&mut self, pattern: &'a Pat, subject: &Place) -> Flow<'a, Term> {
        if let Pat::Or(it) = pattern {
            let cases = it.cases.iter().map(|case| self.test(case, subject)).collect::<Flow<'a, Vec<_>>>()?;
            return Ok(Term::new(Head::Or, cases));
        }
        let Shape { mut test, inner, .. } = self.shape(pattern, subject)?;
        for (pattern, place) in inner {
            if self.state.facts.refine(&test).as_bool() != Some(false) {
                test = test.and(&self.test(pattern, &place)?);
            }
        }
        Ok(test)
    }

    fn bind_as(&mut self, pattern: &'a Pat, subject: &Place, by_reference: bool) -> Flow<'a, ()> {
        match pattern {
            Pat::Ident(it) if !is_constant(it) => {
                if let Some((_, inner)) = &it.subpat {
                    self.bind_as(inner, subject, by_reference)?;
                }
                let value = match (it.by_ref.is_some(), it.mutability.is_some()) {
                    (true, false) => self.borrow(subject),
                    (true, true) => Value::Ref(subject.clone()),
                    (false, false) if by_reference => Value::Ref(subject.clone()),
                    (false, true) => self.take(subject).and_then(|value| self.advanceable(value, it))?,
                    (false, false) => self.take(subject)?,
                };
                self.declare(
                    &name_of(&it.ident),
                    if it.mutability.is_some() { Role::Mutable } else { Role::Fixed },
                    value,
                );
                Ok(())
            }
            Pat::Or(it) if binds(pattern) => {
                for (at, case) in it.cases.iter().enumerate() {
                    let test = self.test(case, subject)?;
                    if at + 1 == it.cases.len() || self.branch(&test)? {
                        return self.bind_as(case, subject, by_reference);
                    }
                }
                Ok(())
            }
            Pat::Or(_) => Ok(()),
            _ => {
                let shape = self.shape(pattern, subject)?;
                if self.state.facts.refine(&shape.test).as_bool().is_none() {
                    self.state.facts.assume(&shape.test);
                }
                let by_reference =
                    (by_reference || shape.passes_reference) && !matches!(pattern, Pat::Reference(_));
                shape.inner.iter().try_for_each(|(pattern, place)| self.bind_as(pattern, place, by_reference))
            }
        }
    }

    fn shape(&mut self, pattern: &'a Pat, written: &Place) -> Flow<'a, Shape<'a>> {
        let through = |inner: Option<&'a Pat>, place: &Place| {
            Ok(Shape {
                test: Term::bool(true),
                inner: Vec::from_iter(inner.map(|inner| (inner, place.clone()))),
                passes_reference: false,
            })
        };
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => return through(None, written),
            Pat::Ident(it) if !is_constant(it) => {
                return through(it.subpat.as_ref().map(|(_, inner)| &**inner), written);
            }
            Pat::Paren(it) => return through(Some(&it.pat), written),
            Pat::Reference(it) => return through(Some(&it.pat), &self.referent(written)),
            Pat::Type(it) => {
                let ty = self.lower(&it.ty);
                self.expect(&self.read(written), &ty);
                return through(Some(&it.pat), written);
            }
            _ => {}
        }
        let place = self.referent(written);
        let (test, inner) = self.structure_of(pattern, &place)?;
        Ok(Shape { test, inner, passes_reference: place != *written })
    }

    fn structure_of(&mut self, pattern: &'a Pat, place: &Place) -> Flow<'a, (Term, Vec<(&'a Pat, Place)>)> {
        let subject = self.read(place);
        if let Pat::Tuple(it) = pattern
            && !it.elems.iter().any(|element| matches!(element, Pat::Rest(_)))
        {
            let elements: Vec<_> = it.elems.iter().map(|element| self.open_type(element, 4)).collect();
            self.expect(&subject, &Kind::Tuple.of(elements));
        }
        let positional = |patterns: Vec<&'a Pat>, variant: usize, count: usize| {
            let rest =
                patterns.iter().position(|pattern| matches!(pattern, Pat::Rest(_))).unwrap_or(usize::MAX);
            let field = |at: usize| if at > rest { count + at - patterns.len() } else { at };
            patterns
                .iter()
                .enumerate()
                .map(|(at, pattern)| (*pattern, place.then(Step::Part(variant, field(at)))))
                .collect()
        };
        Ok(match pattern {
            Pat::Tuple(it) => (
                Term::bool(true),
                positional(it.elems.iter().collect(), 0, self.types.args(&self.type_of(&subject)).len()),
            ),
            Pat::TupleStruct(it) => {
                let (variant, declared) = self.variant_of(&it.path, &subject)?;
                (
                    self.is_variant(&subject, variant)?,
                    positional(it.elems.iter().collect(), variant, declared.fields.len()),
                )
            }
            Pat::Struct(it) => {
                let (variant, declared) = self.variant_of(&it.path, &subject)?;
                let field = |field: &'a syn::FieldPat| {
                    Some((&*field.pat, place.then(Step::Part(variant, declared.position(&field.member)?))))
                };
                (self.is_variant(&subject, variant)?, it.fields.iter().filter_map(field).collect())
            }
            Pat::Slice(it) => self.slice_of(it, place)?,
            Pat::Range(it) => {
                let mut test = Term::bool(true);
                if let Some(start) = &it.start {
                    let start = self.end_of_range(start, &subject)?;
                    test = self.less(&subject, &start)?.not();
                }
                if let Some(end) = &it.end {
                    let end = self.end_of_range(end, &subject)?;
                    let is_closed = matches!(it.limits, syn::RangeLimits::Closed(_));
                    test = test.and(&if is_closed {
                        self.less(&end, &subject)?.not()
                    } else {
                        self.less(&subject, &end)?
                    });
                }
                (test, Vec::new())
            }
            _ => (self.is_value(pattern, &subject)?, Vec::new()),
        })
    }

    fn end_of_range(&mut self, end: &'a Expr, subject: &Value<'a>) -> Flow<'a> {
        let end = self.eval(end)?;
        self.expect(&end, &self.type_of(subject));
        Ok(end)
    }

    fn is_value(&mut self, pattern: &'a Pat, subject: &Value<'a>) -> Flow<'a, Term> {
        let value = match pattern {
            Pat::Lit(it) => Some(self.literal(&it.lit)?),
            Pat::Path(it) => self.constant_value(it.qself.as_ref(), &it.path)?,
            Pat::Ident(it) => match self
                .program
                .expansion(it, || syn::parse2(quote::ToTokens::to_token_stream(&it.ident)).ok())
            {
                Some(Expr::Path(path)) => self.constant_value(None, &path.path)?,
                _ => None,
            },
            _ => None,
        };
        let Some(value) = value else {
            return self.hole(format!("the pattern `{}` is not supported", shown(pattern)));
        };
        self.expect(subject, &self.type_of(&value));
        match &value {
            Value::Parts(ty, variant, parts) if parts.is_empty() && self.adt_of(ty).is_some() => {
                self.is_variant(subject, *variant)
            }
            _ => self.equal(subject, &value),
        }
    }

    fn variant_of(
        &mut self,
        path: &syn::Path,
        subject: &Value<'a>,
    ) -> Flow<'a, (usize, &'a crate::program::Variant<'a>)> {
        if let Named::Constructor(ty, variant) = self.named(None, path)
            && let Some(adt) = self.adt_of(&ty)
        {
            self.expect(subject, &ty);
            return Ok((variant, &adt.variants[variant]));
        }
        self.hole(format!("`{}` is not a type of this package", shown(path)))
    }

    fn slice_of(
        &mut self,
        pattern: &'a syn::PatSlice,
        place: &Place,
    ) -> Flow<'a, (Term, Vec<(&'a Pat, Place)>)> {
        let is_rest = |pattern: &Pat| match pattern {
            Pat::Ident(it) => it.subpat.as_ref().is_some_and(|(_, inner)| matches!(**inner, Pat::Rest(_))),
            other => matches!(other, Pat::Rest(_)),
        };
        let (subject, count) = (self.read(place), pattern.elems.len() as i128);
        let (length, rest) =
            (self.length(&subject)?, pattern.elems.iter().position(is_rest).map(|at| at as i128));
        let mut inner = Vec::new();
        for (at, element) in (0..).zip(&pattern.elems) {
            let from_the_back = length.offset(at + 1 - count);
            inner.push((
                element,
                match rest {
                    Some(rest) if at == rest => place.then(Step::Slice(Term::int(at), from_the_back)),
                    Some(rest) if at > rest => place.then(Step::Key(from_the_back)),
                    _ => place.then(Step::Key(Term::int(at + 1))),
                },
            ));
        }
        Ok((
            if rest.is_some() {
                Term::int(count - 1).at_most(&length)
            } else {
                length.equals(&Term::int(count))
            },
            inner,
        ))
    }
}

pub(super) fn binds(pattern: &Pat) -> bool {
    struct Bindings<'a>(Vec<&'a syn::PatIdent>);
    impl<'a> syn::visit::Visit<'a> for Bindings<'a> {
        fn visit_pat_ident(&mut self, binding: &'a syn::PatIdent) {
            self.0.push(binding);
        }
    }
    let mut bindings = Bindings(Vec::new());
    syn::visit::Visit::visit_pat(&mut bindings, pattern);
    bindings.0.into_iter().any(|binding| !is_constant(binding))
}

/// Whether a lone name, such as `None`, is a value and not a new binding.
fn is_constant(binding: &syn::PatIdent) -> bool {
    name_of(&binding.ident).starts_with(char::is_uppercase)
}
