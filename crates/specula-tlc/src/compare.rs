//! Holds the engine's outcome against TLC's.

use specula_engine::{Model, Outcome, Verdict, ViolationKind};

/// How two outcomes of a breadth-first search contradict each other; nothing if they agree, or if
/// either is incomplete. TLC must have had one worker, since only then are its counterexamples shortest.
pub fn differences(model: &Model, ours: &Outcome, tlc: &Outcome) -> Vec<String> {
    let (verdict, theirs) = (ours.verdict(), tlc.verdict());
    if verdict == Verdict::Incomplete || theirs == Verdict::Incomplete {
        return Vec::new();
    } else if verdict != theirs {
        return vec![format!("the embedded checker finds {}, and TLC finds {}", finding(ours), finding(tlc))];
    }
    // Which states stand for the others then depends on the order of the search.
    let config = model.config();
    let is_exact = config.symmetry.is_none() && config.view.is_none();
    let counts =
        (verdict == Verdict::Ok).then_some(("distinct states", ours.distinct_states, tlc.distinct_states));
    let lengths = shortest(ours).zip(shortest(tlc)).map(|(a, b)| ("states in the counterexample", a, b));
    let unequal = counts.into_iter().chain(lengths).filter(|(_, a, b)| is_exact && a != b);
    unequal
        .map(|(what, a, b)| format!("the embedded checker counts {a} {what}, and TLC counts {b}"))
        .collect()
}

/// The length of the counterexample, where a shortest one is promised.
fn shortest(outcome: &Outcome) -> Option<u64> {
    let violation =
        outcome.violations.first().filter(|violation| violation.kind != ViolationKind::Temporal)?;
    Some(violation.behavior.as_ref()?.states().count() as u64)
}

fn finding(outcome: &Outcome) -> String {
    match (outcome.violations.first(), &outcome.failure) {
        (Some(violation), _) if violation.kind == ViolationKind::Deadlock => "a deadlock".to_owned(),
        (Some(violation), _) => format!("`{}` violated", violation.name),
        (None, Some(failure)) => format!("an error ({})", failure.error.message().replace('\n', " ")),
        (None, None) => "no violation".to_owned(),
    }
}
