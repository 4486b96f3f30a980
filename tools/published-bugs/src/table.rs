//! Judges each bug, and prints the results as a Markdown table.

use serde_json::Value;

use crate::bench::{Checked, Test};
use crate::target::Bug;

const HEADINGS: [&str; 10] = [
    "Crate",
    "Property",
    "Found",
    "Reproduced",
    "Gone after the fix",
    "Annotation lines",
    "Driver lines",
    "TLA+ lines",
    "Seconds",
    "CPU seconds",
];
/// The columns from this one on are numbers.
const FIRST_NUMBER: usize = 5;

pub(crate) struct Row {
    cells: [String; HEADINGS.len()],
    /// The bug is found and reproduced in the one version, and gone in the other.
    pub(crate) is_proven: bool,
}

fn answer(is_so: bool, detail: &str) -> String {
    format!("{}, {detail}", if is_so { "yes" } else { "NO" })
}

/// `tests` is how the reproduction ends on each version, if there is one.
pub(crate) fn judge(name: &str, bug: &Bug, [buggy, fixed]: [&Checked; 2], tests: Option<[Test; 2]>) -> Row {
    let (finding, model) = (buggy.finding(&bug.property), &buggy.report["models"][0]);
    // A finding that only seeded runs led to says so in a note.
    let is_found = buggy.list("problems").is_empty()
        && finding.is_some_and(|finding| finding["notes"] == Value::Array(Vec::new()));
    let found = match finding {
        _ if is_found => format!("{} states", model["distinct_states"]),
        Some(_) if buggy.list("problems").is_empty() => "only by runs of the driver".to_owned(),
        _ => buggy.summary(),
    };

    let reproduced = finding.filter(|finding| finding["status"] == "reproduced");
    let reproduced = reproduced.filter(|_| matches!(tests, Some([Test::Fails, _])));
    let steps = reproduced.map(|finding| finding["steps"].as_array().map_or(0, Vec::len));

    let passes = matches!(tests, Some([_, Test::Passes]));
    let is_gone = passes && fixed.finding(&bug.property).is_none() && fixed.list("problems").is_empty();
    let gone = format!("{}{}", if passes { "" } else { "no test passes, " }, fixed.summary());

    let both = |figure: &dyn Fn(&Checked) -> String| format!("{} / {}", figure(buggy), figure(fixed));
    let cells = [
        format!("{name} {} → {}", bug.buggy, bug.fixed),
        format!("`{}`", bug.property),
        answer(is_found, &found),
        answer(steps.is_some(), &steps.map_or("no test fails".to_owned(), |steps| format!("{steps} steps"))),
        answer(is_gone, &gone),
        buggy.effort.annotation.to_string(),
        buggy.effort.driver.to_string(),
        buggy.effort.tla.to_string(),
        both(&|checked| format!("{:.1}", checked.wall.as_secs_f64())),
        both(&|checked| checked.cpu.map_or("?".to_owned(), |cpu| format!("{:.1}", cpu.as_secs_f64()))),
    ];
    Row { cells, is_proven: is_found && steps.is_some() && is_gone }
}

pub(crate) fn print(rows: &[Row]) {
    println!("| {} |", HEADINGS.join(" | "));
    println!("|{}{}", "---|".repeat(FIRST_NUMBER), "--:|".repeat(HEADINGS.len() - FIRST_NUMBER));
    rows.iter().for_each(|row| println!("| {} |", row.cells.join(" | ")));
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;

    fn checked(findings: &[&Value], problems: &[&str]) -> Checked {
        let problems: Vec<_> = problems.iter().map(|code| json!({ "code": code })).collect();
        let report = json!({
            "verdict": "passed", "models": [{ "distinct_states": 7 }], "findings": findings, "problems": problems,
        });
        Checked { package: "".into(), report, effort: Default::default(), wall: Duration::ZERO, cpu: None }
    }

    #[test]
    fn a_bug_is_proven_only_with_every_piece_of_evidence() {
        let bug = Bug { property: "p".into(), buggy: "1".into(), fixed: "2".into() };
        let found = json!({ "property": "p", "status": "reproduced", "notes": [], "steps": [{}, {}] });
        let by_runs = json!({ "property": "p", "status": "reproduced", "notes": ["seeded"], "steps": [] });
        let (red, green, weak) = (checked(&[&found], &[]), checked(&[], &[]), checked(&[], &["hole"]));
        let row = judge("c", &bug, [&red, &green], Some([Test::Fails, Test::Passes]));
        assert_eq!(row.cells[2..5], ["yes, 7 states", "yes, 2 steps", "yes, passed"]);
        assert!(row.is_proven);

        for (versions, tests, column) in [
            ([&checked(&[&by_runs], &[]), &green], [Test::Fails, Test::Passes], 2),
            ([&checked(&[&found], &["hole"]), &green], [Test::Fails, Test::Passes], 2),
            ([&red, &green], [Test::CannotRun, Test::Passes], 3),
            ([&red, &green], [Test::Fails, Test::Fails], 4),
            ([&red, &red], [Test::Fails, Test::Passes], 4),
            ([&red, &weak], [Test::Fails, Test::Passes], 4),
        ] {
            let row = judge("c", &bug, versions, Some(tests));
            assert!(!row.is_proven && row.cells[column].starts_with("NO, "), "{:?}", row.cells);
        }
    }
}
