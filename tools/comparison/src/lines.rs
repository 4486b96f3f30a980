//! How many lines a user writes for each tool. Blank lines and comments do not count.

use crate::case::Edit;
use crate::copy::Files;

fn code(text: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| line.starts_with("//") || line.starts_with("\\*");
    text.lines().filter(move |line| !line.trim().is_empty() && !is_comment(line.trim()))
}

pub(crate) fn of_rival(test: &str, port: &[Edit]) -> usize {
    code(test).count() + port.iter().map(|edit| code(&edit.to).count()).sum::<usize>()
}

/// The marks, the invariants, the driver and any model.
pub(crate) fn of_specula(files: &Files) -> usize {
    let counts = files.0.iter().map(|(path, text)| match path {
        _ if path.starts_with("src") => marks(text),
        _ if path.starts_with("specula") || path.ends_with("drivers.rs") => code(text).count(),
        _ => 0,
    });
    counts.sum()
}

fn marks(source: &str) -> usize {
    let mut invariant_end = None;
    let is_ours = |line: &&str| {
        if let Some((indent, _)) = line.split_once("#[specula::invariant") {
            invariant_end = Some(format!("{indent}}}"));
        }
        let is_in_invariant = invariant_end.is_some();
        invariant_end.take_if(|end| end == line);
        is_in_invariant || line.contains("specula") || line.contains("step!")
    };
    code(source).filter(is_ours).count()
}

#[test]
fn an_invariant_counts_whole_and_an_action_by_its_mark() {
    let source = "// specula\n#[specula::invariant]\nfn holds() {\n    {\n    }\n\n}\n#[specula::action]\nfn go() {\n}\n";
    assert_eq!(marks(source), 6);
}
