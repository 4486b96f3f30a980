//! Nodes that exchange messages, in one process, built from calls and faults.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use specula_trace::Value;

use super::picks::pick_with;
use super::{Call, Driver, Owned, Peers};
use crate::observe::{Encoder, Observe, Sight, State};

/// Partitions are enumerated as subsets.
const MAX_PARTITIONED_NODES: usize = 12;

type Collect<N> = Box<dyn Fn(usize, &mut N)>;

struct Nodes<I, N: 'static> {
    all: Vec<(I, &'static Owned<N>)>,
    /// By position in `all`.
    down: RefCell<BTreeSet<usize>>,
    /// One side of the partition, or empty.
    cut_off: RefCell<BTreeSet<usize>>,
    /// Moves what a node has sent to the network.
    collect: RefCell<Option<Collect<N>>>,
}

impl<I: Observe, N> Nodes<I, N> {
    fn up(&self) -> Vec<usize> {
        (0..self.all.len()).filter(|at| !self.down.borrow().contains(at)).collect()
    }

    fn pick(&self, among: impl IntoIterator<Item = usize>) -> usize {
        pick_with("node", among, |at, out| self.all[*at].0.observe(out))
    }

    fn write_ids(&self, set: &BTreeSet<usize>, out: &mut Encoder) {
        out.set(|out| set.iter().for_each(|at| self.all[*at].0.observe(out)));
    }

    fn act(&self, at: usize, work: impl FnOnce(&mut N)) {
        let mut node = self.all[at].1.get();
        work(&mut node);
        self.collect.borrow().iter().for_each(|collect| collect(at, &mut node));
    }
}

/// Several nodes of one type. See [`Driver::cluster`].
///
/// ```
/// #[specula::state(id = self.me)]
/// struct Node {
///     me: u8,
///     has_token: bool,
///     #[specula(skip)]
///     outbox: Option<u8>,
/// }
/// # impl Node {
/// #     fn new(me: u8) -> Node { Node { me, has_token: me == 0, outbox: None } }
/// #     #[specula::action] fn pass(&mut self) { (self.has_token, self.outbox) = (false, Some((self.me + 1) % 3)) }
/// #     #[specula::action] fn receive(&mut self, _to: u8) { self.has_token = true }
/// # }
///
/// #[specula::driver]
/// fn a_ring_of_three(d: &mut specula::Driver) {
///     let mut cluster = d.cluster(0..3, Node::new);
///     cluster.call_if("pass", |node| node.has_token, Node::pass).at_most(4);
///     cluster.crashes(1, |old| Node::new(old.me));
///     cluster.network(|node| node.outbox.take(), |to| *to, Node::receive).losses(1).duplicates(1);
/// }
/// ```
pub struct Cluster<'d, I, N: 'static> {
    driver: &'d mut Driver,
    nodes: Rc<Nodes<I, N>>,
}

impl Driver {
    /// One node for each id. Give their type `#[specula::state(id = ..)]`.
    pub fn cluster<I, N>(
        &mut self,
        ids: impl IntoIterator<Item = I>,
        mut build: impl FnMut(I) -> N,
    ) -> Cluster<'_, I, N>
    where
        I: Observe + Clone + PartialEq + 'static,
        N: State + 'static,
    {
        let all = ids.into_iter().map(|id| (id.clone(), self.owned(build(id)))).collect();
        let nodes =
            Nodes { all, down: RefCell::default(), cut_off: RefCell::default(), collect: RefCell::default() };
        Cluster { driver: self, nodes: Rc::new(nodes) }
    }
}

