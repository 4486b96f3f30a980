//! The ratchet, through a history of pull requests.

use std::process::Command;

use serde_json::Value;

use crate::project::{Project, Ran, problem, repository};

const QUOTA: &str = "quota/src/lib.rs";
const QUOTA_LOCK: &str = "quota/specula/specula.lock";
const QUOTA_SOURCE: &str = "use std::collections::BTreeSet;

#[specula::state]
#[derive(Default)]
pub struct Quota {
    used: usize,
    holders: BTreeSet<u8>,
}

fn one_more(used: usize) -> usize {
    used + 1
}

impl Quota {
    #[specula::action(client in 0..4)]
    pub fn acquire(&mut self, client: u8) {
        if self.holders.insert(client) {
            self.used = one_more(self.used);
        }
    }

    fn limit(&self) -> usize {
        4
    }

    #[specula::invariant]
    fn used_counts_holders(&self) -> bool {
        self.used == self.holders.len()
    }

    #[specula::invariant]
    fn stays_within_limit(&self) -> bool {
        self.used <= self.limit()
    }
}
";

fn git(project: &Project, arguments: &[&str]) {
    let mut command = Command::new("git");
    command.args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]);
    project.run(command.args(arguments)).exits(0);
}

fn commit(project: &Project) {
    git(project, &["add", "--all"]);
    git(project, &["commit", "--quiet", "--message", "change"]);
}

fn put_under_git(project: &Project) {
    project.write(".gitignore", "target\n");
    git(project, &["init", "--quiet", "--initial-branch", "main"]);
    commit(project);
}

/// A derived model, a written one, and a crate with none.
fn workspace() -> Project {
    let (project, example) = (Project::empty(), repository().join("examples/lost-update-fixed"));
    let read = |file: &str| std::fs::read_to_string(example.join(file)).unwrap();
    let manifest = read("Cargo.toml").replace("[workspace]", "");
    for file in
        ["src/lib.rs", "tests/drivers.rs", "specula/counter/Counter.tla", "specula/counter/Counter.cfg"]
    {
        project.write(&format!("counter/{file}"), &read(file));
    }
    project
        .write("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"counter\", \"quota\", \"notes\"]\n")
        .write("counter/Cargo.toml", &manifest)
        .write("quota/Cargo.toml", &manifest.replace("lost-update-fixed", "quota"))
        .write(QUOTA, QUOTA_SOURCE)
        .write("notes/Cargo.toml", "[package]\nname = \"notes\"\nversion = \"0.1.0\"\nedition = \"2021\"\n")
        .write("notes/src/lib.rs", "pub const PAGES: u8 = 1;\n");
    project
}

fn check_since_main(project: &Project, more: &[&str]) -> Ran {
    project.specula(&[&["check", "--since", "main", "--no-write", "--format", "json"], more].concat())
}

/// Commits a change on a branch from `main`, and gives the report of its check, which must end with `code`.
#[track_caller]
fn pull_request<'p>(
    project: &'p Project,
    code: i32,
    change: impl FnOnce(&'p Project) -> &'p Project,
) -> Value {
    git(project, &["switch", "--quiet", "--force-create", "change", "main"]);
    commit(change(project));
    check_since_main(project, &[]).exits(code).json()
}

fn merge(project: &Project) {
    git(project, &["branch", "--force", "main", "change"]);
}

#[track_caller]
fn weakening(report: &Value) -> &str {
    problem(report, "weakened")["message"].as_str().unwrap()
}

fn all<'r>(report: &'r Value, list: &str, key: &str) -> Vec<&'r Value> {
    report[list].as_array().unwrap().iter().map(|item| &item[key]).collect()
}

