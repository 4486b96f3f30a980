//! After each of a seeded series of edits, the check with a cache gives the report of one without.
//!
//! `EDITS=200 SEED=7` makes the series longer, or another.

use std::collections::BTreeMap;
use std::fs;

use super::workspace::*;

/// A file, a text that stands once in it, what may stand there instead, and whether that is a fault.
const EDITS: [(&str, &str, &str, bool); 22] = [
    (QUOTA, "impl Quota {", "// A comment.\n\n/// And more.\nimpl Quota {", false),
    (QUOTA, "pub fn take(&mut self) {\n", "pub fn take(\n&mut self,\n) {", false),
    (QUOTA, "fn limit() -> u8 {", "pub fn unused() {}\n\nfn limit() -> u8 {", false),
    (QUOTA, "self.used += 1;", "self.used = self.used + 1;", false),
    (QUOTA, "    2\n", "    3\n", true),
    (QUOTA, "self.used <= 2", "self.used <= 1", true),
    (QUOTA, "    #[specula::invariant]\n", "    #[allow(dead_code)]\n", true),
    (GATE, "#[specula::state]", "//! A gate.\n\n#[specula::state]", false),
    (
        GATE,
        "    Gate::default().turn();",
        "    let mut gate = Gate::default();\n    gate.turn();\n    gate.turn();",
        false,
    ),
    (GATE, "% 3", "% 4", true),
    (GATE, "fn turns() {", "fn turns() {\n    assert!(line!() % 2 == 1);", true),
    (SPEC, "Init ==", "\\* A comment.\nInit ==", false),
    (SPEC, "(level + 1)", "(level + 2)", true),
    (SPEC, "level < 5", "level < 2", true),
    ("app/specula/gate/Gate.cfg", "INVARIANT IsLow", "\\* None.", true),
    ("app/specula/gate/model.toml", "types", "risk = \"high\"\ntypes", false),
    ("app/specula/specula.toml", "runs = 2", "runs = 3", false),
    ("app/Cargo.toml", "broken = []", "broken = []\ndefault = [\"broken\"]", true),
    ("app/data.txt", "good", "bad", true),
    ("included.txt", "good", "bad", true),
    ("base/src/lib.rs", "true", "false", true),
    ("apart/src/lib.rs", "1", "2", false),
];

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn the_cache_never_changes_a_report() {
    let (project, mut seed) = (workspace(), number("SEED", 1));
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    let (output, aside) = (project.root.join("target/specula"), project.root.join("target/aside"));
    let (mut made, mut codes, mut hits) = ([false; EDITS.len()], BTreeMap::new(), 0);
    check(&project, &["--no-write"]).exits(0);
    for step in 0..number("EDITS", 8) {
        // Faults are soon mended, or the first that stops the check would hide all else.
        let mended =
            (0..EDITS.len()).filter(|at| made[*at] && EDITS[*at].3 && below(3) > 0).collect::<Vec<_>>();
        for at in mended.into_iter().chain([below(EDITS.len())]) {
            made[at] ^= true;
            let edits = EDITS.iter().zip(made).filter(|(edit, is_made)| *is_made && edit.0 == EDITS[at].0);
            let (file, original) = FILES.iter().find(|(file, _)| *file == EDITS[at].0).unwrap();
            let text = edits.fold(original.to_string(), |text, ((_, from, to, _), _)| {
                assert_eq!(text.matches(from).count(), 1, "{from:?} in {file}");
                text.replace(from, to)
            });
            project.write(file, &text);
        }
        let cached = check(&project, &["--no-write"]);
        fs::rename(&output, &aside).unwrap();
        let afresh = check(&project, &["--no-write"]);
        fs::remove_dir_all(&output).unwrap();
        fs::rename(&aside, &output).unwrap();

        let [cached_report, afresh_report] = [&cached, &afresh].map(|ran| {
            let mut report = ran.json();
            // A failing test prints its thread's number and its time.
            report["problems"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|problem| _ = problem["output"].take());
            report
        });
        hits += cached_report["models"].as_array().unwrap().len() - redone(&cached_report).len();
        *codes.entry(afresh.code).or_insert(0) += 1;
        assert_eq!(cached.code, afresh.code, "step {step}: {made:?}");
        assert_eq!(without_cached(cached_report), without_cached(afresh_report), "step {step}: {made:?}");
    }
    println!("{hits} models came from the cache; exit codes and how often: {codes:?}");
    assert!(hits > 0 && codes.len() > 1, "the series shows nothing");
}
