//! The TLA+ and cfg front end: from text to a resolved, level-checked [`tree`] that knows no modules.
//! It evaluates nothing and prints nothing.
//!
//! [`Loader`] is the entry point. It parses each module to a [`syntax`] tree, resolves them all into one
//! [`Spec`], and applies a cfg to give a [`Model`].
//!
//! ```
//! let module = "---- MODULE Clock ----
//! VARIABLE on
//! Init == on = TRUE
//! Next == on' = ~on
//! ====";
//! let (spec, model) = specula_tla::load_text(module, "INIT Init NEXT Next")?;
//! assert_eq!(spec[spec.lookup("Next").unwrap()].level, specula_tla::tree::Level::Action);
//! assert!(model.check_deadlock);
//! # Ok::<(), specula_tla::LoadError>(())
//! ```

pub mod config;
mod configure;
mod diagnostic;
mod levels;
mod lint;
mod loader;
mod model;
pub mod operators;
mod parse;
mod print;
mod resolve;
mod source;
mod spec;
pub mod standard;
pub mod syntax;
pub mod tree;

pub use diagnostic::{Diagnostic, Fix, Label, LoadError, Severity};
pub use lint::LintReport;
pub use loader::{Loader, load_text};
pub use model::{Behavior, Entry, Model};
pub use parse::cfg::parse_config;
pub use parse::{is_keyword, parse_expression, parse_module};
pub use source::{FileId, Position, SourceFile, SourceMap, Span};
pub use spec::Spec;

/// How deeply expressions may nest in the text of one definition.
pub const MAX_NESTING: usize = 1000;

/// Runs one level of a recursive walk, on a new stack if the caller's is nearly full.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    // Dropping a tree recurses without this guard, so the reserve must hold a whole tree's worth.
    stacker::maybe_grow(1 << 20, 16 << 20, work)
}
