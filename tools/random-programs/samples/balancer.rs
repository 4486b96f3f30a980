//! Gives each job to the worker with the least load.

#[derive(Clone, Debug, Default)]
pub struct Worker {
    jobs: Vec<u8>,
    draining: bool,
}

#[specula::state]
#[derive(Clone, Debug)]
pub struct Balancer {
    workers: Vec<Worker>,
}

impl Default for Balancer {
    fn default() -> Self {
        Self { workers: std::iter::repeat_with(Worker::default).take(2).collect() }
    }
}

impl Balancer {
    fn jobs(&self) -> impl Iterator<Item = u8> + '_ {
        self.workers.iter().flat_map(|worker| worker.jobs.iter().copied())
    }

    #[specula::action(job in 0..3)]
    pub fn submit(&mut self, job: u8) -> bool {
        if self.jobs().any(|known| known == job) {
            return false;
        }
        let open = self.workers.iter_mut().filter(|worker| !worker.draining);
        open.min_by_key(|worker| worker.jobs.len()).map(|worker| worker.jobs.push(job)).is_some()
    }

    #[specula::action]
    pub fn steal(&mut self) {
        let (left, right) = self.workers.split_at_mut(1);
        if let ([thief], [victim, ..]) = (left, right) {
            thief.jobs.extend(victim.jobs.pop());
        }
    }

    #[specula::action]
    pub fn finish_on_busiest(&mut self) -> Option<u8> {
        self.workers.iter_mut().max_by(|a, b| a.jobs.len().cmp(&b.jobs.len()))?.jobs.pop()
    }

    #[specula::action]
    pub fn drain_last(&mut self) {
        self.workers.iter_mut().last().unwrap().draining ^= true;
    }

    #[specula::invariant]
    fn no_job_twice(&self) -> bool {
        let mut seen = std::collections::HashSet::new();
        self.jobs().all(|job| seen.insert(job))
    }
}
