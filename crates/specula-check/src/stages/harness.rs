//! Builds the test program that runs a generated driver.

use std::path::{Path, PathBuf};

use cargo_metadata::Message;
use specula_source::inside::{DRIVER_VARIABLE, MODULE_PREFIX};

use super::generated_driver::Generated;
use super::{Context, build};
use crate::files;
use crate::process::{self, Finished};
use crate::project::tool;
use crate::report::Problem;

/// What a test inside the crate needs in order to see the names of its item's module.
pub(super) const NAMES_OF_THE_MODULE: &str = "#[allow(unused_imports)]\nuse super::super::*;\n";

/// Gives the program, and the name of the driver's test in it.
pub(super) fn compile(context: &Context<'_>, driver: &Generated) -> Result<(PathBuf, String), Problem> {
    let name = &driver.name;
    (context.options.progress)(&format!("building driver {name}"));
    let text = format!(
        "{}\n#[test]\n#[ignore]\nfn run() {{\n    specula::__private::harness({name:?}, {name});\n}}\n",
        driver.text
    );
    let program = context.scratch.path().join(name).with_extension(std::env::consts::EXE_EXTENSION);
    let (finished, test) = match driver.is_inside.then_some(&driver.home) {
        None => (outside(context, name, &text, &program)?, "run".to_owned()),
        Some((state, module)) => {
            let path = context.index.modules[*module]
                .path
                .iter()
                .cloned()
                .chain([format!("{MODULE_PREFIX}{state}::{name}::run")]);
            let source = context.package.output().join(state).join(format!("{name}.rs"));
            files::write(&source, &format!("{NAMES_OF_THE_MODULE}\n{text}"))?;
            (inside(context, *module, &source, &program)?, path.collect::<Vec<_>>().join("::"))
        }
    };
    if !finished.succeeded() {
        let problem = Problem::error("driver", "the driver made from the argument domains does not compile")
            .output(finished.stderr.trim());
        return Err(
            problem.help("check that each domain has its argument's type, or write a `#[specula::driver]`")
        );
    }
    Ok((program, test))
}

/// Links against the very libraries that Cargo built for the tests, so that no second resolution, lock file or
/// download is needed.
fn outside(context: &Context<'_>, name: &str, text: &str, program: &Path) -> Result<Finished, Problem> {
    let (build, source) = (&context.build, context.package.output().join(format!("{name}.rs")));
    files::write(&source, text)?;
    let mut command = tool("RUSTC", "rustc");
    command.current_dir(context.locator.root()).args([
        "--test",
        "--edition",
        "2021",
        "--color",
        "never",
        "--cap-lints",
        "allow",
    ]);
    command.arg(&source).arg("-o").arg(program).args(build.search_paths.iter().flat_map(|path| ["-L", path]));
    let libraries = build
        .library
        .iter()
        .map(|(name, path)| (name.as_str(), path))
        .chain(build.runtime.iter().map(|path| ("specula", path)));
    libraries.for_each(|(name, path)| _ = command.arg("--extern").arg(format!("{name}={}", path.display())));
    process::run(&mut command, None, context.options.cancel)
}

/// Builds the crate's own tests once more, with the type including its driver.
fn inside(context: &Context<'_>, module: usize, source: &Path, program: &Path) -> Result<Finished, Problem> {
    let mut command = build::cargo(context.package, "test");
    command.args(build::flags_of(context.index.target_of(module))).args([
        "--no-run",
        "--message-format",
        "json-render-diagnostics",
    ]);
    let finished = process::run(command.env(DRIVER_VARIABLE, source), None, context.options.cancel)?;
    for message in Message::parse_stream(finished.stdout.as_bytes()).flatten() {
        if let Message::CompilerArtifact(artifact) = message
            && let Some(built) = artifact.executable.filter(|_| artifact.profile.test)
        {
            // The next build replaces it.
            std::fs::copy(built, program).map_err(files::failure("write", program))?;
        }
    }
    Ok(finished)
}
