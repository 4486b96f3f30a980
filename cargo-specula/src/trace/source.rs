//! Finds the trace that the command line names, and its model.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use specula_check::project::Locator;
use specula_check::report::{Fallible, Origin, Problem};
use specula_check::{Loaded, Package, Project, Subject, traces};
use specula_engine::matching::Matcher;
use specula_engine::{Model, ModelOptions};
use specula_tla::Loader;
use specula_tla::tree::{DefId, Level};
use specula_trace::{Trace, same_name};

#[derive(clap::Args)]
#[group(id = "source")]
pub(crate) struct Args {
    /// A name that `trace list` shows or a part of one, a finding's id, or an .ndjson file.
    trace: String,
    /// A TLA+ module to use in place of the package's model.
    #[arg(long, value_name = "MODULE", help_heading = "Model")]
    spec: Option<PathBuf>,
    /// Its cfg [default: the one beside the module, with its name]
    #[arg(long, value_name = "CFG", requires = "spec", help_heading = "Model")]
    config: Option<PathBuf>,
    /// Which of the package's models, where the trace fits several.
    #[arg(long, value_name = "NAME", conflicts_with = "spec", help_heading = "Model")]
    model: Option<String>,
}

impl Args {
    pub(super) fn is_file(&self) -> bool {
        Path::new(&self.trace).is_file()
    }
}

/// Where the command runs.
pub(super) enum Place {
    Project(Box<Project>),
    Folder(Locator),
}

impl Place {
    pub(super) fn new(project: Fallible<Project>, needs_no_project: bool) -> Fallible<Place> {
        match project {
            Err(_) if needs_no_project => {
                Ok(Place::Folder(Locator::new(std::env::current_dir().unwrap_or_default())))
            }
            project => Ok(Place::Project(Box::new(project?))),
        }
    }

    pub(super) fn locator(&self) -> &Locator {
        match self {
            Place::Project(project) => &project.locator,
            Place::Folder(locator) => locator,
        }
    }

    fn packages(&self) -> Fallible<Vec<Package<'_>>> {
        let Place::Project(project) = self else { return Ok(Vec::new()) };
        Ok(project.packages()?.into_iter().filter(Package::uses_specula).collect())
    }

    /// Each with its name, which is that of its file.
    pub(super) fn stored(&self) -> Fallible<Vec<(String, PathBuf)>> {
        let paths = self.packages()?.iter().map(traces::stored).collect::<Result<Vec<_>, _>>()?.concat();
        if paths.is_empty() {
            return Err(Problem::error("no-trace", "no traces are stored")
                .help("run `cargo specula check` first")
                .into());
        }
        Ok(paths
            .into_iter()
            .map(|path| (path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), path))
            .collect())
    }
}

pub(super) struct Source<'a> {
    pub(super) place: &'a Place,
    args: &'a Args,
    path: PathBuf,
    pub(super) trace: Trace,
}

