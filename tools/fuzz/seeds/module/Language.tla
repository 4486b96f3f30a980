---- MODULE spec ----
EXTENDS Integers, Sequences, FiniteSets, TLC
---- MODULE Inner ----
CONSTANT Size
VARIABLE cell
Grow(by) == cell' = (cell + by) % Size
====
VARIABLES x, f
I(size) == INSTANCE Inner WITH Size <- size, cell <- x
RECURSIVE Sum(_)
Sum(S) == IF S = {} THEN 0 ELSE LET e == CHOOSE e \in S : TRUE IN e + Sum(S \ {e})
fact[n \in 0..3] == CASE n = 0 -> 1 [] OTHER -> n * fact[n - 1]
a ++ b == <<a, b>> \o SelectSeq(<<1, 2>>, LAMBDA e : e > a)
Init == x \in 0..1 /\ f = [p \in 1..2, q \in {"a"} |-> [n |-> p]]
Next == \/ I(3)!Grow(1) /\ UNCHANGED f
        \/ \E <<p, q>> \in (1..2) \X {"a"} : x' = Len(p ++ q) /\ f' = [f EXCEPT ![p, q].n = @ % 2]
Spec == Init /\ [][Next]_<<x, f>> /\ SF_x(Next)
Inv == label:: \A s \in SUBSET {x, fact[2]} : Sum(s) < 9 /\ f \in [DOMAIN f -> [n : Nat]] /\ ENABLED <<Next>>_x
Live == (x = 0) ~> []<>(x \in UNION {{e ^ 2} : e \in 0..x})
====
SPECIFICATION Spec INVARIANT Inv PROPERTY Live
