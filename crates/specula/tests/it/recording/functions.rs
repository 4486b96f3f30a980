//! What compiles without the attribute compiles with it, means the same, and is recorded.

use std::cell::RefCell;
use std::fmt::Debug;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard};

use specula::{action, choose, operation, step};

use super::{events, trace};

#[specula::state]
struct Stack<T> {
    items: Vec<T>,
    peak: u8,
}

struct Foreign;

impl<T> Stack<T> {
    #[action]
    fn push(&mut self, item: T) {
        self.items.push(item);
        self.peak = self.peak.max(self.items.len() as u8);
    }

    #[action]
    fn extend<const N: usize>(&mut self, more: [T; N], mut count: impl FnMut()) -> usize {
        for item in more {
            self.push(item);
            count();
        }
        N
    }

    #[action]
    fn top(&mut self) -> Option<&mut T> {
        self.items.last_mut()
    }

    #[action]
    fn peak_mut(&mut self) -> &mut u8 {
        &mut self.peak
    }

    #[action]
    fn each(&self) -> impl Iterator<Item = &T> {
        self.items.iter()
    }

    #[action]
    fn picker(&self) -> impl Fn(&(u8, u8)) -> &u8 + use<T> {
        |pair| &pair.0
    }

    #[action]
    fn into_peak(self) -> u8 {
        self.peak
    }
}

#[test]
fn generics_need_no_new_bounds_and_inner_actions_are_helpers() {
    let recorded = events(|| {
        let mut stack = Stack { items: Vec::new(), peak: 0 };
        stack.push(Foreign);
        stack.extend([Foreign, Foreign], || {});
        stack.into_peak();
    });
    assert_eq!(
        recorded,
        [
            "push(item = _) | items=[] peak=0 | items=[_] peak=1",
            "extend(more = [_, _], count = _) -> 2 | items=[_] peak=1 | items=[_, _, _] peak=3",
            "into_peak -> 3 | items=[_, _, _] peak=3",
        ]
    );
}

#[test]
fn results_may_borrow_or_be_unnameable() {
    let recorded = events(|| {
        let mut stack = Stack { items: vec![1], peak: 1 };
        *stack.top().unwrap() += 1;
        *stack.peak_mut() = 7;
        assert_eq!((stack.each().sum::<u8>(), *stack.picker()(&(3, 4))), (2, 3));
    });
    assert_eq!(
        recorded,
        [
            "top -> Some(_) | items=[_] peak=1",
            "peak_mut -> 1 | items=[_] peak=1",
            "each | items=[_] peak=7",
            "picker | items=[_] peak=7",
        ]
    );
}

#[specula::state]
#[derive(Default)]
struct Count {
    n: u8,
}

struct Wide(u16);

impl From<u8> for Wide {
    fn from(narrow: u8) -> Wide {
        Wide(narrow.into())
    }
}

macro_rules! or_leave {
    ($condition:expr) => {
        if !$condition {
            return false;
        }
    };
}

impl Count {
    #[action]
    fn take(&mut self, amount: Result<u8, u8>) -> Result<u8, Wide> {
        self.n += 1;
        if amount? == 0 {
            return Ok(0);
        }
        let halve = |even: u8| Some(even.checked_sub(2)? / 2);
        Ok(halve(amount?).unwrap_or(99))
    }

    #[action]
    fn flow(&mut self, first: ControlFlow<u8, u8>) -> ControlFlow<u8> {
        self.n = first?;
        ControlFlow::Continue(())
    }

    #[action]
    fn boxed(&mut self, early: bool) -> Box<dyn Debug> {
        if early {
            return Box::new("early");
        }
        Box::new(self.n)
    }

    #[action]
    fn guarded(&mut self, wanted: bool) -> bool {
        or_leave!(wanted);
        true
    }

    #[action]
    fn fail(&mut self) -> ! {
        panic!("as asked")
    }
}

#[test]
fn every_way_out_is_recorded() {
    let recorded = events(|| {
        let mut count = Count::default();
        assert_eq!(
            [Err(7), Ok(0), Ok(1)].map(|amount| count.take(amount).map_err(|wide| wide.0)),
            [Err(7), Ok(0), Ok(99)]
        );
        _ = count.flow(ControlFlow::Break(5));
        assert_eq!(format!("{:?}", count.boxed(true)), "\"early\"");
        count.guarded(false);
    });
    assert_eq!(
        recorded,
        [
            "take(amount = Err(7)) -> Err(_) | n=0 | n=1",
            "take(amount = Ok(0)) -> Ok(0) | n=1 | n=2",
            "take(amount = Ok(1)) -> Ok(99) | n=2 | n=3",
            "flow(first = Break(5)) -> Break(5) | n=3 | n=3",
            "boxed(early = true) -> _ | n=3 | n=3",
            "guarded(wanted = false) | n=3",
        ]
    );
}

