//! A pool of connections on tokio, each of which is pinged before it is lent.
//!
//! During the ping the connection is in neither the pool nor a lease. A caller that is cancelled just then,
//! by a timeout or a `select!`, takes it along for good.

use std::sync::Mutex;

use specula::step;
use tokio::sync::Semaphore;

#[specula::state]
pub struct Connection(pub u8);

impl Connection {
    /// Stands for a round trip to the server.
    async fn ping(&self) {
        tokio::task::yield_now().await;
    }
}

#[specula::state]
pub struct Pool {
    #[specula(len)]
    idle: Mutex<Vec<Connection>>,
    /// One for each idle connection that nobody has claimed.
    permits: Semaphore,
}

/// Gives its connection back when it is dropped.
pub struct Lease<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
}

impl Pool {
    pub fn new(size: u8) -> Pool {
        Pool { idle: Mutex::new((0..size).map(Connection).collect()), permits: Semaphore::new(size.into()) }
    }

    #[specula::operation]
    pub async fn lease(&self) -> Lease<'_> {
        step!(Claim, self.permits.acquire().await).unwrap().forget();
        let connection = step!(Take, self.idle.lock().unwrap().pop().unwrap());
        step!(Ping, connection.ping().await);
        Lease { pool: self, connection: Some(connection) }
    }
}

impl Lease<'_> {
    pub fn connection(&self) -> &Connection {
        self.connection.as_ref().unwrap()
    }
}

impl Drop for Lease<'_> {
    #[specula::operation]
    fn drop(&mut self) {
        step!(Return, self.pool.idle.lock().unwrap().extend(self.connection.take()));
        step!(Release, self.pool.permits.add_permits(1));
    }
}
