use proptest::{collection::vec, prelude::*};

proptest! {
    #[test]
    fn any_calls(calls in vec((0..3, 0..2u8), 0..50)) {
        let mut lockers = crate::Lockers::default();
        for (call, locker) in calls {
            match call {
                0 => _ = lockers.rent(locker),
                1 => lockers.remind(locker),
                _ => lockers.clear_out(),
            }
            prop_assert_eq!(usize::from(lockers.keys_out), lockers.renters.len(), "a_key_for_each_renter");
        }
    }
}
