// In an iterator that is run from the back, each `for` runs from the back.

fn each_of(items: _) -> Lazy { for item in items { yield item; } }
fn iter_once(item: _) -> Lazy { yield item; }
fn iter_empty() -> Lazy {}
fn iter_repeat_n(item: _, count: usize) -> Lazy { for _ in 0..count { yield item.clone(); } }
fn iter_repeat(item: _) -> Lazy { loop { yield item.clone(); } }
fn iter_repeat_with(make: _) -> Lazy { loop { yield make(); } }
fn iter_from_fn(next: _) -> Lazy { while let Some(item) = next() { yield item; } }
const fn iter_zip(one: _, other: _) -> _ { one.into_iter().zip(other) }
fn iter_successors(mut next: _, after: _) -> Lazy {
    while let Some(item) = next {
        next = after(&item);
        yield item;
    }
}

// An iterator that has a `next` of its own.
fn advancing(mut items: _) -> Lazy {
    while let Some(item) = if native::is_backwards() { items.next_back() } else { items.next() } { yield item; }
}

// An iterator in a `mut` binding: the items that are left.
#[derive(Iterator)]
struct Cursor<T> { items: Vec<T> }

fn cursor<T>(items: _) -> Cursor<T> { Cursor { items: Vec::from_iter(items) } }

impl<T> Cursor<T> {
    const fn into_iter(self) -> _ { self.items.into_iter() }
    const fn by_ref(&mut self) -> _ { advancing(self) }
    const fn len(&self) -> usize { self.items.len() }
    const fn next(&mut self) -> Option<T> { self.items.pop_front() }
    const fn next_back(&mut self) -> Option<T> { self.items.pop() }
    const fn peek(&self) -> Option<T> { self.items.first() }
    fn next_if(&mut self, test: _) -> Option<T> { if test(self.peek()?) { self.next() } else { None } }
    const fn next_if_eq(&mut self, wanted: &T) -> Option<T> { self.next_if(|item| item == wanted) }
    const fn nth(&mut self, index: usize) -> Option<T> { self.by_ref().nth(index) }
    const fn find(&mut self, test: _) -> Option<T> { self.by_ref().find(test) }
    const fn find_map(&mut self, change: _) -> _ { self.by_ref().find_map(change) }
    const fn position(&mut self, test: _) -> Option<usize> { self.by_ref().position(test) }
    const fn any(&mut self, test: _) -> bool { self.by_ref().any(test) }
    const fn all(&mut self, test: _) -> bool { self.by_ref().all(test) }
}

const fn next_count(count: usize) -> usize { native::exact("add", count, 1) }

