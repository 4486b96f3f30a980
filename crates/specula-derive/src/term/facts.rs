//! What is known on a path, which prunes the branches that it cannot take. It may always answer "unknown".

use super::{Head, Term};

/// Both ends count. The ends of `i128` stand for no limit.
pub(crate) type Interval = (i128, i128);

const ANY: Interval = (i128::MIN, i128::MAX);
/// No collection in memory is longer.
const SIZES: Interval = (0, i64::MAX as i128);
/// Intervals of larger terms are not worth the walk.
const MAX_SIZE: u32 = 200;

#[derive(Clone, Default)]
pub(crate) struct Facts {
    truths: Vec<Term>,
    falsehoods: Vec<Term>,
    intervals: Vec<(Term, Interval)>,
}

impl Facts {
    pub(crate) fn assume(&mut self, fact: &Term) {
        match fact.view() {
            (Head::And, parts) => return parts.iter().for_each(|part| self.assume(part)),
            (Head::Less, [low, high]) => self.order(low, high, 1),
            (Head::Equal, [one, other]) if other.as_int().is_some() => self.limit(one, self.interval(other)),
            (Head::Not, [inner]) => match inner.view() {
                (Head::Less, [high, low]) => self.order(low, high, 0),
                (Head::Equal, [one, other]) => match (self.interval(one), other.as_int()) {
                    ((low, high), Some(number)) if number == low => self.limit(one, (low + 1, high)),
                    ((low, high), Some(number)) if number == high => self.limit(one, (low, high - 1)),
                    _ => {}
                },
                _ => {}
            },
            _ => {}
        }
        self.truths.push(fact.clone());
        self.falsehoods.push(fact.not());
    }

    /// `low + gap <= high`.
    fn order(&mut self, low: &Term, high: &Term, gap: i128) {
        let (least, most) = (self.interval(low).0, self.interval(high).1);
        if most != ANY.1 {
            self.limit(low, (ANY.0, most.saturating_sub(gap)));
        }
        if least != ANY.0 {
            self.limit(high, (least.saturating_add(gap), ANY.1));
        }
    }

    pub(crate) fn limit(&mut self, term: &Term, (low, high): Interval) {
        match self.intervals.iter_mut().find(|(known, _)| known == term) {
            Some((_, known)) => *known = (known.0.max(low), known.1.min(high)),
            None if term.is_literal() => {}
            None => self.intervals.push((term.clone(), (low, high))),
        }
    }

    pub(crate) fn interval(&self, term: &Term) -> Interval {
        let (low, high) = if term.0.size < MAX_SIZE { self.by_shape(term).unwrap_or(ANY) } else { ANY };
        let known =
            self.intervals.iter().find(|(known, _)| known == term).map_or(ANY, |(_, interval)| *interval);
        (low.max(known.0), high.min(known.1))
    }

