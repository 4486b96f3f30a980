use std::path::Path;

use random_programs::{Failure, Program, Totals, run};

fn compare(name: &str, programs: &[Program]) -> (Totals, Vec<Failure>) {
    let (folder, mut failures) = (Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), Vec::new());
    let totals = run(programs, &folder, &mut |failure| failures.push(failure)).unwrap();
    println!("{totals}");
    (totals, failures)
}

#[test]
fn generated_programs_agree_with_their_models() {
    let (totals, failures) = compare("generated", &Vec::from_iter((0..24).map(Program::generated)));
    assert!(failures.is_empty(), "{failures:#?}");
    assert!(totals.small < 12 && totals.panics > 0 && totals.violations > 0, "{totals}");
}

#[test]
fn written_programs_agree_with_their_models() {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples").read_dir().unwrap();
    let mut programs: Vec<_> = files.map(|file| Program::read(&file.unwrap().path()).unwrap()).collect();
    programs.sort_by(|one, other| one.name.cmp(&other.name));
    let (totals, failures) = compare("written", &programs);
    assert!(failures.is_empty() && totals.programs >= 24, "{failures:#?}");
}

#[test]
fn a_difference_a_hole_and_a_compile_error_each_fail() {
    // Only the compiler sees the macro among the items, which gives `is_some` another meaning.
    let source = "macro_rules! items { ($($item:item)*) => { $($item)* } }
        items! { trait Odd { fn is_some(self) -> bool; } impl Odd for Option<u8> { fn is_some(self) -> bool { false } } }
        #[specula::state]
        #[derive(Clone, Debug, Default)] pub struct Cell { full: bool }
        impl Cell {
            #[specula::action(n in 0..2)]
            pub fn act(&mut self, n: u8) -> bool { BODY }
            #[specula::invariant]
            fn holds(&self) -> bool { HOLDS }
        }";
    let cases = [
        ("self.full = Some(n).is_some(); true", "true", "the code gives"),
        ("assert!(Some(n).is_some()); true", "true", "a panic"),
        ("Some(n).is_some()", "true", "the code returns false"),
        ("true", "Some(1u8).is_some()", "`holds` is false in the code"),
        ("std::process::id() > 0", "true", "a hole"),
        ("n", "true", "does not compile"),
    ];
    let programs = cases.iter().enumerate().map(|(at, (body, holds, _))| Program {
        name: format!("case_{at}"),
        source: source.replace("BODY", body).replace("HOLDS", holds),
    });
    let (totals, failures) = compare("failing", &Vec::from_iter(programs));
    assert_eq!(totals.failures, cases.len(), "{failures:#?}");
    for ((.., cause), failure) in cases.iter().zip(failures) {
        assert!(failure.cause.contains(cause), "{failure:?}");
    }
}
