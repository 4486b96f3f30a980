use std::sync::{mpsc, Arc};
use std::time::Duration;

#[test]
fn one_producer_two_consumers() {
    for items in (0..=2).cycle().take(10_000) {
        let (queue, (done, ended)) = (Arc::new(crate::Queue::new(1)), mpsc::channel());
        for (queue, done) in [(queue.clone(), done.clone()), (queue.clone(), done)] {
            std::thread::spawn(move || done.send(std::iter::from_fn(|| queue.pop()).count()));
        }
        (1..=items).for_each(|item| queue.push(item));
        queue.close();
        for _ in 0..2 {
            ended.recv_timeout(Duration::from_secs(2)).expect("nobody_waits_once_closed");
        }
    }
}