impl<I: Observe + Clone + PartialEq + 'static, N: State + 'static> Cluster<'_, I, N> {
    /// The nodes, in the order of their ids, for views and invariants.
    pub fn nodes(&self) -> Vec<&'static Owned<N>> {
        self.nodes.all.iter().map(|(_, node)| *node).collect()
    }

    /// A call on any node that is up; that node is the pick `node`.
    #[track_caller]
    pub fn call(&mut self, name: &str, work: impl Fn(&mut N) + 'static) -> &mut Call {
        self.call_if(name, |_| true, work)
    }

    /// A call on any node that is up and for which `condition` holds.
    #[track_caller]
    pub fn call_if(
        &mut self,
        name: &str,
        condition: impl Fn(&N) -> bool + 'static,
        work: impl Fn(&mut N) + 'static,
    ) -> &mut Call {
        let nodes = self.nodes.clone();
        let fit = Rc::new(move || {
            let fits = |at: &usize| matches!(nodes.all[*at].1.peek(), Ok(Some(node)) if condition(&node));
            nodes.up().into_iter().filter(fits).collect::<Vec<_>>()
        });
        let (nodes, candidates) = (self.nodes.clone(), fit.clone());
        let call =
            move || nodes.act(nodes.pick(crate::run::observing(&*candidates).unwrap_or_default()), &work);
        self.driver.call(name, call).when(move || !fit().is_empty())
    }

    /// Up to `count` faults `crash(node)`, each followed at some time by `restart(node)`. `recover` builds the
    /// node anew from what is durable in the old one. The variable `down` is the set of nodes between the two.
    #[track_caller]
    pub fn crashes(&mut self, count: usize, recover: impl Fn(N) -> N + 'static) -> &mut Self {
        let [view, crash, any_up, restart, any_down] = [(); 5].map(|()| self.nodes.clone());
        self.driver.world.add_view("down", move |out| view.write_ids(&view.down.borrow(), out));
        let crash = move || {
            let at = crash.pick(crash.up());
            let node = crash.all[at].1;
            node.take().map(|old| node.replace(recover(old)));
            crash.down.borrow_mut().insert(at);
        };
        self.driver.fault("crash", count, crash).when(move || !any_up.up().is_empty());
        let restart = move || {
            let at = restart.pick(restart.down.borrow().clone());
            restart.down.borrow_mut().remove(&at);
            restart.act(at, |_| {});
        };
        self.driver.call("restart", restart).when(move || !any_down.down.borrow().is_empty()).is_obliged =
            true;
        self
    }

    /// A network that delivers in any order. After each of a node's turns `outbox` takes what it has sent, and
    /// `to` says where a message goes. The variable `network` maps each message in flight to its number of copies.
    #[track_caller]
    pub fn network<M: Observe + 'static, Sent: IntoIterator<Item = M>>(
        &mut self,
        outbox: impl Fn(&mut N) -> Sent + 'static,
        to: impl Fn(&M) -> I + 'static,
        receive: impl Fn(&mut N, M) + 'static,
    ) -> Network<'_, I, N, M> {
        let flight = Flight::<M>::default();
        let ids: Vec<I> = self.nodes.all.iter().map(|(id, _)| id.clone()).collect();
        let sent = flight.clone();
        let collect = move |from, node: &mut N| {
            for message in outbox(node) {
                let shown = Encoder::seeing(Sight::Plain).value(|out| message.observe(out));
                let destination = to(&message);
                let Some(to) = ids.iter().position(|id| *id == destination) else {
                    panic!("a node sent {shown} to an id that is not in the cluster");
                };
                sent.add(Packet { from, to, shown, message });
            }
        };
        *self.nodes.collect.borrow_mut() = Some(Box::new(collect));
        (0..self.nodes.all.len()).for_each(|at| self.nodes.act(at, |_| {}));

        let seen = flight.clone();
        self.driver.world.add_view("network", move |out| seen.write_bag(out));
        let [(nodes, packets), (asked_nodes, asked)] = [(); 2].map(|()| (self.nodes.clone(), flight.clone()));
        let deliver = move || {
            let packet = packets.remove(packets.pick(packets.deliverable(&nodes)));
            nodes.act(packet.to, |node| receive(node, packet.message));
        };
        self.driver
            .call("deliver", deliver)
            .when(move || !asked.deliverable(&asked_nodes).is_empty())
            .is_obliged = true;
        Network { driver: self.driver, nodes: self.nodes.clone(), flight }
    }

    #[doc(hidden)]
    pub fn __probed(self, probe: fn(&N, Peers<'_, N>, &mut Encoder)) -> Self {
        self.driver.world.set_probe(probe);
        self
    }
}

#[derive(Clone)]
struct Packet<M> {
    from: usize,
    to: usize,
    shown: Value,
    message: M,
}

/// The messages in flight, sorted, so that the order of sending does not leak into the decisions.
struct Flight<M>(Rc<RefCell<Vec<Packet<M>>>>);

