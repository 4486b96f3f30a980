---- MODULE Pool ----
\* bb8 0.8.6. A client that finds no connection waits for a notification, and then looks again.
EXTENDS Notify

VARIABLE inFlight  \* the calls of `get` that are under way

Init == InitSlots /\ InitNotify /\ inFlight = 0

StartGet(actor) ==
    /\ pc[actor] = "start" /\ Goes(actor, "pop") /\ inFlight' = inFlight + 1
    /\ NotifiesNobody /\ UNCHANGED counters

Pop(actor) ==
    /\ pc[actor] = "pop"
    /\ IF idle > 0 THEN idle' = idle - 1 /\ Goes(actor, "got") /\ UNCHANGED connecting
       ELSE /\ IF inFlight > connecting THEN Approves ELSE UNCHANGED connecting
            /\ Goes(actor, "wait") /\ UNCHANGED idle
    /\ NotifiesNobody /\ UNCHANGED <<connections, inFlight>>

Get(actor) == Polls(actor) /\ UNCHANGED inFlight

EndGet(actor) ==
    /\ pc[actor] = "got" /\ Goes(actor, "holding") /\ inFlight' = inFlight - 1
    /\ NotifiesNobody /\ UNCHANGED counters

\* With no `min_idle`, `dropped` approves nothing.
PutBack(actor, broken) ==
    /\ pc[actor] = "holding" /\ Goes(actor, "done")
    /\ IF broken THEN connections' = connections - 1 /\ NotifiesOne /\ UNCHANGED idle
       ELSE Puts /\ UNCHANGED connections
    /\ UNCHANGED <<connecting, inFlight>>

AddConnection3 == Connects /\ Puts /\ UNCHANGED <<pc, inFlight>>

Stop(actor) == Stops(actor) /\ UNCHANGED <<waiters, permit, inFlight>>

Next == \/ AddConnection3
        \/ \E c \in Clients : \/ StartGet(c) \/ Pop(c) \/ Get(c) \/ EndGet(c) \/ Stop(c)
                              \/ \E broken \in BOOLEAN : PutBack(c, broken)
====
