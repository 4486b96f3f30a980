// `Driver::cluster`: nodes, and the network between them.

struct specula_Cluster<I, N> {
    nodes: Vec<(I, specula_Owned<N>)>, ids: HashSet<I>, down: _, cut_off: _, network: _, senders: _,
    // The network's `outbox` and `to`.
    sending: Option<_>,
    has_partitions: bool,
}

impl specula_Driver {
    const fn cluster<I, N>(&mut self, ids: _, build: _) -> specula_Cluster<I, N> {
        let mut nodes: Vec<(I, specula_Owned<N>)> = Vec::new();
        for id in ids { nodes.push((id, self.owned(build(id)))); }
        let ids = HashSet::from_iter(nodes.iter().map(|(id, _)| id));
        let (down, cut_off) = (native::cell("down", HashSet::<I>::new()), native::cell("cut_off", HashSet::<I>::new()));
        native::cell("cluster", specula_Cluster { nodes, ids, down, cut_off, network: (), senders: (), sending: None, has_partitions: false })
    }
}

impl<I, N> specula_Cluster<I, N> {
    const fn nodes(&self) -> Vec<specula_Owned<N>> { Vec::from_iter(self.nodes.iter().map(|(_, node)| node)) }
    const fn node(&self, id: I) -> N { native::instance(self.nodes, id) }
    const fn up(&self) -> HashSet<I> { self.ids.sub(self.down) }
    const fn act(&mut self, id: I, work: _) {
        work(self.node(id));
        self.send_from(id, self.node(id));
    }
    const fn send_from(&mut self, id: I, node: _) {
        let Some((outbox, to)) = self.sending else { return };
        for message in outbox(node) {
            assert!(self.ids.contains(&to(&message)), "a node sent a message to an id that is not in the cluster");
            self.add(id, message);
        }
    }
    const fn add(&mut self, from: I, message: _) {
        *self.network = native::apply("WithCopy", *self.network, native::key(message));
        if self.has_partitions || native::is_setting_up() { *self.senders = native::apply("WithCopy", *self.senders, (from, message)); }
    }
    const fn remove(&mut self, from: I, message: _) {
        *self.network = native::apply("WithoutCopy", *self.network, message);
        if self.has_partitions { *self.senders = native::apply("WithoutCopy", *self.senders, (from, message)); }
    }
    // Who sent a message matters only to partitions.
    fn senders_of(&self, message: _, to: Option<I>) -> HashSet<I> {
        let is_across = |from| to.is_some_and(|to| self.cut_off.contains(&from) != self.cut_off.contains(&to));
        HashSet::from_iter(self.ids.iter().filter(|from| self.senders.contains_key(&(from, message)) && !is_across(from)))
    }
    const fn pick_sender(&self, message: _, to: Option<I>) -> I {
        if self.has_partitions { native::pick("from", self.senders_of(message, to)) } else { self.nodes[0].0 }
    }

    const fn call(&mut self, name: _, work: _) -> _ { self.call_if(name, |_| true, work) }
    const fn call_if(&mut self, name: _, condition: _, work: _) -> _ {
        let fit = || native::observe(|| HashSet::from_iter(self.up().iter().filter(|id| condition(&*self.node(id)))));
        native::driver().call(name, || self.act(native::pick("node", fit()), work)).when(|| !fit().is_empty())
    }
    const fn crashes(&mut self, count: usize, recover: _) -> _ {
        let driver = native::driver();
        driver.ghosts.push(self.down);
        let crash = || {
            let id = native::pick("node", self.up());
            native::put(self.node(id), recover(native::read(self.node(id))));
            self.down.add_item(id);
        };
        driver.fault("crash", count, crash);
        let restart = || {
            let id = native::pick("node", *self.down);
            self.down.remove(&id);
            self.act(id, |_| {});
        };
        driver.call("restart", restart).when(|| !self.down.is_empty()).is_obliged = true;
        self
    }
    const fn network<M>(&mut self, outbox: _, to: _, receive: _) -> _ {
        native::put(&mut self.network, native::cell("network", HashMap::<M, usize>::new()));
        native::put(&mut self.senders, native::cell("senders", HashMap::<(I, M), usize>::new()));
        let to = |message: &M| to(message);
        self.sending = Some((outbox, to));
        for (id, node) in self.nodes { self.send_from(id, node.object); }
        let arrives = |message| !self.down.contains(&to(&message)) && (!self.has_partitions || !self.senders_of(message, Some(to(&message))).is_empty());
        let deliverable = || HashSet::from_iter(self.network.keys().filter(|message| arrives(message)));
        let deliver = || {
            let message = native::pick("message", deliverable());
            self.remove(self.pick_sender(message, Some(to(&message))), message);
            self.act(to(&message), |node| receive(node, message));
        };
        native::driver().ghosts.push(self.network);
        native::driver().call("deliver", deliver).when(|| !deliverable().is_empty()).is_obliged = true;
        self
    }

    const fn message_fault(&mut self, name: _, count: usize, apply: _) -> _ {
        let fault = || {
            let message = native::pick("message", self.network.key_set());
            apply(self.pick_sender(message, None), message)
        };
        native::driver().fault(name, count, fault);
        self
    }
    const fn losses(&mut self, count: usize) -> _ { self.message_fault("lose", count, |from, message| self.remove(from, message)) }
    const fn duplicates(&mut self, count: usize) -> _ { self.message_fault("duplicate", count, |from, message| self.add(from, message)) }
    const fn partitions(&mut self, count: usize) -> _ {
        let driver = native::driver();
        self.has_partitions = true;
        driver.ghosts.push(self.cut_off);
        let others = self.ids.sub(native::only::<HashSet<I>>(self.nodes[0].0));
        let sides = native::retyped::<HashSet<HashSet<I>>>(native::apply("Sides", others));
        driver.fault("partition", count, || *self.cut_off = native::pick("side", sides)).when(|| self.cut_off.is_empty());
        driver.call("heal", || self.cut_off.clear()).when(|| !self.cut_off.is_empty()).is_obliged = true;
        self
    }
}
