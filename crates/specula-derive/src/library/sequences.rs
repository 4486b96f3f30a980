// `Vec`, `VecDeque`, arrays and slices. A `BinaryHeap` is a sorted sequence.

fn array_from_fn<T, const N: usize>(make: _) -> [T; N] {
    let mut items: Vec<T> = Vec::new();
    for index in 0..N { items.push(make(index)); }
    native::retyped::<[T; N]>(items)
}

impl<T> Sequence<T> {
    const fn len(&self) -> usize { native::length(self) }
    const fn is_empty(&self) -> bool { self.len() == 0 }
    const fn as_slice(&self) -> _ { self }
    const fn as_mut_slice(&mut self) -> _ { self }
    const fn make_contiguous(&mut self) -> _ { self }
    const fn into_boxed_slice(self) -> _ { self }
    const fn to_vec(&mut self) -> Vec<T> { native::retyped::<Vec<T>>(self.clone()) }
    const fn into_vec(self) -> Vec<T> { native::retyped::<Vec<T>>(self) }
    const fn between(&self, from: usize, to: usize) -> Vec<T> { native::between(self, from, to) }
    const fn checked_ends(&self, range: Range<usize>) -> (usize, usize) {
        assert!(range.is_within(self.len()), "slice index out of range");
        range.ends(self.len())
    }
    const fn part(&self, range: Range<usize>) -> Vec<T> { native::retyped::<Vec<T>>(self[range]) }
    const fn set(&mut self, items: _) { native::put(self, native::retyped::<Self>(items)) }

    fn iter(&self) -> Lazy { for index in 0..self.len() { yield &*native::at(self, index); } }
    fn iter_mut(&mut self) -> Lazy { for index in 0..self.len() { yield native::at(self, index); } }
    fn into_iter(self) -> Lazy { for index in 0..self.len() { yield *native::at(&mut self, index); } }
    fn windows(&self, size: usize) -> Lazy {
        assert!(size > 0, "window size must be non-zero");
        for index in 0..next_count(self.len()).saturating_sub(size) {
            yield if size == 2 { vec![*native::at(self, index), *native::at(self, next_count(index))] } else { self.between(index, native::exact("add", index, size)) };
        }
    }
    fn chunks_exact(&self, size: usize) -> Lazy {
        for index in 0..self.len() / size { yield self.between(index * size, index * size + size); }
    }
    fn chunks_mut(&mut self, size: usize) -> Lazy {
        let length = self.len();
        for index in 0..length.div_ceil(size) { yield &mut self[index * size..(index * size + size).min(length)]; }
    }
    fn chunks(&self, size: usize) -> Lazy {
        for index in 0..self.len().div_ceil(size) { yield self.between(index * size, (index * size + size).min(self.len())); }
    }

    fn get<U>(&self, index: _) -> Option<U> {
        if native::is_range(index) {
            if index.is_within(self.len()) { Some(self.part(index)) } else { None }
        } else if index < self.len() {
            Some(&self[index])
        } else {
            None
        }
    }
    fn get_mut<U>(&mut self, index: _) -> Option<U> {
        let is_there = if native::is_range(index) { index.is_within(self.len()) } else { index < self.len() };
        if is_there { Some(&mut self[index]) } else { None }
    }
    const fn first(&self) -> Option<T> { self.get(0) }
    const fn first_mut(&mut self) -> Option<T> { self.get_mut(0) }
    fn last(&self) -> Option<T> { if self.is_empty() { None } else { Some(&self[self.len() - 1]) } }
    fn last_mut(&mut self) -> Option<T> { if self.is_empty() { None } else { Some(&mut self[self.len() - 1]) } }
    const fn front(&self) -> Option<T> { self.first() }
    const fn front_mut(&mut self) -> Option<T> { self.first_mut() }
    const fn back(&self) -> Option<T> { self.last() }
    const fn back_mut(&mut self) -> Option<T> { self.last_mut() }
    fn split_first(&self) -> Option<(T, Vec<T>)> { Some((self.first()?, self.between(1, self.len()))) }
    fn split_last(&self) -> Option<(T, Vec<T>)> { Some((self.last()?, self.between(0, self.len() - 1))) }
    fn split_at(&self, at: usize) -> (Vec<T>, Vec<T>) { (self.part(..at), self.part(at..)) }
    const fn split_at_mut(&mut self, at: usize) -> _ { (&mut self[..at], &mut self[at..]) }
    fn split_first_mut(&mut self) -> _ { Some((self.first_mut()?, &mut self[1..])) }
    fn split_last_mut(&mut self) -> _ { Some((self.last_mut()?, &mut self[..self.len() - 1])) }
    fn strip_prefix(&self, start: _) -> Option<Vec<T>> { self.starts_with(start).then(|| self.part(start.len()..)) }
    fn concat<U>(&self) -> Vec<U> { Vec::from_iter(self.iter().flatten()) }
    fn repeat(&self, count: usize) -> Vec<T> { vec![self; count].concat() }
    fn is_sorted_by(&self, is_in_order: _) -> bool { self.windows(2).all(|pair| is_in_order(&pair[0], &pair[1])) }
    fn contains(&self, wanted: &T) -> bool { self.iter().any(|item| item == wanted) }
    fn starts_with(&self, start: _) -> bool { start.len() <= self.len() && self.between(0, start.len()) == start }
    fn ends_with(&self, end: _) -> bool { end.len() <= self.len() && self.between(self.len() - end.len(), self.len()) == end }
    fn is_sorted(&self) -> bool { self.windows(2).all(|pair| pair[0] <= pair[1]) }
    fn is_sorted_by_key(&self, key: _) -> bool { self.windows(2).all(|pair| key(&pair[0]) <= key(&pair[1])) }
    fn partition_point(&self, test: _) -> usize {
        self.binary_search_by(|item| if test(item) { Ordering::Less } else { Ordering::Greater }).unwrap_or_else(|at| at)
    }
    fn binary_search(&self, wanted: &T) -> Result<usize, usize> { self.binary_search_by(|item| item.cmp(wanted)) }
    fn binary_search_by_key(&self, wanted: _, key: _) -> Result<usize, usize> { self.binary_search_by(|item| key(item).cmp(wanted)) }
    // Among equal elements, and in a slice that is not sorted, this finds what the standard library finds.
    fn binary_search_by(&self, order: _) -> Result<usize, usize> {
        if self.is_empty() { return Err(0); }
        let (mut low, mut size): (usize, usize) = (0, self.len());
        while size > 1 {
            let middle = native::exact("add", low, size / 2);
            if !order(&self[middle]).is_gt() { low = middle; }
            size = native::exact("sub", size, size / 2);
        }
        match order(&self[low]) { Ordering::Equal => Ok(low), Ordering::Less => Err(next_count(low)), Ordering::Greater => Err(low) }
    }

