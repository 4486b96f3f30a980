//! A till that several clerks share. It never pays out more than it holds.

use std::sync::Mutex;

#[specula::state]
pub struct Till {
    cash: Mutex<i8>,
}

impl Till {
    pub fn new(cash: i8) -> Till {
        Till { cash: Mutex::new(cash.max(0)) }
    }

    #[specula::operation]
    pub fn pay_out(&self) -> bool {
        if *self.cash.lock().unwrap() < 1 {
            return false;
        }
        *self.cash.lock().unwrap() -= 1;
        true
    }

    #[specula::invariant]
    fn cash_is_never_negative(&self) -> bool {
        *self.cash.lock().unwrap() >= 0
    }
}
