"""Appends to and reads a drive's log, which is one subject in one of 16 JetStream streams.

Every append names the sequence of the record before it, and the server refuses the append if that record is not the
newest. This is the fence: of two writers only one wins, whatever the leases say. A drive's newest record is never
removed, because the fence would go with it.
"""

import asyncio
from dataclasses import dataclass, field

from nats.js import JetStreamContext, errors

from memrepo_contracts.events import StoredEvent
from memrepo_contracts.ids import partition_of
from memrepo_drive.git import Delta
from memrepo_drive.log.blob_names import STORE, new_name
from memrepo_drive.log.records import Record, Snapshot, decode_record, encode_record
from memrepo_runtime.storage import INLINE_BYTES, BlobStore, Stored, Stores, Stream

STREAMS = 16


@dataclass
class Tail:
    """The records that no snapshot covers, oldest first, with the newest snapshot and the newest record's sequence."""

    sequence: int = 0
    snapshot: Snapshot | None = None
    records: list[tuple[Record, dict[bytes, Delta]]] = field(default_factory=list)


class Log:
    def __init__(self, js: JetStreamContext, blobs: BlobStore) -> None:
        self._streams = [Stream(js, f"MEMREPO_LOG_{n}") for n in range(STREAMS)]
        self.blobs = blobs

    @classmethod
    async def open(cls, stores: Stores) -> "Log":
        await asyncio.gather(*(stores.stream(f"MEMREPO_LOG_{n}", f"memrepo.log.{n}.*") for n in range(STREAMS)))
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
        return await self._stream(drive).append(subject_of(drive), data, record.previous)

    async def read(self, drive: str) -> Tail:
        """Return the drive's records since its last snapshot.

        This follows each record's pointer to the one before, which is several times faster than scanning by subject.
        """
        stream = self._stream(drive)
        stored = await stream.newest(subject_of(drive))
        if stored is None:
            return Tail()
        tail = Tail(stored.sequence)
        fetched: dict[int, Stored | None] = {}
        while stored:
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
        # A record is missing. Another instance's snapshot may just have trimmed it, so the caller retries.
        raise errors.NotFoundError

    async def ends(self) -> list[int]:
        """Return the last sequence of each stream."""
        return [last for _, last in await asyncio.gather(*(stream.bounds() for stream in self._streams))]

    async def events_after(self, stream: int, sequence: int) -> tuple[int, list[StoredEvent]] | None:
        """Return the sequence and the events of a stream's next record, whichever drive it belongs to."""
        stored = await self._streams[stream].next(sequence, f"memrepo.log.{stream}.*")
        return (stored.sequence, decode_record(stored.data)[0].events) if stored else None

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
