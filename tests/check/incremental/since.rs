use serde_json::json;

use super::workspace::*;

#[test]
fn what_a_change_cannot_affect_is_skipped_with_a_cold_cache() {
    let project = workspace();
    check(&project, &["--since", "main"]).exits(2);
    ["init -q -b main", "add .", "commit -q -m base", "checkout -q --detach"]
        .iter()
        .for_each(|words| git(&project, words));
    let skipped = |code| {
        _ = std::fs::remove_dir_all(project.root.join("target/specula"));
        check(&project, &["--since", "main", "--no-write"]).exits(code).json()["scope"]["skipped"].take()
    };
    check(&project, &["--since", "mian"]).exits(2).says("mian");

    project.edit("apart/src/lib.rs", "1", "2").write("README.md", "Words.").write("base/tests/new.rs", "");
    project.edit("Cargo.toml", ", \"apart\"]", "]\nexclude = [\"apart\"]");
    git(&project, "commit -q -a -m apart");
    assert_eq!(skipped(0), json!(["app"]));
    check(&project, &["--since", "main"]).says("no change since main can affect them: app");
    assert!(!project.root.join("target/debug").exists(), "something was built");

    project.edit(QUOTA, "    2\n", "    3\n");
    assert_eq!(skipped(1), json!(["app/Gate"]));
    git(&project, "checkout -q .");
    project.edit(SPEC, "% 3", "% 2");
    assert_eq!(skipped(3), json!(["app/Quota"]));

    for change in ["mv included.txt other.txt", "rm -q app/data.txt", "rm -q base/src/lib.rs"] {
        git(&project, "reset -q --hard");
        git(&project, change);
        assert_eq!(skipped(2), json!([]), "{change}");
    }
}
