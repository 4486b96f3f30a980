use specula_queue::Queue;

const JOBS: usize = 3;

#[specula::driver]
fn two_workers(d: &mut specula::Driver) {
    let queue = d.shared(Queue::new(JOBS));
    let runs = d.ghost("runs", [0_u8; JOBS]);
    let stops = d.ghost("stops", [false; JOBS]);
    d.threads(2, move || {
        while let Some(job) = queue.claim() {
            runs.update(|runs| runs[job] += 1);
            if specula::pick("stops", [false, true]) {
                stops.update(|stops| stops[job] = true);
                queue.stop_after(job);
            }
        }
    });
    d.invariant("no_job_runs_twice", move || runs.get().iter().all(|count| *count <= 1));
    d.at_quiescence("the_result_is_that_of_one_worker", move || {
        let end = stops.get().iter().position(|stops| *stops).map_or(JOBS, |first| first + 1);
        queue.end() == end && !queue.has_jobs() && (0..end).all(|job| runs.get()[job] == 1)
    });
}
