"""What a session is given in its prompt: the context at its start, and the entries that are recalled later.

Start at `context.py`. `write_back.py` undoes the shortening when an agent saves its context as a file.
"""

from memrepo_notes.context.context import Context, context_of, introduces, is_longer, names_projects, without_sources
from memrepo_notes.context.recall import DEFAULT_BYTES, SHORT_HASH_CHARS, excerpt, short_hash, split_hashes

__all__ = [
    "DEFAULT_BYTES",
    "SHORT_HASH_CHARS",
    "Context",
    "context_of",
    "excerpt",
    "introduces",
    "is_longer",
    "names_projects",
    "recall",
    "short_hash",
    "split_hashes",
    "without_sources",
    "write_back",
]
