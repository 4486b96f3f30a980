//! Some steps of one action: `receive`, or `receive(self = 0, message.body = Vote | Append)`.

use std::collections::BTreeSet;

use specula_tla::Spec;
use specula_tla::tree::{BinaryOp, DefId, Expr, ExprKind};
use specula_trace::{Value as Recorded, same_name};

use super::Relation;
use crate::Label;
use crate::matching::to_recorded;

/// The field that holds the variant of an enum with data.
const TAG: &str = "tag";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// As it was written.
    pub text: String,
    pub(super) action: DefId,
    tests: Vec<Test>,
}

/// An argument, or a field within it, has one of some values.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Test {
    parameter: usize,
    fields: Vec<String>,
    values: Vec<Recorded>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mistake {
    /// What was expected.
    Syntax(String),
    /// The model has no `what` of this name.
    Unknown { what: &'static str, name: String, known: Vec<String> },
}

/// The names that a model's values can have in them.
#[derive(Default)]
struct Vocabulary {
    fields: BTreeSet<String>,
    strings: BTreeSet<String>,
    /// The strings that stand in a `tag` field.
    variants: BTreeSet<String>,
}

impl Vocabulary {
    fn of(spec: &Spec) -> Vocabulary {
        let mut found = Vocabulary::default();
        let mut pending: Vec<&Expr> = spec.defs.iter().filter_map(|def| def.expr()).collect();
        while let Some(expr) = pending.pop() {
            match &expr.kind {
                ExprKind::String(text) => _ = found.strings.insert(text.to_string()),
                ExprKind::Field(_, name) => _ = found.fields.insert(name.to_string()),
                ExprKind::Record(fields) | ExprKind::RecordSet(fields) => {
                    found.fields.extend(fields.iter().map(|(name, _)| name.to_string()));
                    let tags = fields.iter().filter(|(name, _)| &**name == TAG);
                    tags.for_each(|(_, value)| found.add_variants(value));
                }
                ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual | BinaryOp::In, left, right) if matches!(&left.kind, ExprKind::Field(_, name) if &**name == TAG) => {
                    found.add_variants(right)
                }
                _ => {}
            }
            expr.for_each_child(|child| pending.push(child));
        }
        found
    }

    fn add_variants(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::String(text) => _ = self.variants.insert(text.to_string()),
            ExprKind::Set(items) => items.iter().for_each(|item| self.add_variants(item)),
            _ => {}
        }
    }

    fn value(&self, text: &str) -> Result<Recorded, Mistake> {
        if let Ok(number) = text.parse::<i64>() {
            return Ok(Recorded::Int(number.into()));
        }
        if let Ok(truth) = text.to_lowercase().parse() {
            return Ok(Recorded::Bool(truth));
        }
        let name = text.rsplit("::").next().unwrap_or(text).trim_matches('"');
        match find("variant", name, self.strings.iter().map(String::as_str)) {
            Ok((_, name)) => Ok(Recorded::Str(name)),
            Err(_) => {
                // A derived model has the messages of panics among its strings.
                let is_word = |text: &&String| {
                    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_')
                };
                let known = self.strings.iter().filter(is_word).cloned().collect();
                Err(Mistake::Unknown { what: "variant", name: name.to_owned(), known })
            }
        }
    }
}

/// What a condition on these fields of the arguments can name: numbers, booleans, strings and variants.
fn offered(arguments: &[Recorded], fields: &[String]) -> Vec<Recorded> {
    let parts =
        arguments.iter().filter_map(|it| fields.iter().try_fold(it, |value, field| value.field(field)));
    let named = parts.map(|part| part.field(TAG).unwrap_or(part));
    let named = named.filter(|it| matches!(it, Recorded::Int(_) | Recorded::Bool(_) | Recorded::Str(_)));
    named.cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

/// The position and the model's spelling of a name. An exact match comes first.
fn find<'k>(
    what: &'static str,
    name: &str,
    known: impl Iterator<Item = &'k str>,
) -> Result<(usize, String), Mistake> {
    let known: Vec<_> = known.map(str::to_owned).collect();
    let exact = known.iter().position(|known| known == name);
    match exact.or_else(|| known.iter().position(|known| same_name(known, name))) {
        Some(at) => Ok((at, known[at].clone())),
        None => Err(Mistake::Unknown { what, name: name.to_owned(), known }),
    }
}

