"""Applies changes, one after another, to one revision. Merging them into a later revision is `apply.py`'s job."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from memrepo_notes.diff import HistoryIndex, KnownEdits, Tombstone
from memrepo_notes.errors import Refused
from memrepo_notes.files import (
    MEMORY,
    File,
    Files,
    NoteEntry,
    Spot,
    block_at,
    entry_at,
    links,
    new_note,
    note_at,
    note_of,
)
from memrepo_notes.markdown import Note, blocks, edit, metadata
from memrepo_notes.save.changes import (
    Change,
    DeleteChange,
    DescribeChange,
    ForgetChange,
    MoveChange,
    RememberChange,
    ReviseChange,
    WriteChange,
)
from memrepo_notes.save.entry_lookup import EntryHandles


class Stamp(NamedTuple):
    """The source link and the date that are written after a new entry."""

    source: str | None
    day: str

    @property
    def pairs(self) -> metadata.Pairs:
        added = ((metadata.ADDED, self.day),)
        return ((metadata.SOURCE, self.source), *added) if self.source else added


def day_of(seconds: float) -> str:
    """Return the UTC date of a Unix time, as YYYY-MM-DD."""
    return _day(int(seconds // 86_400))


@lru_cache(4)
def _day(number: int) -> str:
    return datetime.fromtimestamp(number * 86_400, UTC).date().isoformat()


def move_files(
    files: Files, moves: Mapping[str, str], edits: KnownEdits, touched: set[str], merged: Mapping[str, str] = {}
) -> dict[str, File]:
    """Return the files after moves that happen at once, with their links updated. Record that in `edits` and `touched`.

    `merged` says where the links to deleted files are to lead.
    """
    relinked = links.follow(files, {**moves, **merged})
    for before, after in links.relinked_entries(files, relinked):
        edits.revise(before.id, after.id)
        edits.relinked.add(after.key)
    edits.move(moves)
    touched |= {*relinked, *moves, *moves.values()}
    files = {**files, **relinked}
    return {path: files[path] for path in files if path not in moves} | {moves[old]: files[old] for old in moves}


class Draft:
    """A working copy of a revision's files, which also records the edits that are made to it."""

    def __init__(
        self, files: Files, stamp: Stamp, history: HistoryIndex, located: Mapping[str, tuple[Spot, NoteEntry]]
    ) -> None:
        """`located` must hold every entry that the changes will name, as `entry_lookup.locate` returns them."""
        self.files = dict(files)
        self.touched: set[str] = set()
        self.edits = KnownEdits()
        self.repeated: list[RememberChange] = []  # the changes whose entry was already there
        self.unmarked: set[str] = set()  # the ids of those entries, if they got no further source
        self._stamp = stamp
        self._history = history
        self._handles = EntryHandles(files, located)

    def apply(self, change: Change) -> None:
        match change:
            case RememberChange():
                self._remember(change)
            case ReviseChange():
                self._revise(change)
            case ForgetChange():
                self._forget(change)
            case WriteChange(path, data):
                self._write(path, data)
            case MoveChange(path, to):
                self._move(path, to)
            case DeleteChange(path):
                self._delete(path)
            case DescribeChange(path, text) if path in self.files:
                self._put(MEMORY, links.described(self.files, path, text))

    def _put(self, path: str, file: File | Note) -> None:
        self.files[path] = file if isinstance(file, File) else File(file)
        self.touched.add(path)

    def _entry(self, spot: Spot) -> NoteEntry:
        return entry_at(spot.path, note_of(self.files, spot), spot.section, spot.position)

    def _remember(self, change: RememberChange) -> None:
        path = change.path
        is_new = path not in self.files
        note = new_note(path) if is_new else note_at(self.files, path)
        if note is None:
            raise Refused("invalid", f"'{path}' is in no known text encoding. Write it again as UTF-8.")
        note, number = edit.section_for(note, change.section)
        key = blocks.key_of(change.text)
        stamp = self._stamp._replace(source=change.source or self._stamp.source, day=change.day or self._stamp.day)
        self.edits.taught.add(key)
        if note.sections[number].repeats(key):
            self.repeated.append(change)
            spot = Spot(path, number, note.sections[number].keys.index(key))
            before = block_at(self.files, spot)
            self._add_source(spot, stamp.source)
            if block_at(self.files, spot) == before:
                self.unmarked.add(self._entry(spot).id)
            return
        self._put(path, edit.append(note, number, metadata.join(change.text, stamp.pairs)))
        if is_new:
            self._put(MEMORY, links.add_to_index(self.files, path))

    def _add_source(self, spot: Spot, source: str | None) -> None:
        """Add a source to an entry that already exists."""
        block = block_at(self.files, spot)
        known = metadata.sources(block.pairs) or self._history.sources(self._entry(spot).id)
        if source and source not in known:
            self._replace(spot, block.with_sources((*known, source)))

    def _replace(self, spot: Spot, block: blocks.Block) -> None:
        self._put(spot.path, edit.put(note_of(self.files, spot), spot.section, spot.position, block))

    def _remove(self, spot: Spot) -> None:
        self._put(spot.path, edit.remove(note_of(self.files, spot), spot.section, spot.position))

    def _revise(self, change: ReviseChange) -> None:
        handle = self._handles.by_id[change.entry]
        spot = handle.spot(self.files)
        if spot is None:
            raise Refused(
                "not_found", f"An earlier change of this save removes the entry {change.entry}. Drop one of them."
            )
        old, key = block_at(self.files, spot), blocks.key_of(change.text)
        keys = note_of(self.files, spot).sections[spot.section].keys
        self.edits.taught.add(key)
        if key != old.key and key in keys and not old.details:
            self._add_source(spot._replace(position=keys.index(key)), self._stamp.source)
            self._remove(spot)
            self.edits.add(Tombstone(handle.first_id))
            self.edits.replaced[handle.first_id] = key
            self._handles.left(handle, self.files, None)
            return
        others = tuple(pair for pair in old.pairs if pair[0] not in metadata.STAMP)
        self._replace(spot, old.with_head(old.marker + metadata.join(change.text, self._stamp.pairs + others)))
        if key != old.key:
            is_entry = block_at(self.files, spot).kind is blocks.Kind.ENTRY
            self.edits.revise(handle.first_id, self._entry(spot).id)
            self._handles.left(handle, self.files, spot if is_entry else None)

    def _forget(self, change: ForgetChange) -> None:
        handle = self._handles.by_id[change.entry]
        self.edits.add(Tombstone(handle.first_id, forgotten=True))
        if spot := handle.spot(self.files):
            self.repeated = [
                made for made in self.repeated if (made.path, blocks.key_of(made.text)) != (spot.path, handle.key)
            ]
            self._remove(spot)
            self._handles.left(handle, self.files, None)

    def _write(self, path: str, data: bytes) -> None:
        old = self.files.get(path)
        self._put(path, File(data, like=old))
        self.repeated = [made for made in self.repeated if made.path != path]
        if old:
            self._handles.rewritten(path, {path: old}, {path: self.files[path]})

    def _move(self, path: str, to: str) -> None:
        self._require_file(path)
        if to == path:
            return
        if to in self.files:
            raise Refused("exists", f"'{to}' exists. Move to another path, or delete that file first.")
        relinked = links.follow(self.files, {path: to})
        for before, after in links.relinked_entries(self.files, relinked):
            self.edits.revise(before.id, after.id)
            self.edits.relinked.add(after.key)
            self._handles.relinked(before.path, before.key, after.key)
            self.repeated = [
                replace(made, text=after.block.text) if blocks.key_of(made.text) == before.key else made
                for made in self.repeated
            ]
        for other, file in relinked.items():
            self._put(other, file)
        self._put(to, self.files.pop(path))
        self.touched.add(path)
        self.edits.move({path: to})
        self._handles.moved(path, to)
        self.repeated = [replace(made, path=to) if made.path == path else made for made in self.repeated]

    def _delete(self, path: str) -> None:
        self._require_file(path)
        for place in reversed(links.in_index(self.files, path)):
            spot = Spot(MEMORY, *place)
            # A line of the index that also names other files stays for their sake.
            if set(links.targets(MEMORY, block_at(self.files, spot), self.files)) == {path}:
                self._remove(spot)
        del self.files[path]
        self.touched.add(path)
        self.edits.moves = {old: new for old, new in self.edits.moves.items() if new != path}
        self._handles.moved(path, None)
        self.repeated = [made for made in self.repeated if made.path != path]

    def _require_file(self, path: str) -> None:
        if path not in self.files:
            raise Refused("not_found", f"There is no file '{path}'. List the drive's files for their paths.")
