"""A snapshot's front: the objects of its tip alone, so that a session starts without fetching a long history.

It repeats what the segments hold, and nothing is ever written on the strength of it.
"""

from typing import Any

from memrepo_contracts.drive import DriveRequest, ListFiles, LoadContext, ReadFile
from memrepo_drive.objects import Whole
from memrepo_drive.records import Front, encode_front
from memrepo_notes.past import Trail

# It is written again with every snapshot, so it has to be small, and smaller than the history that it stands in for.
_MAX_BYTES = 4 << 20
_MAX_TRAILS = 2_000
_LEAST_HISTORY_BYTES = 256 << 10


def is_worth_it(tip_bytes: int, history_bytes: int) -> bool:
    return tip_bytes <= _MAX_BYTES and history_bytes > max(tip_bytes, _LEAST_HISTORY_BYTES)


def build(name: str, tip: Whole, trails: list[Trail]) -> tuple[Front, bytes]:
    front = Front(name=name, has_trails=len(trails) <= _MAX_TRAILS)
    return front, encode_front(trails if front.has_trails else [], tip)


def can_answer(front: Front, request: DriveRequest[Any]) -> bool:
    match request:
        case LoadContext() | ListFiles(revision=None, cursor=None):
            return True
        case ReadFile(revision=None):
            # The trails have the sources of entries whose lines name none.
            return front.has_trails
    return False
