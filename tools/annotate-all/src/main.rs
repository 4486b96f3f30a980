//! Fetches a published crate, annotates everything in its `src`, and runs its own tests with recording off and on.

mod annotate;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use annotate::{Counts, Marking};
use specula_trace::{SPOOL_DIR_VARIABLE, SPOOL_LIMIT_VARIABLE, Trace, merge_spools};
use support::{Result, output_of, repository};

const USAGE: &str = "usage: annotate-all NAME@VERSION [arguments of `cargo test`]";
/// Stress tests take millions of steps, and every spool is read into memory.
const SPOOL_LIMIT: &str = "262144";

struct Trial {
    /// Holds the copy of the crate, the log of each run and the spools.
    folder: PathBuf,
    /// Shared among trials, so that specula is built once.
    target: PathBuf,
    arguments: Vec<String>,
}

fn main() -> ExitCode {
    support::exit_code(run())
}

fn run() -> Result<bool> {
    let mut arguments = env::args().skip(1);
    let wanted = arguments.next().ok_or(USAGE)?;
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
    let (name, version) =
        wanted.split_once('@').filter(|(name, version)| is_plain(name) && is_plain(version)).ok_or(USAGE)?;
    let root = env::temp_dir().join("specula-annotate-all");
    let trial = Trial {
        folder: root.join(format!("{name}-{version}")),
        target: root.join("target"),
        arguments: arguments.collect(),
    };
    trial.fetch(name, version)?;
    println!("{wanted}, in {}", trial.folder.display());

    let passed = trial.test("unannotated", false, None)?;
    if passed.is_empty() {
        return Err(format!(
            "no test passes without annotations; see {}",
            trial.log("unannotated").display()
        )
        .into());
    }
    println!("  unannotated: {} tests pass", passed.len());
    let mut sources = Vec::new();
    read_sources(&trial.package().join("src"), &mut sources)?;
    let mut all_pass = true;
    for marking in [Marking::Actions, Marking::Operations] {
        let mut counts = Counts::default();
        for (path, text) in &sources {
            let annotated = annotate::annotate(text, marking, &mut counts);
            fs::write(path, annotated.map_err(|error| format!("{}: {error}", path.display()))?)?;
        }
        println!("  {} actions, {} operations, {} types", counts.actions, counts.operations, counts.types);
        all_pass &= trial.compare(marking, &passed)?;
    }
    Ok(all_pass)
}

fn cargo(folder: &Path) -> Command {
    let mut command = support::cargo(folder);
    command.env_remove(SPOOL_DIR_VARIABLE);
    command
}

fn read_sources(folder: &Path, sources: &mut Vec<(PathBuf, String)>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            read_sources(&path, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.push((path.clone(), fs::read_to_string(&path)?));
        }
    }
    Ok(())
}

impl Trial {
    fn package(&self) -> PathBuf {
        self.folder.join("package")
    }

    fn log(&self, run: &str) -> PathBuf {
        self.folder.join(format!("{run}.log"))
    }

    fn fetch(&self, name: &str, version: &str) -> Result<()> {
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        let fetcher = self.folder.join("fetcher");
        fs::create_dir_all(fetcher.join("src"))?;
        fs::write(fetcher.join("src/lib.rs"), "")?;
        let dependency = format!("{name} = {{ version = \"={version}\", default-features = false }}");
        let manifest = format!(
            "[package]\nname = \"fetcher\"\nedition = \"2024\"\n[workspace]\n[dependencies]\n{dependency}\n"
        );
        fs::write(fetcher.join("Cargo.toml"), manifest)?;
        output_of(cargo(&fetcher).args(["vendor", "--versioned-dirs", "--respect-source-config"]))?;
        fs::rename(fetcher.join(format!("vendor/{name}-{version}")), self.package())?;
        fs::remove_dir_all(fetcher)?;
        // These may pin versions that specula cannot use.
        for pin in ["Cargo.lock", "rust-toolchain", "rust-toolchain.toml"] {
            _ = fs::remove_file(self.package().join(pin));
        }
        let (path, specula) = (self.package().join("Cargo.toml"), repository().join("crates/specula"));
        let manifest = fs::read_to_string(&path)?
            + &format!("\n[dependencies.specula]\npath = {specula:?}\n[workspace]\n");
        Ok(fs::write(path, manifest)?)
    }

    /// The tests that pass, each with the number of its binary.
    fn test(&self, run: &str, with_feature: bool, spools: Option<&Path>) -> Result<BTreeSet<String>> {
        let mut command = cargo(&self.package());
        command.args(["test", "--no-fail-fast"]).args(with_feature.then_some("--features=specula/record"));
        command.args(&self.arguments).env("CARGO_TARGET_DIR", &self.target);
        command.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
        if let Some(spools) = spools {
            command.env(SPOOL_DIR_VARIABLE, spools).env(SPOOL_LIMIT_VARIABLE, SPOOL_LIMIT);
        }
        let output = command.output()?;
        fs::write(self.log(run), [&output.stderr[..], &output.stdout].concat())?;
        let mut binary = 0;
        let passed = |line: &str| {
            binary += usize::from(line.starts_with("test result: "));
            Some(format!("{} (binary {binary})", line.strip_prefix("test ")?.strip_suffix(" ... ok")?))
        };
        Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(passed).collect())
    }

    /// Whether the tests that passed without annotations pass in every mode.
    fn compare(&self, marking: Marking, expected: &BTreeSet<String>) -> Result<bool> {
        let spools = self.folder.join(format!("{marking:?}-spools"));
        let mut all_pass = true;
        for (mode, with_feature, spools) in
            [("plain", false, None), ("inert", true, None), ("recording", true, Some(&*spools))]
        {
            let run = format!("{marking:?}-{mode}");
            let passed = self.test(&run, with_feature, spools)?;
            let failed: Vec<_> = expected.difference(&passed).collect();
            println!("    {mode}: {} of {} pass", expected.len() - failed.len(), expected.len());
            if let Some(first) = failed.first() {
                println!("      not `{first}`; see {}", self.log(&run).display());
                all_pass = false;
            }
        }
        let traces = merge_spools(&spools)?;
        for trace in &traces {
            if Trace::from_ndjson(&trace.to_ndjson())? != *trace {
                return Err(format!("the trace of `{}` changes when it is saved and read", trace.name).into());
            }
        }
        let events: usize = traces.iter().map(|trace| trace.events.len()).sum();
        let cut = traces.iter().filter(|trace| trace.cut.is_some()).count();
        println!("    {events} events in {} traces, of which {cut} are cut", traces.len());
        Ok(all_pass && events > 0)
    }
}
