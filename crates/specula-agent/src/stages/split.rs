//! A function that could not be written whole is split at its outermost branch or loop, and so are its cases.
//!
//! Each case that is written is merged with those before it, and the merged part is checked. Once all are there, the
//! condition is dropped and the whole is checked. A case that fails at the last level stays a hole.

use quote::ToTokens;
use serde::{Deserialize, Serialize};
use specula_check::Subject;
use specula_check::project::WrittenPart;
use specula_check::report::{Fallible, Problem};
use specula_derive::written_name;
use specula_source::index::Role;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Stmt};

use super::trial::{Tolerated, Trial, gap_key};
use super::{Job, Judged, Objection, Submission, close, listed, model, refuse, shown};
use crate::answer::{Answer, none_of};
use crate::copies::{self, Edits};
use crate::run::Run;
use crate::run::record::Task;

const LEVELS: usize = 3;
/// How the names of our modules and operators start.
const MERGED: &str = "Merged_";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Split {
    function: String,
    arity: usize,
    /// The last is next.
    pending: Vec<Case>,
    verified: Vec<WrittenPart>,
    /// The conditions of the cases that were given up.
    holes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Case {
    /// In words, with those of the cases around it.
    condition: String,
    cases: Vec<Case>,
}

/// The branches and loops that no other encloses, in source order.
#[derive(Default)]
struct Outermost<'e>(Vec<&'e Expr>);

