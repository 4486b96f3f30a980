//! The tables of the page: figures, properties, coverage, scenarios and mutants.

use std::fmt::Write;

use specula_check::report::{
    ActionCoverage, Evidence, Fate, Location, ModelSummary, Mutant, MutatedModel, Mutation, ScenarioSummary,
    Share, Standing,
};

use super::{Page, badge, bullets, code, message};
use crate::render::text::markup;
use crate::render::{mutation, words};

/// The cells are HTML already. Nothing, if there are no rows.
fn table<const N: usize>(caption: &str, heads: [&str; N], rows: Vec<[String; N]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let rows: String =
        rows.iter().map(|row| format!("\n<tr><td>{}</td></tr>", row.join("</td><td>"))).collect();
    let caption = if caption.is_empty() { String::new() } else { format!("<h4>{caption}</h4>") };
    format!(
        "{caption}<div class=\"scroll\"><table><tr><th>{}</th></tr>{rows}</table></div>",
        heads.join("</th><th>")
    )
}

fn meter(share: Share) -> String {
    if share.of == 0 {
        return "<span class=\"dim\">none</span>".to_owned();
    }
    let tone = if share.count == share.of { "good" } else { "warn" };
    format!("<span class=\"meter {tone}\"><span style=\"width:{}%\"></span></span>{share}", share.percent)
}

fn remarks(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("<div class=\"dim\">{}</div>", message(&line))).collect()
}

fn evidence(evidence: &[Evidence]) -> String {
    remarks(evidence.iter().map(|it| format!("evidence: {it}")))
}

