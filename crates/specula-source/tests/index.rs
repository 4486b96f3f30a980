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