fn bump<C: std::ops::DerefMut<Target = Count>>(mut count: C) {
    count.n += 1;
}

impl Count {
    #[action]
    fn moved(&mut self) {
        let this = self;
        this.n += 1;
    }

    #[action]
    fn passed_on(&mut self) {
        bump(self);
    }

    #[action]
    fn captured(&mut self) {
        let mut add = move || self.n += 1;
        add();
    }

    #[action]
    fn lent<'a>(&'a mut self, to: &mut Vec<&'a mut u8>) {
        to.push(&mut self.n);
    }

    #[action]
    fn taken_apart(&mut self) -> &'static str {
        let Count { n } = self;
        *n += 1;
        self.n = std::mem::take(self).n + 1;
        "done"
    }

    #[action]
    fn counted(self: &Arc<Self>) -> u8 {
        self.n
    }

    #[action]
    const fn constant(&self) -> u8 {
        self.n
    }
}

#[test]
fn self_is_read_afterwards_unless_the_body_may_have_given_it_away() {
    const FOUR: u8 = Count { n: 4 }.constant();
    let recorded = events(|| {
        let mut count = Count { n: FOUR };
        count.moved();
        count.passed_on();
        count.captured();
        count.lent(&mut Vec::new());
        count.taken_apart();
        Arc::new(count).counted();
    });
    let expected = ["moved | n=4", "passed_on | n=5", "captured | n=6", "lent(to = []) | n=7"];
    assert_eq!(
        recorded,
        [&expected[..], &["taken_apart -> \"done\" | n=7 | n=9", "counted -> 9 | n=9"]].concat()
    );
}

#[specula::state]
struct Ticket {
    left: u8,
}

trait Peek {
    #[action]
    fn peek(&self) -> bool {
        true
    }
}

impl Peek for [u8] {}

impl Iterator for Ticket {
    type Item = u8;

    #[action]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        Some(self.left)
    }
}

impl Drop for Ticket {
    #[action(name = "give_back")]
    fn drop(&mut self) {
        self.left = 0;
    }
}

#[test]
fn trait_methods_and_destructors_are_steps() {
    let recorded = events(|| _ = (Ticket { left: 2 }.next(), [1u8][..].peek()));
    assert_eq!(
        recorded,
        ["next -> Some(1) | left=2 | left=1", "peek -> true", "give_back | left=1 | left=0"]
    );
}

#[test]
fn only_the_step_that_panics_is_marked() {
    let trace = trace(|| {
        _ = std::panic::catch_unwind(|| {
            let _ticket = Ticket { left: 1 };
            Count::default().fail()
        });
    });
    let marks: Vec<_> =
        trace.events.iter().map(|event| (event.site.action.as_str(), event.panicked)).collect();
    assert_eq!(marks, [("fail", true), ("give_back", false)]);
}

#[test]
fn a_destructor_of_a_thread_local_is_recorded() {
    thread_local!(static HELD: Ticket = const { Ticket { left: 3 } });
    let recorded = events(|| std::thread::spawn(|| HELD.with(|_| Count::default().moved())).join().unwrap());
    assert_eq!(recorded, ["moved | n=0", "give_back | left=3 | left=0"]);
}

struct Noisy<'a>(&'static str, &'a RefCell<Vec<&'static str>>);

impl Noisy<'_> {
    fn is(&self, name: &str) -> Option<()> {
        (self.0 == name).then_some(())
    }
}

impl Drop for Noisy<'_> {
    fn drop(&mut self) {
        self.1.borrow_mut().push(self.0);
    }
}

