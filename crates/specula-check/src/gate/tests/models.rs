use super::{LIB, QUOTA, Repository};

const TLA: &str = "specula/counter/Counter.tla";
const CFG: &str = "specula/counter/Counter.cfg";
const CONFIG: &str = "specula/counter/model.toml";
const SETTINGS: &str = "specula/specula.toml";

fn counter() -> Repository {
    Repository::of_example("lost-update-fixed", &[LIB, "tests/drivers.rs", TLA, CFG])
}

#[test]
fn each_twin_of_an_invariant_counts() {
    let counter = counter();
    let (in_rust, in_tla) =
        ("`Counter::no_save_is_lost` is weaker", "`NoSaveIsLost` in model `Counter` is weaker");
    counter.expect(&[(LIB, "row.stored == row.saves", "row.stored <= row.saves")], &[in_rust]);
    counter.expect(
        &[(
            TLA,
            "NoSaveIsLost == stored = saves",
            "Agree(a, b) == a <= b\nNoSaveIsLost == Agree(stored, saves)",
        )],
        &[in_tla],
    );
    counter.expect(&[(CFG, "INVARIANT NoSaveIsLost", "")], &["`NoSaveIsLost` in model `Counter` is gone"]);
    counter.expect(&[(LIB, "#[specula::invariant]", "#[specula::invariant(at = quiescence)]")], &[in_rust]);
    let equal = [
        (LIB, "row.stored == row.saves", "row.stored >= row.saves && row.stored <= row.saves"),
        (TLA, "== stored = saves", "== stored - saves = 0"),
    ];
    counter.expect(&equal, &[]);
    counter.expect(&[(LIB, "saves", "writes"), (TLA, "saves", "writes")], &[]);
    counter.expect(
        &[
            (TLA, "NoSaveIsLost", "AllSaved"),
            (CFG, "NoSaveIsLost", "AllSaved"),
            (LIB, "no_save_is_lost", "all_saved"),
        ],
        &[],
    );
}

#[test]
fn constants_and_constraints_are_bounds() {
    let counter = counter();
    counter.expect(
        &[(CFG, "SavesEach = 2", "SavesEach = 1"), (CFG, "{0, 1}", "{0}")],
        &["`SavesEach`", "the size of constant `Threads`"],
    );
    counter.expect(&[(CFG, "SavesEach = 2", "SavesEach = 3"), (CFG, "{0, 1}", "{0, 1, 2}")], &[]);
    let constrained = [
        (TLA, "====", "Few == saves < 3\nLive == <>(saves = 1)\n===="),
        (CFG, "INIT", "CONSTRAINT Few\nPROPERTY Live\nINIT"),
    ];
    counter.expect(&constrained, &["constraints in model `Counter` gained `Few"]);
    counter.edit(&constrained);
    counter.commit();
    counter.expect(&[(TLA, "saves < 3", "saves < 2")], &["no longer searched: saves = 2"]);
    counter.expect(&[(TLA, "saves < 3", "saves <= 3"), (TLA, "saves = 1", "1 = saves")], &[]);
    counter.expect(&[(TLA, "saves = 1", "saves >= 0")], &["property `Live` in model `Counter` changed"]);
}

#[test]
fn settings_that_check_less_are_weakenings() {
    let counter = counter();
    let config = "hidden = [\"Save\"]\nignore_tests = [\"a\"]\n[masked]\nno_save_is_lost = \"retries\"";
    counter.expect(
        &[(CONFIG, "", config)],
        &["hidden in model `Counter` gained `Save`", "ignore_tests", "masked"],
    );
    counter.expect(
        &[(SETTINGS, "", "runs = 10")],
        &["runs in profile pr in model `Counter` fell from 100 to 10", "nightly"],
    );
    counter.expect(&[(SETTINGS, "", "[profile.pr]\nmax_depth = 3")], &["max_depth in profile pr"]);
    counter.expect(&[(CONFIG, "", "risk = \"low\"")], &["runs", "samples", "pr", "nightly"]);
    counter.expect(&[(CONFIG, "", "risk = \"high\""), (SETTINGS, "", "runs = 50\nseed = 7")], &[]);
    let scenario =
        "[invariants.no_save_is_lost]\nfaults = [\"Save\"]\n[scenarios.short]\nbound = { Save = 3 }\n";
    counter.edit(&[(CONFIG, "", scenario)]);
    counter.commit();
    counter.expect(&[(CONFIG, "", "\n")], &["scenario `short` of `Counter` is gone", "fault model"]);
    counter.expect(
        &[(CONFIG, "= 3", "= 2")],
        &["bound on `Save` in scenario `short` of `Counter` fell from 3 to 2"],
    );
    counter.expect(&[(CONFIG, "short", "brief"), (CONFIG, "= 3", "= 4")], &[]);
    counter.git(&["rm", "--quiet", TLA, CFG]);
    counter.expect(&[], &["the written model", "`NoSaveIsLost`"]);
}

#[test]
fn a_bound_of_a_derived_model_may_only_rise() {
    let config = "specula/quota/model.toml";
    let quota = Repository::of(&[(LIB, QUOTA), (config, "[bounds]\nused = 2")]);
    quota.expect(&[(config, "2", "1")], &["the bound on `used` in model `Quota` fell from 2 to 1"]);
    quota.expect(&[(config, "used = 2", "")], &[]);
}
