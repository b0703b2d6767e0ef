"""Records which entries are in conflict with each other. It holds ids, never text.

Nothing here says that a conflict has been settled: one is open for as long as two of its entries stand, which
`open_conflicts.py` looks up. So every way of removing or rewording an entry settles it, and an undo opens it again.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from memrepo_notes.files import key_in

# `edited_twice`: stale saves reworded one entry in different ways. `contradiction`: a dream found that the entries
# cannot both be true. `compatible`: a person said that they can, which overrules the other two.
Relation = Literal["edited_twice", "contradiction", "compatible"]


@dataclass(frozen=True, slots=True)
class ConflictRecord:
    """Two or more entries, by the ids that they had then. It is stored in the log, so its names must not change."""

    kind: Relation
    entries: tuple[str, ...]


Dated = tuple[int, ConflictRecord]  # with the serial that it is filed under


class ConflictIndex:
    """A drive's conflict records, by the keys of their entries. They must be added oldest first."""

    def __init__(self) -> None:
        self._by_key: dict[str, list[Dated]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def add(self, serial: int, record: ConflictRecord) -> None:
        for entry in record.entries:
            self._by_key.setdefault(key_in(entry), []).append((serial, record))

    def about(self, keys: Iterable[str] | None) -> list[Dated]:
        """Return the records that name an entry with one of these keys, or all for None, oldest first."""
        found = (one for key in (self._by_key if keys is None else keys) for one in self._by_key.get(key, ()))
        return sorted(dict.fromkeys(found), key=lambda one: one[0])

    def are_compatible(self, keys: Collection[str]) -> bool:
        """Return whether a person has chosen to keep all entries with these keys."""
        records = (record for _, record in self._by_key.get(next(iter(keys)), ()) if record.kind == "compatible")
        return any(set(map(key_in, record.entries)).issuperset(keys) for record in records)

    def relinked(self, ids: Mapping[str, str]) -> list[ConflictRecord]:
        """Return the records again for entries whose links were updated. `ids` maps each old key to the new id."""
        records = (
            ConflictRecord(record.kind, tuple(ids.get(key_in(entry), entry) for entry in record.entries))
            for _, record in self.about(ids)
        )
        return list(dict.fromkeys(records))
