"""A running dream's lease on its drive's journal. Every write checks it, and each renewal reports the tokens used."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from memrepo_dreaming.journal import DreamRecord, Journal, Lease, Report
from memrepo_dreaming.run.allowance import TokenShare
from memrepo_dreaming.run.save_plan import PlanSaver
from memrepo_runtime.bus import RetryLater
from memrepo_runtime.errors import OUTAGE


class DreamLease:
    """Its methods raise `RetryLater` while another worker has the lease, or once an erasure has taken it."""

    def __init__(self, saver: PlanSaver, drive: str, dream: str, seconds: float) -> None:
        self._store, self._now = saver.store, saver.now
        self._drive, self._dream, self._seconds = drive, dream, seconds
        self._holder = uuid4().hex[:12]
        self.share = TokenShare(saver.bus, drive, self._holder, seconds)
        # The allowance counts what the journal has, since that is what the dream's event will report.
        self._tokens_before = self._tokens_stored = 0
        self._reporting = asyncio.Lock()

    async def take(self) -> tuple[Journal, DreamRecord, bool] | None:
        """Return the journal, the dream's record and whether an earlier run was cut off, or None if it has ended."""

        def claim(journal: Journal) -> tuple[Journal, DreamRecord, bool] | None:
            record = journal.find(self._dream)
            if record is None or record.status not in ("queued", "running"):
                return None
            # A lease expires by the real time, even where a test sets the service's clock.
            if journal.lease and journal.lease.until > time.time():
                raise RetryLater
            self._extend(journal)
            was_cut_off = record.status == "running"
            if not was_cut_off:
                record.status, record.started_at = "running", self._now()
            return journal, record, was_cut_off

        if claimed := await self._store.change(self._drive, claim):
            self._tokens_before = self._tokens_stored = _tokens_of(claimed[1])
        return claimed

    async def beat(self, record: DreamRecord) -> None:
        while True:
            await asyncio.sleep(self._seconds / 5)
            with suppress(RetryLater, *OUTAGE):
                await self.renew(record)

    async def confirm(self, record: DreamRecord) -> None:
        """Check that the lease is still held, and store any usage that is new."""
        self._check(await self._store.journal(self._drive))
        if _tokens_of(record) > self._tokens_stored:
            await self.renew(record)

    async def renew(self, record: DreamRecord, *, is_last: bool = False) -> None:
        """Renew the lease, and store the usage, so that a dream whose worker is killed still shows and counts it."""

        def renew(journal: Journal) -> int:
            self._check(journal)
            self._extend(journal)
            stored = journal.require(self._dream)
            stored.usage, stored.model = record.usage.model_copy(), record.model
            return _tokens_of(stored)

        # The heartbeat and the dream both come here, and the later count must be the last to be reported.
        async with self._reporting:
            self._tokens_stored = await self._store.change(self._drive, renew)
            await self._report_tokens(is_last=is_last)

    async def write(
        self, record: DreamRecord, then: Callable[[Journal, DreamRecord], None] = lambda *_: None
    ) -> DreamRecord:
        def write(journal: Journal) -> DreamRecord:
            self._check(journal)
            stored = record.model_copy(deep=True)
            journal.pages = [stored if old.id == record.id else old for old in journal.pages]
            then(journal, stored)
            return stored

        written = await self._store.change(self._drive, write)
        self._tokens_stored = _tokens_of(written)
        return written

    async def write_report(self, record: DreamRecord, report: Report) -> None:
        old, record.report = record.report, await self._store.put(self._drive, report)
        try:
            await self.write(record)
        except RetryLater:
            # An erasure has stopped the dream, and may have looked for its objects already.
            await self._store.discard(record.report)
            raise
        await self._store.discard(*filter(None, [old]))

    async def rewind_for_model(self) -> Journal:
        def rewind(journal: Journal) -> Journal:
            self._check(journal)
            journal.rewind_for_model()
            return journal

        return await self._store.change(self._drive, rewind)

    async def queue_again(self) -> None:
        def put_back(journal: Journal) -> None:
            self._check(journal)
            record = journal.require(self._dream)
            if record.status == "running" and not record.saving:
                record.status = "queued"

        await self._store.change(self._drive, put_back)

    async def release(self) -> None:
        def release(journal: Journal) -> None:
            if journal.lease and journal.lease.holder == self._holder:
                journal.lease = None

        with suppress(*OUTAGE):
            await self._store.change(self._drive, release)
        await self._report_tokens(is_last=True)

    async def _report_tokens(self, *, is_last: bool) -> None:
        await self.share.report(self._tokens_stored - self._tokens_before, is_last=is_last)

    def _check(self, journal: Journal) -> None:
        if journal.lease is None or journal.lease.holder != self._holder:
            raise RetryLater

    def _extend(self, journal: Journal) -> None:
        journal.lease = Lease(holder=self._holder, until=time.time() + self._seconds)


def _tokens_of(record: DreamRecord) -> int:
    return record.usage.input_tokens + record.usage.output_tokens
