---- MODULE Mailbox ----
\* embassy-sync 0.6.2's Channel, by what each method does to the queue and to the senders' waker.
EXTENDS Naturals

CONSTANTS Capacity, Senders

VARIABLES queued,   \* messages in the channel
          parked,   \* senders whose poll was pending, and that have not been woken
          sent      \* senders that have finished

Init == queued = 0 /\ parked = {} /\ sent = {}

Send(actor) ==
    /\ actor \notin parked \cup sent
    /\ \/ queued < Capacity /\ queued' = queued + 1 /\ sent' = sent \cup {actor} /\ UNCHANGED parked
       \/ queued = Capacity /\ parked' = parked \cup {actor} /\ UNCHANGED <<queued, sent>>

TrySend == queued < Capacity /\ queued' = queued + 1 /\ UNCHANGED <<parked, sent>>
TrySendResult == queued < Capacity

TryReceive ==
    /\ queued > 0
    /\ queued' = queued - 1
    /\ parked' = IF queued = Capacity THEN {} ELSE parked
    /\ UNCHANGED sent
TryReceiveResult == queued > 0

Clear == queued' = 0 /\ UNCHANGED <<parked, sent>>

Next == TrySend \/ TryReceive \/ Clear \/ \E s \in Senders : Send(s)

Quiescent == Senders = parked \cup sent
NoSenderWaitsBesideRoom == Quiescent => parked = {} \/ queued = Capacity
====