    const fn add_item(&mut self, item: T) { self.push(item) }
    const fn push(&mut self, item: T) { self.set(native::concat(*self, vec![item])) }
    const fn push_back(&mut self, item: T) { self.push(item) }
    const fn push_front(&mut self, item: T) { self.set(native::concat(vec![item], *self)) }
    const fn extend_from_slice(&mut self, items: &[T]) { self.set(native::concat(*self, items.to_vec())) }
    fn pop(&mut self) -> Option<T> {
        if self.is_empty() { return None; }
        let (all, last) = (*self, self.len() - 1);
        self.set(all.between(0, last));
        Some(all[last])
    }
    const fn pop_back(&mut self) -> Option<T> { self.pop() }
    fn pop_if(&mut self, test: _) -> Option<T> { if test(self.last_mut()?) { self.pop() } else { None } }
    fn pop_front_if(&mut self, test: _) -> Option<T> { if test(self.first_mut()?) { self.pop_front() } else { None } }
    const fn pop_back_if(&mut self, test: _) -> Option<T> { self.pop_if(test) }
    fn pop_front(&mut self) -> Option<T> { if self.is_empty() { None } else { Some(self.take_at(0)) } }
    const fn take_at(&mut self, index: usize) -> T {
        let all = *self;
        self.set(native::concat(all.between(0, index), all.between(next_count(index), all.len())));
        all[index]
    }
    const fn remove(&mut self, index: usize) -> T {
        assert!(index < self.len(), "removal index out of bounds");
        self.take_at(index)
    }
    fn swap_remove(&mut self, index: usize) -> T {
        let (item, last) = (self[index], self.len() - 1);
        self[index] = self[last];
        self.set(self.between(0, last));
        item
    }
    fn insert(&mut self, index: usize, item: T) {
        assert!(index <= self.len(), "insertion index out of bounds");
        self.set(native::concat(native::concat(self.between(0, index), vec![item]), self.between(index, self.len())))
    }
    fn swap(&mut self, one: usize, other: usize) { (self[one], self[other]) = (self[other], self[one]) }
    fn truncate(&mut self, length: usize) { self.set(self.between(0, length.min(self.len()))) }
    fn split_off(&mut self, at: usize) -> Self {
        let rest = self.part(at..);
        self.set(self.between(0, at));
        native::retyped::<Self>(rest)
    }
    fn resize(&mut self, length: usize, item: T) {
        if length <= self.len() { self.truncate(length) } else { self.set(native::concat(*self, vec![item; length - self.len()])) }
    }
    fn resize_with(&mut self, length: usize, make: _) {
        if length <= self.len() { self.truncate(length) } else { for _ in self.len()..length { self.push(make()); } }
    }
    fn fill(&mut self, item: T) { self.set(vec![item; self.len()]) }
    fn fill_with(&mut self, make: _) { for item in self.iter_mut() { *item = make(); } }
    const fn clone_from_slice(&mut self, items: &[T]) { self.copy_from_slice(items.to_vec()) }
    fn copy_within(&mut self, range: Range<usize>, to: usize) {
        let items = self.part(range);
        self[to..to + items.len()].set(items)
    }
    const fn splice(&mut self, range: Range<usize>, items: _) -> _ {
        let ((from, to), taken) = (range.ends(self.len()), self.part(range));
        self.set(native::concat(native::concat(self.between(0, from), Vec::from_iter(items)), self.between(to, self.len())));
        taken.into_iter()
    }
    fn copy_from_slice(&mut self, items: &[T]) {
        assert!(self.len() == items.len(), "the slices have different lengths");
        self.set(items)
    }
    const fn drain(&mut self, range: Range<usize>) -> _ {
        let ((from, to), taken) = (range.ends(self.len()), self.part(range));
        self.set(native::concat(self.between(0, from), self.between(to, self.len())));
        taken.into_iter()
    }
    fn retain(&mut self, keeps: _) { self.set(Vec::from_iter((*self).into_iter().filter(keeps))) }
    fn retain_mut(&mut self, keeps: _) {
        let mut kept: Vec<T> = Vec::new();
        for mut item in *self { if keeps(&mut item) { kept.push(item); } }
        self.set(kept)
    }
    fn dedup(&mut self) { self.dedup_by_key(|item| *item) }
    fn dedup_by_key(&mut self, key: _) { self.dedup_by(|item, last| key(item) == key(last)) }
    fn dedup_by(&mut self, is_same: _) {
        let mut kept: Vec<T> = Vec::new();
        for mut item in *self { if kept.is_empty() || !is_same(&mut item, &mut kept[kept.len() - 1]) { kept.push(item); } }
        self.set(kept)
    }
    fn reverse(&mut self) { self.set(native::apply("Reversed", *self)) }
    fn rotate_left(&mut self, by: usize) { self.set(native::concat(self.part(by..), self.between(0, by))) }
    fn rotate_right(&mut self, by: usize) {
        assert!(by <= self.len(), "rotation beyond the length");
        self.rotate_left(self.len() - by)
    }
    // Of a sequence that never had an item, the type may be unknown.
    const fn sort_with(&mut self, is_before: _) { if !native::is_known_empty(self) { self.set(native::sorted(*self, is_before)) } }
    fn sort(&mut self) { self.sort_with(|one, other| one < other) }
    fn sort_by(&mut self, order: _) { self.sort_with(|one, other| order(one, other).is_lt()) }
    fn sort_by_key(&mut self, key: _) { self.sort_with(|one, other| key(one) < key(other)) }
    const fn sort_by_cached_key(&mut self, key: _) { self.sort_by_key(key) }
    const fn sort_unstable(&mut self) { self.sort() }
    // The standard library sorts a short slice by insertion, which is stable.
    fn sort_unstable_by(&mut self, order: _) { self.sort_by(order) }
    fn sort_unstable_by_key(&mut self, key: _) { self.sort_by_key(key) }
    fn map<U>(self, change: _) -> Vec<U> { Vec::from_iter(self.into_iter().map(change)) }
}

