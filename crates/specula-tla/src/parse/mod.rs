//! From text to a [`syntax`](crate::syntax) tree.
//!
//! `tokens` drops comments, `layout` writes the rest out for the tree-sitter grammar, `lower` converts the
//! grammar's tree and `precedence` groups its operators. Where the grammar fails, `explain` says why.

pub(crate) mod cfg;
mod explain;
mod halves;
mod layout;
mod lower;
mod lower_expr;
mod precedence;
mod tokens;

use std::ops::ControlFlow;

use tree_sitter::{LogType, ParseOptions, ParseState, Parser, Tree};

use self::layout::Layout;
use self::lower::Lower;
use crate::syntax::{Expr, Module};
use crate::{Diagnostic, FileId, SourceMap, Span};

/// Parses the first module of a file.
pub fn parse_module(sources: &SourceMap, file: FileId) -> Result<Module, Diagnostic> {
    parse_module_from(sources, file, 0)
}

/// Parses the module of this name from a file that holds several, one after another.
pub(crate) fn parse_sibling(
    sources: &SourceMap,
    file: FileId,
    name: &str,
) -> Option<Result<Module, Diagnostic>> {
    let (start, _) = tokens::headers(sources.file(file).text()).find(|(_, found)| *found == name)?;
    Some(parse_module_from(sources, file, start))
}

fn parse_module_from(sources: &SourceMap, file: FileId, offset: usize) -> Result<Module, Diagnostic> {
    let tokens = tokens::of_module(file, sources.file(file).text(), offset)?;
    halves::parse(&tokens).map_or_else(|| parse_tokens("", &tokens, "\n"), Ok)
}

/// The module that the tokens make with this text around them.
fn parse_tokens(before: &str, tokens: &[tokens::Token<'_>], after: &str) -> Result<Module, Diagnostic> {
    let layout = Layout::new(before, tokens, after)?;
    let tree = run_grammar(&layout)?;
    crate::with_stack(|| Lower::new(&layout, &tree).root_module())
}

/// Parses a file that holds one expression.
pub fn parse_expression(sources: &SourceMap, file: FileId) -> Result<Expr, Diagnostic> {
    let tokens = tokens::of_expression(file, sources.file(file).text())?;
    if tokens.is_empty() {
        return Err(Diagnostic::error("expected an expression", Span::new(file, 0..0)));
    }
    let layout = Layout::new("---- MODULE M ----\nE == (", &tokens, "\n)\n====\n")?;
    if let Some(unbalanced) = explain::first_unmatched_bracket(&tokens) {
        return Err(explain::unexpected(&tokens, unbalanced));
    }
    let tree = run_grammar(&layout)?;
    crate::with_stack(|| Lower::new(&layout, &tree).root_expression())
}

/// Whether a word cannot be used as a name.
pub fn is_keyword(word: &str) -> bool {
    const KEYWORDS: &str = "ACTION ASSUME ASSUMPTION AXIOM BY CASE CHOOSE CONSTANT CONSTANTS COROLLARY DEF DEFINE \
        DEFS DOMAIN ELSE ENABLED EXCEPT EXTENDS HAVE HIDE IF IN INSTANCE LAMBDA LEMMA LET LOCAL MODULE NEW OBVIOUS \
        OMITTED ONLY OTHER PICK PROOF PROPOSITION PROVE QED RECURSIVE STATE SUBSET SUFFICES TAKE TEMPORAL THEN \
        THEOREM UNCHANGED UNION USE VARIABLE VARIABLES WITH WITNESS";
    word.bytes().all(|byte| byte.is_ascii_uppercase()) && KEYWORDS.split(' ').any(|keyword| keyword == word)
}

pub(crate) fn too_deep(what: &str, limit: usize, span: Span) -> Diagnostic {
    Diagnostic::unsupported(format!("{what} nest more deeply than the limit of {limit}"), span)
        .with_help("move an inner part into a definition of its own")
}

fn new_parser() -> Parser {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_tlaplus::LANGUAGE.into()).expect("the grammar fits this tree-sitter");
    parser
}

fn run_grammar(layout: &Layout) -> Result<Tree, Diagnostic> {
    match parse_until_error(&mut new_parser(), &layout.text) {
        Some(tree) if !tree.root_node().has_error() => Ok(tree),
        _ => Err(explain::unexpected(layout.tokens, layout.token_from(first_error_offset(&layout.text)))),
    }
}

/// Recovery can take long, and its guesses would only bury the first error.
fn parse_until_error(parser: &mut Parser, text: &str) -> Option<Tree> {
    let mut stop_at_error = |state: &ParseState| {
        if state.has_error() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut stop_at_error);
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options))
}

/// How far the grammar reads before no parse is left. An error node can start many lines before that point,
/// so this parses again and follows the parser's log, which reports each position and each recovery.
fn first_error_offset(text: &str) -> usize {
    let furthest = std::rc::Rc::new(std::cell::Cell::new((0, 0)));
    let (reached, mut recovering) = (furthest.clone(), false);
    let mut parser = new_parser();
    parser.set_logger(Some(Box::new(move |kind, message| {
        recovering |= kind == LogType::Parse && message.starts_with("resume");
        if !recovering && let Some(point) = logged_point(message) {
            reached.set(reached.get().max(point));
        }
    })));
    parse_until_error(&mut parser, text);
    let (row, column) = furthest.get();
    text.split_inclusive('\n').take(row).map(str::len).sum::<usize>() + column
}

fn logged_point(message: &str) -> Option<(usize, usize)> {
    let (row, column) = message.strip_prefix("process")?.split_once("row:")?.1.split_once(", col:")?;
    Some((row.parse().ok()?, column.parse().ok()?))
}
