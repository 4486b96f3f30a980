// `Duration`, with the standard library's two parts, so that everyday lengths fit TLC's integers.

#[derive(Default)]
struct Duration { secs: u64, nanos: u32 }

impl Duration {
    const ZERO: Duration = Duration { secs: 0, nanos: 0 };
    const MAX: Duration = Duration { secs: u64::MAX, nanos: 999_999_999 };

    fn new(secs: u64, nanos: u32) -> Duration { Duration { secs: secs + (nanos / 1_000_000_000) as u64, nanos: nanos % 1_000_000_000 } }
    const fn from_secs(secs: u64) -> Duration { Duration { secs, nanos: 0 } }
    const fn from_millis(count: u64) -> Duration { Duration { secs: count / 1000, nanos: (count % 1000) as u32 * 1_000_000 } }
    const fn from_micros(count: u64) -> Duration { Duration { secs: count / 1_000_000, nanos: (count % 1_000_000) as u32 * 1000 } }
    const fn from_nanos(count: u64) -> Duration { Duration { secs: count / 1_000_000_000, nanos: (count % 1_000_000_000) as u32 } }
    const fn as_secs(&self) -> u64 { self.secs }
    const fn as_millis(&self) -> u128 { self.secs as u128 * 1000 + self.subsec_millis() as u128 }
    const fn as_micros(&self) -> u128 { self.secs as u128 * 1_000_000 + self.subsec_micros() as u128 }
    const fn as_nanos(&self) -> u128 { self.secs as u128 * 1_000_000_000 + self.nanos as u128 }
    const fn subsec_millis(&self) -> u32 { self.nanos / 1_000_000 }
    const fn subsec_micros(&self) -> u32 { self.nanos / 1000 }
    const fn subsec_nanos(&self) -> u32 { self.nanos }
    fn is_zero(&self) -> bool { self.secs == 0 && self.nanos == 0 }

    fn checked_add(self, other: Duration) -> Option<Duration> {
        let nanos = self.nanos + other.nanos;
        let secs = self.secs.checked_add(other.secs)?.checked_add((nanos / 1_000_000_000) as u64)?;
        Some(Duration { secs, nanos: nanos % 1_000_000_000 })
    }
    fn checked_sub(self, other: Duration) -> Option<Duration> {
        let secs = self.secs.checked_sub(other.secs)?.checked_sub((self.nanos < other.nanos) as u64)?;
        Some(Duration { secs, nanos: (self.nanos + 1_000_000_000 - other.nanos) % 1_000_000_000 })
    }
    fn checked_mul(self, factor: u32) -> Option<Duration> {
        let part = Duration::from_nanos(self.nanos as u64 * factor as u64);
        Some(Duration { secs: self.secs.checked_mul(factor as u64)?.checked_add(part.secs)?, nanos: part.nanos })
    }
    fn checked_div(self, divisor: u32) -> Option<Duration> {
        let left = self.secs.checked_rem(divisor as u64)? * 1_000_000_000 + self.nanos as u64;
        Some(Duration { secs: self.secs / divisor as u64, nanos: (left / divisor as u64) as u32 })
    }
    fn saturating_add(self, other: Duration) -> Duration { self.checked_add(other).unwrap_or(Duration::MAX) }
    fn saturating_sub(self, other: Duration) -> Duration { self.checked_sub(other).unwrap_or(Duration::ZERO) }
    fn saturating_mul(self, factor: u32) -> Duration { self.checked_mul(factor).unwrap_or(Duration::MAX) }
    const fn add(self, other: Duration) -> Duration { self.checked_add(other).expect("overflow when adding durations") }
    const fn sub(self, other: Duration) -> Duration { self.checked_sub(other).expect("overflow when subtracting durations") }
    const fn mul(self, factor: u32) -> Duration { self.checked_mul(factor).expect("overflow when multiplying duration by scalar") }
    const fn div(self, divisor: u32) -> Duration { self.checked_div(divisor).expect("divide by zero error when dividing duration by scalar") }
}
