//! Writes a scenario as a module that extends the reference model.

use std::fmt::Write;

use specula_tla::tree::DefId;

use super::branches::{Branch, Relation};
use super::quote::{Names, applied, bullets, hanging, parsed};
use super::{Goal, Group, Rest, Scenario, Selector, Target};
use crate::Result;

mod config;
pub use config::Checks;

const AND: &str = "/\\";
const OR: &str = "\\/";

/// A scenario as TLA+.
pub struct Projection {
    /// The name of its module.
    pub name: String,
    pub module: String,
    /// The operator of each group.
    pub groups: Vec<String>,
    /// For each goal, the invariant that says it is never reached.
    never: Vec<String>,
    specification: String,
    view: Option<String>,
    /// A condition on arguments tells apart what a symmetry would take for the same.
    keeps_symmetry: bool,
}

struct Writer<'w> {
    scenario: &'w Scenario,
    relation: &'w Relation<'w>,
    names: Names,
    body: String,
    /// The variable for each bound, and for each goal that is a step.
    counters: Vec<(&'w Target, u32, String)>,
    flags: Vec<(&'w Target, String)>,
    /// The variable, and the operator that moves it.
    phase: Option<(String, String)>,
    /// The predicate of each selector that has conditions.
    predicates: Vec<(&'w Selector, String)>,
    /// By action: the operator that takes it and keeps the scenario's books.
    steps: Vec<(DefId, String)>,
}

/// `lose messages` and `lose-messages` as `LoseMessages`.
fn camel_case(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// TLC takes `(*` for the start of a comment even inside one.
fn comment(text: &str) -> String {
    format!("\\* {}\n", text.replace(char::is_control, " ").replace("(*", "( *").replace("*)", "* )"))
}

fn tuple(names: &[String]) -> String {
    format!("<<{}>>", names.join(", "))
}

impl Projection {
    /// The group of which this labels a step.
    pub(super) fn group_of(&self, label: &crate::Label) -> Option<usize> {
        self.groups.iter().position(|group| **group == *label.name)
    }
}

impl Scenario {
    pub fn project(&self, relation: &Relation<'_>) -> Result<Projection> {
        let (counters, flags, predicates, steps) = Default::default();
        let names = relation.quoter.names.clone();
        Writer {
            scenario: self,
            relation,
            names,
            body: String::new(),
            counters,
            flags,
            phase: None,
            predicates,
            steps,
        }
        .write()
    }
}

impl<'w> Writer<'w> {
    fn write(mut self) -> Result<Projection> {
        let (scenario, relation) = (self.scenario, self.relation);
        let (spec, config) = (relation.reference.spec(), relation.reference.config());
        let mut init = relation.init.clone();
        self.declare_variables(&mut init);
        let own = self.own_variables();
        let of_reference: Vec<_> = spec.variables.iter().map(|variable| variable.name.to_string()).collect();
        let reference_vars = self.define("reference_vars", &[], &tuple(&of_reference));
        let vars = self.define("scenario_vars", &[], &tuple(&[of_reference, own.clone()].concat()));
        let init = self.define("ScenarioInit", &[], &bullets(AND, &init));
        self.define_phases();

        let groups = (0..scenario.groups.len()).map(|at| self.group(at, &reference_vars, &vars));
        let groups = groups.collect::<Result<Vec<_>>>()?;
        let grouped: Vec<_> = scenario.groups.iter().flat_map(Group::members).collect();
        let mut next =
            Vec::from_iter(self.slice(&relation.next, &grouped, false).map(|steps| self.constrained(steps)));
        next.extend(groups.iter().cloned());
        if config.check_deadlock {
            self.body += &comment("Where only the scenario forbids a step, there is no deadlock.");
            let parts = [hanging("ENABLED (", &relation.whole_next) + ")", format!("UNCHANGED {vars}")];
            next.push(self.define("LeftOut", &[], &bullets(AND, &parts)));
        }
        next.extend(next.is_empty().then(|| format!("FALSE /\\ UNCHANGED {vars}")));
        let next = self.define("ScenarioNext", &[], &bullets(OR, &next));
        let parts = [vec![init, format!("[][{next}]_{vars}")], relation.fairness.clone()].concat();
        let specification = self.define("ScenarioSpec", &[], &bullets(AND, &parts));
        let view = (config.view.as_ref()).map(|view| {
            self.define("ScenarioView", &[], &tuple(&[vec![view.name.to_string()], own.clone()].concat()))
        });
        let never = scenario.goals.iter().map(|goal| self.never(goal)).collect::<Result<_>>()?;

        let name = format!("{}_{}", spec.name, camel_case(&scenario.name));
        let mut module = format!("---- MODULE {name} ----\n");
        module += &comment(&format!("The scenario `{}`, written by cargo specula.", scenario.name));
        let numbers = if spec.lookup("+").is_none() { ", Naturals" } else { "" };
        _ = write!(module, "EXTENDS {}{numbers}\n\n", spec.name);
        if !own.is_empty() {
            _ = write!(module, "VARIABLES {}\n\n", own.join(", "));
        }
        module += &(self.body + "====\n");
        Ok(Projection {
            name,
            module,
            groups,
            never,
            specification,
            view,
            keeps_symmetry: self.predicates.is_empty(),
        })
    }

    fn define(&mut self, wanted: &str, parameters: &[String], body: &str) -> String {
        let name = self.names.fresh(wanted);
        let gap = if body.contains('\n') { "\n    " } else { " " };
        _ = write!(self.body, "{}\n\n", hanging(&format!("{} =={gap}", applied(&name, parameters)), body));
        name
    }

    fn title(&self, target: &Target) -> String {
        camel_case(match target {
            Target::Steps(selector) => &self.relation.reference.spec()[selector.action].name,
            Target::Group(at) => &self.scenario.groups[*at].name,
        })
    }

    fn declare_variables(&mut self, init: &mut Vec<String>) {
        for (target, limit) in &self.scenario.bounds {
            let name = self.names.fresh(&format!("count{}", self.title(target)));
            init.push(format!("{name} = 0"));
            self.counters.push((target, *limit, name));
        }
        for goal in &self.scenario.goals {
            if let Goal::After(target) = goal {
                let name = self.names.fresh(&format!("took{}", self.title(target)));
                init.push(format!("{name} = FALSE"));
                self.flags.push((target, name));
            }
        }
        if !self.scenario.phases.is_empty() {
            let name = self.names.fresh("phase");
            init.push(format!("{name} = 1"));
            self.phase = Some((name, String::new()));
        }
    }

    fn own_variables(&self) -> Vec<String> {
        let (counters, flags) =
            (self.counters.iter().map(|(.., name)| name), self.flags.iter().map(|(_, name)| name));
        counters.chain(flags).chain(self.phase.iter().map(|(name, _)| name)).cloned().collect()
    }

    fn define_phases(&mut self) {
        let Some((phase, _)) = self.phase.take() else { return };
        let [listed, p, q] = ["listed", "p", "q"].map(|name| self.names.fresh(name));
        self.body += &comment("A step that some phases list moves on to the first of them that is not over.");
        let body = format!(
            "IF {listed} = {{}} THEN UNCHANGED {phase}\n\
             ELSE \\E {p} \\in {listed} : {p} >= {phase} /\\ (\\A {q} \\in {listed} : {q} < {phase} \\/ {q} >= {p}) /\\ {phase}' = {p}"
        );
        self.phase = Some((phase, self.define("InPhase", &[listed], &body)));
    }

    /// The condition under which a call of the selector's action is one of its steps; `None` if always.
    fn condition(&mut self, selector: &'w Selector, arguments: &[String]) -> Option<String> {
        if selector.is_whole_action() {
            return None;
        }
        let known =
            self.predicates.iter().find(|(known, _)| *known == selector).map(|(_, name)| name.clone());
        let name = known.unwrap_or_else(|| {
            let parameters = self.relation.parameters(selector.action);
            self.body += &comment(&selector.text);
            let wanted = format!("Selected{}", self.predicates.len() + 1);
            let name = self.define(&wanted, &parameters, &bullets(AND, &selector.conjuncts(&parameters)));
            self.predicates.push((selector, name.clone()));
            name
        });
        Some(applied(&name, arguments))
    }

    /// The conjuncts that move the scenario's own variables. `is` tells whether the step is a target, and when.
    fn books(&mut self, mut is: impl FnMut(&mut Self, &'w Target) -> Option<Option<String>>) -> Vec<String> {
        let (mut parts, mut unchanged) = (Vec::new(), Vec::new());
        let counters = self.counters.iter().map(|(target, limit, name)| {
            (*target, name.clone(), format!("{name} < {limit} /\\ {name}' = {name} + 1"))
        });
        let flags =
            self.flags.iter().map(|(target, name)| (*target, name.clone(), format!("{name}' = TRUE")));
        for (target, name, update) in counters.chain(flags).collect::<Vec<_>>() {
            match is(self, target) {
                None => unchanged.push(name),
                Some(None) => parts.push(update),
                Some(Some(test)) => parts.push(format!("IF {test} THEN {update} ELSE UNCHANGED {name}")),
            }
        }
        if let Some((phase, operator)) = self.phase.clone() {
            let mut listed = Vec::new();
            for (number, targets) in (1..).zip(&self.scenario.phases) {
                listed.extend(targets.iter().filter_map(|target| is(self, target)).map(|test| match test {
                    None => format!("{{{number}}}"),
                    Some(test) => format!("(IF {test} THEN {{{number}}} ELSE {{}})"),
                }));
            }
            match listed.is_empty() {
                true => unchanged.push(phase),
                false => parts.push(format!("{operator}({})", listed.join(" \\cup "))),
            }
        }
        parts.extend((!unchanged.is_empty()).then(|| format!("UNCHANGED {}", tuple(&unchanged))));
        parts
    }

    /// The operator that takes a step of the action within the scenario; `None` if it is disabled.
    fn step(&mut self, action: DefId) -> Option<String> {
        if let Some((_, name)) = self.steps.iter().find(|(known, _)| *known == action) {
            return Some(name.clone());
        }
        let (parameters, mut parts) = (self.relation.parameters(action), Vec::new());
        for selector in self.scenario.disabled.iter().filter(|selector| selector.action == action) {
            parts.push(format!("~{}", self.condition(selector, &parameters)?));
        }
        parts.extend(self.books(|this, target| match target {
            Target::Steps(selector) if selector.action == action => {
                Some(this.condition(selector, &parameters))
            }
            _ => None,
        }));
        let definition = &self.relation.reference.spec()[action];
        let name = if parts.is_empty() {
            definition.full_name()
        } else {
            parts.push(self.relation.plain_call(action));
            self.define(
                &format!("Scenario{}", camel_case(&definition.name)),
                &parameters,
                &bullets(AND, &parts),
            )
        };
        self.steps.push((action, name.clone()));
        Some(name)
    }

    /// The steps of a branch that the selectors match, or else all the others; `None` if there are none.
    fn slice(&mut self, branch: &Branch, selectors: &[&'w Selector], matching: bool) -> Option<String> {
        Some(match branch {
            Branch::Action(action, arguments) => {
                let own = selectors.iter().filter(|selector| selector.action == *action);
                let tests: Option<Vec<_>> = own.map(|selector| self.condition(selector, arguments)).collect();
                let mut parts = match (tests, matching) {
                    (None, true) => Vec::new(),
                    (None, false) => return None,
                    (Some(tests), true) if tests.is_empty() => return None,
                    // As a disjunction it would be a choice, and give the step once for each test that holds.
                    (Some(tests), true) if tests.len() > 1 => vec![hanging("TRUE = ", &bullets(OR, &tests))],
                    (Some(tests), true) => tests,
                    (Some(tests), false) => tests.iter().map(|test| hanging("~", test)).collect(),
                };
                parts.push(applied(&self.step(*action)?, arguments));
                bullets(AND, &parts)
            }
            Branch::Other(_) if matching => return None,
            Branch::Other(text) => bullets(AND, &[vec![text.clone()], self.books(|_, _| None)].concat()),
            Branch::Any(branches) => {
                let kept: Vec<_> =
                    branches.iter().filter_map(|branch| self.slice(branch, selectors, matching)).collect();
                (!kept.is_empty()).then(|| bullets(OR, &kept))?
            }
            Branch::Guarded(before, inner, after) => bullets(
                AND,
                &[before.clone(), vec![self.slice(inner, selectors, matching)?], after.clone()].concat(),
            ),
            Branch::Within(head, inner) => {
                hanging(&format!("{head}\n    "), &self.slice(inner, selectors, matching)?)
            }
            Branch::If(test, then, otherwise) => {
                let arms = [then, otherwise].map(|arm| self.slice(arm, selectors, matching));
                arms.iter().flatten().next()?;
                let [then, otherwise] = arms.map(|arm| arm.unwrap_or_else(|| "FALSE".to_owned()));
                [hanging("IF ", test), hanging("THEN ", &then), hanging("ELSE ", &otherwise)].join("\n")
            }
            Branch::Call { name, parameters, arguments, body } => {
                let body = self.slice(body, selectors, matching)?;
                match parameters.is_empty() && *name == self.relation.whole_next {
                    true => body,
                    false => applied(&self.define(&format!("Some{name}"), parameters, &body), arguments),
                }
            }
        })
    }

    /// An action constraint is about one step of the reference model, so it moves from the cfg to each.
    fn constrained(&self, steps: String) -> String {
        let constraints = self.relation.reference.config().action_constraints.iter();
        bullets(
            AND,
            &std::iter::once(steps)
                .chain(constraints.map(|entry| entry.name.to_string()))
                .collect::<Vec<_>>(),
        )
    }

    /// A part of a group. Like the search itself, it does not go on from a state outside the constraints.
    fn member(&mut self, wanted: &str, selectors: &[&'w Selector]) -> String {
        let steps = self.slice(&self.relation.next, selectors, true).unwrap_or_else(|| "FALSE".to_owned());
        let constraints =
            self.relation.reference.config().constraints.iter().map(|entry| entry.name.to_string());
        let body = bullets(AND, &constraints.chain([self.constrained(steps)]).collect::<Vec<_>>());
        self.define(wanted, &[], &body)
    }

    fn group(&mut self, at: usize, reference_vars: &str, vars: &str) -> Result<String> {
        let (group, this) = (&self.scenario.groups[at], Target::Group(at));
        let title = format!("Step{}", camel_case(&group.name));
        let mut is_counted = false;
        let books = self.books(|_, target| {
            is_counted |= *target == this;
            (*target == this).then_some(None)
        });
        if let Some(written) = group.written() {
            return Ok(self.define(
                &title,
                &[],
                &bullets(AND, &[books, vec![parsed(written)?.to_string()]].concat()),
            ));
        }
        let mut parts = Vec::new();
        if is_counted {
            let body = bullets(AND, &[books, vec![format!("UNCHANGED {reference_vars}")]].concat());
            parts.push(self.define(&format!("{title}_0"), &[], &body));
        }
        parts.push(self.member(&format!("{title}_1"), &[&group.first]));
        match &group.rest {
            Rest::InOrder(rest) => parts.extend(
                (2..).zip(rest).map(|(number, next)| self.member(&format!("{title}_{number}"), &[next])),
            ),
            Rest::UntilSettled { any_of, max_steps, .. } => {
                let any = self.member(&format!("{title}_any"), &any_of.iter().collect::<Vec<_>>());
                let change = format!("<<{any}>>_{reference_vars}");
                let body = format!("IF ENABLED {change}\nTHEN {change}\nELSE UNCHANGED {vars}");
                parts.extend(vec![
                    self.define(&format!("{title}_on"), &[], &body);
                    max_steps.saturating_sub(1)
                ]);
            }
        }
        let lines: Vec<_> = parts.chunks(4).map(|line| line.join(" \\cdot ")).collect();
        Ok(self.define(&title, &[], &lines.join("\n\\cdot ")))
    }

    fn never(&mut self, goal: &Goal) -> Result<String> {
        let body = match goal {
            Goal::State(condition) => hanging("~(", &parsed(condition)?.to_string()) + ")",
            Goal::Breach(condition) => parsed(condition)?.to_string(),
            Goal::After(target) => {
                let flag = self.flags.iter().find(|(known, _)| *known == target);
                flag.map(|(_, name)| format!("~{name}")).unwrap_or_default()
            }
        };
        Ok(self.define("NeverReached", &[], &body))
    }
}
