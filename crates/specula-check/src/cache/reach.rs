//! The code that a model can reach, going by names. Too much costs time; too little would cost the truth.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::digest::{Digest, Hasher};
use super::source::{Item, Role, Source};
use super::tokens::Position;

/// The Rust files of a package and of its path dependencies.
#[derive(Clone, Default)]
pub(super) struct Code {
    pub(super) files: BTreeMap<String, (Digest, Rc<Source>)>,
    pub(super) build_scripts: BTreeSet<String>,
    /// Such a macro sees spans, and we do not see what it makes of them.
    pub(super) has_proc_macro: bool,
}

#[derive(Default)]
pub(super) struct Reach {
    pub(super) digest: Digest,
    /// By file, where each token of the digest stands.
    pub(super) layout: BTreeMap<String, Vec<Position>>,
    /// The files that give it more than declarations.
    pub(super) homes: BTreeSet<String>,
    /// The tests and drivers that may run the model's code.
    pub(super) entries: BTreeSet<String>,
    /// Marked code outside it names its types, and so may hold them.
    pub(super) is_shared: bool,
}

struct Graph<'c> {
    items: Vec<(&'c String, &'c Item)>,
    by_name: HashMap<&'c str, Vec<usize>>,
    /// What may matter to any code.
    global: Vec<usize>,
}

impl<'c> Graph<'c> {
    fn new(code: &'c Code) -> Graph<'c> {
        let items: Vec<_> = (code.files.iter())
            .flat_map(|(file, (_, source))| source.items.iter().map(move |item| (file, item)))
            .collect();
        let types: HashSet<_> = (items.iter())
            .filter_map(|(_, item)| if let Role::Type(names) = &item.role { names.first() } else { None })
            .collect();
        let (mut by_name, mut global) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (at, (file, item)) in items.iter().enumerate() {
            let names = match &item.role {
                Role::Named(names) | Role::Type(names) | Role::Declaration(names) => names.as_slice(),
                Role::Impl(name) if !types.contains(name) => {
                    global.push(at);
                    continue;
                }
                Role::Impl(name) | Role::Macro(name) | Role::Entry(name) => std::slice::from_ref(name),
                Role::Global => &[],
            };
            if matches!(item.role, Role::Global) || code.build_scripts.contains(*file) {
                global.push(at);
            }
            names.iter().for_each(|name| by_name.entry(name.as_str()).or_default().push(at));
            // A test may start one of the package's programs.
            if matches!(&item.role, Role::Entry(name) if name == "main") {
                by_name.entry("Command").or_default().push(at);
            }
        }
        Graph { items, by_name, global }
    }

    fn following(&self, at: usize) -> impl Iterator<Item = usize> {
        self.items[at]
            .1
            .tokens
            .words
            .iter()
            .filter_map(|word| self.by_name.get(word.as_str()))
            .flatten()
            .copied()
    }

    fn closure<I: Iterator<Item = usize>>(
        &self,
        mut pending: Vec<usize>,
        next: impl Fn(usize) -> I,
    ) -> Vec<bool> {
        let mut seen = vec![false; self.items.len()];
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut seen[at], true) {
                pending.extend(next(at));
            }
        }
        seen
    }

    /// The tests and drivers from which one of these items can be reached.
    fn entries_to(&self, targets: &[usize]) -> Vec<usize> {
        let mut preceding = vec![Vec::new(); self.items.len()];
        for at in 0..self.items.len() {
            self.following(at).for_each(|next| preceding[next].push(at));
        }
        let leads = self.closure(targets.to_vec(), |at| preceding[at].iter().copied());
        let any_may = self.global.iter().any(|at| leads[*at]);
        let is_entry = |at: &usize| matches!(self.items[*at].1.role, Role::Entry(_));
        (0..leads.len()).filter(|at| is_entry(at) && (any_may || leads[*at])).collect()
    }

    fn uses_foreign_macro(&self, item: &Item) -> bool {
        let is_local = |name: &str| {
            self.by_name
                .get(name)
                .into_iter()
                .flatten()
                .any(|at| matches!(self.items[*at].1.role, Role::Macro(_)))
        };
        item.tokens.macros.iter().any(|name| !is_local(name))
    }
}

/// Where the search for code starts.
#[derive(Clone, Copy)]
pub(super) enum Roots<'a> {
    Types(&'a BTreeSet<String>),
    Marked,
    Everything,
}

