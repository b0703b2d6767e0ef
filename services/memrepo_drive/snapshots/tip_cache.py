"""Tip caches: copies of a snapshot's newest files, so that a cold drive can be read without its long history.

One cache has MEMORY.md alone, for a session's start, and one has every file. They only repeat what the segments hold. A
drive that was loaded from a tip cache is never written to; the writer loads it in full first.
"""

from typing import Any, NamedTuple

from memrepo_contracts.drive import DriveRequest, ListFiles, LoadContext, ReadFile
from memrepo_drive.git import Repository, WholeObjects
from memrepo_drive.log import TipCache, encode_tip_cache
from memrepo_notes.diff import SaveRecord
from memrepo_notes.files import MEMORY

# Every snapshot writes its tip caches anew, so they must be small, and smaller than the history that they skip.
_MAX_BYTES = 4 << 20
_LEAST_HISTORY_BYTES = 256 << 10
_LEAST_OTHER_BYTES = 32 << 10
_MAX_SAVE_RECORDS = 2_000
_MAX_SAVE_RECORDS_AT_START = 100


class TipObjects(NamedTuple):
    """The git objects that one tip cache will hold."""

    objects: WholeObjects
    has_all_files: bool


def worth_having(repository: Repository, history_bytes: int) -> list[TipObjects]:
    """Return the contents of the tip caches that would speed up this drive's loads, smallest first."""
    if history_bytes <= _LEAST_HISTORY_BYTES:
        return []
    is_small = repository.size <= min(_MAX_BYTES, history_bytes)
    contents = [TipObjects(repository.tip_objects(), True)] if is_small else []
    if repository.size - len(repository.files[MEMORY].data) > _LEAST_OTHER_BYTES:
        contents.insert(0, TipObjects(repository.tip_objects(only=MEMORY), False))
    return contents


def build(name: str, content: TipObjects, save_records: list[SaveRecord]) -> tuple[TipCache, bytes]:
    """Return a tip cache's description and its encoded content. Save records are left out if there are too many."""
    has_save_records = len(save_records) <= (_MAX_SAVE_RECORDS if content.has_all_files else _MAX_SAVE_RECORDS_AT_START)
    cache = TipCache(name=name, has_all_files=content.has_all_files, has_save_records=has_save_records)
    return cache, encode_tip_cache(save_records if has_save_records else [], content.objects)


def can_answer(cache: TipCache, request: DriveRequest[Any]) -> bool:
    """Return whether a drive that was loaded from this tip cache has all that the request needs."""
    match request:
        case LoadContext():
            return cache.has_all_files or request.actor.project is None
        case ListFiles(revision=None, cursor=None):
            return cache.has_all_files
        case ReadFile(revision=None):
            # The save records have the sources of entries whose lines name none.
            return cache.has_save_records and (cache.has_all_files or request.path == MEMORY)
    return False
