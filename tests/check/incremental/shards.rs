use serde_json::Value;

use super::workspace::*;

#[test]
fn shards_merge_into_the_whole_and_into_nothing_less() {
    let project = workspace();
    project.edit(QUOTA, "    2\n", "    3\n");
    project.write("app/specula/quota/model.toml", "[scenarios.briefly.bound]\ntake = 3\n");
    let shard = |name: &str, code, flags: &[&str]| {
        let ran = check(&project, &[&["--no-write", "--shard"], flags].concat()).exits(code);
        project.write(&format!("target/{name}.json"), &ran.stdout);
        ran.json()
    };
    assert_eq!(redone(&shard("shards/1", 0, &["1/3"])), ["Gate"]);
    assert_eq!(redone(&shard("shards/2", 1, &["2/3"])), ["Quota"]);
    assert_eq!(shard("shards/3", 1, &["3/3"])["models"][0]["scenarios"][0]["name"], "briefly");
    assert_eq!(shard("idle", 0, &["4/4"])["models"], Value::Array(vec![]));
    let merge = |names: &str| {
        let paths: Vec<_> = names.split(' ').map(|name| format!("target/{name}.json")).collect();
        project.specula(&[&["merge"], &*paths.iter().map(String::as_str).collect::<Vec<_>>()].concat())
    };

    let merged = project.specula(&["merge", "target/shards", "--format", "json"]).exits(1).json();
    project.specula(&["explain", "is_within_two"]).exits(0);
    let [merged, whole] = [merged, check(&project, &["--no-write"]).json()].map(|mut report| {
        report["not_covered"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
        without_cached(report)
    });
    assert_eq!(merged, whole);

    merge("shards/1").exits(5).says("2 shards are missing: 2/3, 3/3").says("app/Quota/briefly");
    merge("shards/1 shards/3").exits(1).says("shard 2/3 is missing");
    merge("shards/1 absent").exits(5).says("there is no report in target/absent.json");
    merge("shards/1 shards/2 shards/3 shards/1").exits(2).says("are both shard 1/3");
    project.write("target/whole.json", &whole.to_string());
    merge("whole").exits(2).says("is not the report of a shard");
    project.write("target/cut.json", &project.read("target/shards/2.json")[..100]);
    merge("shards/1 cut shards/3").exits(2).says("cannot read target/cut.json");
    merge("shards/1 shards/2 idle").exits(2).says("different numbers of shards");
    shard("other", 0, &["4/4", "--profile", "nightly"]);
    merge("idle other").exits(2).says("different flags");
    project.edit(QUOTA, "    3\n", "    2\n");
    shard("other", 0, &["4/4"]);
    merge("idle other").exits(2).says("app/src/quota.rs differs");
    ["init -q", "add ."].iter().for_each(|words| git(&project, words));
    for (name, part) in [("one", "4/5"), ("other", "5/5")] {
        git(&project, &format!("commit -q --allow-empty -m {name}"));
        shard(name, 0, &[part]);
    }
    merge("one other").exits(2).says("different commits");
    check(&project, &["--shard", "0/2"]).exits(2).says("from 1 to N");
}
