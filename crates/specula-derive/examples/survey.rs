//! Prints the share of a crate's functions that are derived with no hole, and the first hole of each other one.
//!
//! `cargo run -p specula-derive --example survey -- path/to/src/lib.rs`

use std::process::ExitCode;

use specula_source::index::{Cfg, Index, Target, TargetKind};

fn main() -> ExitCode {
    let Some(root) = std::env::args_os().nth(1) else {
        eprintln!("usage: survey path/to/src/lib.rs");
        return ExitCode::from(2);
    };
    let target = Target { name: "surveyed".to_owned(), kind: TargetKind::Library, root: root.into() };
    let index = Index::read(vec![target], &Cfg::default());
    for problem in &index.problems {
        eprintln!("{}:{}: {}", problem.location.file.display(), problem.location.line(), problem.message);
    }
    let functions = specula_derive::survey(&index);
    for hole in functions.iter().filter_map(|(_, hole)| hole.as_ref()) {
        println!(
            "{}: {}:{}: {}",
            hole.within,
            hole.location.file.display(),
            hole.location.line(),
            hole.reason
        );
    }
    let whole = functions.iter().filter(|(_, hole)| hole.is_none()).count();
    println!("{whole} of {} functions have no hole", functions.len());
    ExitCode::SUCCESS
}