impl Iterator {
    const fn into_iter(self) -> _ { self }
    const fn fuse(self) -> _ { self }
    const fn peekable(self) -> _ { self.lazily() }
    const fn peek(self) -> _ { self.next() }
    fn cycle(self) -> Lazy {
        let items = Vec::from_iter(self);
        let mut at: usize = 0;
        while at < items.len() {
            let item = items[at];
            at = next_count(at) % items.len();
            yield item;
        }
    }
    const fn rev(self) -> _ { native::reversed(self.lazily()) }
    fn lazily(self) -> Lazy { for item in self { yield item; } }
    fn copied(self) -> Lazy { for item in self { yield native::snapshot(item); } }
    fn cloned(self) -> Lazy { for item in self { yield item.clone(); } }
    fn map(self, change: _) -> Lazy { for item in self { yield change(item); } }
    fn inspect(self, look: _) -> Lazy { for item in self { look(&item); yield item; } }
    fn filter(self, test: _) -> Lazy { for item in self { if test(&item) { yield item; } } }
    fn filter_map(self, change: _) -> Lazy { for item in self { if let Some(new) = change(item) { yield new; } } }
    fn flat_map(self, change: _) -> Lazy { for item in self { for inner in change(item) { yield inner; } } }
    fn flatten(self) -> Lazy { for item in self { for inner in item { yield inner; } } }
    fn chain(self, other: _) -> Lazy {
        if native::is_backwards() {
            for item in other { yield item; }
            for item in self { yield item; }
        } else {
            for item in self { yield item; }
            for item in other { yield item; }
        }
    }
    fn enumerate(self) -> Lazy {
        if native::is_backwards() {
            let mut index = native::snapshot(&self).count();
            for item in self {
                index = native::exact("sub", index, 1);
                yield (index, item);
            }
        } else {
            let mut index: usize = 0;
            for item in self {
                let at = index;
                index = next_count(index);
                yield (at, item);
            }
        }
    }
    fn skip(self, count: usize) -> Lazy { for (at, item) in self.enumerate() { if at >= count { yield item; } } }
    fn step_by(self, step: usize) -> Lazy { for (at, item) in self.enumerate() { if at % step == 0 { yield item; } } }
    fn take(self, count: usize) -> Lazy {
        if count > 0 {
            for (at, item) in self.enumerate() {
                if !native::is_backwards() || at < count { yield item; }
                if !native::is_backwards() && next_count(at) == count { break; }
            }
        }
    }
    fn take_while(self, test: _) -> Lazy { for item in self { if !test(&item) { break; } yield item; } }
    fn map_while(self, change: _) -> Lazy { for item in self { let Some(new) = change(item) else { break }; yield new; } }
    fn skip_while(self, test: _) -> Lazy {
        let mut has_begun = false;
        for item in self {
            if has_begun || !test(&item) { has_begun = true; yield item; }
        }
    }
    fn scan(self, mut state: _, step: _) -> Lazy {
        for item in self { let Some(new) = step(&mut state, item) else { break }; yield new; }
    }
    fn zip(self, other: _) -> Lazy {
        if native::is_endless(&other) {
            for (at, item) in self.enumerate() { yield (item, other.skipping(at)); }
        } else if native::is_listable(&other) || !native::is_listable(&self) {
            let others = Vec::from_iter(other);
            for (at, item) in self.enumerate() {
                if at < others.len() { yield (item, others[at]); } else if !native::is_backwards() { break; }
            }
        } else {
            let items = Vec::from_iter(self);
            for (at, second) in each_of(other).take(items.len()).enumerate() { yield (items[at], second); }
        }
    }

