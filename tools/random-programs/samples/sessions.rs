//! Sessions under names that are built with `format!`, which expire by a clock.

use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    user: String,
    ttl: i64,
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Sessions {
    open: HashMap<String, Session>,
}

impl Session {
    fn new(user: impl Into<String>) -> Self {
        Session { user: user.into(), ttl: 2 }
    }
}

impl Sessions {
    #[specula::action(user in ["ann", "bo"], device in 0..2)]
    pub fn log_in(&mut self, user: &str, device: u8) -> String {
        let token = format!("{user}/{}", device);
        self.open.insert(token.clone(), Session::new(user));
        token
    }

    #[specula::action]
    pub fn tick(&mut self) -> Vec<String> {
        self.open.values_mut().for_each(|session| session.ttl -= 1);
        let mut gone: Vec<String> =
            self.open.iter().filter_map(|(token, it)| (it.ttl <= 0).then(|| token.to_owned())).collect();
        gone.sort();
        for token in gone.iter() {
            self.open.remove(token.as_str());
        }
        gone
    }

    #[specula::invariant]
    fn tokens_name_their_user(&self) -> bool {
        self.open
            .iter()
            .all(|(token, Session { user, ttl })| token.starts_with(user.as_str()) && ttl.is_positive())
    }
}
