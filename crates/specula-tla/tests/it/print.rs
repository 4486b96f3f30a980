//! Printing, and that parsing undoes it.

use std::sync::Arc;

use specula_tla::operators::{Fixity, OPERATORS};
use specula_tla::syntax::*;
use specula_tla::tree::UnboundedOp;
use specula_tla::{SourceMap, Span, parse_module};

fn parse(text: &str) -> Module {
    let mut sources = SourceMap::default();
    let file = sources.add("text", text);
    parse_module(&sources, file).unwrap_or_else(|error| panic!("{}\n{text}", error.one_line(&sources)))
}

#[test]
fn a_model_prints_as_a_person_would_lay_it_out() {
    let text = r#"---- MODULE Queue ----
EXTENDS Naturals, Sequences

CONSTANTS Clients, Cost(_)

VARIABLES queue, served

Inner == INSTANCE Counter WITH count <- Len(queue)

Push(client) ==
    /\ Len(queue) \in 0..3
    /\ queue' = Append(queue, [from |-> client, note |-> "say \"hi\""])
    /\ \/ UNCHANGED served
       \/ \E other \in Clients \ {client} :
              /\ served[other] > (Cost(client) + 1) * 2
              /\ served' = [served EXCEPT ![other] = @ - 1]

RECURSIVE Total(_)
Total(items) ==
    IF items = <<>>
    THEN 0
    ELSE LET first == Head(items)
             rest == Tail(items)
         IN  Cost(first.from) + Total(rest)

Spec == [][\E client \in Clients : Push(client)]_<<queue, served>> /\ []<>(queue = <<>>)

===="#;
    assert_eq!(parse(text).to_string(), text);
}

#[test]
fn parsing_a_printed_module_gives_the_same_tree() {
    for seed in 0..1000 {
        let module = Generator(fastrand::Rng::with_seed(seed)).module(1);
        let text = module.to_string();
        let parsed = parse(&text);
        assert!(parsed == module, "seed {seed}: printed\n{text}\nbut read\n{parsed}");
    }
}

fn word(name: &str) -> Word {
    Word { name: name.into(), span: Span::default() }
}

fn node(kind: ExprKind) -> Expr {
    Expr { kind, span: Span::default() }
}

