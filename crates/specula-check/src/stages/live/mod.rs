//! What can be told of a package as it is typed: from unsaved text, with no build, and in a moment.

mod annotate;
mod cone;
mod evidence;
mod lints;
mod pieces;
mod search;
mod symbols;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use annotate::{Annotation, annotations_at};
pub use cone::Scans;
pub use lints::{Fix, Lint, lint_file};
pub use search::Suspicion;
pub use specula_derive::Outcome as PathOutcome;
pub use specula_source::index::Cfg;
use specula_source::index::{Index, Location as Place};
use specula_tla::Loader;
pub use symbols::{Citation, CodePath, Definition, Symbol, SymbolKind};
use syn::visit::Visit;

use super::{Context, Subject, derived, helpers, model};
use crate::report::{Fallible, Origin, Problem, Report};
use crate::sources::{self, Texts};
use crate::{Options, Package};

pub struct Request<'a> {
    pub package: &'a Package<'a>,
    /// From [`Package::cfg`].
    pub cfg: &'a Cfg,
    /// All of the package's sources, as the editor has them.
    pub texts: Texts,
    pub scans: &'a Scans,
    /// For the search of one model.
    pub budget: Duration,
    pub cancel: &'a AtomicBool,
}

#[derive(Clone, Default)]
pub struct Analysis {
    /// What its locations point into: the sources, and the modules that were derived.
    pub texts: Texts,
    /// The derived modules, which are in no file until somebody writes them.
    pub generated: Vec<PathBuf>,
    pub lints: Vec<Lint>,
    pub problems: Vec<Problem>,
    /// Why there are no models, such as Rust that does not parse.
    pub obstacle: Option<String>,
    pub models: Vec<Outline>,
}

#[derive(Clone)]
pub struct Outline {
    pub name: String,
    pub origin: Origin,
    pub symbols: Vec<Symbol>,
    pub suspicions: Vec<Suspicion>,
    /// The properties that held in a whole search of a model of the present code.
    pub held: Vec<String>,
}

/// `early` gets what is known before anything is derived, which can take long.
///
/// Call it on a thread of its own: parsed Rust leaves its text with the thread until that ends.
pub fn analyse(request: &Request<'_>, early: &dyn Fn(&Analysis)) -> Analysis {
    let mut analysis = Analysis { texts: request.texts.clone(), ..Analysis::default() };
    sources::reading(&request.texts, || {
        analysis.lints = lints::of_package(request.package, &request.texts);
        if let Err(problems) = read_models(request, &mut analysis, early) {
            analysis.obstacle = problems.first().map(|problem| problem.message.clone());
            analysis.add(request, problems);
        }
    });
    analysis
}

fn read_models(request: &Request<'_>, analysis: &mut Analysis, early: &dyn Fn(&Analysis)) -> Fallible<()> {
    let (package, locator) = (request.package, &request.package.project.locator);
    let index = read_index(request, &mut analysis.texts);
    if let Some(first) = index.problems.first() {
        analysis.obstacle = Some(format!("{}: {}", locator.source(&first.location), first.message));
        // Rust that does not parse is for the compiler to report.
        let is_parsed = |place: &Place| index.modules.iter().any(|module| module.file == place.file);
        let misuses = index
            .problems
            .iter()
            .filter(|it| is_parsed(&it.location) && !it.message.starts_with("cannot read"));
        analysis
            .problems
            .extend(misuses.map(|it| Problem::error("source", &it.message).at(locator.source(&it.location))));
        return Ok(());
    }
    let options = Options { cancel: request.cancel, timeout: Some(request.budget), ..Options::default() };
    let context = Context::without_build(package, &options, index)?;
    let subjects = Subject::discover(package, &context.index)?;
    let loader = loader(&analysis.texts);

    let mut report = Report::default();
    helpers::require_marked(&context, &mut report);
    require_atomic_regions(&context, &mut report);
    for subject in &subjects {
        let mut outline = Outline {
            name: subject.name.clone(),
            origin: if subject.config.written.is_empty() { Origin::Derived } else { Origin::Mixed },
            symbols: symbols::of_code(&context, subject),
            suspicions: Vec::new(),
            held: Vec::new(),
        };
        if let Some(root) = subject.written() {
            outline.origin = Origin::Written;
            match subject.load_files(package, &context.index, &loader, root, Origin::Written) {
                Ok(loaded) => {
                    symbols::link(&context, &loaded, &mut outline.symbols);
                    search::search(&context, subject, &loaded, &mut outline, &mut report);
                    let named = model::validate_config(&context, subject, &[&loaded], &[], &mut report);
                    report.problems.extend(named.err().into_iter().flatten());
                }
                Err(problems) => report.problems.extend(problems),
            }
        }
        evidence::cite(&context, subject, &analysis.texts, &mut outline.symbols);
        derived::list_stale_parts(&context, subject, &mut report);
        analysis.models.push(outline);
    }
    analysis.add(request, report.problems);
    early(analysis);

    for (at, subject) in subjects.iter().enumerate().take_while(|_| !request.cancel.load(Ordering::Relaxed)) {
        let mut report = Report::default();
        let outcome = derive(&context, subject, &loader, analysis, at, &mut report);
        // Beside a written model, the derived one only shows at once what an edit of the code does.
        if subject.written().is_none() {
            analysis.add(request, report.problems.into_iter().chain(outcome.err().into_iter().flatten()));
        }
    }
    let mut report = Report::default();
    package.check_evidence(&mut report);
    analysis.add(request, report.problems);
    Ok(())
}

