//! The rules by which a term is simplified when it is built. Each keeps the value wherever the term has one.

use std::cmp::Ordering;

use super::{Binder, Head, Level, Term};

/// Rules that copy or walk their operands apply only below this size.
const SMALL: u32 = 80;
/// The longest literal range that is written out where its elements are needed.
const SHORT_RANGE: i128 = 64;

pub(super) fn rewrite(head: &Head, args: &[Term]) -> Option<Term> {
    let is_strict = !matches!(head, Head::If | Head::And | Head::Or | Head::Bind(..) | Head::Lambda(..));
    if is_strict && args.iter().any(|arg| *arg.head() == Head::Undefined) {
        return Some(Term::leaf(Head::Undefined));
    }
    match (head, args) {
        (Head::Not, [inner]) => not(inner),
        (Head::And | Head::Or, _) => Some(junction(head, args)),
        (Head::If, [condition, then, otherwise]) => conditional(condition, then, otherwise),
        (Head::Equal, [left, right]) => equal(left, right),
        (Head::Less, [left, right]) => less(left, right),
        (
            Head::Add | Head::Subtract | Head::Multiply | Head::Divide | Head::Modulo | Head::Power,
            [left, right],
        ) => arithmetic(head, left, right),
        (Head::Set, _) => Some(set(args.to_vec())),
        (Head::Map, _) => Some(map(args)),
        (Head::In, [item, set]) => member(item, set),
        (Head::Union | Head::Minus | Head::Intersect | Head::Subset, [left, right]) => {
            set_algebra(head, left, right)
        }
        (Head::Concat, [left, right]) => concat(left, right),
        (Head::Domain, [function]) => domain(function),
        (Head::Index, [function, key]) => index(function, key),
        (Head::Except, [function, key, value]) => except(function, key, value),
        (Head::Field(name), [record]) => field(record, name),
        (Head::With(name), [record, value]) => with(record, name, value),
        (Head::Call(operator), _) => call(operator, args),
        (Head::Bind(binder, level, _), [set, body]) => bind(*binder, *level, set, body),
        _ => None,
    }
}

fn not(inner: &Term) -> Option<Term> {
    let is_small = inner.0.size < SMALL;
    Some(match inner.view() {
        (Head::Bool(truth), _) => Term::bool(!truth),
        (Head::Not, [positive]) => positive.clone(),
        (Head::And, parts) if is_small => Term::new(Head::Or, parts.iter().map(Term::not)),
        (Head::Or, parts) if is_small => Term::new(Head::And, parts.iter().map(Term::not)),
        (Head::Bind(Binder::Exists, level, name), [set, body]) => {
            Term::bind(Binder::All, *level, name, set, &body.not())
        }
        (Head::Bind(Binder::All, level, name), [set, body]) => {
            Term::bind(Binder::Exists, *level, name, set, &body.not())
        }
        _ => return None,
    })
}

fn junction(head: &Head, args: &[Term]) -> Term {
    let (neutral, dual) = if *head == Head::And { (true, Head::Or) } else { (false, Head::And) };
    let (mut parts, mut opposites) = (Vec::new(), Vec::new());
    let mut waiting: Vec<_> = args.iter().rev().cloned().collect();
    while let Some(mut part) = waiting.pop() {
        if *part.head() == dual && !opposites.is_empty() {
            if part.args().iter().any(|inner| parts.contains(inner)) {
                continue;
            }
            part = Term::new(
                dual.clone(),
                part.args().iter().filter(|inner| !opposites.contains(*inner)).cloned(),
            );
        }
        if part.head() == head {
            waiting.extend(part.args().iter().rev().cloned());
        } else if part.as_bool() == Some(!neutral) || opposites.contains(&part) {
            return Term::bool(!neutral);
        } else if part.as_bool().is_none() && *part.head() != Head::Undefined && !parts.contains(&part) {
            opposites.extend((part.0.size < SMALL && *part.head() != dual).then(|| part.not()));
            parts.push(part);
        }
    }
    match parts.len() {
        0 => Term::bool(neutral),
        1 => parts.remove(0),
        _ => Term::raw(head.clone(), parts),
    }
}

