"""One open drive: all that its log and snapshot say, in memory. Only its writer's task touches it."""

from dataclasses import dataclass

from memrepo_contracts.events import StoredEvent
from memrepo_drive.git.commits import Commit, CommitTrailer
from memrepo_drive.git.objects import Delta, Objects
from memrepo_drive.git.pack_cache import PackCache
from memrepo_drive.git.repository import Repository
from memrepo_drive.log.log import Tail
from memrepo_drive.log.records import Ledger, Receipt, Record, Snapshot, TipCache, decode_front
from memrepo_drive.open_drive.contexts import Contexts
from memrepo_drive.open_drive.save_rate import SaveRate
from memrepo_drive.search.index import Index
from memrepo_notes.diff.history_index import HistoryIndex, SaveRecord
from memrepo_notes.files.files import MEMORY, NEW_MEMORY, File
from memrepo_notes.files.similar_entries import SimilarityIndex
from memrepo_notes.lazy import lazy
from memrepo_runtime.telemetry.telemetry import traceparent

# Rough bytes of memory: for a byte of notes with its parse and indexes, for a receipt, trail or piece, and for a drive.
_PER_BYTE, _PER_ITEM, _PER_DRIVE = 16, 400, 20_000
_QUICK_TO_PARSE = 32 << 10
# A load fetches so many records at once, beside the one before.
_EARLIER = 15


@dataclass(frozen=True)
class Segment:
    """A part of the snapshot: a pack, and the ledger of the same records."""

    name: str
    size: int
    ledger: Ledger


class OpenDrive:
    def __init__(
        self,
        drive_id: str,
        folder: PackCache,
        segments: list[Segment],
        tail: Tail,
        now: float,
        front: tuple[TipCache, bytes] | None = None,
    ) -> None:
        self.id = drive_id
        self.folder = folder
        self.sequence = tail.sequence
        self.covered = tail.snapshot.covers if tail.snapshot else 0  # by the snapshot that it was loaded from
        self.front = front[0] if front else None  # if it has only this in place of the snapshot's segments
        self.objects = Objects()
        self.use_segments(segments)
        self.recent = [record for record, _ in tail.records]  # those that the snapshot does not cover
        for _, pieces in tail.records:
            for oid, piece in pieces.items():
                self.objects.keep(oid, piece)
        ledgers = self.ledgers
        if front:
            ledger, self.objects.front = decode_front(front[1])
            ledgers.insert(0, ledger)
        self.past = HistoryIndex(trail for ledger in ledgers for trail in ledger.trails)
        self.expire_receipts(now)
        only = MEMORY if self.front and not self.front.has_all_files else None
        self.repository = Repository(self.objects, self.recent[-1].tip if self.recent else None, self.past.pushed, only)
        self._receipts: list[Receipt] = []  # these three are not in the log yet
        self._trails: list[SaveRecord] = []
        self._happenings: list[StoredEvent] = []
        self.rate = SaveRate()
        self.contexts = Contexts(self.repository)
        if not self.recent:
            start(self.repository, drive_id, now)

    @lazy
    def similar(self) -> SimilarityIndex:
        return SimilarityIndex(self.repository.files)

    @lazy
    def index(self) -> Index:
        return Index()

    @property
    def warm(self) -> bool:
        """Whether a small save can be made without parsing much first."""
        return "similar" in vars(self) or self.repository.size < _QUICK_TO_PARSE

    @property
    def memory_bytes(self) -> int:
        items = len(self.receipts) + len(self.objects.recent) + len(self.past)
        notes = self.repository.size * _PER_BYTE + self.repository.former_bytes * 4
        notes += self.index.memory_bytes if "index" in vars(self) else 0
        return _PER_DRIVE + notes + self.contexts.memory_bytes + self.objects.recent_bytes + items * _PER_ITEM

    @property
    def disk_bytes(self) -> int:
        return sum(segment.size for segment in self.segments)

    @property
    def has_unlogged(self) -> bool:
        return bool(self._receipts or self.repository.unlogged)

    def note(self, receipt: Receipt, trail: SaveRecord) -> None:
        """Of the operation that was applied last: its commit, if it made one, is the tip."""
        self.receipts[receipt.operation] = receipt
        self._receipts.append(receipt)
        if receipt.unchanged_at is None:
            self._happenings.append(_updated(self.id, self.repository.tip))
        self.leave(trail)

    def leave(self, trail: SaveRecord) -> None:
        if trail:
            self.past.add(trail)
            self._trails.append(trail)

    def next_record(self, snapshot: Snapshot | None = None) -> tuple[Record, dict[bytes, Delta]]:
        """All that is not in the log yet. If the append fails, this drive is ahead of it and must be dropped."""
        record = Record(
            format=1,
            previous=self.sequence,
            earlier=[self.sequence - record.previous for record in self.recent[1:][-_EARLIER:]],
            tip=self.repository.tip.id,
            receipts=self._receipts,
            trails=self._trails,
            happenings=self._happenings,
            snapshot=snapshot,
        )
        pieces, self.repository.unlogged = self.repository.unlogged, {}
        self._receipts, self._trails, self._happenings = [], [], []
        return record, pieces

    def appended(self, record: Record, sequence: int) -> None:
        self.sequence = sequence
        record.pieces.clear()
        record.earlier.clear()
        record.happenings = []
        self.recent.append(record)

    def use_segments(self, segments: list[Segment]) -> None:
        self.segments = segments
        if segments:
            files = [file for segment in segments for file in self.folder.files(segment.name)]
            self.objects.use_packs(self.folder.path, files)

    def expire_receipts(self, now: float) -> None:
        self.receipts = {
            receipt.operation: receipt
            for ledger in self.ledgers
            for receipt in ledger.receipts
            if receipt.expires > now
        }

    def close(self) -> None:
        if "index" in vars(self):
            self.index.close()
        self.folder.remove()

    @property
    def ledgers(self) -> list[Ledger]:
        return [*(segment.ledger for segment in self.segments), *self.recent]


def start(repository: Repository, drive: str, now: float, epoch: int = 0) -> None:
    about = CommitTrailer(format=1, serial=0, at=now, actor="platform", epoch=epoch, drive=drive)
    repository.commit({MEMORY: File(NEW_MEMORY)}, [MEMORY], "Start a memory", about)


def _updated(drive: str, commit: Commit) -> StoredEvent:
    about = commit.about
    return StoredEvent(
        id=f"evt_{commit.id[:32]}",
        type="memory.updated",
        at=about.at,
        trace=traceparent(),
        drive=drive,
        session=about.session,
        ancestors=about.ancestors,
        revision=commit.id,
        actor=about.actor,
    )
