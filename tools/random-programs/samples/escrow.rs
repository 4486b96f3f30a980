//! Guards and transitions as macros of the crate's own.

macro_rules! ensure {
    ($condition:expr, $error:expr $(,)?) => {
        if !$condition {
            return Err($error.into());
        }
    };
}

macro_rules! allowed {
    ($stage:expr; $($from:ident => $to:ident),+) => {
        match $stage {
            $(Stage::$from => Some(Stage::$to),)+
            _ => None,
        }
    };
}

macro_rules! largest {
    ($only:expr) => { $only };
    ($first:expr, $($rest:expr),+) => {{
        let amount = $first;
        amount.max(largest!($($rest),+))
    }};
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    #[default]
    Open,
    Funded,
    Shipped,
    Closed,
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Escrow {
    stage: Stage,
    held: u64,
}

impl Escrow {
    #[specula::action(amount in 0..4)]
    pub fn fund(&mut self, amount: u64) -> Result<(), String> {
        ensure!(self.stage == Stage::Open, format!("it holds {} already", self.held));
        ensure!(amount > 0, "nothing paid",);
        self.held = largest!(1, amount * 2, 3);
        self.stage = Stage::Funded;
        Ok(())
    }

    #[specula::action]
    pub fn advance(&mut self) -> Result<u64, &'static str> {
        self.stage =
            allowed!(self.stage; Funded => Shipped, Shipped => Closed, Closed => Open).ok_or("no funds")?;
        Ok(if self.stage == Stage::Closed { std::mem::take(&mut self.held) } else { 0 })
    }

    #[specula::invariant]
    fn money_is_held_in_between(&self) -> bool {
        (self.held > 0) == [Stage::Funded, Stage::Shipped].contains(&self.stage)
    }
}
