//! One action for each kind of case at which a model has differed from its code, or has had a hole.

use std::collections::HashSet;

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Edges {
    items: Vec<u8>,
}

impl Edges {
    #[specula::action(a in [0, 3, u64::MAX], b in [2, 1 << 63, u64::MAX])]
    pub fn unsigned(&self, a: u64, b: u64) -> ([u64; 3], [Option<u64>; 2], i8) {
        let wrapped = [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b)];
        (wrapped, [a.checked_add(b), a.checked_pow(b as u32)], b as i8)
    }

    #[specula::action(a in [i64::MIN, -3, i64::MAX], b in [i64::MIN, -1, 63])]
    pub fn signed(&self, a: i64, b: i64) -> ([i64; 4], [Option<i64>; 3]) {
        let wrapped = [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_shl(b as u32)];
        (wrapped, [a.checked_add(b), a.checked_sub(b), a.checked_mul(b)])
    }

    #[specula::action(item in 0..2)]
    pub fn push(&mut self, item: u8) {
        if self.items.len() < 2 {
            self.items.push(item);
        }
    }

    #[specula::action]
    pub fn sum_beyond_the_checker(&self) -> u64 {
        self.items.iter().map(|item| u64::MAX - u64::from(*item)).sum()
    }

    #[specula::action]
    pub fn key_of_the_only_item(&self) -> Option<u8> {
        self.items.iter().copied().min_by_key(|item| 1 / item)
    }

    #[specula::action]
    pub fn write_through_the_least(&mut self) {
        if let Some(least) = self.items.iter_mut().min() {
            *least = 2;
        }
    }

    #[specula::action(a in 0..2, b in 0..2)]
    pub fn guard_of_each_alternative(&self, a: u8, b: u8) -> bool {
        match (a, b) {
            (n, _) | (_, n) if n > 0 => true,
            _ => false,
        }
    }

    #[specula::action(n in [-1, 7])]
    pub fn types_from_later_uses(&self, n: i32) -> u8 {
        let mut none: Vec<_> = HashSet::<u8>::new().into_iter().map(|n| n + 1).collect();
        none.sort();
        if Default::default() { 0 } else { n.try_into().unwrap_or(1) }
    }

    #[specula::action]
    pub fn zip_ends_with_the_shorter(&self) -> usize {
        self.items.iter().zip([1u8, 0].iter().map(|n| 1 / n)).count()
    }

    #[specula::action(n in 0..2)]
    pub fn a_tie_before_a_known_order(&self, n: u8) -> bool {
        (n, false) < (0, true)
    }

    #[specula::action(n in 0..2)]
    pub fn a_fork_after_a_loop_that_is_left_early(&self, n: u8) -> u8 {
        for _ in 0..self.items.len() {
            let _parity = if n % 2 == 0 { 1 } else { 2 };
            if self.items[0] > 0 {
                break;
            }
        }
        let mut rounds = 0;
        while rounds < 1 && self.items.first() > Some(&0) {
            rounds += 1;
        }
        rounds
    }

    #[specula::invariant]
    fn is_short(&self) -> bool {
        self.items.len() < 2
    }
}
