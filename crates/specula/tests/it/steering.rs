//! Seeded runs go back to rare paths, and so come to those behind them.

use specula::Driver;

use crate::runs::{line_with, runs};

/// A wrong digit starts the code anew. The digits so far are state too, which is more than a sweep can cover.
#[specula::state]
#[derive(Default)]
struct Safe {
    correct: u8,
    typed: Vec<u8>,
}

impl Safe {
    #[specula::action]
    fn press(&mut self, digit: u8) {
        self.typed.push(digit);
        self.correct = match (self.correct, digit) {
            (0, 3) => 1,
            (1, 1) => 2,
            (2, 4) => 3,
            (3, 7) => 4,
            (4, 5) => 5,
            (5, 9) => 6,
            (6, 2) => 7, // opens
            _ => 0,
        };
    }
}

fn guessing(d: &mut Driver) {
    let safe = d.owned(Safe::default());
    d.call("press", move || safe.get().press(specula::pick("digit", 0..10)));
    d.max_moves(12);
}

#[test]
fn a_path_that_uniform_runs_and_the_sweep_miss_is_reached_and_always_in_the_same_way() {
    let (answer, last) = (runs(guessing).pass().0, line_with(include_str!("steering.rs"), "// opens"));
    let opens = |trace: &&specula_trace::Trace| {
        trace.events.iter().flat_map(|event| &event.path).any(|branch| branch.line == last)
    };
    let numbers: Vec<usize> = answer
        .traces
        .iter()
        .filter(opens)
        .map(|trace| trace.name.rsplit('#').next().unwrap().parse().unwrap())
        .collect();
    assert!(
        !numbers.is_empty() && numbers.iter().all(|number| *number >= 150),
        "opened in the runs {numbers:?}"
    );
    assert_eq!(answer.sweep.iter().find(opens), None);
    assert_eq!(answer, runs(guessing).0);
}
