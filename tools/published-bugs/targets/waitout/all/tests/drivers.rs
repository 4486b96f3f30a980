extern crate specula;
extern crate waitout;

/// Two jobs, each of which may add a further one, and two threads that wait for them all.
#[specula::driver]
fn jobs_and_waiters(d: &mut specula::Driver) {
    let group = d.shared(waitout::WaitGroup::new(2));
    let work = move || {
        if specula::pick("adds_a_job", vec![false, true]) {
            group.add(1);
            group.done();
        }
        group.done();
    };
    d.threads(2, work).named("worker");
    d.threads(2, move || group.wait()).named("waiter");
}
