"""Reads a JetStream stream, always from its leader, and appends to it.

An append can be fenced: it names the sequence of its subject's newest message, and NATS refuses it if there is a newer
one. Of several writers that name the same sequence, exactly one wins.
"""

from collections.abc import AsyncGenerator
from typing import NamedTuple

from nats.js import JetStreamContext, errors

FENCE = "Nats-Expected-Last-Subject-Sequence"
WRONG_SEQUENCE = (10071, 10164)
NO_MESSAGE = 10037


class Fenced(Exception):
    """A fenced append was refused, because another append came first."""


class Missing(errors.ObjectNotFoundError):
    """Something that the stream should hold is not there. It is damaged, unless it has just been replaced."""

    def __init__(self, stream: str) -> None:
        super().__init__(description=f"a part of {stream} is missing or damaged")
        self.stream_name = stream


class Stored(NamedTuple):
    sequence: int
    subject: str
    data: bytes


class Stream:
    def __init__(self, js: JetStreamContext, name: str) -> None:
        self._js = js
        self.name = name

    async def append(
        self, subject: str, data: bytes, after: int | None = None, headers: dict[str, str] | None = None
    ) -> int:
        """Append a message and return its sequence.

        With `after`, raise `Fenced` unless that is the sequence of the subject's newest message, or 0 for none.
        After any error but `Fenced`, the message may be in the stream or not.
        """
        # No Nats-Msg-Id: in a cluster, a loser that sends its id again is told that it has won.
        fence = {} if after is None else {FENCE: str(after)}
        try:
            sequence = (await self._js.publish(subject, data, headers=fence | (headers or {}) or None)).seq
        except errors.APIError as error:
            if error.err_code not in WRONG_SEQUENCE:
                raise
            raise Fenced from error
        if not sequence:
            raise Fenced
        return sequence

    async def at(self, sequence: int) -> Stored | None:
        return await self._get(sequence, None, is_next=False)

    async def newest(self, subject: str) -> Stored | None:
        return await self._get(None, subject, is_next=False)

    async def next(self, sequence: int, pattern: str) -> Stored | None:
        """Return the first message after the sequence whose subject matches the pattern."""
        return await self._get(sequence + 1, pattern, is_next=True)

    async def after(self, sequence: int, pattern: str) -> AsyncGenerator[Stored, None]:
        while stored := await self.next(sequence, pattern):
            yield stored
            sequence = stored.sequence

    async def bounds(self) -> tuple[int, int]:
        """Return the first and the last sequence. In an empty stream the first is the next to be given out."""
        state = (await self._js.stream_info(self.name)).state
        return state.first_seq if state.messages else state.last_seq + 1, state.last_seq

    async def subjects(self, pattern: str) -> list[str]:
        """Return the matching subjects that have a message, sorted. The server lists at most 100,000."""
        return sorted((await self._js.stream_info(self.name, subjects_filter=pattern)).state.subjects or ())

    async def delete(self, sequence: int) -> None:
        """Delete a message. Unlike a purge, this overwrites its bytes in the server's files."""
        try:
            await self._js.delete_msg(self.name, sequence)
        except errors.APIError:
            # NATS has several errors for a message that is gone already.
            if await self.at(sequence):
                raise

    async def purge(self, pattern: str, below: int | None = None) -> None:
        await self._js.purge_stream(self.name, seq=below, subject=pattern)

    async def _get(self, sequence: int | None, subject: str | None, *, is_next: bool) -> Stored | None:
        try:
            message = await self._js.get_msg(self.name, sequence, subject, next=is_next)
        except errors.NotFoundError as error:
            # A missing stream must not be taken for an empty one.
            if error.err_code != NO_MESSAGE:
                raise
            return None
        return Stored(message.seq or 0, message.subject or "", message.data or b"")
