//! The rules for Rust: the logic stays as it was, and what is added cannot put the code into a state of its own making.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use specula_check::report::{Location, Problem};
use specula_source::signature::words;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};

use super::purity::{Changes, READS};
use super::strip::{Addition, Kind, Stripped, Token, group, is, joined, starts};

const ONLY_MARKS: &str = "put the code back as it was, and fix no bug. You may add only: `#[specula::..]` and \
    `#[specula(..)]` attributes; `specula::step!` and `specula::choose!` around an expression that is there already \
    (no new braces); `#[specula::invariant]` functions; `extern crate specula;`; and drivers in a new file of \
    `tests/` or in a `#[cfg(test)] mod specula_drivers { .. }`. Write `specula::` in full, with no `use`. A new \
    setter, getter, constructor, derive or `pub` is a change: reach a state through the calls that exist, and read \
    private fields in an invariant or a `view(..)`";
const BY_CALLS: &str = "a state counts only if callers can bring it about: build the object with its own \
    constructor, and get there by calls, picks and faults in the driver. If that cannot be done, it is no bug";
const BY_RUNNING: &str = "traces and results come only from running the code under `check`; use the public API of \
    the crate and of `specula`, and keep mocks in memory";

/// What the package's shipped code had before the run.
#[derive(Default)]
pub(super) struct Original {
    words: BTreeSet<String>,
    private_fields: BTreeSet<String>,
    public_fields: BTreeSet<String>,
    /// Those with a private field.
    closed_types: BTreeSet<String>,
    /// Of types that have others for their callers.
    private_methods: BTreeSet<String>,
    public_methods: BTreeSet<String>,
    mutators: BTreeSet<String>,
    methods: Vec<syn::ImplItemFn>,
}

impl Visit<'_> for Original {
    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        for field in &item.fields {
            let name = field.ident.as_ref().map(ToString::to_string);
            if matches!(field.vis, syn::Visibility::Public(_)) {
                self.public_fields.extend(name);
            } else {
                self.private_fields.extend(name);
                self.closed_types.insert(item.ident.to_string());
            }
        }
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        let functions = block
            .items
            .iter()
            .filter_map(|item| if let syn::ImplItem::Fn(it) = item { Some(it) } else { None });
        let (private, public): (Vec<_>, Vec<_>) =
            functions.partition(|it| block.trait_.is_none() && matches!(it.vis, syn::Visibility::Inherited));
        self.private_methods
            .extend(private.iter().filter(|_| !public.is_empty()).map(|it| it.sig.ident.to_string()));
        self.public_methods.extend(public.iter().map(|it| it.sig.ident.to_string()));
        visit::visit_item_impl(self, block);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        self.methods.extend(function.sig.receiver().map(|_| function.clone()));
        visit::visit_impl_item_fn(self, function);
    }
}

impl Original {
    pub(super) fn of(sources: impl Iterator<Item = String>) -> Original {
        let mut original = Original::default();
        for tokens in sources.filter_map(|text| lex(&text).ok()) {
            original
                .words
                .extend(Stripped::of(tokens.clone(), "").tokens.into_iter().map(|token| token.text));
            let file = specula_source::legacy::parse(tokens);
            file.iter().for_each(|file| original.visit_file(file));
        }
        while let Some(at) = original.methods.iter().position(|method| {
            let mut changes = Changes::new(&original.mutators);
            changes.visit_block(&method.block);
            changes.first.is_some()
        }) {
            let method = original.methods.swap_remove(at);
            original.mutators.insert(method.sig.ident.to_string());
        }
        // Where only some methods of a name change something, the name says nothing.
        original
            .methods
            .iter()
            .for_each(|method| _ = original.mutators.remove(&method.sig.ident.to_string()));
        original
    }
}

fn lex(text: &str) -> syn::Result<TokenStream> {
    specula_source::file::tokens(&text.replace("\r\n", "\n"))
}

pub(super) struct SourceGuard<'g> {
    pub(super) original: &'g Original,
    /// As reports name it.
    pub(super) file: &'g str,
    pub(super) is_in_crate: bool,
}

