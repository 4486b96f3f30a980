//! The model as a TLA+ module, and its paths as requires and ensures.

use std::fmt::Write;

use specula_source::index::{Index, Location};

use super::invariants::{QUIESCENT, possible};
use super::{Model, Transition, variable};
use crate::eval::{Condition, Stop};
use crate::term::{Head, Name, Printer, Term, quoted};
use crate::{Derived, Hole, Outcome, Request, Step, StepPath};

const PANIC: &str = "panic";
const WIDTH: usize = 100;

/// Further definitions, and those of them that are constraints.
#[derive(Default)]
pub(super) struct Extras {
    pub definitions: Vec<(String, Term)>,
    pub constraints: Vec<(String, Term)>,
}

struct Writer<'w> {
    request: &'w Request<'w>,
    model: &'w Model,
    printer: Printer,
    /// The variables that steps assign, with their names in the text.
    variables: Vec<(Name, String)>,
    /// The conjuncts that keep the views up to date.
    views: Vec<String>,
    panic: Option<String>,
    body: String,
    next: Vec<String>,
}

fn camel_case(name: &str) -> String {
    let mut text = String::new();
    for word in name.split(['_', ' ', '-']).filter(|word| !word.is_empty()) {
        let mut letters = word.chars();
        text.extend(
            word.starts_with(|c: char| c.is_ascii_digit())
                .then_some('_')
                .into_iter()
                .chain(letters.next().into_iter().flat_map(char::to_uppercase))
                .chain(letters),
        );
    }
    text
}

/// A bulleted list whose items may have several lines.
fn bullets(bullet: &str, items: &[String]) -> String {
    let item = |item: &String| format!("{bullet} {}", item.replace('\n', "\n   "));
    items.iter().map(item).collect::<Vec<_>>().join("\n")
}

fn indented(text: &str) -> String {
    format!("    {}", text.replace('\n', "\n    "))
}

pub(super) fn write(request: &Request<'_>, model: &Model, extras: &Extras) -> Derived {
    let mut writer = Writer {
        request,
        model,
        printer: Printer::new(),
        variables: Vec::new(),
        views: Vec::new(),
        panic: None,
        body: String::new(),
        next: Vec::new(),
    };
    let modules: Vec<_> =
        request.written.modules.iter().filter_map(|module| module.file_stem()?.to_str()).collect();
    modules
        .iter()
        .copied()
        .chain(
            request
                .written
                .operators
                .values()
                .flat_map(|it| it.when.iter().chain([&it.name]))
                .map(String::as_str),
        )
        .for_each(|name| _ = writer.printer.reserve(name));
    let extended: String = modules.iter().flat_map(|module| [", ", module]).collect();
    let name = writer.printer.module_name(&camel_case(request.name));
    let declared = writer.declare_variables();
    let mut names: Vec<&Name> = Vec::new();
    model.transitions.iter().for_each(|transition| {
        names.extend((!names.contains(&&transition.name)).then_some(&transition.name))
    });
    writer.printer.reserve(QUIESCENT);
    let operators: Vec<_> = names.iter().map(|name| writer.printer.reserve(&camel_case(name))).collect();
    writer.init();
    let steps = names.iter().zip(operators).map(|(name, operator)| writer.step(name, operator)).collect();
    let next = if writer.next.is_empty() { "FALSE".to_owned() } else { bullets("\\/", &writer.next) };
    let next = writer
        .panic
        .as_ref()
        .map_or(next.clone(), |panic| bullets("/\\", &[format!("{panic} = \"\""), next]));
    _ = write!(writer.body, "Next ==\n{}\n\nSpec == Init /\\ [][Next]_vars\n\n", indented(&next));
    let mut cfg = "INIT Init\nNEXT Next\nCHECK_DEADLOCK FALSE\n".to_owned();
    writer.invariants(&mut cfg);
    for (name, term) in &extras.definitions {
        writer.define(name, term);
    }
    for (name, term) in &extras.constraints {
        _ = writeln!(cfg, "CONSTRAINT {}", writer.define(name, term));
    }

    let mut module = format!(
        "---- MODULE {name} ----\n\\* Derived from the Rust code by cargo specula. Each disjunct of an action is one path through the code.\n"
    );
    _ = write!(
        module,
        "EXTENDS Integers, Sequences, FiniteSets, TLC{extended}\n\nVARIABLES {declared}\nvars == <<{declared}>>\n\n"
    );
    writer.printer.helper_definitions().iter().for_each(|helper| _ = write!(module, "{helper}\n\n"));
    if !writer.printer.constant_definitions().is_empty() {
        _ = write!(module, "{}\n\n", writer.printer.constant_definitions().join("\n"));
    }
    let mut holes = Vec::new();
    for transition in &model.transitions {
        let Some(Stop::Hole(reason)) = &transition.stop else { continue };
        let hole = Hole {
            location: transition.location.clone(),
            reason: reason.clone(),
            within: function_around(request.index, &transition.location)
                .unwrap_or(&transition.name)
                .to_owned(),
        };
        holes.extend((!holes.iter().any(|known: &Hole| known.location == hole.location)).then_some(hole));
    }
    Derived {
        name,
        label: request.name.to_owned(),
        reached: model.reached.clone(),
        takes_any_call: model.takes_any_call,
        is_fully_recorded: model.is_fully_recorded,
        varies_with_test: false,
        module: module + &writer.body + "====\n",
        cfg,
        steps,
        holes,
        bounds: Vec::new(),
    }
}

