"""What a drive records about its saves beside git: tombstones, moves, conflicts, and unstamped entries' sources.

With this index, a stale save is merged without walking the commits that it missed. It holds ids and paths, never text.
A commit's serial is its position in the drive's history, counted from 0.

`SaveRecord` and `Pushed` are stored in the drive's log, so their field names must not change.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memrepo_notes.diff.conflict_index import ConflictIndex, ConflictRecord
from memrepo_notes.diff.packed import FEW, EntryTable, PackedIds, PackedTombstones
from memrepo_notes.diff.tombstones import KnownEdits, Tombstone
from memrepo_notes.files import key_in
from memrepo_notes.markdown import metadata

# Estimated bytes of memory.
_PER_RECORD, _PER_TOMBSTONE, _PER_ID = 700, 350, 80
# A tombstone is found by one number: its place in its record times this, plus the record's position.
_MAX_RECORDS = 1 << 28
# A conflict is recorded with at most this many versions, the latest.
_MAX_VERSIONS = 64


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
    tombstones: tuple[Tombstone, ...] | PackedTombstones = ()
    moves: dict[str, str] = field(default_factory=dict)
    source: str | None = None  # the writer's source link
    taught: tuple[str, ...] | PackedIds = ()  # ids of new entries whose lines name no source
    seconded: (
        tuple[str, ...] | PackedIds
    ) = ()  # keys of such entries that it added again, and so is a further source of
    absorbed: dict[str, str] = field(default_factory=dict)  # from the id of an entry to the one it was merged into
    pushed: tuple[Pushed, ...] = ()
    # From the id of an entry that was removed in favour of another to that one's key. An erasure follows these back.
    replaced: dict[str, str] = field(default_factory=dict)
    conflicts: tuple[ConflictRecord, ...] = ()
    repeated: tuple[str, ...] = ()  # ids of entries that it remembered again without changing their lines

    def __post_init__(self) -> None:
        """Pack what a large save has many of."""
        if isinstance(self.tombstones, tuple) and len(self.tombstones) > FEW:
            object.__setattr__(self, "tombstones", PackedTombstones.of(self.tombstones))
        for name, ids in (("taught", self.taught), ("seconded", self.seconded)):
            if isinstance(ids, tuple) and len(ids) > FEW:
                object.__setattr__(self, name, PackedIds.of(ids))

    @property
    def memory_bytes(self) -> int:
        """An estimate of the record's memory."""
        sizes = ((self.tombstones, _PER_TOMBSTONE), (self.taught, _PER_ID), (self.seconded, _PER_ID))
        items = sum(len(held) * each if isinstance(held, tuple) else len(held.packed) for held, each in sizes)
        others = len(self.moves) + len(self.absorbed) + len(self.pushed) + len(self.replaced)
        items += sum(_PER_TOMBSTONE + len(conflict.entries) * 2 * _PER_ID for conflict in self.conflicts)
        return _PER_RECORD + items + others * _PER_TOMBSTONE + len(self.repeated) * _PER_ID

    def without_commit(self) -> "SaveRecord":
        """Return the record for a save that changed no file, filed under the commit before it."""
        return replace(self, serial=self.serial - 1)

    def __bool__(self) -> bool:
        about_entries = self.tombstones or self.taught or self.seconded or self.repeated or self.conflicts
        return bool(about_entries or self.moves or self.pushed)


