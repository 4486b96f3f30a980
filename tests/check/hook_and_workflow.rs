//! `init --hook` and `init --ci`, by running what they write, and `doctor`.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::project::{Project, Ran, repository};

const WORKFLOW: &str = ".github/workflows/specula.yml";
const AGENT_WORKFLOW: &str = ".github/workflows/specula-agent.yml";
const FOLDER: &str = "the crate's";

/// A repository with a passing crate in a subfolder.
fn repository_with_crate() -> Project {
    let project = Project::empty();
    for file in ["Cargo.toml", "src/lib.rs"] {
        let text = std::fs::read_to_string(repository().join("examples/lockers").join(file)).unwrap();
        let fixed =
            text.replace("!*is_late);", "!*is_late);\n        self.keys_out = self.renters.len() as u8;");
        project.write(&format!("{FOLDER}/{file}"), &fixed);
    }
    project.write(".gitignore", "target\nlog\ntemp\n");
    shell(
        &project,
        "git init -q -b main && git config user.name test && git config user.email test@example.com",
    )
    .exits(0);
    project
}

fn shell(project: &Project, script: &str) -> Ran {
    let ours = Path::new(env!("CARGO_BIN_EXE_cargo-specula")).parent().unwrap();
    // Cargo prefers its own folder of programs, unless the PATH names that.
    let cargos = Path::new(env!("CARGO_HOME")).join("bin");
    let path = format!("{}:{}:{}", ours.display(), std::env::var("PATH").unwrap(), cargos.display());
    let mut command = Command::new("bash");
    command.args(["-e", "-o", "pipefail", "-c", script]).env("PATH", path).env("FOLDER", FOLDER);
    project.run(command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1"))
}

fn add_bug(project: &Project) {
    project.edit(&format!("{FOLDER}/src/lib.rs"), "self.keys_out += 1", "self.keys_out += 2");
}

#[test]
fn the_hook_stops_a_bad_commit_and_keeps_the_earlier_hook() {
    let project = repository_with_crate();
    let init = || shell(&project, "cd \"$FOLDER\" && cargo specula init --hook").exits(0);
    let earlier = "#!/bin/sh\nbasename \"$0\" >> log\ntest ! -e refuse\n";
    project.write("hooks/pre-commit", earlier);
    std::fs::set_permissions(project.root.join("hooks/pre-commit"), PermissionsExt::from_mode(0o755))
        .unwrap();
    shell(&project, "git config core.hooksPath hooks").exits(0);
    init().says("first runs the hook that was there");
    let hook = project.read("hooks/pre-commit");
    init().says("already");
    assert_eq!(
        (project.read("hooks/pre-commit"), &*project.read("hooks/pre-commit.before-specula")),
        (hook, earlier)
    );

    shell(&project, "git add -A && git commit -m good").exits(0).says("passed");
    assert_eq!(project.read("log"), "pre-commit\n");
    shell(&project, "touch refuse && git commit --allow-empty -m refused").exits(1);
    add_bug(project.remove("refuse"));
    shell(&project, "git commit -am bad").exits(1).says("a_key_for_each_renter");
    assert_eq!(shell(&project, "git log --format=%s").stdout, "good\n");
    assert!(!project.root.join(FOLDER).join("tests").exists());

    // A linked worktree shares the hooks of its repository.
    shell(&project, "git config --unset core.hooksPath && git worktree add -q temp").exits(0);
    shell(&project, "cd \"temp/$FOLDER\" && cargo specula init --hook")
        .exits(0)
        .says(".git/hooks/pre-commit");
    shell(&project, "cd temp && echo 'not Rust' >> \"$FOLDER/src/lib.rs\" && git commit -am broken")
        .exits(1)
        .says("could not run");
    shell(&project, "cd temp && git rm -qrf \"$FOLDER\" && git commit -m gone").exits(0);
}

/// The script of a step, as the runner would run it in this job.
fn step(project: &Project, name: &str, variables: &str) -> Ran {
    let workflow = [WORKFLOW, AGENT_WORKFLOW].map(|file| std::fs::read_to_string(project.root.join(file)));
    let workflow: String = workflow.into_iter().flatten().collect();
    let after =
        workflow.split_once(&format!("- name: {name}\n")).unwrap().1.split_once("run: |\n").unwrap().1;
    let lines: Vec<_> = after.lines().take_while(|line| line.starts_with("          ")).collect();
    let job =
        "RUNNER_TEMP=$PWD/temp/shards; mkdir -p temp/shards; export GITHUB_STEP_SUMMARY=$PWD/temp/summary.md";
    shell(project, &format!("{job}; {variables}; cd \"$FOLDER\"\n{}", lines.join("\n")))
}

fn lint(project: &Project, workflow: &str) {
    if Command::new("actionlint").arg("--version").output().is_ok() {
        project.run(Command::new("actionlint").arg(workflow)).exits(0);
    } else {
        eprintln!("skipped: actionlint is not on the PATH");
    }
}

fn add_program(project: &Project, name: &str, script: &str) {
    let file = format!("temp/bin/{name}");
    project.write(&file, &format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(project.root.join(file), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn the_workflow_gates_a_pull_request() {
    let project = repository_with_crate();
    let init = || shell(&project, "cd \"$FOLDER\" && cargo specula init --ci").exits(0);
    init().says("created");
    init().says("already there");
    let workflow = project.read(WORKFLOW);
    assert!(
        workflow.contains("working-directory: \"the crate's\"") && workflow.contains("}}/the crate's/target")
    );
    lint(&project, WORKFLOW);

    shell(&project, "git add -A && git commit -qm base").exits(0);
    let shard = |number, base: &str| {
        step(&project, "Check", &format!("PROFILE=pr SHARDS=2 SHARD={number} BASE={base}")).exits(0)
    };
    let merge = || step(&project, "Merge", "RUNNER_TEMP=$PWD/temp");
    shard(1, "");
    merge().exits(5).says("shard 2/2 is missing");
    shard(2, "");
    merge().exits(0);
    add_bug(&project);
    shell(&project, "git switch -qc change && git commit -qam bug").exits(0);
    _ = [1, 2].map(|number| shard(number, "main"));
    merge().exits(1).says("::error file=the crate's/src/lib.rs,line=");
    assert!(project.read("temp/specula.sarif").contains("the%20crate%27s/src/lib.rs"));
    assert!(project.read("temp/summary.md").contains("new, reproduced"));

    project.write(WORKFLOW, "mine");
    init().says("kept");
    assert_eq!(project.read(WORKFLOW), "mine");
}

#[test]
fn the_agents_workflow_posts_only_what_is_worth_a_comment() {
    let project = repository_with_crate();
    let init = |agent| shell(&project, &format!("cd \"$FOLDER\" && cargo specula init --ci --agent {agent}"));
    init("external").exits(2).says("a workflow can install claude, codex");
    init("codex").exits(0).says("created .github/workflows/specula-agent.yml").says("CODEX_API_KEY");
    let workflow = project.read(AGENT_WORKFLOW);
    assert!(workflow.contains("package: [\"lockers\"]") && workflow.contains("--global @openai/codex@"));
    lint(&project, AGENT_WORKFLOW);

    add_program(&project, "codex", "exit 1");
    add_program(&project, "gh", "echo \"$*\" >> ../temp/comments; cat >> ../temp/comments");
    let job = "PATH=$PWD/temp/bin:$PATH RUNNER_TEMP=$PWD/temp PACKAGE=lockers REQUEST=7 COMMIT=abc RUN=link";
    let comment = || {
        project.write("temp/comments", "");
        shell(&project, "mkdir -p temp/proposals && cp temp/proposal/* temp/proposals").exits(0);
        step(&project, "Post", job).exits(0);
        project.read("temp/comments")
    };
    shell(&project, "git add -A && git commit -qm base").exits(0);
    step(&project, "Run", &format!("{job} BASE={}", "0".repeat(40))).exits(0);
    assert!(project.read("temp/summary.md").contains("no agent was needed"));
    assert_eq!(comment(), "");

    add_bug(&project);
    shell(&project, "git switch -qc change && git commit -qam bug").exits(0);
    step(&project, "Run", &format!("{job} BASE=main")).exits(0);
    let posted = comment();
    assert!(
        posted.starts_with("pr comment 7 --body-file -\n") && posted.contains("1 bug reproduced"),
        "{posted}"
    );
    assert!(posted.contains("~~~diff\n") && posted.contains("tests/specula_lockers"), "{posted}");
    shell(&project, "git apply temp/proposal/changes.patch").exits(0);

    project.write("temp/proposal/changes.patch", " ~~~~\n @someone\n");
    assert!(comment().contains("\n~~~~~~~diff\n ~~~~\n @someone\n~~~~~~~\n"));
    project.write("temp/proposal/changes.patch", &"+long\n".repeat(20_000));
    let posted = comment();
    assert!(!posted.contains("+long") && posted.ends_with("[this run](link).\n"));
}

#[test]
fn doctor_names_the_agents_and_what_keeps_a_model_from_being_derived() {
    let project = repository_with_crate();
    let doctor = || {
        // Whatever else this machine has installed stays out of sight.
        let path = "CARGO=$(command -v cargo) RUSTC=$(command -v rustc) PATH=$PWD/temp/bin";
        shell(
            &project,
            &format!(
                "{path} $(command -v cargo-specula) specula doctor --manifest-path \"$FOLDER/Cargo.toml\""
            ),
        )
    };
    doctor().exits(0).says("no coding agent").says("model `Lockers` loads");
    ["opencode", "codex"].iter().for_each(|name| add_program(&project, name, "exit 1"));
    project.write(&format!("{FOLDER}/specula/specula.toml"), "agent.stages.review.name = 'copilot'");
    doctor().exits(0).says("for `run`: codex, opencode").says("warning  `copilot` is not on the PATH");
    project.write(&format!("{FOLDER}/specula/lockers/model.toml"), "[bounds]\nusd = 3");
    doctor().exits(2).says("error  model.toml bounds `usd`");
}
