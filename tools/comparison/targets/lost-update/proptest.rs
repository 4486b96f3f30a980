use proptest::prelude::*;

proptest! {
    #[test]
    fn any_calls(saves in 0..50u32) {
        let counter = crate::Counter::default();
        for saved in 1..=saves {
            counter.save();
            prop_assert_eq!(counter.stored(), saved, "no_save_is_lost");
        }
    }
}
