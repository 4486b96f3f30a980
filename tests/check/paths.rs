//! The paths that runs take: in traces, against a derived model, in the report and in `cargo specula paths`.

use std::fs;

use serde_json::{Value, json};
use specula_check::{Selection, Subject};
use specula_engine::matching::Matcher;
use specula_trace::{Branch, Trace};

use crate::project::{Project, problem};

const METER: &str = "
#[specula::state]
#[derive(Default)]
pub struct Meter { level: u8 }

fn halved(amount: u8) -> Option<u8> {
    if amount == 3 { None } else { Some(amount / 2) }
}

impl Meter {
    #[specula::action(amount in 0..5)]
    pub fn fill(&mut self, amount: u8) -> Option<u8> {
        let Some(rest) = amount.checked_sub(1) else { return None };
        let half = halved(amount)?;
        match self.level + half {
            0 => {}
            level if level < 4 => self.level = level,
            _ => if rest == 1 { return None } else { return None },
        }
        Some(self.level)
    }

    #[specula::action]
    pub fn drain(&mut self) {
        if self.level == 3 {
            self.level = 0; // full
        } else if self.level > 7 {
            self.level = 7; // never
        }
    }

    #[specula::invariant]
    fn is_low(&self) -> bool { self.level < 4 }
}
";

fn action<'r>(report: &'r Value, name: &str) -> &'r Value {
    let mut actions = report["models"][0]["actions"].as_array().unwrap().iter();
    actions.find(|action| action["name"] == name).unwrap_or_else(|| panic!("no {name} in {report:#}"))
}

fn untaken(report: &Value) -> Vec<&str> {
    let lines = report["not_covered"].as_array().unwrap().iter().filter_map(Value::as_str);
    lines.filter(|line| line.starts_with("paths of") || line.starts_with("code that")).collect()
}

/// Drops, turns round or adds each branch of each event in turn. Gives the number of lies.
fn reject_false_paths(project: &Project) -> usize {
    let selection =
        Selection { manifest_path: Some(project.root.join("Cargo.toml")), ..Selection::default() };
    let opened = specula_check::Project::open(selection).unwrap();
    let package = opened.packages().unwrap().remove(0);
    let index = package.index(&[]).unwrap();
    let subject = Subject::discover(&package, &index).unwrap().remove(0);
    let loaded =
        subject.load_derived(&package, subject.derive_all(&package, &index).unwrap().remove(0)).unwrap();
    let mut matcher = Matcher::new(&loaded.model, Vec::new()).unwrap();
    subject.expect_paths(&index, &loaded, &mut matcher);

    let stored = specula_check::traces::stored(&package).unwrap();
    let traces: Vec<_> = stored
        .iter()
        .take(4)
        .map(|file| Trace::from_ndjson(&fs::read_to_string(file).unwrap()).unwrap())
        .collect();
    let mut lies = 0;
    for trace in &traces {
        assert!(matcher.validate(trace).rejection.is_none());
        for (at, event) in trace.events.iter().enumerate() {
            let alike =
                traces.iter().flat_map(|trace| &trace.events).filter(|other| other.site == event.site);
            let mut paths: Vec<Vec<Branch>> = alike.map(|other| other.path.clone()).collect();
            for (position, branch) in event.path.iter().enumerate() {
                let [mut dropped, mut turned] = [event.path.clone(), event.path.clone()];
                dropped.remove(position);
                turned[position].answer = !branch.answer;
                paths.extend([dropped, turned]);
            }
            paths.extend(paths.clone().into_iter().map(|other| {
                let mut both = event.clone();
                other.into_iter().for_each(|branch| both.add_branch(branch));
                both.path
            }));
            paths.sort();
            paths.dedup();
            // An arm has no answer but yes, and `else if` notes no `no`.
            let says_nothing = |branch: &Branch| !branch.answer && !event.path.contains(branch);
            let is_lie = |path: &Vec<Branch>| {
                event.path.iter().any(|branch| !path.contains(branch))
                    || path.iter().any(|branch| !event.path.contains(branch) && !says_nothing(branch))
            };
            for path in paths.into_iter().filter(is_lie) {
                let mut lying = trace.clone();
                lying.events[at].path = path;
                let rejected = matcher.validate(&lying).rejection.and_then(|rejection| rejection.event);
                assert_eq!(rejected, Some(at), "{:?} for {event:?}", lying.events[at].path);
                lies += 1;
            }
        }
    }
    lies
}

