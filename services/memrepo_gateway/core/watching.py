"""The events that one caller has asked for, as server-sent events."""

import asyncio
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from memrepo_contracts import ids
from memrepo_contracts.events import Happening
from memrepo_contracts.problems import Problem
from memrepo_gateway.core.feed import Expired, Feed, Position
from memrepo_runtime.stores import OUTAGE
from memrepo_runtime.tasks import heed_cancel

_KEEP_ALIVE_SECONDS = 9


@dataclass(frozen=True)
class Watch:
    feed: Feed
    org_key: str | None
    session: str | None

    async def lines(self, at: Position) -> AsyncGenerator[bytes, None]:
        """Ends if the reader falls behind what is kept. It is told so when it resumes."""
        text, sent = "", float("-inf")
        while True:
            heed_cancel()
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
        found = [(happening, position) for happening, position in found if await self._wants(happening)]
        events = await self.feed.names.events([happening for happening, _ in found])
        return "".join(
            f"id: {position}\nevent: {event.type}\ndata: {event.model_dump_json(exclude_none=True)}\n\n"
            for event, (_, position) in zip(events, found, strict=True)
        ), after

    async def _wants(self, happening: Happening) -> bool:
        if self.session and self.session not in (happening.session, *happening.ancestors):
            return False
        if self.org_key is None:
            return True
        if happening.enterprise:
            enterprise = await self.feed.names.enterprise_of(self.org_key)
            return enterprise is not None and ids.enterprise_key(enterprise) == happening.enterprise
        return self.org_key == (happening.org or ids.split_drive(happening.drive or "")[0])
