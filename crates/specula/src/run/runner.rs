//! Many runs of one driver.

use std::any::Any;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use specula_trace::job::{Level, Trouble};

use super::board::SharedBoard;
use super::execution::Execution;
use super::gaps::Gaps;
use super::link::Link;
use super::watchdog::Pulse;
use super::{Decider, Turn};
use crate::Driver;
use crate::record::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    /// Nothing more can happen.
    Finished,
    /// The decider ended it.
    Stopped,
    /// A call of the driver's would have blocked, or had nothing to pick from.
    Abandoned,
}

pub(crate) struct Run {
    pub(crate) turns: Vec<Turn>,
    pub(crate) level: Level,
    pub(crate) end: End,
}

/// Makes runs of one driver, and gathers what they all show.
pub(crate) struct Runner {
    pub(super) driver: fn(&mut Driver),
    pulse: Pulse,
    pub(crate) evaluated_oracles: BTreeSet<String>,
    pub(crate) bounds: Vec<String>,
    pub(super) gaps: Gaps,
    /// The deadlocks that nothing from outside the run has ended.
    pub(super) confirmed_deadlocks: BTreeSet<String>,
}

impl Runner {
    pub(super) fn new(driver: fn(&mut Driver), pulse: Pulse) -> Runner {
        Runner {
            driver,
            pulse,
            evaluated_oracles: BTreeSet::new(),
            bounds: Vec::new(),
            gaps: Gaps::default(),
            confirmed_deadlocks: BTreeSet::new(),
        }
    }

    pub(crate) fn run<D: Decider>(&mut self, decider: D) -> Result<(Run, D), Trouble> {
        let board = SharedBoard::new(Box::new(decider));
        let link = Rc::new(Link {
            board: board.clone(),
            pulse: self.pulse.clone(),
            actor: Cell::new(None),
            baton: None,
        });
        Context::attach(Some(link.clone()));
        let (end, turns) = super::inside_runtime(&link, || {
            let mut execution = Execution::new(self, link.clone());
            (execution.play(), execution.tear_down())
        });
        Context::attach(None);
        let mut board = board.lock();
        self.gaps.absorb(std::mem::take(&mut board.gaps));
        let decider = board.decider.take().and_then(|decider| (decider as Box<dyn Any>).downcast().ok());
        Ok((
            Run { turns, level: board.level, end: end? },
            *decider.expect("the decider is the one that was passed in"),
        ))
    }

    /// What the runs so far could not explore, in words.
    pub(crate) fn limits(&self) -> Vec<String> {
        self.gaps.describe()
    }
}
