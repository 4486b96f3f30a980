---- MODULE PreCandidate ----
BecomePreCandidate(s) == [s EXCEPT !.state = "PreCandidate", !.votes = <<>>, !.leader_id = 0]
====
