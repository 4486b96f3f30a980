//! The tools: what a model reads about each, and the command that answers a call.

use std::path::PathBuf;

use super::arguments::Kind::{Count, Switch, Text, Texts};
use super::arguments::{Arguments, Parameter};

pub(super) struct Tool {
    pub(super) name: &'static str,
    pub(super) about: &'static str,
    pub(super) parameters: &'static [Parameter],
    pub(super) required: &'static [&'static str],
    pub(super) job: fn(&Arguments) -> Result<Job, String>,
}

pub(super) enum Job {
    /// `cargo specula COMMAND FLAGS -- OPERANDS`.
    Run {
        command: &'static str,
        flags: Vec<String>,
        operands: Vec<String>,
    },
    Files {
        make: Vec<PathBuf>,
        remove: Vec<PathBuf>,
    },
}

fn run(command: &'static str, flags: Vec<String>, operands: Vec<String>) -> Result<Job, String> {
    Ok(Job::Run { command, flags, operands })
}

pub(super) fn all(with_files: bool) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().chain(with_files.then_some(&FILES))
}

const TRACE: Parameter = Parameter(
    "trace",
    Text,
    "A trace of the last check: a unique part of its name in `inspect`'s list, or a finding's id.",
);
const MODEL: Parameter = Parameter("model", Text, "Which model, where the package has several.");

static TOOLS: [Tool; 9] = [
    Tool {
        name: "parse",
        about: "Reads the annotations, specula.toml, each model.toml and all TLA+, and derives the models, with \
            no build. Gives each error and each hole with its source line, then the actions, variables and \
            invariants of each model. Call it after every edit. Errors of the Rust compiler come from `check`.",
        parameters: &[],
        required: &[],
        job: |_| run("mcp parse", Vec::new(), Vec::new()),
    },
    Tool {
        name: "lint",
        about: "Finds faults in written TLA+ without running it: syntax, unknown names, a branch that gives a \
            variable no next value or two, a cfg that names nothing. Suggests fixes.",
        parameters: &[Parameter("file", Text, "One .tla file. Without it, all under specula/.")],
        required: &[],
        job: |given| match file(given, "file")? {
            module if module.is_empty() => run("mcp lint", Vec::new(), Vec::new()),
            module => run("tla lint", Vec::new(), module),
        },
    },
    Tool {
        name: "check",
        about: "The whole check, which can take minutes: builds the package, records its tests and drivers, \
            holds each trace against the model, explores the model and its scenarios, and replays each \
            counterexample on the real code. Gives the verdict, findings, problems and what was not covered. \
            It stores the traces that the other tools read, and changes no source file.",
        parameters: &[Parameter("timeout", Text, "The time for exploring one model, such as 30s or 5m.")],
        required: &[],
        job: |given| {
            run("check", [vec!["--no-write".to_owned()], given.flags(&["timeout"])].concat(), Vec::new())
        },
    },
    Tool {
        name: "simulate",
        about: "Runs the model alone, on random behaviours, with no build. Shows evaluation errors, how often \
            each action fires, and a counterexample if an invariant fails. That is only a suspicion about the \
            code: `check` decides.",
        parameters: &[
            MODEL,
            Parameter("behaviours", Count, "How many; 1000 by default."),
            Parameter("max_depth", Count, "The most steps in one; 100 by default."),
            Parameter("exhaustive", Switch, "Search breadth first instead, for a shortest counterexample."),
            Parameter("timeout", Text, "For each model; 60s by default."),
        ],
        required: &[],
        job: |given| {
            let flags = given.flags(&["model", "behaviours", "max_depth", "exhaustive", "timeout"]);
            run("mcp simulate", flags, Vec::new())
        },
    },
    Tool {
        name: "validate",
        about: "Holds one stored trace against the model as it is now, with no build. On a rejection it names \
            the event, and the conjunct or the variable that disagrees. Use it to try a repair of the model; \
            after a change to Rust code, `check` must record the traces anew.",
        parameters: &[TRACE, MODEL],
        required: &["trace"],
        job: |given| run("trace validate", given.flags(&["model"]), trace(given)?),
    },
    Tool {
        name: "inspect",
        about: "Looks at what the last check stored. With no arguments: lists the traces. With `finding`: that \
            finding, step by step on Rust lines. With `trace`: its steps, or with `state` and `expression` a \
            value, or with `state` and `other_state` a difference. With `tla`: the text of a model.",
        parameters: &[
            Parameter("finding", Text, "A finding's id, or a unique part of it."),
            TRACE,
            Parameter("steps", Text, "Only these steps, counted from 1: 4, 4..9 or 4.."),
            Parameter("action", Texts, "Only steps of these actions."),
            Parameter("actor", Text, "Only steps of this thread, task or instance."),
            Parameter("variable", Texts, "Only changes of these variables."),
            Parameter("states", Switch, "Show the whole state after each step."),
            Parameter("state", Count, "A state, by the number of steps before it; 0 is the start."),
            Parameter("expression", Text, "TLA+ to evaluate in `state`. Primes mean the next state."),
            Parameter("other_state", Count, "The state to compare `state` with."),
            Parameter("tla", Switch, "Give the TLA+ module of the model, derived or written."),
            Parameter("scenario", Text, "With `tla`: the module of this scenario."),
            MODEL,
        ],
        required: &[],
        job: inspect,
    },
    Tool {
        name: "debug",
        about: "Walks a trace through the model, and prints every stop at once, with the model's variables and \
            each conjunct that was false. It always stops at a rejected step, and then traces the variable \
            that differs back to where code and model last agreed. Start with `trace` alone.",
        parameters: &[
            TRACE,
            Parameter("break_action", Texts, "Stop before each step of these actions."),
            Parameter("break_line", Texts, "Stop at these Rust or TLA+ lines, such as src/lib.rs:20."),
            Parameter("break_if", Text, "Stop only where this TLA+ expression is true."),
            Parameter("print", Texts, "TLA+ expressions to show at each stop, in place of all variables."),
            Parameter("hits", Switch, "Count how often each conjunct held, and how often it failed."),
            MODEL,
        ],
        required: &["trace"],
        job: |given| {
            let flags = given.flags(&["break_action", "break_line", "break_if", "print", "hits", "model"]);
            run("trace debug", flags, trace(given)?)
        },
    },
    Tool {
        name: "paths",
        about: "Lists the paths through each action, with no build: the source line, what the path requires, \
            what it ensures, or why it is a hole that needs written TLA+. After a `check`, it also says which \
            paths the code has taken.",
        parameters: &[
            Parameter("name", Text, "Only this action, or the actions of this model."),
            Parameter("derived", Switch, "Derive guards and effects even where the model is written."),
        ],
        required: &[],
        job: |given| run("paths", given.flags(&["derived"]), given.words("name")),
    },
    Tool {
        name: "replay",
        about: "Drives the real code along the model's counterexamples, with the code, driver and model as they \
            are now; it builds and searches as `check` does. Gives each finding step by step: reproduced, or \
            where the code left the counterexample and why. Call it after extending a driver.",
        parameters: &[Parameter("finding", Text, "Only the findings with this in their id.")],
        required: &[],
        job: |given| run("mcp replay", Vec::new(), given.words("finding")),
    },
];

