//! The TLA+ and cfg front end: from text to a resolved, level-checked [`tree`] that knows no modules.
//! It evaluates nothing and prints nothing.

pub mod config;
mod diagnostic;
mod model;
mod source;
mod spec;
pub mod standard;
pub mod tree;

pub use diagnostic::{Diagnostic, Fix, Label, LoadError, Severity};
pub use model::{Behavior, Entry, Model};
pub use source::{FileId, Position, SourceFile, SourceMap, Span};
pub use spec::Spec;

/// How deeply expressions may nest. No tree from this crate is deeper.
pub const MAX_NESTING: usize = 1000;
