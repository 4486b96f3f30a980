//! Charges time, and says what is left of the budget.

use std::time::{Duration, Instant, SystemTime};

use super::Run;
use super::record::Record;
use crate::Allowance;

pub(super) fn now() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Record {
    pub(super) fn charge_time(&mut self) {
        // Setting up is charged to the first task.
        if self.task.is_none() && self.progress.log.is_empty() {
            return;
        }
        let before = std::mem::replace(&mut self.clock, now());
        self.account().milliseconds += self.clock.saturating_sub(before);
    }
}

impl Run<'_> {
    pub(super) fn allowance(&mut self) -> Allowance {
        self.record.charge_time();
        let (budget, total) = (self.settings.budget, self.record.total());
        let time = budget.minutes.map(|minutes| {
            Duration::from_millis(minutes.get().saturating_mul(60_000).saturating_sub(total.milliseconds))
        });
        self.bench.deadline.set(time.and_then(|time| Instant::now().checked_add(time)));
        Allowance {
            usd: budget.usd.map(|usd| (usd - total.spend.usd.unwrap_or(0.0)).max(0.0)),
            tokens: budget.tokens.map(|tokens| tokens.get().saturating_sub(total.spend.tokens())),
            time,
        }
    }

    /// Why no further round may start. An answer that is paid for needs only time and a round.
    pub(super) fn exhausted(&mut self, is_answered: bool) -> Option<String> {
        let (left, rounds) = (self.allowance(), self.settings.budget.rounds);
        let spent = [
            ("minutes", left.time.is_some_and(|time| time.is_zero())),
            ("rounds", rounds.is_some_and(|rounds| self.record.total().rounds >= rounds.get())),
            ("usd", !is_answered && left.usd.is_some_and(|usd| usd < 1e-9)),
            ("tokens", !is_answered && left.tokens == Some(0)),
        ];
        let (unit, _) = spent.into_iter().find(|(_, is_spent)| *is_spent)?;
        Some(format!("the budget in {unit} is used up; `--max-{unit}` raises it"))
    }
}
