//! Names and operators, applied to their arguments.

use super::{Named, Resolver, Symbol, Visibility};
use crate::syntax::{self, Selector, Word};
use crate::tree::{BinaryOp, Body, DefId, DefKind, Expr, ExprKind, Level, LocalId, Rebinds, UnaryOp};
use crate::{Diagnostic, Span};

#[derive(Clone, Copy)]
enum Builtin {
    Bool(bool),
    BooleanSet,
    StringSet,
    Unary(UnaryOp),
    Binary(BinaryOp),
    Enabled,
    Compose,
    And,
    Or,
    Product,
}

fn builtin(name: &str) -> Option<Builtin> {
    use Builtin::{Binary, Unary};
    Some(match name {
        "TRUE" => Builtin::Bool(true),
        "FALSE" => Builtin::Bool(false),
        "BOOLEAN" => Builtin::BooleanSet,
        "STRING" => Builtin::StringSet,
        "ENABLED" => Builtin::Enabled,
        "\\cdot" => Builtin::Compose,
        "/\\" => Builtin::And,
        "\\/" => Builtin::Or,
        "\\X" => Builtin::Product,
        "~" => Unary(UnaryOp::Not),
        "SUBSET" => Unary(UnaryOp::PowerSet),
        "UNION" => Unary(UnaryOp::BigUnion),
        "DOMAIN" => Unary(UnaryOp::Domain),
        "'" => Unary(UnaryOp::Prime),
        "UNCHANGED" => Unary(UnaryOp::Unchanged),
        "[]" => Unary(UnaryOp::Always),
        "<>" => Unary(UnaryOp::Eventually),
        "=>" => Binary(BinaryOp::Implies),
        "<=>" => Binary(BinaryOp::Equivalent),
        "=" => Binary(BinaryOp::Equal),
        "#" => Binary(BinaryOp::NotEqual),
        "\\in" => Binary(BinaryOp::In),
        "\\notin" => Binary(BinaryOp::NotIn),
        "\\subseteq" => Binary(BinaryOp::SubsetEq),
        "\\cup" => Binary(BinaryOp::Union),
        "\\cap" => Binary(BinaryOp::Intersection),
        "\\" => Binary(BinaryOp::Difference),
        "~>" => Binary(BinaryOp::LeadsTo),
        "-+->" => Binary(BinaryOp::WhilePlus),
        _ => return None,
    })
}

pub(super) fn is_builtin(name: &str) -> bool {
    builtin(name).is_some()
}

pub(super) fn count(number: usize, noun: &str) -> String {
    match number {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{number} {noun}s"),
    }
}

enum Target {
    Builtin(Builtin),
    Symbol(Symbol),
    /// A definition made for this one call, with the `LET` definitions that must surround the call.
    Selected(DefId, Vec<DefId>),
}

/// Something that still needs its last arguments.
pub(super) struct Callee {
    target: Target,
    given: Vec<Expr>,
    /// The arity of each missing argument.
    wanted: Vec<usize>,
    declared: Option<Span>,
}

impl Callee {
    pub(super) fn selected(def: DefId, lets: Vec<DefId>, given: Vec<Expr>, wanted: Vec<usize>) -> Callee {
        Callee { target: Target::Selected(def, lets), given, wanted, declared: None }
    }
}

pub(super) fn node(kind: ExprKind, span: Span) -> Expr {
    Expr { kind, span, level: Level::Constant }
}

/// Stands in for what an error left unresolved.
pub(super) const UNRESOLVED: ExprKind = ExprKind::Bool(false);

