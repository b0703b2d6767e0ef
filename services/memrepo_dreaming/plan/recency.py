"""Works out the range of time in which an entry was taught. If two ranges overlap, neither entry is the newer."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from math import inf
from typing import NamedTuple

from memrepo_contracts.drive import Outline
from memrepo_dreaming.plan.inputs import day_at

Moment = tuple[float, int]  # seconds, and a commit's serial for those in the same instant


class TimeRange(NamedTuple):
    earliest: Moment
    latest: Moment

    def is_after(self, other: "TimeRange") -> bool:
        return self.earliest > other.latest


class Recency:
    def __init__(self, commits: Sequence[Outline]) -> None:
        self._touches: dict[str, list[Outline]] = {}
        self._dreamed: dict[str, Moment] = {}  # when a dream first had it
        for commit in commits:
            if commit.actor == "dream":
                self._dreamed.update(dict.fromkeys(commit.keys, (commit.at, commit.serial)))
            elif not commit.undoes:
                for key in commit.keys:
                    self._touches.setdefault(key, []).append(commit)

    def last_touch(self, key: str) -> Outline | None:
        return next(iter(self._touches.get(key, ())), None)

    def is_dreamed(self, key: str) -> bool:
        """Whether only dreams have written an entry."""
        return key in self._dreamed and key not in self._touches

    def of(self, key: str, added: date | None) -> TimeRange:
        last = self.last_touch(key)
        saved = (last.at, last.serial) if last else (inf, 0)
        if added is None:
            # What a platform wrote may be an import of any age.
            return TimeRange(saved if last and last.actor == "session" else (-inf, 0), saved)
        if last and day_at(last.at) == added:
            return TimeRange(saved, saved)
        start = datetime.combine(added, time(), UTC).timestamp()
        end = (start + 86_400, -1)
        if last is None and (dreamed := self._dreamed.get(key)) and dreamed[0] >= start:
            return TimeRange((start, 0), min(end, dreamed))
        # An entry that is taught again gains a source and keeps its date.
        return TimeRange((start, 0), max(end, saved) if len(self._touches.get(key, ())) > 1 else end)
