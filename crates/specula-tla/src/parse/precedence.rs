//! Groups a run of operators and operands by the precedence ranges of TLA+.
//!
//! The grammar gives each operator a single precedence, so it accepts `a /\ b \/ c` and may group wrongly.

use crate::operators::{Fixity, Operator};
use crate::syntax::{Expr, ExprKind, Junction, Word};
use crate::{Diagnostic, MAX_NESTING, Span};

/// An expression, with an upper bound on the height of its tree.
pub(super) struct Operand {
    pub expr: Expr,
    pub height: usize,
    /// Made by this run, and so not in parentheses.
    chained: bool,
}

impl Operand {
    pub(super) fn new(expr: Expr, height: usize) -> Result<Operand, Diagnostic> {
        if height > MAX_NESTING {
            return Err(super::too_deep("expressions", MAX_NESTING, expr.span));
        }
        Ok(Operand { expr, height, chained: false })
    }
}

/// Takes the parts of a run from left to right. The grammar has checked that they alternate properly.
#[derive(Default)]
pub(super) struct Run {
    operands: Vec<Operand>,
    pending: Vec<(&'static Operator, Word)>,
}

impl Run {
    pub(super) fn operand(&mut self, operand: Operand) {
        self.operands.push(operand);
    }

    pub(super) fn operator(&mut self, operator: &'static Operator, word: Word) -> Result<(), Diagnostic> {
        while operator.fixity != Fixity::Prefix
            && let Some((left, left_word)) = self.pending.last()
            && !operator.binds_tighter_than(left)
        {
            if !left.binds_tighter_than(operator) && !associates(left, operator) {
                return Err(conflict(left_word, &word));
            }
            self.reduce()?;
        }
        self.pending.push((operator, word));
        if operator.fixity == Fixity::Postfix { self.reduce() } else { Ok(()) }
    }

    /// Applies `[x]` or `.a`, which bind most tightly, to the last operand.
    pub(super) fn suffix(
        &mut self,
        end: Span,
        height: usize,
        build: impl FnOnce(Box<Expr>) -> ExprKind,
    ) -> Result<(), Diagnostic> {
        let last = self.pop();
        let span = last.expr.span.to(end);
        let height = height.max(last.height) + 1;
        self.operands.push(Operand::new(Expr { kind: build(Box::new(last.expr)), span }, height)?);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Operand, Diagnostic> {
        while !self.pending.is_empty() {
            self.reduce()?;
        }
        Ok(self.pop())
    }

    fn pop(&mut self) -> Operand {
        self.operands.pop().expect("the grammar gives each operator its operands")
    }

    fn reduce(&mut self) -> Result<(), Diagnostic> {
        let Some((operator, word)) = self.pending.pop() else { return Ok(()) };
        let last = self.pop();
        let (kind, span, height) = if operator.arity() == 1 {
            let span = word.span.to(last.expr.span);
            (ExprKind::Call(word, vec![last.expr]), span, last.height + 1)
        } else {
            let first = self.pop();
            let span = first.expr.span.to(last.expr.span);
            let (kind, height) = infix(word, first, last);
            (kind, span, height)
        };
        self.operands.push(Operand { chained: true, ..Operand::new(Expr { kind, span }, height)? });
        Ok(())
    }
}

fn associates(left: &Operator, right: &Operator) -> bool {
    left.fixity == Fixity::InfixLeft && left == right
}

/// `/\`, `\/` and `\X` make one node of a whole chain.
fn infix(word: Word, mut first: Operand, last: Operand) -> (ExprKind, usize) {
    let junction =
        [Junction::And, Junction::Or].into_iter().find(|junction| junction.symbol() == &*word.name);
    let is_product = &*word.name == "\\X";
    let chain = match &mut first.expr.kind {
        ExprKind::Junction { junction: existing, items, .. } if Some(*existing) == junction => Some(items),
        ExprKind::Product(items) if is_product => Some(items),
        _ => None,
    };
    if let Some(items) = chain.filter(|_| first.chained) {
        items.push(last.expr);
        return (first.expr.kind, first.height.max(last.height + 1));
    }
    let items = vec![first.expr, last.expr];
    let kind = match junction {
        Some(junction) => ExprKind::Junction { junction, bulleted: false, items },
        None if is_product => ExprKind::Product(items),
        None => ExprKind::Call(word, items),
    };
    (kind, first.height.max(last.height) + 1)
}

fn conflict(left: &Word, right: &Word) -> Diagnostic {
    let shown = |word: &Word| if &*word.name == "-." { "-".to_owned() } else { word.name.to_string() };
    let message = match left == right {
        true => format!("`{}` cannot be chained without parentheses", shown(left)),
        false => format!("`{}` and `{}` cannot be mixed without parentheses", shown(left), shown(right)),
    };
    let bullets = [left, right].iter().all(|word| matches!(&*word.name, "/\\" | "\\/"));
    Diagnostic::error(message, right.span).with_label(left.span, "neither binds more tightly").with_help(
        match bullets {
            true => "add parentheses; or, if this is a bulleted list, put its bullets in the same column",
            false => "add parentheses to say which applies first",
        },
    )
}
