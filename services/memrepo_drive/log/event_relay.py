"""Publishes the events that the logs' records hold: each once, and in the order of its log.

The copy that holds partition 0 does it for all. A batch says how far it goes in each stream and is appended behind a
fence, so two copies that both think it their turn repeat nothing. The relay passes over no sequence of a stream.
Writers hand it what they have appended, which only spares it the reading: what it was not handed, it reads.
"""

import asyncio
import time
from collections.abc import AsyncIterator

from memrepo_contracts.activity import Done
from memrepo_contracts.events import Batch, FlushRelay, RecordsAppended, StoredEvent
from memrepo_contracts.messages import PLATFORM
from memrepo_drive.log.log import STREAMS, Log, number_of
from memrepo_runtime.bus.bus import Stop
from memrepo_runtime.bus.event_log import EventLog
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.single_flight import SingleFlight
from memrepo_runtime.storage.stream import Fenced
from memrepo_runtime.tasks import wait_for
from memrepo_runtime.telemetry.telemetry import Telemetry

PARTITION = 0

_SOURCE = "drive"
# Between two batches, since each is a synced write.
_LINGER_SECONDS = 0.2
# How long a record waits for the hand-over of an earlier one, before that is read from the log.
_GAP_SECONDS = 0.3
# Between two looks for records that nobody has handed over, as when their writer was killed.
_LOOK_SECONDS = 5
_TRIM_SECONDS = 30
# With one more record's events, and the deepest sessions, this stays under 512 KiB.
_BATCH = 200
_MAX_HANDED = 1_000


