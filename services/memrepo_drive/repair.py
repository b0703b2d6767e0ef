"""Finds the newest state of a damaged drive that can still be read, and stores a drive again.

A state is a base (a snapshot, a backup, or the start of the log) and the unbroken run of records after it. Each is
loaded and bundled by git before it is trusted. A repair removes nothing.
"""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from subprocess import CalledProcessError
from typing import IO, NamedTuple

import pygit2

from memrepo_drive.backup import BackupReader, DriveBackup, as_segment
from memrepo_drive.git import CacheLost, Delta, PackCache
from memrepo_drive.log import (
    Log,
    Record,
    Snapshot,
    Tail,
    blob_names,
    decode_record,
    number_of,
    stream_of,
    subject_of,
)
from memrepo_runtime.storage import DAMAGE, BlobStore, Head, RetryingJetStream, SealingJetStream, SealScope, Stream

_UNUSABLE = (*DAMAGE, CacheLost, CalledProcessError)

Records = dict[int, tuple[Record, dict[bytes, Delta]]]  # by sequence


class Salvaged(NamedTuple):
    copy: DriveBackup
    source: str  # where it came from, in words


class _Base(NamedTuple):
    snapshot: Snapshot | None
    source: str
    tip: str | None = None


class _BlobsWithBackup(BlobStore):
    """The drives' blobs, with a backup's segment under one more name."""

    def __init__(self, blobs: BlobStore, name: str, segment: bytes) -> None:
        super().__init__(blobs.stream, blobs.prefix)
        self._name, self._segment = name, segment

    async def download(self, name: str, into: IO[bytes]) -> None:
        if name == self._name:
            into.write(self._segment)
        else:
            await super().download(name, into)


class _PiecedLog(Log):
    """A log that holds the given tail, so that a drive is loaded from pieces in the usual way."""

    def __init__(self, js: SealingJetStream, blobs: BlobStore, tail: Tail) -> None:
        super().__init__(js, blobs)
        self._tail = tail

    async def read(self, drive: str) -> Tail:
        return self._tail


