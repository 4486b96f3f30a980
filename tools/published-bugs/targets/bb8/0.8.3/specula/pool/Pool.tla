---- MODULE Pool ----
\* bb8 0.8.3. A client that finds no connection waits for a notification, and then looks again.
EXTENDS Notify

Init == InitSlots /\ InitNotify

Pop(actor) ==
    /\ pc[actor] \in {"start", "pop"}
    /\ IF idle > 0 THEN idle' = idle - 1 /\ Goes(actor, "holding") /\ UNCHANGED connecting
       ELSE Approves /\ Goes(actor, "wait") /\ UNCHANGED idle
    /\ NotifiesNobody /\ UNCHANGED connections

Get(actor) == Polls(actor)

\* With no `min_idle`, `dropped` approves nothing.
PutBack(actor, broken) ==
    /\ pc[actor] = "holding" /\ Goes(actor, "done")
    /\ IF broken THEN connections' = connections - 1 /\ NotifiesNobody /\ UNCHANGED idle
       ELSE Puts /\ UNCHANGED connections
    /\ UNCHANGED connecting

AddConnection3 == Connects /\ Puts /\ UNCHANGED pc

Stop(actor) == Stops(actor) /\ UNCHANGED <<waiters, permit>>

Next == \/ AddConnection3
        \/ \E c \in Clients : Pop(c) \/ Get(c) \/ Stop(c) \/ \E broken \in BOOLEAN : PutBack(c, broken)
====