impl Selector {
    pub fn parse(relation: &Relation<'_>, text: &str) -> Result<Selector, Mistake> {
        let spec = relation.reference.spec();
        let (name, conditions) = match text.trim().split_once('(') {
            None => (text, ""),
            Some((name, rest)) => {
                (name, rest.strip_suffix(')').ok_or_else(|| Mistake::Syntax("`)` at the end".to_owned()))?)
            }
        };
        let names = relation.actions.iter().map(|action| &*spec[*action].name);
        let action = relation.actions[find("action", name.trim(), names)?.0];
        let conditions: Vec<_> = conditions.split(',').filter(|part| !part.trim().is_empty()).collect();
        let vocabulary = if conditions.is_empty() { Vocabulary::default() } else { Vocabulary::of(spec) };
        let tests =
            conditions.into_iter().map(|condition| Test::parse(relation, action, &vocabulary, condition));
        Ok(Selector { text: text.trim().to_owned(), action, tests: tests.collect::<Result<_, _>>()? })
    }

    pub fn matches(&self, label: &Label) -> bool {
        let holds = |test: &Test| {
            let argument = label.args.get(test.parameter).map(to_recorded);
            let found = argument.as_ref().and_then(|argument| {
                test.fields.iter().try_fold(argument, |value, field| value.field(field))
            });
            found.is_some_and(|value| test.values.contains(value))
        };
        label.def == Some(self.action) && self.tests.iter().all(holds)
    }

    pub(super) fn is_whole_action(&self) -> bool {
        self.tests.is_empty()
    }

    /// Its conditions in TLA+, given the names of the action's parameters.
    pub(super) fn conjuncts(&self, parameters: &[String]) -> Vec<String> {
        let mut conjuncts = Vec::new();
        for test in &self.tests {
            let mut place = parameters[test.parameter].clone();
            for field in &test.fields {
                // The variants of an enum differ in their fields.
                conjuncts.extend((field != TAG).then(|| format!("\"{field}\" \\in DOMAIN {place}")));
                place = format!("{place}.{field}");
            }
            let literal = |value: &Recorded| match value {
                Recorded::Bool(truth) => truth.to_string().to_uppercase(),
                Recorded::Str(text) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
                Recorded::Int(number) if *number < 0 => format!("0 - {}", -number),
                other => other.to_string(),
            };
            let values: Vec<_> = test.values.iter().map(literal).collect();
            conjuncts.push(format!("{place} \\in {{{}}}", values.join(", ")));
        }
        conjuncts
    }
}

impl Test {
    fn parse(
        relation: &Relation<'_>,
        action: DefId,
        vocabulary: &Vocabulary,
        text: &str,
    ) -> Result<Test, Mistake> {
        let spec = relation.reference.spec();
        let syntax = || Mistake::Syntax(format!("`argument = value` in place of `{}`", text.trim()));
        let (place, values) = text.split_once("==").or_else(|| text.split_once('=')).ok_or_else(syntax)?;
        if place.trim_end().ends_with(['!', '<', '>', '/']) {
            return Err(syntax());
        }
        let mut path = place.split('.').map(str::trim);
        let parameters = spec[action].params.iter().map(|parameter| &*spec[*parameter].name);
        let (parameter, _) = find("argument", path.next().unwrap_or_default(), parameters)?;
        let field = |name| Ok(find("field", name, vocabulary.fields.iter().map(String::as_str))?.1);
        let mut fields = path.map(field).collect::<Result<Vec<_>, _>>()?;
        let domain = relation.domains.values(relation.reference, spec[action].params[parameter]);
        let offered = domain.map(|arguments| offered(&arguments, &fields)).filter(|all| !all.is_empty());
        let value = |text: &str| match (vocabulary.value(text), &offered) {
            (Ok(value), Some(offered)) if offered.contains(&value) => Ok(value),
            (_, Some(offered)) => {
                let spelt = |value: &Recorded| {
                    if let Recorded::Str(text) = value { text.clone() } else { value.to_string() }
                };
                Err(Mistake::Unknown {
                    what: "value",
                    name: text.to_owned(),
                    known: offered.iter().map(spelt).collect(),
                })
            }
            (value, None) => value,
        };
        let values: Vec<_> = values.split('|').map(str::trim).map(value).collect::<Result<_, _>>()?;
        let is_variant =
            |value: &Recorded| matches!(value, Recorded::Str(name) if vocabulary.variants.contains(name));
        if values.iter().any(is_variant) && fields.last().is_none_or(|last| last != TAG) {
            fields.push(TAG.to_owned());
        }
        Ok(Test { parameter, fields, values })
    }
}