static FILES: Tool = Tool {
    name: "files",
    about: "Makes folders and removes files in the workspace, which your own file tools may be unable to do.",
    parameters: &[
        Parameter("make_folders", Texts, "Folders to make, with their parents."),
        Parameter("remove", Texts, "Files or empty folders to remove, in this order."),
    ],
    required: &[],
    job: |given| {
        Ok(Job::Files {
            make: given.changeable_paths("make_folders")?,
            remove: given.changeable_paths("remove")?,
        })
    },
};

fn file(given: &Arguments, name: &str) -> Result<Vec<String>, String> {
    Ok(given.paths(name)?.iter().map(|path| path.to_string_lossy().into_owned()).collect())
}

/// A name, or else a file.
fn trace(given: &Arguments) -> Result<Vec<String>, String> {
    let name = given.words("trace");
    if name.concat().contains(['/', '\\']) { file(given, "trace") } else { Ok(name) }
}

fn inspect(given: &Arguments) -> Result<Job, String> {
    const QUERY: [&str; 5] = ["steps", "action", "actor", "variable", "states"];
    let in_state = |command, last| {
        if !given.has("state") {
            return Err(format!("`{last}` needs `state`"));
        }
        run(
            command,
            given.flags(&["model"]),
            [trace(given)?, given.words("state"), given.words(last)].concat(),
        )
    };
    let needing_trace = QUERY.iter().chain(&["expression", "other_state"]).find(|name| given.has(name));
    match needing_trace {
        _ if given.has("tla") || given.has("scenario") => {
            run("model", given.flags(&["scenario"]), given.words("model"))
        }
        Some(name) if !given.has("trace") => {
            Err(format!("`{name}` needs `trace`, which may be a finding's id"))
        }
        None if given.has("finding") => run("explain", Vec::new(), given.words("finding")),
        None if !given.has("trace") => run("trace list", Vec::new(), Vec::new()),
        _ if given.has("expression") => in_state("trace eval", "expression"),
        _ if given.has("other_state") => in_state("trace diff", "other_state"),
        _ => run("trace show", given.flags(&QUERY), trace(given)?),
    }
}
