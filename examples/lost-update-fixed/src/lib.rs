//! The counter of `lost-update`, mended: a save reads and writes under one lock.

use std::sync::Mutex;

#[specula::state]
#[derive(Default)]
struct Row {
    stored: u32,
    /// Saves completed.
    saves: u32,
}

#[specula::state]
#[derive(Default)]
pub struct Counter {
    #[specula(flatten)]
    row: Mutex<Row>,
}

impl Counter {
    #[specula::action]
    pub fn save(&self) {
        let mut row = self.row.lock().unwrap();
        row.stored += 1;
        row.saves += 1;
    }

    pub fn stored(&self) -> u32 {
        self.row.lock().unwrap().stored
    }

    #[specula::invariant]
    fn no_save_is_lost(&self) -> bool {
        let row = self.row.lock().unwrap();
        row.stored == row.saves
    }
}
