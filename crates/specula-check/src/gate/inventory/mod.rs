//! Takes the inventory of a version of a package.

mod code;
mod driver;
mod evaluation;
mod models;

pub(super) use models::{bound_name, model_name, parameters};

use super::catalog::Catalog;
use super::facts::{Extent, Fact, Facts, Inventory, Meaning};
use super::renames::Renames;
use super::version::Version;
use crate::report::Location;

pub(super) const CODE: &str = "code";

pub(super) fn take(version: &Version<'_>, catalog: &Catalog<'_>, renames: &Renames) -> Inventory {
    let drivers: Vec<_> = version.drivers().map(|it| (it, driver::facts(version, catalog, it))).collect();
    let mut parts = vec![(CODE.to_owned(), code::facts(version, catalog, &drivers))];
    parts.extend(drivers.into_iter().map(|(it, facts)| (format!("driver `{}`", it.name), facts)));
    parts.extend(models::parts(version));
    let mut inventory = Inventory::new();
    for (part, Sheet(facts)) in parts {
        // Drivers of two modules can have one name.
        let part = renamed(&part, renames);
        let numbered = (1..).map(|copy| if copy == 1 { part.clone() } else { format!("{part} ({copy})") });
        let part = numbered.into_iter().find(|part| !inventory.contains_key(part)).unwrap_or_default();
        inventory
            .insert(part, facts.into_iter().map(|(name, fact)| (renamed(&name, renames), fact)).collect());
    }
    inventory
}

/// Only what stands in backticks is the user's.
fn renamed(name: &str, renames: &Renames) -> String {
    let piece =
        |(at, piece): (usize, &str)| if at % 2 == 1 { renames.within(piece) } else { piece.to_owned() };
    name.split('`').enumerate().map(piece).collect::<Vec<_>>().join("`")
}

/// The facts of one part, as they are gathered.
#[derive(Default)]
struct Sheet(Facts);

impl Sheet {
    /// Numbers under one name add up, and so do sets.
    fn add(&mut self, name: impl Into<String>, extent: Extent, location: Option<Location>) {
        self.add_formula(name, extent, location, None);
    }

    fn add_formula(
        &mut self,
        name: impl Into<String>,
        extent: Extent,
        location: Option<Location>,
        meaning: Option<Meaning>,
    ) {
        use Extent::*;
        let name = name.into();
        if extent.is_void() && !matches!(extent, Number(_)) {
            return;
        }
        let Some(known) = self.0.get_mut(&name) else {
            self.0.insert(name, Fact { extent, location, meaning });
            return;
        };
        match (&mut known.extent, extent) {
            (Number(sum), Number(more)) => *sum = sum.saturating_add(more),
            (Values(all), Values(more))
            | (Code { code: all }, Code { code: more })
            | (Except { except: all }, Except { except: more }) => all.extend(more),
            (Code { code }, other) => _ = code.insert(format!("{other:?}")),
            (Present(_), _) => {}
            (known, Code { mut code }) => {
                code.insert(format!("{known:?}"));
                *known = Code { code };
            }
            (known, other) => *known = other,
        }
    }
}
