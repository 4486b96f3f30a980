use std::collections::BTreeSet;
use std::sync::Arc;

#[test]
fn a_producer_and_two_consumers() {
    shuttle::check_random(
        || {
            let ring = Arc::new(crate::Ring::default());
            let consumers = [ring.clone(), ring.clone()]
                .map(|ring| shuttle::thread::spawn(move || [ring.pop(), ring.pop()]));
            (1..=3).for_each(|item| _ = ring.push(item));
            let mut taken = BTreeSet::new();
            for item in consumers.into_iter().flat_map(|consumer| consumer.join().unwrap()).flatten() {
                assert!(taken.insert(item), "no_item_is_taken_twice");
            }
        },
        10_000,
    );
}
