---- MODULE TwoPhaseCommit ----
EXTENDS Naturals, Bags

CONSTANTS Participants, MaxLosses, MaxCrashes

Coordinator == 0
Nodes == {Coordinator} \cup Participants

VARIABLES phase, votes,     \* the fields of Node, by id
          network, down,    \* the cluster's
          losses, crashes   \* faults so far

me == [n \in Nodes |-> n]   \* the field that never changes

Init == /\ phase = [n \in Nodes |-> "Working"]
        /\ votes = [n \in Nodes |-> {}]
        /\ network = EmptyBag /\ down = {}
        /\ losses = 0 /\ crashes = 0

One(message) == SetToBag({message})
Send(from, receivers, kind) == SetToBag({[from |-> from, to |-> to, kind |-> kind] : to \in receivers})
Become(n, next) == phase' = [phase EXCEPT ![n] = next]

Begin(self) ==
    /\ self = Coordinator /\ phase[self] = "Working"
    /\ Become(self, "Prepared")
    /\ network' = network (+) Send(self, Participants, "Prepare")
    /\ UNCHANGED <<votes, down, losses, crashes>>

GiveUp(self) ==
    /\ phase[self] = IF self = Coordinator THEN "Prepared" ELSE "Working"
    /\ Become(self, "Aborted")
    /\ network' = IF self = Coordinator THEN network (+) Send(self, Participants, "Abort") ELSE network
    /\ UNCHANGED <<votes, down, losses, crashes>>

Receive(self, message) ==
    LET Is(kind, now) == message.kind = kind /\ phase[self] = now
        Answer(next, sent) == Become(self, next) /\ network' = (network (-) One(message)) (+) sent
        counted == votes[self] \cup {message.from}
    IN  /\ message.to = self /\ BagIn(message, network)
        /\ votes' = IF Is("Yes", "Prepared") THEN [votes EXCEPT ![self] = counted] ELSE votes
        /\ CASE Is("Prepare", "Working") -> Answer("Prepared", Send(self, {message.from}, "Yes"))
             [] Is("Prepare", "Aborted") -> Answer("Aborted", Send(self, {message.from}, "No"))
             [] Is("Yes", "Prepared") /\ counted = Participants -> Answer("Committed", Send(self, Participants, "Commit"))
             [] Is("No", "Prepared") -> Answer("Aborted", Send(self, Participants, "Abort"))
             [] message.kind = "Commit" -> Answer("Committed", EmptyBag)
             [] message.kind = "Abort" -> Answer("Aborted", EmptyBag)
             [] OTHER -> Answer(phase[self], EmptyBag)
        /\ UNCHANGED <<down, losses, crashes>>

Lose(message) ==
    /\ network' = network (-) One(message)
    /\ losses' = losses + 1
    /\ UNCHANGED <<phase, votes, down, crashes>>

Crash(node) ==
    /\ votes' = [votes EXCEPT ![node] = {}]
    /\ down' = down \cup {node}
    /\ crashes' = crashes + 1
    /\ UNCHANGED <<phase, network, losses>>

Restart(node) ==
    /\ down' = down \ {node}
    /\ UNCHANGED <<phase, votes, network, losses, crashes>>

Next == \/ \E n \in Nodes \ down : Begin(n) \/ GiveUp(n) \/ (crashes < MaxCrashes /\ Crash(n))
        \/ \E n \in down : Restart(n)
        \/ \E m \in BagToSet(network) : \/ m.to \notin down /\ Receive(m.to, m)
                                        \/ losses < MaxLosses /\ Lose(m)

NodesAgree == ~ \E a, b \in Nodes : phase[a] = "Committed" /\ phase[b] = "Aborted"
====
