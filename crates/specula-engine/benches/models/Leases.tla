---- MODULE Leases ----
\* Clients collect grants from a majority of servers, over a set of messages that only grows.
EXTENDS Naturals, FiniteSets, TLC
CONSTANTS Clients, Servers, Rounds
VARIABLES round, phase, granted, sent
vars == <<round, phase, granted, sent>>

Majorities == {group \in SUBSET Servers : 2 * Cardinality(group) > Cardinality(Servers)}

Init == /\ round = [c \in Clients |-> 0] /\ phase = [c \in Clients |-> "idle"]
        /\ granted = [s \in Servers |-> 0] /\ sent = {}

Ask(c) == /\ phase[c] # "holding" /\ round[c] < Rounds
          /\ round' = [round EXCEPT ![c] = @ + 1]
          /\ phase' = [phase EXCEPT ![c] = "asking"]
          /\ sent' = sent \cup {[kind |-> "ask", client |-> c, round |-> round[c] + 1]}
          /\ UNCHANGED granted

Grant(s) == \E m \in sent :
    /\ m.kind = "ask" /\ m.round > granted[s]
    /\ granted' = [granted EXCEPT ![s] = m.round]
    /\ sent' = sent \cup {[kind |-> "grant", client |-> m.client, round |-> m.round, server |-> s]}
    /\ UNCHANGED <<round, phase>>

Hold(c) == /\ phase[c] = "asking"
           /\ \E group \in Majorities : \A s \in group :
                  [kind |-> "grant", client |-> c, round |-> round[c], server |-> s] \in sent
           /\ phase' = [phase EXCEPT ![c] = "holding"]
           /\ UNCHANGED <<round, granted, sent>>

Next == (\E c \in Clients : Ask(c) \/ Hold(c)) \/ (\E s \in Servers : Grant(s))
Spec == Init /\ [][Next]_vars /\ \A c \in Clients : WF_vars(Ask(c))

TypeOK == /\ round \in [Clients -> 0..Rounds] /\ granted \in [Servers -> 0..Rounds]
          /\ phase \in [Clients -> {"idle", "asking", "holding"}]
          /\ sent \subseteq [kind : {"ask"}, client : Clients, round : 1..Rounds]
                       \cup [kind : {"grant"}, client : Clients, round : 1..Rounds, server : Servers]
OneHolderInARound == \A a, b \in Clients : phase[a] = "holding" /\ phase[b] = "holding" /\ round[a] = round[b] => a = b
Settles == \A c \in Clients : phase[c] = "asking" ~> (phase[c] = "holding" \/ round[c] = Rounds)
Interchangeable == Permutations(Clients) \cup Permutations(Servers)
====
