//! A disposable package. It stays under `target/`, to be looked at after a failure.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) const LIB: &str = "src/lib.rs";
/// Its `evict_lowest` forgets to give a slot back.
pub(crate) const QUOTA: &str = include_str!("quota.rs");
pub(crate) const BUG: &str = "self.holders.pop_first();";
pub(crate) const FIX: &str = "self.holders.pop_first(); self.used -= 1;";

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The server finds it beside itself. `cargo test --workspace` has built it already.
pub(crate) fn cargo_specula() -> PathBuf {
    let name = format!("cargo-specula{}", std::env::consts::EXE_SUFFIX);
    let program = Path::new(env!("CARGO_BIN_EXE_specula-lsp")).with_file_name(name);
    if !program.exists() {
        let mut build = Command::new(env!("CARGO"));
        build
            .args(["build", "--package", "cargo-specula"])
            .args((!cfg!(debug_assertions)).then_some("--release"));
        assert!(build.status().unwrap().success());
    }
    program
}

/// All packages share one build folder, so that the runtime is compiled once.
pub(crate) fn with_environment(mut command: Command) -> Command {
    command.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("build"));
    command.env("CARGO_PROFILE_DEV_DEBUG", "false").env_remove("CARGO_TARGET_DIR");
    command
}

pub(crate) struct Package {
    pub(crate) root: PathBuf,
}

impl Package {
    /// A library with this source. `name` must be unique among the tests.
    pub(crate) fn library(name: &str, source: &str) -> Package {
        let package = Package::example(name, "lockers");
        package.write(
            "Cargo.toml",
            &package.read("Cargo.toml").replace("name = \"lockers\"", "name = \"demo\""),
        );
        package.write(LIB, source);
        package
    }

    pub(crate) fn example(name: &str, example: &str) -> Package {
        let package = Package { root: Path::new(env!("CARGO_TARGET_TMPDIR")).join("editor").join(name) };
        _ = fs::remove_dir_all(&package.root);
        let source = repository().join("examples").join(example);
        let mut pending = vec![source.clone()];
        while let Some(path) = pending.pop() {
            let file = path.file_name().unwrap().to_string_lossy();
            if file == "target" || file == "Cargo.lock" || file.starts_with("specula_") {
            } else if path.is_dir() {
                pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else {
                package.write(path.strip_prefix(&source).unwrap(), &fs::read_to_string(&path).unwrap());
            }
        }
        // In one build folder, Cargo takes two packages of one name and version for the same.
        let tag: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        let manifest = package.read("Cargo.toml").replace("\"0.1.0\"", &format!("\"0.1.0-editor{tag}\""));
        package.write(
            "Cargo.toml",
            &manifest
                .replace("\"../../crates/specula\"", &format!("{:?}", repository().join("crates/specula"))),
        );
        package
    }

    /// A program that runs the package's shell script `behaviour`.
    #[cfg(unix)]
    pub(crate) fn stand_in(&self) -> PathBuf {
        let program = self.root.join("stand-in");
        self.write(&program, "#!/bin/sh\n. ./behaviour\n");
        fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        program
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    pub(crate) fn write(&self, file: impl AsRef<Path>, text: &str) {
        let file = self.root.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
}
