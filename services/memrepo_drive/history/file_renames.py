"""Traces the names that a file has had, and when, so that an erasure of its path finds every version."""

from collections.abc import Iterator
from typing import NamedTuple

from memrepo_drive.git import commits
from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.diff import KnownEdits, find_moves
from memrepo_notes.files import File, original_of
from memrepo_notes.text import normalised


class CommitPosition(NamedTuple):
    """A commit's place on the line of the service's own commits. For one of those, both fields are its serial."""

    base: int  # the serial of its newest ancestor on that line
    merged: int  # the serial of the first commit on that line that contains it


class FileRenames:
    def __init__(self, drive: OpenDrive, path: str) -> None:
        """Trace `path` back through the history.

        The path itself matches at all times, as a file or a folder. A former name matches only while the file had it.
        """
        self._path = path
        self._spans: list[tuple[str, int, int]] = []
        repository = drive.repository
        # `[[people]]` leads to the note of that name, which stays when the folder `people` goes.
        self._is_shadowed = f"{path}.md" in repository.files and path not in repository.files
        pushed: dict[int, list[str]] = {}
        for one in drive.history_index.pushed.values():
            pushed.setdefault(one.merged, []).append(one.revision)
        until: dict[str, int] = {}
        for commit in repository.back_from(repository.tip):
            serial = commit.trailer.serial
            inside = (_moves_of(drive, revision) for revision in reversed(pushed.get(serial, ())))
            for moves in (commit.trailer.moves, *inside):
                until |= {
                    old: serial
                    for old, new in moves.items()
                    if (self._is_named(new) or new in until) and old not in until
                }
            parent = repository.commit_at(commit.parent or commit.id) if until else commit
            for name in [name for name in until if repository.file_at(parent, name) is None]:
                self._spans.append((name, serial, until.pop(name)))
        self._spans += [(name, 0, last) for name, last in until.items()]

    @property
    def names(self) -> set[str]:
        """All names that a link to the file may use."""
        return {name for name, _, _ in self._spans} | (set() if self._is_shadowed else {self._path})

    def has(self, path: str, when: CommitPosition) -> bool:
        """Return whether `path` was a name of the file at that commit.

        Pushed and imported commits are kept as they came, so `path` may be in any Unicode form.
        """
        path = normalised("NFC", path)
        path = original_of(path) if path != self._path else path
        return self._is_named(path) or any(
            name == path and when.merged >= first and when.base < last for name, first, last in self._spans
        )

    def _is_named(self, path: str) -> bool:
        return path == self._path or path.startswith(f"{self._path}/")


def _moves_of(drive: OpenDrive, revision: str) -> dict[str, str]:
    """Detect the renames in a pushed commit, which has no trailer to list them."""
    read = drive.objects.read
    tree, parents = commits.tree_and_parents(read(bytes.fromhex(revision)))
    changes = (
        drive.repository.changes(commits.tree_and_parents(read(bytes.fromhex(parents[0])))[0], tree) if parents else {}
    )
    changes = {path: pair for path, pair in changes.items() if not all(pair)}

    def files(side: int) -> Iterator[tuple[str, File]]:
        return ((path, File(read(oid))) for path, pair in changes.items() if (oid := pair[side]))

    moves = find_moves(dict(files(0)), dict(files(1)), changes, KnownEdits()) if len(changes) > 1 else {}
    return {normalised("NFC", old): normalised("NFC", new) for old, new in moves.items()}
