//! Coding agents behind the [`Agent`](crate::Agent) contract.
