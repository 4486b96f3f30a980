---- MODULE WaitGroup ----
\* waitout 0.1.1.
EXTENDS Group

Notifies == parked' = IF count' = 0 THEN {} ELSE parked

Add(actor, delta) == Counts(actor, delta, 0) /\ Notifies
Done(actor) == Counts(actor, 0, 1) /\ Notifies

Next == \/ \E w \in Workers : (pc[w] = "start" /\ Add(w, 1)) \/ (owed[w] > 0 /\ Done(w))
        \/ \E w \in Waiters : Wait(w) \/ Wait2(w)
====
