//! Where the tests that a driver or a type includes into its own crate come from.

use std::path::{Path, PathBuf};

/// While the crate is compiled, this may name a generated driver, in a folder named after its type.
pub const DRIVER_VARIABLE: &str = "SPECULA_GENERATED_DRIVER";
/// The tests stand in a module with this name and the item's.
pub const MODULE_PREFIX: &str = "specula_tests_of_";

/// The item's reproductions, relative to the package. Cargo does not look for tests there.
pub fn folder_of(item: &str) -> PathBuf {
    Path::new("tests/specula").join(item)
}
