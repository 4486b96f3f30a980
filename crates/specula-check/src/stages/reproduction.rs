//! Writes a witness as a plain Rust test, and sees it fail.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use quote::ToTokens;
use specula_source::index::{Function, TargetKind};
use specula_trace::job::{Move, Witness};

use super::drivers::{Driver, Source};
use super::harness::NAMES_OF_THE_MODULE;
use super::{Context, build, steps};
use crate::project::REPRODUCTION_MARK;
use crate::report::{Finding, Problem, Repro, Step};
use crate::{files, process};

/// How a test gets at its driver.
struct Access {
    /// What stands before and after the test.
    prelude: String,
    epilogue: String,
    driver: String,
    /// Relative to the package.
    folder: PathBuf,
    /// For a test inside the crate: Cargo's flags for that crate, and the file that includes the test.
    inside: Option<(Vec<String>, PathBuf)>,
}

/// The inner error says why there can be no test. One that the tree refuses is kept beside the report, with a note.
pub(super) fn write(
    context: &Context<'_>,
    finding: &mut Finding,
    driver: &Driver,
    witness: &Witness,
) -> Result<Result<Repro, String>, Problem> {
    let access = access(context, driver);
    let text = text(context, finding, &access, witness);
    let home = context.package.directory().join(&access.folder);
    let wanted = format!("specula_{}", finding.id.replace('.', "_"));
    // A file with other content is never touched: it may be the test of an earlier bug, or the user's own.
    let names = (1..).map(|copy| if copy == 1 { wanted.clone() } else { format!("{wanted}_{copy}") });
    let is_free = |path: &Path| {
        !path.exists() || files::read(path).is_ok_and(|existing| essence(&existing) == essence(&text))
    };
    let name =
        names.into_iter().find(|name| is_free(&home.join(format!("{name}.rs")))).unwrap_or(wanted.clone());
    let path = home.join(format!("{name}.rs"));
    let target = match &access.inside {
        Some((flags, _)) => flags.iter().cloned().chain([format!("::{name}::")]).collect(),
        None => vec!["--test".to_owned(), name.clone()],
    };
    let command = command(context, &target);
    if path.exists() {
        return Ok(Ok(Repro { file: context.locator.relative(&path), command }));
    }
    let is_written = !context.options.no_write
        && files::create(&path, &text).map_err(|problem| finding.notes.push(problem.message)).is_ok();
    if !is_written {
        // Laid out like `tests/`, so that its place tells where it belongs.
        let below = access.folder.strip_prefix("tests").unwrap_or(&access.folder);
        let kept = context.package.output().join("reproductions").join(below).join(format!("{name}.rs"));
        files::write(&kept, &text)?;
        let [from, to] = [&kept, &home].map(|path| quoted(&seen_from_here(path)));
        let rebuild = access
            .inside
            .as_ref()
            .map_or(String::new(), |(_, file)| format!(" && touch {}", quoted(&seen_from_here(file))));
        return Ok(Ok(Repro {
            file: context.locator.relative(&kept),
            command: format!("mkdir -p {to} && cp {from} {to}{rebuild} && {command}"),
        }));
    }

    if let Some((_, includer)) = &access.inside {
        // Cargo does not know that the macro there reads the folder.
        let touched = std::fs::File::options()
            .append(true)
            .open(includer)
            .and_then(|file| file.set_modified(std::time::SystemTime::now()));
        touched.map_err(files::failure("touch", includer))?;
    }
    (context.options.progress)(&format!("running {name}"));
    let mut test = build::cargo(context.package, "test");
    test.args(&target).env(crate::gate::UNACCEPTED_VARIABLE, "1");
    let finished = process::run(&mut test, None, context.options.cancel)?;
    if !finished.succeeded()
        && finished.stdout.contains(witness.failure.message.lines().next().unwrap_or_default())
    {
        return Ok(Ok(Repro { file: context.locator.relative(&path), command }));
    }
    _ = std::fs::remove_file(&path);
    let complaint = finished.stderr.lines().find(|line| line.starts_with("error")).unwrap_or("it passed");
    Ok(Err(format!("the test that was written did not fail as it should ({complaint})")))
}

/// The code, whatever rustfmt, an editor's line ends or a person's comments have made of it.
fn essence(text: &str) -> Option<String> {
    let mut file = specula_source::file::parse(text).ok()?;
    file.attrs.clear();
    Some(file.to_token_stream().to_string().replace([' ', ','], ""))
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into)
}

fn seen_from_here(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).to_string_lossy().into_owned()
}

/// It works in the folder in which the check was started.
fn command(context: &Context<'_>, target: &[String]) -> String {
    let project = context.package.project;
    let manifest = project
        .selection
        .manifest_path
        .iter()
        .flat_map(|path| ["--manifest-path".to_owned(), path.to_string_lossy().into_owned()]);
    let package = (project.metadata.workspace_members.len() > 1)
        .then(|| ["-p".to_owned(), context.package.name().to_owned()]);
    let words = manifest
        .chain(package.into_iter().flatten())
        .chain(project.selection.feature_flags())
        .chain(target.iter().cloned());
    words.fold("cargo test".to_owned(), |command, word| format!("{command} {}", quoted(&word)))
}

