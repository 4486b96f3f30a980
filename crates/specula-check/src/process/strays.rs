//! Finds a test's children that have left its process group, as a daemon does, by a variable that they inherit.

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

/// Dropping it ends every process that has the variable.
pub(super) struct Mark(#[cfg_attr(not(unix), expect(dead_code))] String);

impl Mark {
    pub(super) fn on(command: &mut Command) -> Mark {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        // The name is what is unique, so that a check inside a test keeps the outer check's mark.
        let name =
            format!("SPECULA_RUN_{}_{now}_{}", std::process::id(), SERIAL.fetch_add(1, Ordering::Relaxed));
        command.env(&name, "1");
        Mark(name + "=1")
    }
}

#[cfg(unix)]
impl Drop for Mark {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process};
        // One may start another before it is ended.
        for _ in 0..100 {
            let strays = self.in_proc().or_else(|| self.in_ps()).unwrap_or_default();
            if strays.is_empty() {
                return;
            }
            strays.into_iter().filter_map(Pid::from_raw).for_each(|id| _ = kill_process(id, Signal::KILL));
        }
    }
}

#[cfg(unix)]
impl Mark {
    fn in_proc(&self) -> Option<Vec<i32>> {
        std::fs::metadata("/proc/self/environ").ok()?;
        let marked = |entry: std::fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            let variables = std::fs::read(entry.path().join("environ")).ok()?;
            variables.split(|&byte| byte == 0).any(|variable| variable == self.0.as_bytes()).then_some(id)
        };
        Some(std::fs::read_dir("/proc").ok()?.flatten().filter_map(marked).collect())
    }

    fn in_ps(&self) -> Option<Vec<i32>> {
        let with_variables = if cfg!(target_os = "macos") { "-E" } else { "-e" };
        let listed =
            Command::new("ps").args(["-A", "-ww", with_variables, "-o", "pid=,command="]).output().ok()?;
        let marked = |line: &str| {
            let mut words = line.split_whitespace();
            words.next()?.parse().ok().filter(|_| words.any(|word| word == self.0))
        };
        Some(String::from_utf8_lossy(&listed.stdout).lines().filter_map(marked).collect())
    }
}
