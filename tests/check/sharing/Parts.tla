---- MODULE Parts ----
EXTENDS Integers

Turned(self, by) ==
    LET turns == (self.turns + by) % 4 IN [self |-> [self EXCEPT !.turns = turns], result |-> turns = 0]

Same(value) == value
====
