//! The test through which `cargo specula check` runs a driver.

use std::path::PathBuf;
use std::time::Duration;

use specula_trace::job::{Answer, JOB_VARIABLE, Job, Trouble, TroubleKind};
use specula_trace::{FORMAT_VERSION, Wire};

use crate::{Driver, run, search};

/// Does the job that the environment names, and writes the answer beside it.
pub fn harness(name: &'static str, driver: fn(&mut Driver)) {
    let Some(path) = std::env::var_os(JOB_VARIABLE) else {
        return println!("skipped: driver `{name}` is run by `cargo specula check`");
    };
    let job =
        std::fs::read_to_string(&path).map_err(|error| error.to_string()).and_then(|text| Job::parse(&text));
    let answer = match job {
        Ok(job) if job.version == FORMAT_VERSION => answer(name, driver, job),
        other => {
            let cause = other.err().unwrap_or_else(|| "it has another format version".to_owned());
            let message = format!(
                "specula {} cannot read its job ({cause}); use the same version of cargo-specula",
                env!("CARGO_PKG_VERSION")
            );
            Err(Trouble { kind: TroubleKind::Misuse, message, place: None })
        }
    };
    let answer = answer.unwrap_or_else(|trouble| Answer { trouble: Some(trouble), ..Answer::default() });
    let mut path = path;
    path.push(".answer");
    let written = std::fs::write(&path, answer.to_value().to_json());
    written.unwrap_or_else(|error| panic!("cannot write {}: {error}", PathBuf::from(path).display()));
    if run::must_exit() {
        std::process::exit(0);
    }
}

/// Does a job.
pub fn answer(name: &'static str, driver: fn(&mut Driver), job: Job) -> Result<Answer, Trouble> {
    run::supervise(driver, Duration::from_millis(job.watchdog_ms), move |runner| {
        let mut answer = Answer::default();
        search::sample(runner, name, job.seed, job.runs, &mut answer)?;
        for plan in job.plans {
            answer.replays.push(search::replay(runner, plan, job.budget, job.seed)?);
        }
        answer.oracles = runner.evaluated_oracles.iter().cloned().collect();
        answer.bounds = runner.bounds.clone();
        answer.limits.extend(runner.limits());
        Ok(answer)
    })
}
