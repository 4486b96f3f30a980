//! What an iterator would do if it ran, iterators that are advanced by hand, and the order of hash tables.

use std::rc::Rc;

use super::explore::{Explored, Work};
use super::{Code, Condition, Flow, Jump, Machine, Sink, Step, Stop, Value, boolean, unit};
use crate::program::address;
use crate::term::{Binder, Head, Level, Term, level_above};
use crate::types::Kind;

impl<'a> Machine<'a> {
    /// Why paths through `work` stop, or `None` if one of them changes something.
    fn rehearse(&mut self, work: Work<'_, 'a>) -> Flow<'a, Option<Vec<Stop>>> {
        let found =
            self.explore(work)?.filter(|found| !found.ends.iter().any(|end| self.differs_from(&end.state)));
        Ok(found.map(|found| found.stops.into_iter().map(|stopped| stopped.cause).collect()))
    }

    /// Whether all items can be computed ahead of their use without anybody noticing.
    fn is_listable(&mut self, items: &Value<'a>, route: usize) -> Flow<'a, bool> {
        let stops = self.rehearse(&|machine| machine.call_library("cursor", route, vec![items.clone()]))?;
        Ok(stops.is_some_and(|stops| stops.is_empty()))
    }

    /// Whether the items are references to places, and the iterator can run more than once.
    fn lends(&mut self, items: &Value<'a>, route: usize) -> Flow<'a, bool> {
        let finds: Sink<'a> =
            Rc::new(|_, item| if item.refers() { Err(Jump::To(usize::MAX, unit())) } else { Ok(unit()) });
        let found = self.explore(&|machine| machine.each(items.clone(), false, route, &finds))?;
        if !found.is_some_and(|found| found.ends.iter().any(|end| end.flow.is_err())) {
            return Ok(false);
        }
        let ignores: Sink<'a> = Rc::new(|_, _| Ok(unit()));
        Ok(self.rehearse(&|machine| machine.each(items.clone(), false, route, &ignores))?.is_some())
    }

    pub(super) fn iterator_native(
        &mut self,
        name: &str,
        args: &[Value<'a>],
        route: usize,
    ) -> Flow<'a, Option<Value<'a>>> {
        let [given] = args else { return Ok(None) };
        let items = if let code @ Value::Code(_) = self.read_through(given) { code } else { given.clone() };
        let answer = match name {
            "is_listable" => self.is_listable(&items, route)?,
            "lends" => self.lends(&items, route)?,
            "is_known_empty" => self.length(&items)?.as_int() == Some(0),
            "is_endless" => self.is_endless(&items),
            _ => return Ok(None),
        };
        Ok(Some(boolean(Term::bool(answer))))
    }

    /// The order in which this path has met these keys of a hash table.
    pub(super) fn picked_order(&self, keys: &Term) -> Option<Term> {
        let orders = Term::call("Orders", [keys]);
        self.state.conditions.iter().find_map(|condition| match condition {
            Condition::Picks(name, same) if *same == orders => Some(Term::argument(name)),
            _ => None,
        })
    }

    /// The keys of a hash table whose order matters to the round at `level`, and that are the same in each round.
    pub(super) fn unordered_table(&self, level: Level, round: &Explored<'a>) -> Option<Term> {
        let going = round.ends.iter().filter(|end| end.flow.is_ok()).map(|end| &end.state.conditions);
        let paths = going.chain(round.stops.iter().map(|stopped| &stopped.conditions));
        let first_picks = paths.filter_map(|path| {
            path[self.state.conditions.len()..].iter().find_map(|condition| match condition {
                Condition::Picks(name, set) => Some((name, set)),
                Condition::Holds(_) => None,
            })
        });
        let tables = first_picks.filter_map(|(name, set)| {
            let keys = match set.view() {
                (Head::Call("Orders"), [keys]) => keys,
                _ if name.starts_with("key") => set,
                _ => return None,
            };
            Some(if let (Head::Bind(Binder::Filter, ..), [all, _]) = keys.view() { all } else { keys })
        });
        tables
            .into_iter()
            .find(|keys| level_above([*keys]) <= level && self.picked_order(keys).is_none())
            .cloned()
    }

    /// The items of a range such as `'a'..='c'`.
    pub(super) fn letters(&self, range: &Value<'a>) -> Option<Value<'a>> {
        self.adt_of(&self.type_of(range)).filter(|adt| adt.is_library("Range"))?;
        let parts = self.fields(range);
        let end = |at: usize| {
            self.encode(&self.project(&parts[at], &Step::Part(1, 0))).ok()?.as_str()?.chars().next()
        };
        let (first, limit, is_closed) = (end(0)?, end(1)?, self.encode(&parts[2]).ok()?.as_bool()?);
        let letters = (first..limit).chain((is_closed && first <= limit).then_some(limit));
        let letters = letters.map(|letter| Value::Data(Term::string(&letter.to_string()), Kind::Char.ty()));
        Some(Value::Parts(Kind::Vec.of([Kind::Char.ty()]), 0, letters.collect()))
    }

    /// Whether it is a range such as `1..`.
    pub(super) fn is_endless(&self, items: &Value<'a>) -> bool {
        self.adt_of(&self.type_of(items)).is_some_and(|adt| adt.is_library("Range"))
            && matches!(self.fields(&self.snapshot(items))[1], Value::Parts(_, 0, _))
    }

    /// The value for a `mut` binding. An iterator becomes the list of its items, from which they can be taken one
    /// by one. One that cannot stays as it is, and can be used once.
    pub(super) fn advanceable(&mut self, value: Value<'a>, binding: &syn::PatIdent) -> Flow<'a> {
        let is_lazy = matches!(&value, Value::Code(code) if matches!(**code, Code::Suspended(..)));
        if is_lazy && !self.in_library() && self.is_listable(&value, address(binding))? {
            return self.call_library("cursor", address(binding), vec![value]);
        }
        Ok(value)
    }
}
