"""Appends to and reads a drive's log, which is one subject in one of 16 JetStream streams.

Every append names the sequence of the record before it, and the server refuses the append if that record is not the
newest. This is the fence: of two writers only one wins, whatever the leases say. A drive's newest record is never
removed, because the fence would go with it.

Each record names the one before it, and the drive's head names the newest, so the loss of any record is noticed.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile

from memrepo_contracts.events import StoredEvent
from memrepo_contracts.ids import partition_of
from memrepo_drive.git import Delta, PackCache
from memrepo_drive.log.blob_names import STORE, new_name
from memrepo_drive.log.records import (
    Ledger,
    Record,
    Snapshot,
    decode_record,
    encode_record,
    read_segment,
    write_segment,
)
from memrepo_runtime.storage import (
    INLINE_BYTES,
    BlobStore,
    Head,
    Heads,
    Missing,
    SealingJetStream,
    Stored,
    Stores,
    Stream,
)

STREAMS = 16
# In the place of a drive's id, this marks a message that only uses up a sequence.
FILLER = "filler"

_FILLERS_AT_ONCE = 64
_OTHER_LEADERS, _ELECTION_SECONDS = 3, 0.6


@dataclass
class Tail:
    """The records that no snapshot covers, oldest first, with the newest snapshot and the newest record's sequence."""

    sequence: int = 0
    snapshot: Snapshot | None = None
    records: list[tuple[Record, dict[bytes, Delta]]] = field(default_factory=list)


class Log:
    def __init__(self, js: SealingJetStream, blobs: BlobStore) -> None:
        self._js = js
        self._streams = [Stream(js, f"MEMREPO_LOG_{n}") for n in range(STREAMS)]
        self.blobs = blobs
        self.keys = js.keys
        self.heads = Heads(js)

    @classmethod
    async def open(cls, stores: Stores) -> "Log":
        await asyncio.gather(*(stores.stream(f"MEMREPO_LOG_{n}", f"memrepo.log.{n}.*") for n in range(STREAMS)))
        await stores.heads()
        return cls(stores.js, await stores.blob_store(STORE))

    async def append(self, drive: str, record: Record, deltas: dict[bytes, Delta]) -> int:
        """Append a record and return its sequence.

        Raise `Fenced` if another writer has appended since. After any other error the record may or may not be stored.
        """
        data = encode_record(record, deltas)
        if len(data) > INLINE_BYTES:
            name = new_name(drive, "record", record.previous)
            await self.blobs.put(name, data)
            # The events stay in the log itself, so the relay needs no blob that a snapshot may have removed.
            stub = Record(format=1, previous=record.previous, tip=record.tip, reference=name)
            stub.events = record.events
            data = encode_record(stub, {})
        sequence = await self._stream(drive).append(subject_of(drive), data, record.previous)
        self.heads.record_soon(subject_of(drive), Head(sequence=sequence, revision=record.tip))
        return sequence

    async def read(self, drive: str) -> Tail:
        """Return the drive's records since its last snapshot. Raise `Missing` if one of them is not there.

        This follows each record's pointer to the one before, which is several times faster than scanning by subject.
        """
        stream = self._stream(drive)
        stored = await self.heads.newest(stream, subject_of(drive), lambda data: decode_record(data)[0].tip)
        if stored is None:
            return Tail()
        tail = Tail(stored.sequence)
        fetched: dict[int, Stored | None] = {}
        # After damage, NATS may have given a lost record's sequence to another drive.
        while stored and stored.data and stored.subject == subject_of(drive):
            record, deltas = decode_record(stored.data)
            if record.reference:
                record, deltas = decode_record(await self.blobs.get(record.reference))
            tail.records.append((record, deltas))
            tail.snapshot = tail.snapshot or record.snapshot
            covered = tail.snapshot.covers if tail.snapshot else 0
            if record.previous <= covered:
                tail.records.reverse()
                return tail
            if record.previous not in fetched:
                wanted = [at for back in (0, *record.earlier) if (at := record.previous - back) > covered]
                fetched = dict(zip(wanted, await asyncio.gather(*map(stream.at, wanted)), strict=True))
            stored = fetched[record.previous]
        # Another instance's snapshot may just have trimmed the record, so the caller retries.
        raise Missing(stream.name)

    async def put_segment(self, name: str, ledger: Ledger, files: Sequence[Path]) -> int:
        """Store a ledger with the pack and index at these paths, and return the segment's size."""
        with SpooledTemporaryFile(INLINE_BYTES) as segment:
            await asyncio.to_thread(write_segment, segment, ledger, files)
            await self.blobs.upload(name, segment)
            return segment.tell()

    async def get_segment(self, name: str, pack_cache: PackCache) -> tuple[int, Ledger]:
        """Put a segment's pack into the cache, and return the segment's size and its ledger."""
        with SpooledTemporaryFile(INLINE_BYTES) as segment:
            await self.blobs.download(name, segment)
            with pack_cache.adding(name) as files:
                return segment.tell(), await asyncio.to_thread(read_segment, segment, files)

    async def check_snapshot(self, drive: str) -> None:
        """Read back the newest snapshot's record and its new segment. Call this before removing what they replace."""
        if snapshot := (await self.read(drive)).snapshot:
            with SpooledTemporaryFile(INLINE_BYTES) as segment:
                await self.blobs.download(snapshot.segments[-1], segment)

    async def skip_to(self, stream: int, sequence: int) -> None:
        """Make sure that the stream's next record comes after this sequence.

        NATS gives the sequences of lost records out again, whereas snapshots and the relay rely on their order.
        On a cluster the other replicas are tried first. If only the leader has lost records, fillers would go to the
        whole replicas too, and each would number all later records differently.
        """
        log, subject = self._streams[stream], f"memrepo.log.{stream}.{FILLER}"
        for _ in range(_OTHER_LEADERS):
            info = await self._js.stream_info(log.name)
            if info.state.last_seq >= sequence or not (info.cluster and info.cluster.replicas):
                break
            await self._js.step_down(log.name)
            await asyncio.sleep(_ELECTION_SECONDS)
        while (gap := sequence - (await log.bounds())[1]) > 0:
            await asyncio.gather(*(log.append(subject, b"") for _ in range(min(gap, _FILLERS_AT_ONCE))))
        await log.purge(subject)

    async def ends(self) -> list[int]:
        """Return the last sequence of each stream."""
        return [last for _, last in await asyncio.gather(*(stream.bounds() for stream in self._streams))]

    async def events_after(self, stream: int, sequence: int) -> tuple[int, list[StoredEvent]] | None:
        """Return the sequence and the events of a stream's next record, whichever drive it belongs to."""
        stored = await self._streams[stream].next(sequence, f"memrepo.log.{stream}.*")
        # A filler is empty. So is a record whose key has just been retired, but its events are published by then.
        return (stored.sequence, decode_record(stored.data)[0].events if stored.data else []) if stored else None

    async def trim(self, drive: str, covered: int) -> None:
        """Remove the drive's records up to and including sequence `covered`."""
        await self._stream(drive).purge(subject_of(drive), below=covered + 1)

    def _stream(self, drive: str) -> Stream:
        return self._streams[number_of(drive)]


def number_of(drive: str) -> int:
    """Return the number of the stream that holds the drive's log."""
    return partition_of(drive) % STREAMS


def stream_of(drive: str) -> str:
    return f"MEMREPO_LOG_{number_of(drive)}"


def subject_of(drive: str) -> str:
    return f"memrepo.log.{number_of(drive)}.{drive}"
