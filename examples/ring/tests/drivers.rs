use std::collections::BTreeMap;

use ring::Ring;

#[specula::driver]
fn a_producer_and_two_consumers(d: &mut specula::Driver) {
    let ring = d.shared(Ring::default());
    // How often each item has come out.
    let taken = d.ghost("taken", BTreeMap::<u32, u32>::new());
    d.thread(|| (1..=3).for_each(|item| _ = ring.push(item))).named("producer");
    d.threads(2, || {
        for _ in 0..2 {
            if let Some(item) = ring.pop() {
                taken.update(|taken| *taken.entry(item).or_default() += 1);
            }
        }
    })
    .named("consumer");
    d.invariant("no_item_is_taken_twice", || taken.get().values().all(|times| *times == 1));
}
