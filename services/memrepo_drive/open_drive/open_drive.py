"""Holds in memory all that one drive's snapshot and log say. Only the drive's writer may touch it.

Between a commit and its append the drive is ahead of its log. If the append fails, the drive must be dropped.
"""

from dataclasses import dataclass
from itertools import accumulate

from memrepo_contracts.events import StoredEvent
from memrepo_drive.git import Commit, CommitTrailer, Delta, Objects, PackCache, Repository
from memrepo_drive.log import Ledger, Receipt, Record, Snapshot, Tail, TipCache, decode_tip_cache
from memrepo_drive.open_drive.change_index import ChangeIndex
from memrepo_drive.open_drive.contexts import Contexts
from memrepo_drive.open_drive.omitted import Omitted, PartialHistory
from memrepo_drive.open_drive.reverts import Reverts
from memrepo_drive.open_drive.save_rate import SaveRate
from memrepo_drive.search.index import Index
from memrepo_notes.diff import HistoryIndex, SaveRecord
from memrepo_notes.files import MEMORY, NEW_MEMORY, File, SimilarityIndex, is_markdown
from memrepo_notes.lazy import lazy
from memrepo_runtime.telemetry import traceparent

# Estimated bytes of memory: per file, per receipt or delta, and per drive.
_PER_FILE, _PER_ITEM, _PER_DRIVE = 800, 400, 20_000
_QUICK_TO_PARSE = 32 << 10
_RECOUNT_SECONDS = 60
# A record points to this many records before its predecessor, so that a load can fetch them at once.
_EARLIER = 15


@dataclass(frozen=True)
class Segment:
    """One part of a snapshot: a git pack, and the ledger of the same log records."""

    name: str
    size: int
    ledger: Ledger


