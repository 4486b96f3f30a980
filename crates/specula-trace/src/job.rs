//! What `cargo specula` asks of a driver in a test process, and the answer.

use crate::wire::{wire_enum, wire_struct};
use crate::{Event, Fields, Trace};

/// The environment variable that names the job's file. The answer goes to the same path plus `.answer`.
pub const JOB_VARIABLE: &str = "SPECULA_JOB";
/// The property that a panic or a failed assertion breaks.
pub const NO_PANIC: &str = "no_panic";
/// The property that is broken when an actor waits and nothing can wake it.
pub const NO_DEADLOCK: &str = "no_deadlock";

wire_struct! {
    pub struct Job {
        pub version: u32,
        pub seed: u64,
        /// How many seeded runs to make and record.
        pub runs: usize,
        pub plans: Vec<Plan>,
        /// The decisions that the search for one plan may spend.
        pub budget: u64,
        pub watchdog_ms: u64,
    }
}

wire_struct! {
    /// A behaviour of a model, for the code to follow.
    pub struct Plan {
        pub start: Fields,
        pub steps: Vec<PlannedStep>,
        /// All the model's actions. Any other event must leave the model's variables as they are.
        pub actions: Vec<String>,
        /// The property that should be broken at the end.
        pub oracle: Option<String>,
        /// Each step is a whole move, and has the name of its last event.
        pub by_moves: bool,
    }
}

wire_struct! {
    pub struct PlannedStep {
        pub action: String,
        pub parameters: Fields,
        pub state: Fields,
        /// The code records no event for this step.
        pub hidden: bool,
    }
}

wire_struct! {
    #[derive(Default)]
    pub struct Answer {
        pub traces: Vec<Trace>,
        /// The many short runs that try every move in every state.
        pub sweep: Vec<Trace>,
        /// For each property that a seeded run broke, the shortest such run that was found.
        pub failures: Vec<Witness>,
        /// One for each plan.
        pub replays: Vec<Replay>,
        /// The invariants that were evaluated at least once.
        pub oracles: Vec<String>,
        /// The driver's own bounds, in words.
        pub bounds: Vec<String>,
        /// What the runs could not explore, in words.
        pub limits: Vec<String>,
        pub trouble: Option<Trouble>,
    }
}

wire_enum! {
    pub enum TroubleKind {
        /// The watchdog fired.
        Stuck = "stuck",
        /// The same decisions gave another run.
        Nondeterministic = "nondeterministic",
        /// The driver is at fault.
        Misuse = "misuse",
    }
}

wire_struct! {
    /// Why a job could not be finished.
    pub struct Trouble {
        pub kind: TroubleKind,
        pub message: String,
        pub place: Option<Place>,
    }
}

wire_struct! {
    pub struct Place {
        pub file: String,
        pub line: u32,
    }
}

wire_enum! {
    /// How much a run asks of its environment, from least to most.
    pub enum Level {
        Calls = "calls",
        Order = "order",
        Faults = "faults",
        Switches = "switches",
    }
}

wire_struct! {
    /// One turn of one actor, call or fault.
    pub struct Move {
        /// Who moved. The driver's own set-up is the first move, and has the empty name.
        pub mover: String,
        /// The further decisions of the turn: name and chosen value.
        pub picks: Vec<(String, String)>,
        pub events: Vec<Event>,
    }
}

wire_struct! {
    pub struct Failure {
        pub property: String,
        pub message: String,
        pub place: Option<Place>,
    }
}

wire_struct! {
    /// A run of the real code that breaks a property.
    pub struct Witness {
        pub failure: Failure,
        pub start: Fields,
        pub moves: Vec<Move>,
        pub level: Level,
        /// What a caller sees if the run goes on, where a search found something.
        pub consequence: Option<Failure>,
    }
}

wire_enum! {
    pub enum ReplayOutcome {
        /// The code took the steps and the oracle failed.
        Reproduced = "reproduced",
        /// The code took the steps, and the oracle held or the plan has none.
        Followed = "followed",
        /// The code took the steps, and then every actor had finished or was free to wait.
        Finished = "finished",
        /// An exhausted search found no run that takes the steps.
        Diverged = "diverged",
        BudgetSpent = "budget spent",
    }
}

wire_struct! {
    pub struct Replay {
        pub outcome: ReplayOutcome,
        pub witness: Option<Witness>,
        /// The most steps of the plan that any run took.
        pub steps_taken: usize,
        /// What the code did in place of the next step, where it ran that action at all.
        pub instead: Option<Event>,
    }
}

impl Move {
    /// The names of the move's actions, as a reproduction lists them.
    pub fn actions(&self) -> String {
        self.events.iter().map(|event| event.site.action.as_str()).collect::<Vec<_>>().join(", ")
    }
}
