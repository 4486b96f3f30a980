use embassy_channel::Mailbox;

#[specula::driver]
fn one_sender(d: &mut specula::Driver) {
    let mailbox = d.shared(Mailbox::default());
    d.local_task(mailbox.send()).named("sender");
    d.call("try_send", || _ = mailbox.try_send());
    d.call("try_receive", || _ = mailbox.try_receive());
    d.call("clear", || mailbox.clear());
}
