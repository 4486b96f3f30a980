---- MODULE WaitGroup ----
\* waitout 0.1.0.
EXTENDS Group

Notifies == IF parked = {} THEN UNCHANGED parked ELSE \E w \in parked : parked' = parked \ {w}

Add(actor, delta) == Counts(actor, delta, 0) /\ Notifies
Done(actor) == Counts(actor, 0, 1) /\ Notifies

Next == \/ \E w \in Workers : (pc[w] = "start" /\ Add(w, 1)) \/ (owed[w] > 0 /\ Done(w))
        \/ \E w \in Waiters : Wait(w) \/ Wait2(w)
====
