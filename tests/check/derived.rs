//! Crates with no TLA+ of their own, or with only a part of it.

use std::io::Write;

use crate::project::{Project, actions, problem, reproduced};

const LOCKERS: &str = include_str!("../../examples/lockers/src/lib.rs");

fn mended_lockers() -> Project {
    let project = Project::library(LOCKERS);
    project.edit("src/lib.rs", "!*is_late);", "!*is_late); self.keys_out = self.renters.len() as u8;");
    project
}

/// A copy of an example without its written model.
fn unmodelled(example: &str) -> Project {
    let project = Project::example(example);
    project.remove("specula");
    project
}

#[test]
fn annotations_alone_find_a_bug_and_pass_its_mend() {
    let project = Project::library(LOCKERS);
    let report = project.check(1);
    assert_eq!(actions(reproduced(&report)), ["rent", "remind", "clear_out"]);
    project.reproduce(reproduced(&report)).exits(101);

    let report = mended_lockers().check(0);
    let model = &report["models"][0];
    assert_eq!((&model["origin"], &model["distinct_states"]), (&"derived".into(), &9.into()));
}

#[test]
fn model_and_paths_print_what_was_derived() {
    let project = Project::library(LOCKERS);
    let line = project.line_of("src/lib.rs", "return false");
    project
        .specula(&["model"])
        .exits(0)
        .says(&format!("Rent(locker) ==\n    \\/ \\* src/lib.rs:{line}: return false;"));
    project
        .specula(&["paths", "rent"])
        .exits(0)
        .says("requires  locker \\in DOMAIN renters\n    ensures   no change\n    returns   FALSE")
        .says("panics    attempt to add with overflow");
    project.specula(&["paths", "lend"]).exits(2).says("there are: rent, remind, clear_out");
}

#[test]
fn an_open_hole_never_passes_and_an_invariant_with_one_is_an_error() {
    let project = mended_lockers();
    project.edit("src/lib.rs", "*is_late = true", "*is_late = std::process::id() > 0");
    let report = project.check(4);
    assert_eq!(problem(&report, "hole")["location"]["line"], project.line_of("src/lib.rs", "process::id"));

    project.edit("src/lib.rs", "usize::from(self.keys_out) ==", "f32::from(self.keys_out) as usize ==");
    problem(&project.check(2), "invariant-not-derived");
}

#[test]
fn everyday_rust_is_derived_whole_and_conforms() {
    let project = Project::library(include_str!("everyday/lib.rs"));
    project.write("specula/specula.toml", "runs = 30\nsamples = 5");
    let report = project.check(0);
    let models = report["models"].as_array().unwrap();
    assert!(
        models.len() == 6 && models.iter().all(|model| model["traces"].as_u64() >= Some(30)),
        "{report:#}"
    );
    let tickets = models.iter().find(|model| model["name"] == "Tickets").unwrap();
    assert!(tickets["bounds"].to_string().contains("`next` at most 16 (a default"), "{tickets:#}");
}

#[test]
fn threads_are_derived_from_their_driver() {
    assert_eq!(actions(reproduced(&unmodelled("lost-update").check(1))), ["Read", "Read", "Write", "Write"]);
    assert_eq!(unmodelled("lost-update-fixed").check(0)["models"][0]["distinct_states"], 9);
}

#[test]
fn a_lost_wake_up_needs_no_written_model() {
    assert_eq!(reproduced(&unmodelled("bounded-queue").check(1))["property"], "nobody_waits_once_closed");
}

#[test]
fn a_cluster_is_derived_from_its_driver() {
    let project = unmodelled("two-phase-commit");
    project.edit("src/lib.rs", "usize::from(NODES - 1)", "1");
    assert_eq!(reproduced(&project.check(1))["property"], "nodes_agree");
}

#[test]
fn the_deep_bug_of_raft_needs_no_written_model() {
    assert_eq!(reproduced(&unmodelled("raft").check(1))["property"], "no_stale_read");
}

#[test]
fn a_written_part_fills_a_hole_and_goes_stale_with_its_code() {
    let project = Project::example("rate-meter");
    let report = project.check(0);
    assert_eq!(
        (&report["models"][0]["origin"], &report["models"][0]["distinct_states"]),
        (&"mixed".into(), &7.into())
    );

    project.edit("src/lib.rs", "* 0.75", "* 0.750");
    assert_eq!(
        problem(&project.check(3), "stale-part")["location"]["line"],
        project.line_of("src/lib.rs", "fn faded")
    );
    project.remove("specula");
    project.check(4);
}

