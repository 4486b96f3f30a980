//! Rows of seats, booked side by side.

#[specula::state]
#[derive(Clone, Debug)]
pub struct Hall {
    rows: Vec<Vec<Option<u8>>>,
}

impl Hall {
    pub fn new() -> Self {
        Hall { rows: vec![vec![None; 3], vec![None; 2]] }
    }

    #[specula::action(party in 1..3, size in 1..3)]
    pub fn book(&mut self, party: u8, size: usize) -> Option<(usize, usize)> {
        if self.rows.concat().contains(&Some(party)) {
            return None;
        }
        for (number, row) in self.rows.iter_mut().enumerate() {
            if let Some(start) = row.windows(size).position(|seats| seats.iter().all(Option::is_none)) {
                row[start..][..size].fill(Some(party));
                return Some((number, start));
            }
        }
        None
    }

    #[specula::action(party in 1..3)]
    pub fn cancel(&mut self, party: u8) -> usize {
        self.rows.iter_mut().flatten().filter_map(|seat| seat.take_if(|taken| *taken == party)).count()
    }

    #[specula::invariant]
    fn parties_sit_together(&self) -> bool {
        let mut runs: Vec<_> = self.rows.iter().flatten().flatten().collect();
        runs.dedup();
        runs.len() == runs.iter().collect::<std::collections::BTreeSet<_>>().len()
    }
}
