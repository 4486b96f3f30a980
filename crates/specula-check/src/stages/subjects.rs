//! Which models a package has, and which code each stands for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use specula_engine::{Host, Model, ModelOptions};
use specula_source::index::{Function, Index, Role, StateType};
use specula_source::signature::words;
use specula_tla::Loader;
use specula_tla::tree::{DefId, Level};
use specula_trace::{Event, Kind, Trace, same_name};

use super::Context;
use super::drivers::Driver;
use crate::project::{Locator, ModelConfig};
use crate::report::{Fallible, Location, Origin, Problem, Report};
use crate::{Package, files};

/// The steps that a driver's faults and its cluster record.
pub(super) const STEPS_OF_DRIVERS: [&str; 11] = [
    "elapse",
    "deliver",
    "lose",
    "duplicate",
    "crash",
    "restart",
    "partition",
    "heal",
    "cancel",
    "stop",
    "resume",
];

/// Something to check: marked code, and the model of it.
pub struct Subject {
    pub name: String,
    /// Its types, with those inside them. `None` if it stands for the whole package.
    types: Option<BTreeSet<String>>,
    /// The root module of a written model.
    written: Option<PathBuf>,
    /// `specula/<model>`, if it has one.
    pub folder: Option<PathBuf>,
    pub config: ModelConfig,
    /// The modules beside a model.toml that configures a derived model.
    pub(super) parts: Vec<PathBuf>,
}

pub struct Loaded {
    pub model: Model,
    pub origin: Origin,
    /// The actions for which the code records nothing.
    pub hidden: Vec<DefId>,
    pub derived: Option<specula_derive::Derived>,
}

impl Loaded {
    pub fn new(model: Model, origin: Origin) -> Loaded {
        Loaded { model, origin, hidden: Vec::new(), derived: None }
    }

    pub(super) fn problem(&self, locator: &Locator, error: &specula_engine::Error) -> Problem {
        locator.diagnostic(&self.model.spec().sources, &error.to_diagnostic())
    }
}

impl Subject {
    pub fn discover(package: &Package<'_>, index: &Index) -> Fallible<Vec<Subject>> {
        let folders: Vec<_> = files::entries(&package.directory().join("specula"))?
            .into_iter()
            .filter(|entry| entry.is_dir())
            .collect();
        let mut subjects = Vec::new();
        for folder in &folders {
            subjects.push(Subject::of_folder(package, index, folder, folders.len() == 1)?);
        }
        if subjects.iter().any(|subject| subject.types.is_none()) {
            return Ok(subjects);
        }
        let is_marked =
            |function: &&Function| !function.steps.is_empty() || matches!(function.role, Role::Invariant(_));
        let marked: Vec<_> = index.functions.iter().filter(is_marked).collect();
        let has_steps =
            |state: &&StateType| marked.iter().any(|function| function.owner.as_ref() == Some(&state.name));
        let mut rest: Vec<_> = index
            .types
            .iter()
            .filter(has_steps)
            .map(|state| (state, with_inner_types(index, [state.name.clone()])))
            .collect();
        // A type that holds others comes first, and takes them along.
        rest.sort_by_key(|(_, inner)| std::cmp::Reverse(inner.len()));
        let first_found = subjects.len();
        for (state, inner) in rest {
            if subjects.iter().any(|subject| subject.has_type(&state.name)) {
                continue;
            }
            let is_other_end = |subject: &&mut Subject| {
                subject.state_types(index).any(|other| are_ends_of_one_thing(index, state, other))
            };
            if let Some(subject) = subjects[first_found..].iter_mut().find(is_other_end) {
                subject.types.iter_mut().for_each(|types| types.extend(inner.iter().cloned()));
            } else {
                subjects.push(Subject {
                    name: state.name.clone(),
                    types: Some(inner),
                    written: None,
                    folder: None,
                    config: ModelConfig::default(),
                    parts: Vec::new(),
                });
            }
        }
        match subjects.as_mut_slice() {
            [] if !marked.is_empty() => subjects.push(Subject {
                name: package.name().to_owned(),
                types: None,
                written: None,
                folder: None,
                config: ModelConfig::default(),
                parts: Vec::new(),
            }),
            [only] if only.written.is_none() => only.types = None,
            _ => {}
        }
        Ok(subjects)
    }

