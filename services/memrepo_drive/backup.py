"""Reads a drive for a backup, and restores it. A backup of a drive is a git bundle and a ledger of all else.

Reading goes straight to NATS, asks no service and writes nothing, so it works while memory is switched off. The result
is the drive as of one log record.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nats.aio.client import Client
from nats.js import JetStreamContext, errors
from pydantic import Field

from memrepo_contracts.events import Batch, StoredEvent
from memrepo_drive.git import CacheLost, open_cache, program
from memrepo_drive.imports import beside_git, bundle_reader
from memrepo_drive.log import (
    FILLER,
    STREAMS,
    Ledger,
    Log,
    Record,
    Snapshot,
    blob_names,
    number_of,
    segment_head,
    subject_of,
)
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.snapshots import snapshot as snapshots
from memrepo_runtime.bus import CHECKPOINTS, STREAM, Checkpoint
from memrepo_runtime.storage import (
    DAMAGE,
    HEAD_PREFIX,
    HEADS,
    BlobStore,
    Fenced,
    Head,
    SealingJetStream,
    Stream,
    Table,
    all_subjects,
    with_retries,
)

RELAYED = "memrepo.feed.drive"

_AT_ONCE = 4
# A snapshot or an erasure may remove a part between two reads. A part that is missing this often is lost.
_ATTEMPTS = 8
_EVENTS_IN_A_RECORD = 200


class Unreadable(Exception):
    """A part of the drive is missing or damaged."""


class BackupLedger(Ledger):
    """The ledger file of a backup."""

    tip: str
    sequence: int  # of the drive's newest record
    events: tuple[StoredEvent, ...] = Field(default=(), alias="happenings")  # possibly unpublished


class DriveBackup(NamedTuple):
    """The backup of one drive."""

    tip: str
    epoch: int
    saved_at: float  # when the tip was committed
    has_moved: bool  # whether the drive was written after the reader was opened
    bundle: bytes
    ledger: bytes


@dataclass(frozen=True)
class BackupReader:
    """Reads drives from the log and the blob store, while the service may go on writing them."""

    client: Client
    log: Log
    cache: Path
    ends: list[int]  # the last sequence of each log stream, when the reader was opened
    published: list[int]  # how far the relay had published each stream by then

    @classmethod
    @asynccontextmanager
    async def open(cls, client: Client) -> AsyncIterator["BackupReader"]:
        js = SealingJetStream(client)
        log = Log(js, BlobStore.named(js, blob_names.STORE))
        ends = await with_retries(log.ends)
        published = await with_retries(lambda: _published(js))
        with open_cache(None) as cache:
            yield cls(client, log, cache, ends, published)

    def note_published(self, batch: bytes) -> None:
        """Take the relay's last batch that the backup has. A restore would publish and count its events twice."""
        self.published[:] = map(max, self.published, Batch.model_validate_json(batch).through)

    async def count(self) -> int:
        """Return the number of drives."""
        return sum([1 async for _ in self.drives()])

    async def drives(self) -> AsyncIterator[str]:
        """Yield the id of every drive, also of one that has a head but has lost all of its records."""
        for stream in range(STREAMS):
            pattern = f"memrepo.log.{stream}.*"
            subjects = await all_subjects(self.client, f"MEMREPO_LOG_{stream}", pattern)
            subjects |= await all_subjects(self.client, HEADS, HEAD_PREFIX + pattern)
            for drive in sorted({subject.rpartition(".")[2] for subject in subjects} - {FILLER}):
                yield drive

    async def read(self, drive: str) -> DriveBackup:
        """Return the drive's backup. Raise `Unreadable` if a part is still missing after several attempts."""
        for attempt in range(_ATTEMPTS):
            if copied := await with_retries(lambda: self._try(drive)):
                return copied
            await asyncio.sleep(attempt / 20)
        raise Unreadable

    async def _try(self, drive_id: str) -> DriveBackup | None:
        with suppress(*DAMAGE, errors.NotFoundError, ValueError, CacheLost):
            return await self.read_once(drive_id)
        return None

    async def read_once(self, drive_id: str) -> DriveBackup:
        # At the time 0, no receipt has expired. The restored drive drops those that have.
        drive = await snapshots.load(self.log, self.cache, drive_id, 0)
        try:
            return await asyncio.to_thread(self._copy, drive)
        finally:
            drive.close()

    def _copy(self, drive: OpenDrive) -> DriveBackup:
        tip, objects, stream = drive.repository.tip, drive.objects, number_of(drive.id)
        # Each record's sequence is in the next.
        sequences = [*(record.previous for record in drive.recent[1:]), drive.sequence]
        ledger = BackupLedger(
            format=1,
            tip=tip.id,
            sequence=drive.sequence,
            receipts=list(drive.receipts.values()),
            save_records=[save_record for part in drive.ledgers for save_record in part.save_records],
            events=tuple(
                event
                for record, sequence in zip(drive.recent, sequences, strict=False)
                if sequence > self.published[stream]
                for event in record.events
            ),
        )
        bundle = program.bundle(
            program.ScratchRepo(drive.pack_cache, objects.pack_files(), objects, tip.id, 0, 0),
            beside_git.encode(drive),
        )
        has_moved = drive.sequence > self.ends[stream]
        return DriveBackup(
            tip.id,
            tip.trailer.epoch,
            tip.trailer.at,
            has_moved,
            bundle,
            ledger.model_dump_json(exclude_defaults=True).encode(),
        )


