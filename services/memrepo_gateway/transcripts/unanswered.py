"""Recognizes a user's message that is sent again because the run that it began has failed. This module does no I/O.

Most frameworks give such a message no id, and an adapter that keeps no state cannot tell it from one that was just
typed. So it is known by its words, but only among the messages at a transcript's end that have no reply.
"""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from memrepo_gateway.transcripts.messages import PlainMessage
from memrepo_gateway.transcripts.records import MessageRecord

_MAX_WAITING = 100


@dataclass
class TranscriptEnd:
    """How a transcript ends. It lives in one process's memory, so Python's own hash serves."""

    waiting: deque[int] = field(default_factory=lambda: deque(maxlen=_MAX_WAITING))  # the user's last texts, hashed
    has_run: bool = False  # a tool has been called since
    latest: float = 0  # the latest time that a message has

    def add(self, record: MessageRecord) -> None:
        for _, group in groupby(record.pieces, lambda piece: piece.number):
            pieces = list(group)
            roles = {piece.role for piece in pieces}
            if "user" in roles:
                if self.has_run:
                    self.waiting.clear()
                self.waiting.append(hash("".join(piece.text for piece in pieces if piece.role == "user")))
                self.has_run = False
            elif "tool" in roles:
                self.has_run = True
            elif "assistant" in roles:
                self.waiting.clear()
            if at := pieces[0].at:
                self.latest = max(self.latest, min(at, record.accepted).timestamp())


def find_repeats(messages: Sequence[PlainMessage], own: TranscriptEnd, others: Sequence[TranscriptEnd]) -> list[bool]:
    """Return for each message whether the session's transcript, or one of the `others`, ends with it already.

    A run may well end with a tool's call. So a message that has a time is a repeat only if its run got nowhere.
    """
    here, elsewhere = Counter(own.waiting), Counter(text for end in others for text in end.waiting)

    def is_repeat(message: PlainMessage) -> bool:
        if not message.unanswered or (message.at and own.has_run):
            return False
        text = hash(message.texts.get("user"))
        waiting = here if message.at or here[text] > 0 else elsewhere
        waiting[text] -= 1
        return waiting[text] >= 0

    return list(map(is_repeat, messages))
