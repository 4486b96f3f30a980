//! Plants one fault at a time in each model, to show that its checks can go red. Nothing is built.

mod candidates;
mod names;
mod rust;
mod tla;
mod trial;

use std::sync::atomic::{AtomicUsize, Ordering};

use specula_trace::same_name;

use crate::report::{
    Fallible, Fate, Guard, Location, Mutant, MutantKind, MutatedModel, Mutation, Problem, SCHEMA, Verdict,
};
use crate::{Options, Package, Project, Subject, files, process, sources};
use candidates::{Bench, Candidate};
use names::Names;
use trial::Trial;

pub struct Choice<'a> {
    /// Only the model of this name.
    pub model: Option<&'a str>,
    /// Properties to leave out.
    pub ignored: &'a [String],
}

/// Mutates the models of the selected packages, and stores the result under `target/specula`.
pub fn run(project: &Project, choice: &Choice<'_>, options: &Options<'_>) -> Mutation {
    let (mut mutation, mut known) = (Mutation::of_problems(Vec::new()), Vec::new());
    let packages = project.packages().unwrap_or_else(|problems| {
        mutation.problems = problems;
        Vec::new()
    });
    for package in packages.iter().filter(|package| package.uses_specula()) {
        let stamp = sources::Stamp::of(package);
        let problems = mutate_package(package, choice, options, &mut known, &mut mutation).err();
        mutation.problems.extend(problems.into_iter().flatten());
        mutation.inputs.extend(stamp.after_check(package));
    }
    if mutation.models.is_empty() && mutation.problems.is_empty() {
        mutation.problems.push(match choice.model {
            Some(name) if !known.is_empty() => Problem::error("usage", format!("there is no model `{name}`"))
                .help(format!("there are: {}", known.join(", "))),
            _ => Problem::new(Verdict::Weak, "nothing-marked", "there is no model to mutate"),
        });
    }
    if options.cancel.load(Ordering::Relaxed) {
        mutation.problems.push(process::interrupted());
    }
    mutation.not_covered.extend(choice.ignored.iter().map(|name| format!("`{name}` is ignored")));
    mutation.conclude();
    mutation.problems.extend(files::write(&Mutation::path(project), &mutation.to_json()).err());
    mutation.conclude();
    mutation
}

impl Mutation {
    pub fn of_problems(problems: Vec<Problem>) -> Mutation {
        let (models, not_covered, inputs) = Default::default();
        let mut mutation =
            Mutation { schema: SCHEMA, verdict: Verdict::Error, models, problems, not_covered, inputs };
        mutation.conclude();
        mutation
    }

    /// The stored result, unless a file that it rests on has changed since.
    pub fn current(project: &Project) -> Option<Mutation> {
        let stored: Mutation = serde_json::from_str(&files::read(&Mutation::path(project)).ok()?).ok()?;
        let is_unchanged = |(file, hash): (&String, &String)| {
            sources::read(&project.locator.absolute(file)).is_some_and(|text| sources::hash(&text) == *hash)
        };
        let is_current = stored.schema == SCHEMA && stored.inputs.iter().all(is_unchanged);
        (is_current && !stored.models.is_empty()).then_some(stored)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings as keys")
    }

    fn path(project: &Project) -> std::path::PathBuf {
        project.output().join("mutants.json")
    }

    fn conclude(&mut self) {
        self.problems.sort_by_key(|problem| problem.verdict);
        self.verdict = self.problems.first().map_or(Verdict::Passed, |problem| problem.verdict);
    }
}

fn mutate_package(
    package: &Package<'_>,
    choice: &Choice<'_>,
    options: &Options<'_>,
    known: &mut Vec<String>,
    mutation: &mut Mutation,
) -> Fallible<()> {
    let index = package.index(&package.features())?;
    for subject in Subject::discover(package, &index)? {
        known.push(subject.name.clone());
        if choice.model.is_none_or(|name| same_name(name, &subject.name)) {
            (options.progress)(&format!("exploring {} as it is", subject.name));
            let names = Names { index: &index, subject: &subject, locator: &package.project.locator };
            match Bench::new(package, &subject, &names, choice.ignored, options) {
                Ok(bench) => mutate_model(&bench, &names, mutation),
                Err(problems) => mutation.problems.extend(problems),
            }
        }
    }
    Ok(())
}

