//! Fills in the rules of `grammar.txt`, so that the code has the right types and borrows only what it may.

use std::sync::LazyLock;

use fastrand::Rng;

use super::types::{KEYS, Letters, Type, VALUES, items};

/// Tries of a rule before a simpler way is taken.
const TRIES: usize = 12;

#[derive(Clone)]
pub(super) struct Rule {
    pub kind: String,
    pub ty: Type,
    pub weight: u32,
    pub may_panic: bool,
    pub text: String,
}

static GRAMMAR: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let (mut rules, mut heading) = (Vec::new(), ("", ""));
    for line in include_str!("grammar.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(new) = line.strip_prefix("== ").and_then(|heading| heading.split_once(' ')) {
            heading = new;
            continue;
        }
        let (weight, text) = line.split_once(' ').expect("a rule starts with its weight");
        rules.push(Rule {
            kind: heading.0.to_owned(),
            ty: Type::parse(heading.1),
            weight: weight.trim_end_matches('!').parse().expect("a rule starts with its weight"),
            may_panic: weight.ends_with('!'),
            text: text.to_owned(),
        });
    }
    rules
});

#[derive(Clone)]
struct Variable {
    text: String,
    ty: Type,
    is_mutable: bool,
    /// The local or the field of the state that it is a part of.
    owner: String,
}

/// What the code at one point may use.
#[derive(Clone, Default)]
pub(super) struct Scope {
    variables: Vec<Variable>,
    /// The owners that are borrowed, and those that are borrowed for writing.
    shared: Vec<String>,
    exclusive: Vec<String>,
    /// Nothing may panic, since the order or the number of evaluations is not defined.
    is_calm: bool,
    /// `None` where nothing may return.
    pub returns: Option<Type>,
}

impl Scope {
    pub(super) fn add(&mut self, text: &str, ty: &Type, is_mutable: bool) {
        let owner = if text.starts_with('*') { format!("({text})") } else { text.to_owned() };
        let parts = ty.fields().into_iter().map(|(field, ty)| (format!("{owner}.{field}"), ty));
        for (text, ty) in parts.chain([(owner.clone(), ty.clone())]) {
            self.variables.push(Variable { text, ty, is_mutable, owner: owner.clone() });
        }
    }
}

pub(super) struct Writer {
    pub rng: Rng,
    pub scope: Scope,
    /// The types that this program works with.
    pub palette: Vec<Type>,
    /// Rules that use this program's constants and helpers.
    pub own_rules: Vec<Rule>,
    pub names: usize,
}

