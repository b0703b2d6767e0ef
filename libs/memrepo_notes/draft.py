"""Applies changes, one after another, to one revision."""

import posixpath
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from memrepo_notes import blocks, edit, links, metadata
from memrepo_notes.changes import Change, Delete, Forget, Move, Remember, Revise, Write
from memrepo_notes.entries import entry_at, key_in
from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, File, Files, Spot, block_at, find, note_at, note_of
from memrepo_notes.intent import Intent
from memrepo_notes.merge import relinked_keys
from memrepo_notes.note import Note
from memrepo_notes.parse import parse
from memrepo_notes.past import Past


@dataclass(frozen=True)
class Stamp:
    source: str | None
    day: str

    @property
    def pairs(self) -> metadata.Pairs:
        added = ((metadata.ADDED, self.day),)
        return ((metadata.SOURCE, self.source), *added) if self.source else added


def day_of(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


class Draft:
    def __init__(self, files: Files, stamp: Stamp, past: Past) -> None:
        self.files = dict(files)
        self.touched: set[str] = set()
        self.intent = Intent()
        self.remembered: list[Remember] = []
        self._stamp = stamp
        self._past = past

    def apply(self, change: Change) -> None:
        match change:
            case Remember():
                self._remember(change)
            case Revise(entry, text):
                self._revise(self._require(entry), text)
            case Forget(entry):
                self._forget(self._require(entry))
            case Write(path, data):
                self._put(path, File(data, like=self.files.get(path)))
            case Move(path, to):
                self._move(path, to)
            case Delete(path):
                self._delete(path)

    def locate(self, entry_id: str, *, exactly: bool = False) -> Spot | None:
        """The entry with this id, or with `exactly` off, where it has moved to."""
        spots = find(self.files, key_in(entry_id))
        for spot in spots:
            if self._id(spot, spot.path) == entry_id:
                return spot
        grave = self._past.tombstone(entry_id)
        # Its twin elsewhere is another entry, and must not pay for a second forget.
        if exactly or not spots or (grave and (grave[1].forgotten or any(grave[1].heirs.values()))):
            return None
        if len(spots) == 1:
            return spots[0]
        origins = {new: old for old, new in self.intent.moves.items()}
        for spot in spots:
            if any(
                self._id(spot, path) == entry_id for path in self._past.former_paths(origins.get(spot.path, spot.path))
            ):
                return spot
        places = ", ".join(sorted({spot.path for spot in spots})[:5])
        raise Refused(
            "invalid", f"The entry {entry_id} has moved, and its text is in several places ({places}). Read its new id."
        )

    def _id(self, spot: Spot, path: str) -> str:
        return entry_at(path, note_of(self.files, spot), spot.section, spot.position).id

    def _require(self, entry_id: str) -> Spot:
        if spot := self.locate(entry_id):
            return spot
        raise Refused("not_found", f"There is no entry '{entry_id[:64]}'. Read the note or search for the entry's id.")

    def _put(self, path: str, file: File | Note) -> None:
        self.files[path] = file if isinstance(file, File) else File(file)
        self.touched.add(path)

    def _remember(self, change: Remember) -> None:
        path = change.path
        is_new = path not in self.files
        note = _new_note(path) if is_new else note_at(self.files, path)
        if note is None:
            raise Refused("invalid", f"'{path}' is in no known text encoding. Write it again as UTF-8.")
        note, number = edit.with_section(note, change.section) if change.section else (note, edit.top_section(note))
        key = blocks.key_of(change.text)
        self.intent.taught.add(key)
        self.remembered.append(change)
        if key in note.sections[number].keys:
            self._second(Spot(path, number, note.sections[number].keys.index(key)))
            return
        self._put(path, edit.append(note, number, metadata.join(change.text, self._stamp.pairs)))
        if is_new:
            self._put(MEMORY, links.add_to_index(self.files, path))

    def _second(self, spot: Spot) -> None:
        """Names this writer as a source of an entry that is there already."""
        block = block_at(self.files, spot)
        known = metadata.sources(block.pairs) or self._past.sources(block.key)
        if self._stamp.source and self._stamp.source not in known:
            self._replace(spot, block.with_sources((*known, self._stamp.source)))

    def _replace(self, spot: Spot, block: blocks.Block) -> None:
        self._put(spot.path, edit.put(note_of(self.files, spot), spot.section, spot.position, block))

    def _revise(self, spot: Spot, text: str) -> None:
        old, key = block_at(self.files, spot), blocks.key_of(text)
        keys = note_of(self.files, spot).sections[spot.section].keys
        if key != old.key:
            self.intent.revise(old.key, key)
            self.intent.taught.discard(old.key)
        self.intent.taught.add(key)
        if key != old.key and key in keys and not old.details:
            self._second(spot._replace(position=keys.index(key)))
            self._remove(spot)
            return
        others = tuple(pair for pair in old.pairs if pair[0] not in (metadata.SOURCE, metadata.ADDED))
        self._replace(spot, old.with_head(old.marker + metadata.join(text, self._stamp.pairs + others)))

    def _forget(self, spot: Spot) -> None:
        self.intent.forget(block_at(self.files, spot).key)
        self._remove(spot)

    def _remove(self, spot: Spot) -> None:
        self._put(spot.path, edit.remove(note_of(self.files, spot), spot.section, spot.position))

    def _move(self, path: str, to: str) -> None:
        self._require_file(path)
        if to == path:
            return
        if to in self.files:
            raise Refused("exists", f"'{to}' exists. Move to another path, or delete that file first.")
        relinked = links.follow(self.files, {path: to})
        for old, new in relinked_keys(self.files, relinked):
            self.intent.revise(old, new)
        for other, file in relinked.items():
            self._put(other, file)
        self._put(to, self.files.pop(path))
        self.touched.add(path)
        self.intent.move({path: to})
        self.remembered = [replace(made, path=to) if made.path == path else made for made in self.remembered]

    def _delete(self, path: str) -> None:
        self._require_file(path)
        # A line of the index that also names other files stays for their sake.
        memory = note_at(self.files, MEMORY)
        own = [
            (number, at)
            for number, at in links.in_index(self.files, path)
            if set(links.targets(MEMORY, block_at(self.files, Spot(MEMORY, number, at)), self.files)) == {path}
        ]
        if memory and own:
            self._put(MEMORY, edit.rewrite(memory, dict.fromkeys(own, ())))
        del self.files[path]
        self.touched.add(path)
        self.intent.moves = {old: new for old, new in self.intent.moves.items() if new != path}
        self.remembered = [made for made in self.remembered if made.path != path]

    def _require_file(self, path: str) -> None:
        if path not in self.files:
            raise Refused("not_found", f"There is no file '{path}'. List the drive's files for their paths.")


def _new_note(path: str) -> Note:
    title = " ".join(posixpath.splitext(posixpath.basename(path))[0].replace("_", " ").replace("-", " ").split())
    # A note headed "Index" would be read as one.
    return parse(f"# {title[:1].upper()}{title[1:]}\n" if title and title.casefold() != "index" else "")
