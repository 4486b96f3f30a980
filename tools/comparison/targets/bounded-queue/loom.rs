use std::sync::Arc;

#[test]
fn one_producer_two_consumers() {
    for items in 0..=2 {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(move || {
            let queue = Arc::new(crate::Queue::new(1));
            let consumers = [queue.clone(), queue.clone()]
                .map(|queue| loom::thread::spawn(move || while queue.pop().is_some() {}));
            (1..=items).for_each(|item| queue.push(item));
            queue.close();
            consumers.into_iter().for_each(|consumer| consumer.join().unwrap());
        });
    }
}
