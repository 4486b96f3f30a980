---- MODULE Version ----
\* A later poll of `RecvFut` drops the error of `recv_sync`, and asks `is_disconnected` itself.
ReadsFlagAfterUnlocking == TRUE
====
