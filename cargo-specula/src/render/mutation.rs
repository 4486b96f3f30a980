//! The result of `mutate`, for a person.

use std::fmt::Write;
use std::path::Path;

use specula_check::report::{Fate, Guard, Mutant, MutantKind, MutatedModel, Mutation, Verdict};

use super::human::{self, BOLD, DIM, RESET};
use super::words::{counted, word};
use crate::terminal::printable;

pub(super) const UNBROKEN: &str = "invariants that no mutant breaks";
pub(super) const UNNEEDED: &str = "guards that no invariant needs";

pub(crate) fn mutation(root: &Path, mutation: &Mutation) -> String {
    let mut blocks: Vec<_> = mutation.models.iter().map(model).collect();
    blocks.extend(mutation.problems.iter().map(|problem| human::problem(root, problem)));
    let gaps = human::list("not covered", mutation.not_covered.iter().cloned());
    blocks.push(format!("{}\n{gaps}", human::coloured(mutation.verdict, verdict(mutation))));
    human::paragraphs(&blocks)
}

pub(super) fn verdict(mutation: &Mutation) -> &'static str {
    match mutation.verdict {
        Verdict::Passed => "passed: each invariant can go red",
        Verdict::Weak => "weak: not every check was seen to go red",
        Verdict::Incomplete => "incomplete: too much is undecided",
        _ => "error: mutate could not run",
    }
}

pub(super) fn tally(model: &MutatedModel) -> String {
    let fates = [Fate::Killed, Fate::Survived, Fate::Undecided];
    let fates = fates.map(|fate| format!("{} {}", model.count(fate), word(fate)));
    format!("{}: {}", counted(model.mutants.len(), "mutant"), fates.join(", "))
}

pub(super) fn verb(kind: MutantKind) -> &'static str {
    match kind {
        MutantKind::DropGuard => "drop guard",
        MutantKind::DropUpdate => "drop update",
        MutantKind::ShiftComparison => "shift comparison",
    }
}

/// What went red, or why nothing is known.
pub(super) fn result(mutant: &Mutant) -> String {
    mutant.cause.clone().unwrap_or_else(|| mutant.breaks.join(", "))
}

fn model(model: &MutatedModel) -> String {
    let mut text =
        format!("{BOLD}model {}{RESET} ({}): {}\n", printable(&model.name), word(model.origin), tally(model));
    for group in model.mutants.chunk_by(|one, other| one.action == other.action) {
        _ = writeln!(text, "  {BOLD}{}{RESET}", printable(&group[0].action));
        for mutant in group {
            let (colour, lead) = match mutant.outcome {
                Fate::Killed => (Verdict::Passed, "breaks "),
                Fate::Survived | Fate::Undecided => (Verdict::Weak, ""),
            };
            let becomes = Some(&mutant.replacement).filter(|text| !text.is_empty());
            let becomes = becomes.map_or(String::new(), |text| format!(" -> `{text}`"));
            _ = writeln!(
                text,
                "    {} {}  {DIM}{}{RESET}",
                human::coloured(colour, &format!("{:9}", word(mutant.outcome))),
                printable(&format!("{} `{}`{becomes}", verb(mutant.kind), mutant.original)),
                printable(&mutant.location.to_string())
            );
            if mutant.outcome != Fate::Survived {
                _ = writeln!(text, "{:16}{lead}{}", "", printable(&result(mutant)));
            }
        }
    }
    let guard = |guard: &Guard| format!("`{}` in {}, {}", guard.text, guard.action, guard.location);
    text + &human::list(UNBROKEN, model.unbroken_invariants.iter().cloned())
        + &human::list(UNNEEDED, model.unneeded_guards.iter().map(guard))
}
