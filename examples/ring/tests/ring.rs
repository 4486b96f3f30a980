use std::sync::Barrier;
use std::thread;

use ring::{Ring, CAPACITY};

fn wait_for_item(ring: &Ring) -> u32 {
    loop {
        match ring.pop() {
            Some(item) => return item,
            None => thread::yield_now(),
        }
    }
}

#[test]
fn items_leave_in_order_and_a_full_ring_refuses() {
    let ring = Ring::default();
    assert_eq!([1, 2, 3].map(|item| ring.push(item)), [true, true, false]);
    assert_eq!(ring.pop(), Some(1));
    assert!(ring.push(4));
    assert_eq!([ring.pop(), ring.pop(), ring.pop()], [Some(2), Some(4), None]);
}

#[test]
fn consumers_share_each_batch() {
    const BATCHES: u32 = 20;
    let (ring, batch_done) = (Ring::default(), Barrier::new(CAPACITY + 1));
    let consume = || {
        let take_one = |_| {
            let item = wait_for_item(&ring);
            batch_done.wait();
            item
        };
        (0..BATCHES).map(take_one).collect::<Vec<_>>()
    };
    let items = 1..=BATCHES * CAPACITY as u32;
    let mut taken = thread::scope(|scope| {
        let consumers = [(); CAPACITY].map(|()| scope.spawn(consume));
        for batch in Vec::from_iter(items.clone()).chunks(CAPACITY) {
            assert!(batch.iter().all(|item| ring.push(*item)));
            batch_done.wait();
        }
        consumers.map(|consumer| consumer.join().unwrap()).concat()
    });
    taken.sort();
    assert_eq!(taken, Vec::from_iter(items));
}
