//! A crate as they are published: two handles to one shared state, and a manifest that lists its targets.

use crate::project::{Project, problem};

const BELL: &str = "
use std::sync::{Arc, Mutex};

#[specula::state]
struct Shared { rings: Mutex<u8> }
#[specula::state]
pub struct Rope { shared: Arc<Shared> }
#[specula::state]
pub struct Ear { shared: Arc<Shared> }

pub fn bell() -> (Rope, Ear) {
    let shared = Arc::new(Shared { rings: Mutex::new(0) });
    (Rope { shared: shared.clone() }, Ear { shared })
}

impl Rope {
    #[specula::action]
    pub fn pull(&self) { *self.shared.rings.lock().unwrap() += 1; }

    #[specula::invariant]
    fn rings_at_most_twice(&self) -> bool { *self.shared.rings.lock().unwrap() <= 2 }
}

impl Ear {
    #[specula::action]
    pub fn listen(&self) { *self.shared.rings.lock().unwrap() = 0; }
}
";

const DRIVER: &str = "#[specula::driver]
fn ring_and_listen(d: &mut specula::Driver) {
    let (rope, ear) = demo::bell();
    let rope = d.shared(rope);
    d.threads(2, || rope.pull());
    d.thread(move || ear.listen());
}";

#[test]
fn a_driver_that_cargo_passes_over_is_named_and_both_ends_are_one_model() {
    let project = Project::library(BELL);
    project.write("tests/drivers.rs", DRIVER).edit("Cargo.toml", "[package]", "[package]\nautotests = false");
    let report = project.check(4);
    let unbuilt = problem(&report, "driver-not-built");
    assert_eq!(unbuilt["location"]["file"], "tests/drivers.rs");

    project.edit("Cargo.toml", "[workspace]", "[[test]]\nname = \"drivers\"\n[workspace]");
    assert_eq!(project.check(0)["models"].as_array().unwrap().len(), 1);
    // This finds the driver without a build, though that names neither type.
    project.specula(&["model"]).exits(0).says("Listen");
}
