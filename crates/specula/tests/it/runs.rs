//! Seeded runs of a driver, as `cargo specula check` asks for them.

use std::collections::BTreeSet;

use specula::Driver;
use specula_trace::job::{Answer, JOB_VARIABLE, Job, Trouble, Witness};
use specula_trace::{FORMAT_VERSION, Trace, Wire};

pub(crate) struct Runs(pub(crate) Answer);

fn seeded(watchdog_ms: u64) -> Job {
    Job { version: FORMAT_VERSION, seed: 1, runs: 150, plans: Vec::new(), budget: 0, watchdog_ms }
}

fn job(driver: fn(&mut Driver), watchdog_ms: u64) -> Result<Answer, Trouble> {
    specula::__private::answer("driver", driver, seeded(watchdog_ms))
}

/// Through the driver's test of this name, as `cargo specula check` does it.
pub(crate) fn runs_in_own_process(test: &str) -> Runs {
    let path = format!("{}/{}.job", env!("CARGO_TARGET_TMPDIR"), test.replace("::", "-"));
    std::fs::write(&path, seeded(60_000).to_value().to_json()).unwrap();
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    let ran = command.args(["--ignored", "--exact", test]).env(JOB_VARIABLE, &path).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    Runs(Answer::parse(&std::fs::read_to_string(path + ".answer").unwrap()).unwrap())
}

pub(crate) fn runs(driver: fn(&mut Driver)) -> Runs {
    Runs(job(driver, 60_000).unwrap_or_else(|trouble| panic!("{trouble:?}")))
}

/// Why the job cannot be finished.
pub(crate) fn trouble(driver: fn(&mut Driver)) -> Trouble {
    job(driver, 60_000).map(|answer| answer.failures).expect_err("the job was finished")
}

/// The same, for a driver that is meant to hang.
pub(crate) fn trouble_in_a_second(driver: fn(&mut Driver)) -> Trouble {
    job(driver, 1000).map(|answer| answer.failures).expect_err("the job was finished")
}

/// The line of `source` that has `marker` in it.
pub(crate) fn line_with(source: &str, marker: &str) -> u32 {
    (1..).zip(source.lines()).find(|(_, line)| line.contains(marker)).unwrap().0
}

impl Runs {
    /// Nothing was broken.
    #[track_caller]
    pub(crate) fn pass(self) -> Runs {
        let failures: Vec<_> =
            self.0.failures.iter().map(|witness| (&witness.failure, movers(witness))).collect();
        assert!(failures.is_empty(), "{failures:#?}");
        self
    }

    /// The shortest run that breaks `property`.
    #[track_caller]
    pub(crate) fn breaking(&self, property: &str) -> &Witness {
        let found = self.0.failures.iter().find(|witness| witness.failure.property == property);
        found.unwrap_or_else(|| panic!("no run breaks `{property}`: {:#?}", self.0.failures))
    }

    /// The values that `variable` has at the ends of the runs.
    pub(crate) fn endings(&self, variable: &str) -> Vec<String> {
        let last = |trace: &Trace| {
            let state = trace.events.last().map_or(&trace.start, |event| &event.after);
            state
                .iter()
                .find(|(name, _)| name == variable)
                .map_or("?".to_owned(), |(_, value)| value.to_string())
        };
        self.0.traces.iter().map(last).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The most events of `action` in one run.
    pub(crate) fn most(&self, action: &str) -> usize {
        let count = |trace: &Trace| trace.events.iter().filter(|event| event.site.action == action).count();
        self.0.traces.iter().map(count).max().unwrap_or(0)
    }

    pub(crate) fn admits(&self, limit: &str) -> bool {
        self.0.limits.iter().any(|text| text.contains(limit))
    }
}

/// Who moved, after the set-up.
pub(crate) fn movers(witness: &Witness) -> Vec<&str> {
    witness.moves[1..].iter().map(|step| step.mover.as_str()).collect()
}