class OpenDrive:
    def __init__(
        self,
        drive_id: str,
        pack_cache: PackCache,
        segments: list[Segment],
        tail: Tail,
        now: float,
        tip_cache: tuple[TipCache, bytes] | None = None,
    ) -> None:
        self.id = drive_id
        self.pack_cache = pack_cache
        self.sequence = tail.sequence
        self.covered = tail.snapshot.covers if tail.snapshot else 0  # the last sequence in the snapshot
        self.tip_cache = tip_cache[0] if tip_cache else None  # set if loaded without the segments
        self.objects = Objects()
        self.use_segments(segments)
        self.recent = [record for record, _ in tail.records]  # the records that the snapshot does not cover
        for _, deltas in tail.records:
            for oid, delta in deltas.items():
                self.objects.keep(oid, delta)
        ledgers, omitted = self.ledgers, b""
        if tip_cache:
            ledger, self.objects.tip_cache, omitted = decode_tip_cache(tip_cache[1])
            ledgers.insert(0, ledger)
        self._omitted = Omitted(omitted) if omitted else Omitted()
        self.history_index = PartialHistory(self._omitted) if omitted else HistoryIndex()
        for ledger in ledgers:
            ledger.save_records[:] = map(self.history_index.add, ledger.save_records)
        self._omitted_bytes = tail.snapshot.ledger_bytes if tail.snapshot and omitted else 0
        self.receipts: dict[str, Receipt] = {}  # by operation
        self.expire_receipts(now)
        self._recount_at = now
        only = MEMORY if self.tip_cache and not self.tip_cache.has_all_files else None
        self.repository = Repository(
            self.objects, self.recent[-1].tip if self.recent else None, self.history_index.pushed, only
        )
        self._receipts: list[Receipt] = []  # these three are not in the log yet
        self._save_records: list[SaveRecord] = []
        self._events: list[StoredEvent] = []
        self.rate = SaveRate()
        self.similar = SimilarityIndex()
        self.change_index = ChangeIndex()
        self.contexts = Contexts(self.repository)
        self.reverts = Reverts(self.repository)
        if not self.recent:
            start(self.repository, drive_id, now)

    @lazy
    def index(self) -> Index:
        """The search index. It is built at the first search."""
        return Index()

    @property
    def warm(self) -> bool:
        """Whether a small save or a session's start can be served without first reading or parsing many notes."""
        if self.repository.size < _QUICK_TO_PARSE:
            return True
        files = self.repository.files.items()
        unparsed = accumulate(len(file.data) for path, file in files if not file.is_parsed and is_markdown(path))
        return self.similar.is_ready and all(size < _QUICK_TO_PARSE for size in unparsed)

    @property
    def memory_bytes(self) -> int:
        """An estimate of the drive's memory, without its parsed notes, which `PARSES` counts."""
        repository = self.repository
        # A note whose parse was dropped keeps the keys of its entries.
        files = repository.size * 9 // 8 + len(repository.files) * _PER_FILE + repository.former_bytes
        items = (len(self.receipts) + len(self.objects.recent)) * _PER_ITEM + self.objects.recent_bytes
        indexes = sum(one.memory_bytes for one in (self.history_index, self.change_index, self.similar, self.contexts))
        return _PER_DRIVE + files + items + indexes + (self.index.memory_bytes if "index" in vars(self) else 0)

    @property
    def ledger_bytes(self) -> int:
        """An estimate of the memory of all the drive's save records, also those that a tip cache has left out."""
        return self._omitted_bytes + self.history_index.memory_bytes

    @property
    def disk_bytes(self) -> int:
        return sum(segment.size for segment in self.segments)

    @property
    def has_unlogged(self) -> bool:
        """Whether the drive is ahead of its log."""
        return bool(self._receipts or self.repository.unlogged)

    def receipt_of(self, operation: str) -> Receipt | None:
        """Return the receipt of an operation that was applied, or None if it has none."""
        if operation not in self.receipts:
            self._omitted.check_operation(operation)
        return self.receipts.get(operation)

    def has_receipts_over(self, most_bytes: int, now: float) -> bool:
        """Return whether the receipts that have not expired take more memory than this."""
        if len(self.receipts) * _PER_ITEM > most_bytes and now >= self._recount_at:
            # They otherwise expire only with a snapshot, which a drive that takes no writes never gets.
            self.receipts = {operation: one for operation, one in self.receipts.items() if one.expires > now}
            self._recount_at = now + _RECOUNT_SECONDS
        return len(self.receipts) * _PER_ITEM > most_bytes

    def take_over(self, earlier: "OpenDrive") -> None:
        """Close an earlier load of this drive, and keep its search index if nothing was erased in between."""
        if "index" in vars(earlier) and earlier.covered == self.covered:
            self.index = vars(earlier).pop("index")
        self.rate = earlier.rate
        earlier.close()

    def record_write(self, receipt: Receipt, save_record: SaveRecord, *, has_changed: bool) -> None:
        """Queue the receipt, event and save record of the latest write for the log.

        If the write made a commit, that commit must be the tip.
        """
        self.receipts[receipt.operation] = receipt
        self._receipts.append(receipt)
        if has_changed:
            self._events.append(_updated(self.id, self.repository.tip, (self.repository.size, self.sequence + 1)))
        self.add_save_record(save_record)

    def add_save_record(self, save_record: SaveRecord) -> None:
        """Add a save record to the history index and queue it for the log, unless it is empty."""
        if save_record:
            self._save_records.append(self.history_index.add(save_record))

    def next_record(self, snapshot: Snapshot | None = None) -> tuple[Record, dict[bytes, Delta]]:
        """Take all that is not in the log yet, and return it as a record with its deltas."""
        record = Record(
            format=1,
            previous=self.sequence,
            earlier=[self.sequence - record.previous for record in self.recent[1:][-_EARLIER:]],
            tip=self.repository.tip.id,
            receipts=self._receipts,
            save_records=self._save_records,
            events=self._events,
            snapshot=snapshot,
        )
        deltas, self.repository.unlogged = self.repository.unlogged, {}
        self._receipts, self._save_records, self._events = [], [], []
        return record, deltas

    def appended(self, record: Record, sequence: int) -> None:
        """Note that the log has stored the record, and free the parts of it that are no longer needed."""
        self.sequence = sequence
        record.deltas.clear()
        record.earlier.clear()
        record.events = []
        self.recent.append(record)

    def use_segments(self, segments: list[Segment]) -> None:
        self.segments = segments
        if segments:
            files = [file for segment in segments for file in self.pack_cache.files(segment.name)]
            self.objects.use_packs(self.pack_cache.path, files)

    def expire_receipts(self, now: float) -> None:
        """Rebuild the table of receipts from the ledgers, without those that have expired."""
        self.receipts = {
            receipt.operation: receipt
            for ledger in self.ledgers
            for receipt in ledger.receipts
            if receipt.expires > now
        }

    def close(self) -> None:
        if "index" in vars(self):
            self.index.close()
        self.pack_cache.remove()

    @property
    def ledgers(self) -> list[Ledger]:
        return [*(segment.ledger for segment in self.segments), *self.recent]

    @property
    def save_records(self) -> list[SaveRecord]:
        """All save records, oldest first, of a drive that was not loaded from a tip cache."""
        return [*(record for ledger in self.ledgers for record in ledger.save_records), *self._save_records]


def start(repository: Repository, drive: str, now: float, epoch: int = 0) -> None:
    """Make a drive's initial commit, which has an empty MEMORY.md."""
    trailer = CommitTrailer(format=1, serial=0, at=now, actor="platform", epoch=epoch, drive=drive)
    repository.commit({MEMORY: File(NEW_MEMORY)}, [MEMORY], "Start a memory", trailer)


def stored_bytes(repository: Repository) -> int:
    """Return the size of the tip's files, or 0 for the initial commit, which holds nothing of anyone's."""
    return repository.size if repository.tip.parent else 0


def _updated(drive: str, commit: Commit, size: tuple[int, int]) -> StoredEvent:
    """Return the `memory.updated` event of a commit."""
    trailer = commit.trailer
    return StoredEvent(
        id=f"evt_{commit.id[:32]}",
        type="memory.updated",
        at=trailer.at,
        trace=traceparent(),
        drive=drive,
        session=trailer.session,
        ancestors=trailer.ancestors,
        revision=commit.id,
        actor=trailer.actor,
        author=trailer.author,
        size=size,
    )
