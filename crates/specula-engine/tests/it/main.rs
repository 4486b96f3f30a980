//! Tests of the engine through its public interface.

mod expressions;
mod lassos;
mod laws;
mod modules;
mod search;
mod stepping;
mod support;
mod temporal;
