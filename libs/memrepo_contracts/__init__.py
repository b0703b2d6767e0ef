"""The models that services exchange with each other and with callers: requests, replies, events, ids and errors.

Start at `messages.py`. Several of these models are stored, and during an upgrade two releases exchange them, so a field
that is renamed keeps its old spelling as an alias.
"""
