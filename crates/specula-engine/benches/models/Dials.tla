---- MODULE Dials ----
\* Every setting of some dials: Positions ^ Cardinality(Names) states, each as cheap as a state gets.
\* So the time goes into the table of fingerprints and the frontier.
EXTENDS Naturals
CONSTANTS Names, Positions
VARIABLE dial

Init == dial = [n \in Names |-> 0]
Turn(n) == dial' = [dial EXCEPT ![n] = (@ + 1) % Positions]
Next == \E n \in Names : Turn(n)

InRange == \A n \in Names : dial[n] < Positions
====
