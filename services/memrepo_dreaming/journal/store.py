"""Stores the journals in a bucket, and the reports in a blob store."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from uuid import uuid4

from pydantic import BaseModel

from memrepo_contracts.dreams import Dream
from memrepo_dreaming.journal.journal import DreamRecord, Journal
from memrepo_dreaming.journal.reports import Outcome, Report, shown
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import (
    BlobStore,
    DamageGuard,
    GuardedTable,
    Heads,
    SealingJetStream,
    SealScope,
    Stores,
    Stream,
    Table,
)

BUCKET = "memrepo-dreams"
SHELF = "dreams"

T = TypeVar("T")


class DreamStore:
    def __init__(self, js: SealingJetStream, journals: Table[Journal], blobs: BlobStore) -> None:
        self._js = js
        self._journals = journals
        self._blobs = blobs

    @classmethod
    async def open(cls, stores: Stores, guard: DamageGuard) -> "DreamStore":
        bucket, checked_by = await stores.bucket(BUCKET), (Stream(stores.js, f"KV_{BUCKET}"), Heads(stores.js), guard)
        journals = GuardedTable(bucket, Journal, *checked_by, "This drive's journal of dreams")
        return cls(stores.js, journals, await stores.blob_store(SHELF))

    async def journal(self, drive: str) -> Journal:
        return await self._journals.get(drive) or Journal()

    async def change(self, drive: str, change: Callable[[Journal], T]) -> T:
        """Update a journal by compare-and-swap. `change` edits it in place, and runs again if another writer won."""
        while True:
            old, revision = await self._journals.read(drive)
            journal = old.model_copy(deep=True) if old else Journal()
            result = change(journal)
            dropped = journal.trim()
            if journal == (old or Journal()) or await self._journals.swap(drive, journal, revision):
                await self.discard(*(name for record in dropped for name in record.objects))
                return result

    async def put(self, drive: str, value: BaseModel) -> str:
        name = f"{drive}.{uuid4().hex[:16]}"
        await self._blobs.put(name, value.model_dump_json().encode())
        return name

    async def objects(self, drive: str) -> list[str]:
        return await self._blobs.names(drive)

    async def delete(self, *names: str) -> None:
        for name in names:
            await self._blobs.delete(name)

    async def discard(self, *names: str) -> None:
        """Delete objects if NATS can be reached. An erasure still finds any that stay."""
        with suppress(*OUTAGE):
            await self.delete(*names)

    async def delete_all(self, drive: str) -> int:
        count = len((await self.journal(drive)).pages)
        await self._journals.delete(drive)
        await self._blobs.delete(f"{drive}.*")
        await self.shred_removed(drive)
        return count

    async def shred_removed(self, drive: str) -> None:
        """Make the drive's replaced journals and deleted reports unreadable in NATS's files."""
        journal = Stream(self._js, f"KV_{BUCKET}"), f"$KV.{BUCKET}.{drive}"
        reports = self._blobs.stream, f"{self._blobs.prefix}.{drive}.*"
        await self._js.rotate(SealScope.of("dreams", drive), journal, reports)

    async def report(self, record: DreamRecord) -> Report:
        return Report.model_validate_json(await self._blobs.get(record.report)) if record.report else Report()

    async def outcome(self, record: DreamRecord) -> Outcome | None:
        return Outcome.model_validate_json(await self._blobs.get(record.outcome)) if record.outcome else None

    async def dream(self, record: DreamRecord) -> Dream:
        return shown(record, await self.report(record), await self.outcome(record))
