"""Stores the tallies, and the counter's checkpoint beside them, so that a backup has both as of one moment."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, TypeVar

from pydantic import BaseModel

from memrepo_contracts.orgs import DayUsage, OrgUsage
from memrepo_gateway.usage.tallies import Numbers, bytes_key, day_key
from memrepo_runtime.storage import Stores, Stream, Table, Versioned

BUCKET = "memrepo-tallies"

_AT_ONCE = 32
_NOTHING = dict.fromkeys(DayUsage.model_fields, 0)

K = TypeVar("K")
V = TypeVar("V")


class Tally(BaseModel):
    format: Literal[1] = 1
    round: int = 0  # the last that changed it
    numbers: Numbers = {}


class CountedRound(BaseModel):
    """The counter's checkpoint: how far it has read each stream, and what that makes of the tallies."""

    format: Literal[1] = 1
    number: int = 0
    counter: str | None = None  # the gateway that counted it
    events: int = 0
    meter: int = 0
    tallies: dict[str, Numbers] = {}  # those that the round changed, which may not all have been written yet


@dataclass(frozen=True)
class TallyStore:
    checkpoints: Table[CountedRound]
    _tallies: Table[Tally]
    _writes: Stream

    @classmethod
    async def open(cls, stores: Stores) -> "TallyStore":
        bucket = await stores.bucket(BUCKET)
        return cls(Table(bucket, CountedRound), Table(bucket, Tally), Stream(stores.js, f"KV_{BUCKET}"))

    async def usage(self, org: str, first: date, last: date) -> OrgUsage:
        """Return the usage of the organization with this key, from the first day to the last."""
        days = {day_key(org, day): day for day in (first + timedelta(n) for n in range((last - first).days + 1))}
        stored = {subject.split(".", 2)[2] for subject in await self._writes.subjects(f"$KV.{BUCKET}.{org}.*")}
        found = numbers_of(await self.read(stored & {*days, bytes_key(org)}))
        return OrgUsage(
            days=[DayUsage.model_validate({**_NOTHING, **found.get(key, {}), "day": day}) for key, day in days.items()],
            stored_bytes=found.get(bytes_key(org), {}).get("bytes", 0),
        )

    async def read(self, keys: Iterable[str]) -> dict[str, Versioned[Tally]]:
        return await for_each(keys, self._tallies.read)

    async def write(self, counted: CountedRound, read: dict[str, Versioned[Tally]]) -> None:
        """Write a round's tallies, except where it or a later round has. `read` has those that need no second read."""

        async def write(key: str) -> None:
            new = Tally(round=counted.number, numbers=counted.tallies[key])
            if key not in read or not await self._tallies.swap(key, new, read[key].revision):
                await self._tallies.change(key, lambda old: old if old and old.round >= new.round else new)

        await for_each(counted.tallies, write)


def numbers_of(read: dict[str, Versioned[Tally]]) -> dict[str, Numbers]:
    return {key: tally.numbers if tally else {} for key, (tally, _) in read.items()}


async def for_each(keys: Iterable[K], work: Callable[[K], Awaitable[V]]) -> dict[K, V]:
    """Return what `work` returns for each key, running a few at a time."""
    listed = list(keys)
    done: list[V] = []
    for at in range(0, len(listed), _AT_ONCE):
        done += await asyncio.gather(*map(work, listed[at : at + _AT_ONCE]))
    return dict(zip(listed, done, strict=True))
