"""The transactional outbox of a service that keeps its state in a key-value bucket.

Invariant: a change and what must be published about it are one write. The stored value holds the items (events, or
audit records) in a field until they have been delivered, so a crash can delay an item but never lose it. An item may
be delivered twice, so its receiver recognises it by its `id`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from memrepo_contracts.events import Batch, StoredEvent
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.bus.event_log import EventLog
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import Fenced, Stream, Table
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry import traceparent

_SWEEP_SECONDS = 5

Json = dict[str, Any]


@dataclass(frozen=True)
class OutboxRoute:
    """Where a bucket's values hold one kind of item, and where those items go."""

    field: str
    checkpoint: str  # The key under which the sweep stores how far it has come.
    deliver: Callable[[str, Json, Json], Awaitable[None]]  # Takes the key, its whole value, and one item.
    warning: str  # Logged when a sweep fails.


class _AnyValue(BaseModel, extra="allow"):
    def items(self, field: str) -> list[Json]:
        return getattr(self, field, [])


class Outbox:
    """Whoever has written a value calls `publish`. `run` finds what a crash or an outage has left unpublished."""

    def __init__(self, event_log: EventLog, bucket: str, values: Table[_AnyValue], route: OutboxRoute) -> None:
        self._event_log = event_log
        self._writes = Stream(event_log.bus.stores.js, f"KV_{bucket}")
        self._prefix = f"$KV.{bucket}."
        self._values = values
        self._route = route

    @classmethod
    async def open(cls, event_log: EventLog, bucket: str, route: OutboxRoute) -> "Outbox":
        return cls(event_log, bucket, Table(await event_log.bus.stores.bucket(bucket), _AnyValue), route)

    @classmethod
    async def for_events(
        cls, bus: Bus, bucket: str, complete: Callable[[str, StoredEvent], StoredEvent] = lambda _, event: event
    ) -> "Outbox":
        """Open the outbox that moves events to the event log. `complete` adds to an event what only its key says."""
        event_log, source = await EventLog.open(bus), bus.telemetry.service

        async def deliver(key: str, _: Json, item: Json) -> None:
            event = StoredEvent.model_validate(item)
            traced = event.model_copy(update={"trace": event.trace or traceparent()})
            await event_log.append(source, Batch(format=1, events=[complete(key, traced)]))

        # `untold` is the stored name of a value's unpublished events.
        return await cls.open(event_log, bucket, OutboxRoute("untold", source, deliver, "cannot publish events"))

    async def publish(self, key: str) -> None:
        """Deliver the items under a key. An outage is not raised, because the change stands and `run` tries again."""
        with suppress(Fenced, *OUTAGE):
            await self._drain(key)

    async def run(self) -> None:
        """Follow the bucket's stream until cancelled, and deliver the items of every value that still has any."""
        while True:
            try:
                await self._sweep()
            except (Fenced, *OUTAGE) as error:
                self._event_log.bus.telemetry.log.warning(self._route.warning, error=type(error).__name__)
            raise_if_cancelled()
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _sweep(self) -> None:
        checkpoint = await self._event_log.checkpoints.get(self._route.checkpoint)
        start = through = checkpoint.through[0] if checkpoint else 0
        async for stored in self._writes.after(start, f"{self._prefix}>"):
            if stored.data and _AnyValue.model_validate_json(stored.data).items(self._route.field):
                await self._drain(stored.subject.removeprefix(self._prefix))
            through = stored.sequence
        if through > start:
            await self._event_log.save_checkpoint(self._route.checkpoint, [through])

    async def _drain(self, key: str) -> None:
        """Deliver a value's items and then remove them from it, again if the value has changed in between."""
        delivered: set[str] = set()
        while True:
            value, revision = await self._values.read(key)
            if value is None or not (items := value.items(self._route.field)):
                return
            for item in items:
                if item["id"] not in delivered:
                    await self._route.deliver(key, value.model_dump(), item)
                    delivered.add(item["id"])
            if await self._values.swap(key, value.model_copy(update={self._route.field: []}), revision):
                return
