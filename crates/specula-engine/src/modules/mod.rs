//! The standard and community modules, as tables of native operators.

use crate::native::Native;

const MODULES: &[(&str, &[Native])] = &[];

pub(crate) fn find(module: &str, name: &str) -> Option<&'static Native> {
    let (_, operators) = MODULES.iter().find(|(known, _)| *known == module)?;
    operators.iter().find(|operator| operator.name == name)
}
