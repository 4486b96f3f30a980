---- MODULE PreCandidate ----
BecomePreCandidate(s) == [s EXCEPT !.state = "PreCandidate"]
====
