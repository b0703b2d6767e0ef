"""Tip caches: copies of a snapshot's newest files, so that a cold drive can be used without its long history.

One cache has MEMORY.md alone, for a session's start. The other has every file, and serves reads, searches and saves.
They only repeat what the segments hold. A request that turns out to need more, such as a retry or a save with an old
base, raises `HistoryNeeded`, and the writer loads the whole drive for it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from memrepo_contracts.drive import (
    AdoptNote,
    DriveRequest,
    FindRelevant,
    ListFiles,
    ListProjects,
    LoadContext,
    ReadFile,
    SaveChanges,
    Search,
)
from memrepo_drive.git import WholeObjects
from memrepo_drive.log import Ledger, TipCache, encode_tip_cache
from memrepo_drive.open_drive import Omitted, OpenDrive, moves_and_conflicts
from memrepo_notes.files import MEMORY

# Every snapshot writes its tip caches anew, so they must be smaller than the history that they skip. One that is larger
# than this is written only by a snapshot of many records, and not by those that a few large saves bring about.
_SMALL_BYTES, _MANY_RECORDS = 4 << 20, 16
_LEAST_HISTORY_BYTES = 256 << 10
_LEAST_OTHER_BYTES = 32 << 10
# Save records are left out if they take more memory than this, which is also a measure of the time to load them.
_MAX_RECORD_BYTES, _MAX_RECORD_BYTES_AT_START = 512 << 10, 100 << 10


class TipObjects(NamedTuple):
    """The git objects that one tip cache will hold."""

    objects: WholeObjects
    has_all_files: bool


def worth_having(drive: OpenDrive) -> list[TipObjects]:
    """Return the contents of the tip caches that would speed up this drive's loads, smallest first."""
    repository, history_bytes = drive.repository, drive.disk_bytes + drive.objects.recent_bytes
    if history_bytes <= _LEAST_HISTORY_BYTES:
        return []
    most = max(min(_SMALL_BYTES, history_bytes), drive.disk_bytes if len(drive.recent) > _MANY_RECORDS else 0)
    contents = [TipObjects(repository.tip_objects(), True)] if repository.size <= most else []
    if repository.size - len(repository.files[MEMORY].data) > _LEAST_OTHER_BYTES:
        contents.insert(0, TipObjects(repository.tip_objects(only=MEMORY), False))
    return contents


def build(name: str, content: TipObjects, ledgers: Sequence[Ledger]) -> tuple[TipCache, bytes]:
    """Return a tip cache's description and its encoded content. `ledgers` are those of the snapshot's segments."""
    records, is_whole = [record for ledger in ledgers for record in ledger.save_records], content.has_all_files
    most = _MAX_RECORD_BYTES if is_whole else _MAX_RECORD_BYTES_AT_START
    has_records = sum(record.memory_bytes for record in records) <= most
    cache = TipCache(name=name, has_all_files=is_whole, has_save_records=has_records, lists_omitted=is_whole)
    if not is_whole:
        return cache, encode_tip_cache(records if has_records else [], content.objects)
    omitted = Omitted.of((receipt for ledger in ledgers for receipt in ledger.receipts), [] if has_records else records)
    return cache, encode_tip_cache(
        records if has_records else moves_and_conflicts(records), content.objects, omitted.data
    )


def can_answer(cache: TipCache, request: DriveRequest[Any]) -> bool:
    """Return whether a drive that was loaded from this tip cache answers the request rightly, or knows if it cannot."""
    match request:
        case LoadContext():
            return cache.has_all_files or request.actor.project is None
        case ListFiles(revision=None, cursor=None) | ListProjects():
            return cache.has_all_files
        case ReadFile(revision=None) if cache.has_save_records:
            # The save records have the sources of entries whose lines name none.
            return cache.has_all_files or request.path == MEMORY
        case ReadFile(revision=None) | Search(revision=None) | FindRelevant() | SaveChanges() | AdoptNote():
            return cache.lists_omitted
    return False
