//! Checks that must not pass, although the search of the model finds nothing.

use crate::project::{Project, actions, problem};

const POOL: &str = "
#[specula::state]
pub struct Pool { used: u8 }

#[specula::state]
pub enum Amount { One, All }

impl Pool {
    pub fn new() -> Pool { Pool { used: 0 } }

    #[specula::action(count in 1..=1)]
    pub fn take(&mut self, count: u8) { if self.used < 20 { self.used += count } }

    #[specula::action]
    pub fn give(&mut self, amount: Amount) { self.used = match amount { Amount::One => self.used.saturating_sub(1), Amount::All => 0 } }

    #[specula::invariant]
    fn within_cap(&self) -> bool { self.used <= 20 }
}
";

const MODEL: &str = r#"---- MODULE Pool ----
EXTENDS Naturals
VARIABLE used
Init == used = 0
Take(count) == used < 20 /\ used' = used + count
Give(amount) == used' = IF amount = "One" /\ used > 0 THEN used - 1 ELSE 0
Next == Take(1) \/ \E amount \in {"One", "All"} : Give(amount)
WithinCap == used <= 20
===="#;

fn pool(extra: &str) -> Project {
    let project = Project::library(&format!("{POOL}{extra}"));
    project
        .write("specula/pool/Pool.tla", MODEL)
        .write("specula/pool/Pool.cfg", "INIT Init NEXT Next INVARIANT WithinCap");
    project
}

#[test]
fn a_step_that_the_model_lacks_is_found_at_the_far_end_and_stays_found() {
    let project = pool("");
    let report = project.check(0);
    assert!(!report["not_covered"].to_string().contains("only samples"), "{report:#}");

    project.edit("src/lib.rs", "self.used < 20", "self.used <= 20");
    assert_eq!(actions(&project.check(1)["findings"][0]), ["take"; 21]);

    project.write("specula/specula.toml", "runs = 0");
    let report = project.check(1);
    assert!(
        problem(&report, "earlier-reproduction")["output"]
            .as_str()
            .unwrap()
            .contains("invariant `within_cap` does not hold")
    );
}

#[test]
fn an_invariant_that_no_driver_can_evaluate_is_weak() {
    let project =
        pool("#[test] fn uses() { let mut pool = Pool::new(0); pool.take(1); pool.give(Amount::All) }");
    project.edit(
        "src/lib.rs",
        "new() -> Pool { Pool { used: 0 } }",
        "new(used: u8) -> Pool { Pool { used } }",
    );
    problem(&project.check(4), "invariant-never-ran");
}

#[test]
fn a_test_that_breaks_an_invariant_beyond_the_bounds_is_reported() {
    let project = pool("#[test] fn takes_many() { Pool::new().take(30) }");
    let finding = &project.check(5)["findings"][0];
    assert_eq!(
        (&finding["property"], &finding["doubt"], actions(finding)),
        (&"within_cap".into(), &"no_driver".into(), vec!["take"])
    );
}

#[test]
fn a_race_stays_red_when_an_access_moves_into_a_helper() {
    let project = Project::example("lost-update-fixed");
    project.edit(
        "src/lib.rs",
        "let mut row = self.row.lock().unwrap();\n        row.stored += 1;",
        "let seen = self.stored();\n let mut row = self.row.lock().unwrap();\n row.stored = seen + 1;",
    );
    let report = project.check(2);
    assert_eq!(
        problem(&report, "not-atomic")["labels"][0]["location"]["line"],
        project.line_of("src/lib.rs", "self.stored()")
    );
    project.edit("src/lib.rs", "specula::action", "specula::operation");
    problem(&project.check(1), "unmarked-helper");
}

