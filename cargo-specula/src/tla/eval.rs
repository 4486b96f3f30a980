//! `cargo specula tla eval`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use specula_engine::{At, Model, Value, Verdict};
use specula_tla::config::Config;
use specula_tla::tree::Level;
use specula_tla::{Diagnostic, LoadError, Loader, Severity, SourceMap, Spec};

use super::{diagnostic, host, json};
use crate::terminal::Format;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A constant expression, such as '{n * n : n \in 1..5}'; `-` reads it from standard input.
    #[arg(allow_hyphen_values = true)]
    expression: String,
    /// A module whose definitions it may use. The standard and community modules are always at hand.
    #[arg(long, value_name = "MODULE")]
    spec: Option<PathBuf>,
    /// Gives the module's constants their values [default: the cfg beside it, with its name, if there is one]
    #[arg(long, value_name = "CFG", requires = "spec")]
    config: Option<PathBuf>,
    /// Another folder in which to look for modules; may be repeated.
    #[arg(long, short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    #[command(flatten)]
    host: host::Args,
}

pub(super) fn run(args: &Args) -> ExitCode {
    // A reader that has closed the pipe wants no more.
    let print = |text: String| drop(writeln!(io::stdout(), "{text}"));
    match (evaluate(args), args.format) {
        (Ok(value), Format::Human) => print(value.to_string()),
        (Ok(value), Format::Json) => print(json!({"result": "ok", "value": value.to_string()}).to_string()),
        (Err(error), format) => {
            let verdict = if error.is_unsupported() { Verdict::Unsupported } else { Verdict::Error };
            match format {
                Format::Human => diagnostic::emit(&error.sources, &error.diagnostics),
                Format::Json => print(json::refusal(verdict, &error.sources, &error.diagnostics).to_string()),
            }
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn failure(sources: &SourceMap, diagnostics: Vec<Diagnostic>) -> LoadError {
    LoadError { sources: sources.clone(), diagnostics }
}

fn evaluate(args: &Args) -> Result<Value, LoadError> {
    let (mut spec, config) = load(args)?;
    let text = match args.expression.as_str() {
        "-" => io::read_to_string(io::stdin()).map_err(|error| {
            let message = format!("cannot read the expression from standard input: {error}");
            failure(&spec.sources, vec![Diagnostic::new(Severity::Error, message, None)])
        })?,
        text => text.to_owned(),
    };
    let def =
        spec.add_expression("<expression>", &text, &[]).map_err(|errors| failure(&spec.sources, errors))?;
    if spec[def].level > Level::Constant {
        let error =
            Diagnostic::error("this expression is not constant, so it has no single value", spec[def].span)
                .with_help("`eval` has no state in which to read a variable");
        return Err(failure(&spec.sources, vec![error]));
    }
    let sources = spec.sources.clone();
    Model::new(spec, &config, args.host.model_options())
        .and_then(|model| model.evaluate(def, &[], At::Constant))
        .map_err(|error| failure(&sources, vec![error.to_diagnostic()]))
}

/// The module with its constants set. Whatever else the cfg asks for plays no part.
fn load(args: &Args) -> Result<(Spec, specula_tla::Model), LoadError> {
    let loader = args.include.iter().fold(Loader::new(), Loader::search_path);
    let Some(root) = &args.spec else {
        let root = Path::new("<none>");
        return Ok((loader.overlay(root, "---- MODULE Eval ----\n====").load(root)?, Default::default()));
    };
    let mut spec = loader.load(root)?;
    let Some(cfg) =
        args.config.clone().or_else(|| Some(root.with_extension("cfg")).filter(|cfg| cfg.is_file()))
    else {
        return Ok((spec, Default::default()));
    };
    let model = (loader.read_config(&mut spec.sources, &cfg).map_err(|error| vec![error]))
        .and_then(|config| spec.configure(&Config { constants: config.constants, ..Config::default() }))
        .map_err(|errors| failure(&spec.sources, errors))?;
    Ok((spec, model))
}
