//! Prints expressions, with only the parentheses that they need.

use std::fmt;

use super::{INDENT, Printer};
use crate::operators::{self, Fixity, Operator};
use crate::syntax::{Access, Binder, Bound, Definition, Expr, ExprKind, Selector, Subscripted, Update, Word};
use crate::tree::UnboundedOp;

/// How an expression behaves next to an operator.
enum Shape {
    Closed,
    Operator(&'static Operator),
    /// It takes in whatever follows, as `IF` and the quantifiers do.
    Open,
}

fn shape(expr: &Expr) -> Shape {
    let symbol = match &expr.kind {
        ExprKind::Call(word, arguments) if !arguments.is_empty() => &word.name,
        ExprKind::Junction { junction, bulleted: false, .. } => junction.symbol(),
        ExprKind::Product(_) => "\\X",
        ExprKind::Junction { .. }
        | ExprKind::If(_)
        | ExprKind::Case(..)
        | ExprKind::Let(..)
        | ExprKind::Label(..)
        | ExprKind::Lambda(..)
        | ExprKind::Unbounded { .. }
        | ExprKind::Binder(Binder::Forall | Binder::Exists | Binder::Choose, ..) => return Shape::Open,
        // `x'[i]` still has the precedence of its prime.
        ExprKind::Apply(inner, _) | ExprKind::Field(inner, _) => match shape(inner) {
            Shape::Operator(operator) if operator.fixity == Fixity::Postfix => operator.name(),
            _ => return Shape::Closed,
        },
        _ => return Shape::Closed,
    };
    operators::find(symbol).map_or(Shape::Closed, Shape::Operator)
}

fn is_symbol_alone(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Call(word, arguments) if arguments.is_empty() && operators::find(&word.name).is_some())
}

fn starts_with_membership(expr: &Expr) -> bool {
    match (shape(expr), expr.operands().first()) {
        (Shape::Operator(operator), Some(first)) => {
            operator.name() == "\\in" || starts_with_membership(first)
        }
        _ => false,
    }
}

fn quoted(text: &str) -> String {
    let escapes =
        [('\\', "\\\\"), ('"', "\\\""), ('\n', "\\n"), ('\t', "\\t"), ('\r', "\\r"), ('\u{c}', "\\f")];
    format!(
        "\"{}\"",
        escapes.iter().fold(text.to_owned(), |text, (plain, escape)| text.replace(*plain, escape))
    )
}

impl Printer {
    /// An expression that only a delimiter follows.
    pub(super) fn expr(&mut self, expr: &Expr) -> fmt::Result {
        self.placed(expr, true)
    }

    /// `last` says that nothing follows which an open expression would take in.
    fn placed(&mut self, expr: &Expr, last: bool) -> fmt::Result {
        if !last && matches!(shape(expr), Shape::Open) {
            return self.parenthesised(expr);
        }
        self.group(|this| this.bare(expr, last))
    }

    fn parenthesised(&mut self, expr: &Expr) -> fmt::Result {
        self.between("(", ")", |this| this.expr(expr))
    }

