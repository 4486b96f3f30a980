//! `cargo specula tla compare`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Map, Value as Json, json};
use specula_engine::strength::{self, Basis, Comparison, Difference, Example, Formula};
use specula_engine::{Model, ModelOptions, Verdict};
use specula_tla::tree::{DefId, Level};
use specula_tla::{Diagnostic, LoadError, Loader, Severity, SourceMap};

use super::{diagnostic, json};
use crate::terminal::{Format, print, printable};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The root module, with its cfg beside it.
    spec: PathBuf,
    /// The new invariant or action: a name, or an expression.
    #[arg(allow_hyphen_values = true)]
    new: String,
    /// The old one [default: the same, in the module given with --old-spec]
    #[arg(allow_hyphen_values = true, required_unless_present = "old_spec")]
    old: Option<String>,
    /// An earlier version of the module. Without a cfg beside it, it takes the new one's.
    #[arg(long, value_name = "MODULE")]
    old_spec: Option<PathBuf>,
    /// Compare only this path of the actions: their disjunct with this number, from 1.
    #[arg(long, value_name = "N")]
    path: Option<usize>,
    /// Decide formulas over integers and booleans exactly, with this Z3.
    #[arg(long, value_name = "PROGRAM")]
    z3: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

pub(super) fn run(args: &Args) -> ExitCode {
    let parts = match compare(args) {
        Ok(Difference::Predicate(whole)) => vec![("predicate", whole)],
        Ok(Difference::Action { guard, effect }) => vec![("guard", guard), ("effect", effect)],
        Err(error) => {
            match args.format {
                Format::Human => diagnostic::emit(&error.sources, &error.diagnostics),
                Format::Json => {
                    print(&json::refusal(Verdict::Error, &error.sources, &error.diagnostics).to_string())
                }
            }
            return ExitCode::from(2);
        }
    };
    print(&match args.format {
        Format::Human => parts.iter().map(|(part, comparison)| describe(part, comparison)).collect(),
        Format::Json => {
            Json::from_iter(parts.iter().map(|(part, comparison)| (*part, to_json(comparison)))).to_string()
        }
    });
    ExitCode::SUCCESS
}

fn failure(sources: &SourceMap, diagnostics: Vec<Diagnostic>) -> LoadError {
    LoadError { sources: sources.clone(), diagnostics }
}

fn compare(args: &Args) -> Result<Difference, LoadError> {
    let (new, new_def) = load(args, &args.spec, &args.new)?;
    let (old, old_def) =
        load(args, args.old_spec.as_ref().unwrap_or(&args.spec), args.old.as_ref().unwrap_or(&args.new))?;
    let compared = strength::compare(
        Formula { model: &old, def: old_def },
        Formula { model: &new, def: new_def },
        args.z3.as_deref(),
    );
    // The error may be about either module, so it comes without a place.
    compared.map_err(|error| {
        failure(&SourceMap::default(), vec![Diagnostic::new(Severity::Error, error.message(), None)])
    })
}

fn load(args: &Args, root: &Path, formula: &str) -> Result<(Model, DefId), LoadError> {
    let cfg = Some(root.with_extension("cfg"))
        .filter(|cfg| cfg.is_file())
        .unwrap_or_else(|| args.spec.with_extension("cfg"));
    let (mut spec, config) = Loader::new().load_model(root, &cfg)?;
    let def = spec
        .lookup(formula)
        .map_or_else(|| spec.add_expression("<expression>", formula, &[]), Ok)
        .map_err(|errors| failure(&spec.sources, errors))?;
    let actions = Vec::from_iter((spec[def].level == Level::Action).then_some(def));
    // The states and arguments come from the whole action, so the path is a copy of it.
    let path = match args.path {
        None => def,
        Some(path) => {
            let copy = DefId(spec.defs.len() as u32);
            spec.defs.push(spec[def].clone());
            strength::keep_only_path(&mut spec, copy, path).map_err(|paths| {
                failure(
                    &spec.sources,
                    vec![Diagnostic::error(
                        format!("there is no path {path}: this has {paths}"),
                        spec[def].span,
                    )],
                )
            })?;
            copy
        }
    };
    let sources = spec.sources.clone();
    let model = Model::new(spec, &config, ModelOptions { actions, ..ModelOptions::default() });
    Ok((model.map_err(|error| failure(&sources, vec![error.to_diagnostic()]))?, path))
}

fn word(comparison: &Comparison) -> String {
    format!("{:?}", comparison.strength()).to_lowercase()
}

fn describe(part: &str, comparison: &Comparison) -> String {
    let basis = match comparison.basis {
        Basis::Exact => "exact, by Z3".to_owned(),
        Basis::Bounded(0) if part == "effect" => "the guards never hold together".to_owned(),
        Basis::Bounded(states) => format!("bounded: all of {states} states"),
        Basis::Sampled(states) => format!("a sample of {states} states"),
    };
    let mut text = format!("the new {part} is {} ({basis})\n", word(comparison));
    for (which, example) in [("old", &comparison.only_old), ("new", &comparison.only_new)] {
        let values: Vec<_> =
            example.iter().flatten().map(|(name, value)| format!("{name} = {value}")).collect();
        example.iter().for_each(|_| {
            _ = writeln!(text, "  only the {which} one allows: {}", printable(&values.join(", ")))
        });
    }
    if part != "effect" && !comparison.is_satisfiable && !matches!(comparison.basis, Basis::Sampled(_)) {
        text.push_str("  it is never true, so it is vacuous\n");
    }
    text
}

fn to_json(comparison: &Comparison) -> Json {
    let example = |example: &Example| {
        example.iter().map(|(name, value)| (name.clone(), value.to_string().into())).collect::<Map<_, _>>()
    };
    let (basis, states) = match comparison.basis {
        Basis::Exact => ("exact", None),
        Basis::Bounded(states) => ("bounded", Some(states)),
        Basis::Sampled(states) => ("sampled", Some(states)),
    };
    let [only_old, only_new] =
        [&comparison.only_old, &comparison.only_new].map(|found| found.as_ref().map(example));
    json!({"strength": word(comparison), "basis": basis, "states": states, "only_old": only_old, "only_new": only_new, "satisfiable": comparison.is_satisfiable})
}
