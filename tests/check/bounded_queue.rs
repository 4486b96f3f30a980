use crate::project::{Project, actions, reproduced};

const SOURCE: &str = "src/lib.rs";

#[test]
fn a_close_between_the_check_and_the_wait_is_found_and_gone_after_either_fix() {
    let project = Project::example("bounded-queue");
    let report = project.check(1);
    let finding = reproduced(&report);
    assert_eq!(finding["property"], "nobody_waits_once_closed");
    let steps = actions(finding);
    let close = steps.iter().position(|action| *action == "close").unwrap();
    assert_eq!(steps[close - 1..=close + 1], ["IsClosed", "close", "WaitForItem"]);
    assert!(finding["consequence"].as_str().unwrap().contains("deadlock"), "{finding:#}");
    project.fails_every_time(finding);

    let (buggy, store) = (project.read(SOURCE), "self.closed.store(true, SeqCst);");
    project.edit(SOURCE, "#[specula::action]", "#[specula::operation]");
    project.edit(SOURCE, store, &format!("let _items = self.items.lock().unwrap();\n{store}"));
    project.reproduce(finding).exits(0);

    // With the flag under the mutex, the step that the test gates is gone.
    project.write(SOURCE, &buggy);
    project
        .edit(SOURCE, "Mutex<VecDeque<u8>>,\n    closed: AtomicBool,", "Mutex<(VecDeque<u8>, bool)>,")
        .edit(SOURCE, "let (items, closed) = ", "let items = ")
        .edit(SOURCE, "items, closed, not_empty", "items, not_empty")
        .edit(SOURCE, "step!(IsClosed, self.closed.load(SeqCst))", "items.1")
        .edit(SOURCE, store, "self.items.lock().unwrap().1 = true;")
        .edit(SOURCE, "!self.closed.load(SeqCst)", "!self.items.lock().unwrap().1");
    for method in ["len", "push_back", "is_empty", "pop_front"] {
        project.edit(SOURCE, &format!("items.{method}"), &format!("items.0.{method}"));
    }
    project.reproduce(finding).exits(0);
}