    const fn for_each(self, work: _) { for item in self { work(item); } }
    fn fold<B>(self, mut state: B, step: _) -> B { for item in self { state = step(state, item); } state }
    fn reduce<T>(self, step: _) -> Option<T> {
        let mut state: Option<T> = None;
        for item in self { state = Some(match state { Some(so_far) => step(so_far, item), None => item }); }
        state
    }
    fn try_fold<B, R>(self, mut state: B, step: _) -> R {
        for item in self { state = step(state, item)?; }
        R::success(state)
    }
    fn try_for_each<R>(self, work: _) -> R { self.try_fold((), |(), item| work(item)) }
    fn count(self) -> usize {
        let mut count: usize = 0;
        for _ in self { count = next_count(count); }
        count
    }
    const fn len(&self) -> usize { native::snapshot(self).count() }
    const fn sum<S>(self) -> S {
        // The code is run again once the type is settled, and it is that of the items.
        if native::is_open::<S>() { native::snapshot(&self).next().map(|item| native::same::<S>(item)); }
        S::sum(self)
    }
    fn product<S>(self) -> S { let mut total: S = 1; for item in self { total *= item; } total }
    fn any(self, test: _) -> bool { for item in self { if test(item) { return true; } } false }
    fn all(self, test: _) -> bool { for item in self { if !test(item) { return false; } } true }
    fn next<T>(self) -> Option<T> { for item in self { return Some(item); } None }
    const fn next_back(self) -> _ { self.rev().next() }
    const fn nth(self, index: usize) -> _ { self.skip(index).next() }
    const fn nth_back(self, index: usize) -> _ { self.rev().nth(index) }
    fn last<T>(self) -> Option<T> {
        if !native::lends(&self) { return Vec::from_iter(self).pop(); }
        let index = self.len().checked_sub(1)?;
        self.nth(index)
    }
    const fn rfold<B>(self, state: B, step: _) -> B { self.rev().fold(state, step) }
    fn find<T>(self, test: _) -> Option<T> { for item in self { if test(&item) { return Some(item); } } None }
    const fn rfind(self, test: _) -> _ { self.rev().find(test) }
    const fn find_map(self, change: _) -> _ { self.filter_map(change).next() }
    fn position(self, test: _) -> Option<usize> { for (at, item) in self.enumerate() { if test(item) { return Some(at); } } None }
    fn rposition(self, test: _) -> Option<usize> { for (at, item) in self.enumerate().rev() { if test(item) { return Some(at); } } None }
    const fn max(self) -> _ { if native::lends(&self) { self.max_by(|a, b| a.cmp(b)) } else { BTreeSet::from_iter(self).last() } }
    const fn min(self) -> _ { if native::lends(&self) { self.min_by(|a, b| a.cmp(b)) } else { BTreeSet::from_iter(self).first() } }
    const fn max_by(self, order: _) -> _ { self.best(order, true) }
    const fn min_by(self, order: _) -> _ { self.best(order, false) }
    const fn max_by_key(self, key: _) -> _ { self.best_by_key(key, true) }
    const fn min_by_key(self, key: _) -> _ { self.best_by_key(key, false) }
    const fn best_by_key(self, key: _, is_max: bool) -> _ {
        self.map(|item| (key(&item), item)).best(|a, b| a.0.cmp(&b.0), is_max).map(|best| best.1)
    }
    // Of equal items, the maximum is the last and the minimum the first.
    fn best<T>(self, order: _, is_max: bool) -> Option<T> {
        let better = |best, item| if order(&best, &item).is_gt() == is_max { best } else { item };
        if !native::lends(&self) { return self.reduce(better); }
        // A loop cannot carry a reference, so one finds the value and another its place.
        let best = native::snapshot(&self).copied().reduce(better)?;
        let ties = self.filter(|item| order(item, &best).is_eq());
        if is_max { ties.last() } else { ties.next() }
    }
    fn eq(self, other: _) -> bool { Vec::from_iter(self) == Vec::from_iter(other) }
    fn ne(self, other: _) -> bool { !self.eq(other) }
    fn cmp(self, other: _) -> Ordering { Vec::from_iter(self).cmp(&Vec::from_iter(other)) }
    fn is_sorted(self) -> bool { Vec::from_iter(self).is_sorted() }
    fn is_sorted_by(self, is_in_order: _) -> bool { Vec::from_iter(self).is_sorted_by(is_in_order) }
    const fn is_sorted_by_key(self, key: _) -> bool { self.map(key).is_sorted() }
    const fn collect<C>(self) -> C { C::from_iter(self) }
    fn partition<C>(self, test: _) -> (C, C) {
        let (mut passed, mut failed) = (C::default(), C::default());
        for item in self { if test(&item) { passed.add_item(item); } else { failed.add_item(item); } }
        (passed, failed)
    }
    fn unzip<A, B, C, D>(self) -> (C, D) {
        let (mut firsts, mut seconds) = (C::default(), D::default());
        for (first, second) in self { firsts.add_item(first); seconds.add_item(second); }
        (firsts, seconds)
    }
}

impl<T> Option<T> {
    const fn success(value: T) -> Self { Some(value) }
    fn sum(items: _) -> Self { Some(T::sum(Option::<Vec<T>>::from_iter(items)?.into_iter())) }
}
impl<T, E> Result<T, E> { const fn success(value: T) -> Self { Ok(value) } }

impl Collection {
    const fn new() -> Self { Self::default() }
    const fn with_capacity(_room: usize) -> Self { Self::default() }
    const fn reserve(&mut self, _room: usize) {}
    const fn reserve_exact(&mut self, _room: usize) {}
    const fn shrink_to(&mut self, _room: usize) {}
    const fn shrink_to_fit(&mut self) {}
    const fn clear(&mut self) { *self = Self::default() }
    fn from_iter(items: _) -> Self {
        let mut all = Self::default();
        for item in items { all.add_item(item); }
        all
    }
    fn extend(&mut self, items: _) { for item in items { self.add_item(item); } }
    fn append(&mut self, other: &mut Self) { self.extend(mem_take(other)) }
}
