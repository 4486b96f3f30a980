use std::future::Future;
use std::task::{Context, Waker};

use proptest::{collection::vec, prelude::*};

proptest! {
    #[test]
    fn any_polls_and_cancellations(moves in vec((0..3usize, any::<bool>()), 0..50)) {
        let pool = crate::Pool::new(1);
        let mut callers = [(); 3].map(|()| Some(Box::pin(async { drop(pool.lease().await) })));
        let polls_to_the_end = (0..30).map(|turn| (turn % 3, false));
        for (caller, cancels) in moves.into_iter().chain(polls_to_the_end) {
            let context = &mut Context::from_waker(Waker::noop());
            callers[caller].take_if(|caller| cancels || caller.as_mut().poll(context).is_ready());
        }
        prop_assert!(callers.iter().all(Option::is_none), "every_caller_is_served");
    }
}
