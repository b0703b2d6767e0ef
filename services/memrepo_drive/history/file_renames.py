"""Under which names, and when, a drive has held a file."""

from collections.abc import Iterator
from typing import NamedTuple

from memrepo_drive.git import commits
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_notes.diff.match_files import find_moves
from memrepo_notes.diff.tombstones import KnownEdits
from memrepo_notes.files.files import File
from memrepo_notes.files.paths import original_of
from memrepo_notes.text.words import normalised


class When(NamedTuple):
    """Of a commit. For one of ours both are its serial."""

    base: int  # the newest of ours that it has
    merged: int  # the first of ours that has it


class FileRenames:
    def __init__(self, drive: OpenDrive, path: str) -> None:
        """The path counts at all times, as a file or a folder; a former name only while it was the file's."""
        self._path = path
        self._spans: list[tuple[str, int, int]] = []
        repository = drive.repository
        # `[[people]]` leads to the note of that name, which stays when the folder `people` goes.
        self._is_shadowed = f"{path}.md" in repository.files and path not in repository.files
        pushed: dict[int, list[str]] = {}
        for one in drive.past.pushed.values():
            pushed.setdefault(one.merged, []).append(one.revision)
        until: dict[str, int] = {}
        for commit in repository.back_from(repository.tip):
            serial = commit.about.serial
            inside = (_moves_of(drive, revision) for revision in reversed(pushed.get(serial, ())))
            for moves in (commit.about.moves, *inside):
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
        """Those that a link may lead to."""
        return {name for name, _, _ in self._spans} | (set() if self._is_shadowed else {self._path})

    def has(self, path: str, when: When) -> bool:
        """Pushed and imported commits are kept as they came, so their names may be in any Unicode form."""
        path = normalised("NFC", path)
        path = original_of(path) if path != self._path else path
        return self._is_named(path) or any(
            name == path and when.merged >= first and when.base < last for name, first, last in self._spans
        )

    def _is_named(self, path: str) -> bool:
        return path == self._path or path.startswith(f"{self._path}/")


def _moves_of(drive: OpenDrive, revision: str) -> dict[str, str]:
    """Of a pushed commit, which says nothing of them."""
    read = drive.objects.read
    tree, parents = commits.links_of(read(bytes.fromhex(revision)))
    changes = drive.repository.changes(commits.links_of(read(bytes.fromhex(parents[0])))[0], tree) if parents else {}
    changes = {path: pair for path, pair in changes.items() if not all(pair)}

    def files(side: int) -> Iterator[tuple[str, File]]:
        return ((path, File(read(oid))) for path, pair in changes.items() if (oid := pair[side]))

    moves = find_moves(dict(files(0)), dict(files(1)), changes, KnownEdits()) if len(changes) > 1 else {}
    return {normalised("NFC", old): normalised("NFC", new) for old, new in moves.items()}