    fn of_folder(package: &Package<'_>, index: &Index, folder: &Path, is_alone: bool) -> Fallible<Subject> {
        let config = package.model_config(folder)?;
        let shown = package.project.locator.relative(folder);
        let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let configured: Vec<_> = files::entries(folder)?
            .iter()
            .filter(|file| file.extension().is_some_and(|end| end == "cfg"))
            .map(|file| stem(file))
            .collect();
        let name = match (&config.module, configured.as_slice()) {
            (Some(module), _) | (None, [module]) => module.clone(),
            (None, []) if folder.join("model.toml").exists() => stem(folder).replace('-', "_"),
            (None, []) => {
                return Err(Problem::error("model", format!("{shown} has no .cfg file"))
                    .help("a model is `Name.tla` with `Name.cfg` beside it")
                    .into());
            }
            (None, _) => {
                return Err(Problem::error("model", format!("{shown} has several .cfg files"))
                    .help("name one in its model.toml: `module = \"..\"`")
                    .into());
            }
        };
        if let Some(unknown) = config.types.iter().find(|name| {
            !index.functions.iter().any(|function| function.owner.as_ref() == Some(name))
                && index.state_type(name).is_none()
        }) {
            return Err(Problem::error(
                "config",
                format!("{shown}/model.toml lists `{unknown}`, and the package has no such type"),
            )
            .into());
        }
        let namesake = index.types.iter().find(|state| {
            same_name(&state.name, &name) || same_name(&state.name, &stem(folder).replace('-', "_"))
        });
        let types = match namesake {
            _ if !config.types.is_empty() => Some(config.types.clone()),
            _ if is_alone => None,
            Some(state) => Some(vec![state.name.clone()]),
            None => {
                let problem = Problem::error("config", format!("nothing says which code {shown} models"));
                return Err(problem.help("name the model after its type, or list the types in its model.toml: `types = [\"..\"]`").into());
            }
        };
        // A folder with no cfg only configures the derived model.
        let written =
            (config.module.is_some() || !configured.is_empty()).then(|| folder.join(format!("{name}.tla")));
        let mut parts = files::entries(folder)?;
        parts.retain(|file| written.is_none() && file.extension().is_some_and(|end| end == "tla"));
        let types = types.or(namesake.filter(|_| written.is_none()).map(|state| vec![state.name.clone()]));
        let name = namesake.filter(|_| written.is_none()).map_or(name, |state| state.name.clone());
        Ok(Subject {
            name,
            types: types.map(|types| with_inner_types(index, types)),
            written,
            folder: Some(folder.to_owned()),
            config,
            parts,
        })
    }

    /// The written model, or else the first that can be derived without a build.
    pub fn load(&self, package: &Package<'_>, index: &Index) -> Fallible<Option<Loaded>> {
        let Some(root) = &self.written else {
            let derived = self.derive_all(package, index).ok().and_then(|all| all.into_iter().next());
            return derived.map(|derived| self.load_derived(package, derived)).transpose();
        };
        self.load_files(package, index, &Loader::new(), root, Origin::Written).map(Some)
    }

    /// The written model, or else the one that is derived for each driver.
    pub fn load_all(&self, package: &Package<'_>, index: &Index) -> Fallible<Vec<Loaded>> {
        if self.written.is_some() {
            return self.load(package, index).map(Vec::from_iter);
        }
        self.derive_all(package, index)?
            .into_iter()
            .map(|derived| self.load_derived(package, derived))
            .collect()
    }

