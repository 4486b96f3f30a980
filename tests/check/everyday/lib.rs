//! Small state machines in everyday Rust. Each is correct, and each must be derived with no hole.

use std::cmp::{Ordering, Reverse};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::mem;

mod limits {
    pub const CAP: usize = 2;
    pub const TOTAL: u32 = 4;

    pub fn is_full(len: usize) -> bool {
        len >= CAP
    }
}
use limits::{is_full, CAP, TOTAL};

#[specula::state]
#[derive(Debug, PartialEq)]
pub enum Refusal {
    Same,
    Poor { has: u32 },
    Unknown(u8),
}

#[specula::state]
pub struct Bank {
    balances: HashMap<u8, u32>,
}

impl Default for Bank {
    fn default() -> Self {
        Self { balances: [(0, TOTAL - 1), (1, 1)].into_iter().collect() }
    }
}

impl Bank {
    #[specula::action(from in 0..3, to in 0..3, amount in [1, 2])]
    pub fn transfer(&mut self, from: u8, to: u8, amount: u32) -> Result<u32, Refusal> {
        if from == to {
            return Err(Refusal::Same);
        }
        let source = self.balances.get_mut(&from).ok_or(Refusal::Unknown(from))?;
        *source = source.checked_sub(amount).ok_or(Refusal::Poor { has: *source })?;
        *self.balances.entry(to).or_default() += amount;
        Ok(self.balances[&to])
    }

    #[specula::action]
    pub fn close_empty(&mut self) -> usize {
        let empty: Vec<_> = self.balances.iter().filter(|(_, v)| **v == 0).map(|(k, _)| *k).collect();
        for account in &empty {
            self.balances.remove(account);
        }
        empty.len()
    }

    #[specula::action]
    pub fn richest(&self) -> Option<u32> {
        self.balances.values().copied().max()
    }

    #[specula::invariant]
    fn money_is_kept(&self) -> bool {
        self.balances.values().sum::<u32>() == TOTAL
    }
}

#[specula::state]
#[derive(Default)]
pub struct Lru {
    order: VecDeque<String>,
    values: BTreeMap<String, bool>,
    #[specula(skip)]
    hits: u64,
}

impl Lru {
    fn touch(&mut self, key: &str) {
        if let Some(at) = self.order.iter().position(|known| known == key) {
            self.order.remove(at);
        }
        self.order.push_back(key.to_string());
    }

    #[specula::action(key in ["a", "b", "c"])]
    pub fn put(&mut self, key: &str, value: bool) -> Option<bool> {
        while !self.values.contains_key(key) && is_full(self.order.len()) {
            let Some(oldest) = self.order.pop_front() else { break };
            self.values.remove(&oldest);
        }
        self.touch(key);
        self.values.insert(key.to_owned(), value)
    }

    #[specula::action(key in ["a", "b", "c"])]
    pub fn get(&mut self, key: String) -> Option<bool> {
        let value = *self.values.get(&key)?;
        self.hits += 1;
        self.touch(&key);
        Some(value)
    }

    #[specula::action]
    pub fn first_key(&self) -> Option<String> {
        self.values.keys().next().cloned()
    }

