"""What a session is given in its prompt: the context at its start, and the entries that are recalled later.

Start at `context.py`. `write_back.py` undoes the shortening when an agent saves its context as a file.
"""
