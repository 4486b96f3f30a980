---- MODULE Queue ----
EXTENDS Naturals, Sequences

CONSTANTS Producer, Consumers, Capacity, Items

VARIABLES items, closed,  \* the fields
          parked,         \* threads on either condition variable
          pc,             \* by thread
          offered         \* the item of the last call of `push`

capacity == Capacity       \* the field that never changes
Threads == {Producer} \cup Consumers

Init == items = <<>> /\ closed = FALSE /\ parked = {} /\ pc = [t \in Threads |-> "idle"] /\ offered = 0

Goes(thread, label) == pc' = [pc EXCEPT ![thread] = label]

\* A consumer keeps the mutex from finding no item until it sleeps or returns.
Unlocked == \A t \in Threads : pc[t] \notin {"found none", "found open"}

Sleepers(label) == {t \in parked : pc[t] = label}
NotifiesOne(label) ==
    IF Sleepers(label) = {} THEN UNCHANGED parked ELSE \E t \in Sleepers(label) : parked' = parked \ {t}

Offers(thread, item) ==
    /\ Unlocked /\ offered' = item /\ UNCHANGED closed
    /\ IF Len(items) = Capacity
       THEN Goes(thread, "needs room") /\ parked' = parked \cup {thread} /\ UNCHANGED items
       ELSE Goes(thread, "idle") /\ items' = Append(items, item) /\ NotifiesOne("needs item")

Push(actor, item) == pc[actor] = "idle" /\ Offers(actor, item)
WaitForRoom(actor) == pc[actor] = "needs room" /\ actor \notin parked /\ Offers(actor, offered)

Takes(thread) ==
    /\ Unlocked /\ UNCHANGED <<closed, offered>>
    /\ IF items = <<>>
       THEN Goes(thread, "found none") /\ UNCHANGED <<items, parked>>
       ELSE Goes(thread, "idle") /\ items' = Tail(items) /\ NotifiesOne("needs room")

Pop(actor) == pc[actor] = "idle" /\ Takes(actor)
PopResult == IF items = <<>> THEN [tag |-> "None"] ELSE [tag |-> "Some", value |-> Head(items)]

IsClosed(actor) ==
    /\ pc[actor] = "found none" /\ Goes(actor, IF closed THEN "done" ELSE "found open")
    /\ UNCHANGED <<items, closed, parked, offered>>
IsClosedResult == closed

\* Going to sleep, and waking up.
WaitForItem(actor) ==
    \/ /\ pc[actor] = "found open" /\ Goes(actor, "needs item") /\ parked' = parked \cup {actor}
       /\ UNCHANGED <<items, closed, offered>>
    \/ pc[actor] = "needs item" /\ actor \notin parked /\ Takes(actor)
WaitForItemResult == PopResult

Close == closed' = TRUE /\ parked' = parked \ Sleepers("needs item") /\ UNCHANGED <<items, pc, offered>>

Next == \/ ~closed /\ offered < Items /\ Push(Producer, offered + 1)
        \/ WaitForRoom(Producer)
        \/ ~closed /\ pc[Producer] = "idle" /\ Close
        \/ \E c \in Consumers : Pop(c) \/ IsClosed(c) \/ WaitForItem(c)

Quiescent == /\ closed \/ Producer \in parked
             /\ \A c \in Consumers : pc[c] = "done" \/ c \in parked

NobodyWaitsOnceClosed == Quiescent => ~closed \/ parked = {}
====
