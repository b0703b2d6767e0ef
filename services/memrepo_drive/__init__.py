"""The drive service: the single writer of each drive, and the reader of its files, history and search.

Start at `handlers/dispatch.py`, where every request arrives. A save goes from there to `writer/writer.py`, which queues
it and appends it to the log, and to `writes/handlers.py`, which turns it into a commit.
"""
