//! Terms as TLA+ text, and the names in it. TLA+ lets no name shadow another.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Binder, Head, Level, Name, Term, helpers};

/// A part that is this large and occurs twice gets a name in a `LET`.
const WORTH_NAMING: u32 = 12;
/// TLC reads no larger number.
const LARGEST_LITERAL: i128 = i32::MAX as i128;

/// How tightly a piece of text binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tightness {
    Open,
    Junction,
    Comparison,
    Infix,
    Sum,
    Product,
    Atom,
}

#[derive(Default)]
pub(crate) struct Printer {
    taken: HashSet<String>,
    /// Constants stand ahead of all that is printed, so they cannot have these names either.
    ever_bound: HashSet<String>,
    /// The names in scope: of variables, arguments, bound variables and shared parts.
    scope: Vec<(Term, String)>,
    constants: Vec<(Name, Term, String)>,
    constant_definitions: Vec<String>,
    helpers: BTreeSet<&'static str>,
}

pub(crate) fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('\n', "\\n").replace('\t', "\\t").replace('\r', "\\r"))
}

fn is_identifier(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().any(|c| c.is_ascii_alphabetic())
        && !specula_tla::is_keyword(name)
        && !name.starts_with("WF_")
        && !name.starts_with("SF_")
}

fn number(value: i128) -> (String, Tightness) {
    const BASE: i128 = 1_000_000_000;
    match value {
        0..=LARGEST_LITERAL => (value.to_string(), Tightness::Atom),
        ..0 => (format!("-{}", number(-value).0), Tightness::Infix),
        _ => (format!("({} * {BASE} + {})", number(value / BASE).0, value % BASE), Tightness::Atom),
    }
}

impl Printer {
    pub(crate) fn new() -> Printer {
        Printer { taken: helpers::reserved().map(str::to_owned).collect(), ..Printer::default() }
    }

    /// Underscores do not count when names are matched with the code's.
    fn unused(&self, wanted: &str) -> String {
        let mut name: String =
            wanted.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        if !is_identifier(&format!("{name}_")) {
            name.insert(0, 'v');
        }
        while !is_identifier(&name)
            || self.taken.contains(&name)
            || self.scope.iter().any(|(_, used)| *used == name)
        {
            name.push('_');
        }
        name
    }

    /// A name for a definition.
    pub(crate) fn reserve(&mut self, wanted: &str) -> String {
        let name = self.unused(wanted);
        self.taken.insert(name.clone());
        name
    }

    /// Gives `term` a name until the scope is left.
    pub(crate) fn declare(&mut self, term: &Term, wanted: &str) -> String {
        let name = self.unused(wanted);
        self.ever_bound.insert(name.clone());
        self.scope.push((term.clone(), name.clone()));
        name
    }

    /// Gives `term` a name for good.
    pub(crate) fn variable(&mut self, term: &Term, wanted: &str) -> String {
        let name = self.reserve(wanted);
        self.scope.push((term.clone(), name.clone()));
        name
    }

    pub(crate) fn module_name(&self, wanted: &str) -> String {
        let name = self.unused(wanted);
        if specula_tla::standard::module(&name).is_some() { name + "_" } else { name }
    }

    /// Starts a scope, which `leave` ends.
    pub(crate) fn enter(&self) -> usize {
        self.scope.len()
    }

    pub(crate) fn leave(&mut self, entered: usize) {
        self.scope.truncate(entered);
    }

    pub(crate) fn scoped<T>(&mut self, work: impl FnOnce(&mut Printer) -> T) -> T {
        let size = self.scope.len();
        let result = work(self);
        self.scope.truncate(size);
        result
    }

