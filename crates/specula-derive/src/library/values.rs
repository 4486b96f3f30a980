// The files of this folder say what the standard library does. The evaluator runs them; the compiler never sees
// them. They are Rust with these liberties:
// - `_` stands for any type, and `impl Any`, `impl Sequence<T>` and so on for a family of types (eval/members.rs).
// - `native::..` is built into the evaluator (eval/natives.rs).
// - The paths through a function are joined into one, unless it is `const`.
// - A function that returns `Lazy` is an iterator, and `yield`s its items.
// - `mem_take` is `std::mem::take`, and `parking_lot_Mutex` is `parking_lot::Mutex`.

trait Default {}
trait Clone {}
trait From {}
trait Into {}
trait Ord {}
trait PartialOrd {}
trait PartialEq {}
trait ToString {}
trait ToOwned {}
trait FromIterator {}
trait IntoIterator {}
trait Iterator {}
trait Add {}
trait Sub {}
trait Mul {}
trait TryFrom {}

impl Any {
    const fn default() -> Self { native::default::<Self>() }
    const fn from(value: _) -> Self { native::convert::<Self>(value) }
    const fn into<U>(self) -> U { native::convert::<U>(self) }
    const fn try_into<U>(self) -> Result<U, _> { if native::is_open::<U>() { Ok(native::convert::<U>(self)) } else { U::try_from(self) } }
    const fn clone(&mut self) -> Self { native::clone(self) }
    const fn to_owned(&mut self) -> Self { self.clone() }
    const fn clone_from(&mut self, other: &Self) { *self = other.clone() }
    const fn to_string(&self) -> String { native::text(self) }
    const fn as_ref(&self) -> Self { self }
    const fn as_mut(&mut self) -> _ { self }
    const fn borrow(&self) -> Self { self }
    const fn to_mut(&mut self) -> _ { self }
    const fn into_owned(self) -> Self { self }
    const fn eq(&self, other: _) -> bool { self == other }
    const fn ne(&self, other: _) -> bool { self != other }
    const fn lt(&self, other: _) -> bool { self < other }
    const fn le(&self, other: _) -> bool { self <= other }
    const fn gt(&self, other: _) -> bool { self > other }
    const fn ge(&self, other: _) -> bool { self >= other }
    fn cmp(&self, other: &Self) -> Ordering {
        if self < other { Ordering::Less } else if other < self { Ordering::Greater } else { Ordering::Equal }
    }
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { Some(self.cmp(other)) }
    fn max(self, other: Self) -> Self { if other < self { self } else { other } }
    fn min(self, other: Self) -> Self { if other < self { other } else { self } }
    fn clamp(self, low: Self, high: Self) -> Self {
        assert!(low <= high, "clamp with min > max");
        self.max(low).min(high)
    }
}

const fn drop(_value: _) {}
const fn mem_drop(_value: _) {}
const fn mem_replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    native::put(place, value);
    old
}
const fn mem_take<T>(place: &mut T) -> T { mem_replace(place, T::default()) }
const fn mem_swap<T>(one: &mut T, other: &mut T) {
    let first = *one;
    native::put(one, mem_replace(other, first));
}
const fn mem_discriminant(value: &_) -> isize { native::discriminant(value) }
const fn cmp_max<T>(one: T, other: T) -> T { one.max(other) }
const fn cmp_min<T>(one: T, other: T) -> T { one.min(other) }
fn is_at_most(one: _, other: _) -> bool { one.partial_cmp(&other).is_some_and(|order| order.is_le()) }
const fn convert_identity<T>(value: T) -> T { value }
const fn hint_spin_loop() {}
const fn thread_yield_now() {}

#[derive(Default)]
struct PhantomData;

// It always has a copy, so to ask which variant it is is a hole. `to_mut` and `into_owned` are the content's.
#[derive(Pointer, Transparent)]
struct Cow<T> { __: T }

