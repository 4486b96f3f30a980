//! Emits expressions that yield values.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use specula_tla::Span;

use super::code::{Access, Code, Place};
use super::machine::{Cell, Machine};
use super::{Emitter, operators};
use crate::compile::ir::{Argument, Binary, Binding, Expr, Lifetime, Op, Slot, Thunk, Update, Variable};
use crate::native::{Caller, Host, Native};
use crate::value::{ChoiceOrder, Field, Name, hash};
use crate::{Error, Located, Result, Value};

pub(super) type Values = SmallVec<[Value; 8]>;

pub(super) fn run_all(codes: &[Code], machine: &mut Machine<'_>) -> Result<Values> {
    let mut values = Values::with_capacity(codes.len());
    for code in codes {
        values.push(code.run(machine)?);
    }
    Ok(values)
}

#[inline(always)]
fn push_all(codes: &[Code], machine: &mut Machine<'_>) -> Result<()> {
    codes.iter().try_for_each(|code| code.run(machine).map(|part| machine.push(part)))
}

impl Emitter {
    pub(crate) fn value(&mut self, expr: &Expr) -> Code {
        let (code, checks_stack) =
            self.nested(|this| this.remembered_value(expr, |this| this.uncached(expr)));
        let code = if checks_stack {
            Code::at(code.place.clone(), move |m| crate::with_stack(|| code.run(m)))
        } else {
            code
        };
        let remembers_itself = matches!(expr.op, Op::Const(_) | Op::Fail(_) | Op::Shared(..) | Op::Thunk(_));
        if expr.facts.is_constant() && !remembers_itself { cached(Arc::default(), code) } else { code }
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Vec<Code> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn uncached(&mut self, expr: &Expr) -> Code {
        let span = expr.span;
        match &expr.op {
            Op::Const(value) => {
                let value = value.clone().pinned();
                Code::at(Place::Const(value.clone()), move |_| Ok(value.clone()))
            }
            Op::Fail(error) => {
                let error = error.clone();
                Code::new(move |_| Err(error.clone()))
            }
            Op::Local(slot) => local(*slot, span),
            Op::Var(variable) => self::variable(variable, span),
            Op::Thunk(thunk) => thunk.code.get_or_init(|| self.thunk(thunk)).clone(),
            Op::Shared(cell, seed, body) => shared(cell.clone(), *seed, self.uncached(body)),
            Op::Let(slots, body) => {
                let (slots, body) = (slots.clone(), self.value(body));
                Code::new(move |m| {
                    forget(m, &slots);
                    body.run(m)
                })
            }
            Op::Call(index, args) => self.call(*index, args, span),
            Op::If(condition, then, otherwise) => {
                let (condition, then, otherwise) =
                    (self.test(condition), self.value(then), self.value(otherwise));
                Code::new(move |m| if condition.run(m)? { &then } else { &otherwise }.run(m))
            }
            Op::Domain(function) => self.unary(Value::domain, function, span),
            Op::Unary(operator, operand) => self.unary(*operator, operand, span),
            Op::Field(record, name) => field(self.value(record), *name, span),
            Op::Binary(Binary::Apply, function, key) => apply(self.value(function), self.value(key), span),
            Op::Binary(Binary::Add, a, b) => self.binary(operators::add, a, b, span),
            Op::Binary(Binary::Subtract, a, b) => self.binary(operators::subtract, a, b, span),
            Op::Binary(Binary::Interval, a, b) => self.binary(Value::interval, a, b, span),
            Op::Binary(Binary::Other(operator), a, b) => self.binary(*operator, a, b, span),
            Op::Bind(Binding::Choose, binder, body) => self.choose(binder, body, span),
            Op::Bind(Binding::Filter, binder, body) => {
                self.filter(binder, body, span, expr.facts.is_constant())
            }
            Op::Bind(Binding::Function, binder, body) => self.function(binder, body),
            Op::Bind(Binding::At, binder, body) => self.at(binder, body),
            Op::Image { binders, body, listed } => self.image(binders, body, *listed, span),
            Op::Set(elements) => {
                let elements = self.values(elements);
                Code::new(move |m| m.build(|m| push_all(&elements, m), operators::set_of).at(span))
            }
            Op::Tuple(items) => {
                let items = self.values(items);
                Code::new(move |m| m.build(|m| push_all(&items, m), operators::tuple_of))
            }
            Op::Record(shape, fields) => {
                let (shape, fields) = (shape.clone(), self.values(fields));
                Code::new(move |m| {
                    m.build(|m| push_all(&fields, m), |parts, start| Ok(shape.build(parts.drain(start..))))
                })
            }
            Op::Except(function, update) => self.except(function, update, span),
            Op::Native(native, arguments) => self.native(native, arguments, span),
            Op::Special(special, args) => self.special(*special, args, span),
            Op::Not(_) | Op::And(_) | Op::Or(_) | Op::Binary(..) | Op::Bind(..) | Op::Satisfiable(..) => {
                let test = self.predicate(expr, true);
                Code::new(move |m| test.run(m).map(Value::bool))
            }
        }
    }

    fn unary(&mut self, operator: fn(&Value) -> Result<Value>, operand: &Expr, span: Span) -> Code {
        let operand = self.value(operand);
        Code::new(move |m| operand.with(m, operator).at(span))
    }

    fn binary(
        &mut self,
        operator: impl Fn(&Value, &Value) -> Result<Value> + Send + Sync + 'static,
        a: &Expr,
        b: &Expr,
        span: Span,
    ) -> Code {
        let (a, b) = (self.value(a), self.value(b));
        Code::new(move |m| a.with_both(&b, m, &operator).at(span))
    }

    fn thunk(&mut self, thunk: &Thunk) -> Code {
        let (slot, body) = (thunk.slot, self.within(None, |this| this.value(&thunk.expr)));
        if thunk.expr.facts.is_constant() {
            return body;
        }
        let force = move |m: &mut Machine<'_>| {
            let value = crate::with_stack(|| body.run(m))?;
            m.set(slot, value.clone());
            Ok(value)
        };
        match thunk.lifetime {
            Lifetime::Scope => Code::at(Place::Slot(slot), force),
            lifetime => Code::at(Place::Stamped(slot, lifetime), move |m| {
                let value = force(m)?;
                m.set(slot + 1, Value::int(m.stamp(lifetime)));
                Ok(value)
            }),
        }
    }

