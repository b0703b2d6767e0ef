"""Filters the feed down to what one caller asked for and may see, and formats it as server-sent events."""

import asyncio
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from memrepo_contracts import ids
from memrepo_contracts.events import StoredEvent
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import EVERYTHING, KeyScope
from memrepo_gateway.events.feed import EventFeed, Position, PositionExpired
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.tasks import raise_if_cancelled

_KEEP_ALIVE_SECONDS = 9

PositionedEvents = list[tuple[StoredEvent, Position]]


@dataclass(frozen=True)
class EventSubscription:
    """One caller's filter: the scope of its key, and optionally one organization or one session."""

    feed: EventFeed
    scope: KeyScope
    org_key: str | None
    session: str | None

    async def lines(self, at: Position) -> AsyncGenerator[bytes, None]:
        """Yield the response body from a position on, with a comment every few seconds to keep the connection alive.

        The body ends if the reader falls behind the oldest kept event. The reader gets an error when it resumes.
        """
        text, sent = "", float("-inf")
        while True:
            raise_if_cancelled()
            if text or time.monotonic() - sent > _KEEP_ALIVE_SECONDS:
                # Send the position as a comment, because some parsers report a bare `id:` line as an empty event.
                yield (text or f": at {at}\n\n").encode()
                sent = time.monotonic()
            try:
                text, at = await self._next(at)
            except PositionExpired:
                return
            except (Problem, *OUTAGE):
                text = ""
                await asyncio.sleep(0.5)

    async def _next(self, at: Position) -> tuple[str, Position]:
        found, after = await self.feed.read(at)
        if self.session:
            found = [
                (event, position) for event, position in found if self.session in (event.session, *event.ancestors)
            ]
        for scope in (KeyScope(org=self.org_key), self.scope):
            found = await within_scope(found, scope, self.feed)
        events = await self.feed.names.build([stored for stored, _ in found])
        return "".join(
            f"id: {position}\nevent: {event.type}\ndata: {event.model_dump_json(exclude_none=True)}\n\n"
            for event, (_, position) in zip(events, found, strict=True)
        ), after


async def within_scope(found: PositionedEvents, scope: KeyScope, feed: EventFeed) -> PositionedEvents:
    """Return the events that are inside the scope, as organizations and enterprises are linked now.

    An organization's scope includes the policy changes of its enterprise.
    """
    if scope == EVERYTHING:
        return found
    known: dict[str, str | None] = {}

    async def enterprise_of(org_key: str) -> str | None:
        if org_key not in known:
            known[org_key] = await feed.names.enterprise_of(org_key)
        return known[org_key]

    async def is_inside(stored: StoredEvent) -> bool:
        if stored.enterprise is None:
            return await scope.holds(stored.org or ids.split_drive(stored.drive or "")[0], enterprise_of)
        if scope.org:
            return await KeyScope(enterprise=stored.enterprise).holds(scope.org, enterprise_of)
        return scope.enterprise == stored.enterprise

    return [(stored, position) for stored, position in found if await is_inside(stored)]