impl<'a> Source<'a> {
    pub(super) fn open(place: &'a Place, args: &'a Args) -> Fallible<Source<'a>> {
        let path = if args.is_file() { PathBuf::from(&args.trace) } else { find(place, &args.trace)? };
        Ok(Source { place, args, trace: traces::read(&path, place.locator())?, path })
    }

    pub(super) fn model(&self) -> Fallible<Loaded> {
        if let Some(spec) = &self.args.spec {
            return self.model_from_files(spec);
        }
        let mut packages = self.place.packages()?;
        if packages.iter().any(|package| self.path.starts_with(package.traces_directory())) {
            packages.retain(|package| self.path.starts_with(package.traces_directory()));
        }
        let mut fitting = Vec::new();
        for package in &packages {
            let index = package.index(&package.features())?;
            let subjects = Subject::discover(package, &index)?;
            let takes_part = |subject: &&Subject| {
                let mut steps = subject.functions(&index).flat_map(|function| &function.steps);
                subjects.len() == 1
                    || steps.any(|step| {
                        self.trace.events.iter().any(|event| same_name(&event.site.action, &step.name))
                    })
            };
            for subject in &subjects {
                let wanted = self.args.model.as_deref();
                let is_named = wanted.is_some_and(|name| same_name(name, &subject.name));
                // A type with several drivers has a model `TYPE_DRIVER` for each.
                let of_driver = wanted.filter(|name| name.starts_with(&format!("{}_", subject.name)));
                if is_named || of_driver.is_some() || (wanted.is_none() && takes_part(&subject)) {
                    let mut all = subject.load_all(package, &index)?;
                    match of_driver {
                        Some(name) => all.retain(|it| it.derived.as_ref().is_some_and(|it| it.label == name)),
                        None => self.keep_closest(&mut all),
                    }
                    fitting.extend(all);
                }
            }
        }
        let how_many = if fitting.is_empty() { "no model" } else { "more than one model" };
        let unclear = Problem::error("no-model", format!("{how_many} fits this trace"))
            .help("choose with `--model NAME` or `--spec MODULE`");
        <[Loaded; 1]>::try_from(fitting).map(|[loaded]| loaded).map_err(|_| unclear.into())
    }

    /// Of one type's models, keeps the first that explains the most of the trace.
    fn keep_closest(&self, models: &mut Vec<Loaded>) {
        let unexplained = |loaded: &Loaded| {
            let matcher = Matcher::new(&loaded.model, loaded.hidden.clone());
            Reverse(matcher.map_or(0, |mut matcher| match matcher.validate(&self.trace).rejection {
                Some(rejection) => rejection.event.map_or(0, |event| event + 1),
                None => usize::MAX,
            }))
        };
        models.sort_by_cached_key(unexplained);
        models.truncate(1);
    }

    fn model_from_files(&self, root: &Path) -> Fallible<Loaded> {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_default();
        let (locator, cfg) =
            (self.place.locator(), self.args.config.clone().unwrap_or_else(|| root.with_extension("cfg")));
        let (spec, config) = Loader::new()
            .load_model(&absolute(root), &absolute(&cfg))
            .map_err(|error| locator.load_error(&error))?;
        // A model's own behaviour is labelled as `tla check` labels it.
        let is_recorded = |def: &DefId| {
            let mut events =
                self.trace.events.iter().filter(|_| self.trace.origin != specula_trace::Origin::Model);
            spec[*def].level == Level::Action
                && events.any(|event| same_name(&event.site.action, &spec[*def].name))
        };
        let (actions, sources) =
            (spec.visible_defs().into_iter().filter(is_recorded).collect(), spec.sources.clone());
        let model = Model::new(spec, &config, ModelOptions { actions, ..ModelOptions::default() });
        Ok(Loaded::new(
            model.map_err(|error| locator.diagnostic(&sources, &error.to_diagnostic()))?,
            Origin::Written,
        ))
    }

    pub(super) fn failure(&self, model: &Model, error: &specula_engine::Error) -> Problem {
        let problem = self.place.locator().diagnostic(&model.spec().sources, &error.to_diagnostic());
        without_absent_file(problem)
    }

    /// A copy of the model that can also evaluate these expressions.
    pub(super) fn with_expressions(&self, model: &Model, texts: &[String]) -> Fallible<(Model, Vec<DefId>)> {
        let mut spec = model.spec().clone();
        let mut defs = Vec::new();
        for text in texts {
            defs.push(spec.add_expression(EXPRESSION, text, &[]).map_err(|errors| {
                let problem = |error| {
                    without_absent_file(self.place.locator().diagnostic(&spec.sources, error))
                        .note(format!("in `{text}`"))
                };
                errors.iter().map(problem).collect::<Vec<_>>()
            })?);
        }
        Ok((
            Model::new(spec, model.config(), ModelOptions::default())
                .map_err(|error| self.failure(model, &error))?,
            defs,
        ))
    }
}

const EXPRESSION: &str = "<expression>";

fn without_absent_file(mut problem: Problem) -> Problem {
    let place = problem.location.take_if(|location| location.file == EXPRESSION);
    problem.labels.retain(|label| label.location.file != EXPRESSION);
    problem.notes.extend(
        place
            .and_then(|place| place.range)
            .map(|range| format!("at column {} of the expression", range.column)),
    );
    problem
}

fn find(place: &Place, wanted: &str) -> Fallible<PathBuf> {
    let mut alike = place.stored()?;
    alike.retain(|(name, _)| name.contains(&wanted.replace("::", "-")));
    let is_exact =
        |name: &str| name == wanted || name.split_once('-').is_some_and(|(_, rest)| rest == wanted);
    match alike.iter().find(|(name, _)| is_exact(name) || alike.len() == 1) {
        Some((_, path)) => Ok(path.clone()),
        None if alike.is_empty() => {
            Err(Problem::error("no-trace", format!("there is no trace or file `{wanted}`"))
                .help("see `cargo specula trace list`")
                .into())
        }
        None => Err(Problem::error(
            "no-trace",
            format!("{} traces are named like `{wanted}`, such as `{}`", alike.len(), alike[0].0),
        )
        .into()),
    }
}
