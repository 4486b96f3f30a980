//! Modules and cfgs on their way to the evaluator, and the traces and TLC output that are read against a model.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use specula_engine::matching::Matcher;
use specula_engine::{CheckOptions, Model, ModelOptions};
use specula_tla::{Loader, SourceMap, Spec};
use specula_tlc::Transcript;
use specula_trace::Trace;

const LOCKERS: &str = include_str!("../seeds/Lockers.tla");
const LOCKERS_CFG: &str = include_str!("../seeds/cfg/Lockers.cfg");

static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let (spec, config) = specula_tla::load_text(LOCKERS, LOCKERS_CFG).expect("the seeds load");
    Model::new(spec, &config, ModelOptions::default()).expect("the seeds compile")
});

/// The default host lets a model neither write nor start programs.
fn explore(spec: Spec, config: &specula_tla::Model) {
    let Ok(model) = Model::new(spec, config, ModelOptions::default()) else { return };
    let options = CheckOptions {
        workers: 1,
        max_states: Some(30),
        max_time: Some(Duration::from_millis(200)),
        keep_going: true,
        ..CheckOptions::default()
    };
    specula_engine::check(&model, &options, &mut |_| {}, &AtomicBool::new(false));
}

/// A module, and after its last line a cfg.
pub(crate) fn module(text: &str) -> bool {
    let cfg = text.rsplit_once("====").map_or("", |(_, cfg)| cfg);
    match specula_tla::load_text(text, cfg) {
        Ok((spec, config)) => explore(spec, &config),
        Err(error) => return error.to_string().is_empty(),
    }
    true
}

pub(crate) fn cfg(text: &str) -> bool {
    static SPEC: LazyLock<Spec> = LazyLock::new(|| {
        let path = std::path::Path::new("Lockers.tla");
        Loader::new().overlay(path, LOCKERS).load(path).expect("the seed loads")
    });
    let mut spec = SPEC.clone();
    let file = spec.sources.add("fuzz.cfg", text);
    let parsed = specula_tla::parse_config(&spec.sources, file).map_err(|error| vec![error]);
    match parsed.and_then(|config| spec.configure(&config)) {
        Ok(config) => explore(spec, &config),
        Err(errors) => {
            errors.iter().for_each(|error| _ = error.one_line(&spec.sources));
            return false;
        }
    }
    true
}

pub(crate) fn trace(text: &str) -> bool {
    let Ok(trace) = Trace::from_ndjson(text) else { return false };
    assert_eq!(Trace::from_ndjson(&trace.to_ndjson()).as_ref(), Ok(&trace), "it changes when it is stored");
    Matcher::new(&MODEL, Vec::new()).expect("the seed has initial states").validate(&trace);
    true
}

pub(crate) fn transcript(text: &str) -> bool {
    let transcript = Transcript::new(text);
    transcript.outcome(&MODEL, true).is_ok() | transcript.outcome(&MODEL, false).is_ok()
}

pub(crate) fn assert_parses(module: &str) {
    let mut sources = SourceMap::default();
    let file = sources.add("derived.tla", module);
    if let Err(error) = specula_tla::parse_module(&sources, file) {
        panic!("{}\n{module}", error.one_line(&sources));
    }
}
