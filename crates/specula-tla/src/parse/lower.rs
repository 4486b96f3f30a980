//! Converts the grammar's tree, which has no error in it, to units and definitions.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use tree_sitter::{Node, Tree, TreeCursor};

use super::layout::Layout;
use crate::syntax::{Declaration, Definition, Expr, Instance, Module, Operator, Statement, Unit, Word};
use crate::tree::Name;
use crate::{Diagnostic, MAX_NESTING, Span, operators};

pub(super) type Lowered<T> = Result<T, Diagnostic>;

pub(super) struct Lower<'a> {
    pub layout: &'a Layout<'a>,
    root: Node<'a>,
    cursor: TreeCursor<'a>,
    names: FxHashSet<Name>,
    /// How many modules and expressions enclose the current node.
    pub depth: usize,
    /// The greatest height among the expressions finished within the current one.
    pub height: usize,
}

impl<'a> Lower<'a> {
    pub(super) fn new(layout: &'a Layout<'a>, tree: &'a Tree) -> Self {
        let names = FxHashSet::default();
        Lower { layout, root: tree.root_node(), cursor: tree.walk(), names, depth: 0, height: 0 }
    }

    pub(super) fn root_module(mut self) -> Lowered<Module> {
        let module = self.descendant(self.root, "module")?;
        self.module(module)
    }

    pub(super) fn root_expression(mut self) -> Lowered<Expr> {
        let mut node = self.root;
        for kind in ["module", "operator_definition", "parentheses"] {
            node = self.descendant(node, kind)?;
        }
        let [inner] = self.exactly(node)?;
        self.expr(inner)
    }

