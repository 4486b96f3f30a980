// Cells that several pointers reach (eval/heap.rs), and collections whose items have destructors (eval/ownership.rs).

// The content comes first, where a pointer looks for it.
struct SharedCell<T> { content: T, pointers: usize }

const fn new_cell<C>(cell: C) -> usize {
    let cells = native::cells::<C>();
    let number = native::free_number(cells);
    native::put(cells, native::apply("Put", native::read(cells), number, cell));
    number
}

const fn cell_at<C>(number: usize) -> &mut C { native::entry(native::cells::<C>(), number) }

const fn free_cell(cells: _, number: usize) {
    native::put(cells, native::apply("Without", native::read(cells), native::only::<BTreeSet<usize>>(number)))
}

const fn new_pointer<P, T>(content: T) -> P {
    native::retyped::<P>(new_cell::<SharedCell<T>>(SharedCell { content, pointers: 1 }))
}

const fn retain_cell(cells: _, number: usize) {
    let cell = native::entry(cells, number);
    cell.pointers = next_count(cell.pointers);
}

fn release_cell(cells: _, number: usize) {
    let cell = native::entry(cells, number);
    if cell.pointers > 1 {
        cell.pointers = native::exact("sub", cell.pointers, 1);
    } else {
        let _content = native::read(&mut cell.content);
        free_cell(cells, number);
    }
}

const fn mem_forget(value: _) { native::forget(value) }

// `{name}_sequence` and `{name}_map` stand in for the method `name`.

fn drop_sequence(items: _) { for item in items.iter_mut() { native::drop_in_place(item); } }
fn drop_map(map: _) { for value in map.values_mut() { native::drop_in_place(value); } }
const fn clear_sequence(items: _) { mem_take(items); }
const fn clear_map(map: _) { mem_take(map); }
fn truncate_sequence(items: _, length: usize) { if length < items.len() { items.split_off(length); } }

fn clone_sequence<C>(items: &mut C) -> C {
    native::retyped::<C>(Vec::from_iter(items.iter_mut().map(|item| item.clone())))
}

fn clone_map<C>(map: &mut C) -> C {
    let mut copy = C::default();
    for (key, value) in map.iter_mut() { copy.insert(key, value.clone()); }
    copy
}

fn retain_sequence(items: _, keeps: _) { for item in mem_take(items) { if keeps(&item) { items.push(item); } } }
fn retain_map(map: _, keeps: _) {
    for key in native::keys(map) { if !keeps(key, native::entry(map, key)) { map.remove(&key); } }
}

// What a loop leaves behind is dropped with `rest`.
fn into_iter_sequence<T>(items: Vec<T>) -> Lazy {
    let mut rest = native::retyped::<Vec<T>>(items);
    for _ in 0..rest.len() {
        let Some(item) = if native::is_backwards() { rest.pop() } else { rest.pop_front() };
        yield item;
    }
}

fn into_iter_map(mut rest: _) -> Lazy {
    for key in native::keys(&rest) {
        let Some(value) = rest.remove(&key);
        yield (key, value);
    }
}

const fn drain_map(map: _) -> _ { into_iter_map(mem_take(map)) }
fn into_values_map(map: _) -> Lazy { for (_, value) in into_iter_map(map) { yield value; } }
