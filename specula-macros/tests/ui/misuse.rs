use specula::{action, choose, driver, invariant, operation, state, step};

#[state(identity = self.me)]
struct Misspelt {
    #[specula(len)]
    log: Vec<u8>,
}

#[state]
struct UnknownOption {
    #[specula(lenght)]
    log: Vec<u8>,
}

#[state]
struct TwoProjections {
    #[specula(skip, len)]
    log: Vec<u8>,
}

#[state]
struct Unnamed(#[specula(rename = "first")] u8);

#[state(view(term = self.term + 1))]
struct NameTaken {
    term: u8,
}

#[state]
enum TagTaken {
    Vote { tag: u8 },
}

#[state(view(first = self.0))]
struct TupleWithView(u8);

#[state]
union Either {
    byte: u8,
}

#[state]
fn not_a_type() {}

#[action]
struct NotAFunction;

trait Service {
    #[operation]
    fn without_body(&self);
}

impl NameTaken {
    #[action(clinet in 0..3)]
    fn unknown_argument(&mut self, _client: u8) {}

    #[action(client = 0..3)]
    fn not_a_domain(&mut self, client: u8) {
        self.term = client;
    }

    #[action(name = "two words")]
    fn bad_name(&mut self) {}

    #[invariant]
    fn not_a_predicate(&self) -> u8 {
        self.term
    }

    #[invariant(at = end)]
    fn bad_moment(&self) -> bool {
        true
    }

    fn nameless_step(&self) -> u8 {
        step!(self.term + 1)
    }

    fn nameless_choice(&self) -> bool {
        choose!(self.term > 1)
    }
}

#[driver]
fn no_driver_argument() {}

// What is misused still exists, so its uses add no error.
fn main() {
    let mut state = NameTaken { term: 0 };
    state.unknown_argument(Misspelt { log: Vec::new() }.log[0]);
    not_a_type();
}
