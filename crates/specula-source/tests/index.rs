//! The indexer on small packages.

use specula_source::index::{Cfg, Index, Role, Target, TargetKind};

fn index(files: &[(&str, &str)]) -> Index {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let library =
        Target { name: "demo".to_owned(), kind: TargetKind::Library, root: folder.path().join("lib.rs") };
    Index::read(vec![library], &Cfg(["feature=\"on\"".to_owned()].into()))
}

fn steps(index: &Index) -> Vec<&str> {
    index.functions.iter().flat_map(|function| &function.steps).map(|step| step.name.as_str()).collect()
}

#[test]
fn follows_modules_imports_and_cfg() {
    let index = index(&[
        (
            "lib.rs",
            "\u{feff}mod a;\r\n#[cfg(feature = \"off\")] mod absent; #[path = \"far/x.rs\"] mod far; pub use a::*;",
        ),
        (
            "a.rs",
            "mod b; pub use self::b::Inner as Renamed; use specula::action as act; #[act] fn one() {} #[other::action] fn foreign() {}",
        ),
        (
            "a/b/mod.rs",
            "#[specula::state] pub struct Inner; #[specula::state] pub struct Hidden; impl Default for Hidden { fn default() -> Self { Hidden } }",
        ),
        (
            "far/x.rs",
            "#[cfg_attr(all(feature = \"on\", not(windows)), specula::action)] fn two() {} #[cfg(any())] #[specula::action] fn off() {}",
        ),
    ]);
    assert!(index.problems.is_empty(), "{:?}", index.problems);
    assert_eq!(steps(&index), ["one", "two"]);
    let types: Vec<_> =
        index.types.iter().map(|state| (state.public_path.clone(), state.has_default)).collect();
    assert_eq!(types, [(Some(vec!["Renamed".to_owned()]), false), (None, true)]);
}

#[test]
fn names_the_parts_of_an_operation_and_what_no_shim_reaches() {
    let source = "#[specula::operation] async fn get(&self) {
            let n = self.a.load(Ordering::Acquire);
            specula::step!(Take, self.m.lock().pop());
            debug_assert!(self.b.load(SeqCst));
            self.next().lock().await;
        }";
    let index = index(&[("lib.rs", source)]);
    assert_eq!(steps(&index), ["get", "Take", "get_2"]);
    let function = &index.functions[0];
    assert_eq!(
        function.weak_orderings.iter().map(|(at, ordering)| (at.line(), *ordering)).collect::<Vec<_>>(),
        [(2, "Acquire")]
    );
    assert_eq!(function.unseen_points.iter().map(|(at, ..)| at.line()).collect::<Vec<_>>(), [4]);
}

#[test]
fn reads_edition_2015() {
    let index = index(&[("lib.rs", "#[specula::action] fn old(f: Box<Fn()>) { let async = 1; }")]);
    assert!(matches!(index.functions[0].role, Role::Action(_)));
}

#[test]
fn bad_source_is_a_problem_with_its_place() {
    let problems = |source| {
        index(&[("lib.rs", source)])
            .problems
            .into_iter()
            .map(|found| (found.location.line(), found.message))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        problems("\n#[specula::action(m in 0..1)] fn f(n: u8) {}"),
        [(2, "`f` has no argument `m`".to_owned())]
    );
    assert!(problems("\n\nmod gone;")[0].1.starts_with("cannot read"));
    assert!(problems("#[path = \"lib.rs\"] mod again;")[0].1.ends_with("its modules include each other"));
}

#[test]
fn a_method_is_found_by_the_type_of_its_receiver_or_not_at_all() {
    let found = |body: &str| {
        let source = format!(
            "use std::sync::{{Arc, Mutex}}; use other::Pool;
            mod own {{ pub struct Pool; impl Pool {{ fn len(&self) {{}} }} }}
            type Shared = Arc<Shard>;
            static SPARE: Shard = Shard;
            struct Shard; impl Shard {{ fn len(&self) {{}} fn clone(&self) {{}} }}
            struct Map {{ one: Shared, all: Vec<Shard>, by_key: HashMap<u8, Box<Shard>>, next: Option<Arc<Self>>,
                locked: Mutex<Shard>, pool: Pool }}
            impl Map {{ fn pick(&self) -> &Shard {{}} fn caller(&self, other: &Self) {{ {body} }} }}"
        );
        let index = index(&[("lib.rs", &source)]);
        let caller = index.functions.iter().find(|function| function.name == "caller").unwrap();
        struct Last<'b>(Option<&'b syn::ExprMethodCall>);
        impl<'b> syn::visit::Visit<'b> for Last<'b> {
            fn visit_expr_method_call(&mut self, call: &'b syn::ExprMethodCall) {
                self.0 = Some(call);
                call.args.iter().for_each(|argument| self.visit_expr(argument));
            }
        }
        let mut last = Last(None);
        syn::visit::Visit::visit_block(&mut last, &caller.body);
        index.method_called(caller, last.0.unwrap()).and_then(|function| function.owner.clone())
    };
    for body in [
        "self.one.len()",
        "other.all[0].len()",
        "self.by_key.get(&1).unwrap().len()",
        "self.locked.lock().unwrap().len()",
        "self.pick().len()",
        "SPARE.len()",
        "let shard = Arc::clone(&self.one); shard.len()",
        "for shard in self.by_key.values() { shard.len() }",
        "if let Some(next) = &self.next { next.one.len() }",
        "self.all.iter().for_each(|shard| shard.len())",
    ] {
        assert_eq!(found(body).as_deref(), Some("Shard"), "{body}");
    }
    for body in [
        "self.all.len()",
        "self.all[1..].len()",
        "self.one.clone()",
        "self.pool.len()",
        "let shard = &self.one; let shard = vec![shard]; shard.len()",
        "for pair in self.by_key.iter() { pair.len() }",
        "for pair in &self.by_key { pair.len() }",
        "let round = round; round.len()",
    ] {
        assert_eq!(found(body), None, "{body}");
    }
}

#[test]
fn a_step_has_a_path_to_each_innermost_branch() {
    let index = index(&[(
        "lib.rs",
        "#[specula::operation] fn f() {
            if closed { return }
            for job in jobs { match job { Some(0) if idle => {} _ => {} } }
            specula::step!(Flush, write()?);
            #[cfg(windows)] if a {}
        }",
    )]);
    let paths = index.functions[0].paths();
    let shown = paths.iter().flat_map(|(step, paths)| {
        paths
            .iter()
            .map(|path| format!("{} {}: {}", step.name, path.location.line(), path.requires.join(", ")))
    });
    assert_eq!(
        shown.collect::<Vec<_>>(),
        [
            "f 2: `closed`",
            "f 3: not `closed`, a round of `for job in jobs`, `job` matches `Some(0) if idle`",
            "f 3: not `closed`, a round of `for job in jobs`, `job` matches `_`",
            "Flush 4: not `closed`, `write()?` returns",
            "Flush 4: not `closed`, `write()?` goes on",
        ]
    );
}
