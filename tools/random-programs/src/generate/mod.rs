//! A random state machine: fields, constants, helpers, actions and invariants.
//!
//! Each action spends one unit of the field `fuel`. That keeps the states few, whatever the rest does.

mod types;
mod writer;

use std::fmt::Write;

use types::{INTEGERS, Letters, Type};
use writer::{Rule, Scope, Writer};

/// The types that every program may use.
pub(crate) const PRELUDE: &str = include_str!("prelude.rs");
/// The fuel is such that there are at most so many longest runs.
const RUNS: u32 = 1000;
const DEPTH: u32 = 3;
/// The longest programs would take most of the time.
const LENGTH: usize = 2800;

const SIMPLE: [&str; 10] =
    ["bool", "String", "Mode", "Id", "Pair<I>", "Msg<I>", "Msg<u8>", "Option<I>", "Option<T>", "Tuple<I, T>"];
const COLLECTIONS: [&str; 11] = [
    "Vec<I>",
    "Vec<T>",
    "Vec<T>",
    "VecDeque<T>",
    "Array<C>",
    "BTreeSet<K>",
    "HashSet<K>",
    "BTreeMap<K, V>",
    "BTreeMap<K, V>",
    "HashMap<K, V>",
    "Option<T>",
];
const RESULTS: [&str; 6] = ["Unit", "bool", "I", "T", "Option<T>", "Result<T, Fault>"];

pub(crate) fn program(seed: u64) -> String {
    let rng = fastrand::Rng::with_seed(seed);
    let mut writer =
        Writer { rng, scope: Scope::default(), palette: Vec::new(), own_rules: Vec::new(), names: 0 };
    loop {
        (writer.palette, writer.own_rules) = (vec![Type::parse("u8")], Vec::new());
        if let Some(program) = writer.program().filter(|text| text.len() <= PRELUDE.len() + LENGTH) {
            return program;
        }
    }
}

impl Writer {
    fn some_type(&mut self, patterns: &[&str]) -> Option<Type> {
        let pattern = Type::parse(self.one_of(patterns)?);
        Some(self.settle(&pattern, &mut Letters::new()))
    }

    fn offer(&mut self, kind: &str, ty: &Type, text: String) {
        let (kind, may_panic) = (kind.to_owned(), kind != "leaf");
        self.own_rules.push(Rule { kind, ty: ty.clone(), weight: 12, may_panic, text });
    }

    fn enter(&mut self, fields: &[Type], is_mutable: bool, returns: &Type) {
        self.scope = Scope::default();
        self.scope.returns = Some(returns.clone());
        for (at, ty) in fields.iter().enumerate() {
            self.scope.add(&format!("self.f{at}"), ty, is_mutable);
        }
    }

    fn body(&mut self, statements: std::ops::RangeInclusive<u32>, depth: u32) -> Option<String> {
        let statements = self.block(statements, depth)?;
        Some(statements + &self.fill("`return`", &mut Letters::new(), DEPTH)?)
    }

    fn program(&mut self) -> Option<String> {
        for patterns in [&INTEGERS, &INTEGERS, &SIMPLE, &SIMPLE] {
            let ty = self.some_type(patterns)?;
            self.palette.push(ty);
        }
        let mut fields = vec![self.palette[1].clone(), self.some_type(&["T"])?];
        for _ in 0..self.rng.u32(1..=3) {
            fields.push(self.some_type(&COLLECTIONS)?);
        }
        self.scope = Scope::default();
        let (mut declared, mut initial) = (String::new(), String::new());
        for (at, ty) in fields.iter().enumerate() {
            _ = write!(declared, "f{at}: {ty}, ");
            _ = write!(initial, "f{at}: {}, ", self.by_rule("literal", ty, 0)?);
        }
        // What the collections hold is worth computing with, too.
        self.palette.extend(fields[2..].iter().flat_map(|field| field.args.clone()));

        let mut text = format!("{PRELUDE}\n#[specula::state]\n#[derive(Clone, Debug)]\n");
        _ = writeln!(text, "pub struct Machine {{ {declared}fuel: u8 }}\n\n{}", self.free_items()?);
        _ = writeln!(text, "impl Machine {{\n{}", self.helpers(&fields)?);
        let mut calls = 0;
        for action in 0..self.rng.u32(2..=3) {
            text += &self.action(action, &fields, &mut calls)?;
        }
        let truth = Type::parse("bool");
        for invariant in 0..self.rng.u32(1..=2) {
            self.enter(&fields, false, &truth);
            let body = self.body(0..=1, 2)?;
            _ = writeln!(text, "#[specula::invariant]\nfn holds{invariant}(&self) -> bool {{{body}\n}}\n");
        }
        _ = writeln!(text, "pub fn new() -> Self {{ Self {{ {initial}fuel: {} }} }}\n}}", RUNS.ilog(calls));
        Some(text)
    }

