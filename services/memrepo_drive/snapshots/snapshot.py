"""Makes snapshots, and loads a drive from its snapshot and log.

A snapshot is a list of segments in the blob store. Each new snapshot adds one segment with the records since the last,
so its cost does not grow with the history; now and then the newest segments are merged into one. A snapshot takes
effect with a fenced record that names it. Only then is anything removed, and the log is trimmed no further than the
relay has published.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nats.js.errors import ObjectNotFoundError

from memrepo_drive.git import CacheLost, Objects, PackCache, pack_recent, program, trees
from memrepo_drive.log import EventRelay, Ledger, Log, Record, Snapshot, TipCache, blob_names
from memrepo_drive.open_drive import OpenDrive, Segment
from memrepo_drive.room import UNLIMITED, Room
from memrepo_drive.snapshots import tip_cache
from memrepo_drive.snapshots.stored_vectors import is_vector_blob
from memrepo_notes.context import names_projects
from memrepo_runtime.errors import OUTAGE

_MAX_RECENT_BYTES = 4 << 20
_MAX_RECENT_OBJECTS = 8_192
_MAX_SEGMENTS = 8
_COPIES_IN_A_LOAD = 2
_TIP_CACHE_KIND = "front"  # as stored in blob names


async def load(
    log: Log,
    cache: Path,
    drive_id: str,
    now: float,
    is_enough: Callable[[TipCache], bool] = lambda _: False,
    room: Room = UNLIMITED,
) -> OpenDrive:
    """Load a drive: from the smallest tip cache that `is_enough` accepts, or else from its segments."""
    tail = await log.read(drive_id)
    pack_cache, snapshot = PackCache(cache, drive_id), tail.snapshot
    if not tail.records:
        return OpenDrive(drive_id, pack_cache, [], tail, now)
    files, ledgers = (snapshot.file_bytes, snapshot.ledger_bytes) if snapshot else (0, 0)
    for cached in filter(is_enough, snapshot.tip_caches if snapshot else []):
        room.require(_COPIES_IN_A_LOAD * files if cached.has_all_files else 0)
        # Fall back on the segments: a save during the upload may have gone back to a version that only they hold.
        with suppress(ObjectNotFoundError, CacheLost):
            data = await log.blobs.get(cached.name)
            drive = await asyncio.to_thread(OpenDrive, drive_id, pack_cache, [], tail, now, (cached, data))
            if cached.has_all_files or _memory_is_enough(drive):
                return drive
    room.require(_COPIES_IN_A_LOAD * (files + ledgers))
    try:
        names = snapshot.segments if snapshot else []
        segments = [Segment(name, *await log.get_segment(name, pack_cache)) for name in names]
        return await asyncio.to_thread(OpenDrive, drive_id, pack_cache, segments, tail, now)
    except BaseException:
        pack_cache.remove()
        raise


def _memory_is_enough(drive: OpenDrive) -> bool:
    """Only the other notes say which lines of the index describe a project, so they are needed if any line may."""
    root = trees.items_of(drive.objects.read(drive.repository.tip.tree))
    return not names_projects(drive.repository.files, {name.decode() for name in root})


def is_due(drive: OpenDrive, records: int) -> bool:
    """Return whether the drive needs a snapshot: it has over `records` new records, or too many objects in memory."""
    objects = drive.objects
    # The record that names a snapshot is never covered by it, and does not count.
    return (
        len(drive.recent) > records
        or objects.recent_bytes > _MAX_RECENT_BYTES
        or len(objects.recent) > _MAX_RECENT_OBJECTS
    )


@dataclass
class _InUse:
    """The blobs that a snapshot does not replace: its own segments, and the drive's search vectors."""

    segments: list[str]

    def __contains__(self, name: object) -> bool:
        return name in self.segments or is_vector_blob(str(name))


@dataclass
class SnapshotAttempt:
    """A snapshot that is being made. It works on a frozen copy of the drive, so saves go on meanwhile."""

    drive: OpenDrive
    covers: int
    records: list[Record]
    objects: Objects
    before: list[Segment]
    after: list[Segment]
    tip_objects: list[tip_cache.TipObjects]
    built: list[TipCache] = field(default_factory=list)

    @classmethod
    def of(cls, drive: OpenDrive) -> "SnapshotAttempt":
        tip_objects = tip_cache.worth_having(drive)
        return cls(drive, drive.sequence, list(drive.recent), drive.objects.frozen(), drive.segments, [], tip_objects)

    async def upload(self, log: Log, now: float) -> None:
        """Build the new segment and the tip caches, and store them. No record names them yet."""
        name = blob_names.new_name(self.drive.id, "segment", self.covers)
        kept, ledger = await asyncio.to_thread(self._build, name, now)
        self.after = [
            *kept,
            Segment(name, await log.put_segment(name, ledger, self.drive.pack_cache.files(name)), ledger),
        ]
        ledgers = [segment.ledger for segment in self.after]
        for objects in self.tip_objects:
            name = blob_names.new_name(self.drive.id, _TIP_CACHE_KIND, self.covers)
            cached, data = await asyncio.to_thread(tip_cache.build, name, objects, ledgers)
            await log.blobs.put(name, data)
            self.built.append(cached)

    def _build(self, name: str, now: float) -> tuple[list[Segment], Ledger]:
        """Write the new segment's pack into the cache. Return the segments that stay, and the new one's ledger."""
        keep, pack_cache = len(self.before), self.drive.pack_cache
        with pack_cache.adding(name) as new:
            pack_recent(self.objects, new)
            if keep >= _MAX_SEGMENTS:
                # A segment is folded only with others of half its size or more, so each byte is rewritten few times.
                size = new[0].stat().st_size
                while keep and (keep > _MAX_SEGMENTS - 2 or self.before[keep - 1].size < 2 * size):
                    keep -= 1
                    size += self.before[keep].size
                files = [file for segment in self.before[keep:] for file in pack_cache.files(segment.name)]
                program.fold(pack_cache, files, self.objects, new)
        ledgers = [*(segment.ledger for segment in self.before[keep:]), *self.records]
        ledger = Ledger(format=1)
        ledger.receipts = [receipt for part in ledgers for receipt in part.receipts if receipt.expires > now]
        ledger.save_records = [save_record for part in ledgers for save_record in part.save_records]
        return self.before[:keep], ledger

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot(
            covers=self.covers,
            segments=[segment.name for segment in self.after],
            tip_caches=self.built,
            file_bytes=self.drive.repository.size,
            ledger_bytes=self.drive.history_index.memory_bytes,
        )

    def take_effect(self, now: float) -> None:
        """Switch the open drive to the new segments. Call this once the log names the snapshot."""
        for folded in self.before[len(self.after) - 1 :]:
            self.drive.pack_cache.discard(folded.name)
        self.drive.use_segments(self.after)
        self.drive.objects.forget(self.objects.recent)
        del self.drive.recent[: len(self.records)]
        self.drive.expire_receipts(now)

    async def clean_up(self, log: Log, relay: EventRelay) -> None:
        """Remove the blobs and log records that the snapshot has replaced."""
        # If this fails, the next snapshot's clean-up does the rest.
        with suppress(*OUTAGE):
            await log.check_snapshot(self.drive.id)
            await blob_names.sweep(log.blobs, self.drive.id, self.covers, _InUse(self.snapshot.segments))
            # A purge below sequence 1 would be taken for one without a bound.
            if published := await relay.wait_until_published(self.drive.id, self.covers):
                await log.trim(self.drive.id, published)
