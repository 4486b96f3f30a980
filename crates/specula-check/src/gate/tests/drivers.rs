use super::{LIB, QUOTA, Repository};

const DRIVERS: &str = "tests/drivers.rs";

const THREADS: &str = r#"
const ROUNDS: usize = 2;

fn work(counter: &lost_update_fixed::Counter, rounds: usize) {
    for _ in 0..rounds {
        counter.save();
    }
}

#[specula::driver]
fn savers(d: &mut specula::Driver) {
    let counter = d.shared(lost_update_fixed::Counter::default());
    d.threads(3, || work(counter, ROUNDS)).may_stop();
    d.thread(|| assert!(counter.stored() <= 6, "too many"));
}
"#;

#[test]
fn fewer_threads_calls_and_faults_are_weakenings() {
    let counter = Repository::of_example("lost-update-fixed", &[LIB]);
    counter.edit(&[(DRIVERS, "", THREADS)]);
    counter.commit();
    let fewer = ["threads and tasks in driver `savers` fell from 4 to 3", "`save`", "may stop"];
    counter.expect(&[(DRIVERS, "threads(3", "threads(2")], &fewer);
    counter.expect(
        &[(DRIVERS, "usize = 2", "usize = 1")],
        &["calls of `save` in driver `savers` fell from 6 to 3"],
    );
    counter
        .expect(&[(DRIVERS, "counter.save();", "if specula::actor() == 0 { counter.save(); }")], &["`save`"]);
    counter.expect(&[(DRIVERS, "counter.save();", "counter.save(); break;")], &["early exits"]);
    counter.expect(&[(DRIVERS, ".may_stop()", "")], &["may stop"]);
    counter.expect(&[(DRIVERS, ".may_stop()", ".may_stop().may_wait()")], &["may wait for ever"]);
    counter.expect(&[(DRIVERS, "<= 6", "<= 60")], &["assertions"]);
    counter.expect(
        &[(DRIVERS, "d.thread(", "d.timeouts(0);\nd.thread(")],
        &["timeouts in driver `savers` fell from 3 to 0"],
    );
    counter.expect(&[(DRIVERS, "#[specula::driver]", "")], &["driver `savers` is gone"]);
    let unrolled = "d.threads(2, || work(counter, 3)).may_stop();\nd.thread(|| counter.save()).may_stop();";
    let more = [
        (DRIVERS, "d.threads(3, || work(counter, ROUNDS)).may_stop();", unrolled),
        (DRIVERS, "savers", "writers"),
        (DRIVERS, "too many", "more"),
    ];
    counter.expect(&more, &[]);
}

#[test]
fn a_smaller_cluster_is_a_weakening() {
    let cluster = Repository::of_example(
        "two-phase-commit",
        &[
            LIB,
            DRIVERS,
            "specula/two-phase-commit/TwoPhaseCommit.tla",
            "specula/two-phase-commit/TwoPhaseCommit.cfg",
        ],
    );
    cluster.expect(
        &[(DRIVERS, "0..NODES", "0..NODES - 1")],
        &["nodes in driver `three_nodes` fell from 3 to 2"],
    );
    cluster.expect(
        &[(DRIVERS, ".losses(1)", ""), (DRIVERS, "crashes(1", "crashes(0")],
        &["lost messages", "crashes"],
    );
    cluster.expect(
        &[(DRIVERS, "node.begin())", "node.begin()).at_most(1).when(|| false)")],
        &["had no limit", "conditions of call `begin`"],
    );
    cluster.expect(&[(DRIVERS, "Node::recover", "|node| node")], &["recover"]);
    let more = "cluster.call(\"again\", |node| node.begin()).at_most(1);\ncluster.crashes(2";
    cluster.expect(&[(DRIVERS, "cluster.crashes(1", more)], &[]);
}

#[test]
fn the_invariant_of_a_driver_is_compared_by_logic() {
    let driver = r#"
        #[specula::driver]
        fn clients(d: &mut specula::Driver) {
            let quota = d.owned(Quota::default());
            let most = 2;
            d.call("acquire", move || quota.get().acquire(specula::pick("client", [0, 1, 2])));
            d.invariant("few_holders", move || quota.get().holders.len() <= most);
        }"#;
    let quota = Repository::of(&[(LIB, &format!("{QUOTA}{driver}"))]);
    quota.expect(&[(LIB, "most = 2", "most = 3")], &["`few_holders` in driver `clients` is weaker"]);
    quota.expect(&[(LIB, "len() <= most", "len() < most + 1")], &[]);
    quota.expect(
        &[(LIB, "d.invariant(", "drop(("), (LIB, "<= most);", "<= most));")],
        &["`few_holders` in driver `clients` is gone"],
    );
    quota.expect(&[(LIB, "[0, 1, 2]", "0..2")], &["pick `client` in driver `clients` lost `2`", "domain"]);
}

#[test]
fn an_argument_that_needs_no_domain_has_all_of_its_type() {
    let door = Repository::of_example("lockers", &[LIB]);
    let action = "pub enum Role { Guest, Staff }\nimpl Lockers {\n#[specula::action()] pub fn open(&mut self, role: Role, wide: bool) {}";
    door.edit(&[(LIB, "impl Lockers {", action)]);
    door.commit();
    door.expect(&[(LIB, "action()", "action(role in [Role::Staff])")], &["argument 1"]);
    door.expect(&[(LIB, "action()", "action(wide in [false])")], &["argument 2"]);
    door.expect(
        &[(LIB, "action()", "action(wide in [true, false], role in [Role::Staff, Role::Guest])")],
        &[],
    );
}

#[test]
fn a_test_that_is_named_like_a_method_is_no_helper() {
    let counter = Repository::of_example("lost-update-fixed", &[LIB]);
    let namesake =
        "#[test] fn save() { let it = lost_update_fixed::Counter::default(); it.save(); it.save(); }";
    counter.edit(&[(DRIVERS, "", &format!("{THREADS}{namesake}"))]);
    counter.commit();
    counter.expect(
        &[(DRIVERS, "usize = 2", "usize = 1")],
        &["calls of `save` in driver `savers` fell from 6 to 3"],
    );
}
