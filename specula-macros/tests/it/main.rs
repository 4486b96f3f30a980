//! What only the compiler can tell: errors, editions, lints and the generated code.
//! The events that expansions record are tested in `specula`.

mod builds;

/// `TRYBUILD=overwrite` writes the snapshots anew.
#[test]
fn each_mistake_gives_one_error_at_its_token() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
