//! Tests of the engine through its public interface.

mod expressions;
mod search;
mod stepping;
mod support;
mod temporal;
