//! Formulas over integers and booleans, decided exactly by a Z3 that the user names.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use specula_tla::Spec;
use specula_tla::tree::{BinaryOp, Body, Expr, ExprKind, Level, LocalId, Pattern, UnaryOp};

use super::domains::{Domains, declarations};
use super::{Basis, Breakable, Comparison, Example, Formula};
use crate::{Error, Result, Value, View};

/// Z3's own measure of work. Unlike a timeout, it gives the same answer on every machine.
const RESOURCE_LIMIT: u64 = 5_000_000;
/// Definitions are written out where they are used, so their size is bounded.
const MAX_TEXT: usize = 1 << 20;

/// A name in TLA+, its name for Z3, and its sort.
type Symbol = (String, String, &'static str);

#[derive(Clone)]
struct Scope<'a> {
    spec: &'a Spec,
    symbols: &'a [Symbol],
    locals: BTreeMap<LocalId, String>,
    primed: bool,
}

impl Scope<'_> {
    fn apply<'e>(&self, operator: &str, operands: impl IntoIterator<Item = &'e Expr>) -> Option<String> {
        let operands: Option<Vec<_>> = operands.into_iter().map(|operand| self.term(operand)).collect();
        Some(format!("({operator} {})", operands?.join(" "))).filter(|text| text.len() <= MAX_TEXT)
    }

    /// `None` for anything beyond integers and booleans.
    fn term(&self, expr: &Expr) -> Option<String> {
        crate::with_stack(|| match &expr.kind {
            ExprKind::Bool(flag) => Some(flag.to_string()),
            ExprKind::Int(number) => {
                Some(if *number < 0 { format!("(- {})", -number) } else { number.to_string() })
            }
            ExprKind::Var(variable) => {
                let name = format!("{}{}", self.spec[*variable].name, if self.primed { "'" } else { "" });
                self.symbols.iter().find(|(known, ..)| *known == name).map(|(_, symbol, _)| symbol.clone())
            }
            // An argument was translated unprimed, so under a prime it would be wrong.
            ExprKind::Local(local) => {
                self.locals.get(local).filter(|text| !self.primed || !text.contains("v_")).cloned()
            }
            ExprKind::Let(_, body) => self.term(body),
            ExprKind::And(all) => self.apply("and true", all),
            ExprKind::Or(all) => self.apply("or false", all),
            ExprKind::If(condition, then, otherwise) => self.apply("ite", [&**condition, then, otherwise]),
            ExprKind::Unary(UnaryOp::Not, operand) => self.apply("not", [&**operand]),
            ExprKind::Unary(UnaryOp::Prime, operand) => Scope { primed: true, ..self.clone() }.term(operand),
            ExprKind::Unary(UnaryOp::Unchanged, operand) => self.unchanged(operand),
            ExprKind::Binary(BinaryOp::Implies, left, right) => self.apply("=>", [&**left, right]),
            ExprKind::Binary(BinaryOp::Equal | BinaryOp::Equivalent, left, right) => {
                self.apply("=", [&**left, right])
            }
            ExprKind::Binary(BinaryOp::NotEqual, left, right) => self.apply("distinct", [&**left, right]),
            ExprKind::Binary(BinaryOp::In, item, set) => self.member(&self.term(item)?, set),
            ExprKind::Binary(BinaryOp::NotIn, item, set) => {
                Some(format!("(not {})", self.member(&self.term(item)?, set)?))
            }
            ExprKind::Forall(bounds, body) | ExprKind::Exists(bounds, body) => {
                self.quantified(matches!(expr.kind, ExprKind::Forall(..)), bounds, body)
            }
            ExprKind::Call(def, args) => self.call(*def, args),
            _ => None,
        })
    }

    fn call(&self, def: specula_tla::tree::DefId, args: &[Expr]) -> Option<String> {
        let called = &self.spec[def];
        if let Body::Native { .. } = called.body {
            let operator = match &*called.name {
                same @ ("+" | "-" | "*" | "<" | ">") => same,
                "-." => "-",
                "<=" | "=<" | "\\leq" => "<=",
                ">=" | "\\geq" => ">=",
                // The two agree for a positive divisor, and TLA+ defines no other.
                "\\div" => "div",
                "%" => "mod",
                _ => return None,
            };
            return self.apply(operator, args);
        }
        let mut inner = self.clone();
        for (parameter, argument) in called.params.iter().zip(args) {
            inner.locals.insert(*parameter, self.term(argument)?);
        }
        inner.term(called.expr().filter(|_| !called.recursive)?)
    }

    fn unchanged(&self, operand: &Expr) -> Option<String> {
        match &self.spec.unfold(operand).kind {
            ExprKind::Tuple(all) => Some(format!(
                "(and true {})",
                all.iter().map(|part| self.unchanged(part)).collect::<Option<Vec<_>>>()?.join(" ")
            )),
            // Both sides leave it alone, or it would have a symbol.
            ExprKind::Var(variable)
                if self.symbols.iter().all(|(name, ..)| **name != *self.spec[*variable].name) =>
            {
                Some("true".to_owned())
            }
            _ => Some(format!(
                "(= {} {})",
                self.term(operand)?,
                Scope { primed: true, ..self.clone() }.term(operand)?
            )),
        }
    }

    fn member(&self, item: &str, set: &Expr) -> Option<String> {
        match &self.spec.unfold(set).kind {
            ExprKind::BooleanSet => Some(format!("(or {item} true)")),
            ExprKind::Set(all) => Some(format!(
                "(or false {})",
                all.iter()
                    .map(|each| Some(format!("(= {item} {})", self.term(each)?)))
                    .collect::<Option<Vec<_>>>()?
                    .join(" ")
            )),
            ExprKind::Call(def, args) if matches!(self.spec[*def].body, Body::Native { .. }) => {
                match (&*self.spec[*def].name, args.as_slice()) {
                    ("Int", []) => Some(format!("(<= {item} {item})")),
                    ("Nat", []) => Some(format!("(<= 0 {item})")),
                    ("..", [low, high]) => {
                        Some(format!("(<= {} {item} {})", self.term(low)?, self.term(high)?))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn quantified(&self, for_all: bool, bounds: &[specula_tla::tree::Bound], body: &Expr) -> Option<String> {
        let Some((bound, rest)) = bounds.split_first() else { return self.term(body) };
        let Pattern::One(local) = bound.pattern else { return None };
        let (name, mut inner) = (format!("b_{}_{}", local.index(), self.locals.len()), self.clone());
        inner.locals.insert(local, name.clone());
        let sort =
            if matches!(self.spec.unfold(&bound.set).kind, ExprKind::BooleanSet) { "Bool" } else { "Int" };
        let (quantifier, connective) = if for_all { ("forall", "=>") } else { ("exists", "and") };
        Some(format!(
            "({quantifier} (({name} {sort})) ({connective} {} {}))",
            self.member(&name, &bound.set)?,
            inner.quantified(for_all, rest, body)?
        ))
    }
}

/// The symbols of some formulas, and what their type invariants and `Next` say of them.
struct Problem<'a> {
    z3: &'a Path,
    symbols: Vec<Symbol>,
    facts: Vec<String>,
    terms: Vec<String>,
}

fn sort_of<'v>(mut values: impl Iterator<Item = &'v Value>) -> Option<&'static str> {
    let sort = |value: &Value| match value.view() {
        View::Int(_) => Some("Int"),
        View::Bool(_) => Some("Bool"),
        _ => None,
    };
    let first = sort(values.next()?)?;
    values.all(|value| sort(value) == Some(first)).then_some(first)
}

impl<'a> Problem<'a> {
    fn new(z3: &'a Path, formulas: &[Formula<'_>], domains: &Domains) -> Option<Problem<'a>> {
        let (spec, last) = (formulas.last()?.model.spec(), formulas.last()?.def);
        let parameter = |(at, local): (usize, &LocalId)| {
            Some((
                spec[*local].name.to_string(),
                format!("p_{at}"),
                sort_of(domains.arguments.iter().map(|args| &args[at]))?,
            ))
        };
        let mut symbols: Vec<Symbol> =
            spec[last].params.iter().enumerate().map(parameter).collect::<Option<_>>()?;
        for primes in ["", "'"].iter().take(if spec[last].level == Level::Action { 2 } else { 1 }) {
            for (at, name) in domains.names().enumerate() {
                symbols.push((
                    format!("{name}{primes}"),
                    format!("v_{at}_{}", primes.len()),
                    sort_of(domains.seen(&name))?,
                ));
            }
        }
        let scope = |spec| Scope { spec, symbols: &symbols, locals: BTreeMap::new(), primed: false };
        let term = |formula: &Formula<'_>| {
            let (spec, def) = (formula.model.spec(), &formula.model.spec()[formula.def]);
            let locals = def
                .params
                .iter()
                .zip(&symbols)
                .map(|(local, (_, symbol, _))| (*local, symbol.clone()))
                .collect();
            Scope { spec, symbols: &symbols, locals, primed: false }.term(def.expr()?)
        };
        let (model, declared) = declarations(formulas);
        let facts = declared.into_iter().filter_map(|conjunct| scope(model.spec()).term(conjunct)).collect();
        let terms = formulas.iter().map(term).collect::<Option<_>>()?;
        Some(Problem { z3, symbols, facts, terms })
    }

    /// `None` if Z3 cannot tell; else values that satisfy the formula, if any do.
    fn solve(&self, formula: &str, with_primed: bool) -> Result<Option<Option<Example>>> {
        let shown: Vec<_> =
            self.symbols.iter().filter(|(name, ..)| with_primed || !name.ends_with('\'')).collect();
        let mut script = format!("(set-option :rlimit {RESOURCE_LIMIT})\n");
        script.extend(shown.iter().map(|(_, symbol, sort)| format!("(declare-const {symbol} {sort})\n")));
        script.extend(
            self.facts.iter().map(String::as_str).chain([formula]).map(|fact| format!("(assert {fact})\n")),
        );
        script.push_str("(check-sat)\n");
        script.extend(shown.iter().map(|(_, symbol, _)| format!("(eval {symbol} :completion true)\n")));
        let run = || {
            let mut z3 = Command::new(self.z3)
                .arg("-in")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?;
            let written = z3.stdin.take().map(|mut input| input.write_all(script.as_bytes()));
            let output = z3.wait_with_output()?;
            written.transpose().map(|_| output)
        };
        let output = run().map_err(|error: std::io::Error| {
            Error::model(format!("cannot run Z3 as `{}`: {error}", self.z3.display()))
        })?;
        let answer = String::from_utf8_lossy(&output.stdout);
        let mut lines = answer.lines();
        let value = |line: &str| match line.replace(['(', ')', ' '], "").as_str() {
            flag @ ("true" | "false") => Some(Value::bool(flag == "true")),
            number => Value::wide_int(number.parse().ok()?).ok(),
        };
        match lines.next() {
            Some("unsat") => Ok(Some(None)),
            Some("sat") => Ok(shown
                .iter()
                .map(|(name, ..)| Some((name.clone(), value(lines.next()?)?)))
                .collect::<Option<_>>()
                .map(Some)),
            // An error is about sorts, which TLA+ does not have.
            Some(line) if line == "unknown" || line.starts_with("(error") => Ok(None),
            _ => Err(Error::model(format!("`{}` does not answer as Z3 does", self.z3.display()))),
        }
    }

    fn compare(&self, old: &str, new: &str, given: &str, with_primed: bool) -> Result<Option<Comparison>> {
        let ask = |formula: String| self.solve(&format!("(and {given} {formula})"), with_primed);
        let answers = ask(format!("(and {old} (not {new}))"))?
            .zip(ask(format!("(and {new} (not {old}))"))?)
            .zip(ask(new.to_owned())?);
        Ok(answers.map(|((only_old, only_new), any)| Comparison {
            basis: Basis::Exact,
            only_old,
            only_new,
            is_satisfiable: any.is_some(),
        }))
    }
}

