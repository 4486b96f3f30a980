---- MODULE Election ----
\* Elections with pre-votes. Each operator on a node `s` stands for the method of its name.
EXTENDS Naturals, FiniteSets, Bags, TLC, PreCandidate

CONSTANTS Nodes, MaxTimeouts

VARIABLES term, vote, state, votes, leader_id, last_index, last_term,  \* of Raft, by id
          network, answered, timeouts                                  \* the driver's

Nobody == 0
Quorum == Cardinality(Nodes) \div 2 + 1
Each(value) == [n \in Nodes |-> value]

Init == /\ term = Each(0) /\ vote = Each(Nobody) /\ state = Each("Follower") /\ votes = Each(<<>>)
        /\ leader_id = Each(Nobody) /\ last_index = Each(0) /\ last_term = Each(0)
        /\ network = EmptyBag /\ answered = Each({}) /\ timeouts = 0

Node(n) == [id |-> n, term |-> term[n], vote |-> vote[n], state |-> state[n], votes |-> votes[n],
            leader_id |-> leader_id[n], last_index |-> last_index[n], last_term |-> last_term[n], msgs |-> {}]

Message(type, from, to, at) ==
    [msg_type |-> type, from |-> from, to |-> to, term |-> at, log_term |-> 0, index |-> 0, reject |-> FALSE]
Hup(n) == Message("MsgHup", n, Nobody, 0)

Reset(s, new) == [s EXCEPT !.term = new, !.vote = IF new = s.term THEN @ ELSE Nobody, !.leader_id = Nobody, !.votes = <<>>]
BecomeFollower(s, new) == [Reset(s, new) EXCEPT !.state = "Follower"]
BecomeCandidate(s) == [Reset(s, s.term + 1) EXCEPT !.state = "Candidate", !.vote = s.id]
BecomeLeader(s) ==
    [Reset(s, s.term) EXCEPT !.state = "Leader", !.leader_id = s.id, !.last_index = @ + 1, !.last_term = s.term]

Poll(s, voter, granted) == [s EXCEPT !.votes = @ @@ (voter :> granted)]
Count(s, granted) == Cardinality({voter \in DOMAIN s.votes : s.votes[voter] = granted})

Ask(s, type, at) ==
    [s EXCEPT !.msgs = {[Message(type, s.id, to, at) EXCEPT !.index = s.last_index, !.log_term = s.last_term]
                        : to \in Nodes \ {s.id}}]
CampaignElection(s) == Ask(Poll(BecomeCandidate(s), s.id, TRUE), "MsgRequestVote", s.term + 1)
CampaignPreElection(s) ==
    LET polled == Poll(BecomePreCandidate(s), s.id, TRUE)
    IN  IF Count(polled, TRUE) = Quorum THEN CampaignElection(polled) ELSE Ask(polled, "MsgRequestPreVote", s.term + 1)

Reply(s, m, granted) ==
    LET type == IF m.msg_type = "MsgRequestVote" THEN "MsgRequestVoteResponse" ELSE "MsgRequestPreVoteResponse"
    IN  [s EXCEPT !.msgs = {[Message(type, s.id, m.from, IF granted THEN m.term ELSE s.term) EXCEPT !.reject = ~granted]}]

Consider(s, m) ==
    LET can_vote == \/ s.vote = m.from
                    \/ s.vote = Nobody /\ s.leader_id = Nobody
                    \/ m.msg_type = "MsgRequestPreVote" /\ m.term > s.term
        up_to_date == m.log_term > s.last_term \/ (m.log_term = s.last_term /\ m.index >= s.last_index)
    IN  IF can_vote /\ up_to_date
        THEN Reply([s EXCEPT !.vote = IF m.msg_type = "MsgRequestVote" THEN m.from ELSE @], m, TRUE)
        ELSE Reply(s, m, FALSE)

StepCandidate(s, m) ==
    LET polled == Poll(s, m.from, ~m.reject)
    IN  IF Count(polled, TRUE) = Quorum
        THEN IF s.state = "PreCandidate" THEN CampaignElection(polled) ELSE BecomeLeader(polled)
        ELSE IF Count(polled, FALSE) = Quorum THEN BecomeFollower(polled, s.term) ELSE polled

Handle(old, m) ==
    LET keeps_term == m.msg_type = "MsgRequestPreVote" \/ (m.msg_type = "MsgRequestPreVoteResponse" /\ ~m.reject)
        s == IF m.term > old.term /\ ~keeps_term THEN BecomeFollower(old, m.term) ELSE old
    IN  IF m.msg_type = "MsgHup" THEN CampaignPreElection(s)
        ELSE IF m.term < s.term THEN IF m.msg_type = "MsgRequestPreVote" THEN Reply(s, m, FALSE) ELSE s
        ELSE IF m.msg_type \in {"MsgRequestVote", "MsgRequestPreVote"} THEN Consider(s, m)
        ELSE IF <<s.state, m.msg_type>> \in {<<"PreCandidate", "MsgRequestPreVoteResponse">>,
                                             <<"Candidate", "MsgRequestVoteResponse">>} THEN StepCandidate(s, m)
        ELSE s

StepResult == [tag |-> "Ok", value |-> <<>>]
Step(self, m) ==
    \E s \in {Handle(Node(self), m)} :
        /\ term' = [term EXCEPT ![self] = s.term]
        /\ vote' = [vote EXCEPT ![self] = s.vote]
        /\ state' = [state EXCEPT ![self] = s.state]
        /\ votes' = [votes EXCEPT ![self] = s.votes]
        /\ leader_id' = [leader_id EXCEPT ![self] = s.leader_id]
        /\ last_index' = [last_index EXCEPT ![self] = s.last_index]
        /\ last_term' = [last_term EXCEPT ![self] = s.last_term]
        /\ network' = (network (-) SetToBag({m})) (+) SetToBag(s.msgs)
        /\ timeouts' = IF m.msg_type = "MsgHup" THEN timeouts + 1 ELSE timeouts
        /\ answered' = [answered EXCEPT ![self] = CASE m.msg_type = "MsgHup" -> {}
                                                    [] m.msg_type = "MsgRequestPreVoteResponse" -> @ \cup {m.from}
                                                    [] OTHER -> @]

Next == \/ \E n \in Nodes : timeouts < MaxTimeouts /\ state[n] # "Leader" /\ Step(n, Hup(n))
        \/ \E m \in BagToSet(network) : Step(m.to, m)

APreVoteCountsOnlyItsOwnAnswers ==
    \A n \in Nodes : state[n] = "PreCandidate" => DOMAIN votes[n] \subseteq answered[n] \cup {n}
====
