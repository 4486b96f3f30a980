//! What a formula says, whatever its definitions and bound names are called, and however its parts are ordered.
//! That one form entails another holds for all values, so it needs no domains.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use specula_tla::Spec;
use specula_tla::tree::{BinaryOp, Bound, DefId, Expr, ExprKind, LocalId, UnaryOp};

/// Definitions are written out where they are used, which can take exponential time.
const MAX_NODES: usize = 400_000;

/// Negations are pushed down to the atoms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form(Node);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    /// A conjunction if the flag is set, and otherwise a disjunction.
    Junction(bool, BTreeSet<Node>),
    /// For all members of a set if the flag is set, and otherwise for some.
    Quantified(bool, u64, Box<Node>),
    /// Any other expression by its digest; negated unless the flag is set.
    Atom(bool, u64),
}

impl Form {
    /// `None` if it is too large.
    pub fn of(spec: &Spec, def: DefId) -> Option<Form> {
        let mut reader =
            Reader { spec, locals: FxHashMap::default(), entered: Vec::new(), depth: 0, nodes: 0 };
        reader.call(def, &[]).map(Form)
    }

    /// The same on every machine.
    pub fn digest(&self) -> u64 {
        self.0.digest()
    }

    /// `false` only means that the forms do not show it.
    pub fn entails(&self, other: &Form) -> bool {
        self.0.entails(&other.0)
    }
}

/// FNV-1a.
fn mix(tag: &str, parts: impl IntoIterator<Item = u64>) -> u64 {
    let bytes = tag.bytes().chain([0]).chain(parts.into_iter().flat_map(u64::to_le_bytes));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl Node {
    fn atom(tag: &str, parts: impl IntoIterator<Item = u64>) -> Node {
        Node::Atom(true, mix(tag, parts))
    }

    fn junction(is_all: bool, parts: impl IntoIterator<Item = Node>) -> Node {
        let mut flat = BTreeSet::new();
        for part in parts {
            match part {
                Node::Junction(same, inner) if same == is_all => flat.extend(inner),
                Node::Junction(_, ref none) if none.is_empty() => return part,
                part => _ = flat.insert(part),
            }
        }
        match flat.first() {
            Some(only) if flat.len() == 1 => only.clone(),
            _ => Node::Junction(is_all, flat),
        }
    }

    fn quantified(is_all: bool, set: u64, body: Node) -> Node {
        match body {
            Node::Junction(same, parts) if same == is_all => {
                Node::junction(is_all, parts.into_iter().map(|part| Node::quantified(is_all, set, part)))
            }
            body => Node::Quantified(is_all, set, Box::new(body)),
        }
    }

    fn negated(self) -> Node {
        crate::with_stack(|| match self {
            Node::Junction(is_all, parts) => Node::junction(!is_all, parts.into_iter().map(Node::negated)),
            Node::Quantified(is_all, set, body) => Node::quantified(!is_all, set, body.negated()),
            Node::Atom(holds, digest) => Node::Atom(!holds, digest),
        })
    }

    fn digest(&self) -> u64 {
        crate::with_stack(|| match self {
            Node::Junction(is_all, parts) => {
                mix(if *is_all { "and" } else { "or" }, parts.iter().map(Node::digest))
            }
            Node::Quantified(is_all, set, body) => {
                mix(if *is_all { "all" } else { "some" }, [*set, body.digest()])
            }
            Node::Atom(true, digest) => *digest,
            Node::Atom(false, digest) => mix("not", [*digest]),
        })
    }

    fn entails(&self, other: &Node) -> bool {
        crate::with_stack(|| match (self, other) {
            _ if self == other => true,
            (_, Node::Junction(true, all)) => all.iter().all(|part| self.entails(part)),
            (Node::Junction(false, any), _) => any.iter().all(|part| part.entails(other)),
            (Node::Junction(true, all), _) if all.iter().any(|part| part.entails(other)) => true,
            (_, Node::Junction(false, any)) => any.iter().any(|part| self.entails(part)),
            (Node::Quantified(kind, set, body), Node::Quantified(its_kind, its_set, its_body)) => {
                (kind, set) == (its_kind, its_set) && body.entails(its_body)
            }
            _ => false,
        })
    }
}

struct Reader<'s> {
    spec: &'s Spec,
    locals: FxHashMap<LocalId, Node>,
    entered: Vec<DefId>,
    /// How many bound names are in scope. Each is known by its number.
    depth: u64,
    nodes: usize,
}