fn mutate_model(bench: &Bench<'_>, names: &Names<'_>, mutation: &mut Mutation) {
    let name = &bench.subject.name;
    let candidates = bench.candidates(names.index, &mut mutation.not_covered);
    let started = AtomicUsize::new(0);
    let trials = process::in_parallel(&candidates, |candidate| {
        let number = started.fetch_add(1, Ordering::Relaxed) + 1;
        (bench.options.progress)(&format!("mutating {name}: {number} of {}", candidates.len()));
        bench.try_out(candidate, None)
    });
    let mut tried: Vec<_> =
        candidates.iter().zip(trials).filter_map(|(it, trial)| Some((it, trial?))).collect();

    // A search that has killed its mutant ends early, and may have missed what else the mutant breaks.
    let mut unbroken = bench.properties();
    for at in 0..=tried.len() {
        unbroken.retain(|(property, _)| tried.iter().all(|(_, trial)| !trial.breaks.contains(property)));
        let Some((candidate, trial)) = tried.get_mut(at).filter(|_| !unbroken.is_empty()) else { break };
        if trial.ended_early {
            (bench.options.progress)(&format!("mutating {name}: searching further"));
            let only: Vec<_> = unbroken.iter().map(|(property, _)| property.clone()).collect();
            bench.try_out(candidate, Some(&only)).into_iter().for_each(|further| trial.join(further));
        }
    }

    let shown = |property: &String| names.shown(property);
    let mutants: Vec<_> = tried.iter().map(|(candidate, trial)| mutant(candidate, trial, shown)).collect();
    let model = MutatedModel {
        name: name.clone(),
        package: bench.package.name().to_owned(),
        origin: bench.baselines[0].loaded.origin,
        distinct_states: bench.baselines.iter().map(|baseline| baseline.distinct_states).sum(),
        unbroken_invariants: unbroken.iter().map(|(property, _)| shown(property)).collect(),
        unneeded_guards: unneeded_guards(&mutants),
        mutants,
    };
    for (property, in_model) in &unbroken {
        let location = names.location(property, in_model.clone());
        mutation.problems.push(never_red(&model, &shown(property)).at(location));
    }
    if model.count(Fate::Killed) == 0 && unbroken.is_empty() {
        let message = format!("no mutant of `{name}` turns any check red");
        mutation.problems.push(Problem::new(doubt_or_weakness(&model), "nothing-killed", message));
    }
    if tried.iter().any(|(_, trial)| trial.ran_out) {
        let message = format!("the search of some mutants of `{name}` ran out of time or memory");
        let problem = Problem::new(Verdict::Incomplete, "search-incomplete", message);
        mutation.problems.push(problem.help("raise `--timeout`, or lower the bounds of the model"));
    }
    let counts = [
        (model.count(Fate::Undecided), "are undecided, and count neither as killed nor as survived"),
        (candidates.len() - tried.len(), "leave the model as it is, and are not listed"),
    ];
    for (count, remark) in counts.into_iter().filter(|(count, _)| *count > 0) {
        mutation.not_covered.push(format!("`{name}`: mutants that {remark}: {count}"));
    }
    mutation.models.push(model);
}

fn mutant(candidate: &Candidate, trial: &Trial, shown: impl Fn(&String) -> String) -> Mutant {
    let outcome = match trial.doubt {
        _ if !trial.breaks.is_empty() => Fate::Killed,
        Some(_) => Fate::Undecided,
        None => Fate::Survived,
    };
    Mutant {
        action: candidate.action.clone(),
        kind: candidate.kind,
        original: candidate.original.clone(),
        replacement: candidate.replacement.clone(),
        location: candidate.location.clone(),
        outcome,
        breaks: trial.breaks.iter().map(shown).collect(),
        cause: trial.doubt.clone().filter(|_| outcome == Fate::Undecided),
    }
}

/// A condition that picks one of two branches is dropped both ways, and is needed if either way, or
/// dropping a part of it, breaks something.
fn unneeded_guards(mutants: &[Mutant]) -> Vec<Guard> {
    let dropped = || mutants.iter().filter(|mutant| mutant.kind == MutantKind::DropGuard);
    let mut guards = Vec::new();
    for Mutant { action, original, location, .. } in dropped() {
        let guard = Guard { action: action.clone(), text: original.clone(), location: location.clone() };
        let is_needless =
            dropped().all(|other| !lies_within(&other.location, location) || other.outcome == Fate::Survived);
        guards.extend((is_needless && !guards.contains(&guard)).then_some(guard));
    }
    guards
}

fn lies_within(inner: &Location, outer: &Location) -> bool {
    let ends = |at: &Location| at.range.map(|it| ((at.line, it.column), (it.end_line, it.end_column)));
    inner.file == outer.file
        && ends(inner).zip(ends(outer)).is_some_and(|(inner, outer)| outer.0 <= inner.0 && inner.1 <= outer.1)
}

/// An undecided mutant might have been the one that is missing.
fn doubt_or_weakness(model: &MutatedModel) -> Verdict {
    if model.count(Fate::Undecided) > 0 { Verdict::Incomplete } else { Verdict::Weak }
}

fn never_red(model: &MutatedModel, property: &str) -> Problem {
    let verdict = doubt_or_weakness(model);
    let which = if verdict == Verdict::Weak { "mutant" } else { "decided mutant" };
    Problem::new(verdict, "unbroken-invariant", format!("no {which} of `{}` breaks `{property}`", model.name))
        .help(format!(
            "strengthen it, or widen the bounds; if it is right as it is, pass `--ignore {property}`"
        ))
}
