"""Says what each event and each record of the meter adds to which tally. This module does no I/O.

A tally is a few numbers under a key. An organization has one for each day and one for its stored bytes, and each drive
has one with its last known size. So no value grows with the number of users.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from memrepo_contracts.events import Batch, DriveSize, MeterRecord, StoredEvent
from memrepo_contracts.ids import split_drive
from memrepo_gateway.activity import DAY, name_of

Numbers = dict[str, int]

_EPOCH = date(1970, 1, 1)


def day_key(org: str, day: date) -> str:
    return f"{org}.{day}"


def bytes_key(org: str) -> str:
    return f"{org}.bytes"


@dataclass
class Repeatable:
    """Something that the streams may tell of many times, and that counts once: a user's active day, or a dream."""

    key: str
    numbers: Numbers
    places: set[str] = field(default_factory=set)  # the messages of this round that tell of it


class Round:
    """What a run of messages adds. A place names a message by its stream and its sequence."""

    def __init__(self) -> None:
        self.repeatable: dict[tuple[str, str], Repeatable] = {}
        self._added: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._sizes: dict[str, DriveSize] = {}

    @property
    def weight(self) -> int:
        """An upper bound on the number of tallies that the round changes."""
        return len(self._added) + 2 * len(self._sizes) + len(self.repeatable)

    @property
    def keys(self) -> set[str]:
        """The tallies that `applied_to` needs."""
        sized = (key for drive in self._sizes for key in (_drive_key(drive), bytes_key(split_drive(drive)[0])))
        return {*self._added, *sized}

    def add_batch(self, place: str, batch: Batch) -> None:
        for size in batch.sizes:
            self._add_size(size)
        for event in batch.events:
            if event.drive:
                self._add_event(place, event.drive, event)

    def add_record(self, place: str, record: MeterRecord) -> None:
        for use, count in record.uses:
            key = day_key(use.org, _EPOCH + timedelta(use.day))
            if count:
                self._added[key][use.what] += count
            if use.user:
                self._add_once(place, (use.user, key), key, {"active_users": 1})

    def settle(self, name: tuple[str, str], first_place: str | None) -> None:
        """Count something repeatable if the place that was first to claim it is in this round.

        Each place is in exactly one of the rounds that take effect, however many others were begun.
        """
        if first_place in (found := self.repeatable[name]).places:
            self._added[found.key].update(found.numbers)

    def applied_to(self, old: Mapping[str, Numbers]) -> dict[str, Numbers]:
        """Return the tallies that change, with their new numbers."""
        new = {key: Counter(old[key]) for key in self.keys}
        for key, added in self._added.items():
            new[key].update(added)
        for drive, size in self._sizes.items():
            known = new[_drive_key(drive)]
            if size.sequence >= known["sequence"]:
                new[bytes_key(split_drive(drive)[0])]["bytes"] += size.bytes - known["bytes"]
                known["bytes"], known["sequence"] = size.bytes, size.sequence
        return {key: dict(numbers) for key, numbers in new.items() if numbers != Counter(old[key])}

    def _add_event(self, place: str, drive: str, event: StoredEvent) -> None:
        key = day_key(split_drive(drive)[0], _EPOCH + timedelta(event.at // DAY))
        if event.size:
            self._add_size(DriveSize(drive, *event.size))
        if event.type == "memory.updated" and event.actor != "dream":
            self._added[key]["saves"] += 1
            if event.actor in ("session", "viewer"):
                self._add_once(place, (event.author or drive, key), key, {"active_users": 1})
        if event.tokens:
            # The dreams' outbox may deliver an event twice, which the logs' relay never does.
            spent = {"input_tokens": event.tokens[0], "output_tokens": event.tokens[1]}
            self._add_once(place, (event.id, key), key, spent | {"dreams": int(event.status != "failed")})

    def _add_once(self, place: str, name: tuple[str, str], key: str, numbers: Numbers) -> None:
        if name not in self.repeatable:
            self.repeatable[name] = Repeatable(key, numbers)
        self.repeatable[name].places.add(place)

    def _add_size(self, size: DriveSize) -> None:
        if size.sequence >= self._sizes.get(size.drive, size).sequence:
            self._sizes[size.drive] = size


def _drive_key(drive: str) -> str:
    return f"drive.{name_of(drive)}"