fn access(context: &Context<'_>, driver: &Driver) -> Access {
    let library = context.build.library.as_ref().map(|(name, _)| name.as_str());
    let externs: BTreeSet<_> = library.into_iter().chain(["specula"]).map(str::to_owned).collect();
    let outside = |externs: BTreeSet<String>, prelude: String, epilogue, driver| {
        let is_old = context.package.cargo.edition.as_str() == "2015";
        let externs: String =
            externs.iter().filter(|_| is_old).map(|name| format!("extern crate {name};\n")).collect();
        let prelude =
            [externs, prelude].into_iter().filter(|part| !part.is_empty()).map(|part| part + "\n").collect();
        Access { prelude, epilogue, driver, folder: "tests".into(), inside: None }
    };
    let inside = |item: &str, module: usize, prelude, epilogue, driver| {
        let inside = Some((
            build::flags_of(context.index.target_of(module)),
            context.index.modules[module].file.clone(),
        ));
        Access { prelude, epilogue, driver, folder: specula_source::inside::folder_of(item), inside }
    };
    // A test that Cargo would not discover is included by the driver or the type, like one for a private item.
    let is_discovered = context.package.discovers_tests();
    let function = match &driver.source {
        Source::Generated(generated) => {
            let (text, name) = (format!("\n#[rustfmt::skip]\n{}", generated.text), generated.name.clone());
            let prelude = match library.filter(|_| !generated.is_inside) {
                Some(_) if is_discovered => return outside(externs, String::new(), text, name),
                Some(library) => format!("use crate as {library};\n\n"),
                None => format!("{NAMES_OF_THE_MODULE}\n"),
            };
            let (state, module) = &generated.home;
            return inside(state, *module, prelude, text, name);
        }
        Source::Declared(at) => &context.index.functions[*at],
    };
    let (module, target) =
        (&context.index.modules[function.module], context.index.target_of(function.module));
    let in_tests = module.file.strip_prefix(context.package.directory().join("tests")).ok();
    let public = context
        .index
        .public_path(function.module, &function.name)
        .filter(|_| target.kind == TargetKind::Library);
    match (in_tests, public.zip(library)) {
        (Some(file), _)
            if is_discovered && module.path.is_empty() && !mentions_own_crate(context, function) =>
        {
            let declared = module.items.iter().filter_map(|item| {
                if let syn::Item::ExternCrate(named) = item { Some(named.ident.to_string()) } else { None }
            });
            let prelude = format!(
                "#[allow(dead_code)]\n#[path = {:?}]\nmod drivers;\n",
                file.to_string_lossy().replace('\\', "/")
            );
            outside(
                externs.into_iter().chain(declared).collect(),
                prelude,
                String::new(),
                format!("drivers::{}", function.name),
            )
        }
        (_, Some((path, library))) if is_discovered => {
            outside(externs, String::new(), String::new(), format!("{library}::{}", path.join("::")))
        }
        _ => inside(
            &function.name,
            function.module,
            String::new(),
            String::new(),
            format!("super::super::{}", function.name),
        ),
    }
}

/// `crate::` would mean something else once the file is a module of the reproduction.
fn mentions_own_crate(context: &Context<'_>, driver: &Function) -> bool {
    let target = context.index.modules[driver.module].target;
    let mut files = context
        .index
        .modules
        .iter()
        .filter(|module| module.target == target)
        .filter_map(|module| context.index.sources.get(&module.file));
    files.any(|text| text.contains("crate::"))
}

fn text(context: &Context<'_>, finding: &Finding, access: &Access, witness: &Witness) -> String {
    let property = &witness.failure.property;
    let mut text = format!(
        "{REPRODUCTION_MARK}\n//!\n//! It fails while the steps below break `{}`.\n",
        property.escape_debug()
    );
    text += "//! Once that is fixed it passes, and guards against the bug coming back.\n\n";
    let name = finding
        .id
        .rsplit('.')
        .next()
        .filter(|name| syn::parse_str::<syn::Ident>(name).is_ok())
        .unwrap_or("reproduction");
    _ = writeln!(
        text,
        "{}#[test]\n#[rustfmt::skip]\nfn {name}() {{\n    specula::Reproduction::of({})",
        access.prelude, access.driver
    );
    for (made, steps) in witness.moves.iter().zip(steps::of_witness(context, witness)) {
        text += &lines(made, &steps);
    }
    let functions =
        witness.moves.iter().flat_map(|made| &made.events).map(|event| event.site.function_as_marked());
    let involved: BTreeSet<_> = functions.filter(|function| !function.is_empty()).collect();
    _ = writeln!(
        text,
        "        .involves(&{:?})\n        .must_hold({property:?});\n}}",
        Vec::from_iter(involved)
    );
    text + &access.epilogue
}

fn lines(made: &Move, steps: &[Step]) -> String {
    let mut code = match made.actions() {
        _ if made.mover.is_empty() => String::new(),
        actions if actions == made.mover => format!(".call({actions:?})"),
        actions => format!(".step({:?}, {actions:?})", made.mover),
    };
    made.picks.iter().for_each(|(name, value)| _ = write!(code, ".pick({name:?}, {value:?})"));
    let results =
        steps.iter().filter_map(|step| step.result.as_ref()).map(|result| format!("gives {result}"));
    let effects: Vec<_> =
        results.chain(steps.iter().flat_map(|step| &step.changes).map(ToString::to_string)).collect();
    let comment = effects.join("; ").replace(char::is_control, " ");
    match (code.len(), comment.len()) {
        (0, _) => String::new(),
        (_, 0) => format!("        {code}\n"),
        (..=44, ..=48) => format!("        {code:<44} // {comment}\n"),
        _ => format!(
            "        {code}\n{}",
            effects
                .iter()
                .map(|effect| format!("            // {}\n", effect.replace(char::is_control, " ")))
                .collect::<String>()
        ),
    }
}
