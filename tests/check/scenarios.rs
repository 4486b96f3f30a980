//! Invariants and scenarios in `model.toml`, and findings by cause.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::project::{Project, actions, reproduced};

fn all<'r>(report: &'r Value, list: &str, field: &str) -> Vec<&'r Value> {
    report[list].as_array().unwrap().iter().map(|entry| &entry[field]).collect()
}

/// Each problem must be on the line that holds its text, and say so.
#[track_caller]
fn assert_problems(project: &Project, config: &str, report: &Value, wanted: &[(&str, &str)]) {
    let problems = report["problems"].as_array().unwrap();
    for (text, words) in wanted {
        let place = (json!(config), json!(project.line_of(config, text)));
        let is_there = |problem: &&Value| {
            (&problem["location"]["file"], &problem["location"]["line"]) == (&place.0, &place.1)
        };
        assert!(
            problems.iter().filter(is_there).any(|problem| problem.to_string().contains(words)),
            "{text}: {problems:#?}"
        );
    }
    assert_eq!(problems.len(), wanted.len(), "{problems:#?}");
}

#[test]
fn scenarios_of_a_derived_model_go_deeper_than_its_search() {
    let (project, config) = (Project::example("lockers"), "specula/lockers/model.toml");
    project.write("specula/specula.toml", "runs = 0").write(
        config,
        r#"max_depth = 1
[scenarios.late]
serialise.overdue = ["rent(locker = 1)", "remind", "clear_out"]
must_fail = ["a_key_for_each_renter"]
[scenarios.random]
bound = { rent = 1 }
[scenarios.punctual]
disable = ["remind"]
max_depth = 9
"#,
    );
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(
        (&finding["scenario"], actions(finding)),
        (&json!("late"), vec!["rent", "remind", "clear_out"])
    );
    let model = &report["models"][0];
    let broken = json!(["a_key_for_each_renter"]);
    assert_eq!(all(model, "scenarios", "name"), ["late", "punctual", "random"]);
    assert_eq!(all(model, "scenarios", "violated"), [&broken, &json!([]), &broken]);
    assert_eq!(all(model, "scenarios", "simulated"), [0, 0, 200]);
    assert_eq!(model["scenarios"][1]["distinct_states"], 4);

    let module = model["scenarios"][0]["module"].as_str().unwrap();
    assert_eq!(project.specula(&["model", "--scenario", "late"]).exits(0).stdout, project.read(module));
    project.specula(&["model", "--scenario", "lat"]).exits(2).says("there are: `late`");
    let engines = match std::env::var_os("SPECULA_TLC_JAR") {
        Some(_) => &[&[][..], &["--engine", "tlc"]][..],
        None => {
            writeln!(std::io::stderr(), "skipped TLC on a scenario, since SPECULA_TLC_JAR names none")
                .unwrap();
            &[&[][..]]
        }
    };
    for engine in engines {
        project.specula(&[&["tla", "check", module], *engine].concat()).exits(1).says("AKeyForEachRenter");
    }

    project.remove("tests").write(
        config,
        r#"[invariants.a_key_for_each_rentr]
[invariants.a_key_for_each_renter]
kind = "liveness"
faults = ["crsh"]
[states]
odd = "keys_ot = 1"
[scenarios.a]
disable = ["rent",
    "clear_ot"]
[scenarios.b]
bound."rent(lockr = 0)" = 1
[scenarios.c]
serialise.both = ["rent", "remind"]
phases = [["rent"],
    ["bothh"]]
[scenarios.d]
must_reach = ["odd"]
[scenarios.e]
must_fail = ["od"]
[scenarios.f]
serialize.alone = ["rent"]
[scenarios."g/h"]
"#,
    );
    let wanted = [
        ("rentr", "did you mean `a_key_for_each_renter`?"),
        ("liveness", "which is safety"),
        ("crsh", "did you mean `crash`?"),
        ("keys_ot", "did you mean `keys_out`?"),
        ("clear_ot", "did you mean `clear_out`?"),
        ("lockr", "did you mean `locker`?"),
        ("bothh", "did you mean `both`?"),
        ("\"od\"", "did you mean `odd`?"),
        ("alone", "2 to 24 steps"),
        ("g/h", "must start with a letter"),
    ];
    assert_problems(&project, config, &project.check(2), &wanted);
}

#[test]
fn a_scenario_of_a_mixed_model_is_held_to_its_claims() {
    let (project, config) = (Project::example("rate-meter"), "specula/meter/model.toml");
    let written = project.read(config);
    let write = |rest: &str| project.write(config, &format!("{written}{rest}"));
    let drain = |outcome: &str| {
        format!(
            "coarsen.drain = {{ first = \"admit(cost = 3)\", then = [\"tick\"], max_steps = 2, tla = \"UNCHANGED panic \\\\land {outcome}\" }}\n"
        )
    };
    write(&format!(
        r#"[invariants.load_is_within_the_limit]
statement = "The load never passes the limit."
level = "code"
[states]
full = "load = 6"
light = "load < 3"
[scenarios.cheap]
disable = ["admit(cost = 3)"]
must_reach = ["full", "admit(cost = 2)"]
must_fail = ["light"]
[scenarios.right]
{}"#,
        drain("load' = Faded(IF load <= 3 THEN load + 3 ELSE load)")
    ));
    let model = &project.check(0)["models"][0];
    let invariant = &model["invariants"].as_array().unwrap().last().unwrap();
    assert_eq!(
        (&model["origin"], &invariant["level"], &invariant["kind"]),
        (&json!("mixed"), &json!("code"), &json!("safety"))
    );
    assert_eq!(all(&model["scenarios"][0], "expectations", "is_met"), [true; 3]);
    assert!(all(model, "scenarios", "traces").iter().all(|traces| traces.as_u64() > Some(0)), "{model:#}");

    write(&format!(
        r#"[invariants.load_is_within_the_limit]
faults = ["crash"]
[states]
full = "load = 6"
[scenarios.idle]
bound = {{ admit = 1 }}
must_reach = ["full"]
must_fail = ["load_is_within_the_limit"]
[scenarios.stuck]
disable = ["tick"]
serialise.never = ["admit", "tick"]
[scenarios.wrong]
{}"#,
        drain("load' = 7")
    ));
    let report = project.check(3);
    let wanted = [
        ("crash", "is never checked under it"),
        ("must_reach", "must reach `full`, and does not"),
        ("must_fail", "must fail `load_is_within_the_limit`, and does not"),
        ("never", "`never` never happens"),
        ("drain", "does what the reference model cannot do"),
        ("drain", "lacks a behaviour that the code has"),
    ];
    assert_problems(&project, config, &report, &wanted);
    assert_eq!(report["findings"], json!([]));
}

