//! Names for parts of a definition: `Op!2`, `Op!label`, `Op!(x)`.
//!
//! The selected text becomes a definition of its own, with a parameter for each name bound around it.

use super::call::{Callee, count};
use super::{Place, Resolver, Symbol};
use crate::syntax::{self, Declaration, Definition, Expr, ExprKind, Selector, Word};
use crate::{Diagnostic, Span, tree};

struct Selection<'e> {
    expr: Expr,
    /// The `LET`s that were entered, outermost first.
    lets: Vec<Vec<Definition>>,
    params: Vec<Declaration>,
    /// For the first of `params`. Without the rest, the selection is an operator.
    arguments: Vec<&'e Expr>,
}

impl Resolver<'_> {
    pub(super) fn select(
        &mut self,
        symbol: &Symbol,
        mut given: Vec<tree::Expr>,
        word: &Word,
        arguments: &[Expr],
        selectors: &[Selector],
        span: Span,
    ) -> Option<Callee> {
        let origin = match symbol {
            Symbol::Def { def, .. } => self.spec.names.origins.get(def).map(|origin| (*def, origin.clone())),
            _ => None,
        };
        let Some((base, (operator, scope))) = origin else {
            let message =
                format!("`{}` is neither an instance nor an operator with parts to select", word.name);
            self.error(Diagnostic::error(message, word.span));
            return None;
        };
        let mut selection = Selection {
            expr: operator.body.clone(),
            lets: Vec::new(),
            params: Vec::new(),
            arguments: Vec::new(),
        };
        let followed = selection.pass(&operator.params, arguments);
        if let Err(why) =
            followed.and_then(|()| selectors.iter().try_for_each(|selector| selection.step(selector)))
        {
            self.error(Diagnostic::error(format!("this selects no part of `{}`: {why}", word.name), span));
            return None;
        }
        let mut wanted: Vec<_> = selection.params.iter().map(|param| param.arity).collect();
        for (argument, arity) in selection.arguments.iter().zip(wanted.drain(..selection.arguments.len())) {
            given.push(self.argument(argument, arity));
        }
        let name = Word { name: self.spec.sources.text(span).into(), span };
        let part = selection.into_operator(name);

        let in_let = self.spec[base].nested
            && scope == self.place.scope
            && !self.place.locals.is_empty()
            && self.is_let_name(base);
        let outer = std::mem::take(&mut self.let_defs);
        let def = if in_let {
            let may_shadow = std::mem::replace(&mut self.place.may_shadow, true);
            let def = self.anonymous(&part);
            self.place.may_shadow = may_shadow;
            def
        } else {
            self.at(Place { may_shadow: true, ..Place::module(scope) }, |this| this.anonymous(&part))
        };
        Some(Callee::selected(def, std::mem::replace(&mut self.let_defs, outer), given, wanted))
    }

    fn is_let_name(&self, wanted: tree::DefId) -> bool {
        self.place
            .locals
            .iter()
            .any(|(_, named)| matches!(named.symbol, Symbol::Def { def, .. } if def == wanted))
    }
}

impl<'e> Selection<'e> {
    fn into_operator(self, name: Word) -> syntax::Operator {
        let wrap = |body: Expr, definitions| Expr {
            span: body.span,
            kind: ExprKind::Let(definitions, Box::new(body)),
        };
        syntax::Operator { name, params: self.params, body: self.lets.into_iter().rfold(self.expr, wrap) }
    }

    fn pass(&mut self, params: &[Declaration], arguments: &'e [Expr]) -> Result<(), String> {
        let all_given = self.arguments.len() == self.params.len();
        if !arguments.is_empty() && (arguments.len() != params.len() || !all_given) {
            return Err(format!("expected {}, found {}", count(params.len(), "argument"), arguments.len()));
        }
        self.params.extend_from_slice(params);
        self.arguments.extend(arguments);
        Ok(())
    }

    fn pass_names(&mut self, names: &[Word], arguments: &'e [Expr]) -> Result<(), String> {
        let params: Vec<_> = names.iter().map(|name| Declaration { name: name.clone(), arity: 0 }).collect();
        self.pass(&params, arguments)
    }

