//! Watches the processes that a test has started.

use std::process::Command;
use std::time::{Duration, Instant};

#[track_caller]
pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(600), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Each living process with its parent.
fn living() -> Vec<(u32, u32)> {
    let listed =
        Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]).output().unwrap();
    let process = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        (!words[2].starts_with('Z')).then(|| (words[0].parse().unwrap(), words[1].parse().unwrap()))
    };
    String::from_utf8(listed.stdout).unwrap().lines().filter_map(process).collect()
}

pub(crate) fn descendants(of: u32) -> Vec<u32> {
    let (all, mut found) = (living(), vec![of]);
    while let Some((id, _)) = all.iter().find(|(id, parent)| found.contains(parent) && !found.contains(id)) {
        found.push(*id);
    }
    found.split_off(1)
}

#[track_caller]
pub(crate) fn wait_for_the_end_of(ids: &[u32]) {
    wait_until(&format!("{ids:?} have ended"), || !living().iter().any(|(id, _)| ids.contains(id)));
}
