//! Spreads numbered jobs over threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::expand::Expander;
use crate::run::Flow;

pub(super) const MAX_WORKERS: usize = 256;

/// The results of jobs `0..count` in order, up to and including the first that says to stop.
/// Each worker takes its jobs in increasing order.
pub(super) fn run_in_order<'a, T: Send>(
    expanders: &mut [Expander<'a>],
    count: usize,
    job: impl Fn(&mut Expander<'a>, usize) -> (T, Flow) + Sync,
) -> Vec<T> {
    let (next, end) = (AtomicUsize::new(0), AtomicUsize::new(count));
    let work = |expander: &mut Expander<'a>| {
        let mut done = Vec::new();
        loop {
            let number = next.fetch_add(1, Relaxed);
            if number >= end.load(Relaxed) {
                return done;
            }
            let (result, flow) = crate::with_stack(|| job(expander, number));
            if flow == Flow::Stop {
                end.fetch_min(number + 1, Relaxed);
            }
            done.push((number, result));
        }
    };
    let [own, others @ ..] = expanders else { return Vec::new() };
    let mut done = std::thread::scope(|scope| {
        let helpers = others.iter_mut().take(count.saturating_sub(1));
        let threads: Vec<_> = helpers.map(|expander| scope.spawn(|| work(expander))).collect();
        let mut done = work(own);
        for thread in threads {
            done.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(number, _)| *number);
    done.into_iter().take(end.into_inner()).map(|(_, result)| result).collect()
}
