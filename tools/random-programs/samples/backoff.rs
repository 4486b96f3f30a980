//! A retry timer, with durations, non-zero counts and a log line.

use std::fmt::Write;
use std::num::NonZeroU8;
use std::ops::Add;
use std::time::Duration;

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Backoff {
    millis: u64,
}

impl Backoff {
    #[specula::action(factor in 0..3)]
    pub fn grow(&mut self, factor: u32) -> (u64, u32, bool) {
        let mut delay = Duration::from_millis(self.millis) * factor;
        delay += Duration::from_millis(700);
        delay = delay.min(Duration::from_secs(3));
        self.millis = delay.as_millis() as u64;
        (delay.as_secs(), delay.subsec_millis(), delay > Duration::new(1, 1_500_000_000))
    }

    #[specula::action(parts in 0..4)]
    pub fn split(&self, parts: u32) -> (u32, bool) {
        let share = Duration::from_millis(self.millis) / parts;
        let rest = share.saturating_sub(Duration::from_micros(800_000));
        ((share - Duration::from_millis(300)).subsec_nanos(), rest.is_zero() && rest == Duration::default())
    }

    #[specula::action(tries in 0..3)]
    pub fn describe(&self, tries: u8) -> Option<(String, u8)> {
        let (tries, mut line) = (NonZeroU8::new(tries)?, String::new());
        write!(line, "try {}", tries.get()).ok()?;
        Some((line, [tries.get(), NonZeroU8::MIN.get()].into_iter().fold(0, Add::add)))
    }

    #[specula::action(one in ["ab", "abc", "b", ""], other in ["ab", "B"])]
    pub fn orders_names(&self, one: &str, other: &str) -> (bool, bool) {
        (one < other, cfg!(any()))
    }

    #[specula::invariant]
    fn is_capped(&self) -> bool {
        self.millis <= 3000
    }
}
