"""Reads messages as model providers and agent frameworks write them. Nothing here does I/O.

`envelopes.py` finds a message's speaker and its blocks, `blocks.py` turns each block into pieces, and `texts.py` turns
the pieces into text. Frameworks pass on each other's blocks, so any block may be in any message.

Two rules hold throughout. Only plain text in a user's message is the user's, and the reason that they give when asked
to approve a tool. And a message is never emptied silently: it is kept, marked as left out, or refused with
`UnknownShape`.
"""

from memrepo_gateway.transcripts.formats.calls import calls_in, match_calls
from memrepo_gateway.transcripts.formats.envelopes import read_message
from memrepo_gateway.transcripts.formats.pieces import ReadMessage
from memrepo_gateway.transcripts.formats.texts import texts_by_role

__all__ = ["ReadMessage", "calls_in", "match_calls", "read_message", "texts_by_role"]
