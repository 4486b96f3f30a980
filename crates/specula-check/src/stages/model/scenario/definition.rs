//! A scenario of `model.toml`, with its names resolved against one model.

use heck::ToSnakeCase;
use specula_engine::scenario::{
    Goal, Group, MAX_GROUP_STEPS, Mistake, Projection, Relation, Rest, Scenario, Selector, Target,
};
use specula_engine::{At, Model};
use specula_tla::Entry;
use specula_tla::tree::{DefId, DefKind, Level};
use specula_trace::same_name;

use super::super::places::{ModelToml, Place};
use crate::project::{Locator, ScenarioConfig};
use crate::report::{ExpectationKind, Location, Problem};
use crate::stages::{Loaded, Subject};

const DEFAULT_GROUP_STEPS: usize = 8;

pub(super) struct Definition<'s> {
    pub(super) config: &'s ScenarioConfig,
    pub(super) scenario: Scenario,
    pub(super) projection: Projection,
    pub(super) expected: Vec<Expected>,
    pub(super) location: Option<Location>,
    pub(super) group_locations: Vec<Option<Location>>,
}

pub(super) struct Expected {
    pub(super) kind: ExpectationKind,
    pub(super) name: String,
    pub(super) sought: Sought,
    pub(super) location: Option<Location>,
}

pub(super) enum Sought {
    /// A violation of what the cfg checks under this name.
    Checked(String),
    /// A violation of a temporal formula that the cfg does not name.
    Property(Entry),
    /// An index into the scenario's goals.
    Goal(usize),
}

struct Resolver<'r> {
    subject: &'r Subject,
    model: &'r Model,
    toml: &'r ModelToml<'r>,
    relation: &'r Relation<'r>,
    scenario: Scenario,
    group_locations: Vec<Option<Location>>,
}

fn require_plain(place: &Place<'_>, name: &str) -> Result<(), Problem> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_plain && name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Ok(());
    }
    Err(place
        .error(format!("`{name}` must start with a letter, and go on with letters, digits, `_` and `-`")))
}

impl<'s> Definition<'s> {
    pub(super) fn resolve(
        subject: &'s Subject,
        locator: &Locator,
        loaded: &Loaded,
        (name, config): (&str, &'s ScenarioConfig),
    ) -> Result<Definition<'s>, Problem> {
        let toml = ModelToml::of(subject, locator);
        let place = toml.key("scenarios").key(name);
        require_plain(&place, name)?;
        let is_twin =
            |other: &&String| *other != name && same_name(&other.replace('-', ""), &name.replace('-', ""));
        if let Some(twin) = subject.config.scenarios.keys().find(is_twin) {
            return Err(place.error(format!("scenarios `{name}` and `{twin}` would get the same module")));
        }
        let in_model = |error| loaded.problem(locator, &error).note(format!("for scenario `{name}`"));
        let relation = Relation::of(&loaded.model).map_err(in_model)?;
        let scenario = Scenario { name: name.to_owned(), ..Scenario::default() };
        let mut resolver = Resolver {
            subject,
            model: &loaded.model,
            toml: &toml,
            relation: &relation,
            scenario,
            group_locations: Vec::new(),
        };
        resolver.groups(config, &place)?;
        resolver.limits(config, &place)?;
        let mut expected = Vec::new();
        let lists = [
            (ExpectationKind::MustFail, "must_fail", &config.must_fail),
            (ExpectationKind::MustReach, "must_reach", &config.must_reach),
        ];
        for (kind, key, names) in lists {
            for (at, name) in names.iter().enumerate() {
                let place = place.key(key).index(at);
                let sought = resolver.sought(kind, name, &place)?;
                expected.push(Expected { kind, name: name.clone(), sought, location: place.location() });
            }
        }
        let Resolver { scenario, group_locations, .. } = resolver;
        let projection = scenario.project(&relation).map_err(in_model)?;
        Ok(Definition { config, scenario, projection, expected, location: place.location(), group_locations })
    }

    /// What it does to the reference model, in words.
    pub(super) fn operations(&self) -> Vec<String> {
        let config = self.config;
        let list =
            |names: &[String]| names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let disabled = config.disable.iter().map(|action| format!("disables `{action}`"));
        let bounded = config.bound.iter().map(|(action, limit)| format!("bounds `{action}` to {limit}"));
        let coarsened = (config.coarsen.iter()).map(|(name, group)| {
            format!("coarsens `{}` and then {} into `{name}`", group.first, list(&group.then))
        });
        let serialised =
            config.serialise.iter().map(|(name, steps)| format!("serialises {} as `{name}`", list(steps)));
        let phases =
            (1..).zip(&config.phases).map(|(number, steps)| format!("phase {number} has {}", list(steps)));
        disabled.chain(bounded).chain(coarsened).chain(serialised).chain(phases).collect()
    }
}

