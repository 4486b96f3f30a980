//! What the package's traits have to do with one another, and with its modules.

use specula_source::signature::words;

use super::{Definition, LIBRARY_SCOPE, Program, Resolved};

impl Program<'_> {
    /// Whether the standard library and Rust's own syntax can reach the members of this `impl` block.
    pub(crate) fn is_implicit(&self, owner: usize) -> bool {
        let block = &self.impls[owner];
        block.scope == LIBRARY_SCOPE || (block.trait_name.is_some() && block.own_trait.is_none())
    }

    pub(crate) fn add_supertraits(&self, names: &mut Vec<String>) {
        let mut unseen: Vec<_> = self.impls.iter().filter_map(|block| block.own_trait).collect();
        while let Some(at) = unseen.iter().position(|it| names.iter().any(|name| it.ident == name)) {
            names.extend(words(&unseen.swap_remove(at).supertraits));
        }
    }

    /// Whether a value may be known by this trait alone, in code that is not generic.
    pub(crate) fn stands_for_types(&self, name: &str) -> bool {
        let mut names = self.in_abstract_types.iter().cloned().collect();
        self.add_supertraits(&mut names);
        names.iter().any(|known| known == name)
    }

    /// Under any name.
    pub(crate) fn sees_trait(&self, scope: usize, name: &str) -> bool {
        let mut around = std::iter::successors(Some(scope), |scope| self.scopes[*scope].outer);
        let renames = |scope: usize| {
            self.scopes[scope].imports.iter().any(|(_, path)| path.last().is_some_and(|it| it == name))
        };
        around.any(renames)
            || matches!(self.resolve_name(scope, name), Resolved::Item(Definition::Trait(..), 0))
    }
}
