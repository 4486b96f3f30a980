---- MODULE Raft ----
EXTENDS Naturals, Sequences, FiniteSets, Bags, TLC

CONSTANTS Nodes, Commands, MaxElections, MaxProposals, MaxCrashes

VARIABLES term, voted_for, log, role, commit, votes, matched,  \* the fields of Node, by id
          network, down,                                       \* the cluster's
          elections, proposals, crashes                        \* the driver's calls so far

me == [n \in Nodes |-> n]  \* the field that never changes

None == [tag |-> "None"]
Some(value) == [tag |-> "Some", value |-> value]
Max(a, b) == IF a > b THEN a ELSE b
IsQuorum(count) == 2 * count > Cardinality(Nodes)

Init == /\ term = [n \in Nodes |-> 0] /\ voted_for = [n \in Nodes |-> None] /\ log = [n \in Nodes |-> <<>>]
        /\ role = [n \in Nodes |-> "Follower"] /\ commit = [n \in Nodes |-> 0]
        /\ votes = [n \in Nodes |-> {}] /\ matched = [n \in Nodes |-> <<>>]
        /\ network = EmptyBag /\ down = {}
        /\ elections = 0 /\ proposals = 0 /\ crashes = 0

\* A node as one record, so that the helpers of the code can be functions from node to node.
Node(n) == [me |-> n, term |-> term[n], voted_for |-> voted_for[n], log |-> log[n], role |-> role[n],
            commit |-> commit[n], votes |-> votes[n], matched |-> matched[n], outbox |-> {}]

\* The node's step ends: it is now `s`, and what it has sent joins the messages `others`.
Become(s, others) ==
    /\ term' = [term EXCEPT ![s.me] = s.term]
    /\ voted_for' = [voted_for EXCEPT ![s.me] = s.voted_for]
    /\ log' = [log EXCEPT ![s.me] = s.log]
    /\ role' = [role EXCEPT ![s.me] = s.role]
    /\ commit' = [commit EXCEPT ![s.me] = s.commit]
    /\ votes' = [votes EXCEPT ![s.me] = s.votes]
    /\ matched' = [matched EXCEPT ![s.me] = s.matched]
    /\ network' = others (+) SetToBag(s.outbox)

TermAt(entries, length) == IF length = 0 THEN 0 ELSE entries[length].term
Send(s, receivers, body) ==
    [s EXCEPT !.outbox = {[from |-> s.me, to |-> to, term |-> s.term, body |-> body] : to \in receivers}]
Broadcast(s, body) == Send(s, Nodes \ {s.me}, body)
Follow(s) == [s EXCEPT !.role = "Follower", !.votes = {}]
EnterTerm(s, new) == [Follow(s) EXCEPT !.term = new, !.voted_for = None, !.matched = <<>>]

Consider(s, candidate, last_term, length) ==
    LET own == TermAt(s.log, Len(s.log))
    IN  IF (last_term > own \/ (last_term = own /\ length >= Len(s.log))) /\ s.voted_for = None
        THEN Send([s EXCEPT !.voted_for = Some(candidate)], {candidate}, [tag |-> "Vote"])
        ELSE s

CountVote(s, voter) ==
    IF IsQuorum(Cardinality(s.votes \cup {voter}))
    THEN [s EXCEPT !.role = "Leader", !.votes = {}]
    ELSE [s EXCEPT !.votes = @ \cup {voter}]

AppendEntries(s, leader, entries, known) ==
    LET has == Len(entries) <= Len(s.log) /\ SubSeq(s.log, 1, Len(entries)) = entries
    IN  Send([Follow(s) EXCEPT !.log = IF has THEN @ ELSE entries, !.commit = Max(@, known)],
             {leader}, [tag |-> "Appended", length |-> Len(entries)])

CountCopy(s, follower, length) ==
    LET known == IF follower \in DOMAIN s.matched THEN s.matched[follower] ELSE 0
        now == (follower :> Max(known, length)) @@ s.matched
        copies == 1 + Cardinality({n \in DOMAIN now : now[n] >= length})
    IN  IF length <= s.commit THEN s
        ELSE [s EXCEPT !.matched = now,
                       !.commit = IF IsQuorum(copies) /\ TermAt(s.log, length) = s.term THEN length ELSE @]

TimeOut(self) ==
    LET s == [EnterTerm(Node(self), term[self] + 1) EXCEPT !.role = "Candidate", !.voted_for = Some(self), !.votes = {self}]
        length == Len(log[self])
    IN  /\ role[self] # "Leader"
        /\ Become(Broadcast(s, [tag |-> "RequestVote", last_term |-> TermAt(s.log, length), length |-> length]), network)
        /\ elections' = elections + 1
        /\ UNCHANGED <<down, proposals, crashes>>

ProposeResult(self) == role[self] = "Leader"
Propose(self, command) ==
    LET s == [Node(self) EXCEPT !.log = Append(@, [term |-> term[self], command |-> command])]
    IN  /\ role[self] = "Leader"
        /\ Become(Broadcast(s, [tag |-> "Append", entries |-> s.log, commit |-> s.commit]), network)
        /\ proposals' = proposals + 1
        /\ UNCHANGED <<down, elections, crashes>>

Receive(self, message) ==
    LET s == IF message.term > term[self] THEN EnterTerm(Node(self), message.term) ELSE Node(self)
        body == message.body
        next == CASE message.term < s.term -> s
                  [] body.tag = "RequestVote" -> Consider(s, message.from, body.last_term, body.length)
                  [] body.tag = "Vote" /\ s.role = "Candidate" -> CountVote(s, message.from)
                  [] body.tag = "Append" -> AppendEntries(s, message.from, body.entries, body.commit)
                  [] body.tag = "Appended" /\ s.role = "Leader" -> CountCopy(s, message.from, body.length)
                  [] OTHER -> s
    IN  /\ message.to = self /\ BagIn(message, network)
        /\ Become(next, network (-) SetToBag({message}))
        /\ UNCHANGED <<down, elections, proposals, crashes>>

Crash(node) ==
    /\ Become([Follow(Node(node)) EXCEPT !.commit = 0, !.matched = <<>>], network)
    /\ down' = down \cup {node}
    /\ crashes' = crashes + 1
    /\ UNCHANGED <<elections, proposals>>

Restart(node) ==
    /\ down' = down \ {node}
    /\ UNCHANGED <<term, voted_for, log, role, commit, votes, matched, network, elections, proposals, crashes>>

Next == \/ \E n \in Nodes \ down : \/ elections < MaxElections /\ TimeOut(n)
                                   \/ proposals < MaxProposals /\ \E command \in Commands : Propose(n, command)
                                   \/ crashes < MaxCrashes /\ Crash(n)
        \/ \E n \in down : Restart(n)
        \/ \E m \in BagToSet(network) : m.to \notin down /\ Receive(m.to, m)

OneLeaderPerTerm == \A a, b \in Nodes : role[a] = "Leader" /\ role[b] = "Leader" /\ term[a] = term[b] => a = b

ServesReads(n) == role[n] = "Leader" /\ (commit[n] = 0 \/ TermAt(log[n], commit[n]) = term[n])
NoStaleRead == \A leader \in Nodes :
    ServesReads(leader) => \A n \in Nodes : term[n] <= term[leader] => commit[n] <= commit[leader]
====