impl Resolver<'_> {
    fn selector(&self, text: &str, place: &Place<'_>) -> Result<Selector, Problem> {
        Selector::parse(self.relation, text).map_err(|mistake| self.explain(mistake, place, Vec::new()))
    }

    /// `others` are the names besides actions that may stand here.
    fn explain(&self, mistake: Mistake, place: &Place<'_>, others: Vec<String>) -> Problem {
        match mistake {
            Mistake::Syntax(wanted) => (place.error(format!("expected {wanted}")))
                .help("write `action`, or `action(argument = 1, other.field = Variant | Another)`"),
            Mistake::Unknown { what: "action", name, known } => {
                let known: Vec<_> = known.iter().map(|action| action.to_snake_case()).chain(others).collect();
                place.unknown(&self.subject.name, "action", &name, &known)
            }
            Mistake::Unknown { what: "value", name, known } => Problem {
                message: format!("no step of `{}` has the value `{name}` there", self.subject.name),
                ..place.unknown(&self.subject.name, "value", &name, &known)
            },
            Mistake::Unknown { what, name, known } => place.unknown(&self.subject.name, what, &name, &known),
        }
    }

    fn selectors(&self, texts: &[String], place: &Place<'_>) -> Result<Vec<Selector>, Problem> {
        texts.iter().enumerate().map(|(at, text)| self.selector(text, &place.index(at))).collect()
    }

    fn target(&self, text: &str, place: &Place<'_>, mut others: Vec<String>) -> Result<Target, Problem> {
        if let Some(at) = self.scenario.groups.iter().position(|group| group.name == text) {
            return Ok(Target::Group(at));
        }
        others.extend(self.scenario.groups.iter().map(|group| group.name.clone()));
        Selector::parse(self.relation, text)
            .map(Target::Steps)
            .map_err(|mistake| self.explain(mistake, place, others))
    }

    fn add_group(
        &mut self,
        name: &str,
        first: Selector,
        rest: Rest,
        place: &Place<'_>,
    ) -> Result<(), Problem> {
        require_plain(place, name)?;
        let group = Group { name: name.to_owned(), first, rest };
        if self.scenario.groups.iter().any(|known| known.name == name) {
            return Err(place.error(format!("the scenario has two steps named `{name}`")));
        }
        if !(2..=MAX_GROUP_STEPS).contains(&group.max_steps()) || group.members().count() < 2 {
            return Err(place.error(format!("`{name}` must stand for 2 to {MAX_GROUP_STEPS} steps")));
        }
        self.scenario.groups.push(group);
        self.group_locations.push(place.location());
        Ok(())
    }

    fn groups(&mut self, config: &ScenarioConfig, scenario: &Place<'_>) -> Result<(), Problem> {
        for (name, group) in &config.coarsen {
            let place = scenario.key("coarsen").key(name);
            if let Some(written) = &group.tla {
                self.formula(written, Level::Action, &place.key("tla"))?;
            }
            let rest = Rest::UntilSettled {
                any_of: self.selectors(&group.then, &place.key("then"))?,
                max_steps: group.max_steps.unwrap_or(DEFAULT_GROUP_STEPS),
                written: group.tla.clone(),
            };
            self.add_group(name, self.selector(&group.first, &place.key("first"))?, rest, &place)?;
        }
        let table =
            [scenario.key("serialize")].into_iter().find(Place::exists).unwrap_or(scenario.key("serialise"));
        for (name, steps) in &config.serialise {
            let place = table.key(name);
            let mut steps = self.selectors(steps, &place)?.into_iter();
            let first = steps.next().ok_or_else(|| place.error(format!("`{name}` lists no action")))?;
            self.add_group(name, first, Rest::InOrder(steps.collect()), &place)?;
        }
        Ok(())
    }

    fn limits(&mut self, config: &ScenarioConfig, scenario: &Place<'_>) -> Result<(), Problem> {
        self.scenario.disabled = self.selectors(&config.disable, &scenario.key("disable"))?;
        for (text, limit) in &config.bound {
            let target = self.target(text, &scenario.key("bound").key(text), Vec::new())?;
            self.scenario.bounds.push((target, *limit));
        }
        for (number, texts) in config.phases.iter().enumerate() {
            let place = scenario.key("phases").index(number);
            let targets =
                texts.iter().enumerate().map(|(at, text)| self.target(text, &place.index(at), Vec::new()));
            let targets = targets.collect::<Result<_, _>>()?;
            self.scenario.phases.push(targets);
        }
        Ok(())
    }

    /// A formula in `model.toml` is tried here, so that its errors are placed there and not in the module.
    fn formula(&self, text: &str, level: Level, place: &Place<'_>) -> Result<(), Problem> {
        let mut spec = self.model.spec().clone();
        let def = spec.add_expression("model.toml", text, &[]).map_err(|errors| {
            let messages: Vec<_> = errors.iter().map(|error| error.message.as_str()).collect();
            let help = errors
                .iter()
                .find_map(|error| error.help.clone().or(error.fix.as_ref().map(|fix| fix.title.clone())));
            Problem { help, ..place.error(messages.join("; ")) }
        })?;
        match level {
            _ if spec[def].level == level => Ok(()),
            Level::Action => {
                Err(place.error("this must be an action, which gives each variable its next value"))
            }
            _ => Err(place.error("this must be a condition on the variables of one state")),
        }
    }

    fn goal(&mut self, goal: Goal) -> Sought {
        self.scenario.goals.push(goal);
        Sought::Goal(self.scenario.goals.len() - 1)
    }

    fn definitions(&self, level: Level) -> impl Iterator<Item = DefId> {
        let spec = self.model.spec();
        let fits = move |def: &DefId| {
            spec[*def].kind == DefKind::Operator && spec[*def].params.is_empty() && spec[*def].level == level
        };
        spec.visible_defs().into_iter().filter(fits)
    }

    /// The model's boolean variables, and its definitions that are true or false of a state.
    fn conditions(&self) -> Vec<String> {
        let Some(state) = self.model.initial_states().ok().and_then(|states| states.into_iter().next())
        else {
            return Vec::new();
        };
        let variables =
            self.model.variables().iter().zip(state.values()).filter(|(_, value)| value.as_bool().is_ok());
        let is_boolean = |def: &DefId| {
            self.model.evaluate(*def, &[], At::State(&state)).and_then(|value| value.as_bool()).is_ok()
        };
        let definitions = self
            .definitions(Level::State)
            .filter(is_boolean)
            .map(|def| self.model.spec()[def].name.to_string());
        variables.map(|(name, _)| name.to_string()).chain(definitions).collect()
    }

    fn sought(&mut self, kind: ExpectationKind, name: &str, place: &Place<'_>) -> Result<Sought, Problem> {
        let (spec, config, states) = (self.model.spec(), self.model.config(), &self.subject.config.states);
        let checked =
            || config.invariants.iter().chain(&config.properties).map(|entry| entry.name.to_string());
        if let Some(checked) =
            checked().find(|known| kind == ExpectationKind::MustFail && same_name(known, name))
        {
            return Ok(Sought::Checked(checked));
        }
        let mut known = self.conditions();
        let condition = match states.get(name) {
            Some(text) => {
                self.formula(text, Level::State, &self.toml.key("states").key(name)).map(|()| Some(text))?
            }
            None => known.iter().find(|known| same_name(known, name)),
        };
        match (condition.cloned(), kind) {
            (Some(condition), ExpectationKind::MustReach) => return Ok(self.goal(Goal::State(condition))),
            (Some(condition), ExpectationKind::MustFail) => return Ok(self.goal(Goal::Breach(condition))),
            (None, _) => known.extend(states.keys().cloned()),
        }
        if kind == ExpectationKind::MustReach {
            let target = self.target(name, place, known).map_err(|problem| Problem {
                message: problem.message.replacen("has no action", "has no state or action", 1),
                ..problem
            })?;
            return Ok(self.goal(Goal::After(target)));
        }
        let temporal: Vec<_> = self.definitions(Level::Temporal).collect();
        if let Some(&def) = temporal.iter().find(|def| same_name(&spec[**def].name, name)) {
            return Ok(Sought::Property(Entry { name: spec[def].name.clone(), span: spec[def].span, def }));
        }
        known.extend(temporal.iter().map(|def| spec[*def].name.to_string()));
        Err(place.unknown(&self.subject.name, "property", name, &known))
    }
}
