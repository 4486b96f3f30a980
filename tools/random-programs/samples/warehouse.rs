//! Stock and reservations, with errors that convert and a sum of a type of its own.

use std::collections::{BTreeMap, HashMap};
use std::iter::Sum;

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Units(u32);

impl Sum for Units {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        Units(all.map(|Units(n)| n).sum())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sku {
    Nut,
    Bolt,
}

impl TryFrom<u8> for Sku {
    type Error = UnknownCode;
    fn try_from(code: u8) -> std::result::Result<Self, Self::Error> {
        [Sku::Nut, Sku::Bolt].into_iter().nth(code.into()).ok_or(UnknownCode(code))
    }
}

#[derive(Debug)]
pub struct UnknownCode(u8);

#[derive(Debug)]
pub enum Error {
    Code(UnknownCode),
    Short { sku: Sku, by: u32 },
}

impl From<UnknownCode> for Error {
    fn from(error: UnknownCode) -> Self {
        Self::Code(error)
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[specula::state]
#[derive(Clone, Debug)]
pub struct Warehouse {
    stock: HashMap<Sku, Units>,
    reserved: BTreeMap<u8, (Sku, Units)>,
}

impl Warehouse {
    pub fn new() -> Self {
        Self {
            stock: HashMap::from_iter([Sku::Nut, Sku::Bolt].map(|sku| (sku, Units(2)))),
            reserved: <_>::default(),
        }
    }

    fn promised(&self, sku: Sku) -> Units {
        self.reserved.values().filter(|line| line.0 == sku).map(|line| line.1).sum()
    }

    #[specula::action(order in 0..2, code in 0..3, count in 1..3)]
    pub fn reserve(&mut self, order: u8, code: u8, count: u32) -> Result<()> {
        let sku: Sku = code.try_into()?;
        match (self.promised(sku).0 + count).saturating_sub(self.stock[&sku].0) {
            0 => _ = self.reserved.entry(order).or_insert((sku, Units(count))),
            by => Err(Error::Short { sku, by })?,
        }
        Ok(())
    }

    #[specula::action(order in 0..2)]
    pub fn ship(&mut self, order: u8) {
        if let Some((sku, Units(count))) = self.reserved.remove(&order) {
            self.stock.entry(sku).and_modify(|left| left.0 -= count);
        }
    }

    #[specula::invariant]
    fn nothing_is_oversold(&self) -> bool {
        self.stock.iter().all(|(&sku, &left)| self.promised(sku) <= left)
    }
}
