"""The roll call that every process answers, and how a restore makes them all stand aside.

While the stream `RESTORING` exists, no service runs. So nobody sees, or writes into, a cluster that is half restored,
even if the restore is cut off. A process counts itself in before it looks for that stream, and a restore makes the
stream before it calls the roll, so neither can miss the other.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal
from uuid import uuid4

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext, errors
from pydantic import BaseModel

from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.tasks import wait_for
from memrepo_runtime.telemetry.telemetry import VERSION

RESTORING, RESTORING_SUBJECT = "MEMREPO_RESTORING", "memrepo.restoring"

_ROLL = "memrepo.processes"
_LOOK_SECONDS = 5


class Present(BaseModel):
    format: Literal[1] = 1
    id: str
    version: str
    roles: list[str]  # its services, or its command
    aside: bool


class Presence:
    def __init__(self, client: Client, roles: Sequence[str]) -> None:
        self._client = client
        self._js = client.jetstream(timeout=2)
        self._called = asyncio.Event()
        self.own = Present(id=uuid4().hex, version=VERSION, roles=list(roles), aside=False)

    async def answer(self) -> "Presence":
        async def respond(call: Msg) -> None:
            self._called.set()
            with suppress(*OUTAGE):
                await call.respond(self.own.model_dump_json().encode())

        await self._client.subscribe(_ROLL, cb=respond)
        return self

    async def must_stand_aside(self) -> bool:
        """While NATS does not say, things stay as they are."""
        try:
            return await is_restoring(self._js)
        except OUTAGE:
            return self.own.aside

    async def until_restore(self) -> None:
        while not await self._look_again():
            pass

    async def stand_aside(self) -> None:
        """Returns once the restore is done."""
        self.own.aside = True
        while await self._look_again():
            pass
        self.own.aside = False

    async def _look_again(self) -> bool:
        await wait_for(self._called, _LOOK_SECONDS)
        self._called.clear()
        return await self.must_stand_aside()


async def is_restoring(js: JetStreamContext) -> bool:
    try:
        return bool(await js.find_stream_name_by_subject(RESTORING_SUBJECT))
    except errors.NotFoundError:
        return False


async def call_roll(client: Client, seconds: float) -> list[Present]:
    """Those that answer within this time."""
    inbox, present = client.new_inbox(), []

    async def hear(reply: Msg) -> None:
        if reply.data:
            present.append(Present.model_validate_json(reply.data))

    subscription = await client.subscribe(inbox, cb=hear)
    await client.publish(_ROLL, reply=inbox)
    await asyncio.sleep(seconds)
    await subscription.unsubscribe()
    return present
