"""What a drive records about its saves beside git: tombstones, file moves, and the sources of unstamped entries.

With this index, a stale save is merged without walking the commits that it missed. It holds ids and paths, never text.
A commit's serial is its position in the drive's history, counted from 0.

`SaveRecord` and `Pushed` are stored in the drive's log, so their field names must not change.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memrepo_notes.diff.tombstones import KnownEdits, Tombstone
from memrepo_notes.files import key_in
from memrepo_notes.markdown import metadata


class Pushed(NamedTuple):
    """A commit that arrived by `git push`. It is the second parent of one of our commits, or an ancestor of that."""

    revision: str
    merged: int  # the serial of our commit that brought it in
    base: str | None  # the newest of our commits that it descends from
    serial: int  # the serial of `base`, or 0 if there is none


@dataclass(frozen=True, slots=True)
class SaveRecord:
    """What one save did that its commit does not show. It is false if there is nothing worth storing."""

    serial: int
    parent: str  # the revision before it
    at: float
    session: str | None = None
    tombstones: tuple[Tombstone, ...] = ()
    moves: dict[str, str] = field(default_factory=dict)
    source: str | None = None  # the writer's source link
    taught: tuple[str, ...] = ()  # ids of new entries whose lines name no source
    seconded: tuple[str, ...] = ()  # keys of such entries that it added again, and so is a further source of
    absorbed: dict[str, str] = field(default_factory=dict)  # from the id of an entry to the one it was merged into
    pushed: tuple[Pushed, ...] = ()

    def without_commit(self) -> "SaveRecord":
        """Return the record for a save that changed no file, filed under the commit before it."""
        return replace(self, serial=self.serial - 1)

    def __bool__(self) -> bool:
        return bool(self.tombstones or self.moves or self.taught or self.seconded or self.pushed)


class HistoryIndex:
    """A drive's save records, indexed by entry and by serial. They must be added oldest first."""

    def __init__(self, records: Iterable[SaveRecord] = ()) -> None:
        self.pushed: dict[str, Pushed] = {}
        self._removals: list[SaveRecord] = []
        self._moves: list[SaveRecord] = []
        self._by_entry: dict[str, tuple[SaveRecord, Tombstone]] = {}
        self._sources: dict[str, tuple[str, ...]] = {}  # by id, and by key for an entry that has moved since
        self._later_sources: dict[str, tuple[str, ...]] = {}
        for record in records:
            self.add(record)

    def __len__(self) -> int:
        return len(self._by_entry) + len(self._sources) + len(self._moves) + len(self.pushed)

    def add(self, record: SaveRecord) -> None:
        self.pushed.update((commit.revision, commit) for commit in record.pushed)
        if record.tombstones:
            self._removals.append(record)
        if record.moves:
            self._moves.append(record)
        for tombstone in (tombstone for tombstone in record.tombstones if not tombstone.late):
            self._by_entry[tombstone.entry] = self._by_entry[key_in(tombstone.entry)] = (record, tombstone)
            for successor in tombstone.heirs if (inherited := self.sources(tombstone.entry)) else ():
                self._sources[successor] = self._sources[key_in(successor)] = inherited
        source = (record.source,) if record.source else ()
        for entry in record.taught:
            self._sources[entry] = self._sources[key_in(entry)] = source
            self._later_sources.pop(key_in(entry), None)
        for key in record.seconded:
            self._later_sources[key] = tuple(dict.fromkeys(self._later_sources.get(key, ()) + source))[
                : metadata.MAX_SOURCES
            ]

    def sources(self, id_or_key: str) -> tuple[str, ...]:
        """Return the source links of the writers who added an entry whose own line names no source."""
        key = key_in(id_or_key)
        first = self._sources.get(id_or_key, self._sources.get(key, ()))
        return tuple(dict.fromkeys(first + self._later_sources.get(key, ())))

    def tombstone(self, id_or_key: str) -> tuple[SaveRecord, Tombstone] | None:
        """Return the latest tombstone of an entry with the record of its save, or None if it has none."""
        return self._by_entry.get(id_or_key)

    def merged_into(self, entry: str) -> str | None:
        """Return the id of the entry that a dream merged this one into, if that was its latest removal."""
        removal = self._by_entry.get(entry)
        return removal[0].absorbed.get(entry) if removal else None

    def removals_at(self, serial: int) -> list[SaveRecord]:
        """Return the records with tombstones that are filed under this commit.

        They are the commit's own, and those of the saves right after it that changed no file.
        """
        start = bisect_left(self._removals, serial, key=lambda record: record.serial)
        return self._removals[start : bisect_right(self._removals, serial, key=lambda record: record.serial)]

    def since(self, serial: int, but: Container[int] = ()) -> KnownEdits:
        """Return the removals, revisions and moves that were made after the commit `serial`.

        The removals and revisions of the commits in `but` are left out: those merged the writer's own pushes, so the
        writer knows of them.
        """
        edits = KnownEdits(moves=self.moves_since(serial))
        for record in _after(self._removals, serial):
            edits.add(*(tombstone for tombstone in record.tombstones if tombstone.late or record.serial not in but))
            edits.relinked |= {
                key_in(successor)
                for tombstone in record.tombstones
                if tombstone.relinked
                for successor in tombstone.heirs
            }
        return edits

    def serial_before(self, at: float, otherwise: int) -> int:
        """Return a serial for which `since` gives every removal made at or after the time `at`.

        If there has been no removal since then, return `otherwise`.
        """
        first = bisect_left(self._removals, at, key=lambda record: record.at)
        return self._removals[first].serial - 1 if first < len(self._removals) else otherwise

    def moves_since(self, serial: int) -> dict[str, str]:
        """Return {old path: current path} for the files that were moved after the commit `serial`."""
        edits = KnownEdits()
        for record in _after(self._moves, serial):
            edits.move(record.moves)
        return edits.moves

    def moved_unseen(self, path: str, serial: int, session: str | None) -> str | None:
        """Return where the file at `path` has been moved since the commit `serial`.

        Return None if it has not moved, or if `session` itself moved it away and so knows that the path is free.
        """
        now = path
        for record in _after(self._moves, serial):
            if now in record.moves:
                if record.session == session and now == path:
                    return None
                now = record.moves[now]
        return None if now == path else now

    def former_paths(self, path: str) -> list[str]:
        """Return the file's path followed by the paths that it had before, newest first."""
        paths = [path]
        for record in reversed(self._moves):
            paths += [old for old, new in record.moves.items() if new == paths[-1]]
        return paths


def _after(records: list[SaveRecord], serial: int) -> list[SaveRecord]:
    return records[bisect_right(records, serial, key=lambda record: record.serial) :]
