extern crate std;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{boxed::Box, format, future::Future, sync::Arc, task::Context, task::Wake, task::Waker};

use proptest::{collection::vec, prelude::*};

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

proptest! {
    #[test]
    fn any_calls(calls in vec(0..4, 0..50)) {
        let (mailbox, woken) = (crate::Mailbox::default(), Arc::new(Woken(true.into())));
        let (mut send, waker) = (Some(Box::pin(mailbox.send())), Waker::from(woken.clone()));
        for call in calls {
            match call {
                0 => _ = mailbox.try_send(),
                1 => _ = mailbox.try_receive(),
                2 => mailbox.clear(),
                _ if woken.0.swap(false, SeqCst) => {
                    send.take_if(|send| send.as_mut().poll(&mut Context::from_waker(&waker)).is_ready());
                }
                _ => {}
            }
            let waits = send.is_some() && !woken.0.load(SeqCst);
            prop_assert!(!waits || mailbox.channel.is_full(), "no_sender_waits_beside_room");
        }
    }
}