#[test]
fn each_pull_request_of_a_history_gets_its_exit_code() {
    let project = &workspace();
    assert!(project.check(0)["not_covered"].to_string().contains("`cargo specula accept` writes one"));
    assert!(!project.root.join(QUOTA_LOCK).exists(), "a check writes no lock");
    put_under_git(project);
    project.specula(&["accept"]).exits(0).says("wrote quota/specula/specula.lock").says("`Quota`: 16 states");
    commit(project);

    let report = pull_request(project, 0, |it| it.edit(QUOTA, "fn one_more", "// A comment.\nfn one_more"));
    assert!(all(&report, "models", "cached").iter().all(|cached| **cached == true), "{report:#}");
    assert_eq!(all(&project.check(0), "models", "cached"), [true, true]);

    let report = pull_request(project, 0, |it| it.edit("notes/src/lib.rs", "= 1", "= 2"));
    assert_eq!(report["scope"]["skipped"], serde_json::json!(["lost-update-fixed", "quota"]));

    let report = pull_request(project, 1, |it| it.edit(QUOTA, "used + 1", "used.max(1)"));
    assert_eq!(all(&report, "findings", "property"), ["used_counts_holders"]);
    assert_eq!(all(&report, "findings", "is_new"), [true]);

    let counter = "counter/src/lib.rs";
    let report = pull_request(project, 3, |it| it.write(counter, &it.read(counter).replace("+= 1", "+= 2")));
    assert!(all(&report, "problems", "code").contains(&&"trace-rejected".into()), "{report:#}");

    let report =
        pull_request(project, 4, |it| it.edit(QUOTA, "#[specula::invariant]\n    fn stays", "pub fn stays"));
    assert_eq!(weakening(&report), "invariant `Quota::stays_within_limit` is gone");

    let report = pull_request(project, 4, |it| it.edit(QUOTA, "self.used == ", "self.used >= "));
    assert_eq!(weakening(&report), "invariant `Quota::used_counts_holders` is weaker than before");
    // Without `--since` the committed change is its own base, so this rewrites the lock. The base's source still counts.
    project.specula(&["accept"]).exits(0).says("updated quota/specula/specula.lock");
    commit(project);
    assert_eq!(weakening(&check_since_main(project, &[]).exits(4).json()), weakening(&report));

    let report = pull_request(project, 4, |it| it.edit(QUOTA, "        4\n", "        5\n"));
    assert_eq!(problem(&report, "weakened")["notes"][0], "only the new one allows: used = 5");

    let report = pull_request(project, 4, |it| it.remove(QUOTA_LOCK));
    assert_eq!(weakening(&report), "the lock quota/specula/specula.lock was deleted");

    // One guard is a weakening of a passing model, and a fix of a failing one.
    let guard = |_| project.edit(QUOTA, "if self.holders", "if self.used == 0 && self.holders");
    let report = pull_request(project, 4, guard);
    assert_eq!(weakening(&report), "the number of states of `Quota` fell from 16 to 5, below 50%");
    pull_request(project, 1, |it| it.edit(QUOTA, "        4\n", "        1\n"));
    merge(project);
    let report = pull_request(project, 1, |it| it.edit(QUOTA, "used + 1", "1 + used"));
    assert_eq!(all(&report, "findings", "is_new"), [false]);
    let report = pull_request(project, 0, guard);
    assert_eq!(all(&report, "models", "distinct_states"), [5]);
    project.specula(&["accept", "--since", "main"]).exits(0).says("16 -> 5 states");
    commit(project);
    merge(project);

    let equal = "let held = self.holders.len();\n        held <= self.used && self.used < held + 1";
    pull_request(project, 0, |it| it.edit(QUOTA, "self.used == self.holders.len()", equal));

    pull_request(project, 0, |it| {
        it.write("quota/src/ledger.rs", &it.read(QUOTA)).write(QUOTA, "mod ledger;\npub use ledger::Quota;\n")
    });

    for shard in ["1", "2"] {
        let report = check_since_main(project, &["--shard", &format!("{shard}/2")]).exits(0).stdout;
        project.write(&format!("target/shard-{shard}.json"), &report);
    }
    project.specula(&["merge", "target/shard-1.json"]).exits(5);
    project.specula(&["merge", "target/shard-1.json", "target/shard-2.json"]).exits(0);
}