    pub(super) fn load_files(
        &self,
        package: &Package<'_>,
        index: &Index,
        loader: &Loader,
        root: &Path,
        origin: Origin,
    ) -> Fallible<Loaded> {
        let locator = &package.project.locator;
        let (spec, cfg) = loader
            .load_model(root, &root.with_extension("cfg"))
            .map_err(|error| crate::report::unparsed(&self.name, locator.load_error(&error)))?;
        let (visible, sources) = (spec.visible_defs(), spec.sources.clone());
        let named = |name: &str| {
            visible
                .iter()
                .copied()
                .find(|def| spec[*def].level == Level::Action && same_name(&spec[*def].name, name))
        };
        let unknown = |name| {
            Problem::error(
                "config",
                format!("model.toml lists `{name}` as hidden, and `{}` has no such action", self.name),
            )
        };
        let hidden = self
            .config
            .hidden
            .iter()
            .map(|name| named(name).ok_or_else(|| unknown(name)))
            .collect::<Result<Vec<_>, _>>()?;
        let steps = self.functions(index).flat_map(|function| &function.steps).map(|step| step.name.as_str());
        let of_drivers = driver_steps(index);
        let actions = steps
            .chain(of_drivers.iter().map(String::as_str))
            .filter_map(named)
            .chain(hidden.iter().copied())
            .collect();
        let host = Host { directory: root.parent().unwrap_or(root).to_owned(), ..Host::default() };
        let model = Model::new(spec, &cfg, ModelOptions { actions, host })
            .map_err(|error| locator.diagnostic(&sources, &error.to_diagnostic()))?;
        Ok(Loaded { model, origin, hidden, derived: None })
    }

    /// The root module of a written model.
    pub fn written(&self) -> Option<&Path> {
        self.written.as_deref()
    }

    /// Its types, with those inside them; `None` if it stands for the whole package.
    pub fn types(&self) -> Option<&BTreeSet<String>> {
        self.types.as_ref()
    }

    pub(super) fn has_type(&self, name: &str) -> bool {
        self.types.as_ref().is_none_or(|types| types.contains(name))
    }

    fn has_function(&self, function: &Function) -> bool {
        self.types.is_none() || function.owner.as_ref().is_some_and(|owner| self.has_type(owner))
    }

    pub fn functions<'i>(&self, index: &'i Index) -> impl Iterator<Item = &'i Function> {
        index.functions.iter().filter(|function| self.has_function(function))
    }

    pub fn state_types<'i>(&self, index: &'i Index) -> impl Iterator<Item = &'i StateType> {
        index.types.iter().filter(|state| self.has_type(&state.name))
    }

    /// The one type that holds all others with steps.
    pub fn root_type<'i>(&self, index: &'i Index) -> Option<&'i StateType> {
        let owners: BTreeSet<_> = self
            .functions(index)
            .filter(|function| !function.steps.is_empty())
            .filter_map(|function| function.owner.clone())
            .collect();
        let owners: BTreeSet<_> =
            owners.into_iter().filter(|owner| index.state_type(owner).is_some()).collect();
        self.state_types(index).find(|state| {
            owners.contains(&state.name) && owners.is_subset(&with_inner_types(index, [state.name.clone()]))
        })
    }

    pub(super) fn location(&self, context: &Context<'_>) -> Option<Location> {
        let state = self.root_type(&context.index).or_else(|| self.state_types(&context.index).next());
        state.map(|state| context.locator.source(&state.location))
    }

    /// Steps of other packages, such as an annotated dependency, are not ours.
    fn has_event(&self, context: &Context<'_>, event: &Event) -> bool {
        let file = context.locator.absolute(&event.site.file);
        let function = context.index.function_at(&file, event.site.line as usize);
        function.map_or(self.types.is_none() && context.index.sources.contains_key(&file), |function| {
            self.has_function(function)
        })
    }

    pub(super) fn is_driven_by(&self, context: &Context<'_>, driver: &Driver) -> bool {
        let mut events = driver.answer.traces.iter().flat_map(|trace| &trace.events);
        self.types.is_none()
            || events.any(|event| event.site.kind != Kind::Driver && self.has_event(context, event))
    }

    /// The part of a test's trace that concerns this subject.
    pub(super) fn share_of(
        &self,
        context: &Context<'_>,
        trace: &Trace,
        report: &mut Report,
    ) -> Option<Trace> {
        let mut share = trace.clone();
        share.events.retain(|event| self.has_event(context, event));
        if !share.events.is_empty()
            && self.config.ignore_tests.iter().any(|pattern| trace.name.contains(pattern))
        {
            report.uncovered(format!(
                "test `{}` is not held against `{}`: model.toml ignores it",
                trace.name, self.name
            ));
            return None;
        }
        (!share.events.is_empty() || share.cut.is_some()).then_some(share)
    }
}

