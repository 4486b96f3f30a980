---- MODULE Pool ----
\* bb8 0.8.1. A client that finds no connection queues up, and `put` hands one to the first in the queue.
EXTENDS Slots

VARIABLES waiters,  \* the clients in the queue
          queued    \* their number, which is all that the code can tell

Init == InitSlots /\ waiters = <<>> /\ queued = 0

Queue(new) == waiters' = new /\ queued' = Len(new)
IsQueued(client) == \E i \in DOMAIN waiters : waiters[i] = client

Puts == IF waiters = <<>> THEN idle' = idle + 1 /\ Queue(waiters) /\ UNCHANGED parked
        ELSE Queue(Tail(waiters)) /\ parked' = parked \ {Head(waiters)} /\ UNCHANGED idle

\* The first lock of `make_pooled`.
Get(actor) ==
    /\ pc[actor] = "start"
    /\ IF idle > 0 THEN idle' = idle - 1 /\ Goes(actor, "holding") ELSE UNCHANGED idle /\ Goes(actor, "enqueue")
    /\ Queue(waiters) /\ UNCHANGED <<connections, connecting, parked>>

\* Its second lock.
Get3(actor) ==
    /\ pc[actor] = "enqueue" /\ Goes(actor, "wait")
    /\ Queue(Append(waiters, actor)) /\ Approves
    /\ UNCHANGED <<idle, connections, parked>>

\* One poll of the waiter's channel.
Get4(actor) ==
    /\ pc[actor] = "wait" /\ actor \notin parked
    /\ IF IsQueued(actor) THEN parked' = parked \cup {actor} /\ UNCHANGED pc
       ELSE Goes(actor, "holding") /\ UNCHANGED parked
    /\ Queue(waiters) /\ UNCHANGED counters

\* With no `min_idle`, `dropped` approves nothing.
PutBack(actor, broken) ==
    /\ pc[actor] = "holding" /\ Goes(actor, "done")
    /\ IF broken THEN connections' = connections - 1 /\ Queue(waiters) /\ UNCHANGED <<idle, parked>>
       ELSE Puts /\ UNCHANGED connections
    /\ UNCHANGED connecting

AddConnection3 == Connects /\ Puts /\ UNCHANGED pc

Stop(actor) == Stops(actor) /\ Queue(waiters)

Next == \/ AddConnection3
        \/ \E c \in Clients : Get(c) \/ Get3(c) \/ Get4(c) \/ Stop(c) \/ \E broken \in BOOLEAN : PutBack(c, broken)
====
