//! Loops and iterators. One of known length is unrolled; any other is summarised.
//!
//! An iterator is a library function that yields, so every loop comes down to one over numbers or over a set.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use syn::{Block, Expr};

use super::blocks::{BREAK, CONTINUE};
use super::explore::Work;
use super::{Code, Flow, Frame, Jump, Machine, Role, Sink, Step, Value, unit};
use crate::program::address;
use crate::term::{Head, Term};
use crate::types::{Kind, Order, Ty, Width};

/// A loop of known length is unrolled up to this many rounds, or to the second while the driver sets up.
const UNROLLED: [i128; 2] = [8, 4096];
/// How many rounds that each take a step may fit into one turn.
const ROUNDS_IN_A_TURN: usize = 8;

/// What a loop runs over.
#[derive(Clone)]
pub(super) struct Source {
    /// A range, or any set.
    pub set: Term,
    /// `None` for a range.
    pub order: Option<Order>,
    pub is_backwards: bool,
    /// Is added to each element of a range. So an index counts from 0, and its position from 1.
    pub shift: i128,
    pub element: Ty,
}

impl<'a> Machine<'a> {
    fn with_labels(
        &mut self,
        kind: &str,
        label: Option<&syn::Label>,
        work: impl FnOnce(&mut Self) -> Flow<'a>,
    ) -> Flow<'a> {
        self.labelled(
            &[kind, &label.map_or(kind.to_owned(), |label| format!("{kind}{}", label.name.ident))],
            work,
        )
    }

    pub(super) fn for_loop(&mut self, it: &'a syn::ExprForLoop) -> Flow<'a> {
        let items = self.eval(&it.expr)?;
        self.blame(&it.for_token);
        let is_backwards = self.frame.sink.as_ref().is_some_and(|(_, is_backwards)| *is_backwards);
        self.with_labels(BREAK, it.label.as_ref(), |machine| {
            let frame = machine.frame.clone();
            let sink: Sink<'a> = Rc::new(move |machine, item| {
                let body = |machine: &mut Self| {
                    machine.bind_value(&it.pat, item).and_then(|()| machine.block(&it.body))
                };
                machine.in_frame(frame.clone(), |machine| {
                    machine.with_labels(CONTINUE, it.label.as_ref(), |machine| machine.scoped(body))
                })
            });
            machine.each(items, is_backwards, address(it), &sink)
        })
    }

    pub(super) fn each(
        &mut self,
        items: Value<'a>,
        is_backwards: bool,
        route: usize,
        sink: &Sink<'a>,
    ) -> Flow<'a> {
        if let Value::Code(code) = &items
            && let Code::Suspended(function, frame, args, is_reversed) = &**code
        {
            let frame = Frame { sink: Some((sink.clone(), is_backwards != *is_reversed)), ..frame.clone() };
            return self.enter(*function, frame, args.clone());
        }
        if let Some(letters) = self.letters(&items) {
            return self.each(letters, is_backwards, route, sink);
        }
        let items = if let unknown @ Value::Opaque(..) = self.snapshot(&items) { unknown } else { items };
        let ty = self.type_of(&items);
        match (self.types.kind(&ty), &items) {
            (_, Value::Opaque(..) | Value::Gone) => self.baffled(&items),
            (Some(Kind::Set(order)), _) => {
                let source = Source {
                    set: self.known(&items)?,
                    order: Some(order),
                    is_backwards,
                    shift: 0,
                    element: self.types.arg(&ty, 0),
                };
                self.over(&source, sink)
            }
            (Some(Kind::Adt(_)), _)
                if self.is_endless(&items)
                    || self.has_own_next(&ty)
                    || (self.is_iterator(&ty) && matches!(items, Value::Ref(_))) =>
            {
                let items = self.call_library("advancing", route, vec![items])?;
                self.each(items, is_backwards, route ^ 1, sink)
            }
            (Some(Kind::Adt(adt)), _) if self.program.adts[adt].is_library("Range") => {
                let source = self.numbers(&items, is_backwards)?;
                self.over(&source, sink)
            }
            (Some(Kind::Code), _) => self.baffled(&Value::Gone),
            _ => {
                let name = if matches!(items, Value::Ref(_)) && self.user_member(&ty, "into_iter").is_none() {
                    "iter_mut"
                } else {
                    "into_iter"
                };
                let place = self.temporary(items);
                let items =
                    self.call_method(&place, (name, super::Spelling::Implicit), &[], Vec::new(), route)?;
                self.each(items, is_backwards, route ^ 1, sink)
            }
        }
    }

    pub(super) fn numbers(&mut self, range: &Value<'a>, is_backwards: bool) -> Flow<'a, Source> {
        let (range, mut ends) = (self.snapshot(range), Vec::new());
        let element = self.types.arg(&self.type_of(&range), 0);
        for end in self.fields(&range).iter().take(2) {
            if self.is_variant(end, 1)?.as_bool() != Some(true) || self.width(&element).is_none() {
                return self.hole("a range that has no end, or that is not of integers");
            }
            ends.push(self.integer(&self.project(end, &Step::Part(1, 0)))?);
        }
        let is_closed = self.term(&self.project(&range, &Step::Part(0, 2)))?;
        let last = is_closed.select(&ends[1], &ends[1].offset(-1));
        let shift = -i128::from(ends[0].as_int() == Some(0) && is_closed.as_bool() == Some(false));
        Ok(Source {
            set: ends[0].offset(-shift).up_to(&last.offset(-shift)),
            order: None,
            is_backwards,
            shift,
            element,
        })
    }

    pub(super) fn item(&self, source: &Source, element: &Term) -> Value<'a> {
        let element = if source.shift == 0 { element.clone() } else { element.offset(source.shift) };
        self.data(element, source.element.clone())
    }

    /// The elements in order, if they are known and few.
    fn unrolled(&mut self, source: &Source) -> Option<Vec<Term>> {
        let most = UNROLLED[usize::from(self.scheduling.is_setting_up)];
        let is_numeric = source.order == Some(Order::Sorted) && self.width(&source.element).is_some();
        let mut elements = match source.set.view() {
            (Head::Range, [low, high]) => {
                let (low, high) = (low.as_int()?, high.as_int()?);
                (high - low < most).then(|| (low..=high).map(Term::int).collect())?
            }
            (Head::Set, items)
                if items.len() < 2
                    || (is_numeric && source.set.is_literal() && items.len() as i128 <= most) =>
            {
                items.to_vec()
            }
            _ => return None,
        };
        if source.is_backwards {
            elements.reverse();
        }
        Some(elements)
    }

    fn over(&mut self, source: &Source, sink: &Sink<'a>) -> Flow<'a> {
        // Inside another loop, each round meets a hash table's keys in the order that was picked ahead of it.
        if let Some(order) =
            self.picked_order(&source.set).filter(|_| source.order == Some(Order::Hashed) && self.level > 0)
        {
            let (element, sink) = (source.element.clone(), sink.clone());
            let positions = Source {
                set: Term::int(1).up_to(&order.length()),
                order: None,
                element: Kind::Int(Width::USIZE).ty(),
                ..source.clone()
            };
            let keys = source.set.clone();
            let sink: Sink<'a> = Rc::new(move |machine, position| {
                let key = order.at(&machine.term(&position)?);
                machine.state.facts.assume(&key.is_in(&keys));
                sink(machine, machine.data(key, element.clone()))
            });
            return self.over(&positions, &sink);
        }
        let Some(elements) = self.unrolled(source) else {
            return match self.summarise_for(source, &|machine, item| sink(machine, item).map(|_| unit()))? {
                true => Ok(unit()),
                false => self.step_through(source, sink),
            };
        };
        for (round, element) in elements.iter().enumerate() {
            // What is left to do is a part of the program counter.
            let mut rest = DefaultHasher::new();
            elements[round..].iter().take(UNROLLED[0] as usize).for_each(|element| element.hash(&mut rest));
            self.route.push(rest.finish() as usize);
            let flow = self.joined(&|machine| sink(machine, machine.item(source, element)).map(|_| unit()));
            self.route.pop();
            flow?;
        }
        Ok(unit())
    }

    /// A loop whose rounds take steps. What is left to do is a local of the actor's.
    fn step_through(&mut self, source: &Source, sink: &Sink<'a>) -> Flow<'a> {
        self.scoped(|machine| {
            let ty = Kind::Set(Order::Sorted).of([source.element.clone()]);
            let rest = machine.allocate("rest", Role::Mutable, Value::Data(source.set.clone(), ty.clone()));
            machine.state.live.push(rest.slot);
            machine
                .rounds(&|machine| {
                    let set = machine.term(&machine.read(&rest))?;
                    if machine.branch(&set.equals(&Term::new(Head::Set, [])))? {
                        return Err(Jump::To(usize::MAX, unit()));
                    }
                    let next = match source.order {
                        Some(Order::Hashed) => machine.pick("key", &set),
                        _ => machine.extreme(&set, &source.element, source.is_backwards)?,
                    };
                    machine.write(
                        &rest,
                        Value::Data(set.without(&Term::new(Head::Set, [next.clone()])), ty.clone()),
                    )?;
                    sink(machine, machine.item(source, &next))
                })
                .or_else(|jump| if let Jump::To(usize::MAX, value) = jump { Ok(value) } else { Err(jump) })
        })
    }

    /// Runs round after round, each with its own forks, until one jumps out or ends the turn.
    fn rounds(&mut self, round: Work<'_, 'a>) -> Flow<'a> {
        let mut count = 0;
        while count < ROUNDS_IN_A_TURN {
            let turn = self.state.turn.number;
            round(self)?;
            count = if self.state.turn.number == turn { count + 1 } else { 0 };
        }
        self.hole(format!(
            "this loop may take more than {ROUNDS_IN_A_TURN} rounds of steps while nobody else can move"
        ))
    }

    /// `while` and `loop`.
    pub(super) fn repeat(
        &mut self,
        label: Option<&'a syn::Label>,
        condition: Option<&'a Expr>,
        body: &'a Block,
    ) -> Flow<'a> {
        self.with_labels(BREAK, label, |machine| {
            let exit = machine.depth - 1;
            let round = |machine: &mut Self| {
                let work = |machine: &mut Self| match condition
                    .map_or(Ok(true), |condition| machine.condition(condition))?
                {
                    true => machine.block(body),
                    false => Err(Jump::To(exit, unit())),
                };
                machine.with_labels(CONTINUE, label, |machine| machine.scoped(work)).map(|_| unit())
            };
            machine.blame(condition.map_or(body, |condition| condition));
            for _ in 0..2 * UNROLLED[usize::from(machine.scheduling.is_setting_up)] {
                let Some(found) = machine.explore(&round)? else { return machine.rounds(&round) };
                let may_end =
                    |end: &super::End<'a>| matches!(end.flow, Err(Jump::To(target, _)) if target == exit);
                let may_leave = found
                    .ends
                    .iter()
                    .any(|end| if condition.is_some() { may_end(end) } else { end.flow.is_err() });
                if may_leave && found.ends.iter().any(|end| end.flow.is_ok()) {
                    break;
                }
                machine.go_on_with(machine.joining(found))?;
            }
            machine.summarise_while(&round)?;
            machine.rounds(&round)
        })
    }
}