    fn free_items(&mut self) -> Option<String> {
        let (number, result) = (self.some_type(&["I"])?, self.some_type(&RESULTS[1..5])?);
        let constant = self.by_rule("literal", &number, 0)?;
        self.offer("leaf", &number, "LIMIT".to_owned());
        let other = self.some_type(&["T"])?;
        self.enter(&[], false, &result);
        self.scope.add("number", &number, true);
        self.scope.add("*other", &other, false);
        let body = self.body(0..=1, 2)?;
        let (one, two) = (number.pattern(), other.pattern());
        self.offer("value", &result, format!("compute(`known {one}`, &`{two}`)"));
        Some(format!(
            "const LIMIT: {number} = {constant};\n\n\
            fn compute(mut number: {number}, other: &{other}) -> {result} {{{body}\n}}\n"
        ))
    }

    fn helpers(&mut self, fields: &[Type]) -> Option<String> {
        let mut text = String::new();
        for (name, receiver, kind, access) in
            [("look", "&", "value", "read"), ("change", "&mut ", "effect", "mut")]
        {
            if self.rng.bool() {
                continue;
            }
            let (argument, result) = (self.some_type(&["T"])?, self.some_type(&RESULTS[1..])?);
            self.enter(fields, access == "mut", &result);
            self.scope.add("given", &argument, false);
            let body = self.body(if access == "mut" { 1..=2 } else { 0..=0 }, 2)?;
            _ = writeln!(text, "fn {name}({receiver}self, given: {argument}) -> {result} {{{body}\n}}\n");
            let call = format!("`self {access}`.{name}(`known {}`)", argument.pattern());
            if kind == "effect" {
                let keep = format!("let $a = {call};`keep $a: {}`", result.pattern());
                self.offer("statement", &Type::parse("A"), keep);
                self.own_rules.last_mut()?.weight = 40;
            }
            self.offer(kind, &result, call);
        }
        Some(text)
    }

    fn action(&mut self, number: u32, fields: &[Type], calls: &mut u32) -> Option<String> {
        let result = self.some_type(&RESULTS)?;
        self.enter(&[], true, &result);
        let spent = self.by_rule("literal", &result, 0)?;
        let (mut domains, mut arguments, mut count) = (Vec::new(), Vec::new(), 1);
        let mut first = String::new();
        for name in ["x", "y"].into_iter().take(if number == 0 { 2 } else { 1 }) {
            let ty = self.some_type(&["I", "I", "C", "u8", "bool"])?;
            let mut values = vec![self.by_rule("literal", &ty, 0)?, self.by_rule("literal", &ty, 0)?];
            values.dedup();
            if name == "x" {
                first.clone_from(&values[0]);
            }
            let (domain, size) = match (ty.is_integer() && self.rng.bool(), ty.name == "bool") {
                (true, _) if number > 0 => (format!("0{ty}..3"), 3),
                (true, _) => (format!("1{ty}..=2"), 2),
                (_, true) => ("[false, true]".to_owned(), 2),
                _ => (format!("[{}]", values.join(", ")), values.len() as u32),
            };
            count *= size;
            domains.push(format!("{name} in {domain}"));
            arguments.push((name, ty));
        }
        *calls += count;
        self.enter(fields, true, &result);
        let opening = self.by_rule("opening", &result, 0)?;
        arguments.iter().for_each(|(name, ty)| self.scope.add(name, ty, false));
        let input = if arguments[0].1.is_integer() { "x as u8" } else { &format!("u8::from(x == {first})") };
        let arguments: String = arguments.iter().map(|(name, ty)| format!(", {name}: {ty}")).collect();
        Some(format!(
            "#[specula::action({})]\npub fn act{number}(&mut self{arguments}) -> {result} {{\n\
            if self.fuel == 0 {{ return {spent}; }}\nself.fuel -= 1;\nlet input = ({input}).wrapping_add({number});\n{opening}{}\n}}\n\n",
            domains.join(", "),
            self.body(1..=3, DEPTH)?
        ))
    }
}
