//! Real agent programs against a scripted model server.
