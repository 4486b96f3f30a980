//! Tests of the engine through its public interface.

mod expressions;
mod lassos;
mod laws;
mod matching;
mod modules;
mod scenarios;
mod search;
mod shortcuts;
mod stepping;
mod strength;
mod support;
mod temporal;
