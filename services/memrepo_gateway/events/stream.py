"""The events that one caller has asked for, as server-sent events."""

import asyncio
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from memrepo_contracts import ids
from memrepo_contracts.events import StoredEvent
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth.platform_keys import EVERYTHING, KeyScope
from memrepo_gateway.events.feed import Expired, Feed, Position
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.tasks import raise_if_cancelled

_KEEP_ALIVE_SECONDS = 9

Found = list[tuple[StoredEvent, Position]]


@dataclass(frozen=True)
class Watch:
    feed: Feed
    scope: KeyScope
    org_key: str | None
    session: str | None

    async def lines(self, at: Position) -> AsyncGenerator[bytes, None]:
        """Ends if the reader falls behind what is kept. It is told so when it resumes."""
        text, sent = "", float("-inf")
        while True:
            raise_if_cancelled()
            if text or time.monotonic() - sent > _KEEP_ALIVE_SECONDS:
                # A comment and not a bare `id:`, which some parsers hand on as an empty event.
                yield (text or f": at {at}\n\n").encode()
                sent = time.monotonic()
            try:
                text, at = await self._next(at)
            except Expired:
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
            found = await narrowed(found, scope, self.feed)
        events = await self.feed.names.events([happening for happening, _ in found])
        return "".join(
            f"id: {position}\nevent: {event.type}\ndata: {event.model_dump_json(exclude_none=True)}\n\n"
            for event, (_, position) in zip(events, found, strict=True)
        ), after


async def narrowed(found: Found, scope: KeyScope, feed: Feed) -> Found:
    """Those inside a scope as it is now. An organization's has the policy changes of its enterprise."""
    if scope == EVERYTHING:
        return found
    known: dict[str, str | None] = {}

    async def enterprise_of(org_key: str) -> str | None:
        if org_key not in known:
            known[org_key] = await feed.names.enterprise_of(org_key)
        return known[org_key]

    async def is_inside(happening: StoredEvent) -> bool:
        if happening.enterprise is None:
            return await scope.holds(happening.org or ids.split_drive(happening.drive or "")[0], enterprise_of)
        if scope.org:
            return await KeyScope(enterprise=happening.enterprise).holds(scope.org, enterprise_of)
        return scope.enterprise == happening.enterprise

    return [(happening, position) for happening, position in found if await is_inside(happening)]
