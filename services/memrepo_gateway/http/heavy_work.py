"""The queues in which the gateway's heavy requests wait for their organization's turn, or are refused with a 429."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from math import ceil

from memrepo_runtime.fairness import FairQueue, current_tenant, work_for

# A smaller body is parsed and masked within a few hundredths of a second.
LARGE_BYTES = 64 << 10
_WAITING_MIB = 96


class HeavyWork:
    def __init__(self) -> None:
        self.transfers = FairQueue("imports and exports", 6, per_org=3, max_waiting=64)
        self.erasures = FairQueue("searches for what to erase", 16, per_org=4, max_waiting=64)
        self._large = FairQueue("large requests", 8, per_org=3, max_waiting=_WAITING_MIB)

    def require_room_for(self, size: int) -> None:
        """Raise `busy` if a body of this size would be refused now, so that it need not be read first."""
        if size > LARGE_BYTES:
            self._large.require_room()

    def turn_for(self, body: bytes) -> AbstractAsyncContextManager[None]:
        """Return the turn in which to handle a request with this body. A small one does not wait.

        The body is read before its turn, so that a slow sender holds no slot.
        """
        return self._bulk_turn(len(body)) if len(body) > LARGE_BYTES else nullcontext()

    @asynccontextmanager
    async def _bulk_turn(self, size: int) -> AsyncIterator[None]:
        work_for(current_tenant().org, is_bulk=True)
        async with self._large.turn(weight=ceil(size / 2**20)):
            yield
