//! The one use of raw pointers that is derived: borrowing the content of an `UnsafeCell`.

use syn::{Expr, ExprUnsafe, Stmt, TypePtr, UnOp};

use super::{Flow, Machine, Step, Value};
use crate::program::Definition;

impl<'a> Machine<'a> {
    fn is_cell_pointer(&self, value: &Value<'a>) -> bool {
        self.adt_of(&self.type_of(value)).is_some_and(|adt| adt.is_library("CellPointer"))
    }

    pub(super) fn pointer_cast(&mut self, value: Value<'a>, to: &TypePtr) -> Flow<'a> {
        let (from, to) = (self.types.arg(&self.type_of(&value), 0), self.lower(&to.elem));
        if self.is_cell_pointer(&value) && self.types.may_be(&from, &to) {
            return Ok(value);
        }
        self.hole("a raw pointer")
    }

    pub(super) fn unsafe_block(&mut self, block: &'a ExprUnsafe) -> Flow<'a> {
        if let [Stmt::Expr(Expr::Reference(borrow), None)] = &block.block.stmts[..]
            && let Expr::Unary(content) = &*borrow.expr
            && matches!(content.op, UnOp::Deref(_))
            && self.is_safe(&content.expr)
            && let pointer = self.eval(&content.expr)?
            && self.is_cell_pointer(&pointer)
            && let Value::Ref(place) = self.project(&pointer, &Step::Part(0, 0))
        {
            return Ok(if borrow.mutability.is_some() { Value::Ref(place) } else { self.borrow(&place) });
        }
        self.blame(&block.unsafe_token);
        self.hole("an `unsafe` block")
    }

    /// Whether it is a local, a field, or `get()` on one, and so would compile outside the block too.
    fn is_safe(&self, pointer: &Expr) -> bool {
        let is_unsafe =
            |it: &Definition<'a>| matches!(it, Definition::Function(it) if it.signature.unsafety.is_some());
        match pointer {
            Expr::Path(it) => self.local(it).is_some(),
            Expr::Paren(it) => self.is_safe(&it.expr),
            Expr::Field(it) => self.is_safe(&it.base),
            Expr::MethodCall(it) if it.method == "get" && it.args.is_empty() => {
                self.is_safe(&it.receiver) && !self.program.members("get").iter().any(is_unsafe)
            }
            _ => false,
        }
    }
}
