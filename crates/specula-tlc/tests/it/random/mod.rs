//! Random expressions and specifications, held against TLC.
//!
//! `SPECULA_SEED` is the first seed, and `SPECULA_EXPRESSIONS` and `SPECULA_SPECS` say how many to try.

mod expressions;
mod specs;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use specula_engine::{At, ErrorKind, Host, Outcome, Value, Verdict};
use specula_tlc::{Tlc, differences, parse_value};

use crate::support::{model_with, ours, say, theirs, tlc};
use expressions::{CONSTANTS, DECLARATIONS, Generator};

const BATCH: usize = 100;
/// A larger value is more than TLC prints in full.
const MAX_TEXT: usize = 3000;

const PREAMBLE: &str = r"Undirected == INSTANCE UndirectedGraphs
Related(edges) == [pair \in (1..3) \X (1..3) |-> pair \in edges]
Graph(edges) == [node |-> UNION {{arc[1], arc[2]} : arc \in edges}, edge |-> edges]
Loose(graph) == [graph EXCEPT !.edge = {{arc[1], arc[2]} : arc \in @}]
";

fn seeds(count_variable: &str, default: u64) -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let first = number("SPECULA_SEED").unwrap_or(0);
    first..first + number(count_variable).unwrap_or(default)
}

fn expression(seed: u64) -> String {
    let mut generator = Generator::new(seed);
    (generator.failures, generator.community) = (true, true);
    let depth = generator.random.u32(..3);
    generator.rooted_at(seed as usize, depth)
}

fn module(body: &str) -> String {
    format!(
        "---- MODULE Random ----\nEXTENDS Integers, TLC, SequencesExt, BagsExt, Bitwise, Graphs\n\
         {DECLARATIONS}{PREAMBLE}{body}\n====\n"
    )
}

/// A value, or why there is none.
type Answer = Result<Value, String>;

struct Case {
    seed: u64,
    text: String,
    ours: Answer,
}

impl Case {
    /// `None` where the value is too large to compare.
    fn new(seed: u64) -> Option<Self> {
        let text = expression(seed);
        let model = model_with(&module(&format!("Subject == {text}")), CONSTANTS, Host::default());
        let ours = match model.evaluate(model.spec().lookup("Subject").unwrap(), &[], At::Constant) {
            Err(error) if error.kind() == ErrorKind::Limit => return None,
            Ok(value) if value.cardinality().is_ok_and(|size| size > 500) => return None,
            Ok(value) if value.to_string().len() > MAX_TEXT => return None,
            answer => answer.map_err(|error| error.to_string()),
        };
        Some(Self { seed, text, ours })
    }
}

/// TLC's answers, up to and including the first that is an error.
fn ask(tlc: &Tlc, cases: &[&Case]) -> Vec<Answer> {
    let output = Arc::new(Mutex::new(String::new()));
    let sink = output.clone();
    let host = Host {
        printer: Some(Arc::new(move |line| sink.lock().unwrap().extend([line, "\n"]))),
        ..Host::default()
    };
    // `TLCFP` makes TLC list a lazy value, as it does before it stores a state.
    let assume = |case: &&Case| {
        format!(
            "ASSUME LET subject == {} IN Ext!TLCFP(subject) \\in Int /\\ PrintT(subject) /\\ PrintT(\"end\")\n",
            case.text
        )
    };
    let body = format!("Ext == INSTANCE TLCExt\n{}", cases.iter().map(assume).collect::<String>());
    let outcome = theirs(tlc, &model_with(&module(&body), CONSTANTS, host)).unwrap();
    assert_ne!(outcome.verdict(), Verdict::Unsupported, "{:?}", outcome.failure);
    let output = output.lock().unwrap();
    let read = |text| Ok(parse_value(text).unwrap_or_else(|error| panic!("{error} in {text}")));
    let failure = outcome.failure.map(|failure| Err(failure.error.message().replace('\n', " ")));
    output.split_terminator("\"end\"\n").map(read).chain(failure).collect()
}

