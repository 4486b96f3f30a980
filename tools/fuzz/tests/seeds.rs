//! A short, repeatable run of each target, which needs no instrumented build.

use std::path::Path;

const MUTANTS: u64 = 150;

#[test]
fn every_seed_is_read_and_its_mutants_crash_nothing() {
    let tool = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (name, target) in fuzz::TARGETS {
        let folder = match name {
            "agent" => tool.join("../../crates/specula-agent/src/adapters/tests/streams"),
            _ => tool.join("seeds").join(name),
        };
        let seeds: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(!seeds.is_empty(), "{name}");
        for seed in seeds {
            let text = std::fs::read_to_string(&seed).unwrap();
            assert!(target(&text), "{}", seed.display());
            for mutant in (0..MUTANTS).filter_map(|number| fuzz::mutate(&text, number)) {
                assert!(std::panic::catch_unwind(|| target(&mutant)).is_ok(), "{name}:\n{mutant}");
            }
        }
    }
}
