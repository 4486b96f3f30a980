//! JUnit XML: a suite for each model, with a case for each property and each scenario.

use std::fmt::Write;

use specula_check::report::{Finding, ModelSummary, Standing, Verdict};

use super::text::markup;
use super::view::Notice;
use super::{View, words};

struct Suite {
    name: String,
    cases: Vec<Case>,
}

struct Case {
    name: String,
    /// From the root of the repository, with the line.
    place: Option<(String, usize)>,
    /// The element that says why it did not pass, and its message.
    outcome: Option<(&'static str, String)>,
    detail: String,
}

impl Case {
    fn passed(name: impl Into<String>, detail: String) -> Case {
        Case { name: name.into(), place: None, outcome: None, detail }
    }

    fn skipped(name: impl Into<String>, cause: impl Into<String>) -> Case {
        Case { outcome: Some(("skipped", cause.into())), ..Case::passed(name, String::new()) }
    }

    fn of_notice(view: &View<'_>, name: &str, verdict: Verdict, notice: Notice<'_>) -> Case {
        let element = match verdict {
            Verdict::Passed => "skipped",
            Verdict::Error | Verdict::Incomplete => "error",
            _ => "failure",
        };
        let place = notice.location.and_then(|at| Some((view.in_repository(&at.file)?, at.line)));
        Case { name: name.to_owned(), place, outcome: Some((element, notice.title)), detail: notice.detail }
    }

    fn of_finding<'a>(view: &View<'a>, finding: &'a Finding) -> Case {
        Case::of_notice(view, &finding.property, finding.verdict(), view.of_finding(finding))
    }
}

pub(super) fn render(view: &View<'_>) -> String {
    let report = view.report;
    let accepted = words::new_acceptances(report).map(|it| Case::skipped(&it.id, words::acceptance(it)));
    let mut suites = vec![Suite { name: words::NEWLY_ACCEPTED.to_owned(), cases: accepted.collect() }];
    let mut findings: Vec<_> = report.findings.iter().collect();
    for model in &report.models {
        let own: Vec<_> = findings.extract_if(.., |finding| model.has_finding(finding)).collect();
        suites.push(of_model(view, model, &own));
    }
    suites.extend(words::unparsed(report).map(|figures| Suite {
        name: figures.model.clone(),
        cases: vec![Case::skipped("model", words::figures(figures))],
    }));
    let mut cases: Vec<_> = findings.iter().map(|finding| Case::of_finding(view, finding)).collect();
    cases.extend(
        report.problems.iter().map(|it| Case::of_notice(view, &it.code, it.verdict, view.of_problem(it))),
    );
    cases.extend(report.scope.skipped.iter().map(|name| Case::skipped(name, words::SKIPPED)));
    cases.extend(words::old_acceptances(report).map(|it| Case::skipped(&it.id, words::acceptance(it))));
    let gaps = report.not_covered.iter().map(|text| format!("not covered: {text}"));
    let gaps = report.scope.uncached.iter().map(|text| format!("not cached: {text}")).chain(gaps);
    let lines: Vec<_> =
        [words::verdict(report)].into_iter().chain(words::scope(report)).chain(gaps).collect();
    cases.push(Case::passed("scope", lines.join("\n")));
    suites.push(Suite { name: "cargo specula".to_owned(), cases });

    let all = counts(suites.iter().flat_map(|suite| &suite.cases));
    let mut xml =
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"cargo specula\" {all}>\n");
    suites.iter().filter(|suite| !suite.cases.is_empty()).for_each(|suite| write_suite(&mut xml, suite));
    xml + "</testsuites>\n"
}

fn of_model<'a>(view: &View<'a>, model: &ModelSummary, findings: &[&'a Finding]) -> Suite {
    let figures = words::figures_of(view.report, model).map(words::figures).unwrap_or_default();
    let summary =
        format!("{}: {}\n{figures}\n{}", words::origin(model), words::effort(model), model.bounds.join("\n"));
    let mut cases = vec![Case::passed("model", summary)];
    cases.extend(findings.iter().map(|finding| Case::of_finding(view, finding)));
    for property in &model.properties {
        let described = words::described(model, property);
        // Named as its finding would be, so that a failure is the same case as the earlier pass.
        let name = described.map_or(property, |invariant| &invariant.name);
        let statement = described.and_then(|invariant| invariant.statement.clone());
        cases.extend(match view.report.standing(model, property) {
            Standing::Holds => Some(Case::passed(name, statement.unwrap_or_default())),
            Standing::Undecided => Some(Case::skipped(name, "the search did not come to its end")),
            Standing::Violated => None,
        });
    }
    for scenario in &model.scenarios {
        let (name, outcome) = (format!("scenario {}", scenario.name), words::scenario(scenario));
        let is_unmet = scenario.expectations.iter().any(|expected| !expected.is_met);
        cases.push(Case {
            outcome: is_unmet.then(|| ("failure", outcome.clone())),
            ..Case::passed(name, outcome)
        });
    }
    Suite { name: format!("{}::{}", model.package, model.name), cases }
}

fn counts<'c>(cases: impl Iterator<Item = &'c Case>) -> String {
    let elements: Vec<_> = cases.map(|case| case.outcome.as_ref().map(|(element, _)| *element)).collect();
    let [failures, errors, skipped] =
        ["failure", "error", "skipped"].map(|name| elements.iter().filter(|it| **it == Some(name)).count());
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\"", elements.len())
}

/// A parser would turn white space in an attribute into spaces.
fn attribute(text: &str) -> String {
    markup(text).replace('\n', "&#10;").replace('\t', "&#9;")
}

fn write_suite(xml: &mut String, suite: &Suite) {
    let class = attribute(&suite.name);
    _ = writeln!(xml, "  <testsuite name=\"{class}\" {}>", counts(suite.cases.iter()));
    for (at, case) in suite.cases.iter().enumerate() {
        // GitLab shows only one of the cases that share a name.
        let namesakes = suite.cases[..at].iter().filter(|earlier| earlier.name == case.name).count();
        let number = if namesakes == 0 { String::new() } else { format!(" ({})", namesakes + 1) };
        _ = write!(xml, "    <testcase classname=\"{class}\" name=\"{}{number}\"", attribute(&case.name));
        case.place
            .iter()
            .for_each(|(file, line)| _ = write!(xml, " file=\"{}\" line=\"{line}\"", attribute(file)));
        let detail = markup(case.detail.trim_end());
        _ = match &case.outcome {
            Some((element, message)) => {
                writeln!(
                    xml,
                    "><{element} message=\"{}\">{detail}</{element}></testcase>",
                    attribute(message)
                )
            }
            None if detail.is_empty() => writeln!(xml, "/>"),
            None => writeln!(xml, "><system-out>{detail}</system-out></testcase>"),
        };
    }
    *xml += "  </testsuite>\n";
}
