//! The modules that are implemented natively. Their plain cases are in `modules.txt`.

use std::fs;
use std::path::Path;

use specula_engine::{At, ErrorKind, Host, Model, ModelOptions, Result, Value};
use specula_tla::standard;

fn evaluate_with(host: Host, modules: &str, expression: &str) -> Result<Value> {
    let text = format!(
        "---- MODULE M ----\nEXTENDS Integers, TLC, {modules}\n\
         Chain == [node |-> 1..3, edge |-> {{<<1, 2>>, <<2, 3>>}}]\nSubject == {expression}\n===="
    );
    let (spec, config) =
        specula_tla::load_text(&text, "").unwrap_or_else(|error| panic!("{expression}: {error}"));
    let subject = spec.lookup("Subject").unwrap();
    Model::new(spec, &config, ModelOptions { host, ..ModelOptions::default() })?.evaluate(
        subject,
        &[],
        At::Constant,
    )
}

fn evaluate(modules: &str, expression: &str) -> Result<Value> {
    evaluate_with(Host::default(), modules, expression)
}

fn within(folder: &Path, allowed: bool, expression: &str) -> Result<Value> {
    let environment = vec![("GREETING".into(), "hello".into())];
    let host = Host {
        directory: folder.into(),
        allow_write: allowed,
        allow_exec: allowed,
        environment,
        ..Host::default()
    };
    evaluate_with(host, "Json, IOUtils, CSV", expression)
}

#[test]
fn operators_give_the_listed_answers() {
    let mut modules = "";
    for line in include_str!("modules.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some((expression, expected)) = line.split_once(" ==> ") {
            assert_eq!(evaluate(modules, expression), Ok(evaluate(modules, expected).unwrap()), "{line}");
        } else if let Some((expression, expected)) = line.split_once(" !!! ") {
            let error = evaluate(modules, expression).expect_err(line);
            assert!(error.message().contains(expected), "{line}: {error}");
        } else {
            modules = line.trim_matches(['[', ']']);
        }
    }
}

/// Nonsense arguments get an error and no panic, and only the documented operators are missing.
#[test]
fn every_declared_operator_is_implemented_or_refused_by_name() {
    let mut refused = Vec::new();
    for module in standard::modules().filter(|module| module.name != "Reals") {
        for operator in module.operators.iter().filter(|operator| operator.name != "-.") {
            let call = |value: &str| {
                let lambda = |arity| format!("LAMBDA {} : {value}", ["p", "q"][..arity].join(", "));
                let arguments = operator
                    .params
                    .iter()
                    .map(|&arity| if arity == 0 { value.to_owned() } else { lambda(arity) });
                let arguments = format!("({})", arguments.collect::<Vec<_>>().join(", "));
                let arguments = if operator.params.is_empty() { "" } else { &arguments };
                evaluate(
                    "TLC",
                    &format!("LET I == INSTANCE {} IN I!{}{arguments}", module.name, operator.name),
                )
            };
            let answers =
                ["TRUE", "-1", "18446744073709551615", "{}", "<<>>", "\"\"", "Nat", "Chain"].map(call);
            if answers
                .iter()
                .all(|answer| answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unsupported))
            {
                assert!(answers[0].as_ref().is_err_and(|error| error.message().contains(operator.name)));
                refused.push(operator.name);
            }
        }
    }
    assert_eq!(refused, ["TLCDefer", "TLCEvalDefinition", "IOSerialize", "IODeserialize"]);
}