fn compare(case: &Case, theirs: &Answer) -> Result<&'static str, String> {
    match (&case.ours, theirs) {
        (Ok(ours), Ok(theirs)) if ours == theirs => Ok("the same value"),
        (Ok(_), Err(error)) if error.contains("Value to tlc2.value.impl.OpValue") => {
            Ok("TLC takes a LAMBDA whose body is a literal for that literal")
        }
        (Ok(_), Err(error)) if error.contains("IsInjective should be a function, but instead it is: (") => {
            Ok("TLC takes a function for no function")
        }
        (Err(_), Err(_)) => Ok("an error in both"),
        (ours, _) => Err(format!("seed {}: {}\n  ours: {ours:?}\n  TLC:  {theirs:?}", case.seed, case.text)),
    }
}

#[derive(Default)]
struct Tally {
    counts: BTreeMap<String, usize>,
    differences: usize,
}

impl Tally {
    fn add(&mut self, comparison: Result<impl Into<String>, String>) {
        match comparison {
            Ok(kind) => *self.counts.entry(kind.into()).or_default() += 1,
            Err(difference) => {
                say(&difference);
                self.differences += 1;
            }
        }
    }

    fn finish(self) {
        say(&format!("{:?}", self.counts));
        assert_eq!(self.differences, 0, "differences from TLC, listed above");
    }
}

#[test]
fn expressions_agree_with_tlc() {
    let Some(tlc) = tlc() else { return };
    let mut tally = Tally::default();
    let cases = seeds("SPECULA_EXPRESSIONS", 300).filter_map(|seed| {
        Case::new(seed).or_else(|| {
            tally.add(Ok("too large to compare"));
            None
        })
    });
    let cases: Vec<_> = cases.collect();
    let mut rest = &cases.iter().collect::<Vec<_>>()[..];
    while !rest.is_empty() {
        // TLC stops at an error, so a batch ends where one is expected.
        let length = rest.iter().take(BATCH).position(|case| case.ours.is_err()).map_or(BATCH, |at| at + 1);
        let answers = ask(&tlc, &rest[..length.min(rest.len())]);
        assert!(!answers.is_empty(), "TLC says nothing of {}", rest[0].text);
        rest.iter().zip(&answers).for_each(|(case, answer)| tally.add(compare(case, answer)));
        rest = &rest[answers.len()..];
    }
    tally.finish();
}

fn kind_of(outcome: &Outcome) -> String {
    match (outcome.violations.first(), outcome.verdict()) {
        (Some(violation), _) => format!("{:?}", violation.kind),
        (None, Verdict::Ok) if outcome.distinct_states < 5 => "Ok, with under 5 states".to_owned(),
        (None, verdict) => format!("{verdict:?}"),
    }
}

#[test]
fn specifications_agree_with_tlc() {
    let Some(tlc) = tlc() else { return };
    let mut tally = Tally::default();
    for seed in seeds("SPECULA_SPECS", 16) {
        let (module, cfg) = specs::generate(seed);
        let model = model_with(&module, &cfg, Host::default());
        let (ours, theirs) = (ours(&model), theirs(&tlc, &model).unwrap());
        tally.add(match differences(&model, &ours, &theirs).first() {
            None => Ok(kind_of(&ours)),
            Some(difference) => Err(format!("seed {seed}: {difference}\n{module}{cfg}")),
        });
    }
    tally.finish();
}

/// A generator whose output always failed would agree with TLC and test nothing.
#[test]
fn the_generators_reach_every_kind_of_answer() {
    let failures = (0..300).filter_map(Case::new).filter(|case| case.ours.is_err()).count();
    assert!((5..75).contains(&failures), "{failures}");
    let verdict =
        |(module, cfg): (String, String)| ours(&model_with(&module, &cfg, Host::default())).verdict();
    for wanted in [Verdict::Ok, Verdict::Invariant, Verdict::Deadlock, Verdict::Property] {
        assert!((0..400).map(specs::generate).map(verdict).any(|found| found == wanted), "{wanted:?}");
    }
}
