//! A counter that is saved by reading the stored number and then writing it back plus one.
//! Two saves that overlap count once.

use std::sync::Mutex;

#[specula::state]
#[derive(Default)]
struct Row {
    stored: u32,
    /// Saves that have read and not yet written.
    saving: u32,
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
    #[specula::operation]
    pub fn save(&self) {
        let seen = specula::step!(Read, {
            let mut row = self.row.lock().unwrap();
            row.saving += 1;
            row.stored
        });
        specula::step!(Write, {
            let mut row = self.row.lock().unwrap();
            row.stored = seen + 1;
            row.saving -= 1;
            row.saves += 1;
        });
    }

    pub fn stored(&self) -> u32 {
        self.row.lock().unwrap().stored
    }

    #[specula::invariant]
    fn no_save_is_lost(&self) -> bool {
        let row = self.row.lock().unwrap();
        row.saving > 0 || row.stored == row.saves
    }
}
