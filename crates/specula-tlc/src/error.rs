//! Why TLC gave no answer. A fault that it finds in the model is an answer.

use std::io;
use std::path::PathBuf;

use crate::JAR_VARIABLE;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no TLC is named: pass the path of tla2tools.jar with --tlc-jar, or set {JAR_VARIABLE}")]
    NoJar,
    #[error("cannot read the TLC jar `{}`: {source}", path.display())]
    UnreadableJar { path: PathBuf, source: io::Error },
    #[error("TLC needs Java, but `{}` cannot be run: {source}. Install Java 11 or later, or set JAVA_HOME", java.display())]
    NoJava { java: PathBuf, source: io::Error },
    #[error("Java finds no TLC in `{jars}`; name tla2tools.jar")]
    NotTlc { jars: String },
    #[error("cannot prepare the files for TLC: {0}")]
    Staging(#[from] io::Error),
    #[error("{0}")]
    Unsupported(String),
    #[error("{place}: `{operator}` {effect}; pass {flag} to let TLC run this model")]
    Forbidden { place: String, operator: String, effect: &'static str, flag: &'static str },
    #[error("a worker of TLC's distributed mode failed:\n{0}")]
    Worker(String),
    #[error("TLC ended without a verdict. Its last output:\n{0}")]
    NoVerdict(String),
    #[error("cannot read TLC's counterexample: {0}")]
    Unreadable(String),
}
