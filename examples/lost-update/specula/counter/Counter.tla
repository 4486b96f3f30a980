---- MODULE Counter ----
EXTENDS Naturals

CONSTANTS Threads, SavesEach

VARIABLES stored, saving, saves,  \* the fields of Row
          seen,                   \* by thread: <<>>, or <<n>> once it has read n
          done                    \* by thread: its completed saves

parked == {}  \* no thread ever waits

Init == /\ stored = 0 /\ saving = 0 /\ saves = 0
        /\ seen = [t \in Threads |-> <<>>]
        /\ done = [t \in Threads |-> 0]

Read(actor) == /\ seen[actor] = <<>>
               /\ seen' = [seen EXCEPT ![actor] = <<stored>>]
               /\ saving' = saving + 1
               /\ UNCHANGED <<stored, saves, done>>

ReadResult == stored

Write(actor) == /\ seen[actor] # <<>>
                /\ stored' = seen[actor][1] + 1
                /\ saving' = saving - 1
                /\ saves' = saves + 1
                /\ seen' = [seen EXCEPT ![actor] = <<>>]
                /\ done' = [done EXCEPT ![actor] = @ + 1]

Next == \E t \in Threads : \/ done[t] < SavesEach /\ Read(t)
                           \/ Write(t)

NoSaveIsLost == saving = 0 => stored = saves
====
