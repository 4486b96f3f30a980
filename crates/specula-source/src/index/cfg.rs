//! Conditional compilation, so that the index holds what the test build holds.

use std::collections::BTreeSet;

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Lit, Meta, Token};

/// The options that are set, written as `rustc --print cfg` writes them: `unix`, `feature="std"`.
#[derive(Clone, Debug, Default)]
pub struct Cfg(pub BTreeSet<String>);

fn arguments(meta: &Meta) -> Vec<Meta> {
    let list = meta
        .require_list()
        .and_then(|list| list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated));
    list.map(Vec::from_iter).unwrap_or_default()
}

/// No option of the compiler's has this form.
const UNTESTED: &str = "!test";

impl Cfg {
    /// With `is_tested` off, as a library is built for the tests beside it: without `cfg(test)`.
    pub fn tested(&self, is_tested: bool) -> Cfg {
        let others = self.0.iter().filter(|option| *option != UNTESTED).cloned();
        Cfg(others.chain((!is_tested).then(|| UNTESTED.to_owned())).collect())
    }

    fn holds(&self, predicate: &Meta, testing: bool) -> bool {
        let name = predicate.path().get_ident().map(ToString::to_string).unwrap_or_default();
        let inner = || arguments(predicate).into_iter().map(|inner| self.holds(&inner, testing));
        match predicate {
            Meta::Path(_) => {
                (name == "test" && testing && !self.0.contains(UNTESTED)) || self.0.contains(&name)
            }
            Meta::NameValue(pair) => {
                matches!(&pair.value, Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) if self.0.contains(&format!("{name}={:?}", text.value())))
            }
            Meta::List(_) if name == "all" => inner().all(|holds| holds),
            Meta::List(_) if name == "any" => inner().any(|holds| holds),
            Meta::List(_) => !inner().any(|holds| holds),
        }
    }

    /// The attributes, with each `cfg_attr` that holds replaced by its own.
    pub fn active(&self, attributes: &[Attribute]) -> Vec<Meta> {
        attributes.iter().flat_map(|attribute| self.expand(attribute.meta.clone())).collect()
    }

    fn expand(&self, meta: Meta) -> Vec<Meta> {
        if !meta.path().is_ident("cfg_attr") {
            return vec![meta];
        }
        let mut parts = arguments(&meta).into_iter();
        let holds = parts.next().is_some_and(|predicate| self.holds(&predicate, true));
        parts.filter(|_| holds).flat_map(|inner| self.expand(inner)).collect()
    }

    /// Whether an item with these attributes is compiled, with or without `cfg(test)`.
    pub fn keeps(&self, attributes: &[Attribute], testing: bool) -> bool {
        let active = self.active(attributes);
        let mut conditions = active.iter().filter(|meta| meta.path().is_ident("cfg")).flat_map(arguments);
        conditions.all(|predicate| self.holds(&predicate, testing))
    }
}