    fn step(&mut self, selector: &'e Selector) -> Result<(), String> {
        if !matches!(selector, Selector::Name(..)) {
            while let ExprKind::Label(_, _, body) = &self.expr.kind {
                self.expr = (**body).clone();
            }
        }
        let current = self.expr.clone();
        self.expr = match selector {
            Selector::Body => current,
            Selector::Name(name, arguments) => self.named(&current, name, arguments)?,
            Selector::Operand(position) => self.operand(&current, Some(*position))?,
            Selector::Last => self.operand(&current, None)?,
            Selector::Unbound | Selector::Bind(_) => {
                let (names, body) = match current.kind {
                    ExprKind::Binder(_, bounds, body) => {
                        (bounds.into_iter().flat_map(|bound| bound.names).collect(), body)
                    }
                    ExprKind::Unbounded { names, body, .. } | ExprKind::Lambda(names, body) => (names, body),
                    _ => return Err("the expression binds no variable".to_owned()),
                };
                self.pass_names(&names, selector.arguments())?;
                *body
            }
        };
        Ok(())
    }

    fn named(&mut self, current: &Expr, name: &Word, arguments: &'e [Expr]) -> Result<Expr, String> {
        let mut unlabelled = current;
        while let ExprKind::Label(label, _, body) = &unlabelled.kind
            && label != name
        {
            unlabelled = body;
        }
        if let ExprKind::Let(definitions, _) = &unlabelled.kind {
            for definition in definitions {
                let (params, body) = match definition {
                    Definition::Operator(operator) if operator.name == *name => {
                        (&operator.params[..], operator.body.clone())
                    }
                    Definition::Function { name: function, .. } if function == name => {
                        (&[][..], Expr { kind: ExprKind::Call(name.clone(), Vec::new()), span: name.span })
                    }
                    _ => continue,
                };
                self.lets.push(definitions.clone());
                return self.pass(params, arguments).map(|()| body);
            }
        }
        let (params, body) =
            self.find_label(current, name).ok_or_else(|| format!("it has no label `{}`", name.name))?;
        self.pass_names(params, arguments).map(|()| body.clone())
    }

    /// Labels within other labels are out of reach.
    fn find_label<'x>(&mut self, expr: &'x Expr, wanted: &Word) -> Option<(&'x [Word], &'x Expr)> {
        let outer = self.lets.len();
        match &expr.kind {
            ExprKind::Label(name, params, body) => return (name == wanted).then_some((params, body)),
            ExprKind::Let(definitions, _) => self.lets.push(definitions.clone()),
            _ => {}
        }
        let found = expr
            .operands()
            .into_iter()
            .find_map(|operand| crate::with_stack(|| self.find_label(operand, wanted)));
        if found.is_none() {
            self.lets.truncate(outer);
        }
        found
    }

    /// The operand at a position counted from 1, or the last.
    fn operand(&mut self, current: &Expr, position: Option<usize>) -> Result<Expr, String> {
        if let ExprKind::Let(definitions, _) = &current.kind {
            self.lets.push(definitions.clone());
        }
        let mut operands = numbered_operands(current);
        match position.unwrap_or(operands.len()).checked_sub(1) {
            Some(index) if index < operands.len() => Ok(operands.swap_remove(index)),
            _ => Err(format!("the expression has {}", count(operands.len(), "operand"))),
        }
    }
}

/// The operands as TLA+ numbers them, which for a few forms is not as the tree holds them.
fn numbered_operands(expr: &Expr) -> Vec<Expr> {
    let made = |kind| Expr { kind, span: expr.span };
    let pair = |first: Expr, second: &Expr| made(ExprKind::Tuple(vec![first, second.clone()]));
    let string = |field: &Word| made(ExprKind::String(field.name.clone()));
    match &expr.kind {
        ExprKind::Junction { junction, bulleted: false, items } if items.len() > 2 => {
            let (first, last) = items.split_at(items.len() - 1);
            vec![
                made(ExprKind::Junction { junction: *junction, bulleted: false, items: first.to_vec() }),
                last[0].clone(),
            ]
        }
        ExprKind::Case(arms, other) => {
            let other = other.iter().map(|value| pair(made(ExprKind::Tuple(Vec::new())), value));
            arms.iter().map(|(guard, value)| pair(guard.clone(), value)).chain(other).collect()
        }
        ExprKind::Apply(function, arguments) if arguments.len() > 1 => {
            vec![(**function).clone(), made(ExprKind::Tuple(arguments.clone()))]
        }
        ExprKind::Field(record, field) => vec![(**record).clone(), string(field)],
        ExprKind::Binder(_, bounds, _) => bounds.iter().map(|bound| bound.set.clone()).collect(),
        ExprKind::Unbounded { .. } | ExprKind::Lambda(..) => Vec::new(),
        _ => expr.operands().into_iter().cloned().collect(),
    }
}