fn conditional(condition: &Term, then: &Term, otherwise: &Term) -> Option<Term> {
    Some(match (condition.view(), then.view(), otherwise.view()) {
        ((Head::Bool(true), _), ..) | (.., (Head::Undefined, _)) => then.clone(),
        ((Head::Bool(false), _), ..) | (_, (Head::Undefined, _), _) => otherwise.clone(),
        _ if then == otherwise => then.clone(),
        (_, (Head::Bool(true), _), _) => condition.or(otherwise),
        (_, (Head::Bool(false), _), _) => condition.not().and(otherwise),
        (.., (Head::Bool(true), _)) => condition.not().or(then),
        (.., (Head::Bool(false), _)) => condition.and(then),
        ((Head::Not, [positive]), ..) => positive.select(otherwise, then),
        (_, (Head::If, [inner, first, _]), _) if inner == condition => condition.select(first, otherwise),
        (.., (Head::If, [inner, _, second])) if inner == condition => condition.select(then, second),
        (_, (Head::If, [inner, first, second]), _) if second == otherwise => {
            condition.and(inner).select(first, second)
        }
        (.., (Head::If, [inner, first, second])) if first == then => {
            condition.or(inner).select(first, second)
        }
        _ => return None,
    })
}

/// Moves an operation into the branches of a conditional, if a branch is such that it will simplify there.
fn into_branches(term: &Term, gains: fn(&Term) -> bool, apply: impl Fn(&Term) -> Term) -> Option<Term> {
    let (Head::If, [condition, then, otherwise]) = term.view() else { return None };
    let is_promising =
        |branch: &Term| gains(branch) || (*branch.head() == Head::If && branch.args()[1..].iter().any(gains));
    (is_promising(then) || is_promising(otherwise)).then(|| condition.select(&apply(then), &apply(otherwise)))
}

fn equal(left: &Term, right: &Term) -> Option<Term> {
    let pairwise =
        || Term::new(Head::And, left.args().iter().zip(right.args()).map(|(one, other)| one.equals(other)));
    Some(match (left.view(), right.view()) {
        _ if left == right => Term::bool(true),
        _ if left.is_literal() && right.is_literal() => Term::bool(false),
        _ if left.is_literal() => right.equals(left),
        ((Head::Range, [low, high]), (Head::Set, [])) => high.less(low),
        (_, (Head::Bool(truth), _)) => {
            if *truth {
                left.clone()
            } else {
                left.not()
            }
        }
        ((Head::Record(one), _), (Head::Record(other), _)) => {
            if one == other {
                pairwise()
            } else {
                Term::bool(false)
            }
        }
        ((Head::Seq, one), (Head::Seq, other)) => {
            if one.len() == other.len() {
                pairwise()
            } else {
                Term::bool(false)
            }
        }
        (_, (Head::Int(number), _)) if split_offset(left).1 != 0 => {
            let (base, offset) = split_offset(left);
            base.equals(&Term::int(number.checked_sub(offset)?))
        }
        _ if right.is_literal() => {
            return into_branches(left, Term::is_literal, |branch| branch.equals(right));
        }
        _ => return None,
    })
}

/// A term as something plus a number that is written out.
fn split_offset(term: &Term) -> (&Term, i128) {
    match term.view() {
        (Head::Add, [base, offset]) if matches!(offset.0.head, Head::Int(_)) => {
            (base, offset.as_int().unwrap_or(0))
        }
        _ => (term, 0),
    }
}

fn less(left: &Term, right: &Term) -> Option<Term> {
    let ((low, below), (high, above)) = (split_offset(left), split_offset(right));
    Some(match (left.as_int(), right.as_int()) {
        (Some(one), Some(other)) => Term::bool(one < other),
        _ if low == high => Term::bool(below < above),
        (_, Some(limit)) if below != 0 && matches!(right.0.head, Head::Int(_)) => {
            low.less(&Term::int(limit.checked_sub(below)?))
        }
        (Some(limit), _) if above != 0 && matches!(left.0.head, Head::Int(_)) => {
            Term::int(limit.checked_sub(above)?).less(high)
        }
        _ if above == below + 1 && (above == 0 || below == 0) => low.at_most(high),
        _ => return None,
    })
}

