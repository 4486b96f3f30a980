//! The runtime, through the macros, as reproductions drive it.

mod channels;
mod cluster;
mod endings;
mod recording;
mod replay;
mod runs;
mod scheduler;
mod steering;
mod tasks;
mod threads;
mod with_parking_lot;
mod with_tokio;

/// What a reproduction complains of; empty if it passes.
fn complaint(reproduction: specula::Reproduction, property: &'static str) -> String {
    let run = std::panic::AssertUnwindSafe(|| reproduction.must_hold(property));
    std::panic::catch_unwind(run).err().map_or_else(String::new, |panic| *panic.downcast().unwrap())
}
