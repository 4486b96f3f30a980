//! Admits requests while the load, which fades with time, stays within a limit.
//!
//! The model is derived, but for `faded`: floating point is beyond that, so `specula/meter` has it in TLA+.

const LIMIT: u8 = 6;

#[specula::state]
#[derive(Default)]
pub struct Meter {
    load: u8,
}

impl Meter {
    #[specula::action(cost in 1..=3)]
    pub fn admit(&mut self, cost: u8) -> bool {
        let fits = self.load + cost <= LIMIT;
        if fits {
            self.load += cost;
        }
        fits
    }

    #[specula::action]
    pub fn tick(&mut self) {
        self.load = faded(self.load);
    }

    #[specula::invariant]
    fn load_is_within_the_limit(&self) -> bool {
        self.load <= LIMIT
    }
}

fn faded(load: u8) -> u8 {
    (f32::from(load) * 0.75).floor() as u8
}
