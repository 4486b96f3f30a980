use std::io::Write;
use std::sync::atomic::AtomicBool;

use specula_engine::{CheckOptions, Host, Model, ModelOptions, Outcome};
use specula_tlc::{Error, JAR_VARIABLE, Tlc};

/// Written past the test harness, which would hide it.
pub(crate) fn say(text: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("{test}: {text}\n").as_bytes()).unwrap();
}

pub(crate) fn tlc() -> Option<Tlc> {
    match Tlc::new(&[]) {
        Err(Error::NoJar) => {
            say(&format!("skipped, since {JAR_VARIABLE} names no TLC"));
            None
        }
        found => Some(found.unwrap()),
    }
}

pub(crate) fn model_with(module: &str, cfg: &str, host: Host) -> Model {
    let (spec, config) =
        specula_tla::load_text(module, cfg).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let model = Model::new(spec, &config, ModelOptions { host, ..ModelOptions::default() });
    model.unwrap_or_else(|error| panic!("{error}\n{module}"))
}

pub(crate) fn one_worker() -> CheckOptions {
    CheckOptions { workers: 1, ..CheckOptions::default() }
}

pub(crate) fn ours(model: &Model) -> Outcome {
    specula_engine::check(model, &one_worker(), &mut |_| {}, &AtomicBool::new(false))
}

pub(crate) fn theirs(tlc: &Tlc, model: &Model) -> Result<Outcome, Error> {
    tlc.check(model, &one_worker(), &mut |_| {}, &AtomicBool::new(false))
}

const COUNTER: &str = r#"---- MODULE Counter ----
EXTENDS Integers, Sequences, TLC
CONSTANTS Clients, Limit
VARIABLES count, log
vars == <<count, log>>
ASSUME Roomy == Limit > 0
Init == count = 0 /\ log = [c \in Clients |-> <<>>]
Add(c) == count < Limit /\ count' = count + 1 /\ log' = [log EXCEPT ![c] = Append(@, [n |-> {count}, say |-> "a\"b"])]
Reset == count = Limit /\ count' = 0 /\ log' = [c \in Clients |-> <<>>]
Up == \E c \in Clients : Add(c)
Next == Up \/ Reset
Spec == Init /\ [][Next]_vars
Fair == Spec /\ WF_vars(Next)
Small == count < Limit
Started == count > 0
Dividing == 1 \div (1 - count) >= 0
Rising == [][count' > count]_count
Settles == <>[](count = Limit)
Forgetful == count' = 1
Alone == TLCGet("distinct") = 1
Shown == [left |-> Limit - count]
====
"#;

/// A small model with a fault for every kind of check, of which the cfg picks one.
pub(crate) fn counter(cfg: &str) -> Model {
    let limit = if cfg.contains("Limit") { "" } else { "Limit = 2" };
    model_with(COUNTER, &format!("CONSTANTS Clients = {{c1, c2}} {limit} {cfg}"), Host::default())
}
