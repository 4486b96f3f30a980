//! Laws that hold for all values, tried on seeded random ones.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use fastrand::Rng;
use specula_engine::{At, Model, Value};

use crate::support::{def, model};

const SEEDS: u64 = 300;

/// An element of one of several kinds, each from a pool so small that sets overlap.
fn element(kind: u64, random: &mut Rng) -> Value {
    let small = |random: &mut Rng| Value::int(random.i64(-2..4));
    match kind % 8 {
        0 => small(random),
        1 => random
            .choice([i64::MIN.into(), 0.into(), i64::MAX.into(), (1_u64 << 63).into(), u64::MAX.into()])
            .unwrap(),
        2 => random.choice(["", "a", "ab", "b", "é"]).unwrap().into(),
        3 => Value::model_value(random.choice(["a", "b", "c", "d"]).unwrap()),
        4 => Value::set((0..random.u8(..3)).map(|_| small(random))),
        5 => Value::tuple((0..random.u8(..3)).map(|_| random.bool().into())),
        6 => Value::record([("on", random.bool().into()), ("id", element(3, random))]),
        _ => Value::function((0..random.u8(..3)).map(|_| (small(random), random.bool().into()))),
    }
}

fn elements(kind: u64, random: &mut Rng) -> Vec<Value> {
    (0..random.u8(..6)).map(|_| element(kind, random)).collect()
}

/// Sets `A`, `B`, `C`, sequences `s`, `t`, `u`, functions `f`, `g`, `h`, and elements `x`, `y`.
const PARAMETERS: &str = "A, B, C, s, t, u, f, g, h, x, y";

fn arguments(seed: u64) -> Vec<Value> {
    let random = &mut Rng::with_seed(seed);
    let mut all = Vec::new();
    all.extend([(); 3].map(|()| Value::set(elements(seed, random))));
    all.extend([(); 3].map(|()| Value::tuple(elements(seed, random))));
    all.extend(
        [(); 3].map(|()| Value::function(elements(seed, random).into_iter().zip(elements(seed, random)))),
    );
    all.extend([(); 2].map(|()| element(seed, random)));
    all
}

/// Evaluates both sides of each `left === right` on every seed's arguments.
fn assert_laws(laws: &str) {
    for law in laws.lines().map(str::trim).filter(|law| !law.is_empty()) {
        let (left, right) = law.split_once(" === ").unwrap_or((law, "TRUE"));
        let body = format!(
            "X == INSTANCE SequencesExt\nLeft({PARAMETERS}) == {left}\nRight({PARAMETERS}) == {right}"
        );
        let model = model(&body, "");
        for seed in 0..SEEDS {
            let [left, right] = ["Left", "Right"].map(|side| side_of(&model, side, seed, law));
            assert_same(&left, &right, &format!("{law}, seed {seed}"));
        }
    }
}

fn side_of(model: &Model, side: &str, seed: u64, law: &str) -> Value {
    let value = model.evaluate(def(model, side), &arguments(seed), At::Constant);
    value.unwrap_or_else(|error| panic!("{law}, seed {seed}: {error}"))
}

/// Equal in every sense that the checker relies on, alone and inside other values.
fn assert_same(a: &Value, b: &Value, context: &str) {
    let nested = |value: &Value| Value::set([Value::record([("in", Value::tuple([value.clone()]))])]);
    let hasher = std::hash::RandomState::new();
    for (a, b) in [(a.clone(), b.clone()), (nested(a), nested(b))] {
        assert_eq!(a, b, "{context}");
        assert_eq!(a.equals(&b), Ok(true), "{context}");
        assert!(a.cmp(&b).is_eq(), "{context}");
        assert_eq!(a.content_hash(), b.content_hash(), "{context}");
        assert_eq!(hasher.hash_one(&a), hasher.hash_one(&b), "{context}");
    }
}

#[test]
fn laws_of_sets() {
    assert_laws(
        r"A \cup B === B \cup A
        A \cap (B \cup C) === (A \cap B) \cup (A \cap C)
        A \ (B \cup C) === (A \ B) \cap (A \ C)
        A \cup (A \cap B) === A
        A \cap B === {e \in A : e \in B}
        A \subseteq B === A \cup B = B
        A \in SUBSET B === \A e \in A : e \in B
        UNION {A, B, C} === A \cup B \cup C
        UNION SUBSET A === A
        (SUBSET A) \cap (SUBSET B) === SUBSET (A \cap B)
        Cardinality(A \cup B) + Cardinality(A \cap B) === Cardinality(A) + Cardinality(B)
        Cardinality(SUBSET A) === 2 ^ Cardinality(A)
        A \X (B \cup C) === (A \X B) \cup (A \X C)
        (A \X B) \cap (B \X C) === (A \cap B) \X (B \cap C)
        A # {} => (CHOOSE e \in A : TRUE) = (CHOOSE e \in (A \ B) \cup (A \cap B) : TRUE)",
    );
}

