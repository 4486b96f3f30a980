---- MODULE Slots ----
\* What every version of bb8's pool has: its counters, its clients, and what it promises them.
EXTENDS Naturals, Sequences

CONSTANTS Clients, MaxSize

VARIABLES idle,         \* connections in the pool
          connections,  \* those, and the ones that clients hold
          connecting,   \* approved, and being made by a spawned task
          parked,       \* clients that wait and have not been woken
          pc            \* by client

counters == <<idle, connections, connecting>>

InitSlots == /\ idle = 0 /\ connections = 0 /\ connecting = 0
             /\ parked = {} /\ pc = [c \in Clients |-> "start"]

Goes(client, label) == pc' = [pc EXCEPT ![client] = label]

\* `approvals`, asked for one connection.
Approves == connecting' = IF connections + connecting < MaxSize THEN connecting + 1 ELSE connecting

Connects == connecting > 0 /\ connecting' = connecting - 1 /\ connections' = connections + 1

Stops(client) == pc[client] \in {"start", "holding"} /\ Goes(client, "done") /\ UNCHANGED <<counters, parked>>

Quiescent == connecting = 0 /\ \A c \in Clients : pc[c] = "done" \/ c \in parked

NobodyWaitsBesideAnIdleConnection == Quiescent => parked = {} \/ idle = 0
NobodyWaitsBesideAFreeSlot == Quiescent => parked = {} \/ connections = MaxSize
====
