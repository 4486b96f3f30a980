//! `init` and `doctor`: setting a package up, and finding what is amiss with that.

mod git;
mod hook;
mod installation;
mod workflow;

use std::path::Path;

use cargo_metadata::DependencyKind;
pub use hook::add_hook;
pub use installation::{Installation, version_warning};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};
pub use workflow::{AgentInCi, add_agent_workflow, add_workflow};

use crate::project::tool;
use crate::report::{Fallible, Problem, Verdict};
use crate::{Package, Project, Subject, files};

/// Crates whose locks and runtime the recorder understands through a feature of the same name.
const INTEGRATIONS: [&str; 2] = ["parking_lot", "tokio"];

const SETTINGS: &str = "# Settings of `cargo specula check`. Every key is optional; these are the defaults.
# A written model goes into a folder beside this file.
version = 1

# seed = 0
# runs = 100              # seeded runs of each driver
# samples = 20            # random behaviours of each model that the code must follow
# replay_budget = 400000  # decisions that the search for one behaviour may spend
# watchdog = 10           # seconds for one step of a driver
# test_timeout = 120      # seconds for one test
# timeout = 300           # seconds for exploring one model
# memory_mib = 4096
";

/// Adds what is missing, and says what it did.
pub fn init(package: &Package<'_>, installation: &Installation) -> Fallible<Vec<String>> {
    let (project, manifest) = (package.project, package.cargo.manifest_path.as_std_path());
    let is_new = !package.uses_specula();
    let mut done = edit(project, manifest, |document| add_dependencies(package, document, installation))?;
    if is_new {
        let root = project.locator.root().join("Cargo.toml");
        done.extend(edit(project, &root, |document| installation.add_patches(document))?);
    }
    let settings = package.directory().join("specula/specula.toml");
    if !settings.exists() {
        files::create(&settings, SETTINGS)?;
        done.push(format!("created {}", project.locator.relative(&settings)));
    }
    Ok(done)
}

/// `change` says what it added, and where in the file. The file keeps its line ends.
fn edit(
    project: &Project,
    manifest: &Path,
    change: impl FnOnce(&mut DocumentMut) -> Vec<String>,
) -> Result<Vec<String>, Problem> {
    let text = files::read(manifest)?;
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let location = project.locator.bytes(manifest, &text, error.span().unwrap_or(0..0));
        Problem::error("config", error.message()).at(location)
    })?;
    let added = change(&mut document);
    if !added.is_empty() {
        let edited = document.to_string();
        files::write(
            manifest,
            &if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited },
        )?;
    }
    let shown = project.locator.relative(manifest);
    Ok(added.into_iter().map(|what| format!("added {what} of {shown}")).collect())
}

fn add_dependencies(
    package: &Package<'_>,
    document: &mut DocumentMut,
    installation: &Installation,
) -> Vec<String> {
    let mut done = Vec::new();
    let existing = ["dependencies", "dev-dependencies"]
        .into_iter()
        .find_map(|section| as_table(document.get(section)?.get("specula")?));
    let mut source = existing.unwrap_or_else(|| installation.dependency());
    source.retain(|key, _| !["features", "optional"].contains(&key));
    let wanted = std::iter::once("record").chain(integrations(package));
    for (section, features) in [("dependencies", Vec::new()), ("dev-dependencies", wanted.collect())] {
        let entry = &mut document.entry(section).or_insert_with(toml_edit::table)["specula"];
        let mut table = as_table(entry).unwrap_or_else(|| source.clone());
        let mut listed = table.get("features").and_then(Value::as_array).cloned().unwrap_or_else(Array::new);
        let missing: Vec<_> = features
            .into_iter()
            .filter(|feature| !listed.iter().any(|known| known.as_str() == Some(feature)))
            .collect();
        if entry.is_none() || !missing.is_empty() {
            let with =
                if missing.is_empty() { String::new() } else { format!(" with {}", missing.join(", ")) };
            listed.extend(missing);
            table.extend((!listed.is_empty()).then_some(("features", listed)));
            table.fmt();
            *entry = toml_edit::value(table);
            done.push(format!("specula{with} to [{section}]"));
        }
    }
    done
}

fn as_table(dependency: &Item) -> Option<InlineTable> {
    match dependency.clone().into_value().ok()? {
        Value::InlineTable(table) => Some(table),
        version => Some(InlineTable::from_iter([("version", version.as_str()?)])),
    }
}