impl<T> Cow<T> {
    const fn new(content: T) -> Self {
        if !native::is_plain::<T>() { native::hole("a `Cow` of a type with a cell, a destructor or a `Clone` of its own") }
        Cow { __: native::snapshot(content) }
    }
    const fn Borrowed(content: T) -> Self { Self::new(content) }
    const fn Owned(content: T) -> Self { Self::new(content) }
    const fn default() -> Self { Self::new(T::default()) }
}

// Only that there is one counts: to ask for its kind or its text is a hole.
struct io_Error;

impl io_Error {
    const fn new(_kind: _, _cause: _) -> Self { io_Error }
    const fn other(_cause: _) -> Self { io_Error }
}

impl bool {
    fn then<T>(self, make: _) -> Option<T> { if self { Some(make()) } else { None } }
    fn then_some<T>(self, value: T) -> Option<T> { if self { Some(value) } else { None } }
}

impl String {
    const fn new() -> String { "" }
    const fn as_str(&self) -> String { self }
    const fn is_empty(&self) -> bool { self == "" }
    const fn len(&self) -> usize { native::text_length(self) }
    const fn clear(&mut self) { *self = "" }
    const fn add(self, more: _) -> String { native::joined(self, more) }
    const fn push(&mut self, more: char) { *self = native::joined(self, more) }
    const fn push_str(&mut self, more: &str) { *self = native::joined(self, more) }
    const fn into_boxed_str(self) -> String { self }
    fn has_at(&self, part: String, at: usize) -> bool {
        let end = native::exact("add", at, part.len());
        part.is_empty() || (end <= self.len() && native::retyped::<String>(native::between(self, at, end)) == part)
    }
    const fn starts_with(&self, start: _) -> bool { self.has_at(start.to_string(), 0) }
    fn ends_with(&self, end: _) -> bool { self.has_at(end.to_string(), self.len().saturating_sub(end.to_string().len())) }
    fn contains(&self, part: _) -> bool { (0..=self.len()).any(|at| self.has_at(part.to_string(), at)) }
}

impl char {
    fn is_ascii_digit(&self) -> bool { matches!(self as u32, 48..=57) }
    fn is_ascii_uppercase(&self) -> bool { matches!(self as u32, 65..=90) }
    fn is_ascii_lowercase(&self) -> bool { matches!(self as u32, 97..=122) }
    fn is_ascii_alphabetic(&self) -> bool { self.is_ascii_uppercase() || self.is_ascii_lowercase() }
    fn is_ascii_alphanumeric(&self) -> bool { self.is_ascii_alphabetic() || self.is_ascii_digit() }
    fn to_digit(self, radix: u32) -> Option<u32> {
        let digit = match self as u32 { code @ 48..=57 => code - 48, code @ 65..=90 => code - 55, code @ 97..=122 => code - 87, _ => 36 };
        (digit < radix).then_some(digit)
    }
}

enum Ordering { Less = -1, Equal, Greater }

impl Ordering {
    fn is_lt(self) -> bool { self == Ordering::Less }
    fn is_le(self) -> bool { self != Ordering::Greater }
    fn is_gt(self) -> bool { self == Ordering::Greater }
    fn is_ge(self) -> bool { self != Ordering::Less }
    fn is_eq(self) -> bool { self == Ordering::Equal }
    fn is_ne(self) -> bool { self != Ordering::Equal }
    fn then(self, next: Ordering) -> Ordering { if self == Ordering::Equal { next } else { self } }
    fn then_with(self, next: _) -> Ordering { if self == Ordering::Equal { next() } else { self } }
    fn reverse(self) -> Ordering {
        match self {
            Ordering::Less => Ordering::Greater,
            Ordering::Greater => Ordering::Less,
            Ordering::Equal => Ordering::Equal,
        }
    }
}

#[derive(Default)]
struct Reverse<T>(T);

impl<T> Reverse<T> {
    fn cmp(&self, other: &Self) -> Ordering { other.0.cmp(&self.0) }
}

enum Poll<T> { Pending, Ready(T) }

