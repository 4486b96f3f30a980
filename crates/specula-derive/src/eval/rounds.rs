//! One round of a loop on symbolic values, and the usual shapes of what it carries to the next.

use super::loops::Source;
use super::{End, Place, Stopped};
use crate::term::{Facts, Head, Level, Name, Term};
use crate::types::Ty;

#[derive(Clone)]
pub(super) struct Carried {
    pub place: Place,
    pub name: Name,
    pub ty: Ty,
    pub initial: Term,
    /// Its value at the start of a round.
    pub variable: Term,
    pub next: Term,
    pub form: Option<Form>,
}

/// How a carried value follows from the items alone.
#[derive(Clone)]
pub(super) enum Form {
    /// It grows by this much with each.
    Sum(Term),
    /// Where the condition holds, the item's term is added to it, or taken from it, by this operator.
    Gathered(Head, Term, Term),
    /// Each item is a key, whose entry becomes this.
    Pointwise(Term),
}

pub(super) struct Round<'a> {
    /// The item's. The next one is for the carried values together, and each has one of its own after that.
    pub level: Level,
    pub carried: Vec<Carried>,
    pub goes_on: Term,
    pub exits: Vec<End<'a>>,
    /// Each with the condition under which a round stops so.
    pub stops: Vec<(Term, Stopped)>,
}

impl Round<'_> {
    fn substitute(&mut self, variable: &Term, value: &Term, facts: &Facts) {
        let change = |term: &mut Term| *term = facts.refine(&term.replace(variable, value));
        self.carried.iter_mut().for_each(|carried| change(&mut carried.next));
        self.stops.iter_mut().for_each(|(when, _)| change(when));
        self.stops.retain(|(when, _)| when.as_bool() != Some(false));
        change(&mut self.goes_on);
    }

    pub(super) fn is_independent(&self, term: &Term) -> bool {
        (0..self.carried.len()).all(|at| !term.mentions(self.level + 2 + at as Level))
    }

    /// Finds the forms. A counter of rounds and a collection that is changed key by key become terms of the item.
    pub(super) fn recognise(&mut self, source: &Source, facts: &Facts) {
        let item = Term::bound(self.level);
        for at in 0..self.carried.len() {
            let Carried { variable, initial, next, .. } = self.carried[at].clone();
            if let (None, (Head::Range, [low, high]), Some(step)) =
                (source.order, source.set.view(), next.minus(&variable).as_int())
            {
                let rounds = if source.is_backwards { high.minus(&item) } else { item.minus(low) };
                self.substitute(&variable, &initial.plus(&rounds.times(&Term::int(step))), facts);
                self.carried[at].form = Some(Form::Sum(Term::int(step)));
            }
        }
        for at in 0..self.carried.len() {
            let Carried { variable, initial, next, form: None, .. } = self.carried[at].clone() else {
                continue;
            };
            let Some(entry) = entry_of(&next, &variable, &item) else { continue };
            let local = |term: &Term| {
                let parts = [
                    (variable.at(&item), initial.at(&item)),
                    (variable.length(), initial.length()),
                    (variable.domain(), initial.domain()),
                ];
                !parts
                    .iter()
                    .fold(term.clone(), |term, (old, new)| term.replace(old, new))
                    .contains(&variable)
            };
            let others = self
                .carried
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != at)
                .map(|(_, carried)| &carried.next);
            if others.chain([&entry, &self.goes_on]).all(local) {
                self.substitute(&variable, &initial, facts);
                self.carried[at].form = Some(Form::Pointwise(entry.replace(&variable, &initial)));
            }
        }
        for at in 0..self.carried.len() {
            let Carried { variable, next, form, .. } = self.carried[at].clone();
            let form = match form {
                Some(Form::Pointwise(_)) => Some(Form::Pointwise(
                    entry_of(&next, &self.carried[at].initial, &item).unwrap_or(next.at(&item)),
                )),
                known => known
                    .or_else(|| increment(&next, &variable).map(Form::Sum))
                    .or_else(|| gathered(&next, &variable)),
            };
            self.carried[at].form = form.filter(|form| match form {
                Form::Sum(term) | Form::Pointwise(term) => self.is_independent(term),
                Form::Gathered(_, when, term) => self.is_independent(when) && self.is_independent(term),
            });
        }
    }
}

/// The new entry at `key`, if that is all that `next` changes of `old`.
fn entry_of(next: &Term, old: &Term, key: &Term) -> Option<Term> {
    match next.view() {
        _ if next == old => Some(old.at(key)),
        (Head::Except, [base, changed, entry]) if changed == key && entry_of(base, old, key).is_some() => {
            Some(entry.clone())
        }
        (Head::If, [when, one, other]) => {
            Some(when.select(&entry_of(one, old, key)?, &entry_of(other, old, key)?))
        }
        _ => None,
    }
}

fn increment(next: &Term, old: &Term) -> Option<Term> {
    match next.view() {
        _ if next == old => Some(Term::int(0)),
        (Head::Add, [base, more]) => Some(increment(base, old)?.plus(more)),
        (Head::If, [when, one, other]) => Some(when.select(&increment(one, old)?, &increment(other, old)?)),
        _ => None,
    }
}

fn gathered(next: &Term, old: &Term) -> Option<Form> {
    let always = |head: &Head, term: Term| Some(Form::Gathered(head.clone(), Term::bool(true), term));
    match next.view() {
        (head @ (Head::Union | Head::Minus), [base, items]) if base == old => match items.view() {
            (Head::Set, [item]) => always(head, item.clone()),
            _ => None,
        },
        (Head::Call("Append"), [base, item]) if base == old => always(&Head::Concat, item.clone()),
        (head @ (Head::And | Head::Or), parts) if parts.contains(old) => {
            let rest = Term::new(head.clone(), parts.iter().filter(|part| *part != old).cloned());
            // Only what stands before it is sure to be defined.
            (parts.last() == Some(old)).then(|| always(head, rest))?
        }
        (Head::If, [when, one, other]) => {
            let (when, changed) =
                if other == old { (when.clone(), one) } else { (one == old).then(|| (when.not(), other))? };
            let Form::Gathered(head, inner, term) = gathered(changed, old)? else { return None };
            Some(Form::Gathered(head, when.and(&inner), term))
        }
        _ => None,
    }
}

/// The carried values as one: a record, or the only one itself.
pub(super) struct Together<'r, 'a>(pub &'r Round<'a>);

impl Together<'_, '_> {
    pub(super) fn name(&self) -> &str {
        if let [only] = self.0.carried.as_slice() { &only.name } else { "state" }
    }

    pub(super) fn pack(&self, part: impl Fn(&Carried) -> &Term) -> Term {
        match self.0.carried.as_slice() {
            [only] => part(only).clone(),
            all => Term::record(all.iter().map(|carried| (carried.name.clone(), part(carried).clone()))),
        }
    }

    pub(super) fn unpack(&self, whole: &Term, carried: &Carried) -> Term {
        if self.0.carried.len() == 1 { whole.clone() } else { whole.field(&carried.name) }
    }

    /// The term, over the one variable for all carried values.
    pub(super) fn over_one(&self, term: &Term) -> Term {
        let whole = Term::bound(self.0.level + 1);
        self.0.carried.iter().fold(term.clone(), |term, carried| {
            term.replace(&carried.variable, &self.unpack(&whole, carried))
        })
    }
}
