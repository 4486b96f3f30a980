---- MODULE Channel ----
\* An unbounded channel with a sending thread and a receiving task. Version has what differs between releases.
EXTENDS Naturals, Version

CONSTANTS Messages, SpuriousPolls

VARIABLES queue, waiting, disconnected, sender_count, ended, parked,
          pc,        \* by actor
          hook,      \* of the receiver's future: "none", "set" or "fired"
          notified,  \* the task has been woken since its poll began
          sent, spurious

Sender == 0
Receiver == 1
task == <<hook, notified, parked>>

Init == /\ queue = 0 /\ waiting = 0 /\ disconnected = FALSE /\ sender_count = 1 /\ ended = FALSE /\ parked = {}
        /\ pc = [actor \in {Sender, Receiver} |-> "start"] /\ hook = "none" /\ notified = FALSE
        /\ sent = 0 /\ spurious = 0

Goes(actor, from, to) == pc[actor] = from /\ pc' = [pc EXCEPT ![actor] = to]
IsUnlocked == pc[Sender] # "send" /\ pc[Receiver] \notin {"empty", "drained"}
Fires == IF waiting > 0 THEN hook' = "fired" /\ notified' = TRUE /\ parked' = {} ELSE UNCHANGED task
Pends == parked' = IF notified THEN {} ELSE {Receiver}

\* The task is woken, or is polled all the same.
Wakes == /\ notified' = FALSE /\ parked' = {}
         /\ IF parked = {} THEN UNCHANGED spurious ELSE spurious < SpuriousPolls /\ spurious' = spurious + 1

\* `Shared::recv` takes a message, or keeps the lock to read the flag.
Pops(from, otherwise) ==
    IF queue > 0 THEN queue' = queue - 1 /\ Goes(Receiver, from, IF hook = "none" THEN "start" ELSE "drop")
    ELSE Goes(Receiver, from, otherwise) /\ UNCHANGED queue

SenderLocks ==
    /\ \/ sent < Messages /\ Goes(Sender, "start", "send") /\ sent' = sent + 1 /\ UNCHANGED task
       \/ Goes(Sender, "wake", "done") /\ Fires /\ UNCHANGED sent
    /\ UNCHANGED <<queue, waiting, ended, spurious>>

ReceiverLocks ==
    /\ \/ (Pops("start", "empty") \/ Pops("drain", "drained")) /\ UNCHANGED <<waiting, ended, task, spurious>>
       \/ Pops("pending", "empty") /\ Wakes /\ UNCHANGED <<waiting, ended, hook>>
       \/ Goes(Receiver, "requeue", "last") /\ waiting' = waiting + 1 /\ UNCHANGED <<queue, ended, task, spurious>>
       \/ /\ Goes(Receiver, "drop", "start") \/ Goes(Receiver, "end", "done")
          /\ ended' = (pc[Receiver] = "end") /\ waiting' = 0 /\ hook' = "none"
          /\ UNCHANGED <<queue, notified, parked, spurious>>
    /\ UNCHANGED sent

WaitLock(actor) ==
    /\ IsUnlocked /\ UNCHANGED <<disconnected, sender_count>>
    /\ IF actor = Sender THEN SenderLocks ELSE ReceiverLocks

SenderReads ==
    /\ Goes(Sender, "send", "start") /\ queue' = queue + 1 /\ Fires
    /\ waiting' = (IF waiting > 0 THEN waiting - 1 ELSE 0) /\ UNCHANGED ended

FirstPollReads ==
    IF disconnected THEN Goes(Receiver, "empty", "done") /\ ended' = TRUE /\ UNCHANGED <<waiting, task>>
    ELSE /\ Goes(Receiver, "empty", "pending") /\ waiting' = waiting + 1 /\ hook' = "set" /\ Pends
         /\ UNCHANGED <<ended, notified>>

LaterPollReads ==
    LET decided == IF disconnected THEN "end" ELSE IF hook = "fired" THEN "requeue" ELSE "last" IN
    /\ \/ /\ \/ Goes(Receiver, "empty", IF ReadsFlagAfterUnlocking THEN "unlocked" ELSE decided)
             \/ Goes(Receiver, "unlocked", decided)
             \/ disconnected /\ Goes(Receiver, "last", "drain")
             \/ Goes(Receiver, "drained", "end")
          /\ UNCHANGED parked
       \/ ~disconnected /\ Goes(Receiver, "last", "pending") /\ Pends
    /\ UNCHANGED <<waiting, ended, hook, notified>>

IsDisconnected(actor) ==
    /\ IF actor = Sender THEN SenderReads
       ELSE (IF hook = "none" THEN FirstPollReads ELSE LaterPollReads) /\ UNCHANGED queue
    /\ UNCHANGED <<disconnected, sender_count, sent, spurious>>

Drop == /\ Goes(Sender, "start", "disconnect") /\ sender_count' = 0
        /\ UNCHANGED <<queue, waiting, disconnected, ended, task, sent, spurious>>

DisconnectAll == /\ Goes(Sender, "disconnect", "wake") /\ disconnected' = TRUE
                 /\ UNCHANGED <<queue, waiting, sender_count, ended, task, sent, spurious>>

\* A poll begins, and has to wait for the lock.
Resume == /\ ~IsUnlocked /\ parked # {} /\ Goes(Receiver, "pending", "start") /\ Wakes
          /\ UNCHANGED <<queue, waiting, disconnected, sender_count, ended, hook, sent>>

Next == Drop \/ DisconnectAll \/ Resume \/ \E actor \in {Sender, Receiver} : WaitLock(actor) \/ IsDisconnected(actor)

DisconnectedOnlyWhenEmpty == ended => queue = 0
====
