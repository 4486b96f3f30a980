// `specula::Driver`. Setting up fills its lists, which model/world.rs then reads by the names of the fields.
// `native::cell` makes a slot that becomes a variable of that name if some step changes it.

struct specula_Driver {
    objects: Vec<_>, ghosts: Vec<_>, views: Vec<_>, invariants: Vec<_>, calls: Vec<_>, actors: Vec<_>,
    parked: _, waiters: _, timeouts_left: _, spurious_left: _,
    // The tasks in the middle of a poll that have not been woken since it began.
    polling: _,
    // The senders that wait for room in a channel whose receiver is gone.
    stranded: _, has_bounded_channel: _,
}

const fn new_driver() -> _ {
    native::cell("driver", specula_Driver {
        objects: vec![], ghosts: vec![], views: vec![], invariants: vec![], calls: vec![], actors: vec![],
        parked: native::cell("parked", BTreeSet::<usize>::new()),
        waiters: native::cell("waits_on", HashMap::<usize, String>::new()),
        timeouts_left: native::cell("timeouts_left", 3usize),
        spurious_left: native::cell("spurious_left", 0usize),
        polling: native::cell("polling", BTreeSet::<usize>::new()),
        stranded: native::cell("stranded", BTreeSet::<usize>::new()),
        has_bounded_channel: native::cell("has_bounded_channel", false),
    })
}

struct Invariant { name: String, at_quiescence: bool, holds: _, declared: _ }

impl specula_Driver {
    const fn shared<T>(&mut self, object: T) -> T { self.owned(object).object }
    const fn owned<T>(&mut self, object: T) -> specula_Owned<T> {
        let owned = self.handle(object);
        self.objects.push(owned);
        owned
    }
    const fn handle<T>(&mut self, value: T) -> specula_Owned<T> {
        specula_Owned { object: native::cell("handle", value), present: native::cell("present", true) }
    }
    const fn ghost<T>(&mut self, name: _, initial: T) -> specula_Ghost<T> {
        let content = native::cell(name, initial);
        self.ghosts.push(content);
        specula_Ghost { content }
    }
    const fn view(&mut self, name: _, compute: _) { self.views.push((name, compute)) }
    const fn invariant(&mut self, name: _, holds: _) {
        self.invariants.push(Invariant { name, at_quiescence: false, holds, declared: native::here() })
    }
    const fn at_quiescence(&mut self, name: _, holds: _) {
        self.invariants.push(Invariant { name, at_quiescence: true, holds, declared: native::here() })
    }
    const fn thread(&mut self, work: _) -> _ { self.threads(1, work) }
    const fn threads(&mut self, count: usize, work: _) -> _ { self.add_actors(count, work, false, false) }
    const fn task(&mut self, future: _) -> _ { self.add_actors(1, future, true, false) }
    const fn local_task(&mut self, future: _) -> _ { self.add_actors(1, future, true, true) }
    const fn block_on(&mut self, future: _) -> _ { future.await }
    const fn add_actors(&mut self, count: usize, work: _, is_task: bool, is_local: bool) -> _ {
        let (work, running) = (native::owning(work), native::cell("running", count));
        let actors = native::cell("actors", specula_Actors {
            count, work, running, is_task, is_local, may_wait: false, may_stop: false, may_cancel: false, declared: native::here(),
        });
        self.actors.push(actors);
        actors
    }
    const fn call(&mut self, name: _, work: _) -> _ {
        let left = native::cell(native::joined(name, "_left"), 0usize);
        let call = specula_Call { name, work: native::owning(work), conditions: vec![], is_limited: false, left, is_fault: false, is_obliged: false, declared: native::here() };
        let call = native::cell("call", call);
        self.calls.push(call);
        call
    }
    const fn fault(&mut self, name: _, count: usize, work: _) -> _ {
        let call = self.call(name, work).at_most(count);
        call.is_fault = true;
        call
    }
    const fn max_moves(&mut self, _moves: usize) {}
    const fn timeouts(&mut self, count: usize) { *self.timeouts_left = count }
    const fn spurious_wakeups(&mut self, count: usize) { *self.spurious_left = count }