    fn descendant(&mut self, node: Node<'a>, kind: &str) -> Lowered<Node<'a>> {
        self.children(node).into_iter().find(|child| child.kind() == kind).ok_or_else(|| self.malformed(node))
    }

    /// The children that are more than punctuation or keywords.
    pub(super) fn children(&mut self, node: Node<'a>) -> Vec<Node<'a>> {
        const PUNCTUATION: &[&str] = &[
            "def_eq",
            "set_in",
            "gets",
            "all_map_to",
            "maps_to",
            "case_box",
            "case_arrow",
            "label_as",
            "bullet_conj",
            "bullet_disj",
            "header_line",
            "single_line",
            "double_line",
            "rangle_bracket_sub",
        ];
        let all = node.children(&mut self.cursor);
        all.filter(|child| child.is_named() && !PUNCTUATION.contains(&child.kind())).collect()
    }

    pub(super) fn exactly<const N: usize>(&mut self, node: Node<'a>) -> Lowered<[Node<'a>; N]> {
        self.children(node).try_into().map_err(|_| self.malformed(node))
    }

    /// The last child, and those before it.
    pub(super) fn split_last(&mut self, node: Node<'a>) -> Lowered<(Vec<Node<'a>>, Node<'a>)> {
        let mut children = self.children(node);
        let last = children.pop().ok_or_else(|| self.malformed(node))?;
        Ok((children, last))
    }

    /// The first child, and those after it.
    pub(super) fn split_first(&mut self, node: Node<'a>) -> Lowered<(Node<'a>, Vec<Node<'a>>)> {
        let mut children = self.children(node);
        if children.is_empty() {
            return Err(self.malformed(node));
        }
        Ok((children.remove(0), children))
    }

    pub(super) fn each<T>(
        &mut self,
        nodes: Vec<Node<'a>>,
        mut lower: impl FnMut(&mut Self, Node<'a>) -> Lowered<T>,
    ) -> Lowered<Vec<T>> {
        nodes.into_iter().map(|node| lower(self, node)).collect()
    }

    pub(super) fn each_child<T>(
        &mut self,
        node: Node<'a>,
        lower: impl FnMut(&mut Self, Node<'a>) -> Lowered<T>,
    ) -> Lowered<Vec<T>> {
        let children = self.children(node);
        self.each(children, lower)
    }

    pub(super) fn malformed(&self, node: Node) -> Diagnostic {
        Diagnostic::error(format!("a {} cannot stand here", node.kind().replace('_', " ")), self.span(node))
    }

    pub(super) fn text(&self, node: Node) -> &'a str {
        self.layout
            .token_text(node.byte_range())
            .unwrap_or_else(|| self.layout.text[node.byte_range()].trim_ascii())
    }

    pub(super) fn span(&self, node: Node) -> Span {
        self.layout.span(node.byte_range())
    }

    pub(super) fn intern(&mut self, text: &str) -> Name {
        if let Some(name) = self.names.get(text) {
            return name.clone();
        }
        let name = Name::from(text);
        self.names.insert(name.clone());
        name
    }

    pub(super) fn word(&mut self, node: Node) -> Lowered<Word> {
        let span = self.span(node);
        let name = match self.text(node) {
            "ℕ" => "Nat",
            "ℤ" => "Int",
            "ℝ" => "Real",
            "-" if node.kind() == "negative" => "-.",
            text if super::is_keyword(text) && operators::find(text).is_none() => {
                return Err(Diagnostic::error(format!("`{text}` is a keyword and cannot be a name"), span));
            }
            text => operators::find(text).map_or(text, |operator| operator.name()),
        };
        Ok(Word { name: self.intern(name), span })
    }

    fn module(&mut self, node: Node<'a>) -> Lowered<Module> {
        let (name, rest) = self.split_first(node)?;
        let mut module = Module { name: self.word(name)?, extends: Vec::new(), units: Vec::new() };
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(super::too_deep("modules", MAX_NESTING, module.name.span));
        }
        for child in rest {
            match child.kind() {
                "extends" => module.extends = self.each_child(child, Self::word)?,
                _ => module.units.extend(self.unit(child, false)?),
            }
        }
        self.depth -= 1;
        Ok(module)
    }

    fn unit(&mut self, node: Node<'a>, local: bool) -> Lowered<Option<Unit>> {
        Ok(Some(match node.kind() {
            "variable_declaration" => Unit::Variables(self.each_child(node, Self::word)?),
            "constant_declaration" => Unit::Constants(self.each_child(node, Self::declaration)?),
            "local_definition" => {
                let [inner] = self.exactly(node)?;
                return self.unit(inner, true);
            }
            "instance" => Unit::Instance { local, instance: self.instance(node)? },
            "assumption" => return Ok(self.statement(node)?.map(Unit::Assumption)),
            "theorem" => return Ok(self.statement(node)?.map(Unit::Theorem)),
            "use_or_hide" => return Ok(None),
            "module" => Unit::Module(Arc::new(self.module(node)?)),
            _ => Unit::Definition { local, definition: self.definition(node)? },
        }))
    }

    fn statement(&mut self, node: Node<'a>) -> Lowered<Option<Statement>> {
        let (first, rest) = self.split_first(node)?;
        let (name, body) = match (first.kind(), rest.first()) {
            ("identifier", Some(body)) => (Some(self.word(first)?), *body),
            _ => (None, first),
        };
        if body.kind() == "assume_prove" {
            return Ok(None);
        }
        Ok(Some(Statement { name, expr: self.expr(body)? }))
    }

    fn declaration(&mut self, node: Node<'a>) -> Lowered<Declaration> {
        if node.kind() != "operator_declaration" {
            return Ok(Declaration { name: self.word(node)?, arity: 0 });
        }
        let children = self.children(node);
        let name = children.iter().find(|child| child.kind() != "placeholder");
        let name = *name.ok_or_else(|| self.malformed(node))?;
        Ok(Declaration { name: self.word(name)?, arity: children.len() - 1 })
    }

    pub(super) fn definition(&mut self, node: Node<'a>) -> Lowered<Definition> {
        if node.kind() == "recursive_declaration" {
            return Ok(Definition::Recursive(self.each_child(node, Self::declaration)?));
        }
        let (mut head, body) = self.split_last(node)?;
        if head.is_empty() {
            return Err(self.malformed(node));
        }
        let symbol = head.iter().position(|child| child.kind().ends_with("_op_symbol"));
        let name = self.word(head.remove(symbol.unwrap_or(0)))?;
        Ok(match node.kind() {
            "function_definition" => {
                let bounds = self.each(head, Self::bound)?;
                Definition::Function { name, bounds, body: self.expr(body)? }
            }
            "module_definition" => {
                let params = self.each(head, Self::declaration)?;
                Definition::Instance { name, params, instance: self.instance(body)? }
            }
            _ => {
                let params = self.each(head, Self::declaration)?;
                Definition::Operator(Arc::new(Operator { name, params, body: self.expr(body)? }))
            }
        })
    }

    fn instance(&mut self, node: Node<'a>) -> Lowered<Instance> {
        let (module, substitutions) = self.split_first(node)?;
        let substitutions = self.each(substitutions, |this, substitution| {
            let [target, value] = this.exactly(substitution)?;
            Ok((this.word(target)?, this.expr(value)?))
        })?;
        Ok(Instance { module: self.word(module)?, substitutions })
    }
}
