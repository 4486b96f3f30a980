// Wakers, and what the scheduler does between the polls of a task (eval/futures.rs).
// A type that derives `Unseen` is opaque in traces. Of one that derives `Parted`, they have only the first field.

trait Future {}

// The number of the task that it wakes.
#[derive(Unseen)]
struct Waker(usize);

impl Waker {
    const fn wake(self) { wake_task(self.0) }
    const fn wake_by_ref(&self) { wake_task(self.0) }
    const fn will_wake(&self, other: &Waker) -> bool { self.0 == other.0 }
}

struct task_Context(Waker);

impl task_Context {
    const fn from_waker(waker: &Waker) -> Self { task_Context(waker) }
    const fn waker(&self) -> Waker { self.0 }
}

// The set-up polls a future only once, so nothing can wake it.
const fn own_context() -> task_Context { task_Context(Waker(if native::is_setting_up() { 0 } else { specula_actor() })) }

const fn own_task() -> usize {
    if !native::has_actor() { native::hole("this future must be made and polled in one of the driver's tasks") }
    specula_actor()
}

const fn wake_task(task: usize) { wake_tasks(native::only::<BTreeSet<usize>>(task)) }

// A waker does not end a wait on a condition variable or a channel of `std`'s.
const fn wake_tasks(tasks: BTreeSet<usize>) {
    let driver = native::driver();
    *driver.polling = driver.polling.sub(tasks);
    *driver.parked = driver.parked.sub(tasks.sub(native::retyped::<BTreeSet<usize>>(driver.waiters.key_set())));
}

const fn run_task(mut future: _) {
    native::driver().polling.add_item(specula_actor());
    native::run_task(&mut future);
    native::driver().polling.remove(&specula_actor());
}

fn park_unless_woken() {
    let driver = native::driver();
    if driver.polling.remove(&specula_actor()) { driver.parked.add_item(specula_actor()); }
}

const fn await_wake_up() {
    let driver = native::driver();
    park_unless_woken();
    native::pause_at_await();
    if native::declaration().may_cancel && native::either() {
        native::fault();
        driver.parked.remove(&specula_actor());
        native::cancel();
    }
    if driver.parked.contains(&specula_actor()) {
        native::fault();
        spend(driver.spurious_left);
        driver.parked.remove(&specula_actor());
    }
    driver.polling.add_item(specula_actor());
}

impl<T> Poll<T> {
    fn map<U>(self, change: _) -> Poll<U> { match self { Poll::Ready(value) => Poll::Ready(change(value)), Poll::Pending => Poll::Pending } }
}

struct future_PollFn { work: _ }

impl future_PollFn { const fn poll(&mut self, context: _) -> _ { (self.work)(context) } }

const fn future_poll_fn(work: _) -> _ { future_PollFn { work } }
const fn future_pending() -> _ { future_poll_fn(|_| Poll::Pending) }
const fn future_ready(value: _) -> _ {
    let mut value = Some(value);
    future_poll_fn(move |_| Poll::Ready(value.take().expect("`Ready` polled after completion")))
}