impl SourceGuard<'_> {
    fn refuse(&self, code: &str, line: usize, message: String, help: &str) -> Problem {
        Problem::error(code, message)
            .at(Location { file: self.file.to_owned(), line, range: None })
            .help(help)
    }

    fn illegal(&self, span: Span, message: String) -> Problem {
        self.refuse("illegal-state", span.start().line, message, BY_CALLS)
    }

    fn tokens(&self, text: &str) -> Result<TokenStream, Problem> {
        lex(text).map_err(|error| {
            let message = format!("{} cannot be read as Rust: {error}", self.file);
            self.refuse(
                "syntax",
                error.span().start().line.max(1),
                message,
                "look for a bracket, string or comment that is not closed",
            )
        })
    }

    /// A file of the user's.
    pub(super) fn annotated(&self, before: &str, after: &str) -> Result<(), Problem> {
        let old = Stripped::of(self.tokens(before)?, "");
        let new = Stripped::of(self.tokens(after)?, &old.text());
        let same = old.tokens.iter().zip(&new.tokens).take_while(|(old, new)| old.text == new.text).count();
        if same < old.tokens.len().max(new.tokens.len()) {
            let shown = |tokens: &[Token]| match &tokens[same..tokens.len().min(same + 12)] {
                [] => "the end of the file".to_owned(),
                near => format!("`{}..`", joined(near).replace("\u{200d} ", "")),
            };
            let line = new.tokens.get(same).or(new.tokens.last()).map_or(1, |token| token.line);
            let message = format!("with its annotations taken out, {} is not what it was", self.file);
            return Err((self.refuse("changed-logic", line, message, ONLY_MARKS))
                .note(format!("it was {}", shown(&old.tokens)))
                .note(format!("it is now {}", shown(&new.tokens))));
        }
        let known: BTreeSet<_> = old.additions.iter().map(|it| it.tokens.to_string()).collect();
        let mut fresh = new.additions.iter().filter(|it| !known.contains(&it.tokens.to_string()));
        fresh.try_for_each(|addition| self.addition(addition))
    }

    /// A file of drivers or tests, all of which is the agent's.
    pub(super) fn harness(&self, text: &str) -> Result<(), Problem> {
        self.addition(&Addition { kind: Kind::Harness, tokens: self.tokens(text)? })
    }

    fn addition(&self, Addition { kind, tokens }: &Addition) -> Result<(), Problem> {
        if *kind != Kind::Choice {
            self.escapes(tokens.clone(), false)?;
        }
        match kind {
            Kind::Options => self.only_looks(tokens.clone()),
            Kind::Invariant => self.invariant(tokens.clone()),
            Kind::Harness if self.is_in_crate => self.keeps_out(tokens.clone()),
            Kind::Harness => Ok(()),
            Kind::Choice => self.choice(tokens),
        }
    }

    /// The ways around the compiler's privacy, and around the recorder.
    fn escapes(&self, tokens: TokenStream, is_in_std: bool) -> Result<(), Problem> {
        let trees: Vec<_> = tokens.into_iter().collect();
        for (at, tree) in trees.iter().enumerate() {
            let follows_std = at >= 3 && starts(&trees[at - 3..], &["std", ":", ":"]);
            let text = match tree {
                TokenTree::Group(inner) => {
                    self.escapes(inner.stream(), follows_std)?;
                    let first = inner.stream().into_iter().next();
                    let is_attribute = at > 0 && is(trees.get(at - 1), "#");
                    let has_path =
                        is(first.as_ref(), "cfg_attr") && words(inner).contains(&"path".to_owned());
                    if is_attribute && (is(first.as_ref(), "path") || has_path) { "#[path]" } else { "" }
                        .to_owned()
                }
                _ => tree.to_string(),
            };
            let is_include = text.starts_with("include") && is(trees.get(at + 1), "!");
            if is_include || ["unsafe", "transmute", "no_mangle", "export_name", "#[path]"].contains(&&*text)
            {
                return Err(
                    self.illegal(tree.span(), format!("`{text}` can build a state that no caller can"))
                );
            }
            let is_outside = ((follows_std || is_in_std) && ["fs", "process", "env"].contains(&&*text))
                || ["TcpStream", "TcpListener", "UdpSocket"].contains(&&*text);
            if is_outside || text == "__private" || text.starts_with("__specula") || text.contains("SPECULA_")
            {
                let message =
                    format!("`{text}` reaches past the code under test, to files, traces or the recorder");
                return Err(self.refuse("edited-trace", tree.span().start().line, message, BY_RUNNING));
            }
        }
        Ok(())
    }

    fn unchanged(&self, look: impl FnOnce(&mut Changes<'_>)) -> Result<(), Problem> {
        let mut changes = Changes::new(&self.original.mutators);
        look(&mut changes);
        changes.first.map_or(Ok(()), |span| {
            let code = span.source_text().unwrap_or_default();
            let problem =
                self.illegal(span, format!("an invariant or a view may only read, and `{code}` can write"));
            Err(problem.note("to work on a copy, `collect` or `clone` it into a local first"))
        })
    }

    fn only_looks(&self, arguments: TokenStream) -> Result<(), Problem> {
        let expressions = Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated.parse2(arguments);
        self.unchanged(|changes| expressions.iter().flatten().for_each(|it| changes.visit_expr(it)))
    }

    fn invariant(&self, tokens: TokenStream) -> Result<(), Problem> {
        // What does not parse is left to the compiler.
        let Ok(function) = syn::parse2::<syn::ImplItemFn>(tokens) else { return Ok(()) };
        let name = &function.sig.ident;
        if self.original.words.contains(&name.to_string()) {
            let message =
                format!("the code already uses the name `{name}`, so a new method could change a call");
            return Err(self.refuse(
                "changed-logic",
                name.span().start().line,
                message,
                "give the invariant another name",
            ));
        }
        self.unchanged(|changes| changes.visit_block(&function.block))
    }

    /// Inside the crate the compiler would let a driver at private fields.
    fn keeps_out(&self, tokens: TokenStream) -> Result<(), Problem> {
        let trees: Vec<_> = tokens.into_iter().collect();
        let before =
            |at: usize, back: usize, text| is(at.checked_sub(back).and_then(|at| trees.get(at)), text);
        for (at, tree) in trees.iter().enumerate() {
            match tree {
                TokenTree::Group(inner) => {
                    let looks =
                        ["invariant", "at_quiescence", "view", "when"].iter().any(|it| before(at, 1, it));
                    match looks && before(at, 2, ".") {
                        true => self.only_looks(inner.stream())?,
                        false => self.keeps_out(inner.stream())?,
                    }
                }
                TokenTree::Ident(word) => {
                    let (name, next) = (word.to_string(), trees.get(at + 1));
                    let is_call = group(next, Delimiter::Parenthesis).is_some() || is(next, ":");
                    let is_field = before(at, 1, ".") && !before(at, 2, ".") && !is_call;
                    let Original { private_fields, public_fields, closed_types, .. } = self.original;
                    if is_field && private_fields.contains(&name) && !public_fields.contains(&name) {
                        let problem =
                            self.illegal(word.span(), format!("a driver uses the private field `{name}`"));
                        return Err(
                            problem.note("only `invariant`, `at_quiescence`, `view` and `when` may read one")
                        );
                    }
                    let Original { private_methods, public_methods, mutators, .. } = self.original;
                    let is_inner = private_methods.contains(&name) && !public_methods.contains(&name);
                    if is_inner
                        && mutators.contains(&name)
                        && (before(at, 1, ".") || before(at, 1, ":"))
                        && !is_field
                    {
                        let message =
                            format!("a driver calls `{name}`, which is private and changes the state");
                        return Err(self.illegal(word.span(), message));
                    }
                    let is_result = before(at, 1, ">") && before(at, 2, "-");
                    if closed_types.contains(&name) && group(next, Delimiter::Brace).is_some() && !is_result {
                        let message =
                            format!("a driver builds, opens or extends `{name}`, whose fields are private");
                        return Err(self.illegal(word.span(), message));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The driver may answer for the environment, and not for the code's own state.
    fn choice(&self, tokens: &TokenStream) -> Result<(), Problem> {
        let flat = Stripped::of(tokens.clone(), "").tokens;
        let is_word =
            |token: &Token| token.text.starts_with(|first: char| first.is_alphabetic() || first == '_');
        let mut called = flat.windows(2).filter(|pair| is_word(&pair[0]) && pair[1].text == "(");
        if called.any(|pair| !READS.split(' ').any(|name| name == pair[0].text)) {
            return Ok(());
        }
        let message =
            "`choose!` lets the driver decide something that follows from the code's own state".to_owned();
        let help =
            "put `choose!` only around a call whose answer comes from outside: a clock, a socket, a callback";
        Err(self.refuse("illegal-state", flat.first().map_or(1, |token| token.line), message, help))
    }
}
