//! Reading TLC's output, without TLC.

use specula_engine::{Cycle, Outcome, Stop, Value, Verdict, ViolationKind};
use specula_tlc::{Error, Transcript, differences, parse_value};

use crate::support::{counter, ours};

const FIRST: &str = "1: <Initial predicate>\n/\\ log = (c1 :> <<>> @@ c2 :> <<>>)\n/\\ count = 0\n";
const SECOND: &str = "2: <Add(c2) line 8, col 11 to line 8, col 118 of module Counter>\n\
    /\\ log = ( c1 :> <<>> @@\n  c2 :> <<[n |-> {0}, say |-> \"a\\\"b\"]>> )\n/\\ count = 1\n";
const TOTALS: &str = "1,100 states generated, 7 distinct states found, 0 states left on queue.";

/// From each message's number and class, and its text.
fn read(cfg: &str, messages: &[(&str, &str)], succeeded: bool) -> Result<Outcome, Error> {
    let frame = |(header, text): &(&str, &str)| {
        format!("@!@!@STARTMSG {header} @!@!@\n{text}\n@!@!@ENDMSG {} @!@!@\n", &header[..4])
    };
    Transcript::new(&messages.iter().map(frame).collect::<String>()).outcome(&counter(cfg), succeeded)
}

#[test]
fn values_are_read_with_their_types() {
    let record = Value::record([("two words", Value::set([(-1).into(), 0.into()])), ("b", Value::tuple([]))]);
    let expected =
        Value::function([(Value::model_value("m"), record), (Value::model_value("n"), "\n\\>>".into())]);
    assert_eq!(parse_value("( n :> \"\\n\\\\>>\" @@\n m :> [two words |-> -1..0, b |-> []] )"), Ok(expected));
    assert_eq!(parse_value("<<<<TRUE>>, 1..0>>").unwrap().to_string(), "<<<<TRUE>>, {}>>");
}

#[test]
fn broken_values_are_refused() {
    let deep = "<<".repeat(100_000);
    for text in ["", "{1, 2", "{1 2}", "\"open", "[a]", "(1 :> )", "1..", "1 2", "-", "0..99999999999", &deep]
    {
        assert!(parse_value(text).is_err(), "{text}");
    }
}

#[test]
fn a_pass_needs_the_message_and_the_exit_status() {
    let passed = [("2193:0", "No error has been found."), ("2199:0", TOTALS), ("2194:0", "The depth is 3.")];
    let outcome = read("SPECIFICATION Spec", &passed, true).unwrap();
    assert_eq!(outcome.verdict(), Verdict::Ok);
    assert_eq!((outcome.generated_states, outcome.distinct_states, outcome.depth), (1100, 7, 3));
    assert!(matches!(read("SPECIFICATION Spec", &passed, false), Err(Error::NoVerdict(_))));
    assert!(matches!(read("SPECIFICATION Spec", &passed[1..], true), Err(Error::NoVerdict(_))));
}

#[test]
fn a_search_that_ends_early_is_incomplete() {
    let left = "9 states generated, 5 distinct states found, 2 states left on queue.";
    let exited = read("SPECIFICATION Spec", &[("2193:0", "Done."), ("2199:0", left)], true);
    assert_eq!(exited.unwrap().stopped, Some(Stop::Exit));
    let full = read("SPECIFICATION Spec", &[("1001:1", "Java ran out of memory.")], false);
    assert_eq!(full.unwrap().stopped, Some(Stop::Memory));
}

