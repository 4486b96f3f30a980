//! Joins the reports of shards, and refuses any set that is not one whole check.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::parts::shard_note;
use crate::report::{Problem, ShardOf, Verdict};
use crate::{Project, Report, files};

struct Part {
    path: PathBuf,
    of: ShardOf,
    report: Report,
}

/// Each path is a shard's JSON report, or a folder of them. With a project, the result is stored as its last.
pub fn merge(paths: &[PathBuf], project: Option<&Project>) -> Report {
    let mut whole = Report::default();
    let mut parts = Vec::new();
    for path in paths.iter().flat_map(|path| reports_in(path)) {
        match read(&path) {
            Ok(part) => parts.push(part),
            Err(problems) => whole.problems.extend(problems),
        }
    }
    parts.sort_by_key(|part| part.of.shard.number);
    match parts
        .iter()
        .enumerate()
        .find_map(|(at, part)| parts[..at].iter().find_map(|other| clash(other, part)))
    {
        Some(problem) => whole.problems.push(problem),
        None => join(parts, &mut whole),
    }
    super::finish(whole, project)
}

fn reports_in(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let inner = files::entries(path)
        .unwrap_or_default()
        .into_iter()
        .filter(|inner| !inner.is_symlink() || inner.is_file());
    let wanted = inner.filter(|inner| inner.is_dir() || inner.extension().is_some_and(|end| end == "json"));
    wanted.flat_map(|inner| reports_in(&inner)).collect()
}

fn missing(message: String) -> Problem {
    Problem::new(Verdict::Incomplete, "shard-missing", message)
}

fn read(path: &Path) -> Result<Part, Vec<Problem>> {
    let shown = path.display();
    // A job that never ran leaves no file, and one that was killed an empty one.
    if path.metadata().map_or_else(
        |error| error.kind() == std::io::ErrorKind::NotFound,
        |file| file.is_file() && file.len() == 0,
    ) {
        return Err(missing(format!("there is no report in {shown}")).into());
    }
    let unusable = |message: String| {
        Problem::error("shard", message)
            .help("make each with `cargo specula check --shard K/N --format json`")
    };
    let report = Report::read(path).map_err(|cause| unusable(format!("cannot read {shown}: {cause}")))?;
    match report.scope.shard.clone() {
        Some(of) if (1..=of.shard.count).contains(&of.shard.number) => {
            Ok(Part { path: path.to_owned(), of, report })
        }
        None if report.verdict == Verdict::Error && !report.problems.is_empty() => Err(report.problems),
        _ => Err(unusable(format!("{shown} is not the report of a shard")).into()),
    }
}

/// Why two reports cannot be parts of one check.
fn clash(one: &Part, other: &Part) -> Option<Problem> {
    let both = format!("{} and {}", one.path.display(), other.path.display());
    let differ = |what: &str, one: &str, other: &str| {
        (one != other).then(|| format!("{both} are of different {what}: `{one}` and `{other}`"))
    };
    let (ours, theirs) = (&one.report.sources, &other.report.sources);
    let changed = ours.keys().chain(theirs.keys()).find(|file| ours.get(*file) != theirs.get(*file));
    let (one, other) = (&one.of, &other.of);
    let message = differ("numbers of shards", &one.shard.count.to_string(), &other.shard.count.to_string())
        .or_else(|| differ("versions", &one.version, &other.version))
        .or_else(|| differ("commits", one.commit.as_deref()?, other.commit.as_deref()?))
        .or_else(|| differ("flags", &one.flags, &other.flags))
        .or_else(|| changed.map(|file| format!("{both} are of different sources: {file} differs")))
        .or_else(|| (one.shard == other.shard).then(|| format!("{both} are both shard {}", one.shard)))?;
    Some(Problem::error("shard", message).help("give `merge` each shard of one check, once"))
}

fn join(parts: Vec<Part>, whole: &mut Report) {
    let Some(first) = parts.first() else {
        let nothing = whole.problems.is_empty().then(|| missing("there is no shard to merge".to_owned()));
        return whole.problems.extend(nothing);
    };
    (whole.scope.profile, whole.scope.since) = (first.report.scope.profile, first.report.scope.since.clone());
    let (count, present) = (first.of.shard.count, parts.len());
    let is_absent = |number: &usize| parts.iter().all(|part| part.of.shard.number != *number);
    let absent: Vec<_> =
        (1..=count).filter(is_absent).take(20).map(|number| format!("{number}/{count}")).collect();

    let mut findings = BTreeMap::new();
    for Part { of, mut report, .. } in parts {
        report.not_covered.retain(|text| *text != shard_note(of.shard));
        // Several scenarios may find one bug. The reference model's account of it comes first.
        for finding in std::mem::take(&mut report.findings) {
            let same =
                findings.entry((finding.id.clone(), finding.location.file.clone())).or_insert_with(Vec::new);
            same.push(finding);
        }
        whole.absorb(report);
    }
    let best = |same: Vec<crate::report::Finding>| {
        same.into_iter().min_by_key(|finding| (finding.verdict(), finding.scenario.is_some()))
    };
    whole.absorb(Report { findings: findings.into_values().filter_map(best).collect(), ..Report::default() });
    join_scenarios(whole);
    // One shard ran the reproduction of a bug that another found.
    let tests: Vec<_> =
        whole.findings.iter().flat_map(|finding| &finding.repro).map(|repro| &repro.file).collect();
    whole.problems.retain(|problem| {
        problem.code != "earlier-reproduction"
            || !tests.iter().any(|file| problem.message.contains(&format!(" {file} ")))
    });

    let (taken, mut left) = (std::mem::take(&mut whole.scope.taken), std::mem::take(&mut whole.scope.left));
    left.retain(|job| !taken.contains(job));
    let problem = match count - present {
        0 if left.is_empty() => return,
        0 => missing("some jobs were done by no shard".to_owned()),
        1 => missing(format!("shard {} is missing", absent[0])),
        more => missing(format!("{more} shards are missing: {}", absent.join(", "))),
    };
    let note = (!left.is_empty()).then(|| format!("not checked: {}", left.join(", ")));
    whole.problems.push(Problem { notes: Vec::from_iter(note), ..problem });
}

/// A shard that searched only scenarios of a model has a summary with nothing else.
fn join_scenarios(whole: &mut Report) {
    let mut models = std::mem::take(&mut whole.models);
    models.sort_by_key(|model| {
        (model.package.clone(), model.name.clone(), std::cmp::Reverse(model.distinct_states))
    });
    for model in models {
        match whole.models.last_mut().filter(|last| last.package == model.package && last.name == model.name)
        {
            Some(known) => {
                known.cached &= model.cached;
                known.violated.extend(model.violated);
                known.violated.sort();
                known.violated.dedup();
                known.scenarios.extend(model.scenarios);
                known.scenarios.sort_by(|one, other| one.name.cmp(&other.name));
            }
            None => whole.models.push(model),
        }
    }
}
