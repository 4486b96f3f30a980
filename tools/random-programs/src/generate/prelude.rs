pub use std::cmp::{Ordering, Reverse};
pub use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque, btree_map, hash_map};
pub use std::mem;
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode { Idle = 2, #[default] Busy = 0, Done }
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u8);
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pair<T> { pub size: T, pub flag: bool }
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Msg<T> { Put(T), #[default] Stop, Move { from: T, to: u8 }, Both(Mode, bool) }
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault { Empty, Code(u8) }
impl From<u8> for Fault { fn from(code: u8) -> Fault { Fault::Code(code) } }
impl Mode { pub fn next(self) -> Self { match self { Self::Idle => Self::Busy, Self::Busy => Self::Done, Self::Done => Self::Idle } } }
impl<T: Copy> Msg<T> { pub fn amount(&self) -> Option<T> { if let Msg::Put(n) | Msg::Move { from: n, .. } = self { Some(*n) } else { None } } }
impl<T> Pair<T> { pub fn toggle(&mut self) -> bool { self.flag ^= true; self.flag } }
