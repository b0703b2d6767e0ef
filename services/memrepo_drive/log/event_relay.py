"""Publishes the events in the logs' records to the event stream: each exactly once, in the order of its log.

The logs are the outbox. The instance that holds partition 0 leads, and publishes for all. Each batch says how far it
reaches in each log stream and is appended behind a fence, so two instances that both think they lead repeat nothing. No
sequence is skipped. Writers hand over what they append, but that only saves a read: the leader reads from the log
whatever it was not handed.
"""

import asyncio
import time
from collections.abc import AsyncIterator

from memrepo_contracts.events import Batch, FlushRelay, RecordsAppended, StoredEvent
from memrepo_contracts.messages import PLATFORM, Done
from memrepo_drive.log.log import STREAMS, Log, number_of
from memrepo_runtime.bus import EventLog, Stop
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.single_flight import SingleFlight
from memrepo_runtime.storage import Fenced, Unsealable
from memrepo_runtime.tasks import wait_for
from memrepo_runtime.telemetry import Telemetry

PARTITION = 0

_SOURCE = "drive"
# The pause between two batches, since each is a synced write.
_LINGER_SECONDS = 0.2
# How long a record waits for the hand-over of an earlier one, before that is read from the log.
_GAP_SECONDS = 0.3
# The pause between two scans for records that nobody has handed over, as when their writer was killed.
_SCAN_SECONDS = 5
_TRIM_SECONDS = 30
# With one more record's events, and the deepest sessions, this stays under 512 KiB.
_BATCH = 200
_MAX_HANDED = 1_000