impl<T> Poll<T> {
    fn is_ready(&self) -> bool { matches!(self, Poll::Ready(_)) }
    fn is_pending(&self) -> bool { matches!(self, Poll::Pending) }
}

#[derive(Default)]
enum Option<T> { None, Some(T) }

impl<T> Option<T> {
    fn is_some(&self) -> bool { matches!(self, Some(_)) }
    fn is_none(&self) -> bool { matches!(self, None) }
    fn is_some_and(self, test: _) -> bool { match self { Some(value) => test(value), None => false } }
    fn is_none_or(self, test: _) -> bool { match self { Some(value) => test(value), None => true } }
    fn as_ref(&self) -> Self { match self { Some(value) => Some(value), None => None } }
    fn as_mut(&mut self) -> Self { match self { Some(value) => Some(value), None => None } }
    const fn as_deref(&self) -> Self { self.as_ref() }
    const fn as_deref_mut(&mut self) -> Self { self.as_mut() }
    const fn copied(self) -> Self { native::snapshot(self) }
    fn cloned(self) -> Self { match self { Some(value) => Some(value.clone()), None => None } }
    const fn unwrap(self) -> T { self.expect("called `Option::unwrap()` on a `None` value") }
    const fn expect(self, message: _) -> T {
        native::check(self.is_some(), message);
        let Some(value) = self;
        value
    }
    fn unwrap_or(self, other: T) -> T { match self { Some(value) => value, None => other } }
    fn unwrap_or_else(self, other: _) -> T { match self { Some(value) => value, None => other() } }
    fn unwrap_or_default(self) -> T { match self { Some(value) => value, None => T::default() } }
    fn map<U>(self, change: _) -> Option<U> { match self { Some(value) => Some(change(value)), None => None } }
    fn map_or<U>(self, other: U, change: _) -> U { match self { Some(value) => change(value), None => other } }
    fn map_or_else<U>(self, other: _, change: _) -> U { match self { Some(value) => change(value), None => other() } }
    fn inspect(self, look: _) -> Self { if let Some(value) = &self { look(value); } self }
    fn ok_or<E>(self, error: E) -> Result<T, E> { match self { Some(value) => Ok(value), None => Err(error) } }
    fn ok_or_else<E>(self, error: _) -> Result<T, E> { match self { Some(value) => Ok(value), None => Err(error()) } }
    fn and<U>(self, other: Option<U>) -> Option<U> { if self.is_some() { other } else { None } }
    fn and_then<U>(self, next: _) -> Option<U> { match self { Some(value) => next(value), None => None } }
    fn filter(self, test: _) -> Self { match self { Some(value) => if test(&value) { Some(value) } else { None }, None => None } }
    fn or(self, other: Self) -> Self { if self.is_some() { self } else { other } }
    fn or_else(self, other: _) -> Self { if self.is_some() { self } else { other() } }
    fn xor(self, other: Self) -> Self { if self.is_none() { other } else if other.is_none() { self } else { None } }
    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> { Some((self?, other?)) }
    fn unzip<A, B>(self) -> (Option<A>, Option<B>) { (self.map(|both| both.0), self.map(|both| both.1)) }
    fn flatten(self) -> T { self? }
    fn transpose<U, E>(self) -> Result<Option<U>, E> { match self { Some(inner) => inner.map(Some), None => Ok(None) } }
    const fn take(&mut self) -> Self { mem_replace(self, None) }
    fn take_if(&mut self, test: _) -> Self { if self.as_mut().is_some_and(test) { self.take() } else { None } }
    const fn replace(&mut self, value: T) -> Self { mem_replace(self, Some(value)) }
    const fn insert(&mut self, value: T) -> &mut T { *self = Some(value); self.as_mut().unwrap() }
    fn get_or_insert(&mut self, value: T) -> &mut T { self.get_or_insert_with(|| value) }
    fn get_or_insert_default(&mut self) -> &mut T { self.get_or_insert_with(|| T::default()) }
    fn get_or_insert_with(&mut self, make: _) -> &mut T {
        if self.is_none() { *self = Some(make()); }
        let Some(value) = self;
        value
    }
    fn iter(&self) -> Lazy { if let Some(value) = self { yield value; } }
    fn iter_mut(&mut self) -> Lazy { if let Some(value) = self { yield value; } }
    fn into_iter(self) -> Lazy { if let Some(value) = self { yield value; } }
    fn from_iter(items: _) -> Self {
        let mut all = T::default();
        for item in items { all.add_item(item?); }
        Some(all)
    }
}