impl Writer {
    pub(super) fn one_of<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        (!options.is_empty()).then(|| options[self.rng.u32(..options.len() as u32) as usize].clone())
    }

    /// The type for a pattern. Letters that stand for nothing yet are chosen.
    pub(super) fn settle(&mut self, pattern: &Type, letters: &mut Letters) -> Type {
        if !pattern.is_letter() {
            let args = pattern.args.iter().map(|arg| self.settle(arg, letters)).collect();
            return Type { name: pattern.name.clone(), args };
        }
        if !letters.contains_key(&pattern.name) {
            let options: Vec<_> = match pattern.name.as_str() {
                "K" => KEYS.iter().chain(&KEYS[..1]).map(|key| Type::parse(key)).collect(),
                "V" => VALUES.map(Type::parse).into(),
                letter => self.palette.iter().filter(|ty| ty.is_in_class(letter)).cloned().collect(),
            };
            let fallback = Type::parse(if pattern.name == "S" { "i8" } else { "u8" });
            letters.insert(pattern.name.clone(), self.one_of(&options).unwrap_or(fallback));
        }
        letters[&pattern.name].clone()
    }

    /// Code by some rule of this kind for this type.
    pub(super) fn by_rule(&mut self, kind: &str, ty: &Type, depth: u32) -> Option<String> {
        let applies = |rule: &&Rule| {
            rule.kind == kind
                && !(rule.may_panic && self.scope.is_calm)
                && rule.ty.fits(ty, &mut Letters::new())
        };
        let mut rules: Vec<_> = GRAMMAR.iter().chain(&self.own_rules).filter(applies).cloned().collect();
        for _ in 0..TRIES.min(rules.len()) {
            let mut left = self.rng.u32(..rules.iter().map(|rule| rule.weight).sum::<u32>());
            let at =
                rules.iter().position(|rule| left.checked_sub(rule.weight).map(|it| left = it).is_none())?;
            let (rule, mut letters, before) = (rules.swap_remove(at), Letters::new(), self.scope.clone());
            rule.ty.fits(ty, &mut letters);
            match self.fill(&rule.text, &mut letters, depth) {
                Some(code) => return Some(code),
                None => self.scope = before,
            }
        }
        None
    }

    pub(super) fn fill(&mut self, text: &str, letters: &mut Letters, depth: u32) -> Option<String> {
        self.names += 1;
        let text = ["a", "b", "c"].iter().fold(text.to_owned(), |text, local| {
            text.replace(&format!("${local}"), &format!("{local}{}", self.names))
        });
        let (mut code, mut place) = (String::new(), String::new());
        for (at, piece) in text.split('`').enumerate() {
            code += &match piece {
                _ if at % 2 == 0 => piece.to_owned(),
                "again" => place.clone(),
                _ => self.gap(piece, letters, depth, &mut place)?,
            };
        }
        Some(code)
    }

    fn declare(&mut self, declarations: &str, letters: &mut Letters) -> Option<()> {
        for declaration in items(declarations) {
            let (name, ty) = declaration.split_once(": ")?;
            let ty = self.settle(&Type::parse(ty), letters);
            self.scope.add(name.trim_start_matches("mut "), &ty, name.starts_with("mut "));
        }
        Some(())
    }

    fn gap(&mut self, gap: &str, letters: &mut Letters, depth: u32, place: &mut String) -> Option<String> {
        let (gap, locals) = gap.split_once(" with ").unwrap_or((gap, ""));
        let (kind, pattern) =
            gap.split_once(' ').filter(|(kind, _)| !kind.contains('<')).unwrap_or(("", gap));
        match kind {
            "keep" => return self.declare(pattern, letters).map(|()| String::new()),
            "type" => return Some(self.settle(&Type::parse(pattern), letters).to_string()),
            "read" | "mut" | "set" => {
                *place = self.place(kind, &Type::parse(pattern), letters)?;
                return Some(place.clone());
            }
            "self" => {
                let is_free = |owners: &[String]| owners.iter().all(|owner| !owner.starts_with("self."));
                let fields = self.scope.variables.iter().filter(|it| it.owner.starts_with("self."));
                let may_change = is_free(&self.scope.shared) && fields.clone().all(|field| field.is_mutable);
                let is_allowed = is_free(&self.scope.exclusive) && (pattern == "read" || may_change);
                let fields: Vec<_> = fields.map(|field| field.owner.clone()).collect();
                self.scope.shared.extend(fields);
                return is_allowed.then(|| "self".to_owned());
            }
            _ => {}
        }
        let (before, depth) = (self.scope.clone(), depth.saturating_sub(1));
        self.declare(locals, letters)?;
        self.scope.is_calm |= kind == "calm";
        let ty = match pattern {
            "return" | "block" => self.scope.returns.clone()?,
            _ => self.settle(&Type::parse(pattern), letters),
        };
        let code = match (kind, pattern) {
            (_, "block") => self.block(1..=2, depth),
            ("literal", _) => self.by_rule(kind, &ty, 0),
            ("known", _) | (_, "return") => self.known(&ty, depth),
            ("bare", _) => self.bare(&ty, depth),
            ("effect", _) => self.by_rule(kind, &ty, depth + 1),
            _ => self.value(&ty, depth),
        };
        // A closure holds on to what it reads, and so does an iterator.
        let read = std::mem::replace(&mut self.scope, before).shared;
        if pattern != "block" && kind != "choice" {
            self.scope.shared = read;
        }
        code
    }

    /// `read` borrows the place, `mut` borrows it for writing, and `set` only makes sure that it is free.
    fn place(&mut self, access: &str, pattern: &Type, letters: &mut Letters) -> Option<String> {
        let Scope { variables, shared, exclusive, .. } = &self.scope;
        let is_free = |it: &&Variable| {
            !exclusive.contains(&it.owner)
                && (access == "read" || (it.is_mutable && !shared.contains(&it.owner)))
        };
        let fits = |it: &&Variable| pattern.fits(&it.ty, &mut letters.clone());
        let mut options: Vec<_> = variables.iter().filter(is_free).filter(fits).cloned().collect();
        // The newest are a closure's arguments, which should be used.
        options.extend(options.last().filter(|_| access == "read").cloned());
        let Variable { text, ty, owner, .. } = self.one_of(&options)?;
        pattern.fits(&ty, letters);
        match access {
            "read" => self.scope.shared.push(owner),
            "mut" => self.scope.exclusive.push(owner),
            _ => {}
        }
        Some(text)
    }

    /// An expression whose type is clear without its context.
    pub(super) fn value(&mut self, ty: &Type, depth: u32) -> Option<String> {
        if (depth == 0 || self.rng.u32(..4) == 0)
            && self.rng.u32(..6) > 0
            && let Some(place) = self.place("read", ty, &mut Letters::new())
        {
            return Some(if ty.is_copy() { place } else { place + ".clone()" });
        }
        let computed = if depth > 0 { self.by_rule("value", ty, depth) } else { None };
        computed.or_else(|| self.by_rule("leaf", ty, 0)).or_else(|| self.by_rule("literal", ty, 0))
    }

    /// An expression in a place where the compiler knows its type.
    pub(super) fn known(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let inferred =
            if depth > 0 && self.rng.u32(..3) == 0 { self.by_rule("known", ty, depth) } else { None };
        inferred.or_else(|| self.bare(ty, depth))
    }

    fn bare(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let value = self.value(ty, depth)?;
        let bare = value.strip_suffix(&ty.name).filter(|digits| digits.parse::<u32>().is_ok());
        Some(bare.unwrap_or(&value).to_owned())
    }

    /// Statements, one a line. What they declare stays in scope.
    pub(super) fn block(&mut self, count: std::ops::RangeInclusive<u32>, depth: u32) -> Option<String> {
        let (mut code, returns) = (String::new(), self.scope.returns.clone()?);
        for _ in 0..self.rng.u32(count) {
            let borrows = (self.scope.shared.clone(), self.scope.exclusive.clone());
            let kind = match (depth, self.rng.u32(..20)) {
                (super::DEPTH, 0) => "outermost",
                (2.., ..8) => "control",
                _ => "statement",
            };
            if let Some(statement) = self.by_rule(kind, &returns, depth.max(2)) {
                code += &format!("\n{statement}");
            }
            (self.scope.shared, self.scope.exclusive) = borrows;
        }
        Some(code + "\n")
    }
}
