//! The liveness checker against brute force, on random graphs and formulas.

use fastrand::Rng;
use specula_engine::{Cycle, Verdict};

use crate::support::{counterexample, run};

const STATES: usize = 3;
/// The longest lasso that brute force tries.
const LONGEST: usize = 6;

type Action = Vec<(usize, usize)>;

enum Formula {
    Is(usize),
    Not(Box<Formula>),
    And(Box<Formula>, Box<Formula>),
    Or(Box<Formula>, Box<Formula>),
    Always(Box<Formula>),
    Eventually(Box<Formula>),
    Fair { strong: bool, action: Action },
}

struct Lasso {
    states: Vec<usize>,
    back_to: usize,
}

impl Lasso {
    fn step(&self, at: usize) -> (usize, usize) {
        (self.states[at], *self.states.get(at + 1).unwrap_or(&self.states[self.back_to]))
    }

    fn follows(&self, next: &Action) -> bool {
        (0..self.states.len()).map(|at| self.step(at)).all(|step| step.0 == step.1 || next.contains(&step))
    }
}

fn random_action(random: &mut Rng, among: impl Iterator<Item = (usize, usize)>) -> Action {
    among.filter(|(from, to)| from != to && random.u8(..3) > 0).collect()
}

fn action_text(action: &Action) -> String {
    action
        .iter()
        .fold("FALSE".to_owned(), |text, (from, to)| format!("{text} \\/ (x = {from} /\\ x' = {to})"))
}

impl Formula {
    fn fairness(random: &mut Rng, next: &Action) -> Self {
        Self::Fair { strong: random.bool(), action: random_action(random, next.iter().copied()) }
    }

    fn random(random: &mut Rng, next: &Action, depth: usize) -> Self {
        let pick = if depth == 0 { 0 } else { random.u8(..12) };
        let mut part = || Box::new(Self::random(random, next, depth - 1));
        match pick {
            1 | 2 => Self::Not(part()),
            3 => Self::And(part(), part()),
            4 | 5 => Self::Or(part(), part()),
            6 | 7 => Self::Always(part()),
            8..=10 => Self::Eventually(part()),
            11 => Self::fairness(random, next),
            _ => Self::Is(random.usize(..STATES)),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Is(state) => format!("(x = {state})"),
            Self::Not(a) => format!("(~{})", a.text()),
            Self::And(a, b) => format!("({} /\\ {})", a.text(), b.text()),
            Self::Or(a, b) => format!("({} \\/ {})", a.text(), b.text()),
            Self::Always(a) => format!("([]{})", a.text()),
            Self::Eventually(a) => format!("(<>{})", a.text()),
            Self::Fair { strong, action } => {
                format!("{}F_x({})", if *strong { "S" } else { "W" }, action_text(action))
            }
        }
    }

    fn holds(&self, lasso: &Lasso, at: usize) -> bool {
        let mut future = at.min(lasso.back_to)..lasso.states.len();
        match self {
            Self::Is(state) => lasso.states[at] == *state,
            Self::Not(a) => !a.holds(lasso, at),
            Self::And(a, b) => a.holds(lasso, at) && b.holds(lasso, at),
            Self::Or(a, b) => a.holds(lasso, at) || b.holds(lasso, at),
            Self::Always(a) => future.all(|at| a.holds(lasso, at)),
            Self::Eventually(a) => future.any(|at| a.holds(lasso, at)),
            Self::Fair { strong, action } => {
                let cycle = || (lasso.back_to..lasso.states.len()).map(|at| lasso.step(at));
                let disabled = |step: (usize, usize)| action.iter().all(|(from, _)| *from != step.0);
                cycle().any(|step| action.contains(&step))
                    || if *strong { cycle().all(disabled) } else { cycle().any(disabled) }
            }
        }
    }
}

fn short_lassos() -> Vec<Lasso> {
    let mut paths = vec![vec![0]];
    let mut next = 0;
    while let Some(path) = paths.get(next).filter(|path| path.len() < LONGEST).cloned() {
        paths.extend(
            (0..STATES)
                .filter(|state| path.last() != Some(state))
                .map(|state| [&path[..], &[state]].concat()),
        );
        next += 1;
    }
    paths
        .iter()
        .flat_map(|path| (0..path.len()).map(|back_to| Lasso { states: path.clone(), back_to }))
        .collect()
}

#[test]
fn every_lasso_is_real_and_none_is_missed() {
    let (lassos, mut violated) = (short_lassos(), 0);
    let seeds = 400;
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let next = random_action(random, (0..STATES * STATES).map(|pair| (pair / STATES, pair % STATES)));
        let fairness: Vec<_> = (0..random.usize(..4)).map(|_| Formula::fairness(random, &next)).collect();
        let property = Formula::random(random, &next, 4);
        let refutes = |lasso: &Lasso| {
            lasso.follows(&next)
                && fairness.iter().all(|fair| fair.holds(lasso, 0))
                && !property.holds(lasso, 0)
        };
        // The disjunction keeps the property from being taken apart into safety checks.
        let body = format!(
            "VARIABLE x\nSpec == x = 0 /\\ [][{}]_x{}\nProperty == {} \\/ <>(x = 9)",
            action_text(&next),
            fairness.iter().map(|fair| " /\\ ".to_owned() + &fair.text()).collect::<String>(),
            property.text(),
        );
        let outcome = run(&body, "SPECIFICATION Spec PROPERTY Property CHECK_DEADLOCK FALSE");
        if outcome.verdict() == Verdict::Ok {
            assert!(!lassos.iter().any(refutes), "missed a violation of\n{body}");
            continue;
        }
        let behavior = counterexample(&outcome);
        let states: Vec<_> = behavior.states().map(|state| state[0].as_int().unwrap() as usize).collect();
        let back_to =
            if let Some(Cycle::BackTo { state, .. }) = behavior.cycle { state } else { states.len() - 1 };
        assert!(refutes(&Lasso { states, back_to }), "{behavior:?} does not violate\n{body}");
        violated += 1;
    }
    assert!(
        (seeds / 5..seeds * 4 / 5).contains(&violated),
        "{violated} violations is too one-sided a sample"
    );
}
