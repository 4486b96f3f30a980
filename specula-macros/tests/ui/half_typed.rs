// The compiler's own errors are the only ones, and they stand at the user's tokens.

#[specula::state]
struct Counter {
    #[specula(len)]
    log: Vec<u8>,
    count: u8,
}

impl Counter {
    #[specula::action]
    fn unfinished_field(&mut self) {
        self.count += 1;
        self.
    }

    #[specula::operation]
    fn unfinished_let(&mut self) -> u8 {
        let total = ;
        self.count
    }

    #[specula::action]
    fn wrong_type(&mut self) -> bool {
        self.count
    }
}

fn main() {
    let mut counter = Counter { log: Vec::new(), count: 0 };
    counter.unfinished_field();
    counter.unfinished_let();
    let _: usize = counter.log.len();
}