/// A module that a `#[path]` puts outside the package's folder joins the texts once it is known.
fn read_index(request: &Request<'_>, texts: &mut Texts) -> Index {
    let targets = request.package.targets(&request.package.features());
    loop {
        let index = Index::read_with(targets.clone(), request.cfg, cone::of_marks(texts, request.scans));
        let known = texts.len();
        for (file, text) in &index.sources {
            texts.entry(file.clone()).or_insert_with(|| text.trim_start_matches('\u{feff}').into());
        }
        if texts.len() == known {
            return index;
        }
    }
}

fn loader(texts: &Texts) -> Loader {
    let specifications = texts.iter().filter(|(file, _)| lints::is_specification(file));
    specifications.fold(Loader::new(), |loader, (file, text)| loader.overlay(file, text))
}

fn derive(
    context: &Context<'_>,
    subject: &Subject,
    loader: &Loader,
    analysis: &mut Analysis,
    at: usize,
    report: &mut Report,
) -> Fallible<()> {
    let package = context.package;
    let loader =
        subject.parts.iter().filter_map(|part| part.parent()).fold(loader.clone(), Loader::search_path);
    let outline = &mut analysis.models[at];
    let (mut held, mut models) = (None, Vec::new());
    for model in subject.derive_all(package, &context.index)? {
        derived::list_holes(context, &model, report);
        symbols::add_paths(context, &model, &mut outline.symbols);
        let root = package.output().join("live").join(&model.name).with_extension("tla");
        analysis.texts.insert(root.clone(), model.module.as_str().into());
        analysis.generated.push(root.clone());
        let loaded = subject.load_derived_as(package, model, &root, loader.clone())?;
        if subject.written().is_none() {
            symbols::link(context, &loaded, &mut outline.symbols);
        }
        let here = search::search(context, subject, &loaded, outline, report);
        held.get_or_insert_with(|| here.clone()).retain(|property| here.contains(property));
        models.push(loaded);
    }
    outline.held = held.unwrap_or_default();
    model::validate_config(context, subject, &Vec::from_iter(&models), &[], report)
}

/// The compiler refuses these too, but only in a build.
fn require_atomic_regions(context: &Context<'_>, report: &mut Report) {
    struct Regions(Vec<specula_source::annotation::Region>);
    impl Visit<'_> for Regions {
        fn visit_macro(&mut self, call: &syn::Macro) {
            self.0.extend(call.parse_body().ok());
        }
    }
    for function in context.index.functions.iter().filter(|function| !function.steps.is_empty()) {
        let place = |span| Place::of(&function.location.file, span);
        let mut regions = Regions(Vec::new());
        regions.visit_block(&function.body);
        for region in regions.0 {
            let site = function.steps.iter().find(|step| step.location == place(region.name.span()));
            let Some((site, split)) = site.zip(specula_source::atomicity::split_of_region(&region.body))
            else {
                continue;
            };
            let problem = Problem::error("not-atomic", format!("`{}` is not one atomic step", site.name))
                .at(context.locator.source(&site.location))
                .help("give each access a `step!` of its own");
            report.problems.push([split.first, split.second].into_iter().fold(problem, |problem, point| {
                problem.label(
                    context.locator.source(&place(point.span)),
                    format!("it {} here", point.describe()),
                )
            }));
        }
    }
}

impl Analysis {
    /// Leaves out what a lint has said, and finds a place for errors in `model.toml` that have none.
    fn add(&mut self, request: &Request<'_>, problems: impl IntoIterator<Item = Problem>) {
        for mut problem in problems {
            if problem.location.is_none() {
                problem.location = evidence::mention(request.package, &self.texts, &problem.message);
            }
            let mut known = self.lints.iter().map(|lint| &lint.problem).chain(&self.problems);
            if !known.any(|known| known.location == problem.location && known.message == problem.message) {
                self.problems.push(problem);
            }
        }
    }
}
