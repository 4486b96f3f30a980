//! `incremental-bench PROGRAM [MODELS]` times a `cargo-specula` on a workspace with one model in each package.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

type Fallible<T> = Result<T, Box<dyn Error>>;

const MODEL: &str = r#"use std::collections::BTreeSet;

#[specula::state]
#[derive(Default)]
pub struct Seats@ {
    taken: u8,
    guests: BTreeSet<u8>,
}

impl Seats@ {
    #[specula::action(guest in 0..3)]
    pub fn book(&mut self, guest: u8) {
        if self.taken < 2 && self.guests.insert(guest) {
            self.taken += 1;
        }
    }

    #[specula::action(guest in 0..3)]
    pub fn leave(&mut self, guest: u8) {
        if self.guests.remove(&guest) {
            self.taken -= 1;
        }
    }

    #[specula::invariant]
    fn seats_match_guests(&self) -> bool {
        usize::from(self.taken) == self.guests.len()
    }
}
"#;

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Fallible<()> {
    let mut args = std::env::args().skip(1);
    let program = args.next().ok_or("usage: incremental-bench PATH_OF_CARGO_SPECULA [MODELS]")?;
    let models = args.next().map_or(Ok(50), |count| count.parse())?;
    let folder = tempfile::tempdir()?;
    let program = fs::canonicalize(&program).map_err(|error| format!("{program}: {error}"))?;
    let workspace = Workspace { root: folder.path().to_owned(), program };
    workspace.generate(models)?;
    workspace.time("cargo", "build --workspace --profile test --lib --tests")?;
    workspace.commit()?;

    let full = workspace.check("full run, already built", models)?;
    let metadata = median(|| Ok(workspace.time("cargo", "metadata --no-deps --format-version 1")?.0))?;
    let unchanged = median(|| workspace.quiet_check(0))?;
    metadata.print("cargo metadata --no-deps");
    unchanged.print("nothing changed");
    workspace.edit("impl ", "// A comment.\nimpl ")?;
    workspace.check("a comment in one model", 0)?;
    workspace.edit("taken < 2", "taken < 3")?;
    let one = workspace.check("a change to one model", 1)?;

    let (wall, cpu) = (unchanged.wall - metadata.wall, unchanged.cpu - metadata.cpu);
    println!("nothing changed, beyond cargo metadata: {wall:.2} s wall, {cpu:.2} s CPU");
    println!("one model over the full run: {:.3} wall, {:.3} CPU", one.wall / full.wall, one.cpu / full.cpu);
    Ok(())
}

/// In seconds.
#[derive(Clone, Copy)]
struct Time {
    wall: f64,
    cpu: f64,
}

impl Time {
    fn print(self, name: &str) {
        println!("{name:28}{:8.2} s wall{:8.2} s CPU", self.wall, self.cpu);
    }
}

fn median(measure: impl Fn() -> Fallible<Time>) -> Fallible<Time> {
    let times = (0..5).map(|_| measure()).collect::<Fallible<Vec<_>>>()?;
    let middle = |part: fn(&Time) -> f64| {
        let mut parts: Vec<_> = times.iter().map(part).collect();
        parts.sort_by(f64::total_cmp);
        parts[2]
    };
    Ok(Time { wall: middle(|time| time.wall), cpu: middle(|time| time.cpu) })
}

/// Of the child processes that have ended. Only Linux tells; elsewhere it is not a number.
fn cpu_seconds() -> f64 {
    let Ok(status) = fs::read_to_string("/proc/self/stat") else { return f64::NAN };
    let fields = status.rsplit(") ").next().unwrap_or_default().split(' ');
    fields.skip(13).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0
}

struct Workspace {
    root: PathBuf,
    program: PathBuf,
}

impl Workspace {
    fn generate(&self, models: usize) -> Fallible<()> {
        let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crates/specula").canonicalize()?;
        fs::write(self.root.join("Cargo.toml"), "[workspace]\nresolver = \"2\"\nmembers = [\"seats*\"]\n")?;
        fs::write(self.root.join(".gitignore"), "target\n")?;
        for number in 0..models {
            let package = self.root.join(format!("seats{number}"));
            fs::create_dir_all(package.join("src"))?;
            fs::write(package.join("src/lib.rs"), MODEL.replace('@', &number.to_string()))?;
            let manifest = format!(
                "[package]\nname = \"seats{number}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n\
                 [dependencies]\nspecula = {{ path = {runtime:?} }}\n\n\
                 [dev-dependencies]\nspecula = {{ path = {runtime:?}, features = [\"record\"] }}\n"
            );
            fs::write(package.join("Cargo.toml"), manifest)?;
        }
        Ok(())
    }

    /// In a repository, a check also compares with the last commit.
    fn commit(&self) -> Fallible<()> {
        let commit =
            "-c user.name=bench -c user.email=bench@example.com -c commit.gpgsign=false commit -q -m base";
        ["init -q", "add .", commit].iter().try_for_each(|words| self.time("git", words).map(drop))
    }

    fn edit(&self, from: &str, to: &str) -> Fallible<()> {
        let path = self.root.join("seats0/src/lib.rs");
        Ok(fs::write(&path, fs::read_to_string(&path)?.replace(from, to))?)
    }

    fn time(&self, program: impl AsRef<Path>, words: &str) -> Fallible<(Time, Vec<u8>)> {
        let (started, cpu) = (Instant::now(), cpu_seconds());
        let mut command = Command::new(program.as_ref());
        command
            .args(words.split(' '))
            .current_dir(&self.root)
            .env("CARGO_TARGET_DIR", self.root.join("target"));
        let output = command.output()?;
        if !output.status.success() {
            let [out, error] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            return Err(format!("`{words}` failed:\n{out}{error}").into());
        }
        Ok((Time { wall: started.elapsed().as_secs_f64(), cpu: cpu_seconds() - cpu }, output.stdout))
    }

    /// A time counts only if so many models were checked anew.
    fn quiet_check(&self, redone: usize) -> Fallible<Time> {
        let (time, output) = self.time(&self.program, "specula check --workspace --format json")?;
        let report: serde_json::Value = serde_json::from_slice(&output)?;
        let models = report["models"].as_array().into_iter().flatten();
        match models.filter(|model| model["cached"] == false).count() {
            count if count == redone => Ok(time),
            count => Err(format!("{count} models were checked anew, not {redone}").into()),
        }
    }

    fn check(&self, name: &str, redone: usize) -> Fallible<Time> {
        self.quiet_check(redone).inspect(|time| time.print(name))
    }
}
