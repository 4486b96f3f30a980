//! Holds derived models against the compiled code, on every reachable state and every argument.
//!
//! A [`Program`] is one annotated state machine: generated from a seed, or written by hand. Its state type must
//! have `Clone` and `Debug`.

mod compare;
mod debug_text;
mod generate;
mod machine;
mod real;

use std::fmt;
use std::path::{Path, PathBuf};

use machine::Machine;

/// One `rustc` call takes so many programs, which share the code of the standard collections.
const BATCH: usize = 125;
/// A program with fewer states says little.
const FEW_STATES: usize = 10;
/// A program with this line may have several outcomes of a call, of which a run shows only one.
const OPEN_ORDER: &str = "//! The order of a hash table matters here.";

pub struct Program {
    pub name: String,
    pub source: String,
}

impl Program {
    pub fn generated(seed: u64) -> Program {
        Program { name: format!("seed_{seed}"), source: generate::program(seed) }
    }

    pub fn read(file: &Path) -> Result<Program, String> {
        let source = std::fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()))?;
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Program { name: name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), source })
    }
}

/// A difference, a hole, or a program that does not compile.
#[derive(Debug)]
pub struct Failure {
    pub file: PathBuf,
    pub cause: String,
}

#[derive(Default, Debug)]
pub struct Totals {
    pub programs: usize,
    /// The programs that agree and have few states.
    pub small: usize,
    pub states: usize,
    pub transitions: usize,
    pub panics: usize,
    pub verdicts: usize,
    pub violations: usize,
    pub failures: usize,
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Totals { programs, small, states, transitions, panics, verdicts, violations, failures } = self;
        write!(
            f,
            "{programs} programs ({small} with fewer than {FEW_STATES} states), {states} states, \
            {transitions} transitions ({panics} panic), {verdicts} verdicts of invariants ({violations} broken): \
            {failures} failed"
        )
    }
}

/// Compares each program with its model. `folder` keeps the sources, the models that fail, and what the compiled
/// code did, which a later run over the same programs does not compile again.
pub fn run(programs: &[Program], folder: &Path, report: &mut dyn FnMut(Failure)) -> Result<Totals, String> {
    std::fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut totals = Totals { programs: programs.len(), ..Totals::default() };
    for batch in programs.chunks(BATCH) {
        let machines: Vec<_> =
            batch.iter().map(|program| Machine::read(program, folder)).collect::<Result<_, _>>()?;
        for (machine, graph) in machines.iter().zip(real::graphs(&machines, folder)?) {
            if let Err(cause) = graph.and_then(|graph| compare::compare(machine, &graph, &mut totals)) {
                totals.failures += 1;
                report(Failure { file: machine.file.clone(), cause });
            }
        }
    }
    Ok(totals)
}

fn write(file: &Path, text: &str) -> Result<(), String> {
    std::fs::write(file, text).map_err(|error| format!("{}: {error}", file.display()))
}
