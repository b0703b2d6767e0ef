"""One Markdown note: parsing it into sections and blocks, and editing it without changing any other line.

Start at `note.py` for the data model, then read `parser.py` and `edit.py`.
"""

from memrepo_notes.markdown.blocks import (
    BULLET,
    KEY_LENGTH,
    STARTS_WITH_LINK,
    Block,
    Kind,
    key_of,
    plain,
    prose,
    with_eol,
)
from memrepo_notes.markdown.note import HEADING, INDEX_KEY, Note, Section
from memrepo_notes.markdown.parser import front_matter, parse, usual_eol
from memrepo_notes.markdown.reparse import reparse

__all__ = [
    "BULLET",
    "HEADING",
    "INDEX_KEY",
    "KEY_LENGTH",
    "STARTS_WITH_LINK",
    "Block",
    "Kind",
    "Note",
    "Section",
    "blocks",
    "edit",
    "front_matter",
    "key_of",
    "metadata",
    "parse",
    "plain",
    "prose",
    "reparse",
    "usual_eol",
    "with_eol",
]
