//! Tests that need TLC find it through `SPECULA_TLC_JAR`, and say that they skipped without it.

mod random;
mod running;
mod support;
mod transcripts;
