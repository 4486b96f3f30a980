use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use super::workspace::*;

#[test]
fn each_change_and_only_a_change_starts_a_check() {
    let project = workspace();
    let mut watching = start(&project, &["--watch"]);
    let (output, (sender, reports)) = (watching.0.stdout.take().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        serde_json::Deserializer::from_reader(output)
            .into_iter::<Value>()
            .flatten()
            .try_for_each(|report| sender.send(report))
    });
    // The limit only keeps a failure from hanging.
    let next = || reports.recv_timeout(Duration::from_secs(900)).unwrap()["verdict"].take();
    assert_eq!(next(), "passed");
    project.edit(QUOTA, "    2\n", "    3\n");
    assert_eq!(next(), "violation");
    // Had the new reproduction started a check, that one would come next.
    project.edit("app/Cargo.toml", "[features]", "[features");
    assert_eq!(next(), "error");
    project.edit("app/Cargo.toml", "[features", "[features]").edit(QUOTA, "    3\n", "    2\n");
    while next() != "passed" {}
    project.write("included.txt", "bad");
    while next() != "error" {}
}