    fn between(
        &mut self,
        open: &str,
        close: &str,
        inner: impl FnOnce(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        self.put(open)?;
        inner(self)?;
        self.put(close)
    }

    fn all(&mut self, open: &str, items: &[Expr], close: &str) -> fmt::Result {
        // `F(+)` would hold the symbol `(+)`, and `F(*)` a comment.
        let pad = |item: Option<&Expr>| if item.is_some_and(is_symbol_alone) { " " } else { "" };
        let (open, close) =
            (format!("{open}{}", pad(items.first())), format!("{}{close}", pad(items.last())));
        self.between(&open, &close, |this| {
            let first_is_ambiguous =
                |item: &Expr| open == "{" && std::ptr::eq(item, &items[0]) && starts_with_membership(item);
            this.list(items, |this, item| {
                if first_is_ambiguous(item) { this.parenthesised(item) } else { this.expr(item) }
            })
        })
    }

    /// What follows `{` or `[` must not look like the bound `x \in S`.
    fn after_bracket(&mut self, expr: &Expr, last: bool) -> fmt::Result {
        if starts_with_membership(expr) { self.parenthesised(expr) } else { self.placed(expr, last) }
    }

    fn bare(&mut self, expr: &Expr, last: bool) -> fmt::Result {
        let column = self.column;
        match &expr.kind {
            ExprKind::Int(value) => self.put(&value.to_string()),
            ExprKind::Decimal(text) => self.put(text),
            ExprKind::String(text) => self.put(&quoted(text)),
            ExprKind::Old => self.put("@"),
            ExprKind::Junction { junction, bulleted: true, items } => self.bullets(junction.symbol(), items),
            ExprKind::Call(word, arguments) if matches!(shape(expr), Shape::Closed) => {
                self.call(&word.name, arguments)
            }
            ExprKind::Call(_, items) | ExprKind::Junction { items, .. } | ExprKind::Product(items) => {
                self.operation(expr, items, last)
            }
            ExprKind::Path(selectors) => self.path(selectors),
            ExprKind::Lambda(names, body) => self.quantified("LAMBDA ", |this| this.names(names), body),
            ExprKind::Label(name, params, body) => {
                self.put(&name.name)?;
                if !params.is_empty() {
                    self.between("(", ")", |this| this.names(params))?;
                }
                self.put(" :: ")?;
                self.expr(body)
            }
            ExprKind::Let(definitions, body) => self.let_in(definitions, body),
            ExprKind::If(parts) => {
                ["IF ", "THEN ", "ELSE "].iter().zip(parts.iter()).try_for_each(|(keyword, part)| {
                    if *keyword != "IF " {
                        self.gap(column)?;
                    }
                    self.put(keyword)?;
                    self.expr(part)
                })
            }
            ExprKind::Case(arms, other) => self.case(arms, other.as_deref()),
            ExprKind::Binder(binder, bounds, body) => self.binder(*binder, bounds, body),
            ExprKind::Unbounded { op, names, tuple, body } => {
                let keyword = match op {
                    UnboundedOp::Forall => "\\A ",
                    UnboundedOp::Exists => "\\E ",
                    UnboundedOp::Choose => "CHOOSE ",
                    UnboundedOp::TemporalForall => "\\AA ",
                    UnboundedOp::TemporalExists => "\\EE ",
                };
                self.quantified(keyword, |this| this.pattern(names, *tuple), body)
            }
            ExprKind::Set(items) => self.all("{", items, "}"),
            ExprKind::Tuple(items) => self.all("<<", items, ">>"),
            ExprKind::FunctionSet(domain, range) => self.between("[", "]", |this| {
                this.after_bracket(domain, false)?;
                this.put(" -> ")?;
                this.expr(range)
            }),
            ExprKind::Apply(function, arguments) => {
                self.suffixed(function)?;
                self.all("[", arguments, "]")
            }
            ExprKind::Field(record, field) => {
                self.suffixed(record)?;
                self.put(&format!(".{}", field.name))
            }
            ExprKind::Record(fields) => self.fields(fields, "|->"),
            ExprKind::RecordSet(fields) => self.fields(fields, ":"),
            ExprKind::Except(function, updates) => self.between("[", "]", |this| {
                this.after_bracket(function, false)?;
                this.put(" EXCEPT ")?;
                this.list(updates, Self::update)
            }),
            ExprKind::Subscripted { form, action, subscript } => self.subscripted(*form, action, subscript),
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> fmt::Result {
        self.put(name)?;
        if arguments.is_empty() { Ok(()) } else { self.all("(", arguments, ")") }
    }

    fn path(&mut self, selectors: &[Selector]) -> fmt::Result {
        selectors.iter().enumerate().try_for_each(|(index, selector)| {
            let is_symbol_with_bang =
                matches!(selector, Selector::Name(word, _) if word.name.starts_with('!'));
            if index > 0 {
                self.put(if is_symbol_with_bang { "! " } else { "!" })?;
            }
            match selector {
                Selector::Name(word, arguments) => self.call(&word.name, arguments),
                Selector::Operand(position) => self.put(&position.to_string()),
                Selector::Last => self.put(">>"),
                Selector::Body => self.put(":"),
                Selector::Unbound => self.put("@"),
                Selector::Bind(arguments) => self.all("(", arguments, ")"),
            }
        })
    }

    fn bullets(&mut self, bullet: &str, items: &[Expr]) -> fmt::Result {
        if self.one_line {
            return Err(fmt::Error);
        }
        let column = self.column;
        items.iter().enumerate().try_for_each(|(index, item)| {
            if index > 0 {
                self.new_line(column)?;
            }
            self.put(&format!("{bullet} "))?;
            self.expr(item)
        })
    }

    fn operand(&mut self, operator: &Operator, expr: &Expr, last: bool) -> fmt::Result {
        match shape(expr) {
            Shape::Operator(inner) if !inner.binds_tighter_than(operator) => self.parenthesised(expr),
            Shape::Open if matches!(expr.kind, ExprKind::Label(..)) => self.parenthesised(expr),
            _ => self.placed(expr, last),
        }
    }

    fn operation(&mut self, whole: &Expr, operands: &[Expr], last: bool) -> fmt::Result {
        let (Shape::Operator(operator), [first, rest @ ..]) = (shape(whole), operands) else { return Ok(()) };
        let (column, name) = (self.column, operator.name());
        match operator.fixity {
            Fixity::Prefix => {
                self.put(name.trim_end_matches('.'))?;
                self.put(if name.ends_with(char::is_alphabetic) { " " } else { "" })?;
                let is_modality = |operator: &Operator| matches!(operator.name(), "[]" | "<>");
                match shape(first) {
                    Shape::Operator(inner) if is_modality(operator) && is_modality(inner) => {
                        self.placed(first, last)
                    }
                    _ => self.operand(operator, first, last),
                }
            }
            Fixity::Postfix => {
                self.suffixed(first)?;
                self.put(name)
            }
            Fixity::Infix | Fixity::InfixLeft => {
                // A junction or product in first place would merge with this one.
                let chains = operator.fixity == Fixity::InfixLeft
                    && matches!(&first.kind, ExprKind::Call(word, _) if &*word.name == name);
                if chains {
                    self.placed(first, false)?
                } else {
                    self.operand(operator, first, false)?
                }
                rest.iter().enumerate().try_for_each(|(index, operand)| {
                    self.infix(operator, operand, column, last && index + 1 == rest.len())
                })
            }
        }
    }

    fn infix(&mut self, operator: &Operator, operand: &Expr, column: usize, last: bool) -> fmt::Result {
        let name = operator.name();
        if name == ".." && matches!(shape(operand), Shape::Closed) {
            self.put(name)?;
            return self.placed(operand, last);
        }
        // A comparison keeps its right side beside it, as in `x' = [x EXCEPT …`, unless the line is far gone.
        let stays =
            operator.fixity == Fixity::Infix && operator.low >= 5 && self.column < column + super::WIDTH / 3;
        if stays {
            self.put(" ")?
        } else {
            self.gap(if operator.low == 3 { column } else { column + INDENT / 2 })?
        }
        self.put(&format!("{name} "))?;
        self.operand(operator, operand, last)
    }

    /// What a `[`, `.` or `'` follows.
    fn suffixed(&mut self, expr: &Expr) -> fmt::Result {
        match (shape(expr), &expr.kind) {
            (_, ExprKind::Int(_) | ExprKind::Decimal(_) | ExprKind::Subscripted { .. }) => {
                self.parenthesised(expr)
            }
            (Shape::Closed | Shape::Operator(Operator { fixity: Fixity::Postfix, .. }), _) => self.expr(expr),
            _ => self.parenthesised(expr),
        }
    }

    fn let_in(&mut self, definitions: &[Definition], body: &Expr) -> fmt::Result {
        let column = self.column;
        self.put("LET ")?;
        for (index, definition) in definitions.iter().enumerate() {
            if index > 0 {
                self.new_line(column + "LET ".len())?;
            }
            self.definition(definition)?;
        }
        self.gap(column)?;
        self.put(if self.one_line { "IN " } else { "IN  " })?;
        self.expr(body)
    }

    fn case(&mut self, arms: &[(Expr, Expr)], other: Option<&Expr>) -> fmt::Result {
        let column = self.column;
        let all: Vec<_> = arms
            .iter()
            .map(|(guard, value)| (Some(guard), value))
            .chain(other.map(|value| (None, value)))
            .collect();
        self.put("CASE ")?;
        for (index, (guard, value)) in all.iter().enumerate() {
            if index > 0 {
                self.gap(column + 2)?;
                self.put("[] ")?;
            }
            match guard {
                Some(guard) => self.placed(guard, false)?,
                None => self.put("OTHER")?,
            }
            self.put(" -> ")?;
            // The next arm stands left of a list's bullets, and so ends it.
            self.placed(
                value,
                index + 1 == all.len() || matches!(value.kind, ExprKind::Junction { bulleted: true, .. }),
            )?;
        }
        Ok(())
    }

    fn quantified(
        &mut self,
        keyword: &str,
        head: impl FnOnce(&mut Self) -> fmt::Result,
        body: &Expr,
    ) -> fmt::Result {
        let column = self.column;
        self.between(keyword, " :", head)?;
        self.hanging(column, body)
    }

    fn binder(&mut self, binder: Binder, bounds: &[Bound], body: &Expr) -> fmt::Result {
        let (column, head) = (self.column, |this: &mut Self| this.list(bounds, Self::bound));
        match binder {
            Binder::Forall => self.quantified("\\A ", head, body),
            Binder::Exists => self.quantified("\\E ", head, body),
            Binder::Choose => self.quantified("CHOOSE ", head, body),
            Binder::Filter => self.between("", "}", |this| this.quantified("{", head, body)),
            Binder::Function => self.between("", "]", |this| {
                this.between("[", " |->", head)?;
                this.hanging(column, body)
            }),
            Binder::Map => self.between("{", "}", |this| {
                this.after_bracket(body, false)?;
                this.put(" :")?;
                this.gap(column + INDENT)?;
                head(this)
            }),
        }
    }

    fn pattern(&mut self, names: &[Word], tuple: bool) -> fmt::Result {
        if tuple { self.between("<<", ">>", |this| this.names(names)) } else { self.names(names) }
    }

    pub(super) fn bound(&mut self, bound: &Bound) -> fmt::Result {
        self.pattern(&bound.names, bound.tuple)?;
        self.put(" \\in ")?;
        match shape(&bound.set) {
            Shape::Operator(operator) if operator.low <= 5 => self.parenthesised(&bound.set),
            _ => self.placed(&bound.set, false),
        }
    }

    fn fields(&mut self, fields: &[(Word, Expr)], separator: &str) -> fmt::Result {
        self.between("[", "]", |this| {
            this.list(fields, |this, (field, value)| {
                this.put(&format!("{} {separator} ", field.name))?;
                this.expr(value)
            })
        })
    }

    fn update(&mut self, update: &Update) -> fmt::Result {
        self.put("!")?;
        update.path.iter().try_for_each(|access| match access {
            Access::Field(field) => self.put(&format!(".{}", field.name)),
            Access::Index(arguments) => self.all("[", arguments, "]"),
        })?;
        self.put(" = ")?;
        self.expr(&update.value)
    }

    fn subscripted(&mut self, form: Subscripted, action: &Expr, subscript: &Expr) -> fmt::Result {
        let subscript = |this: &mut Self| match &subscript.kind {
            ExprKind::Call(_, arguments) if arguments.is_empty() => this.expr(subscript),
            ExprKind::Tuple(_) => this.expr(subscript),
            _ => this.parenthesised(subscript),
        };
        match form {
            Subscripted::OrStutter => self.between("[", "]_", |this| this.after_bracket(action, true))?,
            Subscripted::AndChange => self.between("<<", ">>_", |this| this.expr(action))?,
            Subscripted::WeakFairness | Subscripted::StrongFairness => {
                self.between(if form == Subscripted::WeakFairness { "WF_" } else { "SF_" }, "", subscript)?;
                return self.parenthesised(action);
            }
        }
        subscript(self)
    }
}
