//! A program with all that it starts, none of which outlives this value, or us.

use std::io;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// How long a program has to save its session and to stop its own children.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
enum Urge {
    /// As Ctrl-C does. Only then does Claude Code say what the turn has cost.
    Interrupt,
    Ask,
    Force,
}

pub(crate) struct Family {
    pub(crate) head: Child,
    groups: groups::Groups,
}

impl Family {
    pub(crate) fn start(command: &mut Command) -> io::Result<Family> {
        let (head, groups) = groups::Groups::start(command)?;
        Ok(Family { head, groups })
    }

    /// Notes the processes that have left the family's groups, which can be traced only while their parents live.
    pub(crate) fn take_census(&mut self) {
        self.groups.refresh();
    }

    /// Interrupts the head, asks whoever is left to end, and then forces them. `wait` passes a moment.
    pub(crate) fn end(&mut self, mut wait: impl FnMut()) {
        for urge in [Urge::Interrupt, Urge::Ask, Urge::Force] {
            let (started, mut is_told) = (Instant::now(), false);
            while self.groups.refresh() && started.elapsed() < GRACE {
                if urge == Urge::Interrupt && !matches!(self.head.try_wait(), Ok(None)) {
                    break;
                } else if !std::mem::replace(&mut is_told, true) {
                    self.groups.signal(&self.head, urge);
                }
                _ = self.head.try_wait();
                wait();
            }
        }
        _ = self.head.kill();
        _ = self.head.wait();
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.end(|| std::thread::sleep(Duration::from_millis(20)));
    }
}

#[cfg(unix)]
mod groups {
    use std::collections::BTreeSet;
    use std::io::{self, Write};
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, getpgrp, kill_process_group};

    use super::Urge;

    /// Ends the groups of its last line when its input closes, which happens even if we are killed outright.
    const GUARDIAN: &str = r#"while read -r line; do groups=$line; done
        [ -n "$groups" ] && { kill -s TERM -- $groups; sleep 2; kill -s KILL -- $groups; }"#;

    pub(super) struct Groups {
        ids: BTreeSet<i32>,
        guardian: Child,
    }

    impl Groups {
        pub(super) fn start(command: &mut Command) -> io::Result<(Child, Groups)> {
            let mut guardian = Command::new("/bin/sh");
            guardian.args(["-c", GUARDIAN]).env_clear().env("PATH", "/usr/bin:/bin").process_group(0);
            guardian.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            let mut groups = Groups { ids: BTreeSet::new(), guardian: guardian.spawn()? };
            let head = command.process_group(0).spawn()?;
            groups.set(BTreeSet::from([Pid::from_child(&head).as_raw_nonzero().get()]));
            Ok((head, groups))
        }

        /// Adds the groups of the members' children, and forgets empty ones, whose ids may be used again.
        /// Says whether any member lives.
        pub(super) fn refresh(&mut self) -> bool {
            if self.ids.is_empty() {
                return false;
            }
            let Some(all) = from_proc().or_else(from_ps) else { return true };
            let ours = getpgrp().as_raw_nonzero().get();
            let (mut members, mut ids) = (BTreeSet::new(), BTreeSet::new());
            while let Some(next) = all.iter().find(|it| {
                let is_kin =
                    self.ids.contains(&it.group) || ids.contains(&it.group) || members.contains(&it.parent);
                is_kin && it.group > 1 && it.group != ours && !members.contains(&it.id)
            }) {
                members.insert(next.id);
                ids.insert(next.group);
            }
            self.set(ids);
            !self.ids.is_empty()
        }

        pub(super) fn signal(&self, head: &Child, urge: Urge) {
            let all = self.ids.iter().filter_map(|id| Pid::from_raw(*id));
            match urge {
                Urge::Interrupt => _ = kill_process_group(Pid::from_child(head), Signal::INT),
                Urge::Ask => all.for_each(|group| _ = kill_process_group(group, Signal::TERM)),
                Urge::Force => all.for_each(|group| _ = kill_process_group(group, Signal::KILL)),
            }
        }

        fn set(&mut self, ids: BTreeSet<i32>) {
            if let Some(input) = self.guardian.stdin.as_mut().filter(|_| ids != self.ids) {
                let line = ids.iter().map(|id| format!("-{id} ")).collect::<String>() + "\n";
                _ = input.write_all(line.as_bytes());
            }
            self.ids = ids;
        }
    }

    impl Drop for Groups {
        fn drop(&mut self) {
            _ = self.guardian.kill();
            _ = self.guardian.wait();
        }
    }

    struct Process {
        id: i32,
        parent: i32,
        group: i32,
    }

    /// From the words `STATE PARENT GROUP`. A zombie counts as gone.
    fn living(id: &str, words: &str) -> Option<Process> {
        let mut words = words.split_whitespace();
        words.next().filter(|state| !state.starts_with(['Z', 'X']))?;
        let mut number = || words.next()?.parse().ok();
        Some(Process { id: id.parse().ok()?, parent: number()?, group: number()? })
    }

    fn from_proc() -> Option<Vec<Process>> {
        std::fs::metadata("/proc/self/stat").ok()?;
        let process = |entry: std::fs::DirEntry| {
            let id = entry.file_name().into_string().ok().filter(|id| id.parse::<u32>().is_ok())?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            living(&id, String::from_utf8_lossy(&stat).rsplit_once(')')?.1)
        };
        Some(std::fs::read_dir("/proc").ok()?.flatten().filter_map(process).collect())
    }

    fn from_ps() -> Option<Vec<Process>> {
        let columns = ["pid=", "stat=", "ppid=", "pgid="].into_iter().flat_map(|column| ["-o", column]);
        let output = Command::new("ps").arg("-A").args(columns).output().ok()?;
        let process = |line: &str| line.trim().split_once(' ').and_then(|(id, words)| living(id, words));
        (output.status.success())
            .then(|| String::from_utf8_lossy(&output.stdout).lines().filter_map(process).collect())
    }
}

#[cfg(not(unix))]
mod groups {
    use std::io;
    use std::process::{Child, Command};

    /// The head's id, until its tree has been ended.
    pub(super) struct Groups(std::cell::Cell<Option<u32>>);

    impl Groups {
        pub(super) fn start(command: &mut Command) -> io::Result<(Child, Groups)> {
            let head = command.spawn()?;
            let groups = Groups(Some(head.id()).into());
            Ok((head, groups))
        }

        pub(super) fn refresh(&mut self) -> bool {
            self.0.get().is_some()
        }

        pub(super) fn signal(&self, _: &Child, _: super::Urge) {
            if let Some(id) = self.0.take() {
                _ = Command::new("taskkill").args(["/T", "/F", "/PID", &id.to_string()]).output();
            }
        }
    }
}
