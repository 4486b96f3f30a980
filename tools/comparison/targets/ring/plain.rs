use std::collections::BTreeSet;
use std::thread;

#[test]
fn a_producer_and_two_consumers() {
    let ring = crate::Ring::default();
    thread::scope(|scope| {
        let consume = || (0..1_000_000).filter_map(|_| ring.pop()).collect::<Vec<_>>();
        let consumers = [scope.spawn(consume), scope.spawn(consume)];
        (1..=1_000_000).for_each(|item| _ = ring.push(item));
        let mut taken = BTreeSet::new();
        for item in consumers.into_iter().flat_map(|consumer| consumer.join().unwrap()) {
            assert!(taken.insert(item), "no_item_is_taken_twice");
        }
    });
}
