//! How values are recorded. No type here has a trait for the recorder's sake.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, RwLock};
use std::time::Duration;

use specula::{action, state};
use specula_trace::Trace;

use super::{events, lines, trace};

/// A function that records its argument, and the argument's JSON for each value.
macro_rules! values {
    ($($type:ty = $value:expr => $json:expr;)*) => {
        let trace = trace(|| {$({
            #[action]
            fn show(value: &$type) {
                _ = value;
            }
            show(&$value);
        })*});
        let recorded: Vec<_> = trace.events.iter().map(|event| event.args[0].1.to_json()).collect();
        let opaque = format!("{{\"#unserializable\":\"{}\"}}", std::any::type_name::<Foreign>());
        assert_eq!(recorded, [$($json.replace('\'', "\"").replace('?', &opaque)),*]);
        assert_eq!(Trace::from_ndjson(&trace.to_ndjson()), Ok(trace));
    };
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Foreign;

#[test]
fn the_standard_types_keep_their_kind() {
    values! {
        (u8, u8, u32, u64) = (239, 240, u32::MAX, u64::MAX) => "{'#tup':[239,240,4294967295,{'#bigint':'18446744073709551615'}]}";
        [i128] = [-1, i128::MIN] => format!("[-1,{{'#bigint':'{}'}}]", i128::MIN);
        u128 = u128::MAX => "{'#unserializable':'u128'}";
        (bool, char, String) = (true, 'é', "a\n".to_owned()) => "{'#tup':[true,'é','a\\u000a']}";
        HashSet<u8> = HashSet::from([3, 1, 2]) => "{'#set':[1,2,3]}";
        HashMap<u8, VecDeque<u8>> = HashMap::from([(2, [5, 4].into()), (1, [].into())]) => "{'#map':[[1,[]],[2,[5,4]]]}";
        BinaryHeap<u8> = BinaryHeap::from([2, 3, 1]) => "[1,2,3]";
        [Option<u8>; 2] = [None, Some(1)] => "[{'tag':'None'},{'tag':'Some','value':1}]";
        Box<Rc<RefCell<Cell<u8>>>> = Box::default() => "0";
    }
}

#[test]
fn foreign_types_are_opaque_and_their_holders_are_not() {
    values! {
        Foreign = Foreign => "?";
        Vec<Option<Box<Foreign>>> = vec![None, Some(Box::new(Foreign))] => "[{'tag':'None'},{'tag':'Some','value':?}]";
        BTreeSet<Foreign> = [Foreign].into() => "{'#set':[?]}";
        BTreeMap<Foreign, u8> = [(Foreign, 1)].into() => "{'#map':[[?,1]]}";
        Vec<(u8, Foreign)> = vec![(1, Foreign)] => "[{'#tup':[1,?]}]";
        Result<Foreign, u8> = Err(2) => "{'tag':'Err','value':2}";
    }
}

#[state]
enum Role {
    Follower,
    Leader,
}

#[state]
enum Message<'a, T: ?Sized = Foreign> {
    Ping,
    Ack(Term),
    Pair(u8, #[specula(skip)] &'a T, bool),
    Vote {
        term: Term,
        #[specula(rename = "label")]
        tag: Role,
        #[cfg(any())]
        absent: Missing,
    },
    #[cfg(any())]
    Absent(Missing),
}

#[state]
struct Term(u8);

#[state]
struct Nothing;

#[state]
enum Never {}

#[state]
#[repr(C, packed)]
struct Packed {
    narrow: u8,
    wide: u32,
}

#[state]
struct Unsized<T: ?Sized>(u8, T);

#[state]
struct Chain {
    r#type: u8,
    next: Option<Box<Chain>>,
}

#[test]
fn enums_and_nested_types_are_recorded_by_shape() {
    values! {
        [Role; 2] = [Role::Follower, Role::Leader] => "['Follower','Leader']";
        [Message<'_>; 2] = [Message::Ping, Message::Ack(Term(1))] => "[{'tag':'Ping'},{'tag':'Ack','value':1}]";
        Message<'_, str> = Message::Pair(1, "", true) => "{'tag':'Pair','value':{'#tup':[1,true]}}";
        Message<'_> = Message::Vote { term: Term(2), tag: Role::Leader } => "{'tag':'Vote','term':2,'label':'Leader'}";
        (Nothing, Option<Never>) = (Nothing, None) => "{'#tup':[{},{'tag':'None'}]}";
        Unsized<[u8]> = Unsized(1, []) => "{'#tup':[1,{'#unserializable':'[u8]'}]}";
        Packed = Packed { narrow: 1, wide: 2 } => "{'narrow':1,'wide':2}";
        Chain = Chain { r#type: 1, next: None } => "{'type':1,'next':{'tag':'None'}}";
    }
}

impl Role {
    #[action]
    fn win(&mut self) {
        *self = Role::Leader;
    }
}

#[test]
fn an_enum_as_the_state_is_one_variable() {
    assert_eq!(events(|| Role::Follower.win()), [r#"win | role="Follower" | role="Leader""#]);
}

#[state]
#[derive(Default)]
struct Votes {
    granted: u8,
}

#[state(view(spare = 3 - self.log.len()))]
#[derive(Default)]
struct Options {
    #[specula(skip)]
    _disk: u8,
    #[specula(len)]
    log: Vec<Foreign>,
    #[specula(len)]
    queue: RefCell<VecDeque<Foreign>>,
    #[specula(with = Duration::as_secs, rename = "seconds")]
    lease: Duration,
    #[specula(with = |name| name.is_empty())]
    anonymous: String,
    #[specula(flatten)]
    votes: Box<Votes>,
    #[cfg_attr(test, specula(skip))]
    _cache: u8,
    _wakes: Condvar,
    _kind: PhantomData<u8>,
}

impl Options {
    #[action]
    fn append(&mut self) {
        self.log.push(Foreign);
        self.queue.get_mut().extend([Foreign, Foreign]);
        (self.lease, self.anonymous, self.votes.granted) = (Duration::from_secs(5), "me".into(), 1);
    }

    #[action]
    fn look(&self) {}
}

#[test]
fn every_field_option() {
    let recorded = events(|| {
        let mut options = Options::default();
        options.append();
        options.look();
    });
    assert_eq!(
        recorded,
        [
            "append | log=0 queue=0 seconds=0 anonymous=true granted=0 spare=3 \
                    | log=1 queue=2 seconds=5 anonymous=false granted=1 spare=2",
            // Through `&self` a projection might lock.
            "look | log=1 queue=2 granted=1 | log=1 queue=2 granted=1",
        ]
    );
}

#[state]
#[derive(Default)]
struct Lease {
    #[specula(with = Duration::as_secs)]
    left: Duration,
}

#[state]
#[derive(Default)]
struct Pool {
    #[specula(flatten)]
    lease: Arc<Mutex<Lease>>,
    #[specula(len)]
    idle: RwLock<Vec<Foreign>>,
    waiting: AtomicU8,
    closed: Arc<AtomicBool>,
}

impl Pool {
    #[action]
    fn renew(&self) {
        self.lease.lock().unwrap().left += Duration::from_secs(1);
    }

    #[action]
    fn put(&self) {
        self.idle.write().unwrap().push(Foreign);
    }

    #[action]
    fn wait(&self) -> u8 {
        self.waiting.fetch_add(1, SeqCst)
    }

    #[action]
    fn own(&mut self) {}
}

#[test]
fn a_step_sees_the_lock_that_it_holds_and_no_other() {
    let recorded = events(|| {
        let mut pool = Pool::default();
        pool.renew();
        let elsewhere = pool.lease.lock().unwrap();
        pool.put();
        pool.wait();
        drop(elsewhere);
        pool.renew();
        pool.own();
    });
    assert_eq!(
        recorded,
        [
            "renew | left=0",
            "put | idle=0",
            "wait -> 0 | waiting=0 closed=false | waiting=1 closed=false",
            "renew | left=1",
            "own | idle=1 waiting=1 | idle=1 waiting=1",
        ]
    );
}

#[state(id = self.me)]
struct Node {
    #[specula(skip)]
    me: u8,
    term: u8,
}

impl Node {
    #[action]
    fn tick(&mut self) {
        self.term += 1;
    }
}

#[test]
fn instances_are_told_apart_by_their_id() {
    let trace = trace(|| {
        let mut nodes = [1, 2].map(|me| Node { me, term: 5 * me });
        [1, 0, 1].into_iter().for_each(|at| nodes[at].tick());
    });
    assert_eq!(
        lines(&trace)[..2],
        ["tick(self = 2) | term={2: 10} | term={2: 11}", "tick(self = 1) | term={1: 5} | term={1: 6}"]
    );
    assert_eq!(Vec::from_iter(trace.events.iter().map(|event| event.object)), [0, 1, 0].map(Some));
}

#[state]
#[derive(Default)]
struct Knot {
    links: RefCell<Vec<Rc<Knot>>>,
}

impl Knot {
    #[action]
    fn pull(&self) {}
}

#[test]
fn a_cycle_that_branches_is_cut_off() {
    let trace = trace(|| {
        let knot = Rc::<Knot>::default();
        knot.links.replace(vec![knot.clone(); 8]);
        knot.pull();
    });
    assert!(!trace.events[0].before[0].1.is_exact());
}
