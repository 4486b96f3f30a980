use bounded_queue::Queue;

#[specula::driver]
fn one_producer_two_consumers(d: &mut specula::Driver) {
    let queue = d.shared(Queue::new(1));
    d.thread(|| {
        (1..=specula::pick("items", 0..=2)).for_each(|item| queue.push(item));
        queue.close();
    })
    .named("producer");
    d.threads(2, || while queue.pop().is_some() {}).named("consumer");
}
