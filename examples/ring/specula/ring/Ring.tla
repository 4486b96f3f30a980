---- MODULE Ring ----
EXTENDS Naturals, Bags, TLC

CONSTANTS Capacity, Producer, Consumers, Pushes, PopsEach

VARIABLES head, tail, slots,  \* the fields of Ring
          taken,              \* the driver's: a bag of the items that came out
          calls,              \* by thread that is inside a call: its next step, and its local variables
          returned            \* a bag of threads: one copy for each call that has returned

parked == {}  \* no thread ever waits

Init == /\ head = 0 /\ tail = 0 /\ slots = [i \in 1..Capacity |-> 0]
        /\ taken = EmptyBag /\ calls = <<>> /\ returned = EmptyBag

Slot(count) == (count % Capacity) + 1
IsIdle(actor) == actor \notin DOMAIN calls
At(actor, step) == ~IsIdle(actor) /\ calls[actor].next = step
Begin(actor, call) == IsIdle(actor) /\ calls' = (actor :> call) @@ calls /\ UNCHANGED returned
GoOn(actor, step) == calls' = [calls EXCEPT ![actor].next = step] /\ UNCHANGED returned
Leave(actor) == calls' = [other \in DOMAIN calls \ {actor} |-> calls[other]]
Retry(actor) == Leave(actor) /\ UNCHANGED returned
Return(actor) == Leave(actor) /\ returned' = returned (+) SetToBag({actor})
Take(actor, item) == Return(actor) /\ taken' = taken (+) SetToBag({item})

BeginPushResult == tail
BeginPush(actor, item) ==
    /\ Begin(actor, [next |-> "FindRoom", tail |-> tail, item |-> item])
    /\ UNCHANGED <<head, tail, slots, taken>>

FindRoomResult(actor) == calls[actor].tail - head < Capacity
FindRoom(actor) ==
    /\ At(actor, "FindRoom")
    /\ IF FindRoomResult(actor) THEN GoOn(actor, "WriteSlot") ELSE Return(actor)
    /\ UNCHANGED <<head, tail, slots, taken>>

WriteSlot(actor) ==
    /\ At(actor, "WriteSlot") /\ GoOn(actor, "Publish")
    /\ slots' = [slots EXCEPT ![Slot(calls[actor].tail)] = calls[actor].item]
    /\ UNCHANGED <<head, tail, taken>>

Publish(actor) ==
    /\ At(actor, "Publish") /\ Return(actor)
    /\ tail' = calls[actor].tail + 1
    /\ UNCHANGED <<head, slots, taken>>

BeginPopResult == head
BeginPop(actor) ==
    /\ Begin(actor, [next |-> "FindItem", head |-> head])
    /\ UNCHANGED <<head, tail, slots, taken>>

FindItemResult(actor) == calls[actor].head < tail
FindItem(actor) ==
    /\ At(actor, "FindItem")
    /\ IF FindItemResult(actor) THEN GoOn(actor, "Claim") ELSE Return(actor)
    /\ UNCHANGED <<head, tail, slots, taken>>

ClaimResult(actor) == calls[actor].head = head
Claim(actor) ==
    /\ At(actor, "Claim")
    /\ IF ClaimResult(actor) THEN head' = head + 1 /\ GoOn(actor, "ReadSlot") /\ UNCHANGED taken
                             ELSE Retry(actor) /\ UNCHANGED <<head, taken>>
    /\ UNCHANGED <<tail, slots>>

ReadSlotResult(actor) == slots[Slot(calls[actor].head)]
ReadSlot(actor) ==
    /\ At(actor, "ReadSlot")
    /\ Take(actor, ReadSlotResult(actor))
    /\ UNCHANGED <<head, tail, slots>>

Next == \/ CopiesIn(Producer, returned) < Pushes /\ BeginPush(Producer, CopiesIn(Producer, returned) + 1)
        \/ FindRoom(Producer) \/ WriteSlot(Producer) \/ Publish(Producer)
        \/ \E c \in Consumers : \/ CopiesIn(c, returned) < PopsEach /\ BeginPop(c)
                                \/ FindItem(c) \/ Claim(c) \/ ReadSlot(c)

NoItemIsTakenTwice == \A item \in DOMAIN taken : taken[item] = 1
====
