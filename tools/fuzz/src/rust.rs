//! Annotated Rust through the indexer and derivation. The editor gives both code that does not compile.

use std::collections::BTreeMap;
use std::path::Path;

use specula_derive::{Driver, Request, Written};
use specula_source::index::{Cfg, Index, Role, Target, TargetKind};

/// Spans are kept by thread, and are freed only with it.
pub(crate) fn package(source: &str) -> bool {
    let thread = std::thread::Builder::new().stack_size(specula_source::file::STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, || derive(source)).unwrap().join().unwrap())
}

fn derive(source: &str) -> bool {
    let root = Path::new("no such package");
    let target = Target { name: "subject".into(), kind: TargetKind::Library, root: root.join("lib.rs") };
    let sources = BTreeMap::from([(target.root.clone(), source.to_owned())]);
    let index = Index::read_with(vec![target], &Cfg::default(), sources);
    if !index.problems.is_empty() {
        return false;
    }
    match index.functions.iter().find(|function| matches!(function.role, Role::Driver)) {
        Some(driver) => {
            let (driver, bounds, written) = (Driver::Declared(driver), &BTreeMap::new(), &Written::default());
            let request =
                Request { index: &index, name: "Subject", state: None, driver, root, bounds, written };
            if let Ok(derived) = specula_derive::derive(&request) {
                crate::tla::assert_parses(&derived.module);
            }
        }
        None => _ = specula_derive::survey(&index),
    }
    true
}