#[test]
fn an_acceptance_covers_one_change() {
    let project = &Project::library(QUOTA_SOURCE);
    let limit = |from: u8, to: u8| {
        project.edit("src/lib.rs", &format!("        {from}\n"), &format!("        {to}\n"))
    };
    project.specula(&["accept"]).exits(0);
    limit(4, 5);
    assert!(weakening(&project.check(4)).contains("changed"), "outside git, the lock is the base");
    limit(5, 4);
    put_under_git(project);
    let lock = project.read("specula/specula.lock");

    let report = pull_request(project, 4, |_| limit(4, 5));
    let id = problem(&report, "weakened")["help"]
        .as_str()
        .unwrap()
        .split(' ')
        .find(|word| word.starts_with("quota_"))
        .unwrap();
    project.specula(&["accept", "--since", "main"]).exits(2).says("the lock was left alone");
    project.specula(&["accept", id, "--since", "main"]).exits(2).says("needs a reason");
    project.specula(&["accept", "other", "--since", "main", "--reason", "why"]).exits(2).says(id);
    assert_eq!(project.read("specula/specula.lock"), lock);
    let reason = "a \"fifth\"\nclient";
    project.specula(&["accept", id, "--since", "main", "--reason", reason]).exits(0).says("is weaker");
    commit(project);
    let report = check_since_main(project, &[]).exits(0).json();
    assert_eq!(
        (all(&report, "acceptances", "reason"), all(&report, "acceptances", "is_new")),
        (vec![&reason.into()], vec![&true.into()])
    );

    limit(5, 6);
    check_since_main(project, &[]).exits(4);
    project.specula(&["accept", "--reason", "and a sixth"]).exits(0);
    commit(project);
    check_since_main(project, &[]).exits(0);
    merge(project);
    assert_eq!(pull_request(project, 0, |_| limit(6, 4))["acceptances"], Value::Array(vec![]));
    merge(project);
    pull_request(project, 4, |_| limit(4, 5));
}

#[test]
fn an_accepted_finding_stays_visible_and_comes_back_if_it_changes() {
    let project = &Project::example("lockers");
    let test = || project.run(Command::new(env!("CARGO")).arg("test").arg("--tests"));
    let id = project.check(1)["findings"][0]["id"].as_str().unwrap().to_owned();
    project.specula(&["accept", "--reason", "all of it"]).exits(2).says("nothing is weakened");
    project.specula(&["accept", &id, "--reason", "keys are cheap"]).exits(0);
    project.edit("src/lib.rs", "impl Lockers", "\n\nimpl Lockers");
    let report = project.check(0);
    assert_eq!(all(&report, "findings", "status"), ["accepted"]);
    assert_eq!(all(&report, "acceptances", "reason"), ["keys are cheap"]);
    test().exits(0);
    project.reproduce(&report["findings"][0]).exits(101);

    project.edit("src/lib.rs", "!*is_late", "*is_late");
    let report = project.specula(&["check", "--no-write", "--format", "json"]).exits(1).json();
    assert!(
        report["findings"][0]["notes"].to_string().contains("changed since it was accepted"),
        "{report:#}"
    );

    project.edit(
        "src/lib.rs",
        "*is_late);",
        "!*is_late);\n        self.keys_out = self.renters.len() as u8;",
    );
    assert!(project.check(0)["not_covered"].to_string().contains("is gone"));
    test().exits(101).says("run `cargo specula accept`");
    project.specula(&["accept"]).exits(0).says("dropped the acceptance");
    test().exits(0);
}

#[test]
fn a_typo_is_no_weakening_and_a_lock_without_records_is_named() {
    let project = Project::library(QUOTA_SOURCE);
    project.specula(&["accept"]).exits(0);
    project.write("src/lib.rs", &QUOTA_SOURCE.replacen("::invariant", "::invarient", 1));
    assert!(project.check(2)["problems"].as_array().unwrap().iter().all(|it| it["code"] == "compile"));

    project.write("src/lib.rs", QUOTA_SOURCE).write("specula/specula.lock", "version = 1");
    project.specula(&["check"]).says("specula.lock has no record of `Quota`");
}
