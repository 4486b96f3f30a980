/// A thread sends up to two messages and drops its sender. A task receives until it is told `Disconnected`.
#[specula::driver]
fn sender_and_receiver(d: &mut specula::Driver) {
    let (sender, receiver) = flume::unbounded();
    let (receiver, ended) = (d.shared(receiver), d.ghost("ended", false));
    let send =
        move || (0..specula::pick("messages", 0..=2)).for_each(|message| sender.send(message).unwrap());
    let receive = async move {
        while receiver.recv_async().await.is_ok() {}
        ended.update(|ended| *ended = true);
    };
    d.thread(send).named("sender");
    d.task(receive).named("receiver");
    // `select!` and `join!` poll a future whenever one of its neighbours is woken.
    d.spurious_wakeups(1);
    d.invariant("disconnected_only_when_empty", move || !ended.get() || receiver.is_empty());
}
