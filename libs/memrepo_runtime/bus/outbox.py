"""The one stream that every service's events go into, and the outbox of a service that keeps its state in a bucket."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from memrepo_contracts.events import Batch, EventsStored, StoredEvent
from memrepo_contracts.messages import PLATFORM
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.storage.stores import OUTAGE, Table
from memrepo_runtime.storage.stream import Fenced, Stream
from memrepo_runtime.tasks import heed_cancel
from memrepo_runtime.telemetry.telemetry import Telemetry, traceparent

STREAM = "MEMREPO_EVENTS"
MARKS = "memrepo-relays"

_SUBJECT = "memrepo.feed"
_SWEEP_SECONDS = 5


class Mark(BaseModel):
    """The sequences, one for each stream that it reads, up to which a source's events are published."""

    format: Literal[1] = 1
    through: list[int]


@dataclass(frozen=True)
class EventLog:
    bus: Bus
    stream: Stream
    marks: Table[Mark]

    @classmethod
    async def open(cls, bus: Bus, seconds: float | None = None) -> "EventLog":
        stream = await bus.stores.stream(STREAM, f"{_SUBJECT}.*", seconds=seconds)
        return cls(bus, stream, Table(await bus.stores.bucket(MARKS), Mark))

    async def newest(self, source: str) -> tuple[int, Batch | None]:
        stored = await self.stream.newest(f"{_SUBJECT}.{source}")
        return (stored.sequence, Batch.model_validate_json(stored.data)) if stored else (0, None)

    async def append(self, source: str, batch: Batch, after: int | None = None) -> int:
        """A repeat is kept out by the fence, or without one by the first event's id, for two minutes."""
        once = {"Nats-Msg-Id": batch.happenings[0].id} if after is None else None
        data = batch.model_dump_json(exclude_defaults=True).encode()
        sequence = await self.stream.append(f"{_SUBJECT}.{source}", data, after, once)
        await self.bus.announce(EventsStored(actor=PLATFORM, sequence=sequence))
        return sequence

    async def mark(self, source: str, through: Sequence[int]) -> None:
        await self.marks.change(
            source, lambda old: Mark(through=list(map(max, through, old.through if old else through)))
        )


class _Value(BaseModel, extra="allow"):
    untold: list[StoredEvent] = []


class Outbox:
    """A change and its event are one write: the value holds the event in `untold` until that has been published.

    Whoever made the change calls `tell`. What a crash leaves untold, `keep` finds by following the bucket's stream.
    """

    def __init__(
        self,
        events: EventLog,
        bucket: str,
        values: Table[_Value],
        telemetry: Telemetry,
        complete: Callable[[str, StoredEvent], StoredEvent],
    ) -> None:
        self._events = events
        self._writes = Stream(events.bus.stores.js, f"KV_{bucket}")
        self._prefix = f"$KV.{bucket}."
        self._values = values
        self._source = telemetry.service
        self._log = telemetry.log
        self._complete = complete

    @classmethod
    async def open(
        cls,
        bus: Bus,
        bucket: str,
        telemetry: Telemetry,
        complete: Callable[[str, StoredEvent], StoredEvent] = lambda _, happening: happening,
    ) -> "Outbox":
        """`complete` adds to an event what only its key says."""
        values = Table(await bus.stores.bucket(bucket), _Value)
        return cls(await EventLog.open(bus), bucket, values, telemetry, complete)

    async def tell(self, key: str) -> None:
        # The change has been made, so its caller must not hear of a failure here. `keep` tries again.
        with suppress(Fenced, *OUTAGE):
            await self._tell(key)

    async def keep(self) -> None:
        while True:
            try:
                await self._sweep()
            except (Fenced, *OUTAGE) as error:
                self._log.warning("cannot publish events", error=type(error).__name__)
            heed_cancel()
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _sweep(self) -> None:
        mark = await self._events.marks.get(self._source)
        start = through = mark.through[0] if mark else 0
        async for stored in self._writes.after(start, f"{self._prefix}>"):
            if stored.data and _Value.model_validate_json(stored.data).untold:
                await self._tell(stored.subject.removeprefix(self._prefix))
            through = stored.sequence
        if through > start:
            await self._events.mark(self._source, [through])

    async def _tell(self, key: str) -> None:
        told: set[str] = set()
        while True:
            value, revision = await self._values.read(key)
            if value is None or not value.untold:
                return
            for happening in value.untold:
                if happening.id not in told:
                    traced = happening.model_copy(update={"trace": happening.trace or traceparent()})
                    await self._events.append(self._source, Batch(format=1, happenings=[self._complete(key, traced)]))
                    told.add(happening.id)
            if await self._values.swap(key, value.model_copy(update={"untold": []}), revision):
                return