#[test]
fn laws_of_functions() {
    assert_laws(
        r"[e \in DOMAIN f |-> f[e]] === f
        (f @@ g) @@ h === f @@ (g @@ h)
        DOMAIN (f @@ g) === DOMAIN f \cup DOMAIN g
        \A e \in DOMAIN (f @@ g) : (f @@ g)[e] = IF e \in DOMAIN f THEN f[e] ELSE g[e]
        [f EXCEPT ![x] = y] === [e \in DOMAIN f |-> IF e = x THEN y ELSE f[e]]
        [f EXCEPT ![x] = x, ![x] = y] === [f EXCEPT ![x] = y]
        [f EXCEPT ![x] = @] === f
        \A e \in DOMAIN f : [[f EXCEPT ![e] = y] EXCEPT ![e] = f[e]] = f
        [[a |-> f] EXCEPT !.a[x] = y] === [a |-> [f EXCEPT ![x] = y]]
        f \in [A -> B] === DOMAIN f = A /\ \A e \in A : f[e] \in B
        Cardinality([A \cap B -> C \cup {x}]) === Cardinality(C \cup {x}) ^ Cardinality(A \cap B)",
    );
}

#[test]
fn laws_of_sequences() {
    assert_laws(
        r"(s \o t) \o u === s \o (t \o u)
        Len(s \o t) === Len(s) + Len(t)
        Append(s, x) === s \o <<x>>
        Tail(<<x>> \o s) === s
        Head(<<x>> \o s) === x
        SubSeq(s \o t, Len(s) + 1, Len(s \o t)) === t
        SelectSeq(s \o t, LAMBDA e : e \in A) === SelectSeq(s, LAMBDA e : e \in A) \o SelectSeq(t, LAMBDA e : e \in A)
        s \in Seq(A) === X!ToSet(s) \subseteq A
        X!Reverse(s \o t) === X!Reverse(t) \o X!Reverse(s)
        X!FoldLeft(Append, s, t) === s \o t
        X!IsPrefix(s, t) === s \in X!Prefixes(t)
        X!ToSet(X!SetToSeq(A)) === A
        X!ToBag(s \o t) === X!(+)(X!ToBag(s), X!ToBag(t))",
    );
}

#[test]
fn equal_values_hash_equally_however_they_were_built() {
    assert_laws(
        r#"[i \in 1..Len(s) |-> s[i]] === s
        (2 :> y) @@ (1 :> x) === <<x, y>>
        [e \in {} |-> x] === <<>>
        [k \in {"b", "a"} |-> IF k = "a" THEN x ELSE y] === [a |-> x, b |-> y]
        ("b" :> y) @@ [a |-> x] === [b |-> y, a |-> x]
        [<<p, q>> \in A \X B |-> p] === [p \in A, q \in B |-> p]
        1..Len(s) === {i + 1 : i \in 0..Len(s) - 1}
        Len(s)..-1 === {}
        1..2000 + Len(s) === {i \in 0..3000 : i > 0 /\ i <= 2000 + Len(s)}
        A \X B === {<<p, q>> : p \in A, q \in B}
        [1..2 -> A] === A \X A
        [a : A, b : B] === {[a |-> p, b |-> q] : p \in A, q \in B}
        [{"a"} -> A] === [a : A]
        SUBSET {x, y} === {{}, {x}, {y}, {x, y}}
        X!kSubset(1, A) === {{e} : e \in A}
        BOOLEAN === {x = x, x # x}
        "a" \o "b" === "ab"
        (18446744073709551615 - Len(s)) - 18446744073709551615 === -Len(s)
        (9223372036854775807 + 1) - 1 === 9223372036854775807"#,
    );
}

#[test]
fn order_of_construction_and_remembered_hashes_do_not_matter() {
    for seed in 0..SEEDS {
        let random = &mut Rng::with_seed(seed);
        let mut items = elements(seed, random);
        let function = |keys: &[Value]| Value::function(keys.iter().map(|key| (key.clone(), Value::TRUE)));
        let (set, first) = (Value::set(items.clone()), function(&items));
        random.shuffle(&mut items);
        assert_same(&set, &Value::set([&items[..], &items].concat()), &format!("seed {seed}"));
        // That has hashed `first`, which must not leave a stale hash in what is derived from it.
        assert_same(&first, &function(&items), &format!("seed {seed}"));
        for key in &items {
            let fresh = Value::function(items.iter().map(|each| (each.clone(), (each != key).into())));
            assert_same(&first.except(key, Value::FALSE).unwrap(), &fresh, &format!("seed {seed}"));
        }
    }
}

#[test]
fn the_order_is_total_and_distinct_values_hash_apart() {
    let mut values: Vec<_> = (0..SEEDS).flat_map(arguments).collect();
    values.sort();
    values.dedup();
    for (index, low) in values.iter().enumerate().step_by(20) {
        assert!(
            values[index + 1..].iter().all(|high| low.cmp(high).is_lt() && high.cmp(low).is_gt()),
            "{low}"
        );
    }
    assert!(values.len() > 1000);
    assert_eq!(values.iter().map(Value::content_hash).collect::<BTreeSet<_>>().len(), values.len());
}
