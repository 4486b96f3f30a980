//! Why an evaluation failed.

use std::fmt;

use specula_tla::{Diagnostic, Severity, Span};

/// How many of the innermost calls an error remembers.
const MAX_CALLERS: usize = 4;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The model is at fault.
    Model,
    /// An `Assert` was false.
    Assertion,
    /// A size or depth limit of the checker was reached. The message names it.
    Limit,
    /// The model may be fine, but the checker cannot run it.
    Unsupported,
    /// The run was cancelled or ran out of time in the middle of an evaluation.
    Interrupted,
}

/// One pointer wide, so that results of evaluation stay small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    /// Calls of definitions, innermost first.
    callers: Vec<(Span, String)>,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), span: None, callers: Vec::new() }))
    }

    #[cold]
    pub fn model(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Model, message)
    }

    #[cold]
    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    #[cold]
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// "expected a set, found 3", for `what` = "a set".
    #[cold]
    pub fn expected(what: &str, found: &crate::Value) -> Self {
        Self::model(format!("expected {what}, found {}", found.brief()))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The innermost expression that failed.
    pub fn span(&self) -> Option<Span> {
        self.0.span
    }

    pub fn to_diagnostic(&self) -> Diagnostic {
        let severity =
            if self.kind() == ErrorKind::Unsupported { Severity::Unsupported } else { Severity::Error };
        let diagnostic = Diagnostic::new(severity, self.message(), self.span());
        self.0.callers.iter().fold(diagnostic, |diagnostic, (span, name)| {
            diagnostic.with_label(*span, format!("in this use of `{name}`"))
        })
    }

    /// Gives the error a place, unless it has one.
    #[cold]
    pub fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    #[cold]
    pub(crate) fn called_from(mut self, span: Span, name: &str) -> Self {
        let Details { span: own, callers, .. } = &mut *self.0;
        if *own.get_or_insert(span) != span
            && callers.len() < MAX_CALLERS
            && callers.iter().all(|call| call.0 != span)
        {
            callers.push((span, name.to_owned()));
        }
        self
    }

    /// Says what was being done, unless the error has a place of its own.
    #[cold]
    pub(crate) fn context(mut self, doing: &str) -> Self {
        if self.span().is_none() {
            self.0.message = format!("{doing}: {}", self.0.message);
        }
        self
    }
}

pub(crate) trait Located {
    /// Gives an error a place, unless it has one.
    fn at(self, span: Span) -> Self;
}

impl<T> Located for Result<T> {
    #[inline(always)]
    fn at(self, span: Span) -> Self {
        self.map_err(|error| error.at(span))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}
