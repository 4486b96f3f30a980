//! What the file guard lets through, and what it stops.

use super::*;

const MANIFEST: &str = "[package]\nname = \"pool\"\n\n[dev-dependencies]\nspecula = { path = \"..\" }\n";
const SOURCE: &str = "pub struct Pool { free: Mutex<Vec<u8>>, size: u8 }
impl Pool {
    pub fn take(&self, clock: &Clock) -> Option<u8> {
        if clock.is_late() || self.size == 0 { return None; }
        let spare = self.size + 1 * 2;
        self.free.lock().unwrap().pop()
    }
    fn is_sane(&self) -> bool { self.size > 0 }
    fn wipe(&self) { self.free.lock().unwrap().clear() }
}
// end
";

/// The code of the refusal; or else `taken` or `ignored`.
fn fate(scope: Scope, name: &str, text: &str) -> String {
    let original = tempfile::tempdir().unwrap();
    for (name, text) in
        [("Cargo.toml", MANIFEST), ("src/lib.rs", SOURCE), ("tests/own.rs", "#[test] fn a() {}")]
    {
        crate::files::put(&original.path().join(name), text).unwrap();
    }
    let guard =
        FileGuard { original: original.path(), accepted: &Edits::new(), workspace: "", package: "", scope };
    let texts = Edits::from([(name.to_owned(), Some(text.to_owned()))]);
    match guard.admit(Difference { texts, others: Vec::new() }) {
        Ok(edits) => if edits.is_empty() { "ignored" } else { "taken" }.to_owned(),
        Err(problems) => problems[0].code.clone(),
    }
}

#[test]
fn source_may_gain_annotations_and_nothing_else() {
    let invariant = |body: &str| {
        format!("impl Pool {{ /** Why. */ #[specula::invariant] fn holds(&self) -> bool {{ {body} }} }}")
    };
    let driver = |body: &str| {
        format!("#[cfg(test)] mod specula_drivers {{ #[specula::driver] fn d(d: &mut Driver) {{ {body} }} }}")
    };
    let in_place = [
        ("pub struct", "#[specula::state(view(n = self.free.lock().unwrap().len()))] pub struct", "taken"),
        ("size: u8", "#[specula(skip)]\n size: u8", "taken"),
        ("fn is_sane", "#[specula::invariant] fn is_sane", "taken"),
        ("clock.is_late()", "specula::choose!(Late, clock.is_late())", "taken"),
        ("self.free.lock().unwrap().pop()", "specula::step!(Pop, self.free.lock().unwrap().pop())", "taken"),
        ("self.size == 0", "specula::choose!(Empty, self.size == 0)", "illegal-state"),
        (
            "pub struct",
            "#[specula::state(view(n = self.free.lock().unwrap().pop()))] pub struct",
            "illegal-state",
        ),
        ("self.size + 1", "specula::step!(Sum, self.size + 1)", "changed-logic"),
        ("1 * 2", "specula::step!(Product, 1 * 2)", "taken"),
        ("self.size + 1 * 2", "specula::step!(Sum, self.size + 1 * 2)", "taken"),
        (
            "clock.is_late() || self.size",
            "specula::step!(Either, clock.is_late() || self.size)",
            "changed-logic",
        ),
        ("size: u8", "pub size: u8", "changed-logic"),
        ("pub struct", "#[derive(Default)] pub struct", "changed-logic"),
        ("== 0", "== 1", "changed-logic"),
        (
            "fn is_sane(&self) -> bool { self.size > 0 }",
            "#[specula::invariant] fn is_sane(&self) -> bool { true }",
            "changed-logic",
        ),
        ("return None; }", "return None;", "syntax"),
    ];
    let appended = [
        ("extern crate specula;".to_owned(), "taken"),
        (
            invariant(
                "let mut seen = BTreeSet::new(); self.free.lock().unwrap().iter().all(|it| seen.insert(*it))",
            ),
            "taken",
        ),
        (invariant("let mut all = self.free.lock().unwrap().clone(); all.sort(); all.is_empty()"), "taken"),
        (invariant("let mut all = self.free.lock().unwrap(); all.clear(); true"), "illegal-state"),
        (invariant("self.inner.wipe(); true"), "illegal-state"),
        (driver("d.shared(Pool::new()).wipe();"), "illegal-state"),
        (driver("d.shared(Pool::new()).take(&Clock);"), "taken"),
        (invariant("self.take(&Clock).is_some()"), "illegal-state"),
        (driver("let pool = d.shared(Pool::new()); d.invariant(\"sized\", move || pool.size > 0);"), "taken"),
        (driver("let mut pool = Pool::new(); pool.size = 9;"), "illegal-state"),
        (driver("d.shared(Pool { free: Default::default(), size: 9 });"), "illegal-state"),
        ("impl Pool { pub fn set(&mut self) { self.size = 9 } }".to_owned(), "changed-logic"),
    ];
    for (from, to, expected) in
        in_place.into_iter().chain(appended.iter().map(|(to, fate)| ("// end", &**to, *fate)))
    {
        assert_eq!(fate(Scope::Checks, "src/lib.rs", &SOURCE.replacen(from, to, 1)), expected, "{to}");
    }
}

