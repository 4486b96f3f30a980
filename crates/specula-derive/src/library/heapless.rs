// `heapless::Deque`, which refuses an item when it is full.

#[derive(Transparent)]
struct heapless_Deque<T, const N: usize> { items: VecDeque<T> }

impl<T, const N: usize> heapless_Deque<T, N> {
    const fn new() -> Self { heapless_Deque { items: VecDeque::new() } }
    const fn default() -> Self { Self::new() }
    const fn capacity(&self) -> usize { N }
    const fn len(&self) -> usize { self.items.len() }
    const fn is_empty(&self) -> bool { self.items.is_empty() }
    const fn is_full(&self) -> bool { self.items.len() == N }
    const fn clear(&mut self) { self.items.clear() }
    const fn front(&self) -> Option<T> { self.items.front() }
    const fn front_mut(&mut self) -> Option<T> { self.items.front_mut() }
    const fn back(&self) -> Option<T> { self.items.back() }
    const fn back_mut(&mut self) -> Option<T> { self.items.back_mut() }
    const fn pop_front(&mut self) -> Option<T> { self.items.pop_front() }
    const fn pop_back(&mut self) -> Option<T> { self.items.pop_back() }
    fn push_front(&mut self, item: T) -> Result<(), T> { if self.is_full() { Err(item) } else { Ok(self.items.push_front(item)) } }
    fn push_back(&mut self, item: T) -> Result<(), T> { if self.is_full() { Err(item) } else { Ok(self.items.push_back(item)) } }
    const fn iter(&self) -> _ { self.items.iter() }
    const fn iter_mut(&mut self) -> _ { self.items.iter_mut() }
}
