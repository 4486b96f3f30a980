use proptest::{collection::vec, prelude::*};

// On one thread, only calls that should not block can be made.
proptest! {
    #[test]
    fn any_calls(calls in vec((0..3, any::<u8>()), 0..50)) {
        let (queue, mut held, mut is_closed) = (crate::Queue::new(1), None, false);
        for (call, item) in calls {
            match call {
                0 if held.is_none() => queue.push(*held.insert(item)),
                1 if held.is_some() || is_closed => prop_assert_eq!(queue.pop(), held.take()),
                2 => {
                    queue.close();
                    is_closed = true;
                }
                _ => {}
            }
        }
    }
}