    fn except(&mut self, function: &Expr, update: &Update, span: Span) -> Code {
        let function = self.value(function);
        let change =
            Change { path: self.values(&update.path), old: update.old, value: self.value(&update.value) };
        Code::new(move |m| {
            let function = function.run(m)?;
            change.apply(function, &change.path, m).at(span)
        })
    }

    fn native(&mut self, native: &'static Native, arguments: &[Argument], span: Span) -> Code {
        let arguments: Vec<_> =
            arguments.iter().map(|argument| (argument.params.clone(), self.value(&argument.body))).collect();
        Code::new(move |m| {
            let (mut values, mut failures) = (Values::new(), Vec::new());
            for (params, body) in &arguments {
                values.push(match if params.is_empty() { body.run(m) } else { Ok(Value::FALSE) } {
                    Err(error) if error.kind() == crate::ErrorKind::Model && native.is_pure() => {
                        failures.push((values.len(), error));
                        Value::FALSE
                    }
                    value => value?,
                });
            }
            let caller = &mut NativeCaller { machine: m, arguments: &arguments };
            native.call(&values, &failures, caller).at(span)
        })
    }
}

#[inline]
pub(super) fn forget(machine: &mut Machine<'_>, slots: &[Slot]) {
    for &slot in slots {
        machine.clear(slot);
    }
}

/// Racing workers may each compute a constant; they get the same value.
fn cached(cell: Arc<OnceLock<Value>>, body: Code) -> Code {
    Code::at(Place::Cell(cell.clone()), move |m| {
        let value = body.run(m)?;
        Ok(cell.get_or_init(|| value.pinned()).clone())
    })
}

fn shared(cell: Arc<OnceLock<Value>>, seed: u64, body: Code) -> Code {
    let seeded = Code::new(move |m| {
        let own = fastrand::Rng::with_seed(hash::combine(m.host().seed, Value::from(seed).content_hash()));
        let outer = m.random.replace(own);
        let value = body.run(m);
        m.random = outer;
        value
    });
    cached(cell, seeded)
}

fn local(slot: Slot, span: Span) -> Code {
    Code::at(Place::Slot(slot), move |m| match m.cell(slot) {
        Cell::Failed(error) => Err(error.clone()),
        _ => Err(Error::model("this name has no value here").at(span)),
    })
}

fn variable(variable: &Variable, span: Span) -> Code {
    let Variable { slot, bank, name } = variable.clone();
    Code::at(Place::Slot(slot), move |m| {
        let message = match (bank, m.get(0)) {
            (0, _) => format!("the variable `{name}` has no value in a constant expression"),
            (1, None) => format!("`{name}` is read before the initial predicate gives it a value"),
            _ => format!("`{name}'` is read before the action gives it a value"),
        };
        Err(Error::model(message).at(span))
    })
}

fn field(record: Code, name: Name, span: Span) -> Code {
    let field = Field::new(name);
    Code::at(record.place.then(Access::Field(field.clone())), move |m| {
        let read = |record: &Value| match field.of(record) {
            Some(value) => Ok(value.clone()),
            None if record.is_symbolic() => record.apply(&name.into()),
            None => Err(Error::model(format!("{} has no field `{}`", record.brief(), name.as_str()))),
        };
        record.with(m, read).at(span)
    })
}

fn apply(function: Code, key: Code, span: Span) -> Code {
    Code::at(function.place.then(Access::Key(key.place.clone())), move |m| {
        function.with_both(&key, m, Value::apply).at(span)
    })
}

/// One `![a][b] = value`.
struct Change {
    path: Vec<Code>,
    old: Option<Slot>,
    value: Code,
}

impl Change {
    fn apply(&self, old: Value, path: &[Code], machine: &mut Machine<'_>) -> Result<Value> {
        if let [key, rest @ ..] = path {
            let key = key.run(machine)?;
            return old.into_updated(&key, |inner| self.apply(inner.clone(), rest, machine));
        }
        if let Some(slot) = self.old {
            machine.set(slot, old);
        }
        self.value.run(machine).map(operators::settled)
    }
}

struct NativeCaller<'a, 'p> {
    machine: &'a mut Machine<'p>,
    arguments: &'a [(Vec<Slot>, Code)],
}

impl Caller for NativeCaller<'_, '_> {
    fn apply(&mut self, parameter: usize, arguments: &[Value]) -> Result<Value> {
        let (params, body) = &self.arguments[parameter];
        for (&slot, value) in params.iter().zip(arguments) {
            self.machine.set(slot, value.clone());
        }
        self.machine.tick()?;
        body.run(self.machine)
    }

    fn host(&self) -> &Host {
        self.machine.host()
    }

    fn order(&self) -> &ChoiceOrder {
        self.machine.order()
    }

    fn random(&mut self) -> &mut fastrand::Rng {
        self.machine.generator()
    }
}