class EventRelay:
    """Publishes events while this instance leads, and forwards them to the leader while it does not."""

    def __init__(self, event_log: EventLog, log: Log, telemetry: Telemetry) -> None:
        self._event_log = event_log
        self._log = log
        self._logger = telemetry.log
        self._handed: list[dict[int, tuple[float, list[StoredEvent]]]] = [{} for _ in range(STREAMS)]
        self._wake = asyncio.Event()
        self._lock = asyncio.Lock()
        self._flushes = SingleFlight[None]()
        self._stops: list[Stop] = []  # not empty while this instance leads
        self._stopped = False
        self._through: list[int] = []  # the last published sequence of each stream; empty while unknown
        self._checkpointed: list[int] = []
        self._fence = 0
        self._next_scan = 0.0
        self._published = telemetry.counter("events", "Events that this instance's relay published.")
        self._lag = telemetry.seconds("relay_lag", "From a save to its event, for the oldest of each batch.", slow=True)
        self._checked = 0.0
        self._is_whole = True  # whether this round has read every record
        telemetry.gauge(
            "relay_unchecked_seconds", "Since the relay last found every event published. 0 in other instances."
        ).set_function(lambda: time.monotonic() - self._checked if self._stops else 0)

    def appended(self, drive: str, sequence: int, events: list[StoredEvent]) -> None:
        """Hand over the events of a record that was just appended, so that the leader need not read it."""
        self._take(number_of(drive), sequence, events)

    async def lead(self) -> None:
        """Start publishing for all instances."""
        bus, self._checked = self._event_log.bus, time.monotonic()
        self._stops = [
            await bus.listen(RecordsAppended, self._on_hint),
            await bus.answer(FlushRelay.channel, [FlushRelay], self._flush),
        ]
        self._next_scan = 0
        self._wake.set()

    async def follow(self) -> None:
        """Stop publishing, and forward to the leader from now on."""
        stops, self._stops = self._stops, []
        for stop in stops:
            await stop()

    async def wait_until_published(self, drive: str, sequence: int) -> int:
        """Wait a while for the drive's log to be published up to `sequence`, and return how far it has been."""
        deadline = time.monotonic() + _TRIM_SECONDS
        pause = _LINGER_SECONDS
        while True:
            await asyncio.sleep(pause)
            through = (await self._stored())[1][number_of(drive)]
            if through >= sequence or self._stopped or time.monotonic() > deadline:
                return min(through, sequence)
            pause = min(pause * 2, 0.5)

    async def run(self) -> None:
        """Publish or forward events until cancelled."""
        try:
            while True:
                await wait_for(self._wake, self._next_scan - time.monotonic() if self._stops else None)
                self._wake.clear()
                try:
                    await (self._publish(scan=time.monotonic() >= self._next_scan) if self._stops else self._forward())
                except OUTAGE as error:
                    self._logger.warning("cannot publish events", error=type(error).__name__)
                    await asyncio.sleep(1)
                await asyncio.sleep(_LINGER_SECONDS)
        finally:
            self._stopped = True

    def _take(self, stream: int, sequence: int, events: list[StoredEvent]) -> None:
        if len(self._handed[stream]) < _MAX_HANDED:
            self._handed[stream][sequence] = time.monotonic(), events
        self._wake.set()

    def _on_hint(self, hint: RecordsAppended) -> None:
        for record in hint.records:
            self._take(*record)

    async def _forward(self) -> None:
        """Send the leader the events that this instance's writers have handed over."""
        handed, self._handed = self._handed, [{} for _ in range(STREAMS)]
        records = ((stream, at, found) for stream in range(STREAMS) for at, (_, found) in handed[stream].items())
        hint: list[tuple[int, int, list[StoredEvent]]] = []
        size = 0
        for record in records:
            hint.append(record)
            size += 1 + len(record[2])
            if size >= _BATCH:
                await self._event_log.bus.announce(RecordsAppended(actor=PLATFORM, records=hint))
                hint, size = [], 0
        if hint:
            await self._event_log.bus.announce(RecordsAppended(actor=PLATFORM, records=hint))

    async def _flush(self, _: FlushRelay) -> Done:
        await self._flushes.share(None, lambda: self._publish(scan=True), not_before=time.monotonic())
        return Done()

    async def _publish(self, *, scan: bool) -> None:
        async with self._lock:
            try:
                await self._advance(scan)
            except BaseException as error:
                # The batch may or may not be in the stream, or another instance has appended one.
                self._through, self._next_scan = [], 0
                self._wake.set()
                if not isinstance(error, Fenced):
                    raise

    async def _advance(self, scan: bool) -> None:
        """Publish what was handed over. With `scan`, also read every log stream to its end."""
        if not self._through:
            self._fence, self._through = await self._stored()
        ends = await self._log.ends() if scan else [0] * STREAMS
        for stream in range(STREAMS):
            if scan and ends[stream] < self._through[stream]:
                self._logger.warning("a log ends before its published records", stream=stream, end=ends[stream])
                await self._log.skip_to(stream, self._through[stream])
        batch: list[StoredEvent] = []
        self._is_whole = True
        for stream in range(STREAMS):
            async for sequence, events in self._records(stream, ends[stream]):
                self._through[stream] = sequence
                batch += events
                if len(batch) >= _BATCH:
                    await self._append(batch)
                    batch = []
        if batch:
            await self._append(batch)
        if scan:
            self._next_scan = time.monotonic() + _SCAN_SECONDS
            if self._is_whole:
                self._checked = time.monotonic()
            # Store the position apart too: batches expire, and a record without events is in no batch.
            if self._through != self._checkpointed:
                await self._event_log.save_checkpoint(_SOURCE, self._through)
                self._checkpointed = list(self._through)

    async def _records(self, stream: int, end: int) -> AsyncIterator[tuple[int, list[StoredEvent]]]:
        """Yield the sequence and events of a stream's next records: all that were handed over, and all up to `end`."""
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
            return await self._log.events_after(stream, after)
        except (ValueError, Unsealable) as error:
            # Nothing is skipped: this stream waits for a repair, or for a release that can read it. The others go on.
            self._logger.error("cannot read a record for its events", stream=stream, after=after, exc_info=error)
            self._is_whole = False
            return None

    async def _append(self, events: list[StoredEvent]) -> None:
        batch = Batch(format=1, events=events, through=self._through)
        self._fence = await self._event_log.append(_SOURCE, batch, self._fence)
        self._published.inc(len(events))
        self._lag.observe(max(time.time() - min(event.at for event in events), 0))

    async def _stored(self) -> tuple[int, list[int]]:
        """Return the fence for the next batch, and how far each log stream has been published."""
        fence, batch = await self._event_log.newest(_SOURCE)
        known = [found.through for found in (batch, await self._event_log.checkpoints.get(_SOURCE)) if found]
        return fence, [max((through[stream] for through in known), default=0) for stream in range(STREAMS)]
