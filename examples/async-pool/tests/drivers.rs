use async_pool::Pool;

#[specula::driver]
fn impatient_callers(d: &mut specula::Driver) {
    let pool = d.shared(Pool::new(1));
    for _ in 0..3 {
        d.task(async { drop(pool.lease().await) }).may_cancel();
    }
    // Every lease is given back, so whoever still waits at the end waits for a connection that was lost.
    d.at_quiescence("every_caller_is_served", || specula::waiting() == 0);
    d.timeouts(0);
}