macro_rules! dropping {
    ($($(#[$mark:meta])* $name:ident)*) => {$(
        $(#[$mark])*
        fn $name(first: Noisy<'_>, _: Noisy<'_>, _unused: Noisy<'_>, exit: &str) -> Option<()> {
            let (log, _local) = (first.1, Noisy("local", first.1));
            if exit == "return" {
                return Noisy("returned", log).is("returned");
            }
            Noisy("questioned", log).is(exit)?;
            Noisy("tail", log).is("tail")
        }
    )*};
}

dropping!(unmarked #[action] as_action #[operation] as_operation);

#[test]
fn drop_order_is_unchanged() {
    let recorded = events(|| {
        for exit in ["return", "?", "questioned"] {
            let [own, others @ ..] = [unmarked, as_action, as_operation].map(|function| {
                let log = RefCell::default();
                function(Noisy("first", &log), Noisy("second", &log), Noisy("third", &log), exit);
                log.take()
            });
            assert_eq!(others, [own.clone(), own]);
        }
    });
    assert_eq!(
        recorded[2..4],
        ["as_action(first = _, exit = \"?\") -> None", "as_operation(first = _, exit = \"?\") -> None"]
    );
}

macro_rules! scaled {
    ($name:ident, $this:ident, $type:ty, $factor:expr, $negative:literal, $first:block) => {
        #[action]
        fn $name(&mut $this, by: $type) -> $type {
            $first
            $this.n = $factor * by + step!(Inner, $factor * 10);
            $negative.unsigned_abs() + $this.n
        }
    };
}

impl Count {
    scaled!(scale, self, u8, 1 + 1, -1i8, {
        std::hint::black_box(());
    });
}

#[test]
fn fragments_of_macro_rules_keep_their_precedence() {
    assert_eq!(events(|| _ = Count::default().scale(3)), ["scale(by = 3) -> 27 | n=0 | n=26"]);
}

#[specula::state]
#[derive(Default)]
struct Account {
    balance: Mutex<u8>,
}

impl Account {
    #[operation]
    fn lock(&self) -> MutexGuard<'_, u8> {
        self.balance.lock().unwrap()
    }

    #[action]
    fn deposit(&self, amount: u8) {
        *self.lock() += amount;
    }

    #[action]
    fn double(&self) {
        let balance = self.read();
        self.deposit(balance);
    }

    #[action]
    fn read(&self) -> u8 {
        *self.balance.lock().unwrap()
    }

    #[operation]
    fn settle(&self, fee: u8) -> u8 {
        let seen = step!(Look, *self.balance.lock().unwrap());
        let mut balance = self.balance.lock().unwrap();
        *balance = if choose!(Waived, fee > seen) { seen } else { seen - discounted(fee) };
        drop(balance);
        *self.balance.lock().unwrap()
    }
}

#[operation]
fn discounted(price: u8) -> u8 {
    price - 1
}

#[test]
fn an_operation_is_split_at_its_regions_and_locks() {
    let recorded = events(|| _ = Account { balance: Mutex::new(9) }.settle(3));
    let expected =
        ["Look(fee = 3) -> 9 | balance=9", "settle(Waived = false) | balance=9", "settle_2 -> 7 | balance=7"];
    assert_eq!(recorded, expected);
}

#[test]
fn an_action_whose_helpers_lock_twice_says_where() {
    let trace = trace(|| {
        let account = Account::default();
        account.deposit(2);
        account.double();
    });
    assert_eq!(super::lines(&trace), ["deposit(amount = 2) | balance=0", "double | balance=2"]);
    assert_eq!(Vec::from_iter(trace.events.iter().map(|event| event.split_at.len())), [0, 2]);
}

impl Account {
    #[operation]
    fn close(&self) -> Vec<bool> {
        assert!(*self.balance.lock().unwrap() < 5);
        debug_assert!(self.balance.lock().is_ok());
        vec![matches!(*self.balance.lock().unwrap(), 0 | 1)]
    }
}

#[test]
fn points_inside_the_standard_macros_are_seen_and_their_messages_kept() {
    let recorded = events(|| {
        Account::default().close();
        let panic = std::panic::catch_unwind(|| Account { balance: Mutex::new(5) }.close()).unwrap_err();
        let words = panic.downcast_ref::<String>().unwrap();
        assert_eq!(*words, "assertion failed: *self.balance.lock().unwrap() < 5");
    });
    assert_eq!(recorded, ["close | balance=0", "close_2 -> [true] | balance=0", "close | balance=5"]);
}

struct Spin(Box<u8>);

impl Spin {
    fn lock(&self) -> Box<u8> {
        self.0.clone()
    }

    #[operation]
    fn lend(&self) -> u8 {
        let read = |plain: &u8| *plain;
        read(&self.lock()) + read(&step!(Copy, self.0.clone()))
    }
}

#[test]
fn a_borrowed_guard_still_coerces() {
    assert_eq!(events(|| assert_eq!(Spin(Box::new(2)).lend(), 4)), ["lend", "Copy -> 2"]);
}