pub(super) fn compare(
    z3: &Path,
    old: Formula<'_>,
    new: Formula<'_>,
    domains: &Domains,
) -> Result<Option<[Comparison; 2]>> {
    let Some(problem) = Problem::new(z3, &[old, new], domains) else { return Ok(None) };
    let primed: String = problem
        .symbols
        .iter()
        .filter(|(name, ..)| name.ends_with('\''))
        .map(|(_, symbol, sort)| format!("({symbol} {sort})"))
        .collect();
    let guard =
        |term: &String| if primed.is_empty() { term.clone() } else { format!("(exists ({primed}) {term})") };
    let (old, new) = (&problem.terms[0], &problem.terms[1]);
    let guards = problem.compare(&guard(old), &guard(new), "true", false)?;
    let effects = problem.compare(old, new, &format!("(and {} {})", guard(old), guard(new)), true)?;
    Ok(guards.zip(effects).map(Into::into))
}

pub(super) fn breakable(z3: &Path, invariant: Formula<'_>, domains: &Domains) -> Result<Option<Breakable>> {
    let Some(problem) = Problem::new(z3, &[invariant], domains) else { return Ok(None) };
    let answer = problem.solve(&format!("(not {})", problem.terms[0]), false)?;
    Ok(answer.map(|example| example.map_or(Breakable::Never(Basis::Exact), Breakable::By)))
}
