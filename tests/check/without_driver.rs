//! A written model for a type that has only argument domains, and drivers in places that no other crate can name.

use std::process::Command;

use crate::project::{Project, actions, problem, reproduced};

const SEATS: &str = r#"
mod hall {
    const ROWS: u8 = 2;

    #[specula::state]
    #[derive(Default)]
    pub struct Seats { taken: u8, limit: Limit }

    struct Limit(u8);
    impl Default for Limit { fn default() -> Self { Limit(4) } }

    impl Seats {
        #[specula::action(count in 1..=ROWS)]
        pub fn book(&mut self, count: u8, vip: bool) -> bool {
            let fits = self.taken + count <= self.limit.0 || (vip && self.taken < self.limit.0);
            self.taken += if fits { count } else { 0 };
            fits
        }

        #[specula::invariant]
        fn not_overbooked(&self) -> bool { self.taken <= 4 }
    }
}
pub use hall::Seats;
"#;

const MODEL: &str = r"---- MODULE Seats ----
EXTENDS Naturals
VARIABLE taken
Init == taken = 0
BookResult(count, vip) == taken + count <= 4 \/ (vip /\ taken < 4)
Book(count, vip) == BookResult(count, vip) /\ taken' = taken + count
Next == \E count \in 1..2, vip \in BOOLEAN : Book(count, vip)
NotOverbooked == taken <= 4
====";

fn seats(extra: &str) -> Project {
    let project = Project::library(&format!("{SEATS}{extra}"));
    project
        .write("specula/seats/Seats.tla", MODEL)
        .write("specula/seats/Seats.cfg", "INIT Init NEXT Next INVARIANT NotOverbooked");
    project
}

fn mend(project: &Project) {
    project.edit("src/lib.rs", " || (vip && self.taken < self.limit.0)", "; let _ = vip").edit(
        "specula/seats/Seats.tla",
        " \\/ (vip /\\ taken < 4)",
        "",
    );
}

#[test]
fn argument_domains_are_a_driver() {
    let project = seats("");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!((actions(finding), &finding["level"]), (vec!["book"; 3], &"calls".into()));
    assert!(report["not_covered"].to_string().contains("`limit`"), "{report:#}");
    project.reproduce(finding).exits(101);

    mend(&project);
    project.reproduce(finding).exits(0);
    assert_eq!(project.check(0)["models"][0]["distinct_states"], 5);
}

#[test]
fn edition_2015_gets_a_test_that_compiles() {
    let project = seats("");
    project.edit("Cargo.toml", "2021", "2015");
    project.reproduce(reproduced(&project.check(1))).exits(101).says("not_overbooked");
}

#[test]
fn a_driver_inside_the_crate_includes_its_reproduction() {
    let project = seats(
        "#[cfg(test)] mod tests {
            #[specula::driver]
            fn guests(d: &mut specula::Driver) {
                let seats = d.owned(super::Seats::default());
                d.call(\"book\", || _ = seats.get().book(specula::pick(\"count\", 1..=2), specula::pick(\"vip\", [false, true])));
            }
        }",
    );
    let report = project.check(1);
    project.reproduce(reproduced(&report)).exits(101).says("not_overbooked");
    assert_eq!(project.specula(&["check", "--no-cache", "--format", "json"]).exits(1).json(), report);
}

#[test]
fn parallel_tests_with_threads_and_several_objects_each_give_one_trace() {
    let project = seats(
        "#[test] fn several_halls() {
            for count in 1..=2 { let mut seats = Seats::default(); seats.book(count, false); seats.book(2, false); }
        }
        #[test] fn from_another_thread() {
            let mut seats = Seats::default();
            seats.book(1, false);
            std::thread::spawn(move || seats.book(2, false)).join().unwrap();
        }
        #[test] fn beyond_the_domain() { assert!(Seats::default().book(4, false)) }",
    );
    mend(&project);
    project.write("specula/specula.toml", "runs = 1");
    let report = project.check(0);
    assert_eq!(project.specula(&["trace", "list"]).stdout.matches(" test-").count(), 3);
    assert!(
        report["not_covered"]
            .to_string()
            .contains("test `beyond_the_domain`: `book` is called beyond what the model explores"),
        "{report:#}"
    );
    assert_eq!(project.read("target/specula/demo/traces/test-from_another_thread.ndjson").lines().count(), 3);
}

