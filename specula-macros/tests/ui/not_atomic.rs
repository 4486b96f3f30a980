use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

struct Account {
    balance: Mutex<u8>,
    version: AtomicU8,
}

impl Account {
    #[specula::action]
    fn two_locks(&self) {
        let seen = *self.balance.lock().unwrap();
        *self.balance.lock().unwrap() = seen + 1;
    }

    #[specula::action]
    fn load_then_store(&self) {
        let seen = self.version.load(SeqCst);
        self.version.store(seen + 1, SeqCst);
    }

    #[specula::action]
    fn spins(&self) {
        while self.version.swap(1, SeqCst) == 1 {}
    }

    #[specula::action]
    async fn awaits(&self) {
        std::future::ready(()).await;
    }

    fn region(&self) -> u8 {
        specula::step!(Both, *self.balance.lock().unwrap() + self.version.load(SeqCst))
    }
}

fn main() {}