fn integrations<'p>(package: &'p Package<'_>) -> impl Iterator<Item = &'static str> + 'p {
    INTEGRATIONS
        .into_iter()
        .filter(|name| package.cargo.dependencies.iter().any(|dependency| dependency.name == *name))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Good,
    Warning,
    Broken,
}

/// Under Cargo's first resolver, features of dev-dependencies reach ordinary builds.
pub fn resolver_warning(project: &Project) -> Option<String> {
    let root = project.locator.root().join("Cargo.toml");
    let document: DocumentMut = files::read(&root).ok()?.parse().ok()?;
    let declared = ["workspace", "package"]
        .into_iter()
        .find_map(|section| document.get(section)?.get("resolver")?.as_str());
    let root_package = project.metadata.packages.iter().find(|package| package.manifest_path == root);
    let is_first = declared
        .map_or(root_package.is_none_or(|package| package.edition.as_str() < "2021"), |resolver| {
            resolver == "1"
        });
    is_first.then(|| "this workspace uses Cargo's resolver 1, which compiles the recorder into ordinary builds too. It stays inert there; set `resolver = \"2\"` to keep it out".to_owned())
}

pub fn toolchain() -> Vec<(Health, String)> {
    let version = |(variable, name): (&str, &str)| match tool(variable, name).arg("--version").output() {
        Ok(output) if output.status.success() => {
            (Health::Good, String::from_utf8_lossy(&output.stdout).trim().to_owned())
        }
        _ => (Health::Broken, format!("{name} cannot be run")),
    };
    [("CARGO", "cargo"), ("RUSTC", "rustc")].into_iter().map(version).collect()
}

/// Looks at one package without building it.
pub fn examine(package: &Package<'_>) -> Vec<(Health, String)> {
    let name = package.name();
    let ours = |kind| {
        package
            .cargo
            .dependencies
            .iter()
            .filter(move |dependency| dependency.name == "specula" && dependency.kind == kind)
    };
    let has = |kind, feature: &str| {
        ours(kind).any(|dependency| dependency.features.iter().any(|known| known == feature))
    };
    let anywhere =
        |feature| has(DependencyKind::Development, feature) || has(DependencyKind::Normal, feature);
    if !anywhere("record") {
        return vec![(
            Health::Broken,
            format!(
                "`{name}` has no dev-dependency on specula with the feature `record`; run `cargo specula init`"
            ),
        )];
    }
    let mut lines = vec![(Health::Good, format!("`{name}` records in its tests"))];
    if has(DependencyKind::Normal, "record") {
        lines.push((
            Health::Warning,
            format!(
                "`{name}` turns `record` on in [dependencies], so the recorder is in its ordinary builds"
            ),
        ));
    }
    lines.extend(integrations(package).filter(|feature| !anywhere(feature)).map(|feature| {
        (Health::Warning, format!("`{name}` uses {feature}, which specula sees only with its feature `{feature}`; run `cargo specula init`"))
    }));
    let models = package.settings().and_then(|_| package.index(&package.features())).and_then(|index| {
        let subjects = Subject::discover(package, &index)?;
        let line = |subject: &Subject| {
            let steps = subject.functions(&index).filter(|function| !function.steps.is_empty()).count();
            let loaded = match subject.written() {
                Some(_) => subject.load(package, &index).map(drop),
                None => subject.derive_all(package, &index).and_then(|all| {
                    all.into_iter().try_for_each(|derived| subject.load_derived(package, derived).map(drop))
                }),
            };
            let good = format!("model `{}` loads, for {steps} marked functions", subject.name);
            loaded.map_or_else(
                |problems| problems.into_iter().map(amiss).collect(),
                |()| vec![(Health::Good, good)],
            )
        };
        Ok(subjects.iter().flat_map(line).collect::<Vec<_>>())
    });
    match models {
        Ok(models) if models.is_empty() => {
            lines.push((Health::Warning, format!("nothing in `{name}` is marked yet")))
        }
        Ok(models) => lines.extend(models),
        Err(problems) => lines.extend(problems.into_iter().map(amiss)),
    }
    lines
}

fn amiss(problem: Problem) -> (Health, String) {
    let health = if problem.verdict == Verdict::Error { Health::Broken } else { Health::Warning };
    let place = problem.location.map_or(String::new(), |at| format!("{at}: "));
    (health, place + &problem.message + &problem.help.map_or(String::new(), |help| format!("; {help}")))
}
