//! Checks a published crate from the outside: `embassy-sync`'s channel, unchanged, behind marked methods.
//! In version 0.6.2 `clear` makes room and does not wake a sender that waits for it.

#![no_std]

use embassy_sync::blocking_mutex::raw::NoopRawMutex;
use embassy_sync::channel::Channel;

#[specula::state]
pub struct Mailbox {
    #[specula(with = |channel| channel.len(), rename = "queued")]
    channel: Channel<NoopRawMutex, u8, 1>,
}

impl Default for Mailbox {
    fn default() -> Mailbox {
        Mailbox { channel: Channel::new() }
    }
}

impl Mailbox {
    /// Each poll is a step.
    #[specula::operation]
    pub async fn send(&self) {
        self.channel.send(0).await;
    }

    #[specula::action]
    pub fn try_send(&self) -> bool {
        self.channel.try_send(0).is_ok()
    }

    #[specula::action]
    pub fn try_receive(&self) -> bool {
        self.channel.try_receive().is_ok()
    }

    #[specula::action]
    pub fn clear(&self) {
        self.channel.clear();
    }

    #[specula::invariant(at = quiescence)]
    fn no_sender_waits_beside_room(&self) -> bool {
        specula::waiting() == 0 || self.channel.is_full()
    }
}