#[test]
fn a_derived_model_knows_the_path_of_each_event() {
    let project = Project::library(METER);
    let [full, never] = ["// full", "// never"].map(|text| project.line_of("src/lib.rs", text));
    let report = project.check(0);
    assert_eq!(
        untaken(&report),
        [format!("code that no state of `Meter` leads to within the bounds: src/lib.rs:{never}")]
    );
    let drain = action(&report, "drain");
    assert_eq!(
        (&drain["fired"], &drain["rejected"], &drain["failed"]),
        (&json!(true), &json!(false), &json!(false))
    );
    assert!(drain["validated"].as_u64() > Some(10));
    let path = |number, line, is: bool| json!({"number": number, "location": {"file": "src/lib.rs", "line": line}, "taken": is, "reachable": is});
    assert_eq!(drain["paths"].as_array().unwrap()[..2], [path(1, full, true), path(2, never, false)]);
    project
        .specula(&["paths", "drain"])
        .says(&format!("path 1  src/lib.rs:{full}  taken\n"))
        .says(&format!("path 2  src/lib.rs:{never}  not reached by the search\n"));
    project
        .specula(&["trace", "show", "any_use_of_meter-0"])
        .exits(0)
        .says("        path 13:9 yes, 14:34 yes");
    assert!(reject_false_paths(&project) > 100);

    // With no runs of the driver, only this test ties the model to the code.
    project.write("specula/specula.toml", "runs = 0");
    let test = "#[test] fn fills() { let mut meter = Meter::default(); meter.fill(2); meter.drain(); }";
    project.write("src/lib.rs", &format!("{METER}{test}"));
    assert!(
        !project.specula(&["paths", "drain"]).stdout.contains("taken"),
        "the last check is of other code"
    );
    let report = project.check(0);
    let listed = untaken(&report).concat();
    assert!(listed.ends_with(&format!("; `drain` 1 (src/lib.rs:{full})")), "{listed}");
}

#[test]
fn a_written_model_has_the_paths_of_the_source() {
    let project = Project::example("lost-update-fixed");
    project.edit("src/lib.rs", "row.saves += 1;", "if row.saves > 50 {\n return; }\n row.saves += 1;");
    let (report, line) = (project.check(0), project.line_of("src/lib.rs", " return; }"));
    let name = &report["models"][0]["name"].as_str().unwrap();
    let step =
        report["models"][0]["actions"].as_array().unwrap().iter().find(|it| it["paths"][1].is_object());
    let step = step.unwrap()["name"].as_str().unwrap();
    assert_eq!(
        untaken(&report),
        [format!(
            "paths of `{name}` that no run of the code took, as `cargo specula paths` numbers them: `{step}` 1 (src/lib.rs:{line})"
        )]
    );
    project.specula(&["paths", step]).exits(0).says(&format!(
        "  path 1  src/lib.rs:{line}  not taken\n    requires  `row.saves > 50`\n  path 2  src/lib.rs:{}  taken\n",
        line - 1
    ));
    project.specula(&["paths", step, "--derived"]).exits(0).says("ensures");
}

/// The written part is wrong for amounts that only a test passes.
#[test]
fn hidden_state_excuses_only_a_test_that_could_have_set_it() {
    let source = "
        pub struct Bonus(u8);
        #[specula::state]
        pub struct Card { points: u8, bonus: Bonus }
        fn capped(amount: u8) -> u8 { amount.min(5) }
        impl Card {
            pub fn new() -> Card { Card { points: 0, bonus: Bonus(0) } }
            pub fn promote(&mut self) { self.bonus.0 = 1 }
            #[specula::action(amount in 0..2)]
            pub fn earn(&mut self, amount: u8) { self.points = capped(amount) + self.bonus.0; self.bonus.0 = 0 }
            #[specula::action(amount in 0..2)]
            pub fn set(&mut self, amount: u8) { self.points = capped(amount) }
            #[specula::invariant]
            fn is_modest(&self) -> bool { self.points < 20 }
        }
        #[test] fn only_steps() { let mut card = Card::new(); card.earn(9); assert_eq!(card.points, 5); }
        #[test] fn beside_the_point() { let mut card = Card::new(); card.promote(); card.set(9); }
        #[test] fn promoted() { let mut card = Card::new(); card.promote(); card.earn(1); }
    ";
    let project = Project::library(source);
    project.write("specula/card/Parts.tla", "---- MODULE Parts ----\nCapped(amount) == amount\n====\n");
    project.write("specula/card/model.toml", "[written]\ncapped = { operator = \"Capped\" }");
    let report = project.check(3);
    problem(&report, "stale-part");
    let rejected = report["problems"].as_array().unwrap().iter().filter(|it| it["code"] == "trace-rejected");
    let rejected: Vec<_> = rejected.map(|it| it["labels"][0]["message"].as_str().unwrap()).collect();
    assert_eq!(
        rejected,
        [
            "event 1 of test `only_steps`: earn(amount = 9)",
            "event 1 of test `beside_the_point`: set(amount = 9)"
        ]
    );
    assert!(
        report["not_covered"].to_string().contains("\"test `promoted`: followed only in part"),
        "{report:#}"
    );
    assert_eq!(action(&report, "set")["rejected"], true);
}
