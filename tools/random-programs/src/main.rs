use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use random_programs::{Program, Totals, run};

/// Compares compiled Rust programs with their derived models, on every state and argument.
#[derive(Parser)]
struct Arguments {
    /// Compare these programs instead of generated ones
    files: Vec<PathBuf>,
    /// The seed of the first program; each further one has the next
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many programs to generate
    #[arg(long, default_value_t = 1000)]
    count: u32,
    /// Where the programs, and the models of those that fail, are left
    #[arg(long, default_value = "target/random-programs")]
    folder: PathBuf,
}

fn compare(Arguments { files, seed, count, folder }: Arguments) -> Result<Totals, String> {
    let programs: Vec<_> = if files.is_empty() {
        (0..count).map(|at| Program::generated(seed.wrapping_add(at.into()))).collect()
    } else {
        files.iter().map(|file| Program::read(file)).collect::<Result<_, _>>()?
    };
    run(&programs, &folder, &mut |failure| println!("{}: {}", failure.file.display(), failure.cause))
}

fn main() -> ExitCode {
    match compare(Arguments::parse()) {
        Ok(totals) => {
            println!("{totals}");
            ExitCode::from(u8::from(totals.failures > 0))
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