    #[specula::invariant]
    fn order_lists_the_keys(&self) -> bool {
        let listed: HashSet<_> = self.order.iter().collect();
        listed.len() == self.order.len()
            && self.order.len() <= CAP
            && self.values.keys().all(|key| listed.contains(key))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Seat {
    #[default]
    Free,
    Held { by: u8, ticks: u8 },
    Sold(u8),
}

impl Seat {
    fn owner(self) -> Option<u8> {
        match self {
            Self::Free => None,
            Self::Held { by, .. } | Self::Sold(by) => Some(by),
        }
    }
}

#[specula::state]
#[derive(Default)]
pub struct Theatre {
    seats: [Seat; 2],
    taken: u8,
    mask: u32,
}

impl Theatre {
    const HOLD: u8 = 2;

    #[specula::action(by in 0..2)]
    pub fn hold(&mut self, by: u8) -> Option<usize> {
        let (at, seat) = self.seats.iter_mut().enumerate().find(|(_, seat)| matches!(seat, Seat::Free))?;
        *seat = Seat::Held { by, ticks: Self::HOLD };
        self.taken += 1;
        self.mask |= 1 << at;
        Some(at)
    }

    #[specula::action(at in 0..3, who in 0..2)]
    pub fn buy(&mut self, at: usize, who: u8) -> bool {
        match self.seats.get_mut(at) {
            Some(seat @ Seat::Held { .. }) if seat.owner() == Some(who) => {
                *seat = Seat::Sold(who);
                true
            }
            _ => false,
        }
    }

    #[specula::action]
    pub fn tick(&mut self) {
        for at in 0..self.seats.len() {
            if let Seat::Held { ref mut ticks, .. } = self.seats[at] {
                *ticks -= 1;
                if *ticks == 0 {
                    self.seats[at] = Seat::Free;
                    self.taken = self.taken.saturating_sub(1);
                    self.mask &= !(1 << at);
                }
            }
        }
    }

    #[specula::invariant]
    fn counts_agree(&self) -> bool {
        let taken = self.seats.iter().filter(|seat| **seat != Seat::Free).count();
        taken == self.taken as usize && self.mask.count_ones() == u32::from(self.taken)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
struct JobId(u8);

#[derive(Clone, Debug, PartialEq)]
struct Job {
    id: JobId,
    priority: u8,
}

#[specula::state]
#[derive(Default)]
pub struct Scheduler {
    waiting: Vec<Job>,
    leases: HashMap<JobId, u8>,
    deadlines: BinaryHeap<Reverse<(u8, u8)>>,
    running: Option<Job>,
}

impl Scheduler {
    #[specula::action(id in 0..2, priority in 1..=2)]
    pub fn submit(&mut self, id: u8, priority: u8) -> bool {
        let id = JobId(id);
        match self.leases.entry(id) {
            Entry::Occupied(_) => return false,
            Entry::Vacant(slot) => slot.insert(priority),
        };
        self.waiting.push(Job { id, priority });
        self.waiting.sort_by(|a, b| b.priority.cmp(&a.priority).then(a.id.cmp(&b.id)));
        self.deadlines.push(Reverse((priority, id.0)));
        true
    }

    #[specula::action]
    pub fn start(&mut self) -> Option<u8> {
        if self.running.is_none() && !self.waiting.is_empty() {
            self.running = Some(self.waiting.remove(0));
        }
        self.running.as_ref().map(|job| job.priority)
    }

    #[specula::action]
    pub fn expire(&mut self) -> usize {
        for left in self.leases.values_mut() {
            *left = left.saturating_sub(1);
        }
        self.leases.retain(|_, left| *left > 0);
        let leases = &self.leases;
        self.waiting.retain(|job| leases.contains_key(&job.id));
        self.running = self.running.take().filter(|job| leases.contains_key(&job.id));
        let mut count = 0;
        while let Some(Reverse((due, _))) = self.deadlines.pop() {
            count += usize::from(due);
        }
        count
    }

    #[specula::invariant]
    fn waiting_is_sorted_and_leased(&self) -> bool {
        self.waiting.windows(2).all(|pair| pair[0].priority >= pair[1].priority)
            && self.waiting.iter().chain(self.running.iter()).all(|job| self.leases.contains_key(&job.id))
    }
}

#[specula::state]
#[derive(Default)]
pub struct Log {
    entries: Vec<i8>,
    commit: usize,
    seen: BTreeSet<(i8, bool)>,
}

impl Log {
    #[specula::action(value in -1..=1)]
    pub fn append(&mut self, value: i8) -> i32 {
        if self.entries.len() < 3 {
            self.entries.extend([value]);
        }
        let mut total = 0;
        for (at, entry) in self.entries.iter().enumerate().rev() {
            if at < self.commit {
                break;
            }
            total += i32::from(*entry) * 2 / 3 + (*entry as u8 % 7) as i32;
        }
        total
    }

    #[specula::action(to in 0..4)]
    pub fn advance(&mut self, to: usize) -> Vec<i8> {
        let to = to.min(self.entries.len());
        match to.cmp(&self.commit) {
            Ordering::Greater => {
                let from = mem::replace(&mut self.commit, to);
                self.entries[from..to].to_vec()
            }
            _ => vec![],
        }
    }

    #[specula::action]
    pub fn compact(&mut self) -> (usize, Option<i8>) {
        let dropped: Vec<i8> = self.entries.drain(..self.commit).collect();
        self.commit = 0;
        self.seen = dropped.iter().take(1).map(|&entry| (entry, entry > 0)).collect();
        let best = dropped.iter().zip(dropped.iter().skip(1)).map(|(a, b)| a - b).min_by_key(|gap| gap.abs());
        (dropped.iter().fold(0, |n, _| n + 1), best.or(self.seen.first().map(|&(entry, _)| entry)))
    }

    #[specula::invariant]
    fn commit_is_in_the_log(&self) -> bool {
        (0..=self.entries.len()).contains(&self.commit)
    }
}

#[specula::state]
#[derive(Default)]
pub struct Tickets {
    next: u64,
    serving: u64,
    groups: BTreeMap<bool, Vec<u64>>,
}

impl Tickets {
    #[specula::action]
    pub fn draw(&mut self, urgent: bool) -> u64 {
        self.next += 1;
        if self.groups.values().map(Vec::len).sum::<usize>() < 1 {
            self.groups.entry(urgent).or_insert_with(Vec::new).push(self.next);
        }
        self.next
    }

    #[specula::action]
    pub fn serve(&mut self) {
        if let Some((_, tickets)) = self.groups.pop_last() {
            self.serving = tickets.into_iter().last().unwrap_or_default();
        }
    }

    #[specula::invariant]
    fn serves_only_what_was_drawn(&self) -> bool {
        self.serving <= self.next && self.groups.values().flatten().all(|ticket| *ticket > self.serving)
    }
}