enum Result<T, E> { Ok(T), Err(E) }

impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool { matches!(self, Ok(_)) }
    fn is_err(&self) -> bool { matches!(self, Err(_)) }
    fn is_ok_and(self, test: _) -> bool { match self { Ok(value) => test(value), Err(_) => false } }
    fn is_err_and(self, test: _) -> bool { match self { Ok(_) => false, Err(error) => test(error) } }
    fn ok(self) -> Option<T> { match self { Ok(value) => Some(value), Err(_) => None } }
    fn err(self) -> Option<E> { match self { Ok(_) => None, Err(error) => Some(error) } }
    fn as_mut(&mut self) -> Self { match self { Ok(value) => Ok(value), Err(error) => Err(error) } }
    const fn copied(self) -> Self { native::snapshot(self) }
    fn cloned(self) -> Self { self.map(|value| value.clone()) }
    const fn unwrap(self) -> T { self.expect("called `Result::unwrap()` on an `Err` value") }
    const fn expect(self, message: _) -> T {
        native::check(self.is_ok(), message);
        let Ok(value) = self;
        value
    }
    const fn unwrap_err(self) -> E { self.err().expect("called `Result::unwrap_err()` on an `Ok` value") }
    const fn expect_err(self, message: _) -> E { self.err().expect(message) }
    fn inspect(self, look: _) -> Self { if let Ok(value) = &self { look(value); } self }
    fn inspect_err(self, look: _) -> Self { if let Err(error) = &self { look(error); } self }
    fn transpose<U>(self) -> Option<Result<U, E>> { match self { Ok(inner) => inner.map(Ok), Err(error) => Some(Err(error)) } }
    fn flatten(self) -> T { self? }
    fn iter(&self) -> Lazy { if let Ok(value) = self { yield value; } }
    fn unwrap_or(self, other: T) -> T { match self { Ok(value) => value, Err(_) => other } }
    fn unwrap_or_else(self, other: _) -> T { match self { Ok(value) => value, Err(error) => other(error) } }
    fn unwrap_or_default(self) -> T { match self { Ok(value) => value, Err(_) => T::default() } }
    fn map<U>(self, change: _) -> Result<U, E> { match self { Ok(value) => Ok(change(value)), Err(error) => Err(error) } }
    fn map_err<F>(self, change: _) -> Result<T, F> { match self { Ok(value) => Ok(value), Err(error) => Err(change(error)) } }
    fn map_or<U>(self, other: U, change: _) -> U { match self { Ok(value) => change(value), Err(_) => other } }
    fn map_or_else<U>(self, other: _, change: _) -> U { match self { Ok(value) => change(value), Err(error) => other(error) } }
    fn and<U>(self, other: Result<U, E>) -> Result<U, E> { match self { Ok(_) => other, Err(error) => Err(error) } }
    fn and_then<U>(self, next: _) -> Result<U, E> { match self { Ok(value) => next(value), Err(error) => Err(error) } }
    fn or<F>(self, other: Result<T, F>) -> Result<T, F> { match self { Ok(value) => Ok(value), Err(_) => other } }
    fn or_else<F>(self, other: _) -> Result<T, F> { match self { Ok(value) => Ok(value), Err(error) => other(error) } }
    fn into_iter(self) -> Lazy { if let Ok(value) = self { yield value; } }
    fn from_iter(items: _) -> Self {
        let mut all = T::default();
        for item in items { all.add_item(item?); }
        Ok(all)
    }
}
