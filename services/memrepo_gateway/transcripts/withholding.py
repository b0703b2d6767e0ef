"""Decides which of the messages in a request may have been said while memory was off. This module does no I/O.

A message is withheld if the time in which it can have been said touches a time without memory.

| The message | Was said |
|---|---|
| has `at` | then; up to five minutes earlier if the request shows that the platform's clock is ahead |
| has none, and is `unanswered` | since the session's latest message, if the request has an `at` that is no earlier |
| is `unanswered` otherwise | as below, or at any time |
| has none otherwise | since its session, or the first of its ancestors, began |

The order in which requests arrive proves nothing, because they may have waited in a queue. A message that was
once withheld is also known by a short hash, so that it is withheld in another session too.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import blake2b

from memrepo_gateway.transcripts.messages import PlainMessage
from memrepo_runtime.spans import Spans, within

# A clock that is ahead by less than this is taken to be right.
_TOLERANCE_SECONDS = 5
_SKEW_SECONDS = 300


def clock_margin(times: Iterable[datetime | None], now: float) -> float:
    """Return how much earlier than their times a request's messages may be, if those show a clock that is ahead."""
    ahead = max((at.timestamp() for at in times if at), default=0) - now
    return ahead + _SKEW_SECONDS if ahead > _TOLERANCE_SECONDS else 0


def earliest_time(at: float, margin: float, began: float) -> float:
    """Return the earliest that a message with this time can have been said, in a conversation that `began` then."""
    return max(at - margin, min(at, began))


@dataclass
class Upload:
    """The messages of one request. Their hashes are salted with the drive's id, and are too short to reveal them."""

    drive: str
    session: str
    messages: Sequence[PlainMessage]
    now: float

    def __post_init__(self) -> None:
        self._contents = [self._hash(*sorted(one.texts.items()), size=16) for one in self.messages]

    def withheld(self, off: Spans, started: float, known: Collection[str], last: float) -> list[bool]:
        """Return for each message whether it may be from a time in `off`, or has one of the `known` marks.

        `last` is the time of the session's latest message, or 0.
        """
        margin = clock_margin((message.at for message in self.messages), self.now)
        # A request that has been overtaken does not follow the session's latest message.
        is_next = max((one.at.timestamp() for one in self.messages if one.at), default=0) >= last
        has_been_off = bool(within(off, min(started, self.now), self.now))

        def is_withheld(index: int, message: PlainMessage) -> bool:
            if message.at is None and message.unanswered:
                since = (is_next and last) or (min(started, self.now) if message.unanswered == "session" else 0)
                return bool(within(off, since, self.now)) or self._unanswered_mark(index) in known
            if message.at is None:
                return has_been_off or self._is_known(index, known)
            at = message.at.timestamp()
            # A time in whole seconds may have been rounded down.
            latest = min(at + (0 if message.at.microsecond else 0.999), self.now)
            earliest = min(earliest_time(at, margin, started), self.now)
            return bool(within(off, earliest, latest)) or self._is_known(index, known)

        return [is_withheld(index, message) for index, message in enumerate(self.messages)]

    def marks(self, withheld: Sequence[bool], known: Collection[str], unwritable: Spans) -> list[str]:
        """Return the marks by which the withheld messages are known if they come again, but for those that are.

        A message that comes with its time needs one only if that time is wrong, or is one at which only this session
        was `unwritable`.
        """
        marks = []
        for index in (index for index, is_withheld in enumerate(withheld) if is_withheld):
            message = self.messages[index]
            if message.unanswered and self._unanswered_mark(index) not in known:
                marks.append(self._unanswered_mark(index))
            if self._is_known(index, known):
                continue
            if message.at and ((at := message.at.timestamp()) > self.now or within(unwritable, at, at + 1)):
                marks.append(self._dated_mark(index))
            if message.id:
                marks.append(self._id_mark(index))
            if index and withheld[index - 1]:
                marks.append(self._pair_mark(index))
        return marks

    def _is_known(self, index: int, known: Collection[str]) -> bool:
        return bool(known) and any(mark in known for mark in self._marks(index))

    def _marks(self, index: int) -> list[str]:
        """Return a message's marks. Its words alone are none, since the user may well say them again."""
        if self.messages[index].at:
            return [self._dated_mark(index)]
        pairs = [self._pair_mark(later) for later in (index, index + 1) if 0 < later < len(self.messages)]
        return [self._id_mark(index), *pairs]

    def _dated_mark(self, index: int) -> str:
        return self._hash("at", str(self.messages[index].at), self._contents[index])

    def _unanswered_mark(self, index: int) -> str:
        """Return the mark that keeps a message out once its session has later ones, and so seems to vouch for it."""
        return self._hash("unanswered", self.session, self._contents[index])

    def _id_mark(self, index: int) -> str:
        return self._hash("id", self.messages[index].id, self._contents[index])

    def _pair_mark(self, index: int) -> str:
        return self._hash("pair", *self._contents[index - 1 : index + 1])

    def _hash(self, *parts: object, size: int = 4) -> str:
        return blake2b(ascii((self.drive, parts)).encode(), digest_size=size).hexdigest()
