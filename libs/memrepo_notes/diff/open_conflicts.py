"""Finds the conflicts that are open at a revision: those of which two or more entries still stand."""

from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from typing import NamedTuple

from memrepo_notes.diff.conflict_index import ConflictRecord, Relation
from memrepo_notes.diff.history_index import HistoryIndex
from memrepo_notes.files import Files, NoteEntry, Spot, entry_at, find, key_in, note_at, note_of


class Rivals(NamedTuple):
    """The entries of an open conflict."""

    kind: Relation
    entries: list[NoteEntry]

    @property
    def keys(self) -> frozenset[str]:
        return frozenset(entry.key for entry in self.entries)

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(entry.id for entry in self.entries)

    @property
    def id(self) -> str:
        """An id that changes as soon as a version comes, goes or moves."""
        return blake2b(" ".join(sorted(self.ids)).encode(), digest_size=8).hexdigest()


class ConflictFinder:
    def __init__(self, files: Files, history: HistoryIndex, serial: int) -> None:
        """`files` are those of the commit `serial`."""
        self._files, self._history, self._serial = files, history, serial
        self._spots: dict[str, list[Spot]] = {}

    def open(self, keys: Iterable[str] | None = None, path: str | None = None) -> list[Rivals]:
        """Return the open conflicts, oldest first: all, or those with a version that has one of `keys` in `path`."""
        index, found = self._history.conflicts, dict[frozenset[str], Rivals]()
        groups: dict[str, list[frozenset[str]]] = {}  # by an entry's id, the conflicts that have it
        for serial, record in index.about(keys):
            if serial > self._serial or record.kind == "compatible":
                continue
            rivals = self._standing(serial, record, path)
            if len(own := rivals.ids) > 1 and own not in found and not index.are_compatible(rivals.keys):
                found[own] = rivals
                for entry in own:
                    groups.setdefault(entry, []).append(own)
        # A third version is recorded with the two before it, and their conflict is then part of its own.
        whole = (rivals for own, rivals in found.items() if not any(own < other for other in groups[min(own)]))
        return [one for one in whole if path is None or any(entry.path == path for entry in one.entries)]

    def versions_of(self, key: str, path: str) -> list[NoteEntry]:
        """Return the versions that the commit's merge left in this note, or none if the entry has no other."""
        about = self._history.conflicts.about([key])
        own = [record for serial, record in about if serial <= self._serial and record.kind == "edited_twice"]
        entries = self._standing(self._serial, own[-1], path).entries if own else []
        return entries if len(entries) > 1 else []

    def _standing(self, serial: int, record: ConflictRecord, near: str | None) -> Rivals:
        """Return those of a record's entries that stand, in the notes' order. The note `near` is looked at first."""
        entries = filter(None, (self._now(entry, serial, record.kind, near) for entry in record.entries))
        by_key = {entry.key: entry for entry in entries}
        return Rivals(record.kind, sorted(by_key.values(), key=lambda entry: (entry.path, entry.line)))

    def exactly(self, ids: Collection[str]) -> list[NoteEntry]:
        """Return those of the entries with these ids that stand."""
        found = (self._at(spot, spot.path) for entry in ids for spot in self._everywhere(key_in(entry)))
        return [entry for entry in found if entry.id in ids]

    def _now(self, entry: str, since: int, kind: Relation, near: str | None) -> NoteEntry | None:
        """Return the entry that had this id at the commit `since`, and not another with the same text."""
        key, note = key_in(entry), note_at(self._files, near)
        nearby = [Spot(near, *place) for place in note.find(key)] if near and note else []
        if found := next(self._named(nearby, {entry}), None):
            return found
        removal = self._history.tombstone(key)
        if removal is None or removal[0].serial <= since:
            removal = self._history.tombstone(entry)
        # The versions of one entry stood side by side, so one that was removed is not looked for in every note.
        spots = nearby if removal and near and kind == "edited_twice" else self._everywhere(key)
        # What was removed may have been restored to its place. What was not has moved.
        if found := next(self._named(spots, {entry, removal[1].entry} if removal else {entry}), None):
            return found
        moved = [] if removal else nearby or spots
        return self._at(moved[0], moved[0].path) if len(moved) == 1 else None

    def _everywhere(self, key: str) -> list[Spot]:
        if key not in self._spots:
            self._spots[key] = find(self._files, key)
        return self._spots[key]

    def _named(self, spots: Iterable[Spot], ids: set[str]) -> Iterator[NoteEntry]:
        """Yield the entries at these spots that have one of the ids, or had it before their note moved."""
        for spot in spots:
            if any(self._at(spot, path).id in ids for path in self._history.former_paths(spot.path)):
                yield self._at(spot, spot.path)

    def _at(self, spot: Spot, path: str) -> NoteEntry:
        return entry_at(path, note_of(self._files, spot), spot.section, spot.position)