impl Page<'_> {
    fn named(&mut self, name: &str, location: Option<&Location>) -> String {
        format!(
            "<code>{}</code>",
            location.map_or_else(|| markup(name), |at| self.sources.marked(at, name, None))
        )
    }

    pub(super) fn overview(&mut self) {
        let report = self.view.report;
        let mut rows = Vec::new();
        for (model, figures) in report.models.iter().zip(&report.figures) {
            rows.push([
                format!("<b>{}</b> <span class=\"dim\">{}</span>", markup(&model.name), words::origin(model)),
                model.distinct_states.to_string(),
                badge("good", "yes"),
                meter(figures.actions_run),
                meter(figures.actions_validated),
                meter(figures.invariants_hold),
                meter(words::paths_taken(model)),
            ]);
        }
        for figures in words::unparsed(report) {
            let mut row = std::array::from_fn(|_| meter(Share::default()));
            (row[0], row[2]) = (format!("<b>{}</b>", markup(&figures.model)), badge("bad", "no"));
            rows.push(row);
        }
        let heads = [
            "model",
            "states",
            "parses",
            "actions run",
            "actions validated",
            "invariants hold",
            "paths taken",
        ];
        _ = writeln!(self.html, "<div class=\"card\">{}</div>", table("", heads, rows));
    }

    pub(super) fn model(&mut self, model: &ModelSummary) {
        let properties = model.properties.iter().map(|name| self.property(model, name)).collect();
        let actions = model.actions.iter().map(|action| self.action(action)).collect();
        let scenarios = model.scenarios.iter().map(|scenario| self.scenario(scenario)).collect();
        _ = writeln!(
            self.html,
            "<article class=\"card\"><h3>{}</h3><p class=\"dim\">package {} · {} · {}</p>{}{}{}{}</article>",
            markup(&model.name),
            markup(&model.package),
            words::origin(model),
            words::effort(model),
            table("Properties", ["property", "result", "statement"], properties),
            table("Coverage", ["action", "in the search", "in traces", "paths taken by the code"], actions),
            table("Scenarios", ["scenario", "what it does", "result"], scenarios),
            if model.bounds.is_empty() {
                String::new()
            } else {
                format!("<h4>Bounds</h4>{}", bullets(&model.bounds))
            }
        );
    }

    fn property(&mut self, model: &ModelSummary, name: &str) -> [String; 3] {
        let standing = match self.view.report.standing(model, name) {
            Standing::Holds => badge("good", "holds"),
            Standing::Violated => badge("bad", "violated"),
            Standing::Undecided => badge("warn", "undecided"),
        };
        let Some(invariant) = words::described(model, name) else {
            return [code(name), standing, String::new()];
        };
        let mut traits = Vec::from_iter(invariant.level.map(|level| words::word(level) + " level"));
        traits.push(words::word(invariant.kind));
        traits
            .extend((!invariant.faults.is_empty()).then(|| format!("under {}", invariant.faults.join(", "))));
        let statement = message(invariant.statement.as_deref().unwrap_or_default());
        [
            self.named(&invariant.name, invariant.location.as_ref()),
            standing,
            statement + &remarks([traits.join(" · ")]) + &evidence(&invariant.evidence),
        ]
    }

    fn action(&mut self, action: &ActionCoverage) -> [String; 4] {
        let search = match (action.failed, action.fired) {
            (true, _) => badge("bad", "error"),
            (false, true) => badge("good", "runs"),
            (false, false) => badge("warn", "never taken"),
        };
        let traces = match (action.rejected, action.validated) {
            (true, _) => badge("bad", "rejected"),
            (false, 0) => badge("warn", "no event"),
            (false, events) => words::counted(events, "event"),
        };
        let mut paths = meter(words::taken(&action.paths)) + " ";
        for path in action.paths.iter().filter(|path| path.reachable || path.taken) {
            let (tone, state) = if path.taken { ("good", "taken") } else { ("warn", "not taken") };
            let text = format!("path {} of {} {state}", path.number, action.name);
            let link = self.sources.marked(&path.location, &path.number.to_string(), Some((tone, &text)));
            _ = write!(paths, "<span class=\"badge path {tone}\" title=\"{}\">{link}</span>", markup(&text));
        }
        let unreachable = action.paths.iter().filter(|path| !path.reachable && !path.taken).count();
        if unreachable > 0 {
            _ = write!(paths, " <span class=\"dim\">{unreachable} unreachable</span>");
        }
        [self.named(&action.name, action.location.as_ref()), search, traces, paths]
    }

    fn scenario(&mut self, scenario: &ScenarioSummary) -> [String; 3] {
        let limits = remarks(scenario.operations.iter().chain(&scenario.bounds).cloned());
        let is_unmet = scenario.expectations.iter().any(|expected| !expected.is_met);
        [
            self.named(&scenario.name, scenario.location.as_ref()),
            message(scenario.statement.as_deref().unwrap_or_default())
                + &limits
                + &evidence(&scenario.evidence),
            if is_unmet { badge("bad", "unmet") } else { String::new() }
                + &message(&words::scenario(scenario)),
        ]
    }

    pub(super) fn mutation(&mut self, mutation: &Mutation) {
        mutation.problems.iter().for_each(|problem| self.problem(problem));
        mutation.models.iter().for_each(|model| self.mutated(model));
        if !mutation.not_covered.is_empty() {
            let gaps = bullets(&mutation.not_covered);
            _ = writeln!(self.html, "<div class=\"card\"><h3>Not covered by mutants</h3>{gaps}</div>");
        }
    }

    fn mutated(&mut self, model: &MutatedModel) {
        let unbroken = model.unbroken_invariants.iter().map(|name| [code(name)]).collect();
        let guards = model.unneeded_guards.iter();
        let guards = guards.map(|it| {
            [format!("{} in {}, {}", code(&it.text), markup(&it.action), self.sources.link(&it.location))]
        });
        let lists =
            table("", [mutation::UNBROKEN], unbroken) + &table("", [mutation::UNNEEDED], guards.collect());
        let mutants = model.mutants.iter().map(|mutant| self.mutant(mutant)).collect();
        _ = writeln!(
            self.html,
            "<article class=\"card\"><h3>{}</h3><p class=\"dim\">{}</p>{}{lists}</article>",
            markup(&model.name),
            mutation::tally(model),
            table("", ["action", "mutation", "place", "result"], mutants)
        );
    }

    fn mutant(&mut self, mutant: &Mutant) -> [String; 4] {
        let tone = match mutant.outcome {
            Fate::Killed => "good",
            Fate::Survived => "warn",
            Fate::Undecided => "calm",
        };
        let becomes = Some(&mutant.replacement).filter(|text| !text.is_empty());
        let becomes = becomes.map_or(String::new(), |text| format!(" → <ins>{}</ins>", markup(text)));
        let mark = (mutant.outcome == Fate::Survived).then_some((tone, "a mutant survives"));
        [
            code(&mutant.action),
            format!(
                "{}<div class=\"change\"><del>{}</del>{becomes}</div>",
                mutation::verb(mutant.kind),
                markup(&mutant.original)
            ),
            self.sources.marked(&mutant.location, &mutant.location.to_string(), mark),
            badge(tone, &words::word(mutant.outcome)) + &message(&mutation::result(mutant)),
        ]
    }
}