struct Generator(fastrand::Rng);

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    fn some<T>(&mut self, least: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(least..least + 3)).map(|_| make(self)).collect()
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.0.bool().then(|| make(self))
    }

    fn name(&mut self) -> Word {
        word(self.pick(&["a", "x1", "Next", "Real", "a_rather_long_name_that_fills_lines"]))
    }

    fn field(&mut self) -> Word {
        word(self.pick(&["a", "type", "IF", "Nat"]))
    }

    fn module(&mut self, depth: u32) -> Module {
        Module {
            name: self.name(),
            extends: self.some(0, Self::name),
            units: self.some(1, |this| this.unit(depth)),
        }
    }

    fn unit(&mut self, depth: u32) -> Unit {
        let statement = |this: &mut Self| Statement { name: this.maybe(Self::name), expr: this.expr(2) };
        match self.0.u8(..14) {
            0 => Unit::Variables(self.some(1, Self::name)),
            1 => Unit::Constants(self.some(1, Self::declaration)),
            2 => Unit::Instance { local: self.0.bool(), instance: self.instance(2) },
            3 => Unit::Assumption(statement(self)),
            4 => Unit::Theorem(statement(self)),
            5 if depth > 0 => Unit::Module(Arc::new(self.module(depth - 1))),
            _ => {
                let definition = self.definition(4);
                Unit::Definition {
                    local: self.0.bool() && !matches!(definition, Definition::Recursive(_)),
                    definition,
                }
            }
        }
    }

    fn declaration(&mut self) -> Declaration {
        match self.pick(&[None, None, None, Some(("++", 2)), Some(("-.", 1)), Some(("^+", 1))]) {
            Some((symbol, arity)) => Declaration { name: word(symbol), arity },
            None => Declaration { name: self.name(), arity: self.0.usize(..3) },
        }
    }

    fn instance(&mut self, depth: u32) -> Instance {
        Instance { module: self.name(), substitutions: self.some(0, |this| (this.name(), this.expr(depth))) }
    }

    fn definition(&mut self, depth: u32) -> Definition {
        let (name, params) = (self.name(), self.some(0, Self::declaration));
        match self.0.u8(..10) {
            0 => Definition::Recursive(self.some(1, Self::declaration)),
            1 => Definition::Function {
                name,
                bounds: self.some(1, |this| this.bound(depth / 2, 3)),
                body: self.expr(depth),
            },
            2 => Definition::Instance { name, params, instance: self.instance(depth / 2) },
            3 => {
                let params = vec![Declaration { name, arity: 0 }; 2];
                Definition::Operator(Arc::new(Operator {
                    name: word("\\prec"),
                    params,
                    body: self.expr(depth),
                }))
            }
            _ => Definition::Operator(Arc::new(Operator { name, params, body: self.expr(depth) })),
        }
    }

    fn bound(&mut self, depth: u32, most_names: usize) -> Bound {
        let (mut names, tuple) = (self.some(1, Self::name), self.0.bool());
        names.truncate(if tuple { 3 } else { most_names });
        Bound { names, tuple, set: self.expr(depth) }
    }

    fn argument(&mut self, depth: u32) -> Expr {
        match self.0.u8(..8) {
            0 => node(ExprKind::Lambda(self.some(1, Self::name), Box::new(self.expr(depth)))),
            1 => node(ExprKind::Call(
                word(self.pick(&["+", "*", "-", "-.", "\\cup", "SUBSET", "<"])),
                Vec::new(),
            )),
            _ => self.expr(depth),
        }
    }

    fn expr(&mut self, depth: u32) -> Expr {
        node(match self.0.u8(..10) {
            _ if depth == 0 => self.leaf(),
            0 | 1 => self.leaf(),
            2..=4 => self.operation(depth - 1),
            5 | 6 => self.open(depth - 1),
            _ => self.closed(depth - 1),
        })
    }

    fn boxed(&mut self, depth: u32) -> Box<Expr> {
        Box::new(self.expr(depth))
    }

    fn exprs(&mut self, least: usize, depth: u32) -> Vec<Expr> {
        self.some(least, |this| this.expr(depth))
    }

    fn leaf(&mut self) -> ExprKind {
        match self.0.u8(..10) {
            0 | 1 => ExprKind::Int(self.pick(&[0, 7, u64::MAX])),
            2 => ExprKind::String(self.pick(&["", "a \"b\" \\ \n\t", "(* é \\*"]).into()),
            3 => ExprKind::Decimal("3.14".into()),
            4 => ExprKind::Old,
            5 => ExprKind::Call(word(self.pick(&["TRUE", "BOOLEAN", "Nat"])), Vec::new()),
            _ => ExprKind::Call(self.name(), Vec::new()),
        }
    }

    fn operation(&mut self, depth: u32) -> ExprKind {
        let operator = match self.0.u8(..3) {
            0 => &OPERATORS[self.0.usize(..OPERATORS.len())],
            1 => self
                .0
                .choice(
                    OPERATORS
                        .iter()
                        .filter(|each| matches!(each.fixity, Fixity::Prefix | Fixity::Postfix))
                        .collect::<Vec<_>>(),
                )
                .unwrap(),
            _ => specula_tla::operators::find(self.pick(&["/\\", "\\/", "\\X", "=", "\\in", "-", "..", "<"]))
                .unwrap(),
        };
        match operator.name() {
            "/\\" => {
                ExprKind::Junction { junction: Junction::And, bulleted: false, items: self.exprs(2, depth) }
            }
            "\\/" => {
                ExprKind::Junction { junction: Junction::Or, bulleted: false, items: self.exprs(2, depth) }
            }
            "\\X" => ExprKind::Product(self.exprs(2, depth)),
            name => ExprKind::Call(word(name), (0..operator.arity()).map(|_| self.expr(depth)).collect()),
        }
    }

    /// The forms that have no closing delimiter.
    fn open(&mut self, depth: u32) -> ExprKind {
        match self.0.u8(..9) {
            0 => ExprKind::If(Box::new([self.expr(depth), self.expr(depth), self.expr(depth)])),
            1 => ExprKind::Case(
                self.some(1, |this| (this.expr(depth), this.expr(depth))),
                self.maybe(|this| this.boxed(depth)),
            ),
            2 => ExprKind::Let(self.some(1, |this| this.definition(depth)), self.boxed(depth)),
            3 => ExprKind::Label(self.name(), self.some(0, Self::name), self.boxed(depth)),
            4 => {
                let op = self.pick(&[UnboundedOp::Forall, UnboundedOp::Choose, UnboundedOp::TemporalExists]);
                ExprKind::Unbounded {
                    op,
                    names: self.some(1, Self::name),
                    tuple: op == UnboundedOp::Choose,
                    body: self.boxed(depth),
                }
            }
            5 => self.binder(&[Binder::Forall, Binder::Exists, Binder::Choose], depth),
            _ => ExprKind::Junction {
                junction: self.pick(&[Junction::And, Junction::Or]),
                bulleted: true,
                items: self.exprs(1, depth),
            },
        }
    }

    fn binder(&mut self, choices: &[Binder], depth: u32) -> ExprKind {
        let binder = self.pick(choices);
        let bounds = match binder {
            Binder::Choose | Binder::Filter => vec![self.bound(depth, 1)],
            _ => self.some(1, |this| this.bound(depth, 3)),
        };
        ExprKind::Binder(binder, bounds, self.boxed(depth))
    }

    fn closed(&mut self, depth: u32) -> ExprKind {
        let fields = |this: &mut Self| this.some(1, |this| (this.field(), this.expr(depth)));
        let arguments = |this: &mut Self, least| this.some(least, |this| this.argument(depth));
        match self.0.u8(..12) {
            0 => ExprKind::Set(self.exprs(0, depth)),
            1 => ExprKind::Tuple(self.exprs(0, depth)),
            2 => ExprKind::FunctionSet(self.boxed(depth), self.boxed(depth)),
            3 => ExprKind::Apply(self.boxed(depth), self.exprs(1, depth)),
            4 => ExprKind::Record(fields(self)),
            5 => ExprKind::RecordSet(fields(self)),
            6 => ExprKind::Field(self.boxed(depth), self.field()),
            7 => ExprKind::Except(self.boxed(depth), self.some(1, |this| this.update(depth))),
            8 => ExprKind::Call(self.name(), arguments(self, 1)),
            9 => {
                let mut selectors = vec![Selector::Name(self.name(), arguments(self, 0))];
                selectors.extend(self.maybe(|this| Selector::Operand(this.0.usize(1..4))));
                selectors.push(Selector::Name(self.name(), arguments(self, 0)));
                ExprKind::Path(selectors)
            }
            10 => {
                use Subscripted::*;
                let form = self.pick(&[OrStutter, AndChange, WeakFairness, StrongFairness]);
                ExprKind::Subscripted { form, action: self.boxed(depth), subscript: self.boxed(depth) }
            }
            _ => self.binder(&[Binder::Filter, Binder::Map, Binder::Function], depth),
        }
    }

    fn update(&mut self, depth: u32) -> Update {
        let access = |this: &mut Self| {
            if this.0.bool() { Access::Field(this.field()) } else { Access::Index(this.exprs(1, depth)) }
        };
        Update { path: self.some(1, access), value: self.expr(depth) }
    }
}
