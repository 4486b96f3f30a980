// Hash and B-tree sets and maps. A `for` over a set is built in, and knows the set's order.

impl<T> Set<T> {
    const fn len(&self) -> usize { native::size(self) }
    const fn is_empty(&self) -> bool { self == Self::default() }
    const fn contains(&self, item: &T) -> bool { native::has(self, item) }
    fn get(&self, item: &T) -> Option<T> { self.contains(item).then_some(item) }
    fn iter(&self) -> Lazy { for item in self { yield item; } }
    const fn into_iter(self) -> _ { self.iter() }
    const fn drain(&mut self) -> _ { mem_take(self).iter() }

    const fn add_item(&mut self, item: T) { *self = native::union(self, native::only::<Self>(item)) }
    const fn insert(&mut self, item: T) -> bool {
        let is_new = !self.contains(&item);
        self.add_item(item);
        is_new
    }
    const fn remove(&mut self, item: &T) -> bool {
        let was_there = self.contains(item);
        *self = native::minus(self, native::only::<Self>(item));
        was_there
    }
    fn take(&mut self, item: &T) -> Option<T> { self.remove(item).then_some(item) }
    fn replace(&mut self, item: T) -> Option<T> { (!self.insert(item)).then_some(item) }
    fn retain(&mut self, keeps: _) { *self = Self::from_iter(self.iter().filter(|item| keeps(item))) }

    const fn is_subset(&self, other: &Self) -> bool { native::is_subset(self, other) }
    const fn is_superset(&self, other: &Self) -> bool { other.is_subset(self) }
    const fn is_disjoint(&self, other: &Self) -> bool { self.bitand(other).is_empty() }
    const fn bitor(&self, other: &Self) -> Self { native::union(self, other) }
    const fn bitand(&self, other: &Self) -> Self { native::intersect(self, other) }
    const fn sub(&self, other: &Self) -> Self { native::minus(self, other) }
    const fn bitxor(&self, other: &Self) -> Self { self.sub(other).bitor(other.sub(self)) }
    const fn union(&self, other: &Self) -> _ { self.bitor(other).iter() }
    const fn intersection(&self, other: &Self) -> _ { self.bitand(other).iter() }
    const fn difference(&self, other: &Self) -> _ { self.sub(other).iter() }
    const fn symmetric_difference(&self, other: &Self) -> _ { self.bitxor(other).iter() }

    fn first(&self) -> Option<T> { if self.is_empty() { None } else { Some(native::first(self)) } }
    fn last(&self) -> Option<T> { if self.is_empty() { None } else { Some(native::last(self)) } }
    fn pop_first(&mut self) -> Option<T> { self.first().inspect(|first| self.remove(first)) }
    fn pop_last(&mut self) -> Option<T> { self.last().inspect(|last| self.remove(last)) }
    fn within(&self, range: _) -> Self {
        let (start, end) = if native::is_range(range) { range.bounds() } else { range };
        let is_ordered = match (start, end) {
            (Bound::Excluded(low), Bound::Excluded(high)) => low < high,
            (Bound::Included(low) | Bound::Excluded(low), Bound::Included(high) | Bound::Excluded(high)) => low <= high,
            _ => true,
        };
        assert!(is_ordered, "range start is greater than range end");
        Self::from_iter(self.iter().filter(|item| {
            (match start { Bound::Included(low) => low <= item, Bound::Excluded(low) => low < item, Bound::Unbounded => true })
                && match end { Bound::Included(high) => item <= high, Bound::Excluded(high) => item < high, Bound::Unbounded => true }
        }))
    }
    const fn range(&self, range: _) -> _ { self.within(range).iter() }
    fn split_off(&mut self, from: &T) -> Self {
        let rest = self.within(from..);
        *self = self.sub(rest);
        rest
    }
}

enum Bound<T> { Included(T), Excluded(T), Unbounded }

impl<T> Range<T> {
    const fn bounds(&self) -> (Bound<T>, Bound<T>) {
        let end = |limit| if self.is_closed { Bound::Included(limit) } else { Bound::Excluded(limit) };
        (self.first.map_or(Bound::Unbounded, Bound::Included), self.limit.map_or(Bound::Unbounded, end))
    }
}

impl<K, V> Map<K, V> {
    const fn key_set(&self) -> _ { native::keys(self) }
    const fn len(&self) -> usize { self.key_set().len() }
    const fn is_empty(&self) -> bool { self.key_set().is_empty() }
    const fn contains_key(&self, key: &K) -> bool { self.key_set().contains(key) }
    fn get(&self, key: &K) -> Option<V> { if self.contains_key(key) { Some(&self[key]) } else { None } }
    fn get_mut(&mut self, key: &K) -> Option<V> { if self.contains_key(key) { Some(&mut self[key]) } else { None } }
    fn get_key_value(&self, key: &K) -> Option<(K, V)> { Some((key, self.get(key)?)) }