impl<M> Default for Flight<M> {
    fn default() -> Self {
        Flight(Rc::default())
    }
}

impl<M> Clone for Flight<M> {
    fn clone(&self) -> Self {
        Flight(self.0.clone())
    }
}

impl<M: Observe> Flight<M> {
    fn add(&self, packet: Packet<M>) {
        let mut packets = self.0.borrow_mut();
        let at = packets.partition_point(|other| (&other.shown, other.from) <= (&packet.shown, packet.from));
        packets.insert(at, packet);
    }

    fn remove(&self, at: usize) -> Packet<M> {
        self.0.borrow_mut().remove(at)
    }

    fn all(&self) -> std::ops::Range<usize> {
        0..self.0.borrow().len()
    }

    /// A message to a node that is down or cut off stays in flight.
    fn deliverable<I, N>(&self, nodes: &Nodes<I, N>) -> Vec<usize> {
        let (down, side, packets) = (nodes.down.borrow(), nodes.cut_off.borrow(), self.0.borrow());
        let arrives = |packet: &Packet<M>| {
            !down.contains(&packet.to) && side.contains(&packet.from) == side.contains(&packet.to)
        };
        self.all().filter(|at| arrives(&packets[*at])).collect()
    }

    fn pick(&self, among: impl IntoIterator<Item = usize>) -> usize {
        pick_with("message", among, |at, out| self.0.borrow()[*at].message.observe(out))
    }

    fn write_bag(&self, out: &mut Encoder) {
        out.map(|out| {
            for copies in self.0.borrow().chunk_by(|one, other| one.shown == other.shown) {
                out.sequence(|out| {
                    copies[0].message.observe(out);
                    copies.len().observe(out);
                });
            }
        });
    }
}

/// The faults of a cluster's network. Each count is for a whole run.
pub struct Network<'d, I, N: 'static, M> {
    driver: &'d mut Driver,
    nodes: Rc<Nodes<I, N>>,
    flight: Flight<M>,
}

impl<I: Observe + 'static, N, M: Observe + 'static> Network<'_, I, N, M> {
    #[track_caller]
    fn message_fault(self, name: &str, count: usize, apply: fn(&Flight<M>, usize)) -> Self {
        let (flight, asked) = (self.flight.clone(), self.flight.clone());
        self.driver
            .fault(name, count, move || apply(&flight, flight.pick(flight.all())))
            .when(move || !asked.all().is_empty());
        self
    }

    /// The fault `lose(message)`.
    #[track_caller]
    pub fn losses(self, count: usize) -> Self {
        self.message_fault("lose", count, |flight, at| drop(flight.remove(at)))
    }

    /// The fault `duplicate(message)`.
    #[track_caller]
    pub fn duplicates(self, count: usize) -> Self
    where
        M: Clone,
    {
        self.message_fault("duplicate", count, |flight, at| {
            let copy = flight.0.borrow()[at].clone();
            flight.add(copy);
        })
    }

    /// The fault `partition(side)`, which holds back the messages between that set of nodes and the rest
    /// until `heal`. The variable `cut_off` is the side, which never has the first node.
    #[track_caller]
    pub fn partitions(self, count: usize) -> Self {
        let size = self.nodes.all.len();
        assert!(
            (2..=MAX_PARTITIONED_NODES).contains(&size),
            "partitions need 2 to {MAX_PARTITIONED_NODES} nodes"
        );
        let [view, cut, whole, heal, parted] = [(); 5].map(|()| self.nodes.clone());
        self.driver.world.add_view("cut_off", move |out| view.write_ids(&view.cut_off.borrow(), out));
        let partition = move || {
            let sides = (1..1usize << (size - 1))
                .map(|mask| (1..size).filter(|at| mask >> (at - 1) & 1 == 1).collect());
            cut.cut_off.replace(pick_with("side", sides, |side, out| cut.write_ids(side, out)));
        };
        self.driver.fault("partition", count, partition).when(move || whole.cut_off.borrow().is_empty());
        let heal = self.driver.call("heal", move || heal.cut_off.borrow_mut().clear());
        heal.when(move || !parted.cut_off.borrow().is_empty()).is_obliged = true;
        self
    }
}
