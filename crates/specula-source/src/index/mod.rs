//! What a package's annotations say, read from its source without building it.

mod bodies;
mod cfg;
mod doubts;
mod exports;
mod items;
mod modules;
mod paths;
mod receivers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use cfg::Cfg;
pub use paths::SourcePath;
use proc_macro2::Span;

use crate::annotation::{ActionOptions, FieldOptions, InvariantOptions, StateOptions};

/// A range in a source file. Lines count from 1, and columns in characters from 0.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub file: PathBuf,
    pub start: (usize, usize),
    pub end: (usize, usize),
}

impl Location {
    pub fn of(file: &Path, span: Span) -> Location {
        let (start, end) = (span.start(), span.end());
        Location { file: file.to_owned(), start: (start.line, start.column), end: (end.line, end.column) }
    }

    pub fn line(&self) -> usize {
        self.start.0
    }
}

/// Source that cannot be read, or a misused annotation.
#[derive(Clone, Debug)]
pub struct Problem {
    pub message: String,
    pub location: Location,
}

/// A crate of the package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: String,
    pub kind: TargetKind,
    pub root: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    Library,
    Binary,
    Test,
}

pub struct Module {
    /// Its position in the targets that were indexed.
    pub target: usize,
    pub path: Vec<String>,
    pub file: PathBuf,
    /// It and all modules around it are `pub`.
    pub is_public: bool,
    /// It exists only under `cfg(test)`, or in a test crate.
    pub is_test: bool,
    /// Less its modules, and less whatever `cfg` leaves out.
    pub items: Vec<syn::Item>,
}

pub struct StateType {
    pub name: String,
    pub module: usize,
    pub location: Location,
    pub options: StateOptions,
    /// Empty for an enum.
    pub fields: Vec<(syn::Field, FieldOptions)>,
    pub item: syn::DeriveInput,
    pub has_default: bool,
    /// How another crate names it, without the crate's name.
    pub public_path: Option<Vec<String>>,
}

#[derive(Clone)]
pub enum Role {
    Unmarked,
    Action(ActionOptions),
    Operation(ActionOptions),
    Invariant(InvariantOptions),
    Driver,
}

/// A step that traces can hold.
#[derive(Clone, Debug)]
pub struct StepSite {
    pub name: String,
    pub location: Location,
    /// An action or a `step!`, and not a part of an operation that was split automatically.
    pub is_named: bool,
}

pub struct Function {
    pub name: String,
    /// The type of the `impl` block around it.
    pub owner: Option<String>,
    pub in_trait_impl: bool,
    pub is_public: bool,
    pub module: usize,
    /// Its name.
    pub location: Location,
    pub last_line: usize,
    pub role: Role,
    pub signature: syn::Signature,
    pub body: syn::Block,
    pub steps: Vec<StepSite>,
    /// Accesses with an ordering weaker than `SeqCst`.
    pub weak_orderings: Vec<(Location, &'static str)>,
    /// Locks, atomic accesses and wake-ups at which no macro puts a shim, each with the last name in its receiver or,
    /// for an atomic whose ordering is not spelt out, in that ordering.
    pub unseen_points: Vec<(Location, crate::points::Point, String)>,
    /// The last names in the receivers of its condition variable waits.
    pub waits_on: Vec<String>,
    /// Every name that it calls.
    pub callees: Vec<String>,
}

pub struct Index {
    pub targets: Vec<Target>,
    pub cfg: Cfg,
    pub modules: Vec<Module>,
    pub types: Vec<StateType>,
    pub functions: Vec<Function>,
    pub sources: BTreeMap<PathBuf, String>,
    pub problems: Vec<Problem>,
}

impl Index {
    pub fn read(targets: Vec<Target>, cfg: &Cfg) -> Index {
        Index::read_with(targets, cfg, BTreeMap::new())
    }

    /// As if the files of `sources` had these texts.
    pub fn read_with(targets: Vec<Target>, cfg: &Cfg, sources: BTreeMap<PathBuf, String>) -> Index {
        let mut index = Index {
            targets,
            cfg: cfg.clone(),
            modules: Vec::new(),
            types: Vec::new(),
            functions: Vec::new(),
            sources,
            problems: Vec::new(),
        };
        modules::load(&mut index, cfg);
        items::collect(&mut index, cfg);
        doubts::settle(&mut index);
        index
    }

    /// The package as tests outside the library see it, if `cfg(test)` may do more to it than to add modules.
    pub fn untested(&self) -> Option<Index> {
        let own = self.modules.iter().filter(|module| !module.is_test);
        let depends = |text: &String| {
            let mut conditions = text.split("cfg").skip(1).filter(|rest| rest.starts_with(['(', '!']));
            conditions.any(|rest| {
                let (condition, after) = rest.split_once([']', '{', ';']).unwrap_or((rest, ""));
                let adds_module = !condition.contains("not") && after.trim_start().starts_with("mod ");
                condition.contains("test") && !adds_module
            })
        };
        let may_differ = own.filter_map(|module| self.sources.get(&module.file)).any(depends);
        may_differ
            .then(|| Index::read_with(self.targets.clone(), &self.cfg.tested(false), self.sources.clone()))
    }

    pub fn state_type(&self, name: &str) -> Option<&StateType> {
        self.types.iter().find(|state| state.name == name)
    }

    /// The package's one enum of that name, with its module, if it has no data.
    pub fn plain_enum(&self, ty: &syn::Type) -> Option<(usize, &syn::ItemEnum)> {
        let items =
            self.modules.iter().enumerate().flat_map(|(at, it)| it.items.iter().map(move |item| (at, item)));
        let mut named = items.filter_map(|(module, item)| match item {
            syn::Item::Enum(it) if crate::signature::is_named(ty, &it.ident.to_string()) => {
                Some((module, it))
            }
            _ => None,
        });
        let has_no_data =
            |it: &syn::ItemEnum| it.variants.iter().all(|variant| variant.fields == syn::Fields::Unit);
        named.next().filter(|(_, it)| has_no_data(it) && named.next().is_none())
    }

    pub fn target_of(&self, module: usize) -> &Target {
        &self.targets[self.modules[module].target]
    }

    /// How another crate names a free function or a type of the library, without the crate's name.
    pub fn public_path(&self, module: usize, name: &str) -> Option<Vec<String>> {
        exports::public_path(&self.modules, module, name)
    }

    /// The marked methods that a user of the type would call: the public ones or, if it has none, those that no
    /// other marked function calls.
    pub fn entry_points(&self, state: &str) -> Vec<&Function> {
        let marked = || self.functions.iter().filter(|function| !function.steps.is_empty());
        let own: Vec<_> = marked()
            .filter(|function| function.owner.as_deref() == Some(state) && !function.in_trait_impl)
            .collect();
        let has_public = own.iter().any(|function| function.is_public);
        let is_helper = |function: &Function| {
            marked().any(|caller| caller.name != function.name && caller.callees.contains(&function.name))
        };
        own.into_iter()
            .filter(|function| if has_public { function.is_public } else { !is_helper(function) })
            .collect()
    }

    /// The innermost function that has this line.
    pub fn function_at(&self, file: &Path, line: usize) -> Option<&Function> {
        let has_line = |function: &&Function| {
            function.location.file == file && (function.location.line()..=function.last_line).contains(&line)
        };
        self.functions.iter().filter(has_line).max_by_key(|function| function.location.line())
    }

    fn refuse(&mut self, file: &Path, error: syn::Error) {
        self.problems.extend(
            error.into_iter().map(|error| Problem {
                message: error.to_string(),
                location: Location::of(file, error.span()),
            }),
        );
    }
}