#[test]
fn nothing_is_written_or_run_without_permission() {
    let folder = tempfile::tempdir().unwrap();
    for (expression, flag) in [
        (r#"JsonSerialize("out", <<1>>)"#, "--allow-write"),
        (r#"ndJsonSerialize("sub/out", <<1>>)"#, "--allow-write"),
        (r#"Serialize("text", "out", [format |-> "TXT"])"#, "--allow-write"),
        (r#"Serialize(<<1>>, "out", [format |-> "NDJSON"])"#, "--allow-write"),
        (r#"CSVWrite("%s", <<1>>, "out")"#, "--allow-write"),
        (r#"CSVWriteRecord([a |-> 1], ",", TRUE, "out")"#, "--allow-write"),
        (r#"IOExec(<<"touch", "out">>)"#, "--allow-exec"),
        (r#"IOEnvExec(<<>>, <<"touch", "out">>)"#, "--allow-exec"),
        (r#"IOExecTemplate(<<"touch", "%s">>, <<"out">>)"#, "--allow-exec"),
        (r#"IOEnvExecTemplate(<<>>, <<"touch", "%s">>, <<"out">>)"#, "--allow-exec"),
    ] {
        let error = within(folder.path(), false, expression).expect_err(expression);
        assert!(error.message().contains(flag), "{expression}: {error}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn what_is_written_can_be_read() {
    let folder = tempfile::tempdir().unwrap();
    for expression in [
        r#"JsonSerialize("a/b.json", [n |-> 18446744073709551615])"#,
        r#"JsonDeserialize("a/b.json") = [n |-> 18446744073709551615]"#,
        r#"ndJsonSerialize("lines", <<[s |-> "x\ny"], {-1}>>)"#,
        r#"ndJsonDeserialize("lines") = <<[s |-> "x\ny"], <<-1>>>>"#,
        r#"\A i \in 1..2 : Serialize("ab", "text", [format |-> "TXT", openOptions |-> <<"APPEND">>]).exitValue = 0"#,
        r#"Serialize("c", "text", [format |-> "TXT", openOptions |-> <<"CREATE_NEW">>]).exitValue = 1"#,
        r#"Deserialize("text", [format |-> "TXT", charset |-> "UTF-8"]).stdout = "abab""#,
        r#"CSVRecords("table") = 0 /\ CSVWriteRecord([id |-> 1, size |-> 2], ";", TRUE, "table")"#,
        r#"CSVWrite("%2$s;%s%%", <<3, 4>>, "table") /\ CSVRecords("table") = 3"#,
        r#"CSVRead(<<1, 2>>, ";", "table") = <<<<"id", "size">>, <<"1", "2">>, <<"4", "3%">>>>"#,
        r#"IOEnv.GREETING = "hello""#,
    ] {
        assert_eq!(within(folder.path(), true, expression), Ok(Value::TRUE), "{expression}");
    }
}

#[cfg(unix)]
#[test]
fn a_command_gets_its_arguments_and_environment() {
    let script = r#"<<"sh", "-c", "printf \"$GREETING $WHO $0\"; echo bad >&2; exit 3", "%s">>"#;
    let answer =
        within(Path::new(""), true, &format!(r#"IOEnvExecTemplate([WHO |-> 7], {script}, <<"a;b">>)"#));
    assert_eq!(
        answer.unwrap().to_string(),
        r#"[exitValue |-> 3, stderr |-> "bad\n", stdout |-> "hello 7 a;b"]"#
    );
}

#[test]
fn json_lines_may_come_from_windows_and_faults_name_their_line() {
    let folder = tempfile::tempdir().unwrap();
    let read = |text: &str| {
        fs::write(folder.path().join("log"), text).unwrap();
        within(folder.path(), false, r#"ndJsonDeserialize("log")"#)
            .map_or_else(|error| error.to_string(), |value| value.to_string())
    };
    assert_eq!(read("\u{feff}{\"a\": 2.9}\r\n\r\n{}"), "<<[a |-> 2], <<>>>>");
    assert_eq!(read("1\n\n{\"a\": {\"b\": null}}"), "log:3: in `a`: in `b`: `null` has no value in TLA+");
    assert_eq!(read("1\n{\"a\": "), "log:2: not JSON at column 6: EOF while parsing a value");
    assert!(read("1e30").contains("overflow"));
    assert!(read(&"[".repeat(100_000)).contains("recursion limit"));
}
