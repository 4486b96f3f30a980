//! How each operator without TLA+ text is compiled.

use super::ir::{Binary, Special};
use crate::native::Native;
use crate::run::operators as op;
use crate::{Result, Value, modules};

#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    Constant(fn() -> Value),
    Unary(fn(&Value) -> Result<Value>),
    Binary(Binary),
    Special(Special),
    /// Means its first argument; the rest is a hint to TLC.
    Identity,
    Native(&'static Native),
}

static SUB_SEQ: Native = Native::pure("SubSeq", op::sub_seq);
static SELECT_SEQ: Native = Native::pure("SelectSeq", op::select_seq);
static TO_TRACE: Native = Native::pure("ToTrace", op::to_trace);

pub(crate) fn find(module: &str, name: &str) -> Option<Builtin> {
    let binary = |operator| Builtin::Binary(Binary::Other(operator));
    Some(match (module, name) {
        ("Naturals", "Nat") => Builtin::Constant(Value::naturals),
        ("Naturals", "+") => Builtin::Binary(Binary::Add),
        ("Naturals", "-") => Builtin::Binary(Binary::Subtract),
        ("Naturals", "<") => Builtin::Binary(Binary::Less),
        ("Naturals", "<=") => Builtin::Binary(Binary::AtMost),
        ("Naturals", ">") => Builtin::Binary(Binary::Greater),
        ("Naturals", ">=") => Builtin::Binary(Binary::AtLeast),
        ("Naturals", "..") => Builtin::Binary(Binary::Interval),
        ("Naturals", "*") => binary(op::multiply),
        ("Naturals", "^") => binary(op::power),
        ("Naturals", "%") => binary(op::modulo),
        ("Naturals", "\\div") => binary(op::divide),
        ("Integers", "Int") => Builtin::Constant(Value::integers),
        ("Integers", "-.") => Builtin::Unary(op::negate),
        ("Reals", "Real") => Builtin::Constant(Value::reals),
        ("Sequences", "Seq") => Builtin::Unary(Value::sequences),
        ("Sequences", "Len") => Builtin::Unary(op::len),
        ("Sequences", "Head") => Builtin::Unary(op::head),
        ("Sequences", "Tail") => Builtin::Unary(op::tail),
        ("Sequences", "\\o") => binary(op::concatenate),
        ("Sequences", "Append") => binary(op::append),
        ("Sequences", "SubSeq") => Builtin::Native(&SUB_SEQ),
        ("Sequences", "SelectSeq") => Builtin::Native(&SELECT_SEQ),
        ("FiniteSets", "Cardinality") => Builtin::Unary(op::cardinality),
        ("FiniteSets", "IsFiniteSet") => Builtin::Unary(|set| set.is_finite().map(Value::bool)),
        ("TLC", ":>") => binary(Value::singleton),
        ("TLC", "@@") => binary(Value::merge),
        ("TLC", "Assert") => Builtin::Special(Special::Assert),
        ("TLC", "TLCGet") => Builtin::Special(Special::Get { next: false }),
        ("TLC", "TLCSet") => Builtin::Special(Special::Set),
        ("TLC", "TLCEval") | ("TLCExt", "TLCNoOp" | "TLCCache") => Builtin::Identity,
        ("TLCExt", "AssertError") => Builtin::Special(Special::AssertError),
        ("TLCExt", "TLCGetOrDefault") => Builtin::Special(Special::GetOrDefault),
        ("TLCExt", "TLCGetAndSet") => Builtin::Special(Special::GetAndSet),
        ("TLCExt", "Trace") => Builtin::Special(Special::Trace { next: false }),
        ("TLCExt", "CounterExample") => Builtin::Special(Special::CounterExample),
        ("TLCExt", "ToTrace") => Builtin::Native(&TO_TRACE),
        _ => Builtin::Native(modules::find(module, name)?),
    })
}
