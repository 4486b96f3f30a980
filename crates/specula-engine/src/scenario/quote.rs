//! Pieces of the reference model as text that means the same in a module that extends it.

use rustc_hash::{FxHashMap, FxHashSet};
use specula_tla::tree::{Expr, ExprKind, LocalId};
use specula_tla::{SourceMap, Span, Spec, parse_expression, syntax};

use crate::{Error, Result};

/// The names that a new one must differ from.
#[derive(Clone)]
pub(super) struct Names(FxHashSet<String>);

impl Names {
    fn of(spec: &Spec) -> Names {
        let (defs, locals) =
            (spec.defs.iter().map(|def| &def.name), spec.locals.iter().map(|local| &local.name));
        let variables = spec.variables.iter().map(|variable| &variable.name);
        Names(defs.chain(locals).chain(variables).map(|name| name.to_string()).collect())
    }

    pub(super) fn fresh(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while specula_tla::is_keyword(&name) || !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }

    /// Bulleted lists go by columns, so a name in quoted text must keep its width.
    fn fresh_like(&mut self, name: &str) -> String {
        let stem: String = name.chars().take(name.chars().count().saturating_sub(1)).collect();
        let mut candidates = ('a'..='z').chain('A'..='Z').map(|last| format!("{stem}{last}"));
        let is_free = |new: &String| !specula_tla::is_keyword(new) && self.0.insert(new.clone());
        candidates.find(is_free).unwrap_or_else(|| name.to_owned())
    }
}

pub(super) struct Quoter<'s> {
    spec: &'s Spec,
    pub(super) names: Names,
    /// A bound name may be that of a later definition, which an extending module sees.
    renamed: FxHashMap<&'s str, String>,
    /// Each starts with a name that is renamed.
    mentions: Vec<(Span, &'s str)>,
}

impl<'s> Quoter<'s> {
    pub(super) fn new(spec: &'s Spec) -> Quoter<'s> {
        let nested = spec.defs.iter().filter(|def| def.nested).map(|def| (def.span, &*def.name));
        let mut mentions: Vec<_> =
            spec.locals.iter().map(|local| (local.span, &*local.name)).chain(nested).collect();
        let mut pending: Vec<&Expr> = spec.defs.iter().filter_map(|def| def.expr()).collect();
        while let Some(expr) = pending.pop() {
            match expr.kind {
                ExprKind::Local(local) | ExprKind::CallLocal(local, _) => {
                    mentions.push((expr.span, &spec[local].name))
                }
                ExprKind::Call(def, _) if spec[def].nested => mentions.push((expr.span, &spec[def].name)),
                _ => {}
            }
            expr.for_each_child(|child| pending.push(child));
        }
        mentions.retain(|(_, name)| {
            spec.lookup(name).is_some() || spec.variables.iter().any(|variable| &*variable.name == *name)
        });
        let (mut names, mut renamed) = (Names::of(spec), FxHashMap::default());
        for (_, name) in &mentions {
            renamed.entry(*name).or_insert_with(|| names.fresh_like(name));
        }
        Quoter { spec, names, renamed, mentions }
    }

    pub(super) fn local(&self, local: LocalId) -> String {
        let name = &*self.spec[local].name;
        self.renamed.get(name).map_or(name, String::as_str).to_owned()
    }

    pub(super) fn syntax(&self, span: Span) -> Result<syntax::Expr> {
        let mut text = self.spec.sources.text(span).to_owned();
        for (mention, name) in self.mentions.iter().filter(|(mention, _)| span.contains(*mention)) {
            let start = (mention.start - span.start) as usize;
            if let Some(at) = self.spec.sources.text(*mention).find(name).filter(|_| name.is_ascii()) {
                text.replace_range(start + at..start + at + name.len(), &self.renamed[name]);
            }
        }
        let indent = " ".repeat(self.spec.sources.start(span).column as usize - 1);
        parsed(&(indent + &text)).map_err(|error| error.at(span))
    }

    /// No line of it starts left of its first character.
    pub(super) fn text(&self, expr: &Expr) -> Result<String> {
        Ok(self.syntax(expr.span)?.to_string())
    }
}

pub(super) fn parsed(text: &str) -> Result<syntax::Expr> {
    let mut sources = SourceMap::default();
    let file = sources.add("<scenario>", text);
    parse_expression(&sources, file)
        .map_err(|error| Error::unsupported(format!("a scenario cannot quote this: {}", error.message)))
}

/// `head`, and then `body` with its lines under one another.
pub(super) fn hanging(head: &str, body: &str) -> String {
    let width = head.rsplit('\n').next().unwrap_or(head).chars().count();
    format!("{head}{}", body.replace('\n', &format!("\n{}", " ".repeat(width))))
}

pub(super) fn bullets(bullet: &str, items: &[String]) -> String {
    match items {
        [only] => only.clone(),
        _ => items.iter().map(|item| hanging(&format!("{bullet} "), item)).collect::<Vec<_>>().join("\n"),
    }
}

pub(super) fn applied(operator: &str, arguments: &[String]) -> String {
    let separators = std::iter::once("(").chain(std::iter::repeat(", "));
    let open = arguments
        .iter()
        .zip(separators)
        .fold(operator.to_owned(), |text, (argument, separator)| hanging(&(text + separator), argument));
    if arguments.is_empty() { open } else { open + ")" }
}
