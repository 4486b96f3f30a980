//! What every verdict depends on, outside the project.

use std::io;
use std::path::{Path, PathBuf};

use super::digest::{Digest, FileStates, Hasher};
use super::store::Store;
use crate::project::tool;

/// The starts of the names of variables that steer Cargo, the compilers, the test harness or our runtime.
const STEERING: [&str; 15] = [
    "RUSTFLAGS",
    "RUSTC_",
    "RUST_MIN_STACK",
    "RUST_TEST_",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_BUILD_RUST",
    "CARGO_BUILD_TARGET",
    "CARGO_HOST_",
    "CARGO_PATCH_",
    "CARGO_PROFILE_",
    "CARGO_RESOLVER_",
    "CARGO_SOURCE_",
    "CARGO_TARGET_",
    "CARGO_UNSTABLE_",
    "SPECULA_",
];

fn steers(name: &str) -> bool {
    let is_place = ["_TARGET_DIR", "_TARGET_TMPDIR", "_TLC_JAR"].iter().any(|end| name.ends_with(end));
    STEERING.iter().any(|start| name.starts_with(start)) && !is_place
}

/// The files in which Cargo and rustup look for settings, whether they exist or not.
pub(super) fn config_files(root: &Path) -> Vec<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let folders = || here.ancestors().chain(root.ancestors().filter(|folder| !here.starts_with(folder)));
    let home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let mut homes: Vec<_> = folders().map(|folder| folder.join(".cargo")).collect();
    homes.extend(home.filter(|home| !homes.contains(home)));
    let of_cargo = homes.into_iter().flat_map(|home| ["config.toml", "config"].map(|name| home.join(name)));
    let of_rustup =
        folders().flat_map(|folder| ["rust-toolchain.toml", "rust-toolchain"].map(|name| folder.join(name)));
    of_cargo.chain(of_rustup).collect()
}

/// No path goes in, so that another machine with the same tools gets the same digest.
pub(super) fn digest(configs: &[PathBuf], states: &FileStates, store: &Store) -> io::Result<Digest> {
    let mut hasher = Hasher::default();
    // After an update, the path names the new program while the old one still runs.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    hasher.add(env!("CARGO_PKG_VERSION")).add(states.get(&program, store)?.digest);
    let compiler = tool("RUSTC", "rustc").arg("-vV").output()?;
    if !compiler.status.success() {
        return Err(io::Error::other("rustc does not tell its version"));
    }
    hasher.add(compiler.stdout);
    let mut variables: Vec<_> =
        std::env::vars_os().filter(|(name, _)| steers(&name.to_string_lossy())).collect();
    variables.sort();
    hasher.add(format!("{variables:?}"));
    configs.iter().filter_map(|file| std::fs::read(file).ok()).for_each(|bytes| _ = hasher.add(bytes));
    Ok(hasher.finish())
}
