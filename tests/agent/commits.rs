//! `run --since` over a series of commits, and the agent calls that each costs.

use crate::project::Project;

/// It mends `Faded` and takes the hash from its task, or declines to annotate.
const AGENT: &str = r#"cp "$SPECULA_PROMPT_FILE" "$home/target/prompt.md"
case "$task" in
*annotate*) printf '[[dropped]]\nname = "count"\nreason = "It is only a statistic."\n' > .specula/answer.toml;;
*) hash=$(sed -n 's/.*part for it has `hash = "\([0-9a-f]*\)".*/\1/p' .specula/task.md)
   sed "/^faded/s/hash = \"[0-9a-f]*\"/hash = \"$hash\"/" specula/meter/model.toml > edited && mv edited specula/meter/model.toml
   if grep -q "last answer was not accepted" .specula/task.md; then
       sed 's/(load \* 3) \\div 4/load \\div 2/' specula/meter/Fading.tla > edited && mv edited specula/meter/Fading.tla
   fi;;
esac
"#;

#[test]
fn only_a_stale_part_or_new_concurrent_code_wakes_the_agent() {
    let project = Project::example("rate-meter");
    project.use_command(AGENT, "");
    let surcharge = "fn surcharge(cost: u8) -> u8 {\n    f32::from(cost).round() as u8\n}\n\nfn faded(";
    project.edit("src/lib.rs", "fn faded(", surcharge).edit("src/lib.rs", "+= cost", "+= surcharge(cost)");
    project.edit("specula/meter/Fading.tla", "====", "Surcharge(cost) == cost\n====");
    project.edit(
        "specula/meter/model.toml",
        "[written]\n",
        "[written]\nsurcharge = { operator = \"Surcharge\" }\n",
    );
    let asked =
        project.check(3)["problems"][0]["help"].as_str().unwrap().split('`').nth(1).unwrap().to_owned();
    project.edit("specula/meter/model.toml", "\"Surcharge\"", &format!("\"Surcharge\", {asked}"));
    project.commit("Add the meter");
    let calls_for = |subject: &str| {
        project.commit(subject);
        let outcome =
            project.specula(&["run", "--since", "HEAD~", "--apply", "--format", "json"]).exits(0).json();
        let calls = project.take_calls();
        assert_eq!(outcome["total"]["calls"], calls.len());
        assert!(outcome["spend"]["analyse"].is_null(), "{outcome:#}");
        assert_eq!(project.git(&["status", "--porcelain"]).is_empty(), outcome["has_changes"] == false);
        (calls, project.git(&["diff", "--name-only"]))
    };
    let nothing = (Vec::new(), String::new());

    project.write("README.md", "A meter.\n");
    assert_eq!(calls_for("Add a README"), nothing);
    project.edit("src/lib.rs", "    (f32::from(load)", "    // A quarter fades.\n    (f32::from(load)");
    project.edit("src/lib.rs", "if fits {", "if fits && cost > 0 {");
    assert_eq!(calls_for("Change a derived action, and a comment in a written part"), nothing);

    // The agent first tries a new hash alone.
    project.edit("src/lib.rs", "0.75", "0.5");
    let (calls, changed) = calls_for("Fade faster");
    assert_eq!(calls, ["# Task 1 (model): bring the written part for `faded` up to date"; 2]);
    assert_eq!(changed, "specula/meter/Fading.tla\nspecula/meter/model.toml\n");
    let prompt = project.read("target/prompt.md");
    assert!(
        prompt.contains("+    (f32::from(load) * 0.5)") && prompt.contains("error[trace-rejected]"),
        "{prompt}"
    );
    assert!(!prompt.contains("`surcharge`"), "{prompt}");
    assert_eq!(calls_for("Take the agent's patch"), nothing);

    let count = "pub fn count(all: &std::sync::Mutex<u8>) {\n    *all.lock().unwrap() += 1;\n}\n\nfn faded(";
    project.edit("src/lib.rs", "fn faded(", count);
    assert_eq!(
        calls_for("Count under a lock").0,
        ["# Task 1 (instrument): annotate changed concurrent code"]
    );
    project.edit(
        "src/lib.rs",
        "pub fn count(",
        "pub fn version() -> u8 {\n    1\n}\n\n/// Adds one.\npub fn count(",
    );
    assert_eq!(calls_for("Add a plain function beside it"), nothing);
}