    pub(crate) fn helper_definitions(&self) -> Vec<&'static str> {
        helpers::definitions(&self.helpers)
    }

    pub(crate) fn constant_definitions(&self) -> &[String] {
        &self.constant_definitions
    }

    /// Names the large parts that occur twice in `terms`, and gives their definitions. A `LET` is evaluated only
    /// where it is used, so a part may be named ahead of the condition that makes it defined.
    pub(crate) fn share(&mut self, terms: &[&Term]) -> Vec<String> {
        let (mut counts, mut order) = (HashMap::new(), Vec::new());
        terms.iter().for_each(|term| self.count(term, 0, &mut counts, &mut order));
        let mut definitions = Vec::new();
        for part in order.into_iter().filter(|part| counts[part] > 1) {
            let text = self.text(&part);
            let number = self.scope.iter().filter(|(named, _)| !named.args().is_empty()).count() + 1;
            definitions.push(format!("{} == {text}", self.declare(&part, &format!("e{number}"))));
        }
        definitions
    }

    fn count(&self, term: &Term, inner: u128, counts: &mut HashMap<Term, usize>, order: &mut Vec<Term>) {
        if term.0.size < WORTH_NAMING || self.name_of(term).is_some() {
            return;
        }
        let is_open = |part: &Term| matches!(part.head(), Head::Argument(_)) && self.name_of(part).is_none();
        let can_be_named = term.0.free & inner == 0 && !matches!(term.head(), Head::Lambda(..));
        let seen = counts.entry(term.clone()).or_insert(0);
        *seen += 1;
        if *seen == 1 {
            let inner = inner | term.head().binds();
            crate::with_stack(|| term.args().iter().for_each(|arg| self.count(arg, inner, counts, order)));
            order.extend((can_be_named && !term.any(&mut |part| is_open(part))).then(|| term.clone()));
        }
    }

    fn name_of(&self, term: &Term) -> Option<&String> {
        let mut rebound = 0;
        for (named, name) in self.scope.iter().rev() {
            if named == term {
                return (term.0.free & rebound == 0).then_some(name);
            }
            rebound |= if let Head::Bound(_) = named.head() { named.0.free } else { 0 };
        }
        None
    }

    pub(crate) fn text(&mut self, term: &Term) -> String {
        self.piece(term).0
    }

    /// The text of a term that stands alone, with its repeated parts named.
    pub(crate) fn whole(&mut self, term: &Term) -> String {
        self.scoped(|printer| {
            let definitions = printer.share(&[term]);
            let text = printer.text(term);
            if definitions.is_empty() { text } else { format!("LET {} IN {text}", definitions.join("  ")) }
        })
    }

    /// A condition inside an action. There a checker tries every disjunct, also one that an earlier disjunct
    /// keeps from being undefined, unless the whole is made a value.
    pub(crate) fn guard(&mut self, condition: &Term) -> String {
        let is_plain = |part: &Term| {
            !part.any(&mut |inner| {
                matches!(
                    inner.head(),
                    Head::Index
                        | Head::Field(_)
                        | Head::Divide
                        | Head::Modulo
                        | Head::Power
                        | Head::Call(_)
                        | Head::Written(_)
                        | Head::Multiply
                )
            })
        };
        let branches = match condition.view() {
            (Head::Or, [_, later @ ..]) if later.iter().all(is_plain) => {
                condition.args().iter().any(|part| part.any(&mut |inner| *inner.head() == Head::Or))
            }
            (Head::Or | Head::And | Head::If | Head::Bind(..), _) => {
                condition.any(&mut |part| matches!(part.head(), Head::Or | Head::Bind(Binder::Exists, ..)))
            }
            _ => false,
        };
        if branches {
            format!("{} = TRUE", self.tight(condition, Tightness::Atom))
        } else {
            self.text(condition)
        }
    }

    /// The right side of `=` or `\in`.
    pub(crate) fn operand(&mut self, term: &Term) -> String {
        if *term.head() == Head::If { self.text(term) } else { self.tight(term, Tightness::Infix) }
    }

    fn tight(&mut self, term: &Term, at_least: Tightness) -> String {
        let (text, tightness) = self.piece(term);
        if tightness < at_least { format!("({text})") } else { text }
    }

    fn list(&mut self, terms: &[Term], at_least: Tightness, separator: &str) -> String {
        terms.iter().map(|term| self.tight(term, at_least)).collect::<Vec<_>>().join(separator)
    }

    fn constant(&mut self, name: &Name, value: &Term) -> String {
        if let Some((.., text)) =
            self.constants.iter().find(|(known, same, _)| known == name && same == value)
        {
            return text.clone();
        }
        let wanted = if self.ever_bound.contains(&**name) { format!("{name}_") } else { name.to_string() };
        let (definition, text) = (self.text(value), self.reserve(&wanted));
        self.constant_definitions.push(format!("{text} == {definition}"));
        self.constants.push((name.clone(), value.clone(), text.clone()));
        text
    }

    fn piece(&mut self, term: &Term) -> (String, Tightness) {
        if let Head::Constant(name) = &term.0.head {
            return (self.constant(name, &term.0.args[0]), Tightness::Atom);
        }
        if let Some(name) = self.name_of(term) {
            return (name.clone(), Tightness::Atom);
        }
        crate::with_stack(|| self.operator(term).unwrap_or_else(|| (self.atom(term), Tightness::Atom)))
    }

    fn comparison(&mut self, term: &Term, holds: bool) -> Option<(String, Tightness)> {
        let (head, [left, right]) = term.view() else { return None };
        let (left, signs, right) = match head {
            Head::Less if left.is_literal() => (right, [">", "<="], left),
            Head::Less => (left, ["<", ">="], right),
            Head::Equal => (left, ["=", "#"], right),
            Head::In => (left, ["\\in", "\\notin"], right),
            Head::Subset if holds => (left, ["\\subseteq"; 2], right),
            _ => return None,
        };
        let [left, right] = [left, right].map(|side| self.tight(side, Tightness::Infix));
        Some((format!("{left} {} {right}", signs[usize::from(!holds)]), Tightness::Comparison))
    }

    fn operator(&mut self, term: &Term) -> Option<(String, Tightness)> {
        use Tightness::{Atom, Comparison, Infix, Junction, Open, Product, Sum};
        let mut infix = |sign: &str, left: Tightness, right: Tightness, whole: Tightness| {
            let args = term.args();
            (format!("{}{sign}{}", self.tight(&args[0], left), self.tight(&args[1], right)), whole)
        };
        Some(match term.view() {
            (Head::Int(value), _) => number(*value),
            (Head::Add, [base, offset]) if matches!(offset.0.head, Head::Int(..0)) => {
                (format!("{} - {}", self.tight(base, Sum), number(-offset.as_int()?).0), Sum)
            }
            (Head::Add, _) => infix(" + ", Sum, Product, Sum),
            (Head::Subtract, [left, _]) => {
                infix(" - ", if *left.head() == Head::Add { Product } else { Sum }, Product, Sum)
            }
            (Head::Multiply, _) => infix(" * ", Atom, Atom, Product),
            (Head::Divide, _) => infix(" \\div ", Atom, Atom, Product),
            (Head::Modulo, _) => infix(" % ", Atom, Atom, Infix),
            (Head::Power, _) => infix("^", Atom, Atom, Product),
            (Head::Range, _) => infix("..", Atom, Atom, Infix),
            (Head::Union, _) => infix(" \\union ", Atom, Atom, Infix),
            (Head::Minus, _) => infix(" \\ ", Atom, Atom, Infix),
            (Head::Intersect, _) => infix(" \\intersect ", Atom, Atom, Infix),
            (Head::Concat, _) => infix(" \\o ", Atom, Atom, Infix),
            (Head::Domain, [function]) => (format!("DOMAIN {}", self.tight(function, Atom)), Infix),
            (Head::And, parts) => (self.list(parts, Comparison, " /\\ "), Junction),
            (Head::Or, parts) => (self.list(parts, Comparison, " \\/ "), Junction),
            (Head::Not, [inner]) => self
                .comparison(inner, false)
                .unwrap_or_else(|| (format!("~{}", self.tight(inner, Atom)), Comparison)),
            (Head::If, [condition, then, otherwise]) => {
                let (condition, then) = (self.tight(condition, Junction), self.tight(then, Junction));
                (format!("IF {condition} THEN {then} ELSE {}", self.text(otherwise)), Open)
            }
            (Head::Bind(binder @ (Binder::All | Binder::Exists), level, name), [set, body]) => {
                let (set, (name, body)) =
                    (self.tight(set, Infix), self.under(*level, std::slice::from_ref(name), body));
                (
                    format!(
                        "\\{} {name} \\in {set} : {body}",
                        if *binder == Binder::All { "A" } else { "E" }
                    ),
                    Open,
                )
            }
            (Head::Lambda(level, names), [body]) => {
                let (names, body) = self.under(*level, names, body);
                (format!("LAMBDA {names} : {body}"), Open)
            }
            _ => return self.comparison(term, true),
        })
    }

    /// The names that a binder gets, and the text of its body.
    fn under(&mut self, level: Level, names: &[Name], body: &Term) -> (String, String) {
        self.scoped(|printer| {
            let names: Vec<_> = (level..)
                .zip(names)
                .map(|(level, name)| printer.declare(&Term::bound(level), name))
                .collect();
            (names.join(", "), printer.whole(body))
        })
    }

    fn atom(&mut self, term: &Term) -> String {
        use Tightness::{Atom, Infix, Open};
        match term.view() {
            (Head::Bool(truth), _) => if *truth { "TRUE" } else { "FALSE" }.to_owned(),
            (Head::Str(text), _) => quoted(text),
            (Head::Variable(name, _) | Head::Local(name, _) | Head::Argument(name), _) => name.to_string(),
            (Head::Set, items) => format!("{{{}}}", self.list(items, Infix, ", ")),
            (Head::Seq, items) | (Head::Map, items @ []) => format!("<<{}>>", self.list(items, Infix, ", ")),
            (Head::Map, entries) => {
                let entries: Vec<_> = entries.chunks(2).map(|entry| self.list(entry, Atom, " :> ")).collect();
                format!("({})", entries.join(" @@ "))
            }
            (Head::Record(names), values) => {
                let is_plain = names.iter().all(|name| is_identifier(name));
                let entry = |(name, value): (&Name, &Term)| match is_plain {
                    true => format!("{name} |-> {}", self.text(value)),
                    false => format!("{} :> {}", quoted(name), self.tight(value, Atom)),
                };
                let entries: Vec<_> = names.iter().zip(values).map(entry).collect();
                if is_plain {
                    format!("[{}]", entries.join(", "))
                } else {
                    format!("({})", entries.join(" @@ "))
                }
            }
            (Head::Index | Head::Field(_), [whole, ..]) => {
                format!("{}{}", self.tight(whole, Atom), self.selector(term))
            }
            (Head::Except | Head::With(_), _) => self.changes(term),
            (Head::Call(operator), args) => {
                self.helpers.insert(operator);
                format!("{operator}({})", self.list(args, Open, ", "))
            }
            (Head::Written(operator), []) => operator.to_string(),
            (Head::Written(operator), args) => format!("{operator}({})", self.list(args, Open, ", ")),
            (Head::Bind(binder, level, name), [set, inner]) => {
                let (set, (name, body)) =
                    (self.tight(set, Infix), self.under(*level, std::slice::from_ref(name), inner));
                match binder {
                    Binder::Filter => format!("{{{name} \\in {set} : {body}}}"),
                    Binder::Function => format!("[{name} \\in {set} |-> {body}]"),
                    // `{x \in S : ..}` would read as a filter.
                    _ if *inner.head() == Head::In => format!("{{({body}) = TRUE : {name} \\in {set}}}"),
                    _ if body.contains(" : ") => format!("{{({body}) : {name} \\in {set}}}"),
                    _ => format!("{{{body} : {name} \\in {set}}}"),
                }
            }
            _ => quoted("undefined"),
        }
    }

    fn selector(&mut self, term: &Term) -> String {
        match term.head() {
            Head::Field(name) | Head::With(name) if is_identifier(name) => format!(".{name}"),
            Head::Field(name) | Head::With(name) => format!("[{}]", quoted(name)),
            _ => format!("[{}]", self.text(&term.args()[1])),
        }
    }

    /// `[f EXCEPT ![k].a = .., ![j] = ..]`.
    fn changes(&mut self, term: &Term) -> String {
        let is_change = |term: &Term| matches!(term.head(), Head::Except | Head::With(_));
        let (mut base, mut clauses) = (term, Vec::new());
        while is_change(base) && (clauses.is_empty() || self.name_of(base).is_none()) {
            let (mut change, mut path) = (base, String::new());
            let value = loop {
                path += &self.selector(change);
                let (args, new) = (change.args(), &change.args()[change.args().len() - 1]);
                let old = if let Head::With(name) = change.head() {
                    args[0].field(name)
                } else {
                    args[0].at(&args[1])
                };
                if !is_change(new) || new.args()[0] != old {
                    break new;
                }
                change = new;
            };
            clauses.insert(0, format!("!{path} = {}", self.operand(value)));
            base = &base.args()[0];
        }
        format!("[{} EXCEPT {}]", self.tight(base, Tightness::Atom), clauses.join(", "))
    }
}
