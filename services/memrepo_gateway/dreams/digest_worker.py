"""Publishes a digest for each drive whose period has ended with activity.

Every gateway sweeps the schedule's markers. A digest is appended behind a fence, and only if the drive's newest digest
is of an earlier period, so there is exactly one for a drive and a period. The marker is removed only after that, so no
digest is lost.
"""

import asyncio
import random
from contextlib import suppress

from opentelemetry.trace import SpanKind

from memrepo_contracts.activity import Digest
from memrepo_contracts.messages import PLATFORM
from memrepo_gateway.activity import DreamSchedule
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.service import Clock
from memrepo_runtime.storage import Fenced, Stream
from memrepo_runtime.telemetry import Telemetry, trace_headers

_LOOK_SECONDS = 0.25
# Every so many slots all markers are swept, to catch those that were written late or under another interval.
_FULL_EVERY = 30
_AT_ONCE = 16


class DigestWorker:
    def __init__(self, schedule: DreamSchedule, digests: Stream, clock: Clock, telemetry: Telemetry) -> None:
        self._schedule = schedule
        self._digests = digests
        self._clock = clock
        self._telemetry = telemetry
        self._sent = telemetry.counter("digests", "Digests that this gateway published.")

    async def run(self) -> None:
        """Sweep the markers of each slot as it ends, until cancelled."""
        slot = self._schedule.periods.slot
        swept = full = 0
        while True:
            now = int(self._clock()) // slot * slot
            try:
                if now > swept:
                    is_full = now - full >= _FULL_EVERY * slot
                    for end in ["*"] if is_full else range(swept + slot, now + 1, slot):
                        await self._sweep(end, now)
                    swept, full = now, now if is_full else full
            except OUTAGE as error:
                self._telemetry.log.warning("sweep failed", exc_info=error)
                await asyncio.sleep(1)
            await asyncio.sleep(_LOOK_SECONDS)

    async def _sweep(self, end: int | str, now: int) -> None:
        while markers := [marker for marker in await self._schedule.markers(end) if marker[0] <= now]:
            # Gateways that take the markers in different orders seldom work on the same one.
            random.shuffle(markers)
            for at in range(0, len(markers), _AT_ONCE):
                await asyncio.gather(*(self._send(*marker) for marker in markers[at : at + _AT_ONCE]))

    async def _send(self, end: int, drive: str) -> None:
        sessions = await self._schedule.active_sessions(end, drive)
        if sessions is None:
            # Another gateway has sent this digest, or the drive has been deleted.
            return
        digest = Digest(actor=PLATFORM, drive=drive, due=end, sessions=sessions)
        newest = await self._digests.newest(digest.subject)
        if newest is None or Digest.model_validate_json(newest.data).due < end:
            with self._telemetry.span("send Digest", SpanKind.PRODUCER), suppress(Fenced):
                data = digest.model_dump_json().encode()
                await self._digests.append(digest.subject, data, newest.sequence if newest else 0, trace_headers())
                self._sent.inc()
        await self._schedule.clear(end, drive)