fn arithmetic(head: &Head, left: &Term, right: &Term) -> Option<Term> {
    let (base, offset) = split_offset(left);
    Some(match (head, left.as_int(), right.as_int()) {
        (_, Some(one), Some(other)) => Term::int(match head {
            Head::Add => one.checked_add(other)?,
            Head::Subtract => one.checked_sub(other)?,
            Head::Multiply => one.checked_mul(other)?,
            Head::Divide => one.checked_div_euclid(other)?,
            Head::Modulo => one.checked_rem_euclid(other)?,
            _ => one.checked_pow(other.try_into().ok()?)?,
        }),
        (Head::Add | Head::Subtract, _, Some(0)) | (Head::Multiply | Head::Divide, _, Some(1)) => {
            left.clone()
        }
        (Head::Add, Some(0), _) | (Head::Multiply, Some(1), _) => right.clone(),
        (Head::Multiply, Some(0), _) | (Head::Multiply, _, Some(0)) => Term::int(0),
        (Head::Add, Some(_), _) => right.plus(left),
        (Head::Add, _, Some(more)) if offset != 0 => base.offset(offset.checked_add(more)?),
        (Head::Subtract, _, Some(fewer)) if matches!(right.0.head, Head::Int(_)) => {
            left.offset(fewer.checked_neg()?)
        }
        (Head::Subtract, ..) if base == right => Term::int(offset),
        _ => return None,
    })
}

/// Any fixed order of literals, in which numbers and strings read naturally.
fn literal_order(one: &Term, other: &Term) -> Ordering {
    match (one.head(), other.head()) {
        (Head::Int(one), Head::Int(other)) => one.cmp(other),
        (Head::Str(one), Head::Str(other)) => one.cmp(other),
        _ => one.0.hash.cmp(&other.0.hash),
    }
}

fn set(mut items: Vec<Term>) -> Term {
    if items.iter().all(Term::is_literal) {
        items.sort_by(literal_order);
    }
    items.dedup();
    Term::raw(Head::Set, items)
}

/// Of two entries with one key, the first counts.
fn map(args: &[Term]) -> Term {
    let mut entries: Vec<_> = args.chunks(2).collect();
    entries.sort_by(|one, other| literal_order(&one[0], &other[0]));
    entries.dedup_by(|one, other| one[0] == other[0]);
    Term::raw(Head::Map, entries.concat())
}

/// The elements of a set that is known outright.
fn elements(set: &Term) -> Option<Vec<Term>> {
    match set.view() {
        (Head::Set, items) if set.is_literal() => Some(items.to_vec()),
        (Head::Range, [low, high]) => {
            let (low, high) = (low.as_int()?, high.as_int()?);
            (high - low < SHORT_RANGE).then(|| (low..=high).map(Term::int).collect())
        }
        _ => None,
    }
}

fn member(item: &Term, set: &Term) -> Option<Term> {
    Some(match set.view() {
        (Head::Set, items) if items.contains(item) => Term::bool(true),
        (Head::Set, items) if items.len() < 2 || (item.is_literal() && set.is_literal()) => {
            Term::new(Head::Or, items.iter().map(|each| item.equals(each)))
        }
        (Head::Range, [low, high]) => low.at_most(item).and(&item.at_most(high)),
        (Head::Union, [one, other]) if *other.head() == Head::Set => item.is_in(other).or(&item.is_in(one)),
        (Head::Minus, [one, other]) if *other.head() == Head::Set => {
            item.is_in(other).not().and(&item.is_in(one))
        }
        _ => return None,
    })
}

fn set_algebra(head: &Head, left: &Term, right: &Term) -> Option<Term> {
    let is_empty = |set: &Term| set.view() == (&Head::Set, &[]);
    Some(match (head, elements(left).zip(elements(right))) {
        (Head::Union, Some((one, other))) => set([one, other].concat()),
        (Head::Subset, Some((one, other))) => Term::bool(one.iter().all(|item| other.contains(item))),
        (_, Some((one, other))) => {
            set(one.into_iter().filter(|item| other.contains(item) == (*head == Head::Intersect)).collect())
        }
        (Head::Union | Head::Minus, _) if is_empty(right) => left.clone(),
        (Head::Union, _) if is_empty(left) => right.clone(),
        (Head::Minus | Head::Intersect, _) if is_empty(left) => left.clone(),
        _ => return None,
    })
}

fn concat(left: &Term, right: &Term) -> Option<Term> {
    Some(match (left.view(), right.view()) {
        ((Head::Seq, one), (Head::Seq, other)) => Term::new(Head::Seq, [one, other].concat()),
        ((Head::Str(one), _), (Head::Str(other), _)) => Term::string(&format!("{one}{other}")),
        ((Head::Str(text), _), _) if text.is_empty() => right.clone(),
        (_, (Head::Str(text), _)) if text.is_empty() => left.clone(),
        ((Head::Seq, []), _) => right.clone(),
        (_, (Head::Seq, [])) => left.clone(),
        (_, (Head::Seq, [last])) => Term::call("Append", [left, last]),
        _ => return None,
    })
}

