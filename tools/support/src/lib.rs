//! What the tools share.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};

use serde_json::Value;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// 0 if what was tried holds, 1 if it does not, and 2 if it could not be tried.
pub fn exit_code(holds: Result<bool>) -> ExitCode {
    ExitCode::from(holds.map_or_else(
        |error| {
            eprintln!("error: {error}");
            2
        },
        |holds| u8::from(!holds),
    ))
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap_or(Path::new(".")).to_owned()
}

pub fn cargo(folder: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(folder);
    command
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let Output { status, stdout, stderr } = command.output()?;
    if !status.success() {
        return Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&stderr)).into());
    }
    Ok(String::from_utf8(stdout)?)
}

/// `cargo-specula` built as it is installed, unless `SPECULA_PROGRAM` names one.
pub fn specula_program() -> Result<PathBuf> {
    if let Some(program) = env::var_os("SPECULA_PROGRAM") {
        return Ok(std::path::absolute(program)?);
    }
    eprintln!("building cargo-specula");
    let build = ["build", "--release", "-p", "cargo-specula", "--message-format=json-render-diagnostics"];
    let messages = output_of(cargo(&repository()).args(build))?;
    let program = |line| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.into());
    Ok(messages.lines().rev().find_map(program).ok_or("Cargo built no cargo-specula")?)
}