/// Runs the derived model on both checkers, before and after `edits`. Each result is the exit code
/// and, for a pass, the number of states.
fn cross_check(project: Project, edits: &[(&str, &str)], expected: [(i32, Option<u64>); 2]) {
    if std::env::var_os("SPECULA_TLC_JAR").is_none() {
        // Written past the capture of output, so that a pass shows it too.
        _ = writeln!(std::io::stderr(), "skipped: a derived model on TLC, since SPECULA_TLC_JAR is not set");
        return;
    }
    for (edits, (code, states)) in [&[], edits].into_iter().zip(expected) {
        for (from, to) in edits {
            project.edit("src/lib.rs", from, to);
        }
        let module = project.specula(&["model"]).exits(0).stdout;
        let name = module.split_whitespace().skip_while(|word| *word != "MODULE").nth(1).unwrap();
        let file = format!("{name}.tla");
        project.write(&file, &module);
        project.write(&format!("{name}.cfg"), &project.specula(&["model", "--cfg"]).exits(0).stdout);
        let report =
            project.specula(&["tla", "check", &file, "--cross-check", "--format", "json"]).exits(code).json();
        println!("{name}: exit code {code}, {} states", report["distinct_states"]);
        assert!(states.is_none_or(|states| report["distinct_states"] == states), "{report:#}");
    }
}

const VIOLATION: (i32, Option<u64>) = (1, None);

#[test]
fn tlc_agrees_on_lockers() {
    let mend = ("!*is_late);", "!*is_late); self.keys_out = self.renters.len() as u8;");
    cross_check(Project::library(LOCKERS), &[mend], [VIOLATION, (0, Some(9))]);
}

#[test]
fn tlc_agrees_on_lost_update() {
    let buggy = include_str!("../../examples/lost-update/src/lib.rs");
    let mended = include_str!("../../examples/lost-update-fixed/src/lib.rs");
    cross_check(unmodelled("lost-update"), &[(buggy, mended)], [VIOLATION, (0, Some(9))]);
}

#[test]
fn tlc_agrees_on_bounded_queue() {
    let mend = [
        ("#[specula::action]", "#[specula::operation]"),
        ("self.closed.store(", "let _items = self.items.lock().unwrap();\nself.closed.store("),
    ];
    cross_check(unmodelled("bounded-queue"), &mend, [VIOLATION, (0, None)]);
}

#[test]
fn tlc_agrees_on_two_phase_commit() {
    cross_check(unmodelled("two-phase-commit"), &[("usize::from(NODES - 1)", "1")], [(0, None), VIOLATION]);
}

#[test]
fn tlc_agrees_on_raft() {
    let mend = ("is_fresh_cluster = self.commit == 0", "is_fresh_cluster = self.log.is_empty()");
    cross_check(unmodelled("raft"), &[mend], [VIOLATION, (0, None)]);
}

#[test]
fn tlc_agrees_on_seats() {
    // Nobody, one of three, or two of three are seated.
    let seats = "#[specula::state] #[derive(Default)]
        pub struct Table { free: Free, seated: std::collections::BTreeSet<u8> }
        #[specula::state] pub struct Free(u8);
        impl Default for Free { fn default() -> Free { Free(2) } }
        impl Table {
            #[specula::action(guest in 0..3)]
            pub fn sit(&mut self, guest: u8) { if self.free.0 > 0 && self.seated.insert(guest) { self.free.0 -= 1; } }
            #[specula::action]
            pub fn leave(&mut self) { if self.seated.pop_last().is_some() { self.free.0 = 2; } }
            #[specula::invariant]
            fn two_seats(&self) -> bool { usize::from(self.free.0) + self.seated.len() == 2 }
        }";
    cross_check(
        Project::library(seats),
        &[("self.free.0 = 2", "self.free.0 += 1")],
        [VIOLATION, (0, Some(7))],
    );
}

#[test]
fn a_bug_counts_only_against_the_driver_that_shows_it() {
    let driver = |name: &str, last: &str| {
        format!(
            "#[specula::driver] fn {name}(d: &mut specula::Driver) {{
                let lockers = d.owned(demo::Lockers::default());
                d.call(\"rent\", move || _ = lockers.get().rent(0));
                d.call(\"remind\", move || lockers.get().remind(0));
                {last}
            }}"
        )
    };
    let project = Project::library(LOCKERS);
    let clears = "d.call(\"clear_out\", move || lockers.get().clear_out());";
    let report =
        project.write("tests/drivers.rs", &(driver("a_mild", "") + &driver("b_strict", clears))).check(1);
    let holding = [0, 1].map(|at| report["figures"][at]["invariants_hold"]["percent"].as_u64().unwrap());
    assert_eq!(holding, [100, 50], "{report:#}");
}