fn domain(function: &Term) -> Option<Term> {
    Some(match function.view() {
        (Head::Map, entries) => set(entries.iter().step_by(2).cloned().collect()),
        (Head::Except, [inner, ..]) => inner.domain(),
        (Head::Call("Put"), [inner, key, _]) => inner.domain().union(&set(vec![key.clone()])),
        (Head::Call("Without"), [inner, keys]) => inner.domain().without(keys),
        (Head::Bind(Binder::Function, ..), [keys, _]) => keys.clone(),
        _ => return None,
    })
}

/// Where a literal key's value stands among the operands of a sequence or a map that is written out.
fn position(function: &Term, key: &Term) -> Option<Option<usize>> {
    match function.view() {
        (Head::Seq, items) => Some(usize::try_from(key.as_int()? - 1).ok().filter(|at| *at < items.len())),
        (Head::Map, entries) if key.is_literal() => {
            Some(entries.iter().step_by(2).position(|each| each == key).map(|at| 2 * at + 1))
        }
        _ => None,
    }
}

fn index(function: &Term, key: &Term) -> Option<Term> {
    if let Some(found) = position(function, key) {
        return Some(found.map_or(Term::leaf(Head::Undefined), |at| function.args()[at].clone()));
    }
    match function.view() {
        (Head::Except | Head::Call("Put"), [inner, changed, value]) => {
            Some(if changed.equals(key).as_bool()? { value.clone() } else { inner.at(key) })
        }
        (Head::Call("Without"), [inner, _]) => Some(inner.at(key)),
        (Head::Call("Counting"), [low, _]) => Some(low.plus(key).offset(-1)),
        (Head::Map, entries @ [_, first, ..]) if entries.chunks(2).all(|entry| entry[1] == *first) => {
            Some(first.clone())
        }
        (Head::Map, entries @ [_, ..]) if entries.chunks(2).all(|entry| entry[0] == entry[1]) => {
            Some(key.clone())
        }
        (Head::Call("Append"), [inner, last]) if *key == inner.length().offset(1) => Some(last.clone()),
        (Head::Bind(Binder::Function, level, _), [_, body]) if body.0.size < SMALL => {
            Some(body.replace(&Term::bound(*level), key))
        }
        _ => None,
    }
}

fn except(function: &Term, key: &Term, value: &Term) -> Option<Term> {
    if let Some(at) = position(function, key).flatten() {
        let mut args = function.args().to_vec();
        args[at] = value.clone();
        return Some(Term::raw(function.head().clone(), args));
    }
    match function.view() {
        _ if *value == function.at(key) => Some(function.clone()),
        (Head::If, [_, then, otherwise]) if value.is_literal() && function.0.size < 10 * SMALL => {
            Some(then.except(key, value)).filter(|changed| *changed == otherwise.except(key, value))
        }
        (Head::Except | Head::Call("Put"), [inner, changed, _]) if changed == key => {
            Some(Term::new(function.head().clone(), [inner.clone(), key.clone(), value.clone()]))
        }
        _ => None,
    }
}

fn field(record: &Term, name: &str) -> Option<Term> {
    match record.view() {
        (Head::Record(names), values) => {
            let found = names.iter().position(|each| &**each == name);
            Some(found.map_or(Term::leaf(Head::Undefined), |at| values[at].clone()))
        }
        (Head::With(changed), [inner, value]) => {
            Some(if &**changed == name { value.clone() } else { inner.field(name) })
        }
        _ => into_branches(
            record,
            |branch| matches!(branch.head(), Head::Record(_) | Head::With(_)),
            |branch| branch.field(name),
        ),
    }
}

fn with(record: &Term, name: &str, value: &Term) -> Option<Term> {
    match record.view() {
        (Head::Record(names), values) => {
            let mut values = values.to_vec();
            values[names.iter().position(|each| &**each == name)?] = value.clone();
            Some(Term::raw(record.head().clone(), values))
        }
        (Head::With(changed), [inner, _]) if &**changed == name => {
            Some(Term::new(record.head().clone(), [inner.clone(), value.clone()]))
        }
        _ => (*value == record.field(name)).then(|| record.clone()),
    }
}

