//! Timers that fire in a loop, and a round-robin cursor.

#[derive(Clone, Debug, PartialEq)]
pub struct Timer {
    id: u8,
    left: u32,
    period: Option<u32>,
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Wheel {
    timers: Vec<Timer>,
    cursor: usize,
}

impl Wheel {
    #[specula::action(id in 0..2, after in 1..3)]
    pub fn set(&mut self, id: u8, after: u32, repeats: bool) {
        let timer = Timer { id, left: after, period: repeats.then_some(after) };
        match self.timers.binary_search_by_key(&id, |timer| timer.id) {
            Ok(at) => self.timers[at] = timer,
            Err(at) => self.timers.insert(at, timer),
        }
    }

    #[specula::action]
    pub fn tick(&mut self) -> Vec<u8> {
        let mut fired = Vec::new();
        self.timers.retain_mut(|timer| {
            timer.left -= 1;
            if timer.left == 0 {
                fired.push(timer.id);
                timer.left = timer.period.unwrap_or_default();
            }
            timer.left > 0
        });
        fired
    }

    #[specula::action]
    pub fn next_repeating(&mut self) -> Option<u8> {
        let count = self.timers.len();
        let mut around = self.timers.iter().enumerate().cycle().skip(self.cursor + 1).take(count);
        let (at, timer) = around.find(|(_, timer)| timer.period.is_some())?;
        self.cursor = at;
        Some(timer.id)
    }

    #[specula::invariant]
    fn ordered_and_pending(&self) -> bool {
        self.timers.is_sorted_by_key(|timer| timer.id) && self.timers.iter().all(|timer| timer.left != 0)
    }
}
