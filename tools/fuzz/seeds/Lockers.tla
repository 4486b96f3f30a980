---- MODULE Lockers ----
EXTENDS Integers, FiniteSets, TLC
CONSTANTS Lockers, Clerks, Motto, Limit(_)
VARIABLES keys_out, renters
vars == <<keys_out, renters>>
Init == keys_out = 0 /\ renters = <<>>
Rent(locker) == IF locker \in DOMAIN renters THEN UNCHANGED vars
                ELSE keys_out' = keys_out + 1 /\ renters' = renters @@ locker :> FALSE
RentResult(locker) == locker \notin DOMAIN renters
ClearOut == renters' = [locker \in {it \in DOMAIN renters : ~renters[it]} |-> FALSE] /\ UNCHANGED keys_out
Next == ClearOut \/ \E locker \in Lockers : Rent(locker)
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
Twice(count) == 2 * count
Few == keys_out < Limit(1)
Rising == keys_out' >= keys_out
Fills == <>[](keys_out = Cardinality(Lockers))
Swaps == Permutations(Clerks)
Shown == [left |-> Cardinality(Lockers) - keys_out, motto |-> Motto]
====
