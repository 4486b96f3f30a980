---- MODULE Version ----
\* A later poll of `RecvFut` goes by the error of `recv_sync`.
ReadsFlagAfterUnlocking == FALSE
====
