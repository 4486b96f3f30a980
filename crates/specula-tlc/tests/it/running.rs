//! Starting and ending TLC.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use specula_engine::{CheckOptions, Host, Outcome, Simulation, Stop, Verdict};
use specula_tlc::{Distributed, Error, Tlc, differences};

use crate::support::{counter, model_with, one_worker, ours, say, theirs, tlc};

/// For refusals that come before Java starts.
fn no_tlc() -> Tlc {
    Tlc::new(&[concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml").into()]).unwrap()
}

const LOOPBACK: Distributed = Distributed { local_workers: 2, host: None, port: Distributed::DEFAULT_PORT };

fn summary(outcome: &Outcome) -> Vec<String> {
    let violations = outcome.violations.iter();
    violations.map(|violation| format!("{:?} {}", violation.kind, violation.name)).collect()
}

fn assert_agrees(tlc: &Tlc, cases: &[(&str, Verdict)]) {
    for (cfg, verdict) in cases {
        let model = counter(cfg);
        let (ours, theirs) = (ours(&model), theirs(tlc, &model).unwrap());
        assert_eq!(theirs.verdict(), *verdict, "{cfg}");
        assert_eq!(summary(&theirs), summary(&ours), "{cfg}");
        assert_eq!(differences(&model, &ours, &theirs), [""; 0], "{cfg}");
        for behavior in theirs.violations.iter().filter_map(|violation| violation.behavior.as_ref()) {
            assert!(model.initial_states().unwrap().contains(&behavior.initial), "{cfg}");
            for (from, step) in behavior.states().zip(&behavior.steps) {
                assert!(model.successors(from).unwrap().contains(step), "{cfg}");
            }
        }
    }
}

const SAFETY: &[(&str, Verdict)] = &[
    ("SPECIFICATION Spec", Verdict::Ok),
    ("INIT Init NEXT Up CHECK_DEADLOCK FALSE", Verdict::Ok),
    ("INIT Init NEXT Up", Verdict::Deadlock),
    ("SPECIFICATION Spec INVARIANT Small ALIAS Shown", Verdict::Invariant),
    ("SPECIFICATION Spec INVARIANT Started", Verdict::Invariant),
    ("SPECIFICATION Spec INVARIANT Dividing", Verdict::Error),
    ("Limit = 0 SPECIFICATION Spec", Verdict::Assumption),
];

#[test]
fn every_kind_of_result_is_read_from_tlc() {
    let Some(tlc) = tlc() else { return };
    assert_agrees(&tlc, SAFETY);
    assert_agrees(
        &tlc,
        &[
            ("INIT Init NEXT Forgetful", Verdict::Error),
            ("SPECIFICATION Spec PROPERTY Started", Verdict::Property),
            ("SPECIFICATION Spec PROPERTY Rising", Verdict::Property),
            ("SPECIFICATION Spec PROPERTY Settles", Verdict::Property),
            ("SPECIFICATION Fair PROPERTY Settles", Verdict::Property),
            ("SPECIFICATION Spec POSTCONDITION Alone", Verdict::Assumption),
        ],
    );
}

#[test]
fn tlc_simulates() {
    let Some(tlc) = tlc() else { return };
    let options = CheckOptions { simulation: Some(Simulation { behaviors: 20, steps: 5 }), ..one_worker() };
    for (cfg, verdict) in
        [("SPECIFICATION Spec", Verdict::Ok), ("SPECIFICATION Spec INVARIANT Small", Verdict::Invariant)]
    {
        let outcome = tlc.check(&counter(cfg), &options, &mut |_| {}, &AtomicBool::new(false)).unwrap();
        assert_eq!(outcome.verdict(), verdict);
    }
}

#[test]
fn an_endless_search_can_be_ended() {
    let Some(tlc) = tlc() else { return };
    let model = counter("Limit = 1000 SPECIFICATION Spec");
    let cancelled = tlc.check(&model, &one_worker(), &mut |_| {}, &AtomicBool::new(true));
    assert_eq!(cancelled.unwrap().stopped, Some(Stop::Cancelled));
    let options = CheckOptions { max_time: Some(Duration::from_millis(500)), ..one_worker() };
    assert_eq!(
        tlc.check(&model, &options, &mut |_| {}, &AtomicBool::new(false)).unwrap().stopped,
        Some(Stop::Time)
    );
}

/// The server listens on every interface, so this runs only when it is asked for by name.
#[test]
fn the_distributed_mode_gives_the_same_answers() {
    match std::env::var_os("SPECULA_TLC_DISTRIBUTED_JAR") {
        Some(jar) => assert_agrees(&Tlc::new(&[jar.into()]).unwrap().distributed(LOOPBACK), SAFETY),
        None => say("skipped, since SPECULA_TLC_DISTRIBUTED_JAR names no TLC"),
    }
}

#[test]
fn the_distributed_mode_passes_nothing_unchecked() {
    let tlc = no_tlc().distributed(LOOPBACK);
    for cfg in ["PROPERTY Settles", "PROPERTY Rising", "POSTCONDITION Alone"] {
        let refusal = theirs(&tlc, &counter(&format!("SPECIFICATION Spec {cfg}")));
        assert!(matches!(refusal, Err(Error::Unsupported(_))), "{cfg}");
    }
    assert_eq!(
        theirs(&tlc, &counter("Limit = 0 SPECIFICATION Spec")).unwrap().verdict(),
        Verdict::Assumption
    );
}

#[test]
fn a_bound_that_tlc_lacks_is_refused() {
    let options = CheckOptions { max_depth: Some(3), ..one_worker() };
    let refusal =
        no_tlc().check(&counter("SPECIFICATION Spec"), &options, &mut |_| {}, &AtomicBool::new(false));
    assert_eq!(refusal.unwrap_err().to_string(), "TLC cannot bound the depth; use a CONSTRAINT");
}

#[test]
fn effects_need_permission_even_where_nothing_uses_them() {
    for (definition, wanted) in [
        (r#"Unused == IOExec(<<"true">>)"#, "--allow-exec"),
        (r#"Unused == LET J == INSTANCE Json IN J!JsonSerialize("out.json", <<>>)"#, "--allow-write"),
        ("Twice(Op(_)) == Op(Op(<<>>))\nUnused == Twice(IOExec)", "--allow-exec"),
    ] {
        let model = model_with(
            &format!("---- MODULE M ----\nEXTENDS IOUtils\n{definition}\n===="),
            "",
            Host::default(),
        );
        let refusal = theirs(&no_tlc(), &model);
        assert!(matches!(refusal, Err(Error::Forbidden { flag, .. }) if flag == wanted), "{definition}");
    }
}

#[test]
fn a_missing_jar_is_named() {
    let refusal = Tlc::new(&["nowhere/tla2tools.jar".into()]).unwrap_err().to_string();
    assert!(refusal.starts_with("cannot read the TLC jar `nowhere/tla2tools.jar`"), "{refusal}");
}
