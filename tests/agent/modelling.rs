//! Repair, split and merge.

use crate::project::Project;
use crate::scripted::HandOff;

const FADED: &str = "(f32::from(load) * 0.75).floor() as u8";
const BY_CASES: &str = "if load > 3 {
        (f32::from(load) * 0.5).floor() as u8
    } else if load > 1 {
        (f32::from(load) * 0.75).floor() as u8
    } else {
        f32::from(load).sqrt() as u8
    }";

/// A run at the first case of `faded`, and that function's hash.
fn split() -> (HandOff, String) {
    let project = Project::example("rate-meter");
    project.edit("src/lib.rs", FADED, BY_CASES).remove("specula");
    let run = HandOff::start(project, &["--model", "Meter"]);
    let task = run.task("model `faded`");
    assert!(task.contains("requires load > 3; HOLE"), "{task}");
    let hash = task.split("`hash = \"").nth(1).unwrap()[..16].to_owned();
    (run, hash)
}

fn write(run: &HandOff, hash: &str, name: &str, when: &str, result: &str) {
    let module = format!(
        "---- MODULE {name} ----\nEXTENDS Naturals\nIs{name}(x) == {when}\nOf{name}(x) == {result}\n====\n"
    );
    let entry =
        format!("[written]\nfaded = {{ operator = \"Of{name}\", when = \"Is{name}\", hash = \"{hash}\" }}\n");
    run.copy.write(&format!("specula/meter/{name}.tla"), &module).write("specula/meter/model.toml", &entry);
}

fn fail_twice(run: &HandOff) {
    run.submit().exits(1).says("not accepted");
    run.submit().exits(1).says("the same failure came twice");
}

#[test]
fn a_function_that_fails_is_split_and_its_cases_are_merged() {
    let (run, hash) = split();
    for round in 0..6 {
        let ran = run.answer(&format!("attempt_{round} = true")).submit().exits(1);
        ran.says(if round < 5 { "not accepted" } else { "5 rounds of repair did not do it" });
    }
    run.task("where `load > 3` holds");
    write(&run, &hash, "High", "x > 3", "x - 1");
    run.submit().exits(1).says("not accepted");
    write(&run, &hash, "High", "x > 3", "x \\div 2");
    run.is_accepted();

    run.task("where `load > 3` does not hold");
    fail_twice(&run);
    run.task("where `load > 3` does not hold, and `load > 1` holds");
    // Right as far as it goes, but it leaves out 3.
    write(&run, &hash, "Middle", "x = 2", "1");
    run.is_accepted();
    write(&run, &hash, "Low", "x <= 1", "x");
    run.is_accepted();

    assert!(run.task("merge the cases of `faded`").contains("trace-rejected"));
    run.copy.edit("specula/meter/Middle.tla", "x = 2", "x \\in 2..3").edit(
        "specula/meter/Middle.tla",
        "== 1",
        "== x - 1",
    );
    run.copy.edit("specula/meter/model.toml", ", when = \"Merged_faded_applies\"", "");
    run.is_accepted();
    assert_eq!(run.outcome(0)["check"]["models"][0]["origin"], "mixed");
}

#[test]
fn cases_that_cover_the_function_are_merged_without_the_agent() {
    let (run, hash) = split();
    fail_twice(&run);
    write(&run, &hash, "High", "x > 3", "x \\div 2");
    run.is_accepted();
    run.is_refused("missing", "set `operator` and `when` to your two new operators");
    write(&run, &hash, "Low", "x <= 3", "IF x > 1 THEN x - 1 ELSE x");
    run.is_accepted();
    assert_eq!(run.outcome(0)["tasks"].as_array().unwrap().len(), 3);
}

#[test]
fn what_was_verified_is_kept_and_the_rest_is_a_named_hole() {
    let (run, hash) = split();
    fail_twice(&run);
    write(&run, &hash, "High", "x > 3", "x \\div 2");
    run.is_accepted();
    run.answer("give_up = \"I cannot take roots.\"").submit().exits(1).says("left open");

    let outcome = run.outcome(4);
    let open =
        "not done: model `faded` where `load > 3` does not hold: the agent gave up: I cannot take roots.";
    assert_eq!(outcome["open"], serde_json::json!([open]));
    assert_eq!(outcome["check"]["problems"][0]["code"], "hole");
    assert!(std::fs::read_to_string(outcome["patch"].as_str().unwrap()).unwrap().contains("+OfHigh(x)"));
}
