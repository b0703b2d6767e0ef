"""Follows entries through a drive's commits, to tell which bullets of which revisions are one entry.

A *wording* is one text of an entry, from the commit that wrote it to the commit that reworded or removed it. Two
entries may have the same text, at once or one after the other, so a text does not say whose a bullet is.

    what happened                               erasing the later one        erasing the earlier one
    revised, also in two ways at once           takes both                   takes both
    moved, or restored by an undo               takes both                   takes both
    merged into another by a dream              takes both                   takes both
    removed in favour of another                takes both                   takes only itself
    merged or removed so, and then restored     takes only itself            takes itself, and the merged wording
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from memrepo_notes.diff import Diff, SaveRecord
from memrepo_notes.files import Files, Spot, block_at, entry_at, key_in, note_at, note_of
from memrepo_notes.markdown import Kind, Note, metadata


class Place(NamedTuple):
    """Where an entry stands, in terms that hold while other entries come and go."""

    path: str
    key: str
    nth: int  # how many entries with this key come before it in the note


@dataclass(eq=False)
class Wording:
    key: str
    text: str
    ids: set[str] = field(default_factory=set)
    teachers: set[str] = field(default_factory=set)  # the sessions that wrote it, and its source links
    saved_at: dict[str, float] = field(default_factory=dict)  # when each of those sessions wrote it
    same: list["Wording"] = field(default_factory=list)  # the wordings before and after it
    merged_into: "Wording | None" = None
    absorbed: list["Wording"] = field(default_factory=list)  # those that were merged into it
    replaced: list["Wording"] = field(default_factory=list)  # those that were removed in its favour
    is_restored: bool = False  # it left the notes and came back, which undoes a merge or a replacement
    is_merged: bool = False  # a merge wrote it, so it says what all the merged entries said


class EntryChanges(NamedTuple):
    """What a commit did, as far as it bears on entries."""

    serial: int
    diff: Diff
    records: Sequence[SaveRecord]
    replaced: Mapping[str, str]  # as in `SaveRecord`
    sessions: Mapping[str, float]  # the session that made it and its ancestors, each with the commit's time
    is_undo: bool


@dataclass
class ErasedEntry:
    """The wordings that go with an entry, and the places where another entry has one of their texts."""

    wordings: list[Wording] = field(default_factory=list)
    twins: list[Wording] = field(default_factory=list)
    serials: list[int] = field(default_factory=list)
    spared: list[frozenset[Place]] = field(default_factory=list)  # the twins' places from each of those serials on
    paths: set[str] = field(default_factory=set)  # the notes in which it has stood

    def spared_at(self, serial: int) -> frozenset[Place]:
        at = bisect_right(self.serials, serial)
        return self.spared[at - 1] if at else frozenset()


def places_in(path: str, note: Note | None, keys: Collection[str]) -> Iterator[tuple[Place, Spot]]:
    """Yield the place and the spot of each entry of a note that has one of the keys."""
    if note is None:
        return
    present = keys if len(keys) < len(note.sections) * 8 else {key for one in note.sections for key in one.keys}
    for key in (key for key in present if key in keys):
        for nth, at in enumerate(note.find(key)):
            yield Place(path, key, nth), Spot(path, *at)


class EntryTracker:
    """Follows the entries with these keys. Give it, oldest first, every commit that touches one or moves its note."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = keys
        self.places: dict[Place, Wording] = {}
        self._wordings: list[Wording] = []
        self._history: list[tuple[int, dict[Place, Wording]]] = []
        self._latest: dict[str, Wording] = {}  # by id and by key: the last wording that had it
        self._left: dict[str, Wording] = {}  # by key: the last wording that left the notes
        self._removed: dict[tuple[str, str], Wording] = {}  # by path and key: the last that left with no successor

    def follow(self, commit: EntryChanges) -> None:
        diff, old = commit.diff, self.places
        known = len(self._wordings)
        spots = dict(self._places_of(diff.new, (pair.new for pair in diff.files)))
        by_spot = {spot: place for place, spot in spots.items()}
        self.places = {place: wording for place, wording in old.items() if place.path not in diff.by_old_path}
        ended: list[Wording] = []
        for place, spot in self._places_of(diff.old, diff.by_old_path):
            if (wording := old.get(place)) is None:
                continue
            wording.ids.add(_id_at(diff.old, spot))
            successors = [by_spot.get(one.spot) for one in diff.outcome_of(spot).successors if one.sure]
            for to in filter(None, successors):
                self.places[to] = wording if to.key == place.key else self._new(diff.new, spots[to], commit.sessions)
                _join(wording, self.places[to])
            if not any(to and to.key == place.key for to in successors):
                ended.append(wording)
            if not any(successors):
                self._removed[place.path, place.key] = wording
        for place in (place for place in spots if place not in self.places):
            earlier = self._left.get(place.key) if commit.is_undo else self._removed.pop((place.path, place.key), None)
            self.places[place] = self._new(diff.new, spots[place], commit.sessions)
            # To teach again what was merged into another entry makes a new entry.
            if earlier and (commit.is_undo or not earlier.merged_into):
                earlier.is_restored = True
                _join(earlier, self.places[place])
        self._left |= {wording.key: wording for wording in ended}
        self._link(commit, ended, self._wordings[known:])
        for place, spot in spots.items():
            self._see(self.places[place], diff.new, spot)
        self._history.append((commit.serial, self.places))

    def finish(self, tip: Files) -> None:
        """Take note of the ids at the tip, and of any entry there whose commits an earlier erasure has obscured."""
        for place, spot in self._places_of(tip, tip):
            if place not in self.places:
                self.places = self.places | {place: self._new(tip, spot, {})}
                self._history = [(at, {place: self.places[place]} | was) for at, was in [(0, {}), *self._history]]
            self._see(self.places[place], tip, spot)

    def erased(self, entry: str) -> ErasedEntry:
        """Return what goes with the entry that has this id, or had it last. That is nothing if none had."""
        live = set(self.places.values())
        named = self._latest.get(entry) or next((one for one in self._wordings if entry in one.ids), None)
        if named is None or entry == named.key:
            return ErasedEntry()
        staying = _entries_of(live) - _entries_of([named])
        gone, waiting = set[Wording](), [named]
        while waiting:
            if (wording := waiting.pop()) not in gone:
                gone |= (own := {wording} if wording in staying else _entries_of([wording]))
                waiting += [one for each in own for one in each.replaced if not one.is_restored]
                waiting += [one for each in own for one in (*each.absorbed, *each.replaced) if one not in staying]
        targets = {one.merged_into for one in gone}
        gone |= {target for target in targets if target and target.is_merged and target not in live}
        keys = {wording.key for wording in gone}
        twins = {wording for wording in staying - gone if wording.key in keys}
        return ErasedEntry(
            [wording for wording in self._wordings if wording in gone],
            list(twins),
            [serial for serial, _ in self._history],
            [frozenset(place for place, one in places.items() if one in twins) for _, places in self._history],
            {place.path for _, places in self._history for place, one in places.items() if one in gone},
        )

    def _places_of(self, files: Files, paths: Iterable[str | None]) -> Iterator[tuple[Place, Spot]]:
        for path in filter(None, paths):
            yield from places_in(path, note_at(files, path), self._keys)

    def _new(self, files: Files, spot: Spot, sessions: Mapping[str, float]) -> Wording:
        block = block_at(files, spot)
        self._wordings.append(Wording(block.key, block.text, {_id_at(files, spot)}, set(sessions), dict(sessions)))
        return self._wordings[-1]

    def _see(self, wording: Wording, files: Files, spot: Spot) -> None:
        entry = _id_at(files, spot)
        wording.ids.add(entry)
        wording.teachers.update(metadata.sources(block_at(files, spot).pairs))
        self._latest[entry] = self._latest[wording.key] = wording

    def _link(self, commit: EntryChanges, ended: list[Wording], born: list[Wording]) -> None:
        """Record the links between wordings that the commit's diff does not show."""
        present = [*born, *self.places.values()]
        for record in commit.records:
            # A stale save revised an entry that had been revised already, so both versions stand.
            for tombstone in (tombstone for tombstone in record.tombstones if tombstone.late):
                earlier = self._latest.get(tombstone.entry) or self._latest.get(key_in(tombstone.entry))
                for successor in (successor for successor, sure in tombstone.heirs.items() if sure):
                    _join(earlier, _named(born, successor))
            for entry, successor in record.absorbed.items():
                if (merged := _named(ended, entry)) and (target := _named(present, successor)):
                    merged.merged_into = target
                    target.absorbed.append(merged)
                    target.is_merged |= target in born
        for entry, key in commit.replaced.items():
            if (removed := _named(ended, entry)) and (target := _named(present, key)):
                target.replaced.append(removed)


def _id_at(files: Files, spot: Spot) -> str:
    assert block_at(files, spot).kind is Kind.ENTRY
    return entry_at(spot.path, note_of(files, spot), spot.section, spot.position).id


def _named(wordings: Iterable[Wording], entry: str) -> Wording | None:
    """Return the wording that has had this id, or else the first with its key, since it may have moved."""
    with_key = [wording for wording in wordings if wording.key == key_in(entry)]
    return next((wording for wording in with_key if entry in wording.ids), next(iter(with_key), None))


def _join(one: Wording | None, other: Wording | None) -> None:
    if one and other and one is not other:
        one.same.append(other)
        other.same.append(one)


def _entries_of(wordings: Iterable[Wording]) -> set[Wording]:
    """Return all wordings of the entries that have these."""
    found, waiting = set[Wording](), list(wordings)
    while waiting:
        if (wording := waiting.pop()) not in found:
            found.add(wording)
            waiting += [*wording.same, *(one for one in wording.absorbed if not one.is_restored)]
            waiting += [wording.merged_into] if wording.merged_into and not wording.is_restored else []
    return found
