use embassy_sync::blocking_mutex::raw::NoopRawMutex;
use embassy_sync::channel::Channel;

/// One task sends two messages, while other code on its executor makes the calls that never wait.
#[specula::driver]
fn one_executor(d: &mut specula::Driver) {
    let channel = d.shared(Channel::<NoopRawMutex, u8, 1>::new());
    let sender = async move {
        channel.send(1).await;
        channel.send(2).await;
    };
    d.local_task(sender).named("sender");
    d.call("try_send", || _ = channel.try_send(0));
    d.call("try_receive", || _ = channel.try_receive());
    d.call("clear", || channel.clear());
    d.at_quiescence("no_sender_waits_beside_room", || specula::waiting() == 0 || channel.is_full());
}
