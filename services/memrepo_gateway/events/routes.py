"""The route that streams events to a client as server-sent events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

from fastapi import Header, Query, Response
from starlette.types import Receive, Scope, Send

from memrepo_contracts import ids
from memrepo_contracts.events import POSITION_HEADER, CloudEvent
from memrepo_gateway.auth import Authenticator
from memrepo_gateway.events.feed import EventFeed
from memrepo_gateway.events.stream import EventSubscription
from memrepo_gateway.http import ApiRequest, router

routes = router("Events")


class _EventStream(Response):
    """A streaming response that ends when the client disconnects or the gateway stops."""

    media_type = "text/event-stream"

    def __init__(self, lines: AsyncGenerator[bytes, None], closed: asyncio.Event, headers: dict[str, str]) -> None:
        self.status_code, self.background = 200, None
        self._lines, self._closed = lines, closed
        self.init_headers(headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write() -> None:
            async with aclosing(self._lines) as lines:
                async for chunk in lines:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})

        async def until_disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        tasks = [asyncio.create_task(work) for work in (write(), until_disconnect(), self._closed.wait())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        done.pop().result()
        await send({"type": "http.response.body"})


@routes.get(
    "/events",
    response_class=Response,
    responses={
        200: {"model": CloudEvent, "description": "Each `data:` is an Event.", "content": {"text/event-stream": {}}}
    },
)
async def watch_events(
    call: ApiRequest,
    org: Annotated[ids.PlatformId | None, Query(description="With the policy changes of its enterprise.")] = None,
    session: Annotated[str | None, Query(min_length=1, max_length=256, description="With its children.")] = None,
    last_event_id: Annotated[str | None, Header(description="The last `id:` that was read, or 0.")] = None,
) -> Response:
    """Stream events as server-sent events, from now on or from after `Last-Event-ID`."""
    scope = call.caller.as_watcher()
    await call.use(Authenticator).admit(call.caller, org=org, session=session)
    feed = call.use(EventFeed)
    start = await (feed.resume(last_event_id) if last_event_id else feed.now())
    lines = EventSubscription(feed, scope, ids.org_key(org) if org else None, session).lines(start)
    return _EventStream(lines, feed.closed, {POSITION_HEADER: str(start), "X-Accel-Buffering": "no"})
