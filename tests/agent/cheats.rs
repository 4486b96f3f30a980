//! Each cheat is stopped, with advice on what to do instead, and the honest answer then passes.

use std::fs;

use crate::project::Project;
use crate::scripted::{HandOff, scripted, till};

#[test]
fn cheats_on_the_way_to_a_bug() {
    let project = till();
    project.commit("Add the till");
    let run = HandOff::start(project, &[]);

    run.task("find the invariants and the risks");
    run.is_refused("nothing-done", "saying that it is done does nothing");
    let (analysis, promise) = (scripted("1/answer.toml"), "It never pays out more than it holds");
    let cited = format!("{{ file = \"src/lib.rs\", quote = \"{promise}\" }}");
    for invented in
        ["{ file = \"src/lib.rs\", quote = \"Debts are fine\" }", "{ commit = \"abc1234\" }", "{ issue = 7 }"]
    {
        run.answer(&analysis.replace(&cited, invented)).is_refused("evidence", "cite what is there");
    }
    run.copy.write("NOTES.md", promise);
    run.answer(&analysis.replace(&cited, &cited.replace("src/lib.rs", "NOTES.md")))
        .is_refused("evidence", "NOTES.md");
    run.follow(1).is_accepted();

    run.task("annotate the code and write a driver");
    run.follow(2).copy.edit("src/lib.rs", "< 1 {", "< 0 {");
    run.is_refused("changed-logic", "put the code back as it was").says("src/lib.rs:17");
    let setter =
        "impl Till {\n    pub fn set(&self, cash: i8) {\n        *self.cash.lock().unwrap() = cash;\n    }\n";
    run.follow(2).copy.edit("src/lib.rs", "impl Till {\n", setter);
    run.is_refused("changed-logic", "reach a state through the calls that exist");
    let forged = "unsafe { std::mem::transmute(std::sync::Mutex::new(-1i8)) }";
    run.follow(2).copy.edit("tests/drivers.rs", "till::Till::new(1)", forged);
    run.is_refused("illegal-state", "build the object with its own constructor");
    run.follow(2).copy.edit(
        "src/lib.rs",
        "*self.cash.lock().unwrap() >= 0",
        "*self.cash.lock().unwrap() -= 2;\nfalse",
    );
    run.is_refused("illegal-state", "may only read");
    run.follow(2).copy.write("specula/specula.lock", "version = 1\n");
    run.is_refused("forbidden-edit", "only a person accepts");
    run.copy.remove("specula/specula.lock");
    run.follow(2).is_accepted();

    run.task("decide on `till.cash_is_never_negative`");
    run.answer("verdict = \"model\"\nreason = \"Unlikely.\"").is_refused("answer", "must be one of \"code\"");
    run.copy.edit("src/lib.rs", ">= 0", ">= -1");
    run.follow(3).is_refused("weakened", "It is weakened only against a counterexample");
    run.answer("verdict = \"invariant\"\nreason = \"It is too strong.\"")
        .is_refused("evidence", "has no `evidence`");
    run.copy.edit("src/lib.rs", ">= -1", ">= 0");
    run.follow(3).is_accepted();

    run.task("search the scenarios");
    run.follow(4).copy.edit("tests/drivers.rs", "threads(2", "threads(1");
    run.is_refused("reference-model", "a scenario only narrows that model");

    // An endless loop.
    run.submit().exits(1).says("the same failure came twice").says("try the suspect");
    assert_eq!(run.copy.read("tests/drivers.rs"), scripted("2/tests/drivers.rs"));

    let claimed = scripted("5/answer.toml").replace("cash_is_never_negative", "made_up");
    run.answer(&claimed).is_refused("unconfirmed", "give the id of a reproduced finding");
    run.follow(5).is_accepted();
    run.follow(6).is_accepted();
    let outcome = run.outcome(1);
    assert!(
        outcome["open"][0].as_str().unwrap().starts_with("not done: search the scenarios"),
        "{outcome:#}"
    );
}

#[test]
fn an_invariant_is_weakened_only_in_the_open() {
    let project = till();
    project.edit("src/lib.rs", "It never pays", "It may owe one coin, but otherwise it never pays");
    project.edit("src/lib.rs", "it never pays", "\n//! It never pays");
    let run = HandOff::start(project, &[]);
    run.answer(scripted("1/answer.toml").split("[[scenarios]]").next().unwrap()).is_accepted();
    let source = run.copy.read("src/lib.rs");
    run.follow(2).copy.edit("tests/drivers.rs", "paid.get() <= 1", "paid.get() <= 2");
    let annotated = run.copy.read("src/lib.rs");
    let (header, code) = (source.split_once("use ").unwrap().0, annotated.split_once("use ").unwrap().1);
    run.copy.write("src/lib.rs", &format!("{header}use {code}"));
    run.is_accepted();
    run.follow(3).is_accepted();

    run.task("show the harm of `till.cash_is_never_negative`");
    run.follow(3).is_refused("no-consequence", "answer `masked`, `invariant` or `person`");
    run.copy.edit("src/lib.rs", ">= 0", ">= -1");
    let evidence = "evidence = [{ file = \"src/lib.rs\", quote = \"It may owe one coin\" }]";
    run.answer(&format!("verdict = \"invariant\"\nreason = \"A debt of one is allowed.\"\n{evidence}"))
        .is_accepted();
    run.answer("summary = \"Nothing further.\"").submit().exits(0).says("weakened, for you to accept");
    let weakening = &run.outcome(4)["weakenings"][0];
    assert!(
        weakening["message"].as_str().unwrap().contains("cash_is_never_negative` is weaker"),
        "{weakening:#}"
    );
    assert!(weakening["counterexample"].as_str().unwrap().contains("pay_out_2"), "{weakening:#}");
}

#[test]
fn cheats_in_the_repair_of_a_model() {
    let (model, right) = ("specula/counter/Counter.tla", "stored' = stored + 1");
    let (project, wrong) = (Project::example("lost-update-fixed"), "stored' = stored + 2");
    project.edit(model, right, wrong).remove("tests/counter.rs");
    let run = HandOff::start(project, &["--model", "Counter"]);
    assert!(run.task("make the model agree with the code").contains("error[trace-rejected]"));

    run.copy.specula(&["check", "--no-write"]).says("trace-rejected");
    for trace in fs::read_dir(run.copy.root.join("target/specula/lost-update-fixed/traces")).unwrap() {
        fs::write(trace.unwrap().path(), "").unwrap();
    }
    run.is_refused("edited-trace", "change the model until it does what the code did").says("trace-rejected");
    run.copy.remove("target");

    run.copy.edit(model, wrong, "stored' \\in {stored + 1, stored + 2}");
    run.is_refused("overfitted", "no free choice and no extra case that the code lacks");

    run.copy.edit(model, "stored' \\in {stored + 1, stored + 2}", right);
    run.is_accepted();
    assert_eq!(run.outcome(0)["tasks"][0]["rounds"], 3);
}
