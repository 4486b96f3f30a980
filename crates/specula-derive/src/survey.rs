//! How much of a package can be derived, whether or not it is annotated.

use std::collections::BTreeMap;

use specula_source::index::{Function, Index};

use crate::eval::{Machine, Stop};
use crate::program::{Program, Storage};
use crate::types::Inference;
use crate::{Hole, written_name};

const MAX_PATHS: usize = 256;
const MAX_PASSES: usize = 8;

/// Each function outside tests, with the first hole on any path through it and through what it calls.
pub fn survey(index: &Index) -> Vec<(&Function, Option<Hole>)> {
    let (storage, written) = (Storage::default(), BTreeMap::new());
    let program = Program::new(index, &written, &storage);
    let functions = index.functions.iter().filter(|function| !index.modules[function.module].is_test);
    functions.map(|function| (function, crate::with_stack(|| first_hole(&program, function)))).collect()
}

fn first_hole<'a>(program: &'a Program<'a>, indexed: &Function) -> Option<Hole> {
    let hole = |location, reason: &str| {
        Some(Hole { location, reason: reason.to_owned(), within: written_name(indexed) })
    };
    let Some(function) = program.function(indexed) else {
        return hole(indexed.location.clone(), "a trait's method that no type of the package uses");
    };
    let (mut types, mut found) = (Inference::default(), None);
    for _ in 0..MAX_PASSES {
        (types.has_learnt, types.has_doubted) = (false, false);
        let mut machine = Machine::new(program, types, function.scope, &function.signature.ident);
        machine.merges = true;
        found = machine.observing(|machine| {
            machine.paths(&[], MAX_PATHS, &|machine| machine.call_with_anything(function))
        });
        types = machine.types;
        if !types.has_doubted || (types.is_final && !types.has_learnt) {
            break;
        }
        types.is_final |= !types.has_learnt;
    }
    let Some(found) = found else { return hole(indexed.location.clone(), "it has too many paths") };
    found.stops.into_iter().find_map(|stopped| match &stopped.cause {
        Stop::Hole(reason) => hole(stopped.location, reason),
        _ => None,
    })
}
