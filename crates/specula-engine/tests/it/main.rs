//! Tests of the engine through its public interface.

mod expressions;
mod laws;
mod modules;
mod lassos;
mod search;
mod stepping;
mod support;
mod temporal;
