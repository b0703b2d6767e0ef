"""The members of teams, in pages, so that a decision reads one small value however large the team is.

New pages are written first and take effect when the team names them, so a change of members is whole or not at all.
A page's key says which members it is for, so all of a user's seats are found without reading any other page.
"""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from itertools import islice
from typing import Literal, NamedTuple, TypeVar
from zlib import crc32

from nats.js.kv import KeyValue
from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.teams import TeamAccess
from memrepo_policy.store import BUCKET, Roster
from memrepo_runtime.bus.rpc_server import AskAgain
from memrepo_runtime.storage.stores import Stores, Table
from memrepo_runtime.storage.stream import Stream

_PER_PAGE = 200
_AT_ONCE = 32
_SUBJECT = f"$KV.{BUCKET}."

T = TypeVar("T")


class _Page(BaseModel):
    format: Literal[1] = 1
    seats: dict[str, tuple[str, TeamAccess]] = {}  # the id and the access, by the member's key


class _MemberPlace(NamedTuple):
    drive: str
    roster: str
    pages: int
    number: int

    @property
    def key(self) -> str:
        return f"{_prefix(self.drive)}.{self.roster}.{self.pages}.{self.number}"


class Rosters:
    def __init__(self, stores: Stores, bucket: KeyValue) -> None:
        self._keys = Stream(stores.js, f"KV_{BUCKET}")
        self._pages = Table(bucket, _Page)

    async def write(self, drive: str, org: str, members: Mapping[str, TeamAccess]) -> Roster:
        roster = Roster(id=ids.random(12), pages=len(members) // _PER_PAGE + 1, members=len(members))

        def paged() -> list[_Page]:
            pages = [_Page() for _ in range(roster.pages)]
            for user, access in members.items():
                key = _member_key(ids.drive_of(org, user))
                pages[_number(key, roster.pages)].seats[key] = user, access
            return pages

        pages = zip(_places(drive, roster), await asyncio.to_thread(paged), strict=True)
        await _each(self._pages.swap(place.key, page, 0) for place, page in pages)
        return roster

    async def members(self, drive: str, roster: Roster) -> dict[str, TeamAccess]:
        pages = await _each(map(self._page, _places(drive, roster)))
        return dict(sorted(seat for page in pages for seat in page.seats.values()))

    async def seat(self, drive: str, roster: Roster, member: str) -> TeamAccess | None:
        key = _member_key(member)
        seat = (await self._page(_MemberPlace(drive, roster.id, roster.pages, _number(key, roster.pages)))).seats.get(
            key
        )
        return seat[1] if seat else None

    async def teams(self, org_key: str) -> list[str]:
        """The drives that may be teams', in order."""
        return sorted({place.drive for place in await self._stored(f"roster.{org_key}.*")})

    async def unseat(self, member: str) -> None:
        """Also from pages that no team names, which a crash may have left."""
        key = _member_key(member)

        async def remove(place: _MemberPlace) -> None:
            while True:
                page, version = await self._pages.read(place.key)
                if page is None or page.seats.pop(key, None) is None:
                    return
                if await self._pages.swap(place.key, page, version):
                    return

        places = await self._stored(f"roster.{ids.split_drive(member)[0]}.*")
        await _each(remove(place) for place in places if place.number == _number(key, place.pages))

    async def sweep(self, drive: str, named: Roster | None, version: int) -> None:
        """Of the team as it is at this version. Whoever wrote other pages before that can no longer name them."""
        for roster in {place.roster for place in await self._stored(_prefix(drive))} - {named and named.id}:
            await self._keys.purge(f"{_SUBJECT}{_prefix(drive)}.{roster}.>", below=version)

    async def discard(self, drive: str, roster: Roster) -> None:
        await self._keys.purge(f"{_SUBJECT}{_prefix(drive)}.{roster.id}.>")

    async def _page(self, place: _MemberPlace) -> _Page:
        if (page := await self._pages.get(place.key)) is None:
            # The team has named other pages since it was read.
            raise AskAgain
        return page

    async def _stored(self, prefix: str) -> list[_MemberPlace]:
        keys = (subject.split(".")[-5:] for subject in await self._keys.subjects(f"{_SUBJECT}{prefix}.>"))
        return [_MemberPlace(org + team, roster, int(pages), int(number)) for org, team, roster, pages, number in keys]


async def _each(work: Iterable[Awaitable[T]]) -> list[T]:
    results: list[T] = []
    waiting = iter(work)
    while some := list(islice(waiting, _AT_ONCE)):
        results += await asyncio.gather(*some)
    return results


def _places(drive: str, roster: Roster) -> list[_MemberPlace]:
    return [_MemberPlace(drive, roster.id, roster.pages, number) for number in range(roster.pages)]


def _prefix(drive: str) -> str:
    return "roster.{}.{}".format(*ids.split_drive(drive))


def _member_key(drive: str) -> str:
    return ids.split_drive(drive)[1]


def _number(member_key: str, pages: int) -> int:
    return crc32(member_key.encode()) % pages