/// The innermost one. A turn runs on past its step, so the step's name may not tell.
fn function_around<'i>(index: &'i Index, place: &Location) -> Option<&'i str> {
    let around = index.functions.iter().filter(|function| {
        function.location.file == place.file
            && function.location.start <= place.start
            && place.line() <= function.last_line
    });
    around.max_by_key(|function| function.location.start).map(|function| function.name.as_str())
}

impl Writer<'_> {
    fn place(&self, location: &Location) -> String {
        format!(
            "{}:{}",
            location.file.strip_prefix(self.request.root).unwrap_or(&location.file).display(),
            location.line()
        )
    }

    fn comment(&self, location: &Location, remark: Option<&str>) -> String {
        let source = self
            .request
            .index
            .sources
            .get(&location.file)
            .and_then(|text| text.lines().nth(location.line().saturating_sub(1)));
        let text: String = remark
            .or(source)
            .unwrap_or_default()
            .trim()
            .chars()
            .take(WIDTH)
            .map(|c| if c.is_control() { ' ' } else { c })
            .collect();
        // TLC takes `(*` for the start of a comment even here.
        format!("\\* {}: {text}", self.place(location)).replace("(*", "( *").replace("*)", "* )")
    }

    fn declare_variables(&mut self) -> String {
        for name in self.model.variables.iter().map(|variable| &variable.name) {
            self.variables.push((name.clone(), self.printer.variable(&variable(name), name)));
        }
        let mut all: Vec<_> = self.variables.iter().map(|(_, name)| name.clone()).collect();
        let views: Vec<_> = self.model.views.iter().map(|(name, _)| self.printer.reserve(name)).collect();
        if all.is_empty()
            || self.model.transitions.iter().any(|transition| matches!(transition.stop, Some(Stop::Panic(_))))
        {
            let is_taken = self.variables.iter().any(|(name, _)| &**name == PANIC);
            let name = self.printer.reserve(if is_taken { "panic_message" } else { PANIC });
            self.variables.push(("".into(), name.clone()));
            all.push(name.clone());
            self.panic = Some(name);
        }
        for (view, (_, term)) in views.iter().zip(&self.model.views) {
            let operator = self.define(&format!("{}View", camel_case(view)), term);
            self.views.push(format!("{view}' = {operator}'"));
        }
        [all, views].concat().join(", ")
    }

    /// A formula, with its conjuncts on lines of their own if it is long.
    fn formula(&mut self, term: &Term) -> String {
        self.printer.scoped(|printer| {
            let (definitions, mut text) = (printer.share(&[term]), printer.text(term));
            if let (head @ (Head::And | Head::Or), parts, true) =
                (term.head(), term.args(), text.len() > WIDTH)
            {
                text = bullets(
                    if *head == Head::And { "/\\" } else { "\\/" },
                    &parts.iter().map(|part| printer.text(part)).collect::<Vec<_>>(),
                );
            }
            with_definitions(&definitions, &text)
        })
    }

    fn definition(&mut self, head: &str, text: &str) {
        let is_short = head.len() + text.len() < WIDTH && !text.contains('\n');
        _ = if is_short {
            write!(self.body, "{head} == {text}\n\n")
        } else {
            write!(self.body, "{head} ==\n{}\n\n", indented(text))
        };
    }

    fn define(&mut self, name: &str, term: &Term) -> String {
        let (name, text) = (self.printer.reserve(name), self.formula(term));
        self.definition(&name, &text);
        name
    }

    fn init(&mut self) {
        let mut parts = Vec::new();
        for (variable, (_, name)) in self.model.variables.iter().zip(&self.variables) {
            parts.push(format!("{name} = {}", self.printer.operand(&variable.initial)));
        }
        parts.extend(
            self.panic
                .iter()
                .map(|panic| format!("{panic} = \"\""))
                .chain(self.views.iter().map(|view| view.replace('\'', ""))),
        );
        self.definition("Init", &bullets("/\\", &parts));
    }

    fn invariants(&mut self, cfg: &mut String) {
        if let Some(quiescent) = &self.model.quiescent {
            self.body += "\\* No thread can move, and no message can be delivered.\n";
            let text = self.formula(quiescent);
            self.definition(QUIESCENT, &text);
        }
        if let Some(panic) = self.panic.clone() {
            let name = self.printer.reserve("NoPanic");
            self.definition(&name, &format!("{panic} = \"\""));
            _ = writeln!(cfg, "INVARIANT {name}");
        }
        for invariant in &self.model.invariants {
            if let Some(location) = &invariant.location {
                self.body += &(self.comment(location, None) + "\n");
            }
            _ = writeln!(cfg, "INVARIANT {}", self.define(&camel_case(&invariant.name), &invariant.holds));
        }
    }

    fn step(&mut self, name: &str, operator: String) -> Step {
        let paths: Vec<_> =
            self.model.transitions.iter().filter(|transition| &*transition.name == name).collect();
        let is_common =
            |at: &usize| paths.iter().all(|path| path.conditions.get(*at) == paths[0].conditions.get(*at));
        let common = (0..paths[0].conditions.len()).take_while(is_common);
        // What all paths pick at first is the driver's choice, and is made in `Next`.
        let is_pick = |at: &usize| matches!(paths[0].conditions[*at], Condition::Picks(..));
        let before_step = paths
            .iter()
            .filter_map(|path| Some(path.event.as_ref()?.earlier_picks))
            .min()
            .unwrap_or(usize::MAX);
        let offered = common.filter(is_pick).take(before_step).last().map_or(0, |last| last + 1);
        let outer = self.printer.enter();
        let (mut parameters, mut offer) = (Vec::new(), Vec::new());
        for (at, condition) in paths[0].conditions[..offered].iter().enumerate() {
            match (condition, paths[0].conditions.get(at + 1)) {
                (Condition::Holds(test), Some(Condition::Picks(_, set)))
                    if test.not() == set.equals(&Term::new(Head::Set, [])) => {}
                (Condition::Holds(test), _) => offer.push(format!("({}) /\\", self.printer.guard(test))),
                (Condition::Picks(pick, set), _) => {
                    let set = self.printer.operand(set);
                    parameters
                        .push(self.printer.declare(&Term::argument(pick), &parameter_name(pick, &paths)));
                    offer.push(format!("\\E {} \\in {set} :", parameters[parameters.len() - 1]));
                }
            }
        }
        let applied = |operator: &str| {
            if parameters.is_empty() {
                operator.to_owned()
            } else {
                format!("{operator}({})", parameters.join(", "))
            }
        };
        offer.push(applied(&operator));
        self.next.push(offer.join(" "));
        let (disjuncts, described): (Vec<_>, Vec<_>) =
            paths.iter().map(|path| self.path(path, offered)).unzip();
        self.body += &(self.comment(&paths[0].site, None) + "\n");
        self.definition(&applied(&operator), &bullets("\\/", &disjuncts));
        if let Some(result) = result(&paths, offered) {
            let (name, text) = (self.printer.reserve(&format!("{operator}Result")), self.formula(&result));
            self.definition(&applied(&name), &text);
        }
        self.printer.leave(outer);
        Step {
            name: name.to_owned(),
            operator,
            parameters,
            location: paths[0].site.clone(),
            paths: described,
        }
    }

    /// A path as a disjunct, and as requires and ensures.
    fn path(&mut self, path: &Transition, offered: usize) -> (String, StepPath) {
        let outer = self.printer.enter();
        let mut described = StepPath {
            requires: Vec::new(),
            ensures: Vec::new(),
            outcome: Outcome::Returns(None),
            location: path.location.clone(),
            lines: path.lines.clone(),
            branches: path.event.iter().flat_map(|event| &event.branches).copied().collect(),
        };
        let text = self.conjuncts(path, &path.conditions[offered..], &mut described);
        self.printer.leave(outer);
        let remark = match &path.stop {
            Some(Stop::Panic(message)) => Some(format!("panics: {message}")),
            Some(Stop::Hole(reason)) => Some(format!("hole: {reason}")),
            _ => None,
        };
        (format!("{}\n{text}", self.comment(&path.location, remark.as_deref())), described)
    }

    fn conjuncts(&mut self, path: &Transition, conditions: &[Condition], described: &mut StepPath) -> String {
        let terms: Vec<_> = conditions
            .iter()
            .map(Condition::term)
            .chain(path.updates.iter().map(|(_, value)| value))
            .collect();
        let (definitions, mut parts) = (self.printer.share(&terms), Vec::new());
        described.requires.extend(definitions.iter().map(|definition| format!("LET {definition}")));
        let done = |parts: &[String]| with_definitions(&definitions, &bullets("/\\", parts));
        for (at, condition) in conditions.iter().enumerate() {
            match condition {
                Condition::Holds(test) => {
                    described.requires.push(self.printer.text(test));
                    parts.push(self.printer.guard(test));
                }
                Condition::Picks(name, set) => {
                    let (set, name) =
                        (self.printer.operand(set), self.printer.declare(&Term::argument(name), name));
                    described.requires.push(format!("any {name} \\in {set}"));
                    parts.push(format!(
                        "\\E {name} \\in {set} :\n{}",
                        indented(&self.conjuncts(path, &conditions[at + 1..], described))
                    ));
                    return done(&parts);
                }
            }
        }
        let mut unchanged = Vec::new();
        for (variable, name) in &self.variables.clone() {
            let value = match (path.updates.iter().find(|(changed, _)| changed == variable), &path.stop) {
                (Some((_, value)), _) => self.printer.operand(value),
                (_, Some(Stop::Panic(message))) if variable.is_empty() => {
                    // No string of TLA+ can hold a NUL.
                    quoted(&format!("{}: {message}", self.place(&path.location)))
                }
                _ => {
                    unchanged.push(name.clone());
                    continue;
                }
            };
            parts.push(format!("{name}' = {value}"));
            described.ensures.extend(path.stop.is_none().then(|| format!("{name}' = {value}")));
        }
        described.outcome = match &path.stop {
            Some(Stop::Panic(message)) => Outcome::Panics(message.clone()),
            Some(Stop::Hole(reason)) => Outcome::Hole(reason.clone()),
            _ => Outcome::Returns(
                path.event
                    .as_ref()
                    .and_then(|event| event.result.clone()?)
                    .map(|result| self.printer.whole(&result)),
            ),
        };
        match (&path.stop, unchanged.as_slice()) {
            (Some(Stop::Hole(_)), _) => return done(&[parts, vec!["FALSE".to_owned()]].concat()),
            (_, []) => {}
            (_, [only]) => parts.push(format!("UNCHANGED {only}")),
            (_, all) if all.len() == self.variables.len() => {
                return done(&[parts, vec!["UNCHANGED vars".to_owned()]].concat());
            }
            (_, all) => parts.push(format!("UNCHANGED <<{}>>", all.join(", "))),
        }
        done(&[parts, self.views.clone()].concat())
    }
}