    fn iter(&self) -> Lazy { for key in self.key_set() { yield (key, &*native::entry(self, key)); } }
    fn iter_mut(&mut self) -> Lazy { for key in self.key_set() { yield (key, native::entry(self, key)); } }
    fn values(&self) -> Lazy { for key in self.key_set() { yield &*native::entry(self, key); } }
    fn values_mut(&mut self) -> Lazy { for key in self.key_set() { yield native::entry(self, key); } }
    const fn keys(&self) -> _ { self.key_set().iter() }
    const fn into_iter(self) -> _ { self.iter() }
    const fn into_keys(self) -> _ { self.keys() }
    const fn into_values(self) -> _ { self.values() }
    const fn drain(&mut self) -> _ { mem_take(self).iter() }
    fn range(&self, range: _) -> Lazy { for key in self.key_set().within(range) { yield (key, &*native::entry(self, key)); } }
    fn range_mut(&mut self, range: _) -> Lazy { for key in self.key_set().within(range) { yield (key, native::entry(self, key)); } }

    const fn add_item(&mut self, (key, value): (K, V)) { *self = native::apply("Put", *self, native::key(key), value) }
    const fn remove_all(&mut self, keys: _) { *self = native::apply("Without", *self, keys) }
    fn insert(&mut self, key: K, value: V) -> Option<V> {
        let old = self.get(&key).copied();
        self.add_item((key, value));
        old
    }
    fn remove(&mut self, key: &K) -> Option<V> {
        let old = self.get(key).copied();
        self.remove_all(native::only::<HashSet<K>>(key));
        old
    }
    fn remove_entry(&mut self, key: &K) -> Option<(K, V)> { Some((key, self.remove(key)?)) }
    fn retain(&mut self, keeps: _) {
        let mut gone: HashSet<K> = HashSet::new();
        for (key, value) in self.iter_mut() { if !keeps(key, value) { gone.add_item(key); } }
        self.remove_all(gone)
    }

    fn first_key_value(&self) -> Option<(K, V)> { self.key_set().first().map(|key| (key, &*native::entry(self, key))) }
    fn last_key_value(&self) -> Option<(K, V)> { self.key_set().last().map(|key| (key, &*native::entry(self, key))) }
    fn pop_first(&mut self) -> Option<(K, V)> { self.first_entry().map(|entry| entry.remove_entry()) }
    fn pop_last(&mut self) -> Option<(K, V)> { self.last_entry().map(|entry| entry.remove_entry()) }
    fn first_entry(&mut self) -> _ { self.key_set().first().map(|key| OccupiedEntry { map: self, key }) }
    fn last_entry(&mut self) -> _ { self.key_set().last().map(|key| OccupiedEntry { map: self, key }) }
    fn split_off(&mut self, from: &K) -> Self {
        let (mut rest, later) = (*self, self.key_set().within(from..));
        rest.remove_all(self.key_set().sub(later));
        self.remove_all(later);
        rest
    }

    fn entry(&mut self, key: K) -> Entry<K, V> {
        if self.contains_key(&key) { Entry::Occupied(OccupiedEntry { map: self, key }) } else { Entry::Vacant(VacantEntry { map: self, key }) }
    }
}

enum Entry<K, V> { Occupied(OccupiedEntry<K, V>), Vacant(VacantEntry<K, V>) }
struct OccupiedEntry<K, V> { map: _, key: K }
struct VacantEntry<K, V> { map: _, key: K }

impl<K, V> Entry<K, V> {
    const fn or_insert(self, value: V) -> V { self.or_insert_with(|| value) }
    const fn or_default(self) -> V { self.or_insert_with(|| V::default()) }
    const fn or_insert_with(self, make: _) -> V { self.or_insert_with_key(|_| make()) }
    const fn or_insert_with_key(self, make: _) -> V {
        match self { Entry::Occupied(entry) => entry.into_mut(), Entry::Vacant(entry) => entry.insert(make(&entry.key)) }
    }
    const fn and_modify(self, change: _) -> Self {
        if let Entry::Occupied(entry) = self { change(entry.into_mut()); }
        self
    }
    const fn key(&self) -> K { match self { Entry::Occupied(entry) => entry.key, Entry::Vacant(entry) => entry.key } }
}

impl<K, V> OccupiedEntry<K, V> {
    const fn key(&self) -> K { self.key }
    const fn get(&self) -> V { &*self.into_mut() }
    const fn get_mut(&self) -> V { self.into_mut() }
    const fn into_mut(self) -> V { native::entry(self.map, self.key) }
    const fn insert(&self, value: V) -> V { mem_replace(self.into_mut(), value) }
    const fn remove(self) -> V { self.remove_entry().1 }
    const fn remove_entry(self) -> (K, V) {
        let value = *self.into_mut();
        self.map.remove_all(native::only::<HashSet<K>>(self.key));
        (self.key, value)
    }
}

impl<K, V> VacantEntry<K, V> {
    const fn key(&self) -> K { self.key }
    const fn into_key(self) -> K { self.key }
    const fn insert(self, value: V) -> V {
        self.map.add_item((self.key, value));
        native::entry(self.map, self.key)
    }
}
