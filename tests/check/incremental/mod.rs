//! The cache, `--since`, shards and `--watch`.

mod cache;
mod random_edits;
mod shards;
mod since;
mod watch;
mod workspace;