class Relay:
    def __init__(self, events: EventLog, log: Log, telemetry: Telemetry) -> None:
        self._events = events
        self._log = log
        self._say = telemetry.log
        self._handed: list[dict[int, tuple[float, list[StoredEvent]]]] = [{} for _ in range(STREAMS)]
        self._wake = asyncio.Event()
        self._turn = asyncio.Lock()
        self._flushes = SingleFlight[None]()
        self._stops: list[Stop] = []  # while it is this copy's turn
        self._stopped = False
        self._through: list[int] = []  # empty while it is in doubt
        self._marked: list[int] = []
        self._fence = 0
        self._next_look = 0.0
        self._published = telemetry.counter("events", "Events that this copy's relay published.")
        self._lag = telemetry.seconds("relay_lag", "From a save to its event, for the oldest of each batch.", slow=True)
        self._checked = 0.0
        self._is_whole = True  # whether this round has read every record
        telemetry.gauge(
            "relay_unchecked_seconds", "Since the relay last found every event published. 0 in the other copies."
        ).set_function(lambda: time.monotonic() - self._checked if self._stops else 0)

    def appended(self, drive: str, sequence: int, happenings: list[StoredEvent]) -> None:
        self._take(number_of(drive), sequence, happenings)

    async def lead(self) -> None:
        bus, self._checked = self._events.bus, time.monotonic()
        self._stops = [
            await bus.listen(RecordsAppended, self._on_hint),
            await bus.answer(FlushRelay.channel, [FlushRelay], self._flush),
        ]
        self._next_look = 0
        self._wake.set()

    async def follow(self) -> None:
        stops, self._stops = self._stops, []
        for stop in stops:
            await stop()

    async def passed(self, drive: str, sequence: int) -> int:
        """As much of the drive's log, up to the sequence, as is published after a reasonable wait."""
        deadline = time.monotonic() + _TRIM_SECONDS
        pause = _LINGER_SECONDS
        while True:
            await asyncio.sleep(pause)
            through = (await self._stored())[1][number_of(drive)]
            if through >= sequence or self._stopped or time.monotonic() > deadline:
                return min(through, sequence)
            pause = min(pause * 2, 0.5)

    async def keep(self) -> None:
        try:
            while True:
                await wait_for(self._wake, self._next_look - time.monotonic() if self._stops else None)
                self._wake.clear()
                try:
                    await (self._publish(look=time.monotonic() >= self._next_look) if self._stops else self._forward())
                except OUTAGE as error:
                    self._say.warning("cannot publish events", error=type(error).__name__)
                    await asyncio.sleep(1)
                await asyncio.sleep(_LINGER_SECONDS)
        finally:
            self._stopped = True

    def _take(self, stream: int, sequence: int, happenings: list[StoredEvent]) -> None:
        if len(self._handed[stream]) < _MAX_HANDED:
            self._handed[stream][sequence] = time.monotonic(), happenings
        self._wake.set()

    def _on_hint(self, hint: RecordsAppended) -> None:
        for record in hint.records:
            self._take(*record)

    async def _forward(self) -> None:
        handed, self._handed = self._handed, [{} for _ in range(STREAMS)]
        records = ((stream, at, found) for stream in range(STREAMS) for at, (_, found) in handed[stream].items())
        hint: list[tuple[int, int, list[StoredEvent]]] = []
        size = 0
        for record in records:
            hint.append(record)
            size += 1 + len(record[2])
            if size >= _BATCH:
                await self._events.bus.announce(RecordsAppended(actor=PLATFORM, records=hint))
                hint, size = [], 0
        if hint:
            await self._events.bus.announce(RecordsAppended(actor=PLATFORM, records=hint))

    async def _flush(self, _: FlushRelay) -> Done:
        await self._flushes.share(None, lambda: self._publish(look=True), not_before=time.monotonic())
        return Done()

    async def _publish(self, *, look: bool) -> None:
        async with self._turn:
            try:
                await self._advance(look)
            except BaseException as error:
                # The batch may be in the stream or not, or another copy's is.
                self._through, self._next_look = [], 0
                self._wake.set()
                if not isinstance(error, Fenced):
                    raise

    async def _advance(self, look: bool) -> None:
        if not self._through:
            self._fence, self._through = await self._stored()
        ends = await self._log.ends() if look else [0] * STREAMS
        batch: list[StoredEvent] = []
        self._is_whole = True
        for stream in range(STREAMS):
            async for sequence, happenings in self._records(stream, ends[stream]):
                self._through[stream] = sequence
                batch += happenings
                if len(batch) >= _BATCH:
                    await self._append(batch)
                    batch = []
        if batch:
            await self._append(batch)
        if look:
            self._next_look = time.monotonic() + _LOOK_SECONDS
            if self._is_whole:
                self._checked = time.monotonic()
            # The batches expire, and records without events are in none.
            if self._through != self._marked:
                await self._events.save_checkpoint(_SOURCE, self._through)
                self._marked = list(self._through)

    async def _records(self, stream: int, end: int) -> AsyncIterator[tuple[int, list[StoredEvent]]]:
        """Those that are next in the stream: as far as they were handed over, and at least up to `end`."""
        handed, at = self._handed[stream], self._through[stream]
        overdue = time.monotonic() - _GAP_SECONDS
        end = max([end, *(sequence for sequence, (since, _) in handed.items() if since < overdue)])
        while found := (at + 1, handed[at + 1][1]) if at + 1 in handed else at < end and await self._read(stream, at):
            yield found
            at = found[0]
        for sequence in [sequence for sequence in handed if sequence <= max(at, end)]:
            del handed[sequence]
        if handed:
            self._wake.set()

    async def _read(self, stream: int, after: int) -> tuple[int, list[StoredEvent]] | None:
        try:
            return await self._log.happenings_after(stream, after)
        except ValueError as error:
            # Nothing is skipped: this stream waits for a release that can read the record, and the others go on.
            self._say.error("cannot read a record for its events", stream=stream, after=after, exc_info=error)
            self._is_whole = False
            return None

    async def _append(self, happenings: list[StoredEvent]) -> None:
        batch = Batch(format=1, events=happenings, through=self._through)
        self._fence = await self._events.append(_SOURCE, batch, self._fence)
        self._published.inc(len(happenings))
        self._lag.observe(max(time.time() - min(happening.at for happening in happenings), 0))

    async def _stored(self) -> tuple[int, list[int]]:
        """The fence, and how far each stream has been published."""
        fence, batch = await self._events.newest(_SOURCE)
        known = [found.through for found in (batch, await self._events.checkpoints.get(_SOURCE)) if found]
        return fence, [max((through[stream] for through in known), default=0) for stream in range(STREAMS)]
