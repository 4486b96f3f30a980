//! What the compiled code does: every reachable state, and every call in each.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

use crate::generate::PRELUDE;
use crate::machine::Machine;

/// A reachable state. Values are as `Debug` prints them.
#[derive(Default)]
pub(crate) struct Node {
    pub state: String,
    pub verdicts: Vec<bool>,
    pub calls: Vec<Call>,
}

pub(crate) struct Call {
    pub action: String,
    pub args: String,
    /// The result and the position of the next state, or `None` for a panic.
    pub outcome: Option<(String, usize)>,
}

/// The states, of which the first is initial and each other follows an earlier one; or why there are none.
pub(crate) type Graph = Result<Vec<Node>, String>;

pub(crate) fn graphs(machines: &[Machine<'_>], folder: &Path) -> Result<Vec<Graph>, String> {
    let mut graphs: Vec<Graph> = machines.iter().map(|_| Ok(Vec::new())).collect();
    loop {
        let left: Vec<_> = (0..machines.len()).filter(|at| graphs[*at].is_ok()).collect();
        let errors = match output(&left.iter().map(|at| &machines[*at]).collect::<Vec<_>>(), folder)? {
            Ok(output) => {
                let found = parse(&output).filter(|found| found.len() == left.len());
                let found = found.ok_or("the output of the compiled programs is incomplete")?;
                left.into_iter().zip(found).for_each(|(at, graph)| graphs[at] = graph);
                return Ok(graphs);
            }
            Err(errors) => errors,
        };
        for at in &left {
            let file = format!("{}.plain.rs:", machines[*at].program.name);
            if let Some(error) = errors.lines().find_map(|line| line.strip_prefix(&file)) {
                graphs[*at] = Err(format!("it does not compile: {error}"));
            }
        }
        if left.iter().all(|at| graphs[*at].is_ok()) {
            return Err(format!("rustc failed:\n{errors}"));
        }
    }
}

/// What the programs print, or else the compiler's errors.
fn output(machines: &[&Machine<'_>], folder: &Path) -> Result<Result<String, String>, String> {
    let (mut root, mut calls) = (include_str!("explorer.rs").to_owned(), String::new());
    let mut hasher = DefaultHasher::new();
    for machine in machines {
        // Generated programs share their types, so that each collection of them is compiled once.
        let shared = format!("use crate::prelude::*;{}", "\n".repeat(PRELUDE.lines().count()));
        let (name, code) = (&machine.program.name, machine.plain_code().replacen(PRELUDE, &shared, 1));
        crate::write(&folder.join(format!("{name}.plain.rs")), &code)?;
        _ = writeln!(root, "#[path = \"{name}.plain.rs\"] mod program_{name};");
        _ = writeln!(calls, "explore({name:?}, program_{name}::start);");
        code.hash(&mut hasher);
    }
    _ = writeln!(root, "mod prelude {{ {PRELUDE} }}\nfn main() {{ {calls} }}");
    root.hash(&mut hasher);
    let name = format!("batch_{:016x}", hasher.finish());
    let (source, kept) = (format!("{name}.rs"), folder.join(&name).with_extension("txt"));
    if let Ok(output) = std::fs::read_to_string(&kept) {
        return Ok(Ok(output));
    }
    crate::write(&folder.join(&source), &root)?;
    let compiled = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args([&source, "--edition=2024", "--cap-lints=allow", "--error-format=short"])
        .args(["-Coverflow-checks=on", "-Ccodegen-units=1"])
        .current_dir(folder)
        .output()
        .map_err(|error| format!("cannot run rustc: {error}"))?;
    if !compiled.status.success() {
        return Ok(Err(String::from_utf8_lossy(&compiled.stderr).into_owned()));
    }
    let program = folder.join(&name).with_extension(std::env::consts::EXE_EXTENSION);
    let ran = Command::new(&program).output().map_err(|error| format!("{}: {error}", program.display()))?;
    if !ran.status.success() {
        return Err(format!("{} ended with {}", program.display(), ran.status));
    }
    _ = std::fs::remove_file(program);
    let (output, unfinished) =
        (String::from_utf8_lossy(&ran.stdout).into_owned(), kept.with_extension("new"));
    crate::write(&unfinished, &output)?;
    std::fs::rename(unfinished, &kept).map_err(|error| format!("{}: {error}", kept.display()))?;
    Ok(Ok(output))
}

fn parse(output: &str) -> Option<Vec<Graph>> {
    let mut graphs: Vec<Graph> = Vec::new();
    for line in output.lines() {
        let nodes = graphs.last_mut().and_then(|graph| graph.as_mut().ok());
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["program", _] => graphs.push(Ok(Vec::new())),
            ["error", cause] => *graphs.last_mut()? = Err(cause.to_owned()),
            ["state", state] => nodes?.push(Node { state: state.to_owned(), ..Node::default() }),
            ["invariant", verdict] => nodes?.last_mut()?.verdicts.push(verdict == "true"),
            ["call", action, args, ref outcome @ ..] => {
                let outcome = match outcome {
                    [result, next] => Some(((*result).to_owned(), next.parse().ok()?)),
                    _ => None,
                };
                nodes?.last_mut()?.calls.push(Call { action: action.into(), args: args.into(), outcome });
            }
            // The program's own output.
            _ => {}
        }
    }
    Some(graphs)
}
