"""Finds the entries that a save names, and keeps track of them while its changes are applied."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from memrepo_notes.diff import HistoryIndex, KnownEdits, compare
from memrepo_notes.errors import Refused
from memrepo_notes.files import (
    Files,
    NoteEntry,
    Spot,
    block_at,
    entries_at,
    entry_at,
    key_in,
    note_at,
    note_of,
    notes_with,
)
from memrepo_notes.markdown import Kind


def locate(
    files: Files, ids: Collection[str], history: HistoryIndex, *, at: int | None = None, exactly: bool = False
) -> dict[str, tuple[Spot, NoteEntry]]:
    """Return the spot and the entry for each id that can be found.

    Unless `exactly` is set, an entry is also found by the id that it had before it moved. `at` is the serial of the
    files' revision, if that is not the tip.
    """
    if not ids:
        return {}
    keys = {key_in(entry_id) for entry_id in ids}
    spots = [
        Spot(path, number, position)
        for path, note in notes_with(files, keys)
        for number, section in enumerate(note.sections)
        if not keys.isdisjoint(section.keys)
        for position, block in enumerate(section.body)
        if block.key in keys and block.kind is Kind.ENTRY
    ]
    by_key: dict[str, dict[str, tuple[Spot, NoteEntry]]] = {}
    for spot, entry in entries_at(files, spots).items():
        by_key.setdefault(entry.key, {})[entry.id] = spot, entry
    found = {}
    for entry_id in ids:
        duplicates = by_key.get(key_in(entry_id), {})
        removal = history.tombstone(entry_id)
        if entry_id in duplicates:
            found[entry_id] = duplicates[entry_id]
        # The id of a removed entry must not resolve to a different entry with the same text.
        elif duplicates and not exactly and (removal is None or (at is not None and removal[0].serial > at)):
            found[entry_id] = _moved(files, entry_id, list(duplicates.values()), history)
    return found


def _moved(
    files: Files, entry_id: str, duplicates: list[tuple[Spot, NoteEntry]], history: HistoryIndex
) -> tuple[Spot, NoteEntry]:
    """Pick the entry that had this id among those with its text, or refuse if that cannot be told."""
    if len(duplicates) == 1:
        return duplicates[0]
    for spot, entry in duplicates:
        for path in history.former_paths(spot.path)[1:]:
            if entry_at(path, note_of(files, spot), spot.section, spot.position).id == entry_id:
                return spot, entry
    places = ", ".join(sorted({spot.path for spot, _ in duplicates})[:5])
    raise Refused(
        "invalid", f"The entry {entry_id} has moved, and several places have its text ({places}). Read its new id."
    )


@dataclass(eq=False)
class EntryHandle:
    """Tracks an entry as the nth one with its key in a note, which holds while other entries come and go."""

    first_id: str
    path: str | None  # None once it is gone
    key: str
    nth: int

    def spot(self, files: Files) -> Spot | None:
        note = note_at(files, self.path)
        places = list(note.find(self.key)) if note else []
        return Spot(self.path, *places[self.nth]) if self.path and self.nth < len(places) else None


class EntryHandles:
    """Keeps each id pointing at the entry that it meant when the save began, whatever earlier changes do."""

    def __init__(self, files: Files, located: Mapping[str, tuple[Spot, NoteEntry]]) -> None:
        by_spot = {
            spot: EntryHandle(entry.id, spot.path, entry.key, _nth(files, spot)) for spot, entry in located.values()
        }
        self._all = list(by_spot.values())
        self.by_id = {entry_id: by_spot[spot] for entry_id, (spot, _) in located.items()}

    def left(self, handle: EntryHandle, files: Files, successor: Spot | None) -> None:
        """Record that the entry was removed, or was revised into the one at `successor`."""
        key, nth = (block_at(files, successor).key, _nth(files, successor)) if successor else (None, 0)
        for other in self._all:
            if other is not handle and other.path == handle.path:
                other.nth -= other.key == handle.key and other.nth > handle.nth
                other.nth += other.key == key and other.nth >= nth
        handle.path, handle.key, handle.nth = successor.path if successor else None, key or handle.key, nth

    def moved(self, path: str, to: str | None) -> None:
        """Record that a file was moved, or deleted if `to` is None."""
        for handle in self._all:
            if handle.path == path:
                handle.path = to

    def relinked(self, path: str, old_key: str, new_key: str) -> None:
        """Record that an entry's key changed because a link in it was updated."""
        for handle in self._all:
            if (handle.path, handle.key) == (path, old_key):
                handle.key = new_key

    def rewritten(self, path: str, old: Files, new: Files) -> None:
        """Record that a file was overwritten, and find its entries again in the new content."""
        affected = [handle for handle in self._all if handle.path == path]
        diff = compare(old, new, KnownEdits(), [path]) if affected else None
        for handle in affected:
            spot = handle.spot(old)
            successors = diff.outcome_of(spot).successors if diff and spot else ()
            successor = next(
                (
                    successor.spot
                    for successor in successors
                    if successor.sure and block_at(new, successor.spot).kind is Kind.ENTRY
                ),
                None,
            )
            if successor:
                handle.key, handle.nth = block_at(new, successor).key, _nth(new, successor)
            else:
                handle.path = None


def _nth(files: Files, spot: Spot) -> int:
    return list(note_of(files, spot).find(block_at(files, spot).key)).index(spot[1:])