#[test]
fn a_wrong_result_is_rejected() {
    let project = seats("");
    mend(&project);
    project.edit("src/lib.rs", "            fits\n", "            !fits\n");
    assert!(
        problem(&project.check(3), "trace-rejected")
            .to_string()
            .contains("expected the result true, actual false")
    );
}

#[test]
fn without_any_driver_a_violation_is_unconfirmed() {
    let project = seats("#[test] fn books() { assert!(Seats::default().book(1, false)) }");
    project.edit("src/lib.rs", "(count in 1..=ROWS)", "");
    let report = project.check(5);
    assert_eq!(report["findings"][0]["doubt"], "no_driver");
    assert!(report["not_covered"].to_string().contains("its argument `count` has no domain"), "{report:#}");
}

#[test]
fn a_panic_is_a_finding() {
    let project = seats("");
    mend(&project);
    project.edit(
        "src/lib.rs",
        "            fits\n",
        "            assert!(self.taken != 3, \"three is a crowd\");\n            fits\n",
    );
    let report = project.check(1);
    let finding = &report["findings"][0];
    assert_eq!((&finding["id"], actions(finding).len()), (&"seats.no_panic_in_book".into(), 2), "{report:#}");
    project.reproduce(finding).exits(101).says("three is a crowd");
}

#[test]
fn a_failing_or_hanging_test_stops_the_check() {
    let project = seats(
        "#[test] fn wrong() { assert_eq!(1, 2) }\n#[test] fn endless() { loop { std::thread::park() } }",
    );
    project.write("specula/specula.toml", "test_timeout = 2");
    project
        .specula(&["check"])
        .exits(2)
        .says("test `wrong` fails")
        .says("left: 1")
        .says("test `endless` did not end within 2s");
}

#[test]
fn a_private_type_in_a_binary_gets_its_driver_and_test_inside() {
    let project = seats("fn main() {}");
    let source = project.read("src/lib.rs").replace("pub use hall::Seats;", "").replace("pub ", "");
    project.remove("src/lib.rs").write("src/main.rs", &source);
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(finding["repro"]["file"], "tests/specula/Seats/specula_seats_not_overbooked.rs");
    project
        .run(std::process::Command::new("cargo").arg("test"))
        .exits(101)
        .says("invariant `not_overbooked` does not hold");
    assert_eq!(project.specula(&["check", "--no-cache", "--format", "json"]).exits(1).json(), report);
}

#[test]
fn a_reproduction_runs_where_cargo_discovers_no_tests() {
    let driver = "#[specula::driver]
        fn vips(d: &mut specula::Driver) {
            let seats = d.owned(demo::Seats::default());
            d.call(\"book\", || _ = seats.get().book(specula::pick(\"count\", 1..=2), specula::pick(\"vip\", [false, true])));
        }";
    let project = seats("");
    project.edit("Cargo.toml", "[package]", "[package]\nautotests = false");
    let fails_under_cargo_test = || {
        let manifest = project.read("Cargo.toml");
        project.reproduce(reproduced(&project.check(1))).exits(101);
        project.run(Command::new("cargo").arg("test")).exits(101).says("`not_overbooked` does not hold");
        assert_eq!(project.read("Cargo.toml"), manifest);
    };
    fails_under_cargo_test();

    project.remove("tests").write("tests/drivers.rs", driver);
    project.edit("Cargo.toml", "[workspace]", "[[test]]\nname = \"drivers\"\n[workspace]");
    // Cargo does not notice that the first reproduction is gone.
    project.write("src/lib.rs", SEATS);
    fails_under_cargo_test();
}

#[test]
fn what_is_not_covered_names_its_driver() {
    let driver = |name| {
        format!(
            "#[specula::driver] fn {name}(d: &mut specula::Driver) {{
                let seats = d.owned(Seats::default());
                d.call(\"book\", || _ = seats.get().book(1, false));
                d.invariant(\"{name}_is_calm\", || true);
            }}"
        )
    };
    let project = seats(&(driver("early") + &driver("late")));
    mend(&project);
    let report = project.specula(&["check", "--format", "json"]).json();
    for name in ["early", "late"] {
        let line = format!("driver `{name}`: its invariant `{name}_is_calm` has no twin");
        assert!(report["not_covered"].to_string().contains(&line), "{report:#}");
    }
}
