---- MODULE Counter ----
EXTENDS Naturals

CONSTANTS Threads, SavesEach

VARIABLES stored, saves,  \* the fields of Row
          done            \* by thread: its completed saves

parked == {}  \* no thread ever waits

Init == stored = 0 /\ saves = 0 /\ done = [t \in Threads |-> 0]

Save(actor) == /\ stored' = stored + 1
               /\ saves' = saves + 1
               /\ done' = [done EXCEPT ![actor] = @ + 1]

Next == \E t \in Threads : done[t] < SavesEach /\ Save(t)

NoSaveIsLost == stored = saves
====
