//! The module `Relation`. A relation is a function from pairs to Booleans or, for the `Under` forms, an
//! operator.

use itertools::iproduct;

use super::digraph::Digraph;
use super::support::all;
use crate::native::{Call, Native};
use crate::{Result, Value};

macro_rules! operators {
    ($($name:literal: $($law:ident)+;)+) => {
        &[
            $(
                Native::pure($name, |call| obeys(call, by_function, &[$($law),+])),
                Native::pure(concat!($name, "Under"), |call| obeys(call, by_operator, &[$($law),+])),
            )+
            Native::pure("TransitiveClosure", |call| graph(call)?.closure(Digraph::beyond)),
            Native::pure("ReflexiveTransitiveClosure", |call| graph(call)?.closure(Digraph::within_reach)),
            Native::pure("IsConnected", |call| Ok(graph(call)?.is_strongly_connected().into())),
        ]
    };
}

pub(super) const OPERATORS: &[Native] = operators! {
    "IsReflexive": reflexive;
    "IsIrreflexive": irreflexive;
    "IsSymmetric": symmetric;
    "IsAntiSymmetric": antisymmetric;
    "IsAsymmetric": irreflexive antisymmetric;
    "IsTransitive": transitive;
    "IsStrictlyPartiallyOrdered": irreflexive antisymmetric transitive;
    "IsPartiallyOrdered": reflexive antisymmetric transitive;
    "IsStrictlyTotallyOrdered": irreflexive antisymmetric transitive connex;
    "IsTotallyOrdered": reflexive antisymmetric transitive connex;
};

type Lookup = fn(&mut Call<'_>, [Value; 2]) -> Result<Value>;
type Related<'a> = &'a mut dyn FnMut(&Value, &Value) -> Result<bool>;
type Law = fn(Related<'_>, &[Value]) -> Result<bool>;

fn by_function(call: &mut Call<'_>, pair: [Value; 2]) -> Result<Value> {
    call.arg(0).apply(&Value::tuple(pair))
}

fn by_operator(call: &mut Call<'_>, pair: [Value; 2]) -> Result<Value> {
    call.apply(0, &pair)
}

fn obeys(call: &mut Call<'_>, lookup: Lookup, laws: &[Law]) -> Result<Value> {
    let set = call.arg(1).as_set()?;
    let mut related = |a: &Value, b: &Value| lookup(call, [a.clone(), b.clone()])?.as_bool();
    all(laws, |law| law(&mut related, set)).map(Value::bool)
}

fn reflexive(related: Related<'_>, set: &[Value]) -> Result<bool> {
    all(set, |x| related(x, x))
}

fn irreflexive(related: Related<'_>, set: &[Value]) -> Result<bool> {
    all(set, |x| Ok(!related(x, x)?))
}

fn symmetric(related: Related<'_>, set: &[Value]) -> Result<bool> {
    all(iproduct!(set, set), |(x, y)| Ok(related(x, y)? == related(y, x)?))
}

fn antisymmetric(related: Related<'_>, set: &[Value]) -> Result<bool> {
    all(iproduct!(set, set), |(x, y)| Ok(x == y || !related(x, y)? || !related(y, x)?))
}

fn transitive(related: Related<'_>, set: &[Value]) -> Result<bool> {
    all(iproduct!(set, set), |(x, y)| {
        Ok(!related(x, y)? || all(set, |z| Ok(!related(y, z)? || related(x, z)?))?)
    })
}

fn connex(related: Related<'_>, set: &[Value]) -> Result<bool> {
    all(iproduct!(set, set), |(x, y)| Ok(x == y || related(x, y)? || related(y, x)?))
}

fn graph<'a>(call: &mut Call<'a>) -> Result<Digraph<'a>> {
    let mut graph = Digraph::new(call.arg(1))?;
    for (from, to) in iproduct!(graph.nodes, graph.nodes) {
        if by_function(call, [from.clone(), to.clone()])?.as_bool()? {
            graph.link(from, to);
        }
    }
    Ok(graph)
}
