---- MODULE Pool ----
EXTENDS Naturals, Sequences

CONSTANTS Tasks, Size

VARIABLES idle, permits,  \* the fields
          parked,         \* tasks that wait for a permit
          queue,          \* the same, in the semaphore's order
          pc              \* by task

Init == idle = Size /\ permits = Size /\ parked = {} /\ queue = <<>> /\ pc = [t \in Tasks |-> "start"]

Goes(task, label) == pc' = [pc EXCEPT ![task] = label]
semaphore == <<permits, parked, queue>>

\* A permit goes straight to the first in the queue.
AddsPermit == IF queue = <<>> THEN permits' = permits + 1 /\ UNCHANGED <<parked, queue>>
              ELSE queue' = Tail(queue) /\ parked' = parked \ {Head(queue)} /\ UNCHANGED permits

\* Each poll of an await is a step.
Claim(actor) ==
    /\ \/ /\ pc[actor] \in {"start", "done"} /\ permits > 0 /\ Goes(actor, "take")
          /\ permits' = permits - 1 /\ UNCHANGED <<parked, queue>>
       \/ /\ pc[actor] \in {"start", "done"} /\ permits = 0 /\ Goes(actor, "claiming")
          /\ parked' = parked \cup {actor} /\ queue' = Append(queue, actor) /\ UNCHANGED permits
       \/ pc[actor] = "claiming" /\ actor \notin parked /\ Goes(actor, "take") /\ UNCHANGED semaphore
    /\ UNCHANGED idle

\* `idle` is only a count, so the model cannot tell connections apart.
ASSUME Size = 1
TakeResult == 0
Take(actor) == pc[actor] = "take" /\ Goes(actor, "ping") /\ idle' = idle - 1 /\ UNCHANGED semaphore

Ping(actor) ==
    /\ \/ pc[actor] = "ping" /\ Goes(actor, "pinging")
       \/ pc[actor] = "pinging" /\ Goes(actor, "leased")
    /\ UNCHANGED <<idle, semaphore>>

Return(actor) == pc[actor] = "leased" /\ Goes(actor, "release") /\ idle' = idle + 1 /\ UNCHANGED semaphore
Release(actor) == pc[actor] = "release" /\ Goes(actor, "done") /\ AddsPermit /\ UNCHANGED idle

\* Dropping the future of `acquire` leaves the queue, or passes on the permit that it was given.
Cancel(actor) ==
    /\ \/ /\ pc[actor] = "claiming" /\ actor \in parked
          /\ parked' = parked \ {actor} /\ queue' = SelectSeq(queue, LAMBDA t : t # actor) /\ UNCHANGED permits
       \/ pc[actor] = "claiming" /\ actor \notin parked /\ AddsPermit
       \/ pc[actor] = "pinging" /\ UNCHANGED semaphore
    /\ Goes(actor, "done") /\ UNCHANGED idle

\* Each task calls once.
Next == \E t \in Tasks : pc[t] # "done" /\ (Claim(t) \/ Take(t) \/ Ping(t) \/ Return(t) \/ Release(t) \/ Cancel(t))

Quiescent == \A t \in Tasks : pc[t] = "done" \/ t \in parked
EveryCallerIsServed == Quiescent => parked = {}
====