#[test]
fn an_action_is_refused_wherever_its_two_accesses_hide() {
    let source = "
        use std::sync::{Mutex, RwLock, atomic::{AtomicU8, Ordering::SeqCst}};
        macro_rules! bump { ($n:expr) => { $n.store($n.load(SeqCst) ^ 1, SeqCst) } }
        macro_rules! set { ($n:expr) => { $n.store(1, SeqCst) }; ($n:expr, $to:expr) => { $n.store($to, SeqCst) } }
        #[specula::state]
        #[derive(Default)]
        pub struct Slots { n: AtomicU8, m: Mutex<u8>, r: RwLock<u8> }
        impl Slots {
            fn atomics(&self) { if self.n.load(SeqCst) == 0 { self.n.store(1, SeqCst) } }
            fn locks(&self) { let seen = *self.m.lock().unwrap(); *self.m.lock().unwrap() = seen ^ 1 }
            fn reads(&self) { let seen = *self.r.read().unwrap(); *self.r.write().unwrap() = seen ^ 1 }
            fn further(&self) { self.locks() }
            fn either(&self, on: bool) { if on { self.n.store(1, SeqCst) } else { *self.m.lock().unwrap() = 1 } }
            #[specula::action] pub fn in_atomics(&self) { self.atomics() }
            #[specula::action] pub fn in_further(&self) { self.further() }
            #[specula::action] pub fn in_reads(&self) { self.reads() }
            #[specula::action] pub fn in_closure(&self, on: bool) { on.then(|| self.atomics()); }
            #[specula::action] pub fn in_macro(&self) { bump!(self.n); }
            #[specula::action] pub fn in_statement(&self) { set!(self.n); self.n.store(0, SeqCst) }
            #[specula::action] pub fn one_of_two(&self, on: bool) { self.either(on) }
            #[specula::action] pub fn one_rule(&self) { set!(self.n, 0); }
        }";
    let report = Project::library(source).check(2);
    let problems = report["problems"].as_array().unwrap().iter().filter(|it| it["code"] == "not-atomic");
    let refused: Vec<_> =
        problems.map(|it| it["message"].as_str().unwrap().split('`').nth(1).unwrap()).collect();
    assert_eq!(refused, ["in_atomics", "in_further", "in_reads", "in_closure", "in_macro", "in_statement"]);
}

