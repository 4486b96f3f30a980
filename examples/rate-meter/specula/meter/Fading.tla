---- MODULE Fading ----
EXTENDS Naturals

Faded(load) == (load * 3) \div 4
====
