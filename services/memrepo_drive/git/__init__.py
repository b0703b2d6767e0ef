"""A drive as a git repository: objects, trees, commits and packs. Nothing here knows of NATS.

Start at `repository.py`. Saves are encoded in memory; only `program.py` runs the git program.
"""

from memrepo_drive.git.commits import Commit, CommitTrailer, trailer_of
from memrepo_drive.git.objects import CacheLost, Delta, HistoryNeeded, Kind, Objects, WholeObjects, delta_of, object_id
from memrepo_drive.git.pack_cache import PackCache, open_cache
from memrepo_drive.git.pack_size_check import PackSize, check_size, check_total
from memrepo_drive.git.pack_writer import PackWriter, pack_recent, writing_pack
from memrepo_drive.git.repository import Changes, Repository

__all__ = [
    "CacheLost",
    "Changes",
    "Commit",
    "CommitTrailer",
    "Delta",
    "HistoryNeeded",
    "Kind",
    "Objects",
    "PackCache",
    "PackSize",
    "PackWriter",
    "Repository",
    "WholeObjects",
    "check_size",
    "check_total",
    "commits",
    "delta_of",
    "object_id",
    "open_cache",
    "pack_recent",
    "program",
    "trailer_of",
    "trees",
    "writing_pack",
]
