use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*};

proptest! {
    #[test]
    fn any_calls(calls in vec(any::<bool>(), 0..50)) {
        let (ring, mut taken) = (crate::Ring::default(), BTreeSet::new());
        for (item, is_push) in (1..).zip(calls) {
            if is_push {
                ring.push(item);
            } else if let Some(item) = ring.pop() {
                prop_assert!(taken.insert(item), "no_item_is_taken_twice");
            }
        }
    }
}
