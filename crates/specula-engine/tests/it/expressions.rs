//! The values of constant expressions, and their errors.

use specula_engine::ErrorKind;

use crate::support::evaluate;

#[track_caller]
fn gives(definitions: &str, expression: &str, expected: &str) {
    let value = evaluate(definitions, expression).unwrap_or_else(|error| panic!("{expression}: {error}"));
    assert_eq!(value.to_string(), expected, "{expression}");
}

#[track_caller]
fn fails(definitions: &str, expression: &str, kind: ErrorKind, message: &str) {
    let error = evaluate(definitions, expression).expect_err(expression);
    assert!(error.kind() == kind && error.message().contains(message), "{expression}: {error:?}");
    assert!(error.span().is_some(), "{expression}");
}

#[test]
fn integers_hold_u64_and_i64_and_never_wrap() {
    gives("", "9223372036854775807 + 1", "9223372036854775808");
    gives("", "18446744073709551615 - 18446744073709551614", "1");
    gives("", "(0 - 2)^63", "-9223372036854775808");
    gives("", r"<<(-7) \div 2, (-7) % 2, 7 \div (-2)>>", "<<-4, 1, -4>>");
    for overflowing in ["18446744073709551615 + 1", "(0 - 2)^63 - 1", "2^64", "2^1000", "2^40 * 2^40"] {
        fails("", overflowing, ErrorKind::Model, "overflow");
    }
    fails("", r"1 \div 0", ErrorKind::Model, "divided by 0");
}

