//! `cargo specula check` and its companions, run as a user would on disposable crates.

mod project;

mod async_pool;
mod bounded_queue;
mod commands;
mod derived;
mod embassy;
mod environments;
mod falsified;
mod faults;
mod gate;
mod handles;
mod hook_and_workflow;
mod incremental;
mod lost_update;
mod manual;
mod mutate;
mod no_false_green;
mod outputs;
mod partial_traces;
mod paths;
mod raft;
mod ring;
mod scenarios;
mod sharing;
mod stored;
mod strength;
mod trace_tools;
mod two_phase_commit;
mod without_driver;