impl Code {
    pub(super) fn reach(&self, roots: Roots<'_>) -> Reach {
        let graph = Graph::new(self);
        let all = || 0..graph.items.len();
        let is_exact = self.has_proc_macro || self.files.values().any(|(_, source)| source.sees_layout());
        let is_opaque = |item: &Item| item.tokens.has_other_derive || graph.uses_foreign_macro(item);
        let mut seeds: Vec<_> = match roots {
            // A macro that we do not know may put any name together.
            _ if is_exact || graph.items.iter().any(|(_, item)| is_opaque(item)) => all().collect(),
            Roots::Everything => all().collect(),
            Roots::Marked => all().filter(|at| graph.items[*at].1.tokens.is_marked).collect(),
            Roots::Types(types) => {
                types.iter().filter_map(|name| graph.by_name.get(name.as_str())).flatten().copied().collect()
            }
        };
        seeds.extend(graph.entries_to(&seeds).iter().chain(&graph.global));
        let reached = graph.closure(seeds, |at| graph.following(at));

        let (mut reach, mut hasher) = (Reach::default(), Hasher::default());
        for ((file, item), is_reached) in graph.items.iter().zip(reached) {
            let (tokens, is_declaration) = (&item.tokens, matches!(item.role, Role::Declaration(_)));
            if !is_reached && !is_declaration {
                reach.is_shared |= tokens.is_marked
                    && matches!(roots, Roots::Types(types) if !types.is_disjoint(&tokens.words));
                continue;
            }
            if !tokens.text.is_empty() {
                hasher.add(file).add(&item.module).add(&tokens.text);
            }
            if is_opaque(item) {
                hasher.add(&tokens.docs);
            }
            if graph.uses_foreign_macro(item) {
                hasher.add(format!("{:?}", tokens.positions));
                // The numbers that it sees are those of the place from which the outermost macro is called.
                if matches!(item.role, Role::Macro(_)) {
                    self.add_bytes(&mut hasher);
                }
            }
            reach.layout.entry((*file).clone()).or_default().extend(&tokens.positions);
            reach.homes.extend((!is_declaration).then(|| (*file).clone()));
            if let Role::Entry(name) = &item.role {
                reach.entries.insert(name.clone());
            }
        }
        if is_exact {
            self.add_bytes(&mut hasher);
        }
        Reach { digest: hasher.finish(), ..reach }
    }

    fn add_bytes(&self, hasher: &mut Hasher) {
        self.files.iter().for_each(|(file, (digest, _))| _ = hasher.add(file).add(digest));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the key of `A` changes when `@` turns from the first text to the second.
    fn counts(rest: &str, [before, after]: [&str; 2]) -> bool {
        let digest = |filling: &str| {
            let text = format!("struct A; struct B;\n{}", rest.replace('@', filling));
            let file = (Digest::of(&text), Rc::new(Source::parse(text.as_bytes())));
            assert!(!file.1.is_unread, "{text}");
            let code = Code { files: [("lib.rs".to_owned(), file)].into(), ..Code::default() };
            code.reach(Roots::Types(&["A".to_owned()].into())).digest
        };
        digest(before) != digest(after)
    }

    #[test]
    fn every_way_to_code_counts() {
        for rest in [
            "impl A { fn f() { g() } } fn g() { h() } fn h() { @; }",
            "impl A { fn f() { other() } } use m::g as other; mod m { fn g() { @; } }",
            "impl A { fn f() { format!(\"{N}\") } } const N: u8 = @;",
            "impl A { fn f() { m!() } } macro_rules! m { () => { g() } } fn g() { @; }",
            "impl A { fn f() { 1.twice() } } impl Twice for u8 { fn twice(self) { @; } }",
            "impl<B> Twice for B { fn twice(self) { @; } }",
            "type Alias = A; impl Alias { fn f() { @; } }",
            "impl T for A {} trait T { fn f() { @; } }",
            "impl A { fn f() { On.g() } } use E::*; enum E { On } impl E { fn g(self) { @; } }",
            "fn unused() { impl Drop for A { fn drop(&mut self) { @; } } }",
            "#[test] fn t() { make(@); } fn make(n: u8) -> A { A }",
            "#[specula::driver] fn d() { (A, B); } impl B { fn f() { @; } }",
            "fn main() { A; } #[test] fn t() { Command::new(@); }",
            "impl A { fn f() { paste!([<g _2>]()) } } fn g_2() { @; }",
            "#[ctor] fn early() { @; }",
        ] {
            assert!(counts(rest, ["1", "2"]), "{rest}");
        }
    }

    #[test]
    fn other_code_does_not() {
        for rest in [
            "impl B { fn new() { @; } } impl A { fn new() {} } pub use self::B as C;",
            "#[cfg(test)] mod tests { use super::*; #[test] fn t() { B::f(@); } }",
            "impl B { fn f(a: A) { @; } }",
        ] {
            assert!(!counts(rest, ["1", "2"]), "{rest}");
        }
    }

    #[test]
    fn comments_count_only_where_code_can_see_them() {
        let (lines, docs) = (["", "// Why.\n"], ["/** a */", "/** b */"]);
        assert!(!counts("@ impl A { fn f() { assert!(true) } }", lines));
        assert!(!counts("@ #[derive(Clone)] enum E {} impl A { fn f(e: E) {} }", docs));
        assert!(counts("@ #[derive(Display)] enum E {} impl A { fn f(e: E) {} }", docs));
        for rest in [
            "macro_rules! id { () => { line!() } } @ impl A { fn f() { id!() } }",
            "macro_rules! id { () => { foreign!() } } @ impl A { fn f() { id!() } }",
            "@ impl A { fn f() { foreign!() } }",
            "fn g() { Location::caller(); } @ impl A { fn f() { g() } }",
            "impl A { fn f() { include_str!(\"lib.rs\") } } @",
        ] {
            assert!(counts(rest, lines), "{rest}");
        }
    }
}