fn with_definitions(definitions: &[String], text: &str) -> String {
    if definitions.is_empty() {
        text.to_owned()
    } else {
        format!("LET {}\nIN  {}", definitions.join("\n    "), text.replace('\n', "\n    "))
    }
}

/// A parameter is compared with what an event records under its name, so it gets that name only for that value.
fn parameter_name(pick: &Name, paths: &[&Transition]) -> String {
    let (picked, events) =
        (Some(Term::argument(pick)), || paths.iter().filter_map(|path| path.event.as_ref()));
    let always = |name: &Name| {
        events().all(|event| {
            event.args.iter().rfind(|(known, _)| known == name).is_some_and(|(_, value)| *value == picked)
        })
    };
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    match events().flat_map(|event| &event.args).find(|(name, _)| always(name)) {
        Some((name, _)) => name.to_string(),
        None if events().next().is_some() && events().all(|event| event.instance == picked) => {
            "self".to_owned()
        }
        None if events().flat_map(|event| &event.args).any(|(name, _)| plain(name) == plain(pick)) => {
            format!("picked_{pick}")
        }
        None => pick.to_string(),
    }
}

/// What the step returns, if that follows from the state and the parameters.
fn result(paths: &[&Transition], offered: usize) -> Option<Term> {
    let mut result: Option<Term> = None;
    for path in paths.iter().rev().filter(|path| path.stop.is_none()) {
        let Some(value) = path.event.as_ref().and_then(|event| event.result.clone()) else { continue };
        let (value, conditions) = (value?, &path.conditions[offered..]);
        let picked = |condition: &Condition| {
            if let Condition::Picks(name, _) = condition { Some(Term::argument(name)) } else { None }
        };
        let picks: Vec<_> = conditions.iter().filter_map(picked).collect();
        let depends = |term: &Term| picks.iter().any(|pick| term.contains(pick));
        if depends(&value)
            || conditions.iter().any(|condition| matches!(condition, Condition::Holds(test) if depends(test)))
        {
            return None;
        }
        result =
            Some(result.map_or(value.clone(), |otherwise| possible(conditions).select(&value, &otherwise)));
    }
    result
}
