"""The roll call that every process answers, and the pause of all services during a restore.

While the stream `RESTORING` exists, no service runs. So nobody reads or writes a half-restored cluster, even if the
restore is cut off. A process joins the roll call before it checks for that stream, and a restore creates the stream
before it calls the roll, so neither can miss the other.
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
from memrepo_runtime.telemetry import VERSION

RESTORING, RESTORING_SUBJECT = "MEMREPO_RESTORING", "memrepo.restoring"

_ROLL = "memrepo.processes"
_POLL_SECONDS = 5


class ProcessStatus(BaseModel):
    """A process's answer to the roll call."""

    format: Literal[1] = 1
    id: str
    version: str
    roles: list[str]  # its services, or its command
    aside: bool  # True while paused for a restore; older versions send this name


class RollCallResponder:
    """Answers the roll call for this process, and tells it when to pause and when to resume."""

    def __init__(self, client: Client, roles: Sequence[str]) -> None:
        self._client = client
        self._js = client.jetstream(timeout=2)
        self._called = asyncio.Event()
        self.own = ProcessStatus(id=uuid4().hex, version=VERSION, roles=list(roles), aside=False)

    async def answer(self) -> "RollCallResponder":
        async def respond(call: Msg) -> None:
            self._called.set()
            with suppress(*OUTAGE):
                await call.respond(self.own.model_dump_json().encode())

        await self._client.subscribe(_ROLL, cb=respond)
        return self

    async def must_pause(self) -> bool:
        """Return True if a restore is under way. If NATS does not answer, keep the current state."""
        try:
            return await is_restoring(self._js)
        except OUTAGE:
            return self.own.aside

    async def until_restore(self) -> None:
        """Return when a restore has begun."""
        while not await self._poll():
            pass

    async def stay_paused(self) -> None:
        """Report this process as paused, and return when the restore has finished."""
        self.own.aside = True
        while await self._poll():
            pass
        self.own.aside = False

    async def _poll(self) -> bool:
        """Wait for a roll call or for the poll interval, and then return `must_pause`."""
        await wait_for(self._called, _POLL_SECONDS)
        self._called.clear()
        return await self.must_pause()


async def is_restoring(js: JetStreamContext) -> bool:
    try:
        return bool(await js.find_stream_name_by_subject(RESTORING_SUBJECT))
    except errors.NotFoundError:
        return False


async def call_roll(client: Client, seconds: float) -> list[ProcessStatus]:
    """Return the status of every process that answers within `seconds`."""
    inbox, statuses = client.new_inbox(), []

    async def on_reply(reply: Msg) -> None:
        if reply.data:
            statuses.append(ProcessStatus.model_validate_json(reply.data))

    subscription = await client.subscribe(inbox, cb=on_reply)
    await client.publish(_ROLL, reply=inbox)
    await asyncio.sleep(seconds)
    await subscription.unsubscribe()
    return statuses
