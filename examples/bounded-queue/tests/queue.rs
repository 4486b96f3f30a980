use bounded_queue::Queue;

#[test]
fn a_closed_queue_still_gives_what_it_has() {
    let queue = Queue::new(1);
    queue.push(1);
    queue.close();
    assert_eq!([queue.pop(), queue.pop()], [Some(1), None]);
}
