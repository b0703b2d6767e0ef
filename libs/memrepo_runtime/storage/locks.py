"""Named locks that hold across all instances, for rare work that takes several steps.

A lock is a message that expires unless its holder renews it. A holder that cannot renew in time is cancelled before the
message expires, and gets a `TimeoutError`.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from uuid import uuid4

from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.stores import Stores
from memrepo_runtime.storage.stream import Fenced, Stream
from memrepo_runtime.tasks import raise_if_cancelled

LOCKS = "MEMREPO_LOCKS"

_SUBJECT = "memrepo.locks"
# Longer than an election in NATS.
_EXPIRY_SECONDS, _HELD_SECONDS, _RENEW_SECONDS = 15, 14, 2
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Locks:
    stream: Stream

    @classmethod
    async def open(cls, stores: Stores) -> "Locks":
        return cls(await stores.stream(LOCKS, f"{_SUBJECT}.>", newest_only=True, seconds=_EXPIRY_SECONDS))

    @asynccontextmanager
    async def hold(self, name: str) -> AsyncIterator[None]:
        """Wait for the lock, and hold it for the duration of the block."""
        subject, holder, clock = f"{_SUBJECT}.{name}", uuid4().bytes, asyncio.get_running_loop().time
        sequence = 0
        while not sequence:
            asked = clock()
            try:
                sequence = await self.stream.append(subject, holder, after=0)
            except Fenced:
                raise_if_cancelled()
                await asyncio.sleep(_POLL_SECONDS)
        is_done = asyncio.Event()

        async def keep(deadline: asyncio.Timeout, sequence: int) -> None:
            with suppress(Fenced, *OUTAGE):
                while not is_done.is_set():
                    try:
                        await asyncio.wait_for(is_done.wait(), _RENEW_SECONDS)
                    except TimeoutError:
                        asked, sequence = clock(), await self.stream.append(subject, holder, sequence)
                        if not (is_done.is_set() or deadline.expired()):
                            deadline.reschedule(asked + _HELD_SECONDS)
                await self.stream.purge(subject, below=sequence + 1)

        deadline = asyncio.timeout_at(asked + _HELD_SECONDS)
        keeping = asyncio.create_task(keep(deadline, sequence))
        try:
            async with deadline:
                yield
        finally:
            is_done.set()
            await keeping
