"""How requests and replies look on the bus. A body of over 512 KiB travels over a shelf."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from nats.aio.client import Client
from nats.aio.msg import Msg

from memrepo_contracts.messages import Request
from memrepo_runtime.neighbours import Neighbours, Receive
from memrepo_runtime.shelf import INLINE_BYTES, Shelf
from memrepo_runtime.stores import OUTAGE
from memrepo_runtime.tasks import Tasks

OUTCOME = "Memrepo-Outcome"
FAILED, WORKING, AGAIN = "failed", "working", "again"

_REFERENCE = "Memrepo-Reference"

Stop = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Wire:
    client: Client
    transit: Shelf
    tasks: Tasks
    neighbours: Neighbours | None

    async def listen(self, subject: str, queue: str, receive: Receive) -> Stop:
        # Not through FastStream, whose middleware would add a fifth to the cost of a small request.
        subscription = await self.client.subscribe(subject, queue, receive)
        if self.neighbours:
            self.neighbours.join(subject, receive)

        async def stop() -> None:
            if self.neighbours:
                self.neighbours.leave(subject)
            with suppress(*OUTAGE):
                await subscription.unsubscribe()

        return stop

    async def send(self, subject: str, body: bytes, headers: dict[str, str] | None, reply: str = "") -> None:
        if self.neighbours and (receive := self.neighbours.receiver(subject)):
            await receive(Msg(self.client, subject, reply, body, headers))
        else:
            await self.client.publish(subject, body, reply, headers)

    async def pack(self, body: bytes, headers: dict[str, str], request: Request[Any]) -> bytes:
        """It is filed under the request's drive, so that an erasure finds it."""
        if len(body) <= INLINE_BYTES:
            return body
        headers[_REFERENCE] = f"{getattr(request, 'drive', 'none')}.{uuid4().hex}"
        await self.transit.put(headers[_REFERENCE], body)
        return b""

    async def unpack(self, message: Msg) -> bytes:
        name = (message.headers or {}).get(_REFERENCE)
        return await self.transit.get(name) if name else message.data

    def release(self, headers: dict[str, str] | None) -> None:
        if headers and _REFERENCE in headers:
            self.tasks.start(self._discard(headers[_REFERENCE]))

    async def _discard(self, name: str) -> None:
        # If this fails, the object expires.
        with suppress(*OUTAGE):
            await self.transit.delete(name)
