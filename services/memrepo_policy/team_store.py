"""Stores the members of teams in pages, so that a decision reads one small value however large the team is.

New pages are written first and take effect when the team names them, so a change of members is whole or not at all.
A page's key says which members it is for, so a user is found in every team without reading any other page.
"""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from itertools import islice
from typing import Literal, NamedTuple, TypeVar
from zlib import crc32

from nats.js.kv import KeyValue
from pydantic import BaseModel, Field

from memrepo_contracts import ids
from memrepo_contracts.teams import TeamAccess
from memrepo_policy.store import BUCKET, Roster
from memrepo_runtime.bus import AskAgain
from memrepo_runtime.storage import SealScope, Stores, Stream, Table

_PER_PAGE = 200
_AT_ONCE = 32
_SUBJECT = f"$KV.{BUCKET}."

T = TypeVar("T")


class _Page(BaseModel, validate_by_name=True, serialize_by_alias=True):
    format: Literal[1] = 1
    # Each member's id and access, by the hash of the id.
    members: dict[str, tuple[str, TeamAccess]] = Field({}, alias="seats")


class _PageAddress(NamedTuple):
    drive: str
    roster: str
    pages: int
    number: int

    @property
    def key(self) -> str:
        return f"{_prefix(self.drive)}.{self.roster}.{self.pages}.{self.number}"


class TeamStore:
    def __init__(self, stores: Stores, bucket: KeyValue) -> None:
        self._js = stores.js
        self._keys = Stream(stores.js, f"KV_{BUCKET}")
        self._pages = Table(bucket, _Page)

    async def write(self, drive: str, org: str, members: Mapping[str, TeamAccess]) -> Roster:
        """Store the members as new pages, and return the roster by which the team can name them."""
        roster = Roster(id=ids.random(12), pages=len(members) // _PER_PAGE + 1, members=len(members))

        def paged() -> list[_Page]:
            pages = [_Page() for _ in range(roster.pages)]
            for user, access in members.items():
                key = _member_key(ids.drive_of(org, user))
                pages[_number(key, roster.pages)].members[key] = user, access
            return pages

        pages = zip(_addresses(drive, roster), await asyncio.to_thread(paged), strict=True)
        await _gather_in_batches(self._pages.swap(address.key, page, 0) for address, page in pages)
        return roster

    async def members(self, drive: str, roster: Roster) -> dict[str, TeamAccess]:
        pages = await _gather_in_batches(map(self._page, _addresses(drive, roster)))
        return dict(sorted(found for page in pages for found in page.members.values()))

    async def access_of(self, drive: str, roster: Roster, member: str) -> TeamAccess | None:
        """Return a member's access to the team, or None for someone who is not in it."""
        key = _member_key(member)
        found = (
            await self._page(_PageAddress(drive, roster.id, roster.pages, _number(key, roster.pages)))
        ).members.get(key)
        return found[1] if found else None

    async def teams(self, org_key: str) -> list[str]:
        """Return the sorted ids of the drives that have pages. Some may belong to no team any more."""
        return sorted({address.drive for address in await self._stored(f"roster.{org_key}.*")})

    async def remove_member(self, member: str) -> None:
        """Remove a user from every team, and from any page that no team names, which a crash may have left."""
        key = _member_key(member)

        async def remove(address: _PageAddress) -> None:
            while True:
                page, version = await self._pages.read(address.key)
                if page is None or page.members.pop(key, None) is None:
                    return
                if await self._pages.swap(address.key, page, version):
                    return

        addresses = await self._stored(f"roster.{ids.split_drive(member)[0]}.*")
        await _gather_in_batches(
            remove(address) for address in addresses if address.number == _number(key, address.pages)
        )
        # Someone who has never had a session has no record whose deletion a restore could learn of.
        await self._js.keys.mark_erased(SealScope.of("member", member))

    async def shred_old_pages(self, org_key: str) -> None:
        """Make the replaced and removed pages of an organization's teams unreadable in NATS's files."""
        await self._js.rotate(SealScope("rosters", org_key), (self._keys, f"{_SUBJECT}roster.{org_key}.>"))

    async def sweep(self, drive: str, named: Roster | None, version: int) -> None:
        """Delete a team's unnamed pages from before this version of it. Their writers can no longer name them."""
        for roster in {address.roster for address in await self._stored(_prefix(drive))} - {named and named.id}:
            await self._keys.purge(f"{_SUBJECT}{_prefix(drive)}.{roster}.>", below=version)

    async def discard(self, drive: str, roster: Roster) -> None:
        await self._keys.purge(f"{_SUBJECT}{_prefix(drive)}.{roster.id}.>")

    async def _page(self, address: _PageAddress) -> _Page:
        if (page := await self._pages.get(address.key)) is None:
            # The team has named other pages since it was read.
            raise AskAgain
        return page

    async def _stored(self, prefix: str) -> list[_PageAddress]:
        keys = (subject.split(".")[-5:] for subject in await self._keys.subjects(f"{_SUBJECT}{prefix}.>"))
        return [_PageAddress(org + team, roster, int(pages), int(number)) for org, team, roster, pages, number in keys]


async def _gather_in_batches(work: Iterable[Awaitable[T]]) -> list[T]:
    results: list[T] = []
    waiting = iter(work)
    while some := list(islice(waiting, _AT_ONCE)):
        results += await asyncio.gather(*some)
    return results


def _addresses(drive: str, roster: Roster) -> list[_PageAddress]:
    return [_PageAddress(drive, roster.id, roster.pages, number) for number in range(roster.pages)]


def _prefix(drive: str) -> str:
    return "roster.{}.{}".format(*ids.split_drive(drive))


def _member_key(drive: str) -> str:
    return ids.split_drive(drive)[1]


def _number(member_key: str, pages: int) -> int:
    return crc32(member_key.encode()) % pages