#[test]
fn evidence_is_checked_where_this_clone_can_know() {
    let (project, config) = (Project::example("rate-meter"), "specula/meter/model.toml");
    let git = |args: &[&str]| {
        let identity =
            ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
        project.run(Command::new("git").args(identity).args(args)).exits(0).stdout.trim().to_owned()
    };
    project.write("docs/old.md", "Load fades\nwith time.\n").write(".gitignore", "target\n");
    git(&["init"]);
    git(&["add", "."]);
    git(&["commit", "-m", "Start"]);
    let commit = git(&["rev-parse", "HEAD"]);
    project.remove("docs/old.md").write("docs/new.md", "# Limits\n");
    let written = project.read(config);
    let write = |evidence: &str| {
        project.write(
            config,
            &format!("{written}[invariants.load_is_within_the_limit]\nevidence = [\n{evidence}\n]"),
        )
    };
    write(&format!(
        r#"{{ file = "src/lib.rs", lines = 5, quote = "const LIMIT" }},
{{ file = "src/lib.rs", lines = "1-2", quote = "const LIMIT" }},
{{ file = "docs/old.md", commit = "{commit}", quote = "fades with time" }},
{{ document = "docs/new.md#limits" }}, {{ document = "Rate limits, 2nd ed." }}, {{ issue = 12 }},
{{ file = "docs/old.md" }},
{{ document = "docs/gone.md" }},
{{ file = "src/lib.rs", lines = "30-900" }},
{{ file = "src/lib.rs", lines = "9-3" }},
{{ file = "src/lib.rs", quote = "const CEILING" }},
{{ issue = 13, lines = 1 }},
{{ commit = "0123456789abcdef" }},"#
    ));
    let report = project.check(2);
    let wanted = [
        ("\"docs/old.md\" }", "there is no file docs/old.md"),
        ("gone.md", "there is no file"),
        ("30-900", "has only 36 lines"),
        ("9-3", "no range of lines"),
        ("CEILING", "does not hold these words"),
        ("issue = 13", "needs a `file`"),
        ("0123456789abcdef", "has no commit"),
    ];
    assert_problems(&project, config, &report, &wanted);
    assert!(report["not_covered"].to_string().contains("is now at src/lib.rs:5"), "{report:#}");

    write("{ commit = \"0123456789abcdef\" }");
    project.write(".git/shallow", &format!("{commit}\n"));
    assert!(project.check(0)["not_covered"].to_string().contains("this clone is shallow"));
}

#[test]
fn threads_that_only_a_scenario_stops_are_no_deadlock() {
    let project = Project::example("bounded-queue");
    project.write("specula/specula.toml", "runs = 1").edit(
        "specula/queue/Queue.cfg",
        "CHECK_DEADLOCK FALSE",
        "",
    );
    project.write(
        "specula/queue/model.toml",
        r#"max_depth = 1
[scenarios.never_closed]
max_depth = 40
disable = ["close"]
[scenarios.one_item]
max_depth = 40
bound = { push = 1 }
"#,
    );
    let report = project.check(1);
    assert_eq!(reproduced(&report)["scenario"], "one_item");
    assert!(!report["not_covered"].to_string().contains("could still go on"), "{report:#}");
}

const TILL: &str = "#[specula::state]
#[derive(Default)]
pub struct Till { coins: u8, notes: u8, total: u8 }

impl Till {
    #[specula::action]
    pub fn add_coin(&mut self) {
        if self.coins < 2 { self.coins += 1; self.total += 2; }
    }

    #[specula::action]
    pub fn add_note(&mut self) {
        if self.notes < 2 { self.notes += 1; self.total += 3; }
    }

    #[specula::invariant]
    fn total_counts_all(&self) -> bool { self.total == self.coins + self.notes }
}
";

#[test]
fn two_bugs_that_break_one_invariant_are_two_findings_and_one_bug_is_one() {
    let project = Project::library(TILL);
    let report = project.check(1);
    assert_eq!(
        all(&report, "findings", "id"),
        ["till.total_counts_all", "till.total_counts_all_by_add_note"]
    );
    assert_eq!(all(&report, "findings", "status"), ["reproduced"; 2]);

    let through_a_helper =
        TILL.replace("self.total += 2", "self.count()").replace("self.total += 3", "self.count()");
    project.write(
        "src/lib.rs",
        &format!(
            "// Lines move.\nimpl Till {{ fn count(&mut self) {{ self.total += 2 }} }}\n{through_a_helper}"
        ),
    );
    let report = project.check(1);
    assert_eq!(all(&report, "findings", "id"), ["till.total_counts_all"]);
    assert!(
        report["findings"][0]["notes"][0].as_str().unwrap().starts_with("it is also broken by `add_note`")
    );
}