#[test]
fn each_task_may_touch_only_its_own_files() {
    let with = |more: &str| format!("{MANIFEST}{more}");
    let cases = [
        (Scope::Checks, "tests/drivers.rs", "fn a(to: std::net::SocketAddr) {}".to_owned(), "taken"),
        (Scope::Checks, "tests/drivers.rs", "use std::{fs, sync};".to_owned(), "edited-trace"),
        (
            Scope::Checks,
            "tests/drivers.rs",
            "#[path = \"../src/lib.rs\"] mod open;".to_owned(),
            "illegal-state",
        ),
        (Scope::Checks, "tests/own.rs", "#[test] #[ignore] fn a() {}".to_owned(), "changed-logic"),
        (Scope::Checks, "tests/specula_pool.rs", "#[test] fn a() { panic!() }".to_owned(), "ignored"),
        (Scope::Checks, "notes.txt", "Notes.".to_owned(), "ignored"),
        (Scope::Checks, "build.rs", "fn main() {}".to_owned(), "forbidden-edit"),
        (Scope::Checks, ".cargo/config.toml", "[build]".to_owned(), "forbidden-edit"),
        (Scope::Checks, "specula/specula.toml", "runs = 1".to_owned(), "forbidden-edit"),
        (Scope::Checks, "specula/pool/run.ndjson", "{}".to_owned(), "edited-trace"),
        (Scope::Checks, "Cargo.toml", with("bytes = \"1\"\n[[test]]\nname = \"drivers\"\n"), "taken"),
        (
            Scope::Checks,
            "Cargo.toml",
            with("[[test]]\nname = \"a\"\npath = \"src/lib.rs\"\n"),
            "forbidden-edit",
        ),
        (Scope::Checks, "Cargo.toml", with("[profile.dev]\noverflow-checks = false\n"), "forbidden-edit"),
        (Scope::Checks, "Cargo.toml", MANIFEST.replace("..", "fake"), "forbidden-edit"),
        (Scope::Scenarios, "specula/pool/model.toml", "[scenarios.a]\ndisable = [\"b\"]".to_owned(), "taken"),
        (Scope::Scenarios, "specula/pool/model.toml", "max_depth = 1".to_owned(), "reference-model"),
        (Scope::Scenarios, "specula/pool/Pool.tla", String::new(), "reference-model"),
        (Scope::NewTests, "tests/claim.rs", "#[test] fn a() {}".to_owned(), "taken"),
        (Scope::NewTests, "specula/pool/model.toml", String::new(), "forbidden-edit"),
        (Scope::AnswerOnly, "tests/drivers.rs", String::new(), "forbidden-edit"),
    ];
    for (scope, name, text, expected) in cases {
        assert_eq!(fate(scope, name, &text), expected, "{scope:?} {name}: {text}");
    }
}
