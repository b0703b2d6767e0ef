"""Reads the stream of events in batches, for any number of readers.

A reader is only a position. It asks for the next batch when it is ready, so a slow reader holds one batch and delays
nobody. Positions come from the stream's sequences, so they mean the same on every gateway.
"""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memrepo_contracts.events import Batch, EventsStored, FlushRelay, StoredEvent
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.problems import Problem
from memrepo_gateway.events.cloud_events import CloudEventBuilder
from memrepo_runtime.bus import Bus, EventLog
from memrepo_runtime.single_flight import SingleFlight
from memrepo_runtime.storage import Stream
from memrepo_runtime.tasks import wait_for

# How often to poll for new batches, in case the notification of one was lost.
_POLL_SECONDS = 5
_FLUSH_SECONDS = 0.5
_CACHED_BATCHES = 32
_POSITION = re.compile(r"([1-9][0-9]{0,17})-([0-9]{1,4})")


class Position(NamedTuple):
    """A place in the stream: the sequence of a batch, and how many of that batch's events are before the place."""

    sequence: int
    passed: int = 0

    def __str__(self) -> str:
        return f"{self.sequence}-{self.passed}"


class PositionExpired(Exception):
    """The events at a position are no longer kept."""

    def __init__(self, oldest: Position) -> None:
        self.oldest = oldest


class EventFeed:
    """One gateway's view of the event stream, with a cache of the recent batches that all of its readers share."""

    def __init__(self, bus: Bus, stream: Stream) -> None:
        self._bus = bus
        self._stream = stream
        self.names = CloudEventBuilder(bus)
        self.closed = asyncio.Event()
        self._last = 0
        self._polled_at = 0.0
        self._grown = asyncio.Event()
        self._batches: dict[int, list[StoredEvent]] = {}
        self._reads = SingleFlight[list[StoredEvent]]()

    @classmethod
    async def open(cls, bus: Bus, seconds: float) -> "EventFeed":
        feed = cls(bus, (await EventLog.open(bus, seconds)).stream)
        await bus.listen(EventsStored, lambda stored: feed._advance_to(stored.sequence))
        return feed

    async def now(self) -> Position:
        """Return the position after all events so far."""
        # If the relay does not answer, the latest saves may appear after this position. None is missed.
        with suppress(Problem):
            await self._bus.ask(FlushRelay(actor=PLATFORM), _FLUSH_SECONDS)
        return Position((await self._bounds())[1] + 1)

    async def resume(self, last_event_id: str) -> Position:
        """Return the position that a Last-Event-ID names, or raise a `Problem` if it is invalid or has expired."""
        first, last = await self._bounds()
        if last_event_id == "0":
            return Position(first)
        found = _POSITION.fullmatch(last_event_id)
        position = Position(int(found[1]), int(found[2])) if found else None
        if position is None or position > Position(last + 1):
            raise Problem(
                "invalid",
                "Last-Event-ID is not one of this stream. Send an event's 'id:' line, or 0 for the oldest kept.",
            )
        if position.sequence < first:
            raise Problem(
                "unknown_base",
                "Events after this Last-Event-ID are older than MEMREPO_EVENT_SECONDS and no longer kept. Read the "
                "state that you need afresh, and send 0 for the oldest event that is kept, or no id for new ones.",
            )
        return position

    async def read(self, at: Position) -> tuple[list[tuple[StoredEvent, Position]], Position]:
        """Return the rest of the batch at `at`, each event with the position after it, and the next position to read.

        If there is no such batch yet, wait a few seconds for one, and return no events if none comes.
        """
        if at.sequence > self._last:
            await wait_for(self._grown, _POLL_SECONDS)
        if at.sequence > self._last and time.monotonic() - self._polled_at >= _POLL_SECONDS:
            await self._bounds()
        if at.sequence > self._last:
            return [], at
        batch = self._batches.get(at.sequence)
        if batch is None:
            batch = await self._reads.share(at.sequence, lambda: self._fetch(at.sequence), not_before=0)
        events = list(zip(batch, _positions(at.sequence, len(batch)), strict=False))
        return events[at.passed :], Position(at.sequence + 1)

    async def _fetch(self, sequence: int) -> list[StoredEvent]:
        stored = await self._stream.next(sequence - 1, ">")
        if stored and stored.sequence == sequence:
            if len(self._batches) >= _CACHED_BATCHES:
                del self._batches[next(iter(self._batches))]
            self._batches[sequence] = Batch.model_validate_json(stored.data).events
            return self._batches[sequence]
        first, _ = await self._bounds()
        if sequence < first:
            raise PositionExpired(Position(first))
        if stored is None:
            # The server that answered is behind.
            raise TimeoutError
        return []

    async def _bounds(self) -> tuple[int, int]:
        self._polled_at = time.monotonic()
        first, last = await self._stream.bounds()
        self._advance_to(last)
        return first, last

    def _advance_to(self, sequence: int) -> None:
        """Record that the stream has reached this sequence, and wake the waiting readers."""
        if sequence > self._last:
            self._last = sequence
            self._grown.set()
            self._grown = asyncio.Event()


def _positions(sequence: int, count: int) -> Iterator[Position]:
    """Yield the position after each event of a batch.

    The last is the start of the next batch, so it stays valid after this batch expires.
    """
    yield from (Position(sequence, passed) for passed in range(1, count))
    yield Position(sequence + 1)
