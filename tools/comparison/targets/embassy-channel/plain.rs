extern crate std;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{future::Future, pin::pin, sync::Arc, task::Context, task::Wake, task::Waker};

use crate::Mailbox;

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn each_call_beside_a_waiting_sender() {
    let calls: [fn(&Mailbox); 3] = [|it| _ = it.try_send(), |it| _ = it.try_receive(), Mailbox::clear];
    for call in calls {
        let (mailbox, woken) = (Mailbox::default(), Arc::new(Woken(false.into())));
        assert!(mailbox.try_send());
        let mut send = pin!(mailbox.send());
        assert!(send.as_mut().poll(&mut Context::from_waker(&Waker::from(woken.clone()))).is_pending());
        call(&mailbox);
        assert!(woken.0.load(SeqCst) || mailbox.channel.is_full(), "no_sender_waits_beside_room");
    }
}
