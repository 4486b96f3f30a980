//! The module `IOUtils`.

use std::process::{Command, Stdio};

use itertools::Itertools;

use super::files::{self, Mode};
use super::json::encode_lines;
use super::support::{natural, unquoted};
use crate::native::{Call, Native};
use crate::{Error, Result, Value};

pub(super) const OPERATORS: &[Native] = &[
    Native::impure("Serialize", serialize),
    Native::pure("Deserialize", deserialize),
    Native::impure("IOExec", |call| execute(call, &[], strings(call.arg(0))?)),
    Native::impure("IOEnvExec", |call| execute(call, &call.arg(0).pairs()?, strings(call.arg(1))?)),
    Native::impure("IOExecTemplate", |call| execute(call, &[], fill_each(call.arg(0), call.arg(1))?)),
    Native::impure("IOEnvExecTemplate", |call| {
        execute(call, &call.arg(0).pairs()?, fill_each(call.arg(1), call.arg(2))?)
    }),
    Native::pure("IOEnv", environment),
    Native::pure("atoi", parse_integer),
    Native::pure("zeroPadN", zero_pad),
];

fn environment(call: &mut Call<'_>) -> Result<Value> {
    let inherited = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
    let variables = call.host().environment.iter().cloned().chain(inherited);
    Ok(Value::record(variables.map(|(name, value): (String, String)| (name, Value::string(&value)))))
}

fn parse_integer(call: &mut Call<'_>) -> Result<Value> {
    let number = call.arg(0).as_str()?.parse();
    Value::wide_int(number.map_err(|_| Error::expected("the digits of an integer", call.arg(0)))?)
}

fn zero_pad(call: &mut Call<'_>) -> Result<Value> {
    let digits = call.arg(0).as_int()?.to_string();
    let padding =
        natural(call.arg(1)).or_else(|_| call.arg(1).as_int().map(|_| 0))?.saturating_sub(digits.len());
    Value::check_set_size(padding as u128)?;
    Ok(Value::string(&("0".repeat(padding) + &digits)))
}

fn report(exit_value: i32, stdout: &str, stderr: &str) -> Value {
    Value::record([("exitValue", exit_value.into()), ("stdout", stdout.into()), ("stderr", stderr.into())])
}

/// The format that an options record asks for.
fn format_of(options: &Value) -> Result<&'static str> {
    match options.get(&"charset".into()).map(Value::as_str).transpose()? {
        Some(charset) if !charset.eq_ignore_ascii_case("UTF-8") => {
            Err(Error::unsupported(format!("the charset `{charset}` is not supported, only UTF-8")))
        }
        _ => options.apply(&"format".into())?.as_str(),
    }
}

fn serialize(call: &mut Call<'_>) -> Result<Value> {
    let (value, file, options) = (call.arg(0), call.arg(1), call.arg(2));
    let flags = options.get(&"openOptions".into()).map_or(Ok(&[][..]), Value::as_seq)?;
    let modes = [("CREATE_NEW", Mode::CreateNew), ("APPEND", Mode::Append)];
    let mode =
        modes.iter().find(|(flag, _)| flags.contains(&(*flag).into())).map_or(Mode::Replace, |mode| mode.1);
    match format_of(options)? {
        "NDJSON" => files::write(call, file, mode, &encode_lines(call, value)?),
        "TXT" => {
            // A failed write is an answer that the model can read. A forbidden one is not.
            call.require_write(file.as_str()?)?;
            Ok(match files::write(call, file, mode, value.as_str()?) {
                Ok(_) => report(0, "", ""),
                Err(error) => report(1, "", error.message()),
            })
        }
        other => Err(Error::unsupported(format!("`Serialize` writes TXT and NDJSON, not `{other}`"))),
    }
}

fn deserialize(call: &mut Call<'_>) -> Result<Value> {
    match format_of(call.arg(1))? {
        "TXT" => Ok(match files::read(call, call.arg(0)) {
            Ok(text) => report(0, &text, ""),
            Err(error) => report(1, "", error.message()),
        }),
        other => Err(Error::unsupported(format!("`Deserialize` reads TXT, not `{other}`"))),
    }
}

fn strings(sequence: &Value) -> Result<Vec<String>> {
    sequence.as_seq()?.iter().map(|word| word.as_str().map(str::to_owned)).collect()
}

fn fill_each(templates: &Value, parameters: &Value) -> Result<Vec<String>> {
    let parameters = strings(parameters)?;
    strings(templates)?.iter().map(|template| fill(template, &parameters)).collect()
}

/// Fills `%s` and `%2$s` in a template of Java's kind.
pub(super) fn fill(template: &str, parameters: &[String]) -> Result<String> {
    let parameter = |number: usize| {
        let missing = || Error::model(format!("the template `{template}` has no parameter {number}"));
        parameters.get(number.wrapping_sub(1)).map(String::as_str).ok_or_else(missing)
    };
    let (mut filled, mut rest, mut taken) = (String::new(), template, 0);
    while let Some((before, after)) = rest.split_once('%') {
        let numbered = after.split_once("$s").and_then(|(number, after)| Some((number.parse().ok()?, after)));
        let (text, after) = match (after.split_at_checked(1), numbered) {
            (Some(("%", after)), _) => ("%", after),
            (Some(("n", after)), _) => ("\n", after),
            (Some(("s", after)), _) => {
                taken += 1;
                (parameter(taken)?, after)
            }
            (_, Some((number, after))) => (parameter(number)?, after),
            _ => {
                return Err(Error::unsupported(format!(
                    "`{template}`: only %s, %1$s, %n and %% are supported"
                )));
            }
        };
        filled.extend([before, text]);
        rest = after;
    }
    Ok(filled + rest)
}

fn execute(call: &Call<'_>, variables: &[(Value, Value)], words: Vec<String>) -> Result<Value> {
    let (program, arguments) = words.split_first().ok_or_else(|| Error::model("the command is empty"))?;
    call.require_exec(&words.iter().join(" "))?;
    let host = call.host();
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).envs(host.environment.iter().cloned());
    command.envs(variables.iter().map(|(name, value)| (unquoted(name), unquoted(value))));
    if !host.directory.as_os_str().is_empty() {
        command.current_dir(&host.directory);
    }
    let output =
        command.output().map_err(|error| Error::model(format!("cannot run `{program}`: {error}")))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    Ok(report(output.status.code().unwrap_or(-1), &stdout, &stderr))
}
