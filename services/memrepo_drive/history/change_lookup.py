"""Finds the commits that changed an entry or a path, through the drive's `ChangeIndex`."""

import time
from collections.abc import Iterable
from math import inf

from memrepo_drive.git import Commit
from memrepo_drive.history.cards import diff_of
from memrepo_drive.open_drive import OpenDrive


def catch_up(drive: OpenDrive, deadline: float = inf) -> bool:
    """Index the commits that are new since the last call. Return False if the deadline came first."""
    repository, index = drive.repository, drive.change_index
    for revision in repository.mainline()[index.commits :]:
        commit = repository.commit_at(revision)
        keys = commit.trailer.keys
        # An import brings its own dates and has no teacher, so one that is too large to list its keys is not compared.
        if keys is None and not commit.trailer.imported:
            keys = list({entry.key for file in diff_of(drive, commit, whole=False)[0] for entry in file.entries})
        index.add(keys or (), repository.paths_of(commit))
        if time.monotonic() > deadline:
            return False
    return True


def commits_at(drive: OpenDrive, serials: Iterable[int]) -> list[Commit]:
    mainline = drive.repository.mainline()
    return [drive.repository.commit_at(mainline[serial]) for serial in serials]