fn call(operator: &str, args: &[Term]) -> Option<Term> {
    let count = |count: usize| Term::int(count as i128);
    let numbers = || args.iter().map(Term::as_int).collect::<Option<Vec<_>>>();
    let first = args.first()?;
    Some(match (operator, first.view(), &args[1..]) {
        ("Len", (Head::Seq, items), _) => count(items.len()),
        ("Len", (Head::Str(text), _), _) => count(text.len()),
        ("Len", (Head::Except, [inner, ..]), _) => inner.length(),
        ("Len", (Head::Call("Append"), [inner, _]), _) => inner.length().offset(1),
        ("Len", (Head::Call("Tail"), [inner]), _) => inner.length().offset(-1),
        ("Len", (Head::Call("Counting"), [low, high]), _)
            if low.as_int() == Some(1) && *high.head() == Head::Call("Len") =>
        {
            high.clone()
        }
        ("Append", (Head::Seq, items), [last]) => Term::new(Head::Seq, items.iter().chain([last]).cloned()),
        ("SubSeq", (Head::Seq, items), [from, to]) if from.is_literal() && to.is_literal() => {
            let range = usize::try_from(from.as_int()? - 1).ok()?..usize::try_from(to.as_int()?).ok()?;
            Term::new(Head::Seq, items.get(range)?.to_vec())
        }
        ("SubSeq", _, [from, to]) if *to == first.length() && from.as_int() == Some(1) => first.clone(),
        ("SubSeq", _, [from, to]) if *to == first.length() && from.as_int() == Some(2) => {
            Term::call("Tail", [first])
        }
        ("SubSeq", _, [from, to]) if to.less(from).as_bool() == Some(true) => Term::new(Head::Seq, []),
        ("Elements", (Head::Seq, items), _) => set(items.to_vec()),
        ("Cardinality", ..) => count(elements(first)?.len()),
        ("Least", ..) => elements(first)?.first()?.clone(),
        ("Greatest", ..) => elements(first)?.last()?.clone(),
        ("Put", (Head::Map, entries), [key, value]) if key.is_literal() => {
            map(&[&[key.clone(), value.clone()], entries].concat())
        }
        ("Put", (Head::Call("Put"), [inner, changed, _]), [key, value]) if changed == key => {
            Term::call("Put", [inner, key, value])
        }
        ("Without", _, [keys]) if keys.view() == (&Head::Set, &[]) => first.clone(),
        ("Without", (Head::Map, entries), [keys]) => {
            let keys = elements(keys)?;
            map(&entries.chunks(2).filter(|entry| !keys.contains(&entry[0])).collect::<Vec<_>>().concat())
        }
        ("ToString", ..) => Term::string(&first.as_int()?.to_string()),
        ("Min", ..) => Term::int(numbers()?.into_iter().min()?),
        ("Max", ..) => Term::int(numbers()?.into_iter().max()?),
        ("BitAnd", ..) => Term::int(numbers()?.into_iter().reduce(|one, other| one & other)?),
        ("BitOr", ..) => Term::int(numbers()?.into_iter().reduce(|one, other| one | other)?),
        ("BitXor", ..) => Term::int(numbers()?.into_iter().reduce(|one, other| one ^ other)?),
        ("Quotient", ..) => Term::int(first.as_int()?.checked_div(args[1].as_int()?)?),
        ("Remainder", ..) => Term::int(first.as_int()?.checked_rem(args[1].as_int()?)?),
        ("StringBefore", ..) => Term::bool(first.as_str()? < args[1].as_str()?),
        _ => return None,
    })
}

fn bind(binder: Binder, level: Level, set: &Term, body: &Term) -> Option<Term> {
    let variable = Term::bound(level);
    Some(match (binder, body.as_bool()) {
        (Binder::All, Some(true)) | (Binder::Exists, Some(false)) => body.clone(),
        (Binder::All | Binder::Exists, Some(_)) => {
            let is_empty = match set.view() {
                (Head::Range, [low, high]) => high.less(low),
                _ => set.equals(&Term::new(Head::Set, [])),
            };
            if binder == Binder::All { is_empty } else { is_empty.not() }
        }
        (Binder::Filter, Some(true)) => set.clone(),
        (Binder::Filter, Some(false)) => Term::new(Head::Set, []),
        (Binder::Image, _) if *body == variable => set.clone(),
        (Binder::Function, _) => match (set.view(), body.view()) {
            ((Head::Range, [low, high]), (Head::Index, [items, key]))
                if *key == variable && low.as_int() == Some(1) && *high == items.length() =>
            {
                items.clone()
            }
            _ => return None,
        },
        _ => return None,
    })
}
