"""Lists what a session and its children changed, merging the cards of its own drive and its mounted drives.

The order is by time and then by drive. A cursor names the last card that was shown: that card's drive continues at its
next revision, and every other drive continues at that card's time.
"""

import asyncio
import heapq
import re
from collections import deque
from typing import NamedTuple

from memrepo_contracts.cards import Card, Cards
from memrepo_contracts.drive import ListCards
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import Caller
from memrepo_gateway.http import DriveClient
from memrepo_gateway.session_store import SessionChain

_CURSOR = re.compile(r"([0-9]{1,16})\.([a-z0-9]+)\.([0-9a-f]*)")


class _CardPosition(NamedTuple):
    milliseconds: int
    drive: str


async def page(drives: DriveClient, caller: Caller, chain: SessionChain, limit: int, cursor: str | None) -> Cards:
    """Return one page of the session's cards, newest first."""
    session = chain.session
    # A session sees no more of a drive than it may read now. The platform sees what it did there before, too.
    mounts = session.mounts if caller.key else chain.mounts
    first_serials = {session.drive: session.first_serial} | {mount.drive: mount.first_serial for mount in mounts}
    return await page_of_drives(drives, caller, session.id, first_serials, limit, cursor)


async def page_of_drives(
    drives: DriveClient, caller: Caller, session: str, first_serials: dict[str, int], limit: int, cursor: str | None
) -> Cards:
    """Return one page of the session's cards in these drives, each from its serial on. Its own drive is the first."""
    own, last = next(iter(first_serials)), _CURSOR.fullmatch(cursor or "")

    async def cards_of(drive: str) -> Cards:
        asked = ListCards(
            actor=caller.on_drive(drive),
            drive=drive,
            session=session,
            after=first_serials[drive],
            limit=limit,
            cursor=None,
        )
        if last is None:
            asked.cursor = cursor
        elif drive != last[2]:
            asked.before = (int(last[1]) + (0.5 if drive < last[2] else -0.5)) / 1_000
        elif last[3]:
            asked.cursor = last[3]
        else:
            return Cards(cards=[], next=None)
        try:
            return await drives.ask(caller, asked)
        except Problem as problem:
            if drive == own or problem.code not in ("not_found", "memory_off", "forbidden"):
                raise
            return Cards(cards=[], next=None)

    # A list that was begun before there was a mount goes on without it.
    if last is None and (cursor or len(first_serials) == 1):
        return await cards_of(own)
    return _merged(dict(zip(first_serials, await asyncio.gather(*map(cards_of, first_serials)), strict=True)), limit)


def _merged(pages: dict[str, Cards], limit: int) -> Cards:
    """Merge one page from each drive into a single page, with the cursor that continues it."""
    left = {drive: deque(found.cards) for drive, found in pages.items()}
    cards: list[Card] = []
    for card in heapq.merge(*(found.cards for found in pages.values()), key=_position, reverse=True):
        milliseconds, drive = _position(card)
        cards.append(left[drive].popleft())
        following = left[drive][0].revision if left[drive] else pages[drive].next
        # Where a drive's page has run out, its next card may be newer than any that is left here.
        if (following and not left[drive]) or (len(cards) == limit and any(left.values())):
            return Cards(cards=cards, next=f"{milliseconds}.{drive}.{following or ''}")
    return Cards(cards=cards, next=None)


def _position(card: Card) -> _CardPosition:
    return _CardPosition(round(card.at.timestamp() * 1_000), card.drive or "")