def as_segment(bundle: bytes, ledger: bytes) -> tuple[BackupLedger, bytes]:
    """Return a drive's backup as one segment, with its parsed ledger. This blocks."""
    held = BackupLedger.model_validate_json(ledger)
    pack = bundle[bundle_reader.parse(bundle).pack_at :]
    return held, segment_head(held, len(pack)) + pack + program.index_pack(pack)


async def restore_drive(log: Log, drive: str, bundle: Path, ledger: Path) -> None:
    """Restore a drive from its backup files, as a snapshot of one segment.

    The log must hold nothing of this drive, and its sequences must continue from those of the log that was backed up.
    """
    held, segment = await asyncio.to_thread(lambda: as_segment(bundle.read_bytes(), ledger.read_bytes()))

    async def upload() -> str:
        # An upload that is cut off is removed by the drive's next snapshot or erasure.
        name = blob_names.new_name(drive, "segment", held.sequence)
        await log.blobs.put(name, segment)
        return name

    snapshot = Snapshot(covers=held.sequence, segments=[await with_retries(upload)])
    previous = 0
    for at in range(0, len(held.events) or 1, _EVENTS_IN_A_RECORD):
        record = Record(format=1, previous=previous, tip=held.tip, snapshot=None if at else snapshot)
        record.events = list(held.events[at : at + _EVENTS_IN_A_RECORD])
        previous = await with_retries(partial(_append_once, log, drive, record))
    await log.heads.record(subject_of(drive), Head(sequence=previous, revision=held.tip))


async def for_each_drive(drives: AsyncIterator[str], work: Callable[[str], Awaitable[None]]) -> None:
    """Run `work` for each drive, a few at a time, to bound memory and the load on the cluster."""
    room = asyncio.Semaphore(_AT_ONCE)

    async def one(drive: str) -> None:
        try:
            await work(drive)
        finally:
            room.release()

    async with asyncio.TaskGroup() as group:
        async for drive in drives:
            await room.acquire()
            group.create_task(one(drive))


async def _published(js: JetStreamContext) -> list[int]:
    """Return, for each log stream, the sequence up to which the relay has published events."""
    stored = await Stream(js, STREAM).newest(RELAYED)
    batch = Batch.model_validate_json(stored.data) if stored else None
    mark = await Table(await js.key_value(CHECKPOINTS), Checkpoint).get("drive")
    return [max((one.through[stream] for one in (batch, mark) if one), default=0) for stream in range(STREAMS)]


async def _append_once(log: Log, drive: str, record: Record) -> int:
    """Append a record and return its sequence, even if an earlier, unanswered attempt has stored it."""
    try:
        return await log.append(drive, record, {})
    except Fenced:
        # Nobody else writes, so an attempt that went unanswered has got through.
        if (sequence := (await log.read(drive)).sequence) == record.previous:
            raise TimeoutError from None
        return sequence
