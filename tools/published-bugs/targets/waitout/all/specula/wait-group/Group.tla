---- MODULE Group ----
\* What both versions of waitout's WaitGroup have in common.
EXTENDS Naturals, FiniteSets

CONSTANTS Workers, Waiters

VARIABLES count,   \* the field
          parked,  \* waiters on the condition variable
          owed,    \* by worker: its calls of `done` to come
          pc       \* by thread

Init == /\ count = Cardinality(Workers) /\ parked = {}
        /\ owed = [w \in Workers |-> 1]
        /\ pc = [t \in Workers \cup Waiters |-> "start"]

Counts(worker, added, removed) ==
    /\ count' = (count + added) - removed
    /\ owed' = [owed EXCEPT ![worker] = (@ + added) - removed]
    /\ pc' = [pc EXCEPT ![worker] = "working"]

Looks(waiter) ==
    /\ pc' = [pc EXCEPT ![waiter] = IF count > 0 THEN "waiting" ELSE "returned"]
    /\ parked' = IF count > 0 THEN parked \cup {waiter} ELSE parked
    /\ UNCHANGED <<count, owed>>

Wait(actor) == pc[actor] = "start" /\ Looks(actor)
Wait2(actor) == pc[actor] = "waiting" /\ actor \notin parked /\ Looks(actor)

Quiescent == /\ \A w \in Workers : owed[w] = 0
             /\ \A w \in Waiters : pc[w] = "returned" \/ w \in parked

NobodyWaitsAtZero == Quiescent => parked = {} \/ count > 0
====