#[test]
fn a_function_is_the_same_however_it_was_built() {
    gives("", r"{<<5, 6>>, [i \in 1..2 |-> i + 4], 2 :> 6 @@ 1 :> 5}", "{<<5, 6>>}");
    gives("", r#"{[a |-> 1], [k \in {"a"} |-> 1], "a" :> 1}"#, "{[a |-> 1]}");
    gives("", r"[x \in {} |-> 1] = <<>>", "TRUE");
    gives("", r"Cardinality({1..20, {i + 1 : i \in 0..19}})", "1");
    gives("", "[<<[a |-> 1], 2>> EXCEPT ![1].a = @ + 1, ![2] = @ * 3, ![9] = 0]", "<<[a |-> 2], 6>>");
}

#[test]
fn values_of_different_kinds_are_not_compared() {
    fails("", r#"1 = "1""#, ErrorKind::Model, "cannot compare");
    fails("", r#"<<1>> = <<"1">>"#, ErrorKind::Model, "cannot compare");
    fails("", r#""a" \in {1, 2}"#, ErrorKind::Model, "cannot compare");
    gives("", r#"[tag |-> "a", value |-> 1] = [tag |-> "b", value |-> "x"]"#, "FALSE");
}

#[test]
fn infinite_and_huge_sets_answer_membership() {
    gives(
        "Positive == {n \\in Nat : n > 0}",
        r"<<3 \in Positive, 0 \in Positive, <<1>> \in Seq(Positive)>>",
        "<<TRUE, FALSE, TRUE>>",
    );
    gives("", r"[a |-> {1}] \in [a : SUBSET (Nat \ {0})]", "TRUE");
    gives("", r"[i \in 1..50 |-> i] \in UNION {[1..n -> 1..50] : n \in 49..50}", "TRUE");
    gives(
        "Covers(n) == {S \\in SUBSET SUBSET (1..n) : UNION S = 1..n}",
        r"\A n \in 5..7 : {1..n} \in Covers(n)",
        "TRUE",
    );
    gives("", r"[n \in Nat |-> n * n][12]", "144");
    gives("", r"[[n \in Nat |-> 0] EXCEPT ![3] = 7][3]", "7");
    fails("", r"\E n \in Nat : n < 0", ErrorKind::Model, "infinite");
}

#[test]
fn huge_sets_are_refused_with_the_limit() {
    fails("", r"\A S \in SUBSET (1..60) : S = S", ErrorKind::Limit, "4294967296");
    fails("", "Cardinality([1..40 -> 1..40])", ErrorKind::Limit, "4294967296");
    fails("", "UNION SUBSET (1..30)", ErrorKind::Limit, "10000000");
}

#[test]
fn arguments_are_evaluated_only_where_they_are_used() {
    gives("Pick(c, a, b) == IF c THEN a ELSE b", "Pick(TRUE, 1, Head(<<>>))", "1");
    gives(
        "RECURSIVE Down(_, _)\nDown(n, unused) == IF n = 0 THEN 0 ELSE Down(n - 1, Head(<<>>))",
        "Down(3, 0)",
        "0",
    );
    gives("", "LET bad == Head(<<>>) IN 2", "2");
    gives("", r"LET f == [i \in 0..2 |-> 6 \div i] IN f[2]", "3");
    fails("", r"[i \in 0..2 |-> 6 \div i]", ErrorKind::Model, "divided by 0");
    fails("", r"{i \in 0..2 : 6 \div i = 3} = {2}", ErrorKind::Model, "divided by 0");
}

#[test]
fn recursion_keeps_each_activations_names() {
    let parity =
        "RECURSIVE Even(_), Odd(_)\nEven(n) == n = 0 \\/ Odd(n - 1)\nOdd(n) == n # 0 /\\ Even(n - 1)";
    gives(parity, "<<Even(10), Odd(10)>>", "<<TRUE, FALSE>>");
    let sums =
        "RECURSIVE Sums(_)\nSums(n) == IF n = 0 THEN {0} ELSE {a + b : a \\in {0, n}, b \\in Sums(n - 1)}";
    gives(sums, "Sums(3)", "{0, 1, 2, 3, 4, 5, 6}");
    let nested = "RECURSIVE Outer(_)\nOuter(n) == LET f[i \\in 0..n] == IF i = 0 THEN n ELSE Outer(n - 1) + f[i - 1] + i IN f[n]";
    gives(nested, "Outer(3)", "36");
    gives("fib[n \\in Nat] == IF n < 2 THEN n ELSE fib[n - 1] + fib[n - 2]", "fib[80]", "23416728348467685");
    let rows = "row[i \\in 0..3] == [j \\in 0..3 |-> IF j = 0 THEN i ELSE row[i][j - 1] + 10]";
    gives(rows, "row[2]", "(0 :> 2 @@ 1 :> 12 @@ 2 :> 22 @@ 3 :> 32)");
    gives("RECURSIVE Sum(_)\nSum(n) == IF n = 0 THEN 0 ELSE n + Sum(n - 1)", "Sum(20000)", "200010000");
}

#[test]
fn runaway_recursion_is_refused() {
    fails("RECURSIVE Up(_)\nUp(n) == Up(n + 1) + 1", "Up(0)", ErrorKind::Limit, "50000 calls");
    fails("f[n \\in 0..1] == f[n] + 1", "f[0]", ErrorKind::Model, "in terms of itself");
}

#[test]
fn values_may_nest_as_deeply_as_recursion_goes() {
    let nest = "RECURSIVE Nest(_)\nNest(n) == IF n = 0 THEN <<>> ELSE <<Nest(n - 1)>>";
    gives(nest, "<<Nest(20000) = Nest(20000), Cardinality({Nest(20000), Nest(19999)})>>", "<<TRUE, 2>>");
    assert_eq!(evaluate(nest, "Nest(20000)").unwrap().to_string().len(), 4 * 20001);
    fails(
        "RECURSIVE Double(_)\nDouble(s) == Double(s \\o s)",
        r#"Double("abcdefgh")"#,
        ErrorKind::Limit,
        "10000000",
    );
}

#[test]
fn operators_are_arguments() {
    gives("Twice(F(_), x) == F(F(x))", r"{Twice(LAMBDA y : y * k, 1) : k \in 2..3}", "{4, 9}");
    gives("a ++ b == a + 2 * b\nOn(F(_, _)) == F(1, 2)", "On(++)", "5");
    gives("", r"{SelectSeq(<<1, 2, 3>>, LAMBDA n : n > k) : k \in 1..2}", "{<<3>>, <<2, 3>>}");
}

#[test]
fn choose_takes_strings_in_the_order_of_their_first_mention() {
    gives("", r#"CHOOSE s \in {"pear", "apple"} : TRUE"#, r#""pear""#);
    gives("apple == 1", r#"CHOOSE s \in {"pear", "apple"} : TRUE"#, r#""apple""#);
    gives("", r"CHOOSE S \in {{1, 2}, {3}} : TRUE", "{3}");
    gives("", r"CHOOSE r \in {[z |-> 1, a |-> 0], [z |-> 0, a |-> 1]} : TRUE", "[a |-> 1, z |-> 0]");
}

#[test]
fn registers_and_assertions() {
    gives(
        "",
        "<<TLCSet(1, 5), TLCGetAndSet(1, +, 2, 0), TLCGet(1), TLCGetOrDefault(2, 9)>>",
        "<<TRUE, 5, 7, 9>>",
    );
    fails("", r#"Assert(1 > 2, "too small")"#, ErrorKind::Assertion, "too small");
    fails("", r#"TLCGet("revision")"#, ErrorKind::Unsupported, "revision");
    fails("", "CASE FALSE -> 1", ErrorKind::Model, "no arm");
}