impl<T> VecDeque<T> {
    fn remove(&mut self, index: usize) -> Option<T> { if index < self.len() { Some(self.take_at(index)) } else { None } }
    fn swap_remove_back(&mut self, index: usize) -> Option<T> { (index < self.len()).then(|| self.swap_remove(index)) }
    const fn range(&self, range: Range<usize>) -> _ { self.part(range).into_iter() }
    const fn range_mut(&mut self, range: Range<usize>) -> _ { self[range].iter_mut() }
}

impl<T> BinaryHeap<T> {
    fn push(&mut self, item: T) { self.set(native::sorted(native::concat(*self, vec![item]), |one, other| one < other)) }
    const fn peek(&self) -> Option<T> { self.last() }
    const fn into_sorted_vec(self) -> Vec<T> { native::retyped::<Vec<T>>(self) }
    // The order of a heap's items is as open as that of a hash table's.
    fn iter(&self) -> Lazy { for index in HashSet::from_iter(0..self.len()) { yield &*native::at(self, index); } }
    const fn into_iter(self) -> _ { self.iter() }
    const fn into_vec(self) -> Vec<T> { Vec::from_iter(self.iter()) }
    const fn drain(&mut self) -> _ { mem_take(self).iter() }
    fn retain(&mut self, keeps: _) { self.set(Vec::from_iter(self.into_sorted_vec().into_iter().filter(keeps))) }
}

impl<T, const N: usize> Sequence<T> {
    fn try_from(items: _) -> Result<Self, TryFromSliceError> {
        if items.len() == N { Ok(native::retyped::<Self>(items.to_vec())) } else { Err(TryFromSliceError) }
    }
}

struct TryFromSliceError;
