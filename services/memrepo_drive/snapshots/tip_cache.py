"""A snapshot's fronts: copies of its tip, so that a cold drive is read without fetching a long history.

One has MEMORY.md alone, for a session's start, and one has every file. They repeat what the segments hold, and nothing
is ever written on the strength of them.
"""

from typing import Any, NamedTuple

from memrepo_contracts.drive import DriveRequest, ListFiles, LoadContext, ReadFile
from memrepo_drive.git.objects import Whole
from memrepo_drive.git.repository import Repository
from memrepo_drive.log.records import TipCache, encode_front
from memrepo_notes.diff.history_index import SaveRecord
from memrepo_notes.files.files import MEMORY

# They are written again with every snapshot, so they have to be small, and smaller than what they stand in for.
_MAX_BYTES = 4 << 20
_LEAST_HISTORY_BYTES = 256 << 10
_LEAST_OTHER_BYTES = 32 << 10
_MAX_TRAILS = 2_000
_MAX_TRAILS_AT_START = 100


class TipObjects(NamedTuple):
    objects: Whole
    has_all_files: bool


def worth_having(repository: Repository, history_bytes: int) -> list[TipObjects]:
    """The smallest first."""
    if history_bytes <= _LEAST_HISTORY_BYTES:
        return []
    is_small = repository.size <= min(_MAX_BYTES, history_bytes)
    copies = [TipObjects(repository.tip_objects(), True)] if is_small else []
    if repository.size - len(repository.files[MEMORY].data) > _LEAST_OTHER_BYTES:
        copies.insert(0, TipObjects(repository.tip_objects(only=MEMORY), False))
    return copies


def build(name: str, copy: TipObjects, trails: list[SaveRecord]) -> tuple[TipCache, bytes]:
    has_trails = len(trails) <= (_MAX_TRAILS if copy.has_all_files else _MAX_TRAILS_AT_START)
    front = TipCache(name=name, has_all_files=copy.has_all_files, has_trails=has_trails)
    return front, encode_front(trails if has_trails else [], copy.objects)


def can_answer(front: TipCache, request: DriveRequest[Any]) -> bool:
    match request:
        case LoadContext():
            return front.has_all_files or request.actor.project is None
        case ListFiles(revision=None, cursor=None):
            return front.has_all_files
        case ReadFile(revision=None):
            # The trails have the sources of entries whose lines name none.
            return front.has_trails and (front.has_all_files or request.path == MEMORY)
    return False