impl<'e> Visit<'e> for Outermost<'e> {
    fn visit_expr(&mut self, expression: &'e Expr) {
        match expression {
            Expr::If(_) | Expr::Match(_) | Expr::While(_) | Expr::ForLoop(_) | Expr::Loop(_) => {
                self.0.push(expression)
            }
            Expr::Closure(_) => {}
            _ => visit::visit_expr(self, expression),
        }
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

fn source(code: &impl ToTokens) -> String {
    let text = code.span().source_text().unwrap_or_else(|| code.to_token_stream().to_string());
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The branches that lie ahead of a path which enters this block.
fn ahead<'e>(block: &'e Block, after: &[&'e Expr]) -> Vec<&'e Expr> {
    let mut found = Outermost::default();
    found.visit_block(block);
    let returns = matches!(block.stmts.last(), Some(Stmt::Expr(Expr::Return(_), _)));
    found.0.extend(after.iter().filter(|_| !returns));
    found.0
}

fn ahead_of<'e>(arm: &'e Expr, after: &[&'e Expr]) -> Vec<&'e Expr> {
    let mut found = Outermost::default();
    match arm {
        Expr::Block(inner) => return ahead(&inner.block, after),
        Expr::Return(_) => found.visit_expr(arm),
        _ => {
            found.visit_expr(arm);
            found.0.extend(after);
        }
    }
    found.0
}

fn cases(branches: &[&Expr], around: &str, levels: usize) -> Vec<Case> {
    let Some((first, after)) = branches.split_first().filter(|_| levels > 0) else { return Vec::new() };
    let rounds = |body| {
        let times = |times| format!("the loop on line {} runs {times}", first.span().start().line);
        vec![(times("at most once"), ahead(body, after)), (times("more than once"), ahead(body, after))]
    };
    let arms = match first {
        Expr::If(it) => vec![
            (format!("`{}` holds", source(&it.cond)), ahead(&it.then_branch, after)),
            (
                format!("`{}` does not hold", source(&it.cond)),
                it.else_branch.as_ref().map_or(after.to_vec(), |(_, other)| ahead_of(other, after)),
            ),
        ],
        Expr::Match(it) => Vec::from_iter(it.arms.iter().map(|arm| {
            let guard =
                arm.guard.iter().map(|(_, guard)| format!(" if {}", source(guard))).collect::<String>();
            (
                format!("`{}` takes the arm `{}{guard}`", source(&it.expr), source(&arm.pat)),
                ahead_of(&arm.body, after),
            )
        })),
        Expr::While(it) => rounds(&it.body),
        Expr::ForLoop(it) => rounds(&it.body),
        Expr::Loop(it) => rounds(&it.body),
        _ => Vec::new(),
    };
    let case = |(condition, inner): (String, Vec<&Expr>)| {
        let condition = if around.is_empty() { condition } else { format!("{around}, and {condition}") };
        Case { cases: cases(&inner, &condition, levels - 1), condition }
    };
    arms.into_iter().map(case).collect()
}

/// Whether the function can be split. An operator cannot stand for several steps, or for a driver.
pub(super) fn begin(run: &mut Run<'_>, name: &str) -> Fallible<bool> {
    let split = run.bench.read(&run.record.progress.edits, |_, index| {
        let function = index.functions.iter().find(|it| written_name(it) == name);
        Ok(function.filter(|it| matches!(it.role, Role::Unmarked | Role::Action(_))).map(|function| Split {
            function: name.to_owned(),
            arity: function.signature.inputs.len(),
            pending: cases(&ahead(&function.body, &[]), "", LEVELS).into_iter().rev().collect(),
            verified: Vec::new(),
            holes: Vec::new(),
        }))
    })?;
    run.record.progress.split = split.filter(|split| !split.pending.is_empty());
    Ok(run.record.progress.split.is_some())
}

/// Whether the case is tried again as smaller ones.
pub(super) fn fail(run: &mut Run<'_>, has_given_up: bool) -> bool {
    let Some(split) = &mut run.record.progress.split else { return false };
    let Some(case) = split.pending.pop() else { return false };
    if has_given_up || case.cases.is_empty() {
        split.holes.push(case.condition);
        return false;
    }
    split.pending.extend(case.cases.into_iter().rev());
    true
}

pub(super) fn next(run: &mut Run<'_>) -> Fallible<Option<Task>> {
    let progress = &mut run.record.progress;
    progress.split.take_if(|split| progress.checked.gaps_of(&split.function).is_empty());
    let Some(split) = progress.split.clone() else { return Ok(None) };
    let function = &split.function;
    let done = listed(
        split
            .verified
            .iter()
            .map(|it| format!("`{}` where `{}`", it.operator, it.when.as_deref().unwrap_or_default())),
    );
    if let Some(case) = split.pending.last() {
        let done = if done.is_empty() {
            done
        } else {
            format!("\nThese cases are verified; leave them as they are:\n\n{done}")
        };
        let facts = format!(
            "`{function}` could not be written in one piece, so it is split. Write only the case in which {}.\n\nAdd \
             two new operators that take the function's arguments: one for the result in this case, and one that is \
             true in exactly this case. Name them as `operator` and `when` in the function's entry under `[written]`, \
             in place of what it has. We merge the case with the others. The check goes on reporting the function's \
             holes until all cases are there.\n{done}{}",
            case.condition,
            model::about(run, function)
        );
        return Ok(Some(Task::new(
            Job::Case,
            format!("model `{function}` where {}", case.condition),
            facts,
            Vec::new(),
        )));
    }
    let refusal = match split.holes.is_empty().then(|| merge_all(run, &split)) {
        Some(Err(Objection::Trouble(problem))) => return Err(vec![*problem]),
        Some(Err(Objection::Refusal(problems))) => Some(problems),
        Some(Ok(())) => None,
        None => {
            close(run, gap_key(function));
            None
        }
    };
    run.record.progress.split = None;
    Ok(refusal.map(|problems| {
        let facts = format!(
            "All cases of `{function}` are written:\n\n{done}\nJoined into one operator with no `when`, they fail:\n\n{}\n\
             Mend the case that is wrong or the conditions that leave a gap, and give the function's entry an operator \
             for all of it, with no `when`.\n{}",
            shown(run, &run.sources(), &problems),
            model::about(run, function)
        );
        Task::new(Job::Merge(function.clone()), format!("merge the cases of `{function}`"), facts, vec![gap_key(function)])
    }))
}

fn merge_all(run: &mut Run<'_>, split: &Split) -> Judged {
    let edits = &run.record.progress.edits;
    let (folder, _) = entry(run, edits, &split.function)?;
    let edits = merged(run, edits.clone(), &folder, split, true)?;
    model::accept(run, &split.function, &Submission { answer: Answer::default(), edits })
}

/// The function's written part, and its model's folder from the top of a copy.
fn entry(run: &Run<'_>, edits: &Edits, function: &str) -> Fallible<(String, WrittenPart)> {
    run.bench.read(edits, |package, index| {
        let found = Subject::discover(package, index)?.into_iter().find_map(|mut subject| {
            let folder = package.project.locator.relative(subject.folder?);
            Some((
                format!("{}{folder}", run.record.origin.workspace),
                subject.config.written.remove(function)?,
            ))
        });
        found.ok_or_else(|| {
            let help = "add `{ operator = \"..\", when = \"..\", hash = \"..\" }` for it";
            Problem::error("missing", format!("no model.toml has `{function}` under `[written]`"))
                .help(help)
                .into()
        })
    })
}

/// The edits with one part for all verified cases. `is_whole` lets the last case stand for all that is left.
fn merged(run: &Run<'_>, mut edits: Edits, folder: &str, split: &Split, is_whole: bool) -> Fallible<Edits> {
    let name = format!("{MERGED}{}", split.function.replace("::", "_"));
    let arguments = Vec::from_iter((1..=split.arity).map(|number| format!("argument_{number}"))).join(", ");
    let call = |operator: &str| {
        if split.arity == 0 { operator.to_owned() } else { format!("{operator}({arguments})") }
    };
    let when = |part: &WrittenPart| call(part.when.as_deref().unwrap_or_default());
    let Some((last, earlier)) = split.verified.split_last() else { return Ok(edits) };

    run.bench.show(&edits)?;
    let files = copies::list(&run.bench.root.join(folder))?;
    let modules = files.iter().filter_map(|file| file.strip_suffix(".tla"));
    let modules: Vec<_> =
        modules.filter(|module| !module.starts_with(MERGED) && !module.contains('/')).collect();
    let chain: String =
        earlier.iter().map(|it| format!("IF {} THEN {}\n    ELSE ", when(it), call(&it.operator))).collect();
    let mut module = format!("---- MODULE {name} ----\nEXTENDS {}\n\n", modules.join(", "));
    module += &format!("{} ==\n    {chain}{}\n", call(&name), call(&last.operator));
    let condition = (!is_whole).then(|| format!("{name}_applies"));
    if let Some(condition) = &condition {
        module += &format!(
            "\n{} == {}\n",
            call(condition),
            Vec::from_iter(split.verified.iter().map(when)).join(" \\/ ")
        );
    }
    edits.insert(format!("{folder}/{name}.tla"), Some(module + "====\n"));

    let file = format!("{folder}/model.toml");
    let text = copies::text_in(&run.bench.original, &edits, &file).unwrap_or_default();
    let mut config: toml_edit::DocumentMut =
        text.parse().map_err(|error| Problem::error("syntax", format!("{file}: {error}")))?;
    let keys = [("operator", Some(name)), ("when", condition), ("hash", last.hash.clone())];
    let part: toml_edit::InlineTable =
        keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    config["written"][&split.function] = toml_edit::value(part);
    edits.insert(file, Some(config.to_string()));
    Ok(edits)
}

pub(super) fn accept(run: &mut Run<'_>, mut submission: Submission) -> Judged {
    let Some(mut split) = run.record.progress.split.clone() else { return Ok(()) };
    let (folder, part) = entry(run, &submission.edits, &split.function)?;
    if part.when.is_none() {
        return model::accept(run, &split.function, &submission);
    }
    if part.operator.starts_with(MERGED) || split.verified.iter().any(|known| known.when == part.when) {
        let message = format!("the entry for `{}` names no new case", split.function);
        return refuse(
            Problem::error("missing", message).help("set `operator` and `when` to your two new operators"),
        );
    }
    split.verified.push(part);
    split.pending.pop();
    submission.edits = merged(run, submission.edits, &folder, &split, false)?;
    let trial = Trial::of(run, &submission, Tolerated::Holes, None)?;
    let stale = trial.checked.gaps.iter().filter(|gap| gap.is_stale() && gap.function == split.function);
    none_of(stale.map(|gap| gap.problem.clone()).collect())?;
    trial.keep(run);
    run.record.progress.split = Some(split);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaves(cases: &[Case]) -> Vec<String> {
        let below = |case: &Case| {
            if case.cases.is_empty() { vec![case.condition.clone()] } else { leaves(&case.cases) }
        };
        cases.iter().flat_map(below).collect()
    }

    #[test]
    fn a_function_is_split_at_its_outermost_branches_for_three_levels() {
        let body: Block = syn::parse_str(
            "{ if a { return 0; }\n let x = match b { One if c => 1, _ => return 2 };\n while d { if e { f() } } }",
        )
        .unwrap();
        let first_arm = "`a` does not hold, and `b` takes the arm `One if c`, and the loop on line 3 runs";
        let expected = [
            "`a` holds".to_owned(),
            format!("{first_arm} at most once"),
            format!("{first_arm} more than once"),
            "`a` does not hold, and `b` takes the arm `_`".to_owned(),
        ];
        assert_eq!(leaves(&cases(&ahead(&body, &[]), "", LEVELS)), expected);
    }
}