#[test]
fn a_counterexample_has_states_and_labels() {
    let messages =
        [("2110:1", "Invariant Small is violated."), ("2121:1", ""), ("2217:4", FIRST), ("2217:4", SECOND)];
    let outcome = read("SPECIFICATION Spec INVARIANTS Started Small", &messages, false).unwrap();
    let violation = &outcome.violations[0];
    assert_eq!((violation.kind, &*violation.name), (ViolationKind::Invariant, "Small"));
    let step = &violation.behavior.as_ref().unwrap().steps[0];
    assert_eq!(step.label.to_string(), "Add(c2)");
    assert_eq!(step.state[0], Value::int(1));
    assert_eq!(step.state[1].to_string(), r#"(c1 :> <<>> @@ c2 :> <<[n |-> {0}, say |-> "a\"b"]>>)"#);
}

#[test]
fn a_lasso_stutters_or_goes_back() {
    let cycle = |last| {
        let messages =
            [("2116:1", "Temporal properties were violated."), ("2217:4", FIRST), ("2217:4", SECOND), last];
        let violation = read("SPECIFICATION Spec PROPERTY Settles", &messages, false)?.violations.remove(0);
        assert_eq!(&*violation.name, "Settles");
        Ok::<_, Error>(violation.behavior.unwrap().cycle.unwrap())
    };
    assert_eq!(cycle(("2218:4", "3: Stuttering")).unwrap(), Cycle::Stutter);
    let back =
        cycle(("2122:4", "1: Back to state: <Reset line 9, col 10 to line 9, col 71 of module Counter>"));
    assert!(matches!(back, Ok(Cycle::BackTo { state: 0, label }) if &*label.name == "Reset"));
    assert!(matches!(cycle(("2122:4", "7: Back to state")), Err(Error::Unreadable(_))));
}

#[test]
fn an_evaluation_error_has_its_cause_and_place() {
    let cause = "Dividing failed.\n@!@!@STARTMSG 2179:0 @!@!@\nThe divisor is 0.\n@!@!@ENDMSG 2179 @!@!@";
    let stack = "0. Line 16, column 13 to line 16, column 35 in Counter\n\
        1. Line 16, column 13 to line 16, column 30 in Counter\n2. Line 1, column 1 to line 1, column 2 in Naturals";
    let cfg = "SPECIFICATION Spec INVARIANT Dividing";
    let outcome =
        read(cfg, &[("2111:1", cause), ("2217:4", FIRST), ("2217:4", SECOND), ("2103:1", stack)], false);
    let failure = outcome.unwrap().failure.unwrap();
    assert_eq!(failure.error.message(), "TLC: Dividing failed.\nThe divisor is 0.");
    assert_eq!(counter(cfg).spec().sources.text(failure.error.span().unwrap()), r"1 \div (1 - count)");
    assert_eq!(failure.behavior.unwrap().steps.len(), 1);
}

#[test]
fn a_behaviour_without_a_reason_is_diagnosed() {
    let bare = [("2121:1", ""), ("2217:4", FIRST), ("2217:4", SECOND)];
    let verdict = |cfg| read(cfg, &bare, true).unwrap().verdict();
    assert_eq!(verdict("Limit = 1 SPECIFICATION Spec INVARIANT Small"), Verdict::Invariant);
    assert_eq!(verdict("Limit = 1 INIT Init NEXT Up"), Verdict::Deadlock);
    assert_eq!(verdict("SPECIFICATION Spec INVARIANT Dividing"), Verdict::Error);
    assert_eq!(verdict("SPECIFICATION Spec"), Verdict::Error);
}

#[test]
fn verdicts_counts_and_lengths_are_compared() {
    let model = counter("SPECIFICATION Spec");
    let (passed, violated) = (ours(&model), ours(&counter("SPECIFICATION Spec INVARIANT Small")));
    assert!(differences(&model, &passed, &passed).is_empty());
    assert_eq!(
        differences(&model, &passed, &violated),
        ["the embedded checker finds no violation, and TLC finds `Small` violated"]
    );
    assert_eq!(
        differences(&model, &passed, &Outcome { distinct_states: 8, ..passed.clone() }),
        ["the embedded checker counts 7 distinct states, and TLC counts 8"]
    );
    assert_eq!(
        differences(&model, &violated, &ours(&counter("Limit = 1 SPECIFICATION Spec INVARIANT Small"))),
        ["the embedded checker counts 3 states in the counterexample, and TLC counts 2"]
    );
}
