//! Spreads numbered jobs over threads.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, ThreadPoolBuilder};
use specula_queue::Queue;

use super::expand::{Expander, Rules};
use crate::run::{Context, Flow, Machine};

const MAX_WORKERS: usize = 256;
/// Jobs that are done within this time are not worth waking a thread for.
const BRIEF: Duration = Duration::from_micros(300);

/// The calling thread does only brief work, and otherwise waits. Its memory lies among the compiled code,
/// which the others would have to fetch again each time it wrote nearby.
pub(super) struct Workers<'a> {
    rules: &'a Rules<'a>,
    /// That of the calling thread.
    pub own: Expander<'a>,
    /// Each is made by the thread that uses it.
    others: Vec<Mutex<Option<Box<Expander<'a>>>>>,
    pool: Option<ThreadPool>,
    context: Context,
    was_brief: bool,
}

impl<'a> Workers<'a> {
    /// `machine` evaluated the assumptions, and so holds the registers that they set.
    pub(super) fn new(rules: &'a Rules<'a>, machine: Machine<'a>, wanted: usize) -> Self {
        let count = match wanted {
            _ if rules.plan.observes_order => 1,
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            _ => wanted.min(MAX_WORKERS),
        };
        let others = std::iter::repeat_with(Mutex::default).take(if count > 1 { count } else { 0 }).collect();
        let context = machine.context.clone();
        Self { rules, own: Expander::new(rules, machine), others, pool: None, context, was_brief: true }
    }

    pub(super) fn count(&self) -> usize {
        self.others.len().max(1)
    }

    /// The results of jobs `0..count` in order, up to and including the first that says to stop.
    /// Each worker takes its jobs in increasing order, and starts with no state found.
    pub(super) fn run_in_order<T: Send>(
        &mut self,
        count: usize,
        job: impl Fn(&mut Expander<'a>, usize) -> (T, Flow) + Sync,
    ) -> Vec<T> {
        let (queue, done) = (Queue::new(count), Mutex::new(Vec::new()));
        let work = |expander: &mut Expander<'a>, go_on: &mut dyn FnMut() -> bool| {
            expander.inspector.found.clear();
            while go_on() {
                let Some(number) = queue.claim() else { break };
                let (result, flow) = crate::with_stack(|| job(expander, number));
                if flow == Flow::Stop {
                    queue.stop_after(number);
                }
                done.lock().unwrap_or_else(PoisonError::into_inner).push((number, result));
            }
        };
        let Self { rules, own, others, pool, context, was_brief } = self;
        if others.is_empty() || count == 1 {
            work(own, &mut || true);
        } else {
            let started = Instant::now();
            work(own, &mut || *was_brief && started.elapsed() < BRIEF);
            if pool.is_none() && queue.has_jobs() {
                *pool = ThreadPoolBuilder::new().num_threads(others.len()).build().ok();
            }
            match pool.as_ref().filter(|_| queue.has_jobs()) {
                Some(pool) => drop(pool.broadcast(|thread| {
                    let mut expander = others[thread.index()].lock().unwrap_or_else(PoisonError::into_inner);
                    let expander = expander.get_or_insert_with(|| {
                        let mut machine = Machine::new(&rules.plan.pool.program);
                        machine.context = context.clone();
                        Box::new(Expander::new(rules, machine))
                    });
                    work(expander, &mut || true);
                })),
                None => work(own, &mut || true),
            }
            *was_brief = started.elapsed() < BRIEF;
        }
        let mut done = done.into_inner().unwrap_or_else(PoisonError::into_inner);
        done.sort_unstable_by_key(|(number, _)| *number);
        done.into_iter().take(queue.end()).map(|(_, result)| result).collect()
    }
}
