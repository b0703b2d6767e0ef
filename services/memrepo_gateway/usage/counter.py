"""Reads the event stream and the meter in rounds, and adds what they tell of to the tallies.

Invariant: each message is counted exactly once. A round takes effect with one compare-and-swap of the checkpoint, which
holds both the positions in the streams and the new numbers of the tallies. The tallies are written after that, and
whoever counts next first writes any that a crash has left out. Of two gateways that count at once, one loses the swap.

Every gateway runs a counter, but leaves the work to the one that wrote the checkpoint for as long as that moves.
"""

import asyncio
import time

from memrepo_contracts import ids
from memrepo_contracts.events import Batch
from memrepo_gateway.activity import Meter, name_of
from memrepo_gateway.usage.store import CountedRound, TallyStore, for_each, numbers_of
from memrepo_gateway.usage.tallies import Round
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import Stream
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry import Telemetry

_CHECKPOINT = "checkpoint"
# Longer than other gateways take to hand over their records.
_PAUSE_SECONDS = 1.5
_TAKE_OVER_SECONDS = 5
# Each stream may bring a round to this weight, and one message more. That keeps a checkpoint under 512 KiB.
_MAX_WEIGHT, _MAX_MESSAGES = 600, 5_000
_MAX_CLAIMS = 100_000


class UsageCounter:
    def __init__(self, store: TallyStore, events: Stream, meter: Meter, telemetry: Telemetry) -> None:
        self._store = store
        self._events = events
        self._meter = meter
        self._log = telemetry.log
        self._name = ids.random(12)
        self._claims: dict[tuple[str, str], str | None] = {}
        self._seen, self._seen_at = 0, 0.0  # the newest round that this gateway knows of, and since when
        self._written = 0  # the newest round whose tallies it knows to be written
        self._counted_at = time.monotonic()  # all that was stored before this time has been counted
        self._goal: tuple[int, int, float] | None = None  # the ends of the streams at a later time
        telemetry.gauge("usage_uncounted_seconds", "How far behind the count of usage may be.").set_function(
            lambda: time.monotonic() - self._counted_at
        )

    async def run(self) -> None:
        """Count what is new, or watch another gateway count it, until cancelled."""
        while True:
            try:
                now = time.monotonic()
                (_, events), (_, meter) = await asyncio.gather(self._events.bounds(), self._meter.stream.bounds())
                self._goal = self._goal or (events, meter, now)
                await asyncio.sleep(_PAUSE_SECONDS)
                while await self._advance(events, meter):
                    raise_if_cancelled()
            except (ValueError, *OUTAGE) as error:
                # A message that cannot be read is not skipped. It waits for a release that can read it.
                self._log.warning("cannot count usage", error=type(error).__name__)
                await asyncio.sleep(_PAUSE_SECONDS)
            raise_if_cancelled()

    async def _advance(self, events_end: int, meter_end: int) -> bool:
        """Count one round, unless another gateway is counting. Return whether more is left before these ends."""
        stored, revision = await self._store.checkpoints.read(_CHECKPOINT)
        last = stored or CountedRound()
        self._notice(last)
        if last.counter not in (None, self._name) and time.monotonic() - self._seen_at < _TAKE_OVER_SECONDS:
            return False
        if self._written < last.number:
            await self._store.write(last, {})
            self._written = last.number
        found = Round()
        events = await self._read_events(found, last.events, events_end)
        meter = await self._read_meter(found, last.meter, meter_end)
        if (events, meter) == (last.events, last.meter):
            return False
        await self._settle(found)
        old = await self._store.read(found.keys)
        tallies = found.applied_to(numbers_of(old))
        new = CountedRound(number=last.number + 1, counter=self._name, events=events, meter=meter, tallies=tallies)
        if not await self._store.checkpoints.swap(_CHECKPOINT, new, revision):
            return False
        await self._store.write(new, old)
        self._written = new.number
        self._notice(new)
        return events < events_end or meter < meter_end

    async def _read_events(self, found: Round, position: int, end: int) -> int:
        """Add the next batches of events to the round, and return the position after them."""
        for _ in range(_MAX_MESSAGES):
            if position >= end or found.weight >= _MAX_WEIGHT:
                break
            if (stored := await self._events.next(position, ">")) is None:
                return await _past_the_gap(self._events, position, end)
            position = stored.sequence
            found.add_batch(f"events.{position}", Batch.model_validate_json(stored.data))
        return position

    async def _read_meter(self, found: Round, position: int, end: int) -> int:
        """Add the meter's next records to the round, and return the position after them."""
        before = found.weight
        for _ in range(_MAX_MESSAGES):
            if position >= end or found.weight - before >= _MAX_WEIGHT:
                break
            if (stored := await self._meter.next(position)) is None:
                return await _past_the_gap(self._meter.stream, position, end)
            position, record = stored
            found.add_record(f"meter.{position}", record)
        return position

    async def _settle(self, found: Round) -> None:
        """Find out which of the round's repeatable things no other round counts."""
        if len(self._claims) > _MAX_CLAIMS:
            self._claims.clear()
        self._claims |= await for_each(
            (name for name in found.repeatable if name not in self._claims),
            lambda name: self._meter.claim(name_of(*name), min(found.repeatable[name].places)),
        )
        for name in found.repeatable:
            found.settle(name, self._claims[name])

    def _notice(self, counted: CountedRound) -> None:
        if counted.number != self._seen:
            self._seen, self._seen_at = counted.number, time.monotonic()
        if self._goal and counted.events >= self._goal[0] and counted.meter >= self._goal[1]:
            self._counted_at, self._goal = self._goal[2], None


async def _past_the_gap(stream: Stream, position: int, end: int) -> int:
    """Return the position to go on from, when a stream that reaches to `end` showed no message after `position`.

    The rest may have expired, or be a gap that a restore left. But a server that is behind says the same, so it is
    asked again once it has shown that it has come as far.
    """
    is_gap = (await stream.bounds())[1] >= end and await stream.next(position, ">") is None
    return end if is_gap else position
