//! A circuit breaker with a backoff, in a state enum whose transitions consume it.

use std::collections::VecDeque;

#[derive(Clone, Debug)]
pub struct Config {
    threshold: usize,
    longest: u64,
}

impl Default for Config {
    fn default() -> Self {
        Config { threshold: 50, longest: 4 }
    }
}

#[derive(Clone, Debug)]
pub enum Circuit {
    Closed(VecDeque<bool>),
    Open { wait: u64, attempt: u32 },
    Probing(u32),
}

impl Default for Circuit {
    fn default() -> Self {
        Circuit::Closed(Default::default())
    }
}

impl Circuit {
    fn after(self, ok: bool, config: &Config) -> Self {
        let open =
            |attempt: u32| Circuit::Open { wait: 2u64.saturating_pow(attempt).min(config.longest), attempt };
        match (self, ok) {
            (Circuit::Closed(mut recent), _) => {
                recent.push_front(ok);
                recent.truncate(3);
                let percent = 100 * recent.iter().filter(|ok| !**ok).count() / recent.len();
                if percent > config.threshold && recent.len() > 1 { open(0) } else { Circuit::Closed(recent) }
            }
            (Circuit::Probing(_), true) => Self::default(),
            (Circuit::Probing(attempt), false) => open((attempt + 1).clamp(0, 3)),
            (same @ Circuit::Open { .. }, _) => same,
        }
    }
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Breaker {
    config: Config,
    circuit: Circuit,
}

impl Breaker {
    #[specula::action]
    pub fn record(&mut self, ok: bool) {
        self.circuit = std::mem::take(&mut self.circuit).after(ok, &self.config);
    }

    #[specula::action]
    pub fn tick(&mut self) {
        if let Circuit::Open { ref mut wait, attempt } = self.circuit {
            *wait -= 1;
            if *wait == 0 {
                self.circuit = Circuit::Probing(attempt);
            }
        }
    }

    #[specula::invariant]
    fn wait_is_limited(&self) -> bool {
        let Circuit::Open { wait, .. } = &self.circuit else { return true };
        (1..=self.config.longest).contains(wait)
    }
}
