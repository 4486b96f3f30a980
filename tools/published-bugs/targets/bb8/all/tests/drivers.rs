use std::convert::Infallible;

const MAX_SIZE: u32 = 1;

/// Connecting always works, and any connection may turn out broken when it comes back.
struct Manager;

#[async_trait::async_trait]
impl bb8::ManageConnection for Manager {
    type Connection = ();
    type Error = Infallible;

    async fn connect(&self) -> Result<(), Infallible> {
        Ok(())
    }

    async fn is_valid(&self, _: &mut ()) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut ()) -> bool {
        specula::pick("broken", [false, true])
    }
}

/// Each client takes a connection, and gives it back or keeps it for good.
#[specula::driver]
fn clients(d: &mut specula::Driver) {
    // bb8 measures lifetimes with the real clock.
    let builder = bb8::Pool::builder().max_size(MAX_SIZE).max_lifetime(None).idle_timeout(None);
    let pool = d.block_on(builder.build(Manager)).unwrap();
    let pool = d.shared(pool);
    for _ in 0..3 {
        d.task(async move { drop(pool.get().await.unwrap()) }).may_stop();
    }
    d.timeouts(0);
    d.at_quiescence("nobody_waits_beside_an_idle_connection", move || {
        specula::waiting() == 0 || pool.state().idle_connections == 0
    });
    d.at_quiescence("nobody_waits_beside_a_free_slot", move || {
        specula::waiting() == 0 || pool.state().connections == MAX_SIZE
    });
}
