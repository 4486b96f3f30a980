---- MODULE Notify ----
\* tokio's Notify, on which clients wait from 0.8.3 on.
EXTENDS Slots

VARIABLES waiters,  \* first come, first woken
          permit    \* a notification that found nobody waiting

InitNotify == waiters = <<>> /\ permit = FALSE

NotifiesOne ==
    IF waiters = <<>> THEN permit' = TRUE /\ UNCHANGED <<waiters, parked>>
    ELSE waiters' = Tail(waiters) /\ parked' = parked \ {Head(waiters)} /\ UNCHANGED permit

NotifiesNobody == UNCHANGED <<waiters, permit, parked>>

\* One poll of `notified()`.
Polls(client) ==
    /\ \/ pc[client] = "wait" /\ permit /\ Goes(client, "pop") /\ permit' = FALSE /\ UNCHANGED <<waiters, parked>>
       \/ /\ pc[client] = "wait" /\ ~permit /\ Goes(client, "waiting")
          /\ waiters' = Append(waiters, client) /\ parked' = parked \cup {client} /\ UNCHANGED permit
       \/ pc[client] = "waiting" /\ client \notin parked /\ Goes(client, "pop") /\ NotifiesNobody
    /\ UNCHANGED counters

Puts == idle' = idle + 1 /\ NotifiesOne
====
