//! Reads our TOML files.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::Locator;
use crate::report::{Fallible, Problem};

/// A file that is absent says nothing.
pub(super) fn read<T: DeserializeOwned + Default>(path: &Path, locator: &Locator) -> Fallible<T> {
    if !path.exists() {
        return Ok(T::default());
    }
    let text = crate::files::read(path)?;
    toml_edit::de::from_str(&text).map_err(|error| {
        let location = locator.bytes(path, &text, error.span().unwrap_or(0..0));
        Problem::error("config", error.message()).at(location).into()
    })
}
