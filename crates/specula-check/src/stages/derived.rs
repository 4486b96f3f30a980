//! Models that are derived from the code, one for each driver.

use specula_derive::{Derived, Driver, Failure, Hole, Operator, Request, Written, fingerprint, written_name};
use specula_engine::{Host, Model, ModelOptions};
use specula_source::index::{Function, Index, Role, TargetKind};
use specula_source::signature::words;

use specula_trace::{Origin as TraceOrigin, Trace, same_name};

use super::drivers::Source;
use super::{Context, Loaded, Subject, generated_driver};
use crate::report::{Fallible, Origin, Problem, Report, Verdict};
use crate::{Package, files};

const FILL: &str = "rewrite it within the subset of docs/derivation.md, or write its function in TLA+";

#[derive(Clone, Copy)]
enum Start<'a> {
    Declared(&'a Function),
    Generated(&'a generated_driver::Generated),
}

impl Subject {
    /// Its derived models, as far as they can be told without a build: one for each driver that names its type.
    pub fn derive_all(&self, package: &Package<'_>, index: &Index) -> Fallible<Vec<Derived>> {
        let drives = |function: &&Function| {
            matches!(function.role, Role::Driver)
                && words(&function.body).iter().any(|word| self.has_type(word))
        };
        let declared: Vec<_> = index.functions.iter().filter(drives).collect();
        if !declared.is_empty() {
            let derive = |driver: &&Function| {
                self.derive_as_built(package, index, Start::Declared(driver), declared.len() > 1)
            };
            return declared.iter().map(derive).collect();
        }
        let library = index.targets.iter().find(|target| target.kind == TargetKind::Library);
        let library = library.map(|target| target.name.replace('-', "_"));
        let generated = generated_driver::write(index, library.as_deref(), self, &mut Report::default());
        let generated = generated.map_err(|cause| self.without_driver(package, index).note(cause))?;
        Ok(vec![self.derive_as_built(package, index, Start::Generated(&generated), false)?])
    }

    fn written_parts(&self) -> Written {
        let operators = self.config.written.iter().map(|(function, part)| {
            (function.clone(), Operator { name: part.operator.clone(), when: part.when.clone() })
        });
        Written { modules: self.parts.clone(), operators: operators.collect() }
    }

    pub(super) fn without_driver(&self, package: &Package<'_>, index: &Index) -> Problem {
        let message = format!("`{}` has no driver, so no model of it can be derived", self.name);
        let location = self.root_type(index).map(|state| package.project.locator.source(&state.location));
        Problem::new(Verdict::Weak, "no-model", message)
            .at(location)
            .help("write a `#[specula::driver]`; a type that is not generic needs only `Default` and argument domains")
    }

    /// A driver inside the crate runs the code with `cfg(test)`, and any other without.
    fn derive_as_built(
        &self,
        package: &Package<'_>,
        index: &Index,
        start: Start<'_>,
        has_siblings: bool,
    ) -> Fallible<Derived> {
        let derive = |index: &Index| {
            let driver = match start {
                Start::Declared(it) => {
                    Driver::Declared(index.functions.iter().find(|own| own.location == it.location)?)
                }
                Start::Generated(it) => self.root_type(index).map(|_| Driver::Generated(&it.text))?,
            };
            Some(self.derive(package, index, driver, has_siblings))
        };
        let is_inside = match start {
            Start::Declared(it) => index.target_of(it.module).kind != TargetKind::Test,
            Start::Generated(it) => it.is_inside,
        };
        let tested = derive(index).unwrap_or_else(|| Err(self.without_driver(package, index).into()));
        let Some(untested) = index.untested().and_then(|index| derive(&index)) else { return tested };
        let varies_with_test =
            !matches!((&tested, &untested), (Ok(one), Ok(other)) if one.module == other.module);
        let derived = if is_inside { tested } else { untested }?;
        // Unit tests and integration tests then run different code.
        Ok(Derived {
            varies_with_test,
            takes_any_call: derived.takes_any_call && !varies_with_test,
            ..derived
        })
    }

    fn derive(
        &self,
        package: &Package<'_>,
        index: &Index,
        driver: Driver<'_>,
        has_siblings: bool,
    ) -> Fallible<Derived> {
        let locator = &package.project.locator;
        let name = match driver {
            Driver::Declared(function) if has_siblings => format!("{}_{}", self.name, function.name),
            _ => self.name.clone(),
        };
        let state = self.root_type(index);
        let request = Request {
            index,
            name: &name,
            state,
            driver,
            root: locator.root(),
            bounds: &self.config.bounds,
            written: &self.written_parts(),
        };
        let problem = |verdict, code, message: String, hole: Hole| {
            Problem::new(verdict, code, message).at(locator.source(&hole.location)).note(hole.reason)
        };
        specula_derive::derive(&request).map_err(|failure| {
            Vec::from(match failure {
                Failure::SetUp(hole) => {
                    let message = format!("the initial state of `{name}` cannot be derived");
                    problem(Verdict::Weak, "hole", message, hole).help(FILL)
                }
                Failure::Invariant(hole) => {
                    let message = format!("invariant `{}` is beyond what can be derived", hole.within);
                    problem(Verdict::Error, "invariant-not-derived", message, hole).help(FILL)
                }
                Failure::UnknownBound(unknown, known) => Problem::error(
                    "config",
                    format!("model.toml bounds `{unknown}`, and nothing of that name changes in `{name}`"),
                )
                .help(format!("these can be bounded: {}", known.join(", "))),
            })
        })
    }

    /// Writes the model under `target/`, where reports point and TLC can run it, and loads it.
    pub fn load_derived(&self, package: &Package<'_>, derived: Derived) -> Fallible<Loaded> {
        let root = package.output().join("derived").join(&derived.name).with_extension("tla");
        let cfg = root.with_extension("cfg");
        files::write(&root, &derived.module)?;
        files::write(&cfg, &derived.cfg)?;
        for part in &self.parts {
            files::write(&root.with_file_name(part.file_name().unwrap_or_default()), &files::read(part)?)?;
        }
        self.load_derived_as(package, derived, &root, self.written_parts().loader())
    }

    /// Loads the model as if it stood in the file `root`.
    pub(super) fn load_derived_as(
        &self,
        package: &Package<'_>,
        derived: Derived,
        root: &std::path::Path,
        loader: specula_tla::Loader,
    ) -> Fallible<Loaded> {
        let (locator, cfg) = (&package.project.locator, root.with_extension("cfg"));
        let loader = loader.overlay(root, &derived.module).overlay(&cfg, &derived.cfg);
        let (spec, config) = loader.load_model(root, &cfg).map_err(|error| {
            let problems =
                error.diagnostics.iter().map(|diagnostic| locator.diagnostic(&error.sources, diagnostic));
            crate::report::unparsed(&derived.label, problems.collect())
        })?;
        let actions = derived.steps.iter().filter_map(|step| spec.lookup(&step.operator)).collect();
        let sources = spec.sources.clone();
        let unseen = derived.steps.iter().filter(|step| step.name == specula_derive::UNSEEN);
        let hidden = unseen.filter_map(|step| spec.lookup(&step.operator)).collect();
        let model = Model::new(spec, &config, ModelOptions { actions, host: Host::default() })
            .map_err(|error| locator.diagnostic(&sources, &error.to_diagnostic()))?;
        Ok(Loaded {
            derived: Some(derived),
            hidden,
            ..Loaded::new(model, if self.config.written.is_empty() { Origin::Derived } else { Origin::Mixed })
        })
    }
}

pub(super) fn load(
    context: &Context<'_>,
    subject: &Subject,
    source: &Source,
    has_siblings: bool,
) -> Fallible<Loaded> {
    (context.options.progress)(&format!("deriving {}", subject.name));
    let start = match source {
        Source::Declared(at) => Start::Declared(&context.index.functions[*at]),
        Source::Generated(generated) => Start::Generated(generated),
    };
    subject.load_derived(
        context.package,
        subject.derive_as_built(context.package, &context.index, start, has_siblings)?,
    )
}

/// A derived model has one step for each of a driver's moves, named after its last event.
pub(super) fn as_modelled(trace: &Trace) -> Trace {
    let mut trace = trace.clone();
    if trace.origin != TraceOrigin::Test {
        trace.events.retain(|event| !event.after.is_empty() || event.panicked);
    }

    trace
}

/// A written part stands for the code as it was. Once that changes, a person must look again.
pub(super) fn list_stale_parts(context: &Context<'_>, subject: &Subject, report: &mut Report) {
    let index = &context.index;
    for (name, part) in &subject.config.written {
        let Some(function) = index.functions.iter().find(|function| written_name(function) == *name) else {
            match part.hash {
                Some(_) => report.problems.push(Problem::new(
                    Verdict::Disagreement,
                    "stale-part",
                    format!("`{}` stands for `{name}`, which is gone", part.operator),
                )),
                None => report.uncovered(format!(
                    "`{name}` is another crate's, so only traces tie `{}` to it",
                    part.operator
                )),
            }
            continue;
        };
        let hash = fingerprint(index, function);
        if part.hash.as_ref() != Some(&hash) {
            let state = if part.hash.is_some() { "has changed since" } else { "has no hash from when" };
            let problem = Problem::new(
                Verdict::Disagreement,
                "stale-part",
                format!("`{name}` {state} `{}` was written for it", part.operator),
            );
            let help = format!(
                "see that the operator does what the code does, then put `hash = \"{hash}\"` in model.toml"
            );
            report.problems.push(problem.at(context.locator.source(&function.location)).help(help));
        }
    }
}

pub(super) fn list_holes(context: &Context<'_>, derived: &Derived, report: &mut Report) {
    for hole in &derived.holes {
        let problem =
            Problem::new(Verdict::Weak, "hole", format!("`{}` has a hole: {}", hole.within, hole.reason));
        let location = Some(context.locator.source(&hole.location));
        if !report.problems.iter().any(|known| known.code == "hole" && known.location == location) {
            report
                .problems
                .push(problem.at(location).note("the paths that reach it were not explored").help(FILL));
        }
    }
}

/// A marked step that no driver reaches was not checked at all.
pub(super) fn require_reached(
    context: &Context<'_>,
    subject: &Subject,
    models: &[&Derived],
    report: &mut Report,
) {
    let is_reached =
        |name: &str| models.iter().flat_map(|model| &model.reached).any(|reached| same_name(reached, name));
    let steps = subject.functions(&context.index).flat_map(|function| &function.steps);
    for step in steps.filter(|step| step.is_named && !is_reached(&step.name)) {
        let problem =
            Problem::new(Verdict::Weak, "action-never-fires", format!("no driver reaches `{}`", step.name));
        let help =
            "call it from a `#[specula::driver]`; where there is none, give each of its arguments a domain";
        report.problems.push(problem.at(context.locator.source(&step.location)).help(help));
    }
}

pub(super) fn bounds(derived: &Derived) -> impl Iterator<Item = String> {
    derived.bounds.iter().map(|bound| {
        let origin =
            if bound.is_default { " (a default; change it under `[bounds]` in model.toml)" } else { "" };
        format!("`{}` at most {}{origin}", bound.name, bound.limit)
    })
}
