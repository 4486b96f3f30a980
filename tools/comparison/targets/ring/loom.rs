use std::collections::BTreeSet;
use std::sync::Arc;

#[test]
fn a_producer_and_two_consumers() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let ring = Arc::new(crate::Ring::default());
        let consumers =
            [ring.clone(), ring.clone()].map(|ring| loom::thread::spawn(move || [ring.pop(), ring.pop()]));
        (1..=3).for_each(|item| _ = ring.push(item));
        let mut taken = BTreeSet::new();
        for item in consumers.into_iter().flat_map(|consumer| consumer.join().unwrap()).flatten() {
            assert!(taken.insert(item), "no_item_is_taken_twice");
        }
    });
}