impl Reader<'_> {
    fn read(&mut self, expr: &Expr) -> Option<Node> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return None;
        }
        let depth = self.depth;
        let node = crate::with_stack(|| self.connective(expr));
        self.depth = depth;
        node
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<Node>> {
        exprs.into_iter().map(|expr| self.read(expr)).collect()
    }

    fn digests<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<u64>> {
        Some(self.all(exprs)?.iter().map(Node::digest).collect())
    }

    fn bind(&mut self, locals: &[LocalId]) {
        for local in locals {
            self.depth += 1;
            self.locals.insert(*local, Node::atom("bound", [self.depth]));
        }
    }

    /// The digests of the sets. The names stay bound until the expression around them has been read.
    fn enter(&mut self, bounds: &[Bound]) -> Option<Vec<u64>> {
        let enter = |bound: &Bound| {
            let set = self.read(&bound.set)?.digest();
            self.bind(bound.pattern.locals());
            Some(mix("in", [set, bound.pattern.locals().len() as u64]))
        };
        bounds.iter().map(enter).collect()
    }

    fn connective(&mut self, expr: &Expr) -> Option<Node> {
        Some(match &expr.kind {
            ExprKind::Bool(holds) => Node::junction(*holds, []),
            ExprKind::Local(local) => self.locals.get(local)?.clone(),
            ExprKind::Let(_, body) => self.read(body)?,
            ExprKind::Call(def, args) => self.call(*def, args)?,
            ExprKind::And(all) => Node::junction(true, self.all(all)?),
            ExprKind::Or(any) => Node::junction(false, self.all(any)?),
            ExprKind::Unary(UnaryOp::Not, operand) => self.read(operand)?.negated(),
            ExprKind::Binary(BinaryOp::Implies, condition, then) => {
                Node::junction(false, [self.read(condition)?.negated(), self.read(then)?])
            }
            ExprKind::Binary(operator, left, right) => {
                let operands = self.digests([&**left, right])?;
                match operator {
                    BinaryOp::Equal | BinaryOp::Equivalent => unordered("=", operands),
                    BinaryOp::NotEqual => unordered("=", operands).negated(),
                    BinaryOp::NotIn => Node::atom("In", operands).negated(),
                    BinaryOp::Union | BinaryOp::Intersection => unordered(&format!("{operator:?}"), operands),
                    _ => Node::atom(&format!("{operator:?}"), operands),
                }
            }
            ExprKind::Forall(bounds, body) | ExprKind::Exists(bounds, body) => {
                let (is_all, sets) = (matches!(expr.kind, ExprKind::Forall(..)), self.enter(bounds)?);
                sets.into_iter().rfold(self.read(body)?, |body, set| Node::quantified(is_all, set, body))
            }
            _ => self.term(expr)?,
        })
    }

    fn term(&mut self, expr: &Expr) -> Option<Node> {
        let mut binder = |tag, bounds: &[Bound], body: &Expr| {
            let sets = self.enter(bounds)?;
            Some(Node::atom(tag, sets.into_iter().chain([self.read(body)?.digest()])))
        };
        let tag = match &expr.kind {
            ExprKind::Choose(bound, body) => return binder("choose", std::slice::from_ref(bound), body),
            ExprKind::Filter(bound, body) => return binder("filter", std::slice::from_ref(bound), body),
            ExprKind::Map(bounds, body) => return binder("map", bounds, body),
            ExprKind::Function(bounds, body) => return binder("function", bounds, body),
            ExprKind::Set(items) => return Some(unordered("set", self.digests(items)?)),
            ExprKind::Record(fields) | ExprKind::RecordSet(fields) => {
                let values = self.digests(fields.iter().map(|(_, value)| value))?;
                let named = fields.iter().zip(values).map(|((name, _), value)| mix(name, [value]));
                let tag = if matches!(expr.kind, ExprKind::Record(_)) { "record" } else { "records" };
                return Some(unordered(tag, named.collect()));
            }
            ExprKind::Lambda(locals, _) => {
                self.bind(locals);
                format!("lambda {}", locals.len())
            }
            ExprKind::Unbounded(operator, locals, _) => {
                self.bind(locals);
                format!("unbounded {operator:?} {}", locals.len())
            }
            ExprKind::Except(_, updates) => {
                self.bind(&updates.iter().filter_map(|update| update.old).collect::<Vec<_>>());
                let shapes = updates.iter().map(|update| (update.path.len(), update.old.is_some()));
                format!("except {:?}", shapes.collect::<Vec<_>>())
            }
            ExprKind::CallLocal(operator, _) => format!("call {}", self.locals.get(operator)?.digest()),
            ExprKind::Var(variable) => format!("variable {}", self.spec[*variable].name),
            ExprKind::Field(_, name) => format!("field {name}"),
            ExprKind::Unary(operator, _) => format!("{operator:?}"),
            ExprKind::Fairness { strong, .. } => format!("fair {strong}"),
            ExprKind::If(..) => "if".to_owned(),
            ExprKind::Case(..) => "case".to_owned(),
            ExprKind::Product(_) => "product".to_owned(),
            ExprKind::Tuple(_) => "tuple".to_owned(),
            ExprKind::FunctionSet(..) => "functions".to_owned(),
            ExprKind::Apply(..) => "apply".to_owned(),
            ExprKind::ActionOrStutter { .. } => "or stutter".to_owned(),
            ExprKind::ActionAndChange { .. } => "and change".to_owned(),
            ExprKind::Enabled { .. } => "enabled".to_owned(),
            ExprKind::Compose { .. } => "compose".to_owned(),
            literal => format!("{literal:?}"),
        };
        let mut operands = Vec::new();
        expr.for_each_child(|child| operands.push(child));
        Some(Node::atom(&tag, self.digests(operands)?))
    }

    fn call(&mut self, def: DefId, args: &[Expr]) -> Option<Node> {
        let (called, args) = (&self.spec[def], self.all(args)?);
        let digests = || args.iter().map(Node::digest).collect::<Vec<_>>();
        let Some(body) = called.expr() else {
            return Some(match (&*called.name, digests()) {
                (name @ ("+" | "*"), operands) => unordered(name, operands),
                (">", operands) => Node::atom("<", operands.into_iter().rev()),
                (">=", operands) => Node::atom("<", operands).negated(),
                ("<=", operands) => Node::atom("<", operands.into_iter().rev()).negated(),
                (name, operands) => Node::atom(name, operands),
            });
        };
        let mut recursions = self.entered.iter().rev().filter(|outer| self.spec[**outer].recursive);
        if let Some(distance) = recursions.position(|outer| *outer == def) {
            return Some(Node::atom(&format!("again {distance}"), digests()));
        }
        self.entered.push(def);
        let node = if called.recursive {
            self.bind(&called.params);
            let body = self.read(body)?.digest();
            Node::atom("recursive", digests().into_iter().chain([body]))
        } else {
            self.locals.extend(called.params.iter().copied().zip(args));
            self.read(body)?
        };
        self.entered.pop();
        Some(node)
    }
}

fn unordered(tag: &str, mut operands: Vec<u64>) -> Node {
    operands.sort_unstable();
    Node::atom(tag, operands)
}
