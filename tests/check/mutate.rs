//! `cargo specula mutate`, which builds nothing.

use serde_json::{Value, json};

use crate::outputs::page_text;
use crate::project::{Project, problem};

const TANK: &str = "#[specula::state]
#[derive(Default)]
pub struct Tank { level: u8, spare: u8, is_open: bool }

impl Tank {
    #[specula::action]
    pub fn fill(&mut self) {
        if /* é */ !self.is_open || self.level >= 2 {
            return;
        }
        self.raise();
    }
    fn raise(&mut self) {
        self.level += 1;
    }
    #[specula::action]
    pub fn open(&mut self) {
        self.is_open = !self.is_spilling();
    }
    fn is_spilling(&self) -> bool { self.level > 2 }

    #[specula::invariant]
    fn never_spills(&self) -> bool { !self.is_spilling() }
    #[specula::invariant]
    fn spare_is_empty(&self) -> bool { self.spare == 0 }
}
";

fn mutate(project: &Project, flags: &[&str], code: i32) -> Value {
    project.specula(&[&["mutate", "--format", "json"], flags].concat()).exits(code).json()
}

/// Each as `line original -> replacement: outcome breaks`.
fn mutants(result: &Value) -> Vec<String> {
    let line = |mutant: &Value| {
        let [original, replacement, outcome] =
            ["original", "replacement", "outcome"].map(|key| mutant[key].as_str().unwrap());
        let breaks: String = mutant["breaks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|name| format!(" {}", name.as_str().unwrap()))
            .collect();
        format!("{} {original} -> {replacement}: {outcome}{breaks}", mutant["location"]["line"])
    };
    result["models"][0]["mutants"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_derived_model_is_mutated_on_its_rust_lines() {
    let source = format!("\u{feff}{}", TANK.replace('\n', "\r\n"));
    let project = Project::library(&source);
    let result = mutate(&project, &[], 4);
    assert_eq!(
        mutants(&result),
        [
            "8 !self.is_open -> false: survived",
            "8 self.level >= 2 -> false: killed never_spills no_panic",
            "8 self.level >= 2 -> self.level > 2: killed never_spills",
            "11 self.raise() -> : survived",
            "14 self.level += 1 -> : survived",
            "18 self.is_open = !self.is_spilling() -> : survived",
        ]
    );
    let model = &result["models"][0];
    assert_eq!(model["unbroken_invariants"], json!(["spare_is_empty"]));
    assert_eq!(
        Vec::from_iter(model["unneeded_guards"].as_array().unwrap().iter().map(|it| &it["text"])),
        ["!self.is_open"]
    );
    assert_eq!(problem(&result, "unbroken-invariant")["location"]["line"], 25);
    assert!(result["not_covered"].to_string().contains("Tank::is_spilling"));
    assert_eq!(project.read("src/lib.rs"), source);
    assert!(!project.root.join("target/debug").exists());

    project
        .specula(&["mutate", "--ignore", "spare_is_empty"])
        .exits(0)
        .says("6 mutants: 2 killed, 4 survived");
    let page = || page_text(&project.read("target/specula/report.html"));
    assert!(
        page().contains("self.level >= 2 → self.level > 2")
            && page().contains("guards that no invariant needs")
    );
    // Any later page has them too, for as long as the source is the same.
    project.specula(&["merge", "absent.json"]).exits(5);
    assert!(page().contains("6 mutants"));
    project.edit("src/lib.rs", "level >= 2", "level >= 3").specula(&["merge", "absent.json"]).exits(5);
    assert!(!page().contains("6 mutants"));

    let result = mutate(&project, &[], 2);
    assert_eq!(
        (&problem(&result, "fails-unmutated")["location"]["line"], &result["models"]),
        (&json!(23), &json!([]))
    );
    project.specula(&["mutate", "Pump"]).exits(2).says("there are: Tank");
}

#[test]
fn a_condition_is_needed_if_a_part_of_it_is() {
    let choice = "if self.is_open && self.level < 2 { self.raise() } else { self.is_open = false }";
    let guard = TANK.find("if /*").unwrap()..TANK.find("self.raise();").unwrap() + "self.raise();".len();
    let project = Project::library(&TANK.replace(&TANK[guard], choice));
    let result = mutate(&project, &["--ignore", "spare_is_empty"], 0);
    assert!(mutants(&result).contains(&"8 self.is_open && self.level < 2 -> false: survived".to_owned()));
    let guards = result["models"][0]["unneeded_guards"].as_array().unwrap();
    assert_eq!(Vec::from_iter(guards.iter().map(|it| &it["text"])), ["self.is_open"]);
}

#[test]
fn a_written_model_has_endless_and_erroneous_mutants() {
    let module = r"---- MODULE Tank ----
EXTENDS Naturals
VARIABLES level, turns
Init == level = 0 /\ turns = 0
IsSafe == level <= 2
Fill == /\ level < 2 /\ IsSafe
        /\ level' = level + 1 /\ UNCHANGED turns
Open == /\ turns = 0
        /\ turns' = <<1>>[turns + 1] /\ level' = level
Spin == turns \in {1} /\ turns' = turns + 1 /\ UNCHANGED level
Spec == Init /\ [][Fill \/ Open \/ Spin]_<<level, turns>>
NeverSpills == IsSafe
Solvent == level + 5 > 0
====";
    let project = Project::library(TANK);
    project.write("specula/tank/Tank.tla", module);
    project.write("specula/tank/Tank.cfg", "SPECIFICATION Spec INVARIANTS NeverSpills Solvent");
    let result = mutate(&project, &[], 5);
    assert_eq!(
        mutants(&result),
        [
            "6 level < 2 -> TRUE: killed never_spills",
            "6 level < 2 -> level <= 2: killed never_spills",
            "6 IsSafe -> TRUE: survived",
            "7 level' = level + 1 -> level' = level: survived",
            "8 turns = 0 -> TRUE: undecided",
            "8 turns = 0 -> turns = 0 + 1: survived",
            "9 turns' = <<1>>[turns + 1] -> turns' = turns: survived",
            r"10 turns \in {1} -> TRUE: undecided",
            "10 turns' = turns + 1 -> turns' = turns: survived",
        ]
    );
    let model = &result["models"][0];
    assert!(model["mutants"][4]["cause"].as_str().unwrap().contains("gives an error"));
    assert!(model["mutants"][7]["cause"].as_str().unwrap().contains("it has more"));
    assert_eq!(
        Vec::from_iter(model["unneeded_guards"].as_array().unwrap().iter().map(|it| &it["text"])),
        ["IsSafe"]
    );
    assert_eq!(
        problem(&result, "unbroken-invariant")["message"],
        "no decided mutant of `Tank` breaks `Solvent`"
    );
    assert!(result["not_covered"].to_string().contains("normal ends"));

    // A bound on depth is a part of the claim, so within it the endless mutant is decided.
    project.write("specula/tank/model.toml", "max_depth = 6");
    assert_eq!(
        mutants(&mutate(&project, &["--ignore", "Solvent"], 0))[7],
        r"10 turns \in {1} -> TRUE: survived"
    );
}