@dataclass(frozen=True)
class DriveRepair:
    """Repairs one drive. Read `fence` first: if the drive takes a save after that, `store` raises `Fenced`."""

    reader: BackupReader
    js: SealingJetStream
    drive: str

    async def fence(self) -> int:
        """Return the sequence that NATS takes for the drive's newest."""
        stored = await self._unopened().newest(subject_of(self.drive))
        return stored.sequence if stored else 0

    async def salvage(self, backup: tuple[bytes, bytes] | None, least_epoch: int) -> Salvaged:
        """Return the newest state that can be read, or else an empty drive. `backup` is a bundle and its ledger."""
        records, blobs = await self._readable_records(), self.reader.log.blobs
        bases = [*await self._stored_bases(records), _Base(None, "its readable records")]
        if backup:
            held, segment = await asyncio.to_thread(as_segment, *backup)
            name = blob_names.new_name(self.drive, "segment", held.sequence)
            blobs = _BlobsWithBackup(blobs, name, segment)
            bases.append(_Base(Snapshot(covers=held.sequence, segments=[name]), "the backup", held.tip))
        tails = [found for base in bases for found in await self._tails(base, records)]
        for tail, source in sorted(tails, key=lambda found: -found[0].sequence):
            with suppress(*_UNUSABLE):
                if (copy := await self._load(blobs, tail)).epoch >= least_epoch:
                    return Salvaged(copy, source)
        return Salvaged(await self._load(blobs, Tail()), "nothing")

    async def store(self, copy: DriveBackup, fence: int) -> None:
        """Make the copy the drive's whole content, on every replica and under a new key.

        What it replaces stays until the drive's next snapshot.
        """
        log, drive = self.reader.log, self.drive
        held, segment = await asyncio.to_thread(as_segment, copy.bundle, copy.ledger)
        head = await log.heads.of(subject_of(drive))
        covers = max(fence, held.sequence, head.sequence if head else 0)
        await log.skip_to(number_of(drive), covers)
        await log.keys.add(SealScope.of("notes", drive))
        await log.blobs.put(name := blob_names.new_name(drive, "segment", covers), segment)
        record = Record(format=1, previous=fence, tip=held.tip, snapshot=Snapshot(covers=covers, segments=[name]))
        sequence = await log.append(drive, record, {})
        await log.heads.record(subject_of(drive), Head(sequence=sequence, revision=held.tip))
        await log.check_snapshot(drive)

    def _unopened(self) -> Stream:
        """Return the drive's stream without decryption, which shows where a record is even if its key is lost."""
        return Stream(RetryingJetStream(self.reader.client), stream_of(self.drive))

    async def _readable_records(self) -> Records:
        records, stream = {}, Stream(self.js, stream_of(self.drive))
        async for sealed in self._unopened().after(0, subject_of(self.drive)):
            with suppress(*DAMAGE):
                if (stored := await stream.at(sealed.sequence)) and stored.data:
                    found = decode_record(stored.data)
                    if reference := found[0].reference:
                        found = decode_record(await self.reader.log.blobs.get(reference))
                    records[stored.sequence] = found
        return records

    async def _stored_bases(self, records: Records) -> list[_Base]:
        """Return the snapshots that records name, and those that the segments' names imply if no record does."""
        names = await self.reader.log.blobs.names(self.drive)
        segments = dict(sorted((int(name.split("-")[1]), name) for name in names if ".segment-" in name))
        listed = {covers: [name for at, name in segments.items() if at <= covers] for covers in segments}
        listed |= {it.snapshot.covers: it.snapshot.segments for it, _ in records.values() if it.snapshot}
        return [_Base(Snapshot(covers=at, segments=parts), "its readable records") for at, parts in listed.items()]

    async def _tails(self, base: _Base, records: Records) -> list[tuple[Tail, str]]:
        """Return the base with the run of records that follows it, and the base alone."""
        tails, covers = [], base.snapshot.covers if base.snapshot else 0
        if run := list(_run_after(covers, records)):
            source = f"{base.source} and the records after it" if base.tip else base.source
            tails.append((Tail(run[-1], base.snapshot, [records[sequence] for sequence in run]), source))
        if base.snapshot and (tip := base.tip or await self._tip_of(base.snapshot.segments[-1])):
            tails.append((Tail(covers, base.snapshot, [(Record(format=1, previous=0, tip=tip), {})]), base.source))
        return tails

    async def _tip_of(self, segment: str) -> str | None:
        """Return the one commit in the segment that is no other's parent, or None if it cannot be told."""
        cache = PackCache(self.reader.cache, self.drive)
        try:
            await self.reader.log.get_segment(segment, cache)
            return await asyncio.to_thread(_childless_commit, cache)
        except DAMAGE:
            return None
        finally:
            cache.remove()

    async def _load(self, blobs: BlobStore, tail: Tail) -> DriveBackup:
        return await replace(self.reader, log=_PiecedLog(self.js, blobs, tail)).read_once(self.drive)


def _run_after(covers: int, records: Records) -> Iterator[int]:
    """Yield the sequences of the records after `covers`, up to the first gap."""
    last = None
    for sequence, (record, _) in records.items():
        if sequence > covers:
            if record.previous > covers if last is None else record.previous != last:
                return
            yield (last := sequence)


def _childless_commit(cache: PackCache) -> str | None:
    objects, commits, parents = pygit2.OdbBackendPack(str(cache.path)), set(), set()
    for oid in objects:
        kind, data = objects.read(oid)
        if kind == pygit2.enums.ObjectType.COMMIT:
            commits.add(str(oid))
            parents.update(re.findall(r"^parent (\w+)", data.partition(b"\n\n")[0].decode("latin-1"), re.MULTILINE))
    childless = commits - parents
    return childless.pop() if len(childless) == 1 else None