    fn by_shape(&self, term: &Term) -> Option<Interval> {
        let finite =
            |term: &Term| Some(self.interval(term)).filter(|(low, high)| *low != ANY.0 && *high != ANY.1);
        Some(match term.view() {
            (Head::Int(number), _) => (*number, *number),
            (Head::Call("Len" | "Cardinality"), _) => SIZES,
            (Head::If, [_, one, other]) => {
                let (one, other) = (self.interval(one), self.interval(other));
                (one.0.min(other.0), one.1.max(other.1))
            }
            (Head::Modulo, [_, modulus]) => (0, finite(modulus)?.1 - 1),
            (head, [one, other]) => {
                let ((a, b), (c, d)) = (finite(one)?, finite(other)?);
                match head {
                    Head::Add => (a.checked_add(c)?, b.checked_add(d)?),
                    Head::Subtract if self.holds(&one.less(other)) == Some(false) => {
                        (a.checked_sub(d)?.max(0), b.checked_sub(c)?)
                    }
                    Head::Subtract => (a.checked_sub(d)?, b.checked_sub(c)?),
                    Head::Multiply => {
                        let corners =
                            [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
                        (*corners.iter().min()?, *corners.iter().max()?)
                    }
                    Head::Divide if a >= 0 && c > 0 => (a / d.max(1), b / c),
                    Head::Power if a > 0 && c >= 0 => (1, b.checked_pow(d.try_into().ok()?)?),
                    Head::Call("Min") => (a.min(c), b.min(d)),
                    Head::Call("Max") => (a.max(c), b.max(d)),
                    Head::Call("BitAnd") if a >= 0 && c >= 0 => (0, b.min(d)),
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// What the facts say in so many words.
    fn holds(&self, condition: &Term) -> Option<bool> {
        let is_reversed =
            || matches!(condition.view(), (Head::Less, [low, high]) if self.truths.contains(&high.less(low)));
        if self.truths.contains(condition) {
            Some(true)
        } else {
            (self.falsehoods.contains(condition) || is_reversed()).then_some(false)
        }
    }

    fn decide(&self, condition: &Term) -> Option<bool> {
        self.holds(condition).or_else(|| match condition.view() {
            (Head::Less, [left, right]) => {
                let (one, other) = (self.interval(left), self.interval(right));
                if one.1 < other.0 { Some(true) } else { (one.0 >= other.1).then_some(false) }
            }
            (Head::Equal, [left, right]) => {
                let (one, other) = (self.interval(left), self.interval(right));
                let is_another = |fact: &Term| matches!(fact.view(), (Head::Equal, [same, value]) if same == left && value.is_literal());
                if one.1 < other.0 || other.1 < one.0 || (right.is_literal() && self.truths.iter().any(is_another)) {
                    Some(false)
                } else {
                    (one == other && one.0 == one.1).then_some(true)
                }
            }
            _ => None,
        })
    }

    /// The condition without the parts that are known.
    pub(crate) fn refine(&self, condition: &Term) -> Term {
        match (self.decide(condition), condition.view()) {
            (Some(truth), _) => Term::bool(truth),
            (_, (head @ (Head::Not | Head::And | Head::Or), parts)) if condition.0.size < MAX_SIZE => {
                Term::new(head.clone(), parts.iter().map(|part| self.refine(part)))
            }
            _ => condition.clone(),
        }
    }

    /// The branch of a conditional value that this path has taken, if that is known.
    pub(crate) fn resolve(&self, term: &Term) -> Term {
        let (Head::If, [condition, then, otherwise]) = term.view() else { return term.clone() };
        match self.refine(condition).as_bool() {
            Some(truth) => self.resolve(if truth { then } else { otherwise }),
            None => term.clone(),
        }
    }

    fn is_apart(&self, one: &Term, other: &Term) -> bool {
        [one.equals(other), other.equals(one)].iter().any(|same| self.decide(same) == Some(false))
    }

    /// The term, simplified throughout by what is known.
    pub(crate) fn simplify(&self, term: &Term) -> Term {
        term.rewritten(&mut |part| {
            let has = |set: &Term, item: &Term| self.refine(&item.is_in(set)).as_bool();
            let has_only = |set: &Term, items: &Term| match items.view() {
                (Head::Set, [item]) => has(set, item),
                _ => None,
            };
            match part.view() {
                _ if part.0.free != 0 => part,
                (Head::If, _) => self.resolve(&part),
                (Head::Index, [function, key]) => match function.view() {
                    (Head::Except | Head::Call("Put"), [inner, changed, _])
                        if self.is_apart(changed, key) =>
                    {
                        inner.at(key)
                    }
                    _ => part,
                },
                (Head::Union, [set, items]) if has_only(set, items) == Some(true) => set.clone(),
                (Head::Minus, [set, items]) if has_only(set, items) == Some(false) => set.clone(),
                (Head::Call("Without"), [map, keys]) if has_only(&map.domain(), keys) == Some(false) => {
                    map.clone()
                }
                (Head::Call("Put"), [map, key, value]) if has(&map.domain(), key) == Some(true) => {
                    map.except(key, value)
                }
                (Head::Less | Head::Equal | Head::In | Head::Bind(..) | Head::Call(_), _) => {
                    self.decide(&part).map_or(part.clone(), Term::bool)
                }
                _ => part,
            }
        })
    }
}
