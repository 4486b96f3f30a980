use super::{LIB, QUOTA, Repository, manifest};

const SMALL: &str = "#[specula::invariant]\n    fn stays_small";

#[test]
fn a_rust_invariant_is_weakened_in_many_ways() {
    let quota = Repository::of(&[(LIB, QUOTA)]);
    let weaker = "`Quota::stays_small` is weaker";
    quota.expect(&[(LIB, "LIMIT: u8 = 2", "LIMIT: u8 = 3")], &["only the new one allows: used = 3"]);
    quota.expect(&[(LIB, "<= LIMIT", "<= LIMIT || self.is_open")], &[weaker]);
    quota.expect(&[(LIB, "self.used <= LIMIT", "self.used <= LIMIT || self.used > 100")], &[weaker]);
    quota.expect(&[(LIB, "== self.holders", ">= self.holders")], &["`Quota::counts_its_holders` is weaker"]);
    quota.expect(&[(LIB, SMALL, "fn stays_small")], &["`Quota::stays_small` is gone"]);
    quota.expect(&[(LIB, SMALL, &format!("#[cfg(any())]\n{SMALL}"))], &["`Quota::stays_small` is gone"]);
    quota.expect(
        &[(LIB, "stays_small", "is_small"), (LIB, "<= LIMIT", "<= 5")],
        &["no new invariant rules out"],
    );
    quota.expect(&[(LIB, "self.used <= LIMIT", "other::small(self.used)")], &["may check less"]);
}

#[test]
fn what_checks_as_much_raises_no_alarm() {
    let quota = Repository::of(&[(LIB, QUOTA)]);
    quota.expect(&[(LIB, "self.used <= LIMIT", "// Small.\n!(self.used > LIMIT)")], &[]);
    quota.expect(&[(LIB, "self.used <= LIMIT", "matches!(self.used, 0 | 1 | 2)")], &[]);
    quota.expect(&[(LIB, "LIMIT: u8 = 2", "LIMIT: u8 = 1")], &[]);
    quota.expect(&[(LIB, "<= LIMIT", "<= LIMIT && other::small(self.used)")], &[]);
    let renamed =
        [(LIB, "used", "taken"), (LIB, "Quota", "Budget"), (LIB, "acquire", "take"), (LIB, "client", "who")];
    quota.expect(&renamed, &[]);
    quota.expect(
        &[(LIB, "used", "taken"), (LIB, "<= LIMIT", "< LIMIT + 1"), (LIB, "stays_small", "is_small")],
        &[],
    );
    let split = "usize::from(self.used) <= self.holders.len()\n}\n\
        #[specula::invariant]\nfn at_least(&self) -> bool { usize::from(self.used) >= self.holders.len()";
    quota.expect(&[(LIB, "self.is_balanced()", split)], &[]);
    quota.expect(&[(LIB, "", "mod quota;\npub use quota::Quota;"), ("src/quota.rs", "", QUOTA)], &[]);
    quota.expect(&[(LIB, "0..3", "0..=3"), (LIB, "is_open: bool,", "is_open: bool, spare: u8,")], &[]);
}

#[test]
fn marks_that_check_less_are_weakenings() {
    let quota = Repository::of(&[(LIB, QUOTA)]);
    quota.expect(&[(LIB, "0..3", "0..2")], &["argument 1 of action `Quota::acquire` lost `2`"]);
    quota.expect(
        &[(LIB, "is_open: bool", "#[specula(skip)] is_open: bool")],
        &["`is_open` of type `Quota` is now skipped"],
    );
    quota.expect(&[(LIB, "holders: B", "#[specula(len)] holders: B")], &["is now recorded in part"]);
    quota.expect(&[(LIB, "#[specula::action]", "")], &["action `Quota::toggle` is gone"]);
    let driver = "#[specula::driver]\nfn few(d: &mut specula::Driver) {\nlet quota = d.owned(demo::Quota::default());\n\
        d.call(\"acquire\", || quota.get().acquire(specula::pick(\"client\", 0..1)));\n}";
    quota.expect(&[("tests/drivers.rs", "", driver)], &["lost `1`, `2`"]);
}

#[test]
fn features_and_other_members_count() {
    let gated = QUOTA.replace(SMALL, &format!("#[cfg(feature = \"strict\")]\n{SMALL}"));
    let gated = gated.replace("self.is_balanced()", "rules::agree(self.used, self.holders.len())");
    let root = manifest("demo")
        + "rules = { path = \"rules\" }\n[features]\ndefault = [\"strict\"]\nstrict = []\n[workspace]\n";
    let workspace = Repository::of(&[
        ("Cargo.toml", &root),
        (LIB, &gated),
        ("rules/Cargo.toml", "[package]\nname = \"rules\"\nversion = \"0.1.0\"\n"),
        (
            "rules/src/lib.rs",
            "pub fn agree(a: u8, b: usize) -> bool { a as usize == b }\npub fn other() -> u8 { 1 }",
        ),
    ]);
    workspace.expect(&[("Cargo.toml", "default = [\"strict\"]", "")], &["`Quota::stays_small` is gone"]);
    workspace.expect(&[("rules/src/lib.rs", "==", ">=")], &["`Quota::counts_its_holders` changed"]);
    workspace.expect(&[("rules/src/lib.rs", "{ 1 }", "{ 2 }")], &[]);
    let in_tests = "[dev-dependencies]\ndemo = { path = \".\", features = [\"strict\"] }\n[features]";
    workspace.expect(&[("Cargo.toml", "[features]\ndefault = [\"strict\"]", in_tests)], &[]);
}
