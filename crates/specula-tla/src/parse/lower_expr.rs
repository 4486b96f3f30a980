//! Converts the grammar's expressions.

use tree_sitter::Node;

use super::lower::{Lower, Lowered};
use super::precedence::{Operand, Run};
use super::tokens::unescape;
use crate::syntax::{Access, Binder, Bound, Expr, ExprKind, Junction, Selector, Subscripted, Update, Word};
use crate::tree::UnboundedOp;
use crate::{Diagnostic, MAX_NESTING, Span, operators};

/// What is left to do in a run of operators.
enum Part<'a> {
    Node(Node<'a>),
    /// The operand of a prefix operator that is written as a call.
    InParentheses(Node<'a>, Span),
    Operator(Node<'a>),
    Arguments(Node<'a>, Vec<Node<'a>>),
    Field(Node<'a>),
}

fn is_operator_application(node: Node) -> bool {
    match node.kind() {
        "bound_infix_op"
        | "bound_prefix_op"
        | "bound_postfix_op"
        | "function_evaluation"
        | "record_value" => true,
        // The grammar may take `~(a) = b` for a call of `~`, but the operand is `(a) = b`.
        "bound_nonfix_op" => node.child(0).is_some_and(|symbol| symbol.kind() == "prefix_op_symbol"),
        _ => false,
    }
}

impl<'a> Lower<'a> {
    pub(super) fn expr(&mut self, node: Node<'a>) -> Lowered<Expr> {
        let Operand { expr, height, .. } = self.operand(node)?;
        self.height = self.height.max(height);
        Ok(expr)
    }

    fn boxed(&mut self, node: Node<'a>) -> Lowered<Box<Expr>> {
        self.expr(node).map(Box::new)
    }

    fn operand(&mut self, node: Node<'a>) -> Lowered<Operand> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(super::too_deep("expressions", MAX_NESTING, self.span(node)));
        }
        let outer_height = std::mem::take(&mut self.height);
        let operand = crate::with_stack(|| match is_operator_application(node) {
            true => self.run(node),
            false => {
                let kind = self.primary(node)?;
                Operand::new(Expr { kind, span: self.span(node) }, self.height + 1)
            }
        });
        self.height = outer_height;
        self.depth -= 1;
        operand
    }

    /// A chain can be as long as the file, so this walks it without recursion.
    fn run(&mut self, node: Node<'a>) -> Lowered<Operand> {
        let mut run = Run::default();
        let mut parts = vec![Part::Node(node)];
        while let Some(part) = parts.pop() {
            match part {
                Part::Node(node) if is_operator_application(node) => self.unfold(node, &mut parts)?,
                Part::Node(node) => run.operand(self.operand(node)?),
                Part::InParentheses(node, span) => {
                    let Operand { expr, height, .. } = self.operand(node)?;
                    run.operand(Operand::new(Expr { span, ..expr }, height)?);
                }
                Part::Operator(node) => {
                    let word = self.word(node)?;
                    run.operator(operators::find(&word.name).ok_or_else(|| self.malformed(node))?, word)?;
                }
                Part::Arguments(whole, nodes) => {
                    self.height = 0;
                    let arguments = self.each(nodes, Self::expr)?;
                    let height = self.height + usize::from(arguments.len() > 1);
                    run.suffix(self.span(whole), height, |function| ExprKind::Apply(function, arguments))?;
                }
                Part::Field(node) => {
                    let field = self.field(node)?;
                    run.suffix(field.span, 0, |record| ExprKind::Field(record, field))?;
                }
            }
        }
        run.finish()
    }

    /// Pushes the parts of one application, last first.
    fn unfold(&mut self, node: Node<'a>, parts: &mut Vec<Part<'a>>) -> Lowered<()> {
        let (first, rest) = self.split_first(node)?;
        match (node.kind(), &rest[..]) {
            ("bound_infix_op", &[symbol, last]) => {
                parts.extend([Part::Node(last), Part::Operator(symbol), Part::Node(first)]);
            }
            ("bound_prefix_op", &[operand]) => parts.extend([Part::Node(operand), Part::Operator(first)]),
            ("bound_nonfix_op", &[operand]) => {
                let span = self.layout.span(first.end_byte()..node.end_byte());
                parts.extend([Part::InParentheses(operand, span), Part::Operator(first)]);
            }
            ("bound_postfix_op", &[symbol]) => parts.extend([Part::Operator(symbol), Part::Node(first)]),
            ("record_value", &[field]) => parts.extend([Part::Field(field), Part::Node(first)]),
            ("function_evaluation", _) => parts.extend([Part::Arguments(node, rest), Part::Node(first)]),
            _ => return Err(self.malformed(node)),
        }
        Ok(())
    }

    /// A record field may be spelt like a keyword.
    fn field(&mut self, node: Node<'a>) -> Lowered<Word> {
        Ok(Word { name: self.intern(self.text(node)), span: self.span(node) })
    }

    fn primary(&mut self, node: Node<'a>) -> Lowered<ExprKind> {
        Ok(match node.kind() {
            "identifier_ref" | "prefix_op_symbol" | "infix_op_symbol" | "postfix_op_symbol" | "bound_op"
            | "bound_nonfix_op" => {
                let (name, arguments) = self.call(node)?;
                ExprKind::Call(name, arguments)
            }
            "nat_number" | "binary_number" | "octal_number" | "hex_number" => self.integer(node)?,
            "real_number" => ExprKind::Decimal(self.intern(self.text(node))),
            "string" => ExprKind::String(self.intern(&unescape(self.text(node), self.span(node))?)),
            "prev_func_val" => ExprKind::Old,
            "parentheses" => {
                let [inner] = self.exactly(node)?;
                self.expr(inner)?.kind
            }
            "prefixed_op" | "subexpression" => self.path(node)?,
            "conj_list" => self.list(node, Junction::And)?,
            "disj_list" => self.list(node, Junction::Or)?,
            "finite_set_literal" => ExprKind::Set(self.each_child(node, Self::expr)?),
            "tuple_literal" => {
                let items = self.between_angles(node);
                ExprKind::Tuple(self.each(items, Self::expr)?)
            }
            "set_of_functions" => {
                let [domain, range] = self.exactly(node)?;
                ExprKind::FunctionSet(self.boxed(domain)?, self.boxed(range)?)
            }
            "record_literal" => ExprKind::Record(self.fields(node)?),
            "set_of_records" => ExprKind::RecordSet(self.fields(node)?),
            "except" => {
                let (function, updates) = self.split_first(node)?;
                ExprKind::Except(self.boxed(function)?, self.each(updates, Self::update)?)
            }
            "if_then_else" => {
                let [condition, then, otherwise] = self.exactly(node)?;
                ExprKind::If(Box::new([self.expr(condition)?, self.expr(then)?, self.expr(otherwise)?]))
            }
            "case" => self.case(node)?,
            "step_expr_or_stutter" | "step_expr_no_stutter" | "fairness" => self.subscripted(node)?,
            _ => self.binder(node)?,
        })
    }

    fn call(&mut self, node: Node<'a>) -> Lowered<(Word, Vec<Expr>)> {
        if !node.kind().starts_with("bound_") {
            return Ok((self.word(node)?, Vec::new()));
        }
        let (name, arguments) = self.split_first(node)?;
        Ok((self.word(name)?, self.each(arguments, Self::expr)?))
    }

    fn integer(&mut self, node: Node<'a>) -> Lowered<ExprKind> {
        let text = self.text(node);
        let (digits, radix) = match node.kind() {
            "binary_number" => (&text[2..], 2),
            "octal_number" => (&text[2..], 8),
            "hex_number" => (&text[2..], 16),
            _ => (text, 10),
        };
        u64::from_str_radix(digits, radix).map(ExprKind::Int).map_err(|_| {
            Diagnostic::unsupported(
                format!("this number is above the limit of {}", u64::MAX),
                self.span(node),
            )
        })
    }

    fn between_angles(&mut self, node: Node<'a>) -> Vec<Node<'a>> {
        let mut children = self.children(node);
        children.retain(|child| !child.kind().ends_with("angle_bracket"));
        children
    }

    fn list(&mut self, node: Node<'a>, junction: Junction) -> Lowered<ExprKind> {
        let items = self.each_child(node, |this, item| {
            this.layout.check_indentation(item.byte_range())?;
            let [inner] = this.exactly(item)?;
            this.expr(inner)
        })?;
        Ok(ExprKind::Junction { junction, bulleted: true, items })
    }

    fn fields(&mut self, node: Node<'a>) -> Lowered<Vec<(Word, Expr)>> {
        let children = self.children(node);
        children.chunks_exact(2).map(|pair| Ok((self.field(pair[0])?, self.expr(pair[1])?))).collect()
    }

    fn update(&mut self, node: Node<'a>) -> Lowered<Update> {
        let [path, value] = self.exactly(node)?;
        let path = self.each_child(path, |this, access| match access.kind() {
            "except_update_record_field" => {
                let [field] = this.exactly(access)?;
                this.field(field).map(Access::Field)
            }
            _ => this.each_child(access, Self::expr).map(Access::Index),
        })?;
        Ok(Update { path, value: self.expr(value)? })
    }

    fn case(&mut self, node: Node<'a>) -> Lowered<ExprKind> {
        let (mut arms, mut other) = (Vec::new(), None);
        for arm in self.children(node) {
            match self.children(arm)[..] {
                [guard, value] => arms.push((self.expr(guard)?, self.expr(value)?)),
                [value] => other = Some(self.boxed(value)?),
                _ => return Err(self.malformed(arm)),
            }
        }
        Ok(ExprKind::Case(arms, other))
    }

    fn subscripted(&mut self, node: Node<'a>) -> Lowered<ExprKind> {
        let [first, last] = self.between_angles(node)[..] else { return Err(self.malformed(node)) };
        let (first, last) = (self.boxed(first)?, self.boxed(last)?);
        let (form, action, subscript) = match node.kind() {
            "step_expr_or_stutter" => (Subscripted::OrStutter, first, last),
            "step_expr_no_stutter" => (Subscripted::AndChange, first, last),
            _ if self.text(node).starts_with('W') => (Subscripted::WeakFairness, last, first),
            _ => (Subscripted::StrongFairness, last, first),
        };
        Ok(ExprKind::Subscripted { form, action, subscript })
    }

    /// The forms that introduce names.
    fn binder(&mut self, node: Node<'a>) -> Lowered<ExprKind> {
        if node.kind() == "set_map" {
            let (body, bounds) = self.split_first(node)?;
            let body = self.boxed(body)?;
            return Ok(ExprKind::Binder(Binder::Map, self.each(bounds, Self::bound)?, body));
        }
        let (mut head, body) = self.split_last(node)?;
        let binder = match node.kind() {
            "set_filter" => Binder::Filter,
            "function_literal" => Binder::Function,
            "bounded_quantification" if head.remove(0).kind() == "forall" => Binder::Forall,
            "bounded_quantification" => Binder::Exists,
            "choose" => return self.choose(&head, body),
            "unbounded_quantification" => {
                let op = match head.remove(0).kind() {
                    "forall" => UnboundedOp::Forall,
                    "exists" => UnboundedOp::Exists,
                    "temporal_forall" => UnboundedOp::TemporalForall,
                    _ => UnboundedOp::TemporalExists,
                };
                let names = self.each(head, Self::word)?;
                return Ok(ExprKind::Unbounded { op, names, tuple: false, body: self.boxed(body)? });
            }
            "let_in" => return Ok(ExprKind::Let(self.each(head, Self::definition)?, self.boxed(body)?)),
            "lambda" => return Ok(ExprKind::Lambda(self.each(head, Self::word)?, self.boxed(body)?)),
            "label" => {
                let name = self.word(head.remove(0))?;
                return Ok(ExprKind::Label(name, self.each(head, Self::word)?, self.boxed(body)?));
            }
            _ => return Err(self.malformed(node)),
        };
        Ok(ExprKind::Binder(binder, self.each(head, Self::bound)?, self.boxed(body)?))
    }

    fn choose(&mut self, head: &[Node<'a>], body: Node<'a>) -> Lowered<ExprKind> {
        let (names, tuple) = self.pattern(head[..1].to_vec())?;
        Ok(match head.get(1) {
            Some(&set) => {
                let bound = Bound { names, tuple, set: self.expr(set)? };
                ExprKind::Binder(Binder::Choose, vec![bound], self.boxed(body)?)
            }
            None => ExprKind::Unbounded { op: UnboundedOp::Choose, names, tuple, body: self.boxed(body)? },
        })
    }

    pub(super) fn bound(&mut self, node: Node<'a>) -> Lowered<Bound> {
        let (pattern, set) = self.split_last(node)?;
        let (names, tuple) = self.pattern(pattern)?;
        Ok(Bound { names, tuple, set: self.expr(set)? })
    }

    fn pattern(&mut self, nodes: Vec<Node<'a>>) -> Lowered<(Vec<Word>, bool)> {
        let (nodes, tuple) = match nodes[..] {
            [only] if only.kind() == "tuple_of_identifiers" => (self.between_angles(only), true),
            _ => (nodes, false),
        };
        Ok((self.each(nodes, Self::word)?, tuple))
    }

    fn path(&mut self, node: Node<'a>) -> Lowered<ExprKind> {
        let [prefix, last] = self.exactly(node)?;
        let mut selectors = self.each_child(prefix, Self::selector)?;
        selectors.push(self.selector(last)?);
        Ok(ExprKind::Path(selectors))
    }

    fn selector(&mut self, node: Node<'a>) -> Lowered<Selector> {
        Ok(match node.kind() {
            "subexpr_component" | "subexpr_tree_nav" => {
                let [inner] = self.exactly(node)?;
                self.selector(inner)?
            }
            "langle_bracket" => Selector::Operand(1),
            "rangle_bracket" => Selector::Last,
            "child_id" => Selector::Operand(self.text(node).parse().unwrap_or(usize::MAX)),
            "colon" => Selector::Body,
            "address" => Selector::Unbound,
            "operator_args" => Selector::Bind(self.each_child(node, Self::expr)?),
            "proof_step_ref" => return Err(self.malformed(node)),
            _ => {
                let (name, arguments) = self.call(node)?;
                Selector::Name(name, arguments)
            }
        })
    }
}