class HistoryIndex:
    """A drive's save records, indexed by entry and by serial. They must be added oldest first."""

    def __init__(self, records: Iterable[SaveRecord] = ()) -> None:
        self.pushed: dict[str, Pushed] = {}
        self.conflicts = ConflictIndex()
        # By an entry's id and the serial of its removal, what stale saves have made of it since.
        self._late_versions: dict[tuple[str, int], list[str]] = {}
        self._removals: list[SaveRecord] = []
        self._moves: list[SaveRecord] = []
        self._by_entry = EntryTable()
        self._sources = EntryTable()  # to positions in `_source_lists`
        self._source_lists: list[tuple[str, ...]] = []
        self._positions: dict[tuple[str, ...], int] = {}
        self._later_sources: dict[str, tuple[str, ...]] = {}
        self._record_bytes = 0
        for record in records:
            self.add(record)

    @property
    def memory_bytes(self) -> int:
        """An estimate of the memory of the index and its records."""
        tables = self._by_entry.memory_bytes + self._sources.memory_bytes
        return self._record_bytes + tables + len(self._later_sources) * 2 * _PER_ID

    @property
    def has_removals(self) -> bool:
        return bool(self._removals)

    def add(self, record: SaveRecord) -> SaveRecord:
        """Add a record. Return it with the conflicts that follow from its tombstones, to be stored in its place.

        They cannot always be worked out again: an erasure or a tip cache may take away the earlier tombstones.
        """
        conflicts: list[ConflictRecord] = []
        relinked: dict[str, str] = {}
        self.pushed.update((commit.revision, commit) for commit in record.pushed)
        if tombstones := record.tombstones:
            self._removals.append(record)
        if record.moves:
            self._moves.append(record)
        for place, tombstone in enumerate(tombstones) if isinstance(tombstones, tuple) else tombstones.placed():
            if not tombstone.late:
                self._by_entry.put(tombstone.entry, place * _MAX_RECORDS + len(self._removals) - 1)
                if tombstone.heirs and (inherited := self.sources(tombstone.entry)):
                    self._set_sources(tombstone.heirs, inherited)
                if tombstone.relinked and self.conflicts:
                    relinked |= {key_in(tombstone.entry): heir for heir in tombstone.heirs}
            elif tombstone.heirs and len(versions := self._versions_with(tombstone)) > 1:
                conflicts.append(ConflictRecord("edited_twice", versions))
        if (conflicts or relinked) and not record.conflicts:
            record = replace(record, conflicts=(*conflicts, *self.conflicts.relinked(relinked)))
        for conflict in record.conflicts:
            self.conflicts.add(record.serial, conflict)
        self._record_bytes += record.memory_bytes
        source = (record.source,) if record.source else ()
        self._set_sources(record.taught, source)
        for entry in record.taught if self._later_sources else ():
            self._later_sources.pop(key_in(entry), None)
        for key in record.seconded:
            self._later_sources[key] = tuple(dict.fromkeys(self._later_sources.get(key, ()) + source))[
                : metadata.MAX_SOURCES
            ]
        return record

    def _versions_with(self, late: Tombstone) -> tuple[str, ...]:
        """Return the latest wording of each version of an entry that a stale save has reworded, its own last."""
        if (first := self._latest(late.entry)) is None:
            return ()
        stale = self._late_versions.setdefault((late.entry, first[0].serial), [])
        versions, waiting = [], [(heir, first[0].serial) for heir in (*first[1].heirs, *stale[-_MAX_VERSIONS:])]
        seen = set(waiting)
        for entry, since in waiting:
            removal = self._latest(entry) or self._latest(key_in(entry))
            if removal and removal[0].serial > since and removal[1].heirs:
                later = [(heir, removal[0].serial) for heir in removal[1].heirs]
                waiting += [one for one in later if one not in seen]
                seen.update(later)
            else:
                versions.append(entry)
        stale += late.heirs
        return tuple({key_in(entry): entry for entry in (*versions, *late.heirs)}.values())[-_MAX_VERSIONS:]

    def _set_sources(self, entries: Iterable[str], sources: tuple[str, ...]) -> None:
        for entry in entries:
            if sources not in self._positions:
                self._positions[sources] = len(self._source_lists)
                self._source_lists.append(sources)
            self._sources.put(entry, self._positions[sources])

    def sources(self, id_or_key: str) -> tuple[str, ...]:
        """Return the source links of the writers who added an entry whose own line names no source."""
        key, position = key_in(id_or_key), self._sources.get(id_or_key)
        # An entry that has moved since has another id.
        position = self._sources.get(key) if position is None else position
        first = () if position is None else self._source_lists[position]
        return tuple(dict.fromkeys(first + self._later_sources.get(key, ())))

    def tombstone(self, id_or_key: str) -> tuple[SaveRecord, Tombstone] | None:
        """Return the latest tombstone of an entry with the record of its save, or None if it has none."""
        return self._latest(id_or_key)

    def _latest(self, id_or_key: str) -> tuple[SaveRecord, Tombstone] | None:
        if (number := self._by_entry.get(id_or_key)) is None:
            return None
        place, position = divmod(number, _MAX_RECORDS)
        tombstones = self._removals[position].tombstones
        return self._removals[position], tombstones[place] if isinstance(tombstones, tuple) else tombstones.at(place)

    def merged_into(self, entry: str) -> str | None:
        """Return the id of the entry that a dream merged this one into, if that was its latest removal."""
        removal = self.tombstone(entry)
        return removal[0].absorbed.get(entry) if removal else None

    def removals_at(self, serial: int) -> list[SaveRecord]:
        """Return the records with tombstones that are filed under this commit.

        They are the commit's own, and those of the saves right after it that changed no file.
        """
        start = bisect_left(self._removals, serial, key=lambda record: record.serial)
        return self._removals[start : bisect_right(self._removals, serial, key=lambda record: record.serial)]

    def since(self, serial: int, but: Container[int] = (), of: Iterable[str] | None = None) -> KnownEdits:
        """Return the removals, revisions and moves that were made after the commit `serial`.

        The removals and revisions of the commits in `but` are left out: those merged the writer's own pushes, so the
        writer knows of them. With `of`, so is all that concerns neither those entries nor what they became.
        """
        edits = KnownEdits(moves=self.moves_since(serial))
        keys = None if of is None else set(map(key_in, of))
        for record in _after(self._removals, serial):
            tombstones = [one for one in record.tombstones if keys is None or key_in(one.entry) in keys]
            edits.add(*(tombstone for tombstone in tombstones if tombstone.late or record.serial not in but))
            edits.relinked |= {key_in(successor) for one in tombstones if one.relinked for successor in one.heirs}
            if keys is not None:
                keys.update(key_in(successor) for one in tombstones for successor in one.heirs)
        return edits

    def removals_since(self, serial: int) -> int:
        """Return the number of tombstones after the commit `serial`, without unpacking any."""
        return sum(len(record.tombstones) for record in _after(self._removals, serial))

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
