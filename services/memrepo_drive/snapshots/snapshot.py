"""Snapshots, and loading a drive from one.

A snapshot is a list of segments on a shelf. Each new one adds a segment with the records since the last, so
its cost does not grow with the history; now and then the newest segments are folded into one. It takes effect with a
fenced record that names it, and only then is anything removed: of the log, no more than the relay has published.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from nats.js.errors import ObjectNotFoundError

from memrepo_drive.git import program
from memrepo_drive.git.objects import CacheLost, Objects
from memrepo_drive.git.pack_cache import PackCache
from memrepo_drive.git.pack_writer import pack_recent
from memrepo_drive.log.blob_names import new_name, sweep
from memrepo_drive.log.event_relay import Relay
from memrepo_drive.log.log import Log
from memrepo_drive.log.records import Ledger, Record, Snapshot, TipCache, decode_segment, encode_segment
from memrepo_drive.open_drive.open_drive import OpenDrive, Segment
from memrepo_drive.snapshots import tip_cache
from memrepo_runtime.errors import OUTAGE

_MAX_RECENT_BYTES = 4 << 20
_MAX_RECENT_OBJECTS = 8_192
_MAX_SEGMENTS = 8


async def load(
    log: Log, cache: Path, drive_id: str, now: float, front_will_do: Callable[[TipCache], bool] = lambda _: False
) -> OpenDrive:
    tail = await log.read(drive_id)
    folder, snapshot = PackCache(cache, drive_id), tail.snapshot
    if not tail.records:
        return OpenDrive(drive_id, folder, [], tail, now)
    if snapshot and (front := next(filter(front_will_do, snapshot.fronts), None)):
        # The segments hold all that it does, and more: a save during its upload may have gone back to an older version.
        with suppress(ObjectNotFoundError, CacheLost):
            data = await log.shelf.get(front.name)
            return await asyncio.to_thread(OpenDrive, drive_id, folder, [], tail, now, (front, data))
    try:
        segments = await _fetch(log, folder, snapshot.segments if snapshot else [])
        return await asyncio.to_thread(OpenDrive, drive_id, folder, segments, tail, now)
    except BaseException:
        folder.remove()
        raise


async def _fetch(log: Log, folder: PackCache, names: list[str]) -> list[Segment]:
    def unpack(name: str, data: bytes) -> Segment:
        ledger, pack = decode_segment(data)
        folder.write(name, pack)
        return Segment(name, len(data), ledger)

    return [await asyncio.to_thread(unpack, name, await log.shelf.get(name)) for name in names]


def is_due(drive: OpenDrive, records: int) -> bool:
    objects = drive.objects
    # The record that names a snapshot is never covered by it, and does not count.
    return (
        len(drive.recent) > records
        or objects.recent_bytes > _MAX_RECENT_BYTES
        or len(objects.recent) > _MAX_RECENT_OBJECTS
    )


@dataclass
class Attempt:
    """A snapshot in the making. It starts from a copy, so saves go on meanwhile."""

    drive: OpenDrive
    covers: int
    records: list[Record]
    objects: Objects
    before: list[Segment]
    after: list[Segment]
    copies: list[tip_cache.TipObjects]
    built: list[TipCache] = field(default_factory=list)

    @classmethod
    def of(cls, drive: OpenDrive) -> "Attempt":
        copies = tip_cache.worth_having(drive.repository, drive.disk_bytes + drive.objects.recent_bytes)
        return cls(drive, drive.sequence, list(drive.recent), drive.objects.frozen(), drive.segments, [], copies)

    async def upload(self, log: Log, now: float) -> None:
        await log.shelf.put(*await asyncio.to_thread(self._build, now))
        trails = [trail for segment in self.after for trail in segment.ledger.trails]
        for copy in self.copies:
            name = new_name(self.drive.id, "front", self.covers)
            front, data = await asyncio.to_thread(tip_cache.build, name, copy, trails)
            await log.shelf.put(name, data)
            self.built.append(front)

    def _build(self, now: float) -> tuple[str, bytes]:
        pack = pack_recent(self.objects)
        keep = len(self.before)
        if keep >= _MAX_SEGMENTS:
            # A segment is folded only with others that add up to half its size, so each byte is rewritten few times.
            size = len(pack.data)
            while keep and (keep > _MAX_SEGMENTS - 2 or self.before[keep - 1].size < 2 * size):
                keep -= 1
                size += self.before[keep].size
            files = [file for segment in self.before[keep:] for file in self.drive.folder.files(segment.name)]
            pack = program.fold(self.drive.folder, files, pack)
        ledgers = [*(segment.ledger for segment in self.before[keep:]), *self.records]
        ledger = Ledger(format=1)
        ledger.receipts = [receipt for part in ledgers for receipt in part.receipts if receipt.expires > now]
        ledger.trails = [trail for part in ledgers for trail in part.trails]
        name, data = new_name(self.drive.id, "segment", self.covers), encode_segment(ledger, pack)
        self.drive.folder.write(name, pack)
        self.after = [*self.before[:keep], Segment(name, len(data), ledger)]
        return name, data

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot(covers=self.covers, segments=[segment.name for segment in self.after], fronts=self.built)

    def take_effect(self, now: float) -> None:
        """Once the log names the snapshot."""
        for folded in self.before[len(self.after) - 1 :]:
            self.drive.folder.discard(folded.name)
        self.drive.use_segments(self.after)
        self.drive.objects.forget(self.objects.recent)
        del self.drive.recent[: len(self.records)]
        self.drive.expire_receipts(now)

    async def clean_up(self, log: Log, relay: Relay) -> None:
        # What this leaves undone, the next snapshot's does.
        with suppress(*OUTAGE):
            await sweep(log.shelf, self.drive.id, self.covers, self.snapshot.segments)
            # A purge below sequence 1 would be taken for one without a bound.
            if published := await relay.passed(self.drive.id, self.covers):
                await log.trim(self.drive.id, published)
