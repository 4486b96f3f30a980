//! What is wrong with a model, and where.

use crate::syntax::Word;
use crate::{SourceMap, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The model is at fault.
    Error,
    /// The model may be sound, but it needs something that we lack or exceeds one of our limits.
    Unsupported,
    /// Suspicious, but the model can run.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The name of the lint that found it.
    pub code: Option<&'static str>,
    pub message: String,
    /// Absent only where no text is at fault, as when a file cannot be read.
    pub span: Option<Span>,
    /// Related places. A label on `span` itself is shown under the marked text.
    pub labels: Vec<Label>,
    pub help: Option<String>,
    pub fix: Option<Box<Fix>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub message: String,
}

/// A suggested edit: replace the text of `span`, which is empty for an insertion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub span: Span,
    pub replacement: String,
}

impl Diagnostic {
    pub fn new(severity: Severity, message: impl Into<String>, span: Option<Span>) -> Diagnostic {
        let message = message.into();
        Diagnostic { severity, code: None, message, span, labels: Vec::new(), help: None, fix: None }
    }

    pub fn error(message: impl Into<String>, span: Span) -> Diagnostic {
        Diagnostic::new(Severity::Error, message, Some(span))
    }

    pub fn unsupported(message: impl Into<String>, span: Span) -> Diagnostic {
        Diagnostic::new(Severity::Unsupported, message, Some(span))
    }

    pub fn warning(message: impl Into<String>, span: Span) -> Diagnostic {
        Diagnostic::new(Severity::Warning, message, Some(span))
    }

    pub fn with_code(mut self, code: &'static str) -> Diagnostic {
        self.code = Some(code);
        self
    }

    pub fn with_label(mut self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.labels.push(Label { span, message: message.into() });
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Diagnostic {
        self.help = Some(help.into());
        self
    }

    pub fn with_fix(mut self, title: impl Into<String>, span: Span, text: impl Into<String>) -> Diagnostic {
        self.fix = Some(Box::new(Fix { title: title.into(), span, replacement: text.into() }));
        self
    }

    /// Suggests the candidate that `word` is most likely a misspelling of, if there is one.
    pub(crate) fn with_similar<'a>(
        self,
        word: &Word,
        candidates: impl Iterator<Item = &'a str>,
    ) -> Diagnostic {
        let wanted = word.name.to_lowercase();
        let ranked = candidates.map(|name| (strsim::osa_distance(&wanted, &name.to_lowercase()), name));
        match ranked.filter(|(distance, name)| *distance <= wanted.len() / 3 && **name != *word.name).min() {
            Some((_, name)) => self.with_fix(format!("did you mean `{name}`?"), word.span, name),
            None => self,
        }
    }

    /// `path:line:column: message`.
    pub fn one_line(&self, sources: &SourceMap) -> String {
        match self.span {
            Some(span) => format!("{}: {}", sources.location(span), self.message),
            None => self.message.clone(),
        }
    }
}

/// Why a specification did not load: at least one diagnostic, with the files that the spans point into.
#[derive(Clone, Debug)]
pub struct LoadError {
    pub sources: SourceMap,
    pub diagnostics: Vec<Diagnostic>,
}

impl LoadError {
    /// Whether we are at fault rather than the model.
    pub fn is_unsupported(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
    }
}

impl std::fmt::Display for LoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines: Vec<_> = self.diagnostics.iter().map(|each| each.one_line(&self.sources)).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for LoadError {}