impl Resolver<'_> {
    /// The arity of each argument that the text gives to a symbol.
    pub(super) fn arities(&self, symbol: &Symbol) -> Vec<usize> {
        match symbol {
            Symbol::Var(_) => Vec::new(),
            Symbol::Local(local) => vec![0; self.spec[*local].arity],
            Symbol::Def { def, leading } => {
                self.spec[*def].params[*leading..].iter().map(|&param| self.spec[param].arity).collect()
            }
            Symbol::Instance { params, .. } => params.to_vec(),
        }
    }

    pub(super) fn rebinds(&self) -> Rebinds {
        let defs = self.scope().variables.iter().filter_map(|variable| match variable {
            Symbol::Def { def, .. } => Some(*def),
            _ => None,
        });
        defs.collect()
    }

    /// Resolves a [`syntax::ExprKind::Call`] or [`syntax::ExprKind::Path`].
    pub(super) fn call(&mut self, expr: &syntax::Expr) -> ExprKind {
        let Some((callee, name, arguments)) = self.callee(expr) else { return UNRESOLVED };
        match self.arguments(name, &callee.wanted, callee.declared, arguments) {
            Some(arguments) => self.apply(callee, arguments, expr.span),
            None => UNRESOLVED,
        }
    }

    pub(super) fn arguments(
        &mut self,
        name: &Word,
        wanted: &[usize],
        declared: Option<Span>,
        given: &[syntax::Expr],
    ) -> Option<Vec<Expr>> {
        if wanted.len() == given.len() {
            return Some(
                given.iter().zip(wanted).map(|(argument, &arity)| self.argument(argument, arity)).collect(),
            );
        }
        let message = format!(
            "`{}` takes {}, but is given {}",
            name.name,
            count(wanted.len(), "argument"),
            given.len()
        );
        let mut error = Diagnostic::error(message, name.span);
        if let Some(declared) = declared {
            error = error.with_label(declared, "defined here");
        }
        if wanted.is_empty() {
            error = error
                .with_help(format!("if it is a function, apply it with square brackets: `{}[…]`", name.name));
        }
        self.error(error);
        None
    }

    /// An argument for a parameter of the given arity.
    pub(super) fn argument(&mut self, expr: &syntax::Expr, arity: usize) -> Expr {
        if arity == 0 {
            return self.expr(expr);
        }
        let kind = match &expr.kind {
            syntax::ExprKind::Lambda(names, body) if names.len() == arity => Some(self.scoped(|this| {
                let params = names.iter().map(|name| this.bind_local(name, 0)).collect();
                ExprKind::Lambda(params, Box::new(this.expr(body)))
            })),
            syntax::ExprKind::Call(..) | syntax::ExprKind::Path(_) => match self.callee(expr) {
                Some((callee, _, [])) if callee.wanted == vec![0; arity] => {
                    Some(self.as_lambda(callee, expr.span))
                }
                Some(_) => None,
                None => Some(UNRESOLVED),
            },
            _ => None,
        };
        let kind = kind.unwrap_or_else(|| {
            let message = format!("expected an operator that takes {}", count(arity, "argument"));
            self.error(
                Diagnostic::error(message, expr.span)
                    .with_help("give an operator's name alone, or a `LAMBDA`"),
            );
            UNRESOLVED
        });
        node(kind, expr.span)
    }

    fn as_lambda(&mut self, callee: Callee, span: Span) -> ExprKind {
        let placeholder = Word { name: "_".into(), span };
        let params: Vec<_> = callee.wanted.iter().map(|_| self.new_local(&placeholder, 0)).collect();
        let arguments = params.iter().map(|&param| node(ExprKind::Local(param), span)).collect();
        ExprKind::Lambda(params, Box::new(node(self.apply(callee, arguments, span), span)))
    }

    /// What is called, its last name, and the arguments written after that name.
    fn callee<'e>(&mut self, expr: &'e syntax::Expr) -> Option<(Callee, &'e Word, &'e [syntax::Expr])> {
        let (word, arguments, rest) = match &expr.kind {
            syntax::ExprKind::Call(word, arguments) => (word, &arguments[..], &[][..]),
            syntax::ExprKind::Path(selectors) => match selectors.split_first()? {
                (Selector::Name(word, arguments), rest) => (word, &arguments[..], rest),
                _ => return None,
            },
            _ => return None,
        };
        if let Some(builtin) = builtin(&word.name).filter(|_| rest.is_empty()) {
            let arity = crate::operators::find(&word.name).map_or(0, |operator| operator.arity());
            let callee = Callee {
                target: Target::Builtin(builtin),
                given: Vec::new(),
                wanted: vec![0; arity],
                declared: None,
            };
            return Some((callee, word, arguments));
        }
        let Some(named) = self.find(&word.name).cloned().or_else(|| self.find_built_in(word)) else {
            self.error(self.unknown_name(word));
            self.check_plain_arguments(arguments);
            return None;
        };
        if named.imported {
            self.spec.names.imported_calls.insert(expr.span);
        }
        let given = self.frame_arguments(&named.symbol, expr.span);
        self.follow(named, given, (word, arguments, rest), expr.span)
    }

    /// Finds further errors in the arguments of an unknown operator, leaving out those that may be operators.
    fn check_plain_arguments(&mut self, arguments: &[syntax::Expr]) {
        for argument in arguments {
            match &argument.kind {
                syntax::ExprKind::Lambda(..) | syntax::ExprKind::Path(_) => {}
                syntax::ExprKind::Call(word, inner)
                    if inner.is_empty() && (is_builtin(&word.name) || self.find(&word.name).is_some()) => {}
                _ => drop(self.expr(argument)),
            }
        }
    }

    /// Passes on the parameters of the enclosing instances.
    fn frame_arguments(&mut self, symbol: &Symbol, span: Span) -> Vec<Expr> {
        let (Symbol::Def { leading, .. } | Symbol::Instance { leading, .. }) = symbol else {
            return Vec::new();
        };
        let frame: Vec<LocalId> = self.place.frame.iter().take(*leading).copied().collect();
        let pass = |local: LocalId| match self.spec[local].arity {
            0 => node(ExprKind::Local(local), span),
            arity => {
                let target = Target::Symbol(Symbol::Local(local));
                node(
                    self.as_lambda(
                        Callee { target, given: Vec::new(), wanted: vec![0; arity], declared: None },
                        span,
                    ),
                    span,
                )
            }
        };
        frame.into_iter().map(pass).collect()
    }

    /// Goes through each `!` of a name.
    fn follow<'e>(
        &mut self,
        named: Named,
        mut given: Vec<Expr>,
        (word, arguments, rest): (&'e Word, &'e [syntax::Expr], &'e [Selector]),
        span: Span,
    ) -> Option<(Callee, &'e Word, &'e [syntax::Expr])> {
        let wanted = self.arities(&named.symbol);
        if let Symbol::Def { leading, .. } | Symbol::Instance { leading, .. } = named.symbol {
            given.truncate(leading);
        }
        match (&named.symbol, rest) {
            (Symbol::Instance { scope, .. }, [Selector::Name(inner, inner_arguments), rest @ ..]) => {
                given.extend(self.arguments(word, &wanted, Some(named.span), arguments)?);
                let named = self.member(*scope, inner)?;
                self.spec.names.qualified_calls.insert(span);
                crate::with_stack(|| self.follow(named, given, (inner, inner_arguments, rest), span))
            }
            (Symbol::Instance { .. }, _) => {
                let message =
                    format!("`{0}` is an instance; name one of its definitions, as in `{0}!Next`", word.name);
                self.error(Diagnostic::error(message, word.span));
                None
            }
            (symbol, []) => {
                let is_native = matches!(symbol, Symbol::Def { def, .. } if matches!(self.spec[*def].body, Body::Native { .. }));
                let declared = (!is_native).then_some(named.span);
                Some((
                    Callee { target: Target::Symbol(named.symbol), given, wanted, declared },
                    word,
                    arguments,
                ))
            }
            (symbol, _) => Some((self.select(symbol, given, word, arguments, rest, span)?, word, &[])),
        }
    }

    fn member(&mut self, scope: super::ScopeId, word: &Word) -> Option<Named> {
        let scope = &self.spec.names.scopes[scope.0];
        let error = Diagnostic::error(
            format!("the module `{}` has no definition `{}`", scope.module, word.name),
            word.span,
        );
        let error = match scope.names.get(&word.name) {
            Some(named) if named.visibility == Visibility::Public => {
                let mut named = named.clone();
                if let Symbol::Def { def, .. } = &mut named.symbol {
                    *def = self.spec.names.originals.get(def).copied().unwrap_or(*def);
                }
                return Some(named);
            }
            Some(named) if named.visibility == Visibility::Local => {
                error.with_label(named.span, "this one is local")
            }
            Some(named) => error.with_label(named.span, "this is a parameter, which the instance replaces"),
            None => error.with_similar(word, scope.names.keys().map(|name| &**name)),
        };
        self.error(error);
        None
    }

    fn apply(&mut self, callee: Callee, arguments: Vec<Expr>, span: Span) -> ExprKind {
        let mut all = callee.given;
        all.extend(arguments);
        match callee.target {
            Target::Builtin(builtin) => self.apply_builtin(builtin, all).unwrap_or(UNRESOLVED),
            Target::Symbol(Symbol::Var(variable)) => ExprKind::Var(variable),
            Target::Symbol(Symbol::Local(local)) if all.is_empty() => ExprKind::Local(local),
            Target::Symbol(Symbol::Local(local)) => ExprKind::CallLocal(local, all),
            Target::Symbol(Symbol::Def { def, .. }) => {
                let called = &mut self.spec.defs[def.index()];
                called.recursive |= called.kind == DefKind::Function && matches!(called.body, Body::Unset);
                ExprKind::Call(def, all)
            }
            Target::Symbol(Symbol::Instance { .. }) => UNRESOLVED,
            Target::Selected(def, lets) if lets.is_empty() => ExprKind::Call(def, all),
            Target::Selected(def, lets) => {
                ExprKind::Let(lets, Box::new(node(ExprKind::Call(def, all), span)))
            }
        }
    }

    fn apply_builtin(&self, builtin: Builtin, arguments: Vec<Expr>) -> Option<ExprKind> {
        let mut operands = arguments.into_iter();
        let mut next = || operands.next().map(Box::new);
        Some(match builtin {
            Builtin::Bool(value) => ExprKind::Bool(value),
            Builtin::BooleanSet => ExprKind::BooleanSet,
            Builtin::StringSet => ExprKind::StringSet,
            Builtin::Unary(op) => ExprKind::Unary(op, next()?),
            Builtin::Binary(op) => ExprKind::Binary(op, next()?, next()?),
            Builtin::Enabled => ExprKind::Enabled { action: next()?, rebinds: self.rebinds() },
            Builtin::Compose => {
                ExprKind::Compose { first: next()?, second: next()?, rebinds: self.rebinds() }
            }
            Builtin::And => ExprKind::And(operands.collect()),
            Builtin::Or => ExprKind::Or(operands.collect()),
            Builtin::Product => ExprKind::Product(operands.collect()),
        })
    }
}
