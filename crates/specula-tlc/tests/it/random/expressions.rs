//! Random, well-typed TLA+ expressions, from the forms in `forms.txt`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;

/// The words of a type, written prefix.
type Type = Vec<&'static str>;

/// What the forms mention, for a module that holds them. Strings and fields first appear out of
/// alphabetical order, since `CHOOSE` goes by their appearance.
pub(crate) const DECLARATIONS: &str = r#"CONSTANTS m1, m2, m3
Words == <<"kb", "kc", "ka", [fb |-> 0, fa |-> 0]>>
Values == {m1, m2, m3}
"#;
pub(crate) const CONSTANTS: &str = "CONSTANTS m2 = m2 m3 = m3 m1 = m1\n";

struct Form {
    result: Type,
    text: &'static str,
    is_leaf: bool,
    can_fail: bool,
    is_community: bool,
}

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let lines = include_str!("forms.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let form = |line: &'static str| {
        let (head, text) = line.split_once(": ").expect("a form is `type: text`");
        Form {
            result: head.trim_start_matches(['=', '!', '+']).split(' ').collect(),
            text,
            is_leaf: head.contains('='),
            can_fail: head.contains('!'),
            is_community: head.contains('+'),
        }
    };
    lines.map(form).collect()
});

fn is_variable(word: &str) -> bool {
    matches!(word, "T" | "U" | "V")
}

/// Splits off the first whole type.
fn split_type<'a>(words: &'a [&'static str]) -> (&'a [&'static str], &'a [&'static str]) {
    let (mut missing, mut length) = (1, 0);
    while missing > 0 {
        missing += match words[length] {
            "set" | "seq" | "bag" => 0,
            "pair" | "rec" | "fun" => 1,
            _ => -1,
        };
        length += 1;
    }
    words.split_at(length)
}

type Bindings = BTreeMap<&'static str, Type>;

fn unify(pattern: &[&'static str], mut wanted: &[&'static str]) -> Option<Bindings> {
    let mut bindings = Bindings::new();
    for &word in pattern {
        let (part, rest) = if is_variable(word) { split_type(wanted) } else { wanted.split_at(1) };
        let agrees = if is_variable(word) {
            bindings.entry(word).or_insert(part.to_vec()) == part
        } else {
            part == [word]
        };
        agrees.then_some(())?;
        wanted = rest;
    }
    Some(bindings)
}

pub(crate) struct Generator {
    pub(crate) random: Rng,
    /// Whether to use the forms that can fail, and those from community modules.
    pub(crate) failures: bool,
    pub(crate) community: bool,
    scope: Vec<(String, Type)>,
    names: usize,
}

impl Generator {
    pub(crate) fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), failures: false, community: false, scope: Vec::new(), names: 0 }
    }

    pub(crate) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    pub(crate) fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    pub(crate) fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    /// Runs `build` with these expressions, each of the given type, as further leaves.
    pub(crate) fn with<T>(
        &mut self,
        known: &[(&str, &'static str)],
        build: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.scope.len();
        self.scope.extend(known.iter().map(|(text, kind)| ((*text).to_owned(), kind.split(' ').collect())));
        let built = build(self);
        self.scope.truncate(outer);
        built
    }

    pub(crate) fn of_type(&mut self, kind: &'static str, depth: u32) -> String {
        self.expression(&kind.split(' ').collect::<Type>(), depth)
    }

    /// An expression whose outermost form is the one with this number, so that a run visits every form.
    pub(crate) fn rooted_at(&mut self, number: usize, depth: u32) -> String {
        let forms: Vec<_> = FORMS.iter().filter(|form| !form.is_leaf).collect();
        self.fill(forms[number % forms.len()], Bindings::new(), depth)
    }

    fn random_type(&mut self, depth: u32) -> Type {
        if depth == 0 || !self.one_in(3) {
            return vec![self.pick(&["int", "int", "int", "bool", "str", "mv"])];
        }
        let (word, parts) =
            self.pick(&[("set", 1), ("set", 1), ("seq", 1), ("pair", 2), ("rec", 2), ("fun", 2)]);
        [vec![word]].into_iter().chain((0..parts).map(|_| self.random_type(depth - 1))).flatten().collect()
    }

    fn expression(&mut self, wanted: &[&'static str], depth: u32) -> String {
        let known: Vec<_> = self.scope.iter().filter(|(_, kind)| kind == wanted).cloned().collect();
        if !known.is_empty() && self.random.u32(..depth * 3 + 4) < 3 {
            return self.pick(&known).0;
        }
        let is_leaf = depth == 0 || self.one_in(4);
        let may_fail = self.failures && self.one_in(4);
        // Forms that fit any type would otherwise crowd out the few that a type has of its own.
        let own_only = !self.one_in(3);
        let mut fitting: Vec<_> = (FORMS.iter())
            .filter(|form| form.is_leaf == is_leaf && (may_fail || !form.can_fail))
            .filter(|form| self.community || !form.is_community)
            .filter_map(|form| Some((form, unify(&form.result, wanted)?)))
            .collect();
        if own_only && fitting.iter().any(|(form, _)| form.result != ["T"]) {
            fitting.retain(|(form, _)| form.result != ["T"]);
        }
        let (form, bindings) = self.pick(&fitting);
        format!("({})", self.fill(form, bindings, depth.saturating_sub(1)))
    }

    fn fill(&mut self, form: &Form, mut bindings: Bindings, depth: u32) -> String {
        let mut names = BTreeMap::from([("@", "@".to_owned())]);
        let (mut filled, mut rest) = (String::new(), form.text);
        while let Some((before, after)) = rest.split_once('$') {
            filled += before;
            if let Some(hole) = after.strip_prefix('(') {
                let (hole, after) = hole.split_once(')').expect("an operand is closed");
                filled += &self.operand(hole, &mut bindings, &mut names, depth);
                rest = after;
            } else {
                filled += names.entry(&after[..1]).or_insert_with(|| self.fresh_name());
                rest = &after[1..];
            }
        }
        filled + rest
    }

    fn operand(
        &mut self,
        hole: &'static str,
        bindings: &mut Bindings,
        names: &mut BTreeMap<&'static str, String>,
        depth: u32,
    ) -> String {
        let (kind, bound) = hole.split_once("; ").unwrap_or((hole, ""));
        let outer = self.scope.clone();
        for (name, kind) in bound.split(", ").filter_map(|binding| binding.split_once(' ')) {
            let name = names.entry(name).or_insert_with(|| self.fresh_name()).clone();
            let kind = self.instantiate(kind, bindings);
            self.scope.retain(|(shadowed, _)| *shadowed != name);
            self.scope.push((name, kind));
        }
        let kind = self.instantiate(kind, bindings);
        let operand = self.expression(&kind, depth);
        self.scope = outer;
        operand
    }

    fn instantiate(&mut self, pattern: &'static str, bindings: &mut Bindings) -> Type {
        let mut kind = Type::new();
        for word in pattern.split(' ') {
            if is_variable(word) {
                kind.extend(bindings.entry(word).or_insert_with(|| self.random_type(2)).iter());
            } else {
                kind.push(word);
            }
        }
        kind
    }
}