    // Ends the actor's turn until it is woken. Gives `true` if it timed out instead.
    const fn park(&mut self, condvar: String, is_timed: bool, is_channel: bool) -> bool {
        // Nobody moves during a call or the poll of a local task, so only time can end the wait.
        if !native::can_pause() {
            native::assume(is_timed);
            spend(self.timeouts_left);
            return true;
        }
        self.parked.add_item(specula_actor());
        self.waiters.add_item((specula_actor(), condvar));
        native::pause(is_timed, is_channel);
        if !self.parked.contains(&specula_actor()) { return false; }
        native::fault();
        native::assume(is_timed || !is_channel);
        let times_out = is_timed && (is_channel || *self.spurious_left == 0 || specula_pick("timed_out", [false, true]));
        spend(if times_out { self.timeouts_left } else { self.spurious_left });
        self.wake(native::only::<BTreeSet<usize>>(specula_actor()));
        times_out
    }
    const fn waiting_on(&self, condvar: String) -> BTreeSet<usize> {
        BTreeSet::from_iter(self.waiters.keys().filter(|actor| *native::entry(self.waiters, actor) == condvar))
    }
    const fn wake(&mut self, actors: BTreeSet<usize>) {
        *self.parked = self.parked.sub(actors);
        self.waiters.remove_all(actors);
    }
    const fn wake_all(&mut self, condvar: String) -> usize {
        let waiting = self.waiting_on(condvar);
        self.wake(waiting);
        waiting.len()
    }
    const fn wake_one(&mut self, condvar: String) -> bool {
        let waiting = self.waiting_on(condvar);
        if !waiting.is_empty() { self.wake(native::only::<BTreeSet<usize>>(native::pick("woken", waiting))) }
        !waiting.is_empty()
    }
}

const fn spend(left: &mut usize) {
    native::assume(*left > 0);
    *left -= 1;
}

struct specula_Actors {
    count: usize, work: _, running: _, is_task: bool, is_local: bool, may_wait: bool, may_stop: bool, may_cancel: bool, declared: _,
}

// Several threads share one closure, and the last to end drops it.
const fn run_actor(actors: _) {
    if actors.is_task { return run_task(native::relocated(&mut actors.work)); }
    if actors.count == 1 { return native::relocated(&mut actors.work)(); }
    (actors.work)();
    if native::needs_drop(&mut actors.work) {
        *actors.running = native::exact("sub", *actors.running, 1);
        if *actors.running == 0 { native::drop_in_place(&mut actors.work) }
    }
}

impl specula_Actors {
    const fn named(&mut self, _name: _) -> _ { self }
    const fn may_wait(&mut self) -> _ { self.may_wait = true; self }
    const fn may_stop(&mut self) -> _ { self.may_stop = true; self }
    const fn may_cancel(&mut self) -> _ { self.may_cancel = true; self }
}

struct specula_Call { name: String, work: _, conditions: Vec<_>, is_limited: bool, left: _, is_fault: bool, is_obliged: bool, declared: _ }

impl specula_Call {
    const fn at_most(&mut self, count: usize) -> _ { (self.is_limited, *self.left) = (true, count); self }
    const fn when(&mut self, condition: _) -> _ { self.conditions.push(condition); self }
}

fn is_enabled(call: _) -> bool {
    (!call.is_limited || *call.left > 0) && native::observe(|| call.conditions.iter().all(|condition| condition()))
}

const fn make_call(call: _) {
    native::assume(is_enabled(call));
    if call.is_limited { *call.left -= 1; }
    (call.work)();
}

struct specula_Owned<T> { object: T, present: bool }

impl<T> specula_Owned<T> {
    const fn enter(&self) {
        native::give_way();
        native::wait_while(|| native::is_taken(self.object, true));
    }
    const fn get(&self) -> T {
        self.enter();
        assert!(*self.present, "the driver uses an object that it has taken");
        native::use_object();
        native::guard(self.object, true)
    }
    const fn take(&self) -> Option<T> {
        self.enter();
        native::spend();
        if mem_replace(self.present, false) { Some(native::read(self.object)) } else { None }
    }
    const fn replace(&self, value: T) -> Option<T> {
        let old = self.take();
        native::put(self.object, value);
        *self.present = true;
        old
    }
    const fn is_present(&self) -> bool { *self.present }
}

struct specula_Ghost<T> { content: T }

impl<T> specula_Ghost<T> {
    const fn update(&self, work: _) -> _ { work(self.content) }
    const fn get(&self) -> T { *self.content }
}

const fn specula_pick<T>(name: _, options: _) -> T { native::pick(name, native::options(options)) }
const fn specula_pick_unobserved<T>(name: _, options: _) -> T { specula_pick(name, options) }
const fn specula_actor() -> usize { native::actor() }
const fn specula_waiting() -> usize { native::driver().parked.len() }
const fn specula_yield_now() { native::give_way(); native::spend() }
fn option_set(options: _) -> _ { HashSet::from_iter(options) }
