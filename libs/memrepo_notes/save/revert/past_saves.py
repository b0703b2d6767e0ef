"""What a revert needs to know of an earlier commit, and which entries it has to follow through the history."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memrepo_notes.diff import FileReport, SaveRecord
from memrepo_notes.files import Files, NoteEntry, key_in


class EntryEdits(NamedTuple):
    """The entries that a commit removed, added and changed. One that went to another note counts as changed."""

    removed: list[NoteEntry]
    added: list[NoteEntry]
    changed: list[tuple[NoteEntry, NoteEntry]]


@dataclass(frozen=True)
class PastSave:
    serial: int
    day: str
    reports: Sequence[FileReport]
    before: Files  # these need only the files that it changed
    after: Files
    moves: Mapping[str, str]
    revised: Mapping[str, Sequence[str]]  # from the id of an entry to those that it became
    record: SaveRecord | None = None
    is_revert: bool = False
    session: str | None = None

    def edits(self, keys: Container[str]) -> EntryEdits:
        """Return what became of the entries with these keys."""
        changed = [pair for file in self.reports for pair in file.revised if pair[0].key in keys or pair[1].key in keys]
        arrivals: dict[str, list[NoteEntry]] = {}
        for entry in (entry for file in self.reports for entry in file.added if entry.key in keys):
            arrivals.setdefault(entry.key, []).append(entry)
        removed = []
        for entry in (entry for file in self.reports for entry in file.removed if entry.key in keys):
            wordings = (entry.key, *map(key_in, self.revised.get(entry.id, ())))
            if successors := next(filter(None, map(arrivals.get, wordings)), None):
                changed.append((entry, successors.pop(0)))
            else:
                removed.append(entry)
        return EntryEdits(removed, [entry for entries in arrivals.values() for entry in entries], changed)


def related_keys(keys: Iterable[str], records: Sequence[SaveRecord]) -> set[str]:
    """Return the keys, with those of every entry that they were revised or merged from or into, directly or not."""
    neighbours: dict[str, list[str]] = {}
    found = set(keys)
    for one, other in _related(records) if found else ():
        neighbours.setdefault(one, []).append(other)
        neighbours.setdefault(other, []).append(one)
    pending = list(found)
    while pending:
        new = set(neighbours.pop(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def _related(records: Sequence[SaveRecord]) -> Iterator[tuple[str, str]]:
    for record in records:
        heirs = ((one.entry, heir) for one in record.tombstones for heir, is_sure in one.heirs.items() if is_sure)
        for pairs in (heirs, record.absorbed.items(), record.replaced.items()):
            yield from ((key_in(one), key_in(other)) for one, other in pairs)
