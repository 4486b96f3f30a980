// In an iterator that is run from the back, each `for` runs from the back.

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

const fn next_count(count: usize) -> usize { native::exact("add", count, 1) }

impl Iterator {
    const fn into_iter(self) -> _ { self }
    const fn fuse(self) -> _ { self }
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
        let others = Vec::from_iter(other);
        for (at, item) in self.enumerate() {
            if at < others.len() { yield (item, others[at]); } else if !native::is_backwards() { break; }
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
    fn sum<S>(self) -> S {
        let mut total: S = 0;
        if S::MIN < 0 {
            for item in self { total += item; }
        } else {
            // It only grows, so it overflows on the way exactly if it does in the end.
            for item in self { total = native::exact("add", total, native::same::<S>(item)); }
            assert!(native::sum_fits(total), "attempt to add with overflow");
        }
        total
    }
    fn product<S>(self) -> S { let mut total: S = 1; for item in self { total *= item; } total }
    fn any(self, test: _) -> bool { for item in self { if test(item) { return true; } } false }
    fn all(self, test: _) -> bool { for item in self { if !test(item) { return false; } } true }
    fn next<T>(self) -> Option<T> { for item in self { return Some(item); } None }
    const fn next_back(self) -> _ { self.rev().next() }
    const fn nth(self, index: usize) -> _ { self.skip(index).next() }
    const fn last(self) -> _ { Vec::from_iter(self).pop() }
    fn find<T>(self, test: _) -> Option<T> { for item in self { if test(&item) { return Some(item); } } None }
    const fn rfind(self, test: _) -> _ { self.rev().find(test) }
    const fn find_map(self, change: _) -> _ { self.filter_map(change).next() }
    fn position(self, test: _) -> Option<usize> { for (at, item) in self.enumerate() { if test(item) { return Some(at); } } None }
    fn rposition(self, test: _) -> Option<usize> { for (at, item) in self.enumerate().rev() { if test(item) { return Some(at); } } None }
    const fn max(self) -> _ { BTreeSet::from_iter(self).last() }
    const fn min(self) -> _ { BTreeSet::from_iter(self).first() }
    const fn max_by(self, order: _) -> _ { self.reduce(|best, item| if order(&best, &item).is_gt() { best } else { item }) }
    const fn min_by(self, order: _) -> _ { self.reduce(|best, item| if order(&best, &item).is_gt() { item } else { best }) }
    const fn max_by_key(self, key: _) -> _ { self.reduce(|best, item| if key(&item) < key(&best) { best } else { item }) }
    const fn min_by_key(self, key: _) -> _ { self.reduce(|best, item| if key(&item) < key(&best) { item } else { best }) }
    fn eq(self, other: _) -> bool { Vec::from_iter(self) == Vec::from_iter(other) }
    fn ne(self, other: _) -> bool { !self.eq(other) }
    fn is_sorted(self) -> bool { Vec::from_iter(self).is_sorted() }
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

impl<T> Option<T> { const fn success(value: T) -> Self { Some(value) } }
impl<T, E> Result<T, E> { const fn success(value: T) -> Self { Ok(value) } }

impl Collection {
    const fn new() -> Self { Self::default() }
    const fn with_capacity(_room: usize) -> Self { Self::default() }
    const fn reserve(&mut self, _room: usize) {}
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
