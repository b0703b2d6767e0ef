"""Compares revisions that differ by more notes than fit in memory at once, as after an import of a whole drive."""

from collections.abc import Collection, Container, Iterator
from dataclasses import replace

from memrepo_notes.diff.entry_diff import Diff, compare
from memrepo_notes.diff.file_reports import FileReport
from memrepo_notes.diff.match_files import find_moves
from memrepo_notes.diff.tombstones import KnownEdits
from memrepo_notes.files import Files, is_markdown

# New notes are compared in parts of about this size.
_PART_LINES, _PART_BYTES = 30_000, 4 << 20
# No card shows more of the entries that a commit added.
_LISTED_ENTRIES, _LISTED_CHARS = 20_000, 6 << 20


def compare_in_parts(
    old: Files, new: Files, edits: KnownEdits, paths: Collection[str], max_removed: int | None = None
) -> Iterator[Diff]:
    """Yield the diff of two revisions in parts, of which there is usually one.

    The first has all the changes, except for new notes that it has no room for. Those follow, so an entry that has
    moved into one of them is removed in the first part and added in a later one.
    """
    added = sorted(path for path in paths if path in new and path not in old and is_markdown(path))
    parts = _in_parts(new, added)
    if len(parts) > 1:
        edits = replace(edits, moves=find_moves(old, new, paths, edits))
        moved = set(edits.moves.values())
        parts = _in_parts(new, [path for path in added if path not in moved])
        paths = set(paths).difference(*parts[1:])
    yield compare(old, new, edits, paths, max_removed)
    for part in parts[1:]:
        yield compare(old, new, KnownEdits(complete=True), part)
        for path in part:
            new[path].drop_parse()


def _in_parts(files: Files, paths: list[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    lines = size = 0
    for path in paths:
        if lines > _PART_LINES or size > _PART_BYTES:
            parts.append([])
            lines = size = 0
        parts[-1].append(path)
        lines, size = lines + files[path].lines, size + len(files[path].data)
    return parts


class Reports:
    """Collects the reports of a diff's parts. Once there are more than a card can show, new notes' entries are counted.

    Entries with one of `keys` are listed in any case.
    """

    def __init__(self, keys: Container[str] = ()) -> None:
        self.files: list[FileReport] = []
        self._keys = keys
        self._entries = self._chars = 0

    def add(self, files: list[FileReport]) -> None:
        for file in files:
            if file.status != "added":
                continue
            if self._entries > _LISTED_ENTRIES or self._chars > _LISTED_CHARS:
                listed = [entry for entry in file.added if entry.key in self._keys]
                file.added, file.unlisted = listed, len(file.added) - len(listed)
            self._entries += len(file.added)
            self._chars += sum(len(entry.block.raw) for entry in file.added)
        self.files = sorted([*self.files, *files], key=lambda file: file.path)
