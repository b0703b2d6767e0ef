"""The one stream that every service's events go into, and the checkpoints of those who publish to it.

Each source appends batches on a subject of its own. The gateway's event stream and its webhooks read them in order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nats.js import JetStreamContext
from pydantic import BaseModel

from memrepo_contracts.events import Batch, EventsStored
from memrepo_contracts.messages import PLATFORM
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.storage import Stream, Table

STREAM = "MEMREPO_EVENTS"
CHECKPOINTS = "memrepo-relays"
# The source that publishes the drives' sizes. Without its checkpoint, the drive service measures all drives again.
SIZES = "sizes"

_SUBJECT = "memrepo.feed"


class Checkpoint(BaseModel):
    """How far a source has published: one sequence for each stream that it takes its events from."""

    format: Literal[1] = 1
    through: list[int]


async def measure_drives_again(js: JetStreamContext) -> None:
    """Have the drives' sizes published afresh, after something has changed them without an event."""
    await Stream(js, f"KV_{CHECKPOINTS}").purge(f"$KV.{CHECKPOINTS}.{SIZES}")


@dataclass(frozen=True)
class EventLog:
    bus: Bus
    stream: Stream
    checkpoints: Table[Checkpoint]

    @classmethod
    async def open(cls, bus: Bus, seconds: float | None = None) -> "EventLog":
        stream = await bus.stores.stream(STREAM, f"{_SUBJECT}.*", seconds=seconds)
        return cls(bus, stream, Table(await bus.stores.bucket(CHECKPOINTS), Checkpoint))

    async def newest(self, source: str) -> tuple[int, Batch | None]:
        """Return the sequence and the content of a source's latest batch, or 0 and None."""
        stored = await self.stream.newest(f"{_SUBJECT}.{source}")
        return (stored.sequence, Batch.model_validate_json(stored.data)) if stored else (0, None)

    async def append(self, source: str, batch: Batch, after: int | None = None) -> int:
        """Append a batch, notify the readers, and return its sequence.

        With `after` the append is fenced. Without it, NATS drops a repeat of the first event's id for two minutes.
        """
        once = {"Nats-Msg-Id": batch.events[0].id} if after is None and batch.events else None
        data = batch.model_dump_json(exclude_defaults=True).encode()
        sequence = await self.stream.append(f"{_SUBJECT}.{source}", data, after, once)
        await self.bus.announce(EventsStored(actor=PLATFORM, sequence=sequence))
        return sequence

    async def save_checkpoint(self, source: str, through: Sequence[int]) -> None:
        """Store how far a source has published. A checkpoint never moves back."""
        await self.checkpoints.change(
            source, lambda old: Checkpoint(through=list(map(max, through, old.through if old else through)))
        )
