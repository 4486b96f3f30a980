//! `std`'s channels, and methods that only have their names.

use std::fmt::Display;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use specula::Driver;
use specula_trace::job::TroubleKind;

use crate::runs::{runs, trouble};

#[specula::operation]
fn send_next(counter: &AtomicU8, sender: &Sender<u8>) {
    sender.send(counter.fetch_add(1, SeqCst)).unwrap();
}

#[specula::operation]
fn receive(receiver: &Receiver<u8>) -> Option<u8> {
    receiver.recv().ok()
}

#[specula::driver]
fn numbered_messages(d: &mut Driver) {
    let (got, counter) = (d.ghost("got", Vec::new()), Arc::new(AtomicU8::new(0)));
    let (sender, receiver) = mpsc::channel();
    d.threads(2, move || send_next(&counter, &sender));
    d.thread(move || {
        while let Some(number) = receive(&receiver) {
            got.update(|got| got.push(number));
        }
    });
}

#[test]
fn a_send_is_a_step_after_its_argument_and_a_closed_channel_wakes_the_receiver() {
    let runs = runs(numbered_messages).pass();
    assert_eq!(
        (runs.endings("got"), runs.endings("parked")),
        (vec!["[0, 1]".into(), "[1, 0]".into()], vec!["{}".into()])
    );
}

#[specula::driver]
fn nobody_sends(d: &mut Driver) {
    let (sender, receiver) = mpsc::channel();
    d.handle(sender);
    d.thread(move || _ = receive(&receiver));
}

#[test]
fn a_receiver_that_nobody_sends_to_is_a_deadlock() {
    assert_eq!(
        runs(nobody_sends).breaking("no_deadlock").failure.message,
        "deadlock: nothing can wake `thread 0`"
    );
}

#[specula::driver]
fn bounded(d: &mut Driver) {
    let got = d.ghost("got", Vec::new());
    let (sender, receiver) = mpsc::sync_channel(1);
    sender.send(9).unwrap();
    d.threads(2, move || sender.send(specula::actor()).unwrap());
    d.thread(move || {
        for _ in 0..3 {
            match receiver.recv_timeout(Duration::from_secs(3600)) {
                Ok(number) => got.update(|got| got.push(number)),
                Err(error) => assert_eq!(error, RecvTimeoutError::Timeout),
            }
        }
        std::mem::forget(receiver);
    });
    d.timeouts(1);
}

#[test]
fn a_full_channel_blocks_and_a_timed_receive_may_run_out() {
    assert_eq!(runs(bounded).pass().endings("got"), ["[9, 0, 1]", "[9, 0]", "[9, 1, 0]", "[9, 1]"]);
}

#[specula::driver]
fn rendezvous(d: &mut Driver) {
    let (sender, receiver) = mpsc::sync_channel(0);
    d.thread(move || sender.send(1).unwrap());
    d.thread(move || _ = receive(&receiver));
}

#[test]
fn a_channel_with_no_buffer_is_incomplete_and_no_deadlock() {
    let trouble = trouble(rendezvous);
    assert!(trouble.kind == TroubleKind::Stuck && trouble.message.contains("no buffer"), "{trouble:?}");
}

#[specula::driver]
fn worker_pool(d: &mut Driver) {
    let (done, (sender, receiver)) = (d.ghost("done", 0), mpsc::channel::<u8>());
    let (jobs, sender) = (Mutex::new(receiver), d.handle(sender));
    let work = move || loop {
        let job = jobs.lock().unwrap().recv().unwrap();
        done.update(|done| *done += job);
    };
    d.threads(2, work).may_wait();
    d.thread(|| sender.get().send(3).unwrap());
}

#[test]
fn idle_workers_that_share_a_receiver_are_no_deadlock() {
    assert_eq!(runs(worker_pool).pass().endings("done"), ["3"]);
}

#[derive(Default)]
struct Wire(Vec<String>);

impl Wire {
    fn send(&mut self, item: Option<Box<dyn Display>>) -> &str {
        self.0.push(item.map_or_else(String::new, |item| item.to_string()));
        &self.0[0]
    }

    fn try_send<'a>(&self, text: &'a str) -> &'a str {
        text
    }

    fn add_permits(&mut self, format: impl Fn(&str) -> usize) -> usize {
        format("four")
    }

    fn recv_timeout(&self, buffer: &mut [u8]) {
        buffer[0] += 1;
    }

    fn recv(self) -> Vec<String> {
        self.0
    }

    #[specula::operation]
    fn exercise(mut self, buffer: &mut [u8]) -> Vec<String> {
        let first = self.send(Some(Box::new(1))).to_owned();
        self.send(None);
        self.send(Some(Box::new(self.0.len())));
        self.send(Default::default());
        self.recv_timeout(buffer);
        self.recv_timeout(buffer);
        let length = self.add_permits(|text| text.len()) + self.try_send(&first.repeat(2)).len();
        [Wire::default().recv(), self.recv(), vec![length.to_string()]].concat()
    }
}

#[test]
fn other_methods_of_these_names_compile_and_behave_as_before() {
    let mut buffer = [0];
    assert_eq!(Wire::default().exercise(&mut buffer), ["1", "", "2", "", "6"]);
    assert_eq!(buffer, [2]);
}