#[test]
fn an_operation_is_weak_however_a_lock_is_hidden_from_it() {
    let project = Project::example("lost-update-fixed");
    let helpers = "
        static SPARE: Mutex<u8> = Mutex::new(0);
        mod util { pub fn bump() { *super::SPARE.lock().unwrap() = 1 } }
        trait Bump { fn bump(&self); }
        impl Bump for Mutex<u8> { fn bump(&self) { *self.lock().unwrap() = 1 } }
        macro_rules! bump { () => { *SPARE.lock().unwrap() = 1 } }
        struct Log(Mutex<Vec<u8>>);
        impl Log { fn len(&self) -> usize { self.0.lock().unwrap().len() } }
        static LOGS: [Log; 1] = [Log(Mutex::new(Vec::new()))];
        impl Counter {";
    project.edit("src/lib.rs", "impl Counter {", helpers).edit(
        "src/lib.rs",
        "specula::action",
        "specula::operation",
    );
    project.edit(
        "src/lib.rs",
        "row.saves += 1;",
        "row.saves += 1; util::bump(); SPARE.bump(); bump!(); drop(Mutex::lock(&SPARE)); LOGS[LOGS.len() - 1].len();",
    );
    let report = project.check(4);
    assert_eq!(
        report["problems"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|problem| problem["code"] == "unmarked-helper")
            .count(),
        5
    );
}

#[test]
fn a_pass_without_runs_of_the_driver_says_so() {
    let project = Project::example("lost-update-fixed");
    project.write("specula/specula.toml", "runs = 0");
    assert!(project.check(0)["not_covered"].to_string().contains("`runs` is 0"));
}

/// The count is in a type that is not marked, so traces do not show it. The bug is nine calls deep.
const LOCKOUT: &str = "#[derive(Default)] struct Account { failures: u8 }
#[specula::state] #[derive(Default)] pub struct Login { account: Account }
impl Login {
    pub fn new() -> Login { Login { account: Account { failures: 1 } } }
    #[specula::action(pin in 0..4)]
    pub fn attempt(&mut self, pin: u8) {
        if pin != 0 { self.account.failures = 0 } else if MAY_FAIL { self.account.failures += 1 }
    }
    #[specula::invariant] fn within_policy(&self) -> bool { self.account.failures <= 8 }
}
";

#[test]
fn the_model_is_of_the_code_as_its_driver_builds_it() {
    let limits = "#[cfg(test)] const TRIES: u8 = 8; #[cfg(not(test))] const TRIES: u8 = 10;";
    let project = Project::library(&(LOCKOUT.replace("MAY_FAIL", "self.account.failures < TRIES") + limits));
    let report = project.check(1);
    assert_eq!(crate::project::actions(crate::project::reproduced(&report)).len(), 9);
    project.edit("src/lib.rs", "= 10;", "= 3;").remove("tests");
    project.specula(&["check"]).exits(0).says("`cfg(test)` changes the code").says("to start from `new`");
}

#[test]
fn a_wrong_model_of_opaque_state_is_caught_by_replaying_each_step() {
    // Only the compiler sees the macro among the items, which gives `is_none` another meaning.
    let hidden = "macro_rules! items { ($($item:item)*) => { $($item)* } }
        items! { trait Odd { fn is_none(self) -> bool; } impl Odd for Option<u8> { fn is_none(self) -> bool { true } } }";
    let source = LOCKOUT.replace("MAY_FAIL", "self.account.failures.checked_sub(8).is_none()");
    assert_eq!(Project::library(&(source + hidden)).check(1)["findings"][0]["property"], "within_policy");
}

#[test]
fn only_a_helper_that_just_counts_in_a_skipped_field_needs_no_mark() {
    let source = "use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
        #[derive(Default)] struct Statistics { calls: AtomicU8 }
        impl Statistics { fn record(&self) { self.calls.fetch_add(1, SeqCst); } }
        #[specula::state] #[derive(Default)]
        pub struct Flag { level: AtomicU8, #[specula(skip)] statistics: Statistics }
        impl Flag {
            #[specula::operation] pub fn raise(&self) { self.level.store(1, SeqCst); self.statistics.record(); }
            #[specula::invariant] fn is_low(&self) -> bool { self.level.load(SeqCst) < 2 }
        }";
    let project = Project::library(source);
    project.specula(&["check"]).exits(0).says("no switch of threads is tried at these");
    project.edit(
        "src/lib.rs",
        "self.calls.fetch_add(1, SeqCst);",
        "assert!(self.calls.fetch_add(1, SeqCst) < 9);",
    );
    project.specula(&["check"]).exits(4).says("unmarked-helper");
}

/// Unmarked helpers that access the atomic, each reached in another way.
const SLOT: &str = "use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
    #[specula::state] #[derive(Default)] pub struct Slot { refs: AtomicU8 }
    impl Slot { #[specula::invariant] fn is_small(&self) -> bool { self.refs.load(SeqCst) < 2 } }
    mod util { pub fn flip(it: &super::Slot) { it.refs.store(it.refs.load(super::SeqCst) ^ 1, super::SeqCst) } }
    pub struct Lease<'a>(&'a Slot);
    impl Drop for Lease<'_> { fn drop(&mut self) { self.0.refs.store(self.0.refs.load(SeqCst) ^ 1, SeqCst) } }
    pub struct Named<'a> { slot: &'a Slot }
    impl<'a> Named<'a> { fn new(slot: &'a Slot) -> Self { Self { slot } } }
    impl Drop for Named<'_> { fn drop(&mut self) { util::flip(self.slot) } }
    pub struct View<'a>(&'a Slot);
    impl<'a> View<'a> { fn new(slot: &'a Slot) -> Self { View(slot) } }
    impl Clone for View<'_> { fn clone(&self) -> Self { util::flip(self.0); View(self.0) } }
    impl<'a> From<&'a Slot> for View<'a> { fn from(it: &'a Slot) -> Self { util::flip(it); View(it) } }
    const ORDER: std::sync::atomic::Ordering = SeqCst;
    fn by_constant(it: &Slot) { it.refs.store(0, ORDER) }
    fn by_parameter(it: &Slot, order: std::sync::atomic::Ordering) { it.refs.store(0, order) }
    fn by_local(it: &Slot) { let strongest = SeqCst; it.refs.store(0, strongest) }
    trait Flip { fn slot(&self) -> &Slot; fn provided(&self) { util::flip(self.slot()) } }
    impl Flip for Slot { fn slot(&self) -> &Slot { self } }
    trait Cell { fn put(&self); fn put_in(it: &Slot); fn reset(&self) { self.put() } }
    impl Cell for Slot { fn put(&self) { self.refs.store(0, SeqCst) } fn put_in(it: &Slot) { it.refs.store(0, SeqCst) } }
    fn by_policy<P: Cell>(it: &Slot) { P::put_in(it) }
    type Alias<'a> = Named<'a>;
    use crate::{Lease as Loan, util as tools, util::flip, util::flip as toggle};";

#[test]
fn a_helper_needs_a_mark_however_it_comes_to_run() {
    let project = Project::library(SLOT);
    let with = |items: &str| project.write("src/lib.rs", &format!("{SLOT}\n{items}"));
    let operation = |body: &str| {
        format!(
            "impl Slot {{ #[specula::operation] pub fn touch(&self) {{ self.refs.store(1, SeqCst); {body} }} }}"
        )
    };
    let missed: Vec<_> = [
        "let _lease = Lease(self);",
        "let _lease = Some(self).map(Lease);",
        "let _lease = Named::new(self);",
        "flip(self);",
        "Some(self).map(util::flip);",
        "let it = View(self); let _ = it.clone();",
        "let it = View::new(self); let _ = it.clone();",
        "let _: View = self.into();",
        "by_constant(self);",
        "by_parameter(self, SeqCst);",
        "by_local(self);",
        "toggle(self);",
        "tools::flip(self);",
        "let _loan = Loan(self);",
        "let _named = Alias::new(self);",
        "self.provided();",
        "self.reset();",
        "by_policy::<Slot>(self);",
        "Flip::provided(self);",
        "fn inner(it: &Slot) { it.refs.store(0, SeqCst) } inner(self);",
        "struct G<'a>(&'a Slot); impl Drop for G<'_> { fn drop(&mut self) { flip(self.0) } } let _g = G(self);",
    ]
    .into_iter()
    .filter(|body| {
        with(&operation(body));
        let ran = project.specula(&["check", "--format", "json"]);
        !ran.stdout.contains("unmarked-helper")
    })
    .collect();
    assert_eq!(missed, [""; 0]);

    with(
        "impl Slot { #[specula::action] pub fn lease(&self) -> Lease<'_> { self.refs.store(1, SeqCst); Lease(self) } }",
    );
    let report = project.check(4);
    let line = project.line_of("src/lib.rs", "impl Drop for Lease");
    assert_eq!(problem(&report, "unmarked-helper")["location"]["line"], line);

    // A local hides its namesake, and a destructor that nothing is seen to run is only listed.
    with(&operation("let flip = 1; let _ = Some(flip);"));
    assert!(project.check(0)["not_covered"].to_string().contains(&format!("src/lib.rs:{line}")));
}

#[test]
fn a_destructor_needs_a_mark_if_the_driver_makes_its_value() {
    let items = "impl Slot { #[specula::action] pub fn clear(&self) { self.refs.store(0, SeqCst) } }
        pub fn lease(slot: &Slot) -> Lease<'_> { Lease(slot) }";
    let project = Project::library(&format!("{SLOT}\n{items}"));
    let driver = "#[specula::driver] fn two(d: &mut specula::Driver) {
        let slot = d.shared(demo::Slot::default());
        d.threads(2, move || { let _lease = demo::lease(&slot); slot.clear() });
    }";
    project.write("tests/drivers.rs", driver);
    assert!(project.specula(&["check", "--format", "json"]).stdout.contains("unmarked-helper"));
}

#[test]
fn two_checkouts_with_one_target_folder_each_run_their_own_code() {
    let project = Project::empty();
    for checkout in ["sound", "changed"] {
        project.copy(&crate::project::repository().join("examples/lost-update-fixed"), checkout.as_ref());
        let manifest = format!("{checkout}/Cargo.toml");
        project.write(&manifest, &project.read(&manifest));
    }
    project.edit("changed/src/lib.rs", "row.stored += 1;", "row.stored += 2;");
    project.specula(&["check", "--no-write", "--manifest-path", "sound/Cargo.toml"]).exits(0);
    project
        .specula(&["check", "--no-write", "--manifest-path", "changed/Cargo.toml"])
        .exits(2)
        .says("left: 4");
}

#[test]
fn a_marked_helper_is_followed_wherever_it_stands_and_whether_or_not_it_synchronises() {
    let source = "use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
        #[specula::state] #[derive(Default)] pub struct Pool { used: AtomicU8 }
        struct Undo<'a>(&'a Pool, bool);
        impl Drop for Undo<'_> {
            #[specula::operation] fn drop(&mut self) { if self.1 { self.0.used.fetch_sub(1, SeqCst); } }
        }
        impl Pool {
            #[specula::operation] pub fn with_guard(&self) {
                self.used.fetch_add(1, SeqCst);
                let _disarmed = Undo(self, false);
                self.used.fetch_sub(1, SeqCst);
            }
            #[specula::operation] pub fn with_inner(&self) {
                #[specula::operation] fn release(used: &AtomicU8) { used.fetch_sub(1, SeqCst); }
                self.used.fetch_add(1, SeqCst);
                release(&self.used);
            }
            #[specula::invariant(at = quiescence)] fn is_idle(&self) -> bool { self.used.load(SeqCst) == 0 }
        }";
    let project = Project::library(source);
    project.specula(&["check"]).exits(0);
    project.edit(
        "src/lib.rs",
        "{ used.fetch_sub(1, SeqCst); }",
        "{ used.store(used.load(SeqCst) - 1, SeqCst) }",
    );
    assert_eq!(project.check(1)["problems"].as_array().unwrap().len(), 0);
}
