//! Methods, constants and defaults that share a name, or a place in the source.

use std::ops::Add;
use std::sync::Arc;

trait Limit {
    const MOST: u8 = 2;
    fn limit(&self) -> u8 {
        2
    }
    fn twice(&self) -> u8 {
        self.limit() * 2
    }
    fn size(&self) -> u8;
}

trait Strict: Limit {}

trait Other {
    fn limit(&self) -> u8;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Plan(u8);

impl Plan {
    const MOST: u8 = 1;
    fn limit(&self) -> u8 {
        1
    }
    fn size(&self) -> u8 {
        self.0
    }
    fn add(&mut self, more: u8) {
        self.0 += more * 10;
    }
    fn cmp(&self) -> u8 {
        9
    }
    fn default() -> Plan {
        Plan(7)
    }
}

impl Limit for Plan {
    fn size(&self) -> u8 {
        self.size()
    }
}

impl Strict for Plan {}

impl Other for Plan {
    fn limit(&self) -> u8 {
        3
    }
}

impl Add for Plan {
    type Output = Plan;
    fn add(self, other: Plan) -> Plan {
        Plan(self.0 + other.0)
    }
}

trait Stack {
    fn push(&mut self, item: u8);
}

impl Stack for Vec<u8> {
    fn push(&mut self, item: u8) {
        self.insert(0, item);
    }
}

fn bounded<T: Strict>(it: &T) -> [u8; 3] {
    [it.limit(), T::limit(it), T::MOST]
}

fn anonymous(it: &impl Other) -> u8 {
    it.limit()
}

fn dynamic(it: &dyn Other) -> u8 {
    it.limit()
}

struct Holder<L> {
    inner: L,
    plan: Plan,
}

impl<L> Holder<L>
where
    L: Limit,
{
    fn both(&self) -> [u8; 3] {
        let copy = &self.inner;
        [self.inner.limit(), self.plan.limit(), copy.size()]
    }
}

struct Tagged<T>(T);

impl Tagged<u8> {
    const WIDTH: u8 = 8;
}

impl Tagged<u16> {
    const WIDTH: u8 = 16;
}

impl From<Tagged<u8>> for Tagged<u16> {
    fn from(narrow: Tagged<u8>) -> Self {
        Tagged(u16::from(narrow.0) + 256)
    }
}

struct Eight(u8);

impl Default for Eight {
    fn default() -> Eight {
        Eight(8)
    }
}

#[derive(Default)]
struct Shared {
    first: Arc<Eight>,
    second: Arc<Plan>,
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Namesakes {
    last: u8,
}

impl Namesakes {
    #[specula::action(n in 0..2)]
    pub fn through_traits(&mut self, n: u8) -> ([u8; 3], [u8; 3], [u8; 8]) {
        self.last = n;
        let (plan, holder) = (Plan(n), Holder { inner: Plan(n), plan: Plan(n) });
        let spelled = [
            Plan::limit(&plan),
            Limit::limit(&plan),
            <Plan as Other>::limit(&plan),
            anonymous(&plan),
            dynamic(&plan),
            plan.twice(),
            Plan::MOST,
            <Plan as Limit>::MOST,
        ];
        (bounded(&plan), holder.both(), spelled)
    }

    #[specula::action(n in 0..2)]
    pub fn operators_see_only_traits(&self, n: u8) -> (u8, bool, u8, u8) {
        let taken = std::mem::replace(&mut Some(Plan(1)), None).filter(|_| n > 0).unwrap_or_default();
        ((Plan(n) + Plan(1)).0, Plan(n) < Plan(1), taken.0, Plan::default().0)
    }

    #[specula::action]
    pub fn the_library_s_method_comes_first(&self) -> Vec<u8> {
        let mut items = vec![1];
        Vec::push(&mut items, 2);
        Stack::push(&mut items, 3);
        items.push(4);
        items
    }

    #[specula::action]
    pub fn each_instance_has_its_own(&self) -> ([u8; 4], u16) {
        let shared = Shared::default();
        let wide: Tagged<u16> = Tagged(1u8).into();
        ([shared.first.0, shared.second.0, Tagged::<u8>::WIDTH, Tagged::<u16>::WIDTH], wide.0)
    }

    #[specula::invariant]
    fn is_small(&self) -> bool {
        self.last < 2
    }
}
