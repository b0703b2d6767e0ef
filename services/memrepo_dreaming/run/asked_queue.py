"""Bounds the dreams that one organization has asked this instance for, and that have not ended yet.

Any instance may run them. The queue deletes a job once it is done, so a job that is still there has not ended.
"""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import islice

from memrepo_contracts.problems import Problem
from memrepo_runtime.fairness import count_refusal, current_tenant
from memrepo_runtime.storage import Stream
from memrepo_runtime.telemetry import trace_headers

# Of an organization at its limit, this many jobs are looked up for each request.
_LOOKED_UP = 8
_MAX_ORGS = 10_000


class AskedQueue:
    def __init__(self, stream: Stream, max_waiting: int) -> None:
        self._stream = stream
        self._max_waiting = max_waiting
        self._sequences: dict[str, deque[int]] = {}  # by organization, the least recently active first
        self._adding = Counter[str]()  # the jobs that are about to be appended

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        """Hold a place for one job of the current organization, to `append` within the block, or raise `busy`."""
        org = current_tenant().org
        sequences = self._sequences[org] = self._sequences.pop(org, deque())
        if len(self._sequences) > _MAX_ORGS:
            del self._sequences[next(iter(self._sequences))]
        if len(sequences) + self._adding[org] >= self._max_waiting:
            await self._drop_ended(sequences)
        if len(sequences) + self._adding[org] >= self._max_waiting:
            count_refusal("dreams")
            raise Problem("busy", "Too many dreams of this organization are waiting. Try again shortly.")
        self._adding[org] += 1
        try:
            yield
        finally:
            self._adding -= Counter([org])

    async def append(self, subject: str, job: bytes) -> None:
        sequence = await self._stream.append(subject, job, headers=trace_headers())
        self._sequences.setdefault(current_tenant().org, deque()).append(sequence)

    async def _drop_ended(self, sequences: deque[int]) -> None:
        """Look up the first few jobs. They go to the back, so that some which keep failing do not hide the others."""
        first = list(islice(sequences, _LOOKED_UP))
        sequences.rotate(-len(first))
        for sequence, stored in zip(first, await asyncio.gather(*map(self._stream.at, first)), strict=True):
            if stored is None and sequence in sequences:
                sequences.remove(sequence)
