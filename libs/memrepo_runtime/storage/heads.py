"""Records the sequence of a subject's newest message in another stream, so that its loss can be told from "none".

NATS does not report damage. It answers "no message" for a message that fails its checksum. After a crash it cuts a
block short at the first such message, and gives the lost sequences out again. What is left then looks whole.

Invariant: a head is written after its message was acknowledged, so it may lag but is never ahead. A subject whose
newest message is older than its head has lost one.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from nats.js import errors
from pydantic import BaseModel

from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.retrying_jetstream import RetryingJetStream
from memrepo_runtime.storage.stream import Missing, Stored, Stream
from memrepo_runtime.tasks import raise_if_cancelled, wait_for

HEADS, HEADS_SUBJECT = "MEMREPO_HEADS", "memrepo.heads"
HEAD_PREFIX = f"{HEADS_SUBJECT}.at."

# Each head is a synced write, so the busier a process is, the longer it gathers them.
_PAUSE_SECONDS_PER_HEAD, _LONGEST_PAUSE_SECONDS = 0.1, 1
_WINDOW = 64
_LAST_FLUSH_SECONDS = 2
_MAX_CACHED = 10_000
# More than a page, so that it does not fit into what is left of a file's last page on a full disk.
_PROBE_BYTES = 8 << 10


class Head(BaseModel):
    format: Literal[1] = 1
    sequence: int
    revision: str | None = None  # for a drive's log, the tip of that record


class Heads:
    """Reads and writes heads. A head that has been read or written is trusted for `cache_seconds`."""

    def __init__(self, js: RetryingJetStream, cache_seconds: float = 0) -> None:
        self._js = js
        self._stream = Stream(js, HEADS)
        self._cache_seconds = cache_seconds
        self._cached: dict[str, tuple[float, int]] = {}
        self._pending: dict[str, Head] = {}
        self._wake = asyncio.Event()
        self._is_running = False

    async def of(self, subject: str) -> Head | None:
        # The stream is not there until a service of this release has run.
        with suppress(errors.NotFoundError):
            if stored := await self._stream.newest(HEAD_PREFIX + subject):
                return Head.model_validate_json(stored.data)
        return None

    async def newest(
        self, stream: Stream, subject: str, revision_in: Callable[[bytes], str | None] = lambda _: None
    ) -> Stored | None:
        """Return the subject's newest message, or None if it has never had one. Raise `Missing` if that is lost.

        A head that lags is brought up to date, with the revision that `revision_in` finds in the message.
        """
        until, known = self._cached.get(subject, (0, 0))
        if time.monotonic() < until:
            stored = await stream.newest(subject)
            if _sequence(stored) == known and (not stored or stored.data):
                return stored
        head, stored = await asyncio.gather(self.of(subject), stream.newest(subject))
        least = head.sequence if head else 0
        # An earlier release wrote no heads, but NATS may still count a message that it cannot read.
        if not head and not stored and await stream.subjects(subject):
            least = 1
        if _sequence(stored) < least:
            # The message may have been written between the reads.
            stored = await stream.newest(subject)
        # A message reads as empty if its key is gone. So does the marker of a value that an earlier release deleted.
        if _sequence(stored) < least or (head and stored and not stored.data):
            raise Missing(stream.name)
        if stored and stored.data and stored.sequence > (head.sequence if head else 0):
            self.record_soon(subject, Head(sequence=stored.sequence, revision=revision_in(stored.data)))
        self._remember(subject, _sequence(stored))
        return stored

    async def record(self, subject: str, head: Head) -> None:
        await self._stream.append(HEAD_PREFIX + subject, head.model_dump_json().encode())
        self._remember(subject, head.sequence)

    def record_soon(self, subject: str, head: Head) -> None:
        """Have `run` record the head within about a second. Without `run`, this does nothing."""
        if self._is_running and (subject not in self._pending or self._pending[subject].sequence < head.sequence):
            self._pending[subject] = head
            self._wake.set()

    async def probe(self) -> None:
        """Write a message that nobody reads, to find out whether NATS still takes writes."""
        await self._stream.append(f"{HEADS_SUBJECT}.probe", bytes(_PROBE_BYTES))

    async def run(self) -> None:
        """Write the heads given to `record_soon` until cancelled, and then those that are left."""
        self._is_running = True
        try:
            while True:
                await wait_for(self._wake, None)
                self._wake.clear()
                pause = min(len(self._pending) * _PAUSE_SECONDS_PER_HEAD, _LONGEST_PAUSE_SECONDS)
                try:
                    await self._flush()
                except OUTAGE:
                    pause = _LONGEST_PAUSE_SECONDS
                    self._wake.set()
                raise_if_cancelled()
                await asyncio.sleep(pause)
        finally:
            with suppress(*OUTAGE):
                async with asyncio.timeout(_LAST_FLUSH_SECONDS):
                    await self._flush()

    async def _flush(self) -> None:
        pending = list(self._pending.items())
        for at in range(0, len(pending), _WINDOW):
            *others, last = window = pending[at : at + _WINDOW]
            # One acknowledgement stands for the window, which saves most of the cost. A lost head only lags.
            for subject, head in others:
                await self._js.send(HEAD_PREFIX + subject, head.model_dump_json().encode())
            await self.record(*last)
            for subject, head in window:
                if self._pending.get(subject) is head:
                    del self._pending[subject]

    def _remember(self, subject: str, sequence: int) -> None:
        if self._cache_seconds:
            if len(self._cached) >= _MAX_CACHED:
                self._cached.clear()
            self._cached[subject] = time.monotonic() + self._cache_seconds, sequence


def _sequence(stored: Stored | None) -> int:
    return stored.sequence if stored else 0
