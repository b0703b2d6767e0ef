"""Records sessions, messages and searches for the count of usage, in a stream that no erasure or deletion touches.

Invariant: what has a name is recorded once. Each record has a subject of its own, which is a hash of its name, and is
appended behind a fence. So any gateway may record the same thing again when it is in doubt. A record holds only hashes
and numbers, and expires.

A session and a batch of messages are recorded before they are acknowledged. A search stores nothing and must not wait
for a write, so searches are gathered for a second, and a gateway that is killed loses that second's.
"""

import asyncio
from collections import Counter, OrderedDict
from contextlib import suppress
from itertools import islice

from memrepo_contracts import ids
from memrepo_contracts.events import MeterRecord, Use, UsesRecorded
from memrepo_contracts.messages import PLATFORM
from memrepo_gateway.session_store import StoredSession
from memrepo_runtime.bus import Bus
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.service import Clock
from memrepo_runtime.storage import Fenced, Stream
from memrepo_runtime.tasks import raise_if_cancelled

STREAM = "MEMREPO_METER"
DAY = 86_400

_SUBJECT = "memrepo.meter"
_KEPT_SECONDS = 7 * DAY
# For this long, a repeated request may be the retry of one that was stored and then cut off before it was recorded.
_RETRY_SECONDS = 3_600
_GATHER_SECONDS = 1
_USES_IN_A_RECORD, _RECORDS_IN_A_NOTICE = 250, 1_000
# Reading fewer records than this costs the counter less than being told of them.
_WORTH_A_NOTICE = 8
_MAX_REMEMBERED = 20_000


class Meter:
    def __init__(self, bus: Bus, stream: Stream, clock: Clock) -> None:
        self.stream = stream
        self._bus = bus
        self._clock = clock
        self._gathered = Counter[Use]()
        self._sending: tuple[str, MeterRecord] | None = None  # it keeps its name until it is known to be stored
        self._recorded_sessions: set[str] = set()
        self._recent: OrderedDict[int, MeterRecord] = OrderedDict()  # by sequence, to save the counter a read
        self._unannounced: dict[int, MeterRecord] = {}

    @classmethod
    async def open(cls, bus: Bus, clock: Clock) -> "Meter":
        meter = cls(bus, await bus.stores.stream(STREAM, f"{_SUBJECT}.*", seconds=_KEPT_SECONDS), clock)
        await bus.listen(UsesRecorded, lambda notice: meter._remember(notice.records))
        return meter

    def searched(self, drive: str, user: str | None) -> None:
        """Record a search of a drive. `user` is the searcher's own drive, or None for a platform key."""
        self._gathered[Use("searches", int(self._clock() // DAY), ids.split_drive(drive)[0], user)] += 1

    async def opened(self, session: StoredSession, *, is_first: bool) -> None:
        """Record an opening with memory on. Only a session's first counts, but each makes its user active."""
        org, now = ids.split_drive(session.drive)[0], self._clock()
        if not is_first:
            self._gathered[Use("sessions", int(now // DAY), org, session.drive)] += 0
        if session.metered is None or session.id in self._recorded_sessions:
            return
        name, at = session.metered
        if now - at > _RETRY_SECONDS:
            return
        record = MeterRecord(uses=[(Use("sessions", int(at // DAY), org, session.drive), 1)])
        if not await self._append(name, record) and is_first:
            # Either another attempt at this opening came first, or a session that has been deleted had the name.
            newest = await self.stream.newest(_subject(name))
            if newest is None or not newest.data:
                await self._append(name, record, newest.sequence if newest else 0)
        if len(self._recorded_sessions) >= _MAX_REMEMBERED:
            self._recorded_sessions.clear()
        self._recorded_sessions.add(session.id)

    async def release(self, session: StoredSession) -> None:
        """Let the next session with the same `external_id` count. Call this before the session is deleted."""
        if session.metered:
            await self.stream.append(_subject(session.metered[0]), b"")

    async def accepted(self, session: StoredSession, position: int, count: int, at: float) -> None:
        """Record the messages that were stored at this position of the transcripts."""
        if self._clock() - at <= _RETRY_SECONDS:
            use = Use("messages", int(at // DAY), ids.split_drive(session.drive)[0], session.drive)
            await self._append(name_of(session.id, str(position)), MeterRecord(uses=[(use, count)]))

    async def claim(self, name: str, claimant: str) -> str | None:
        """Return the first claimant of a name, which is this one unless another came before."""
        if await self._append(name, MeterRecord(claimed_by=claimant)):
            return claimant
        if (stored := await self.stream.newest(_subject(name))) is None:
            # The server that answered is behind, or the claim has just expired.
            raise TimeoutError
        return MeterRecord.model_validate_json(stored.data).claimed_by

    async def next(self, position: int) -> tuple[int, MeterRecord] | None:
        """Return the first record after a position, with its own position."""
        if record := self._recent.pop(position + 1, None):
            return position + 1, record
        stored = await self.stream.next(position, f"{_SUBJECT}.*")
        return (stored.sequence, MeterRecord.model_validate_json(stored.data or b"{}")) if stored else None

    async def run(self) -> None:
        """Store what has been gathered and tell the counter of new records, once a second, until cancelled."""
        while True:
            await asyncio.sleep(_GATHER_SECONDS)
            with suppress(*OUTAGE):
                await self._announce()
                await self._flush()
            raise_if_cancelled()

    async def close(self) -> None:
        """Store what is left, once `run` has ended."""
        with suppress(*OUTAGE):
            async with asyncio.timeout(3):
                while self._sending or self._gathered:
                    await self._flush()

    async def _flush(self) -> None:
        for _ in range(1 + len(self._gathered) // _USES_IN_A_RECORD):
            if self._sending is None and self._gathered:
                uses = [(use, self._gathered.pop(use)) for use in list(islice(self._gathered, _USES_IN_A_RECORD))]
                self._sending = ids.random(24), MeterRecord(uses=uses)
            if self._sending:
                await self._append(*self._sending)
                self._sending = None

    async def _announce(self) -> None:
        records, self._unannounced = list(self._unannounced.items()), {}
        for at in range(0, len(records) - _WORTH_A_NOTICE + 1, _RECORDS_IN_A_NOTICE):
            await self._bus.announce(
                UsesRecorded(actor=PLATFORM, records=dict(records[at : at + _RECORDS_IN_A_NOTICE]))
            )

    async def _append(self, name: str, record: MeterRecord, after: int = 0) -> bool:
        """Store a record under a name, and return False if the name is taken."""
        try:
            sequence = await self.stream.append(_subject(name), record.model_dump_json().encode(), after)
        except Fenced:
            return False
        self._remember({sequence: record})
        if len(record.uses) <= 1:
            self._unannounced[sequence] = record
        return True

    def _remember(self, records: dict[int, MeterRecord]) -> None:
        self._recent.update(records)
        while len(self._recent) > _MAX_REMEMBERED:
            self._recent.popitem(last=False)


def name_of(*parts: str) -> str:
    """Return a name that is safe in a subject, and that a backup does not take for an owner's key."""
    return ids.hashed("usage", *parts, length=24)


def _subject(name: str) -> str:
    return f"{_SUBJECT}.{name}"
