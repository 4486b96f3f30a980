//! Acknowledged ranges, merged with a peekable iterator.

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Acks {
    ranges: Vec<(u32, u32)>,
}

impl Acks {
    #[specula::action(number in 0..5)]
    pub fn ack(&mut self, number: u32) {
        self.ranges.push((number, number + 1));
        self.ranges.sort_unstable();
        let mut rest = std::mem::take(&mut self.ranges).into_iter().peekable();
        while let Some((start, mut end)) = rest.next() {
            while let Some((_, later)) = rest.next_if(|&(next, _)| next <= end) {
                end = end.max(later);
            }
            self.ranges.push((start, end));
        }
    }

    #[specula::action]
    pub fn first_gap(&self) -> u32 {
        (0..).find(|n| !self.ranges.iter().any(|&(start, end)| (start..end).contains(n))).unwrap()
    }

    #[specula::action]
    pub fn span(&self) -> Option<u32> {
        let mut all = self.ranges.iter();
        let first = all.next()?;
        let whole = first.0..all.next_back().unwrap_or(first).1;
        Some(whole.end - whole.start)
    }

    #[specula::invariant]
    fn ranges_are_apart(&self) -> bool {
        self.ranges.iter().zip(self.ranges.iter().skip(1)).all(|(a, b)| a.1 < b.0)
    }
}
