//! A vending machine: an enum for the phase, a table of prices, and change in the fewest coins.

const PRICES: [u32; 2] = [15, 30];
const COINS: &[u32] = &[25, 10, 5];

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Waiting,
    Paying {
        credit: u32,
    },
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    SoldOut,
    Short(u32),
    NoSuchItem,
}

#[specula::state]
#[derive(Clone, Debug)]
pub struct Vending {
    phase: Phase,
    stock: [u8; PRICES.len()],
}

fn change(mut owed: u32) -> Vec<u32> {
    let mut coins = vec![];
    for &coin in COINS {
        while owed >= coin {
            coins.push(coin);
            owed -= coin;
        }
    }
    coins
}

impl Vending {
    pub fn new() -> Self {
        Vending { phase: Phase::default(), stock: [2; PRICES.len()] }
    }

    #[specula::action(coin in [5, 25])]
    pub fn insert(&mut self, coin: u32) {
        use Phase::*;
        self.phase = match self.phase {
            Waiting => Paying { credit: coin },
            Paying { credit } if credit < 40 => Paying { credit: credit + coin },
            ref full => full.clone(),
        }
    }

    #[specula::action(item in 0..3)]
    pub fn buy(&mut self, item: usize) -> Result<Vec<u32>, Refusal> {
        let (&price, left) = PRICES.get(item).zip(self.stock.get_mut(item)).ok_or(Refusal::NoSuchItem)?;
        let credit = if let Phase::Paying { credit } = self.phase { credit } else { 0 };
        let owed = credit.checked_sub(price).ok_or_else(|| Refusal::Short(price - credit))?;
        *left = left.checked_sub(1).ok_or(Refusal::SoldOut)?;
        self.phase = Phase::Waiting;
        Ok(change(owed))
    }

    #[specula::invariant]
    fn credit_is_in_coins(&self) -> bool {
        !matches!(self.phase, Phase::Paying { credit } if credit % 5 != 0)
    }
}
