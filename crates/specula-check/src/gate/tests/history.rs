use std::fs;

use super::{LIB, QUOTA, Repository, manifest};
use crate::git::{self, FileChange};

const WEAKER: super::Edit<'static> = (LIB, "LIMIT: u8 = 2", "LIMIT: u8 = 3");

fn codes(repository: &Repository, since: Option<&str>) -> Vec<String> {
    repository.problems(since).into_iter().map(|problem| problem.code).collect()
}

#[test]
fn the_base_is_the_merge_base_or_else_the_last_commit() {
    let quota = Repository::of(&[(LIB, QUOTA)]);
    quota.git(&["switch", "--quiet", "--create", "change"]);
    quota.commit();
    quota.git(&["switch", "--quiet", "main"]);
    quota.edit(&[(LIB, "0..3", "0..4")]);
    quota.commit();
    quota.git(&["switch", "--quiet", "--detach", "change"]);
    assert_eq!(codes(&quota, Some("main")), [""; 0], "what main has gained since is not lost");
    quota.edit(&[WEAKER]);
    quota.commit();
    assert_eq!([codes(&quota, None), codes(&quota, Some("main"))], [vec![], vec!["weakened"]]);
    assert_eq!(codes(&quota, Some("--no-such")), ["no-base"]);

    let origin = format!("file://{}", quota.root.display());
    quota.git(&[
        "clone",
        "--quiet",
        "--depth",
        "1",
        "--no-single-branch",
        "--branch",
        "change",
        &origin,
        "target/clone",
    ]);
    let clone = git::Repository::containing(&quota.root.join("target/clone")).unwrap().unwrap();
    assert!(clone.merge_base("origin/main").unwrap_err().help.unwrap().contains("shallow"));
    fs::create_dir(quota.root.join("target/project")).unwrap();
    assert!(git::Repository::containing(&quota.root.join("target/project")).unwrap().is_none());
}

#[test]
fn changes_are_listed_without_touching_the_index() {
    let files = Repository::of(&[("a.rs", "one"), ("b.rs", "two"), ("c.rs", "three"), ("same.rs", "four")]);
    files.git(&["mv", "a.rs", "staged.rs"]);
    fs::rename(files.root.join("b.rs"), files.root.join("moved.rs")).unwrap();
    files.edit(&[("c.rs", "", "changed"), ("same.rs", "", "four"), ("né w.rs", "", "new")]);
    let (repository, index) =
        (git::Repository::containing(&files.root).unwrap().unwrap(), files.root.join(".git/index"));
    let (before, last) = (fs::read(&index).unwrap(), repository.last_commit().unwrap().unwrap());
    let mut changes = repository.changes_since(&last).unwrap();
    changes.sort_by_key(|change| change.before.clone());
    let change = |before: Option<&str>, after| FileChange {
        before: before.map(|file| files.root.join(file)),
        after: Some(files.root.join(after)),
    };
    let expected =
        [(None, "né w.rs"), (Some("a.rs"), "staged.rs"), (Some("b.rs"), "moved.rs"), (Some("c.rs"), "c.rs")];
    assert_eq!(changes, expected.map(|(before, after)| change(before, after)));
    assert_eq!(repository.read(&last, &files.root.join("c.rs")).unwrap().unwrap(), b"three");
    assert_eq!(fs::read(index).unwrap(), before);
}

#[test]
fn a_package_may_move_and_may_not_leave() {
    let workspace = Repository::of(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"one\", \"two\"]\n"),
        ("one/Cargo.toml", &manifest("one")),
        ("one/src/lib.rs", QUOTA),
        ("two/Cargo.toml", &manifest("two")),
        ("two/src/lib.rs", QUOTA),
    ]);
    let lost = ["package `two` is no longer checked"];
    workspace.expect(&[("Cargo.toml", ", \"two\"", "")], &lost);
    workspace.expect(&[("Cargo.toml", "]\nmembers", "]\ndefault-members = [\"one\"]\nmembers")], &lost);
    workspace.expect(&[("two/Cargo.toml", "specula = \"0.1\"", "")], &lost);
    workspace.expect(&[("two/Cargo.toml", "\"two\"", "\"second\"")], &[]);
    workspace.git(&["mv", "two", "moved"]);
    workspace
        .expect(&[("Cargo.toml", "two", "moved"), ("moved/src/lib.rs", WEAKER.1, WEAKER.2)], &["is weaker"]);
}

#[test]
fn a_lock_or_a_base_that_cannot_be_read_is_no_pass() {
    let lock = "specula/specula.lock";
    let quota = Repository::of(&[(LIB, QUOTA), (lock, "version = 1\n")]);
    quota.expect(
        &[(lock, "\n", "\nmin_states_percent = 1\n")],
        &["`min_states_percent` in the lock fell from 50 to 1"],
    );
    let bad = [
        ("version = 2\nother = 1", "newer"),
        ("<<<<<<< HEAD", "cannot be read"),
        ("", "version"),
        ("version = 1\n[[accepted]]\nid = \"x\"", "without a reason"),
    ];
    for (text, complaint) in bad {
        quota.edit(&[(lock, "", text)]);
        let problems = quota.problems(None);
        assert!(problems[0].code == "lock" && problems[0].message.contains(complaint), "{problems:?}");
    }
    quota.edit(&[(lock, "", "version = 1\n"), (LIB, "impl Quota {", "impl Quota {{")]);
    quota.commit();
    quota.expect(&[(LIB, "{{", "{")], &["its version at the base cannot be read"]);
}
