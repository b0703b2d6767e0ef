"""The one stream that every service's events go into, and the outbox of a service that keeps its state in a bucket."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel

from memrepo_contracts.events import Batch, StoredEvent
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.bus.event_log import EventLog
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.stores import Table
from memrepo_runtime.storage.stream import Fenced, Stream
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry.telemetry import Telemetry, traceparent

_SWEEP_SECONDS = 5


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

    async def publish(self, key: str) -> None:
        # The change has been made, so its caller must not hear of a failure here. `keep` tries again.
        with suppress(Fenced, *OUTAGE):
            await self._tell(key)

    async def run(self) -> None:
        while True:
            try:
                await self._sweep()
            except (Fenced, *OUTAGE) as error:
                self._log.warning("cannot publish events", error=type(error).__name__)
            raise_if_cancelled()
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _sweep(self) -> None:
        mark = await self._events.checkpoints.get(self._source)
        start = through = mark.through[0] if mark else 0
        async for stored in self._writes.after(start, f"{self._prefix}>"):
            if stored.data and _Value.model_validate_json(stored.data).untold:
                await self._tell(stored.subject.removeprefix(self._prefix))
            through = stored.sequence
        if through > start:
            await self._events.save_checkpoint(self._source, [through])

    async def _tell(self, key: str) -> None:
        told: set[str] = set()
        while True:
            value, revision = await self._values.read(key)
            if value is None or not value.untold:
                return
            for happening in value.untold:
                if happening.id not in told:
                    traced = happening.model_copy(update={"trace": happening.trace or traceparent()})
                    await self._events.append(self._source, Batch(format=1, events=[self._complete(key, traced)]))
                    told.add(happening.id)
            if await self._values.swap(key, value.model_copy(update={"untold": []}), revision):
                return
