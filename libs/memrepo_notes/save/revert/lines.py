"""Tracks where entries stand, or last stood, and which teachings each line has. It knows nothing of reverts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import NamedTuple

from memrepo_notes.files import File, Files, NoteEntry, entry_at, note_at

# A text that stands in more places than this is no single fact, and is left to the merge.
_MAX_PLACES = 64


class Address(NamedTuple):
    key: str
    path: str
    section: str | None

    @classmethod
    def of(cls, entry: NoteEntry) -> "Address":
        return cls(entry.key, entry.path, entry.section)


class EndsWith(Flag):
    """What has to happen to an entry for an earlier one, which it stands for, to end with it."""

    REVISION = auto()
    REMOVAL = auto()
    REPETITION = auto()  # someone teaches it again
    ANYTHING = REVISION | REMOVAL | REPETITION


@dataclass(eq=False)
class Teaching:
    """That one source taught one wording. It holds while all of `needs` are in effect, and none of `ended_by` is."""

    line: "TrackedLine"
    source: str | None
    day: str | None
    needs: tuple[int, ...]  # the serials of the commit that taught it, and of the dreams that merged it into this line
    earlier: dict["Teaching", EndsWith] = field(default_factory=dict)  # what it replaced, directly or not
    ended_by: set[int] = field(default_factory=set)
    annotated_by: set[int] = field(default_factory=set)  # the commits that changed its nested lines or metadata
    later: list["Teaching"] = field(default_factory=list)  # what replaced it, as far as that can be reverted


@dataclass(eq=False)
class TrackedLine:
    """One wording in one place, whether it stands there now or not."""

    address: Address
    entry: NoteEntry  # as it was last seen
    file: File  # in which it was last seen
    is_present: bool = False
    teachings: list[Teaching] = field(default_factory=list)


class TrackedLines:
    def __init__(self) -> None:
        self.ambiguous: set[str] = set()  # the keys of entries whose copies cannot be told apart
        self._by_key: dict[str, dict[Address, TrackedLine]] = {}

    def __iter__(self) -> Iterator[TrackedLine]:
        return iter([line for key in self._by_key for line in self.saying(key)])

    def saying(self, key: str) -> list[TrackedLine]:
        return [] if key in self.ambiguous else list(self._by_key.get(key, {}).values())

    def at(self, entry: NoteEntry, files: Files) -> TrackedLine:
        """Return the line of an entry of `files`, which is new if none has stood there."""
        lines, address = self._by_key.setdefault(entry.key, {}), Address.of(entry)
        line = lines.setdefault(address, TrackedLine(address, entry, files[entry.path]))
        line.entry, line.file = entry, files[entry.path]
        if len(lines) > _MAX_PLACES:
            self.ambiguous.add(entry.key)
        return line

    def move(self, moves: Mapping[TrackedLine, Address]) -> None:
        """Give lines new addresses, all at once. Each takes over the teachings of a line that had its address."""
        for line in moves:
            self._by_key[line.address.key].pop(line.address, None)
        for line, address in moves.items():
            lines, line.address = self._by_key.setdefault(address.key, {}), address
            if other := lines.get(address):
                line.is_present |= other.is_present
                line.teachings, other.teachings = line.teachings + other.teachings, []
                for teaching in line.teachings:
                    teaching.line = line
            lines[address] = line

    def move_files(self, moves: Mapping[str, str]) -> None:
        moved = (line for line in self if line.address.path in moves) if moves else ()
        self.move({line: line.address._replace(path=moves[line.address.path]) for line in moved})

    def look_up(self, key: str, path: str, files: Files) -> None:
        """Bring the lines with this key and path up to date, since no diff shows that a heading was renamed."""
        note = note_at(files, path)
        found = [entry_at(path, note, *place) for place in note.find(key)] if note and key not in self.ambiguous else []
        entries = {Address.of(entry): entry for entry in found}
        if len(entries) < len(found):
            self.ambiguous.add(key)
        known = {line.address: line for line in self.saying(key) if line.is_present and line.address.path == path}
        lost = [line for address, line in known.items() if address not in entries]
        for line in lost:
            line.is_present = False
        self.move(dict(zip(lost, (address for address in entries if address not in known), strict=False)))
        for entry in entries.values():
            self.at(entry, files).is_present = True
