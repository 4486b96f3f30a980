//! The runtime, through the macros, as reproductions drive it.

mod scheduler;

/// What a reproduction complains of; empty if it passes.
fn complaint(reproduction: specula::Reproduction, property: &'static str) -> String {
    let run = std::panic::AssertUnwindSafe(|| reproduction.must_hold(property));
    std::panic::catch_unwind(run).err().map_or_else(String::new, |panic| *panic.downcast().unwrap())
}
