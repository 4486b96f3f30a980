//! A model's properties as the Rust code knows them.

use heck::ToSnakeCase;
use specula_source::index::{Function, Index, Role};
use specula_trace::same_name;

use crate::Subject;
use crate::project::Locator;
use crate::report::Location;

pub(super) struct Names<'a> {
    pub(super) index: &'a Index,
    pub(super) subject: &'a Subject,
    pub(super) locator: &'a Locator,
}

impl Names<'_> {
    fn twin(&self, property: &str) -> Option<&Function> {
        let mut functions = self.subject.functions(self.index);
        functions.find(|it| matches!(it.role, Role::Invariant(_)) && same_name(&it.name, property))
    }

    pub(super) fn shown(&self, property: &str) -> String {
        match self.twin(property) {
            Some(function) => function.name.clone(),
            None if self.subject.written().is_some() => property.to_owned(),
            None => property.to_snake_case(),
        }
    }

    pub(super) fn location(&self, property: &str, in_model: Location) -> Location {
        self.twin(property).map_or(in_model, |function| self.locator.source(&function.location))
    }
}