/// As a sender and a receiver are: they share a type of the package's, and one of them cannot be made alone.
fn are_ends_of_one_thing(index: &Index, one: &StateType, other: &StateType) -> bool {
    let shared = |state: &StateType| -> BTreeSet<String> {
        let is_pointer = |words: &Vec<String>| words.iter().any(|word| word == "Arc" || word == "Rc");
        let pointers = state.fields.iter().map(|(field, _)| words(&field.ty)).filter(is_pointer);
        pointers.flatten().filter(|word| fields_of(index, word).is_some()).collect()
    };
    let stands_alone = |state: &StateType| {
        let is_constructor = |function: &Function| {
            let mut made = words(&function.signature.output).into_iter();
            function.owner.as_ref() == Some(&state.name)
                && function.is_public
                && function.signature.receiver().is_none()
                && made.any(|word| word == "Self" || word == state.name)
        };
        state.has_default || index.functions.iter().any(is_constructor)
    };
    !(shared(one).is_disjoint(&shared(other)) || stands_alone(one) && stands_alone(other))
}

/// The words of the fields of the package's struct or enum with this name.
fn fields_of(index: &Index, name: &str) -> Option<Vec<String>> {
    index.modules.iter().flat_map(|module| &module.items).find_map(|item| match item {
        syn::Item::Struct(declared) if declared.ident == name => Some(words(&declared.fields)),
        syn::Item::Enum(declared) if declared.ident == name => {
            Some(declared.variants.iter().flat_map(|variant| words(&variant.fields)).collect())
        }
        _ => None,
    })
}

/// The named types, and every struct and enum of the package that their fields mention, and so on.
fn with_inner_types(index: &Index, roots: impl IntoIterator<Item = String>) -> BTreeSet<String> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
    found.extend(pending.iter().cloned());
    while let Some(name) = pending.pop() {
        let mentioned = fields_of(index, &name).into_iter().flatten();
        pending.extend(
            mentioned
                .filter(|word| fields_of(index, word).is_some() && found.insert(word.clone()))
                .collect::<Vec<_>>(),
        );
    }
    found
}

/// The names under which drivers may record steps of their own: built-in ones, and any string that they hold.
fn driver_steps(index: &Index) -> Vec<String> {
    let drivers = index.functions.iter().filter(|function| matches!(function.role, Role::Driver));
    let texts: Vec<_> =
        drivers.map(|driver| quote::ToTokens::to_token_stream(&driver.body).to_string()).collect();
    let is_call = |before: &str| {
        ["call (", "call_if (", "fault ("].iter().any(|opening| before.trim_end().ends_with(opening))
    };
    let named = texts
        .iter()
        .flat_map(|text| text.split('"').zip(text.split('"').skip(1)).filter(|(before, _)| is_call(before)));
    named.map(|(_, name)| name).chain(STEPS_OF_DRIVERS).map(str::to_owned).collect()
}
