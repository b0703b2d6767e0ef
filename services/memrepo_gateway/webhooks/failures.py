"""The deliveries that have failed, which are both the queue of retries and the record that callers see.

A webhook has one subject for each step of the back-off. All on a step wait equally long, so they are due in the order
in which they are stored, and nothing but the first few need be in memory.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from memrepo_contracts.events import DeliveryError, FailedDeliveries, FailedDelivery, StoredEvent
from memrepo_runtime.storage.stores import Stores
from memrepo_runtime.storage.stream import Stream

# Together 36 hours. The step after the last holds what has been given up.
PAUSES = tuple(2.0**step for step in range(17))

_STREAM = "MEMREPO_WEBHOOK_FAILURES"
_SUBJECT = "memrepo.failures"


class FailedAttempt(BaseModel):
    format: Literal[1] = 1
    happening: StoredEvent
    attempts: int
    step: int
    error: DeliveryError
    status: int | None
    at: float

    @property
    def due(self) -> float | None:
        return self.at + PAUSES[self.step] if self.step < len(PAUSES) else None

    @property
    def shown(self) -> FailedDelivery:
        return FailedDelivery(
            event=self.happening.id,
            type=self.happening.type,
            attempts=self.attempts,
            error=self.error,
            status=self.status,
            tried_at=datetime.fromtimestamp(self.at, UTC),
            next_at=datetime.fromtimestamp(self.due, UTC) if self.due else None,
        )


class Failures:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    @classmethod
    async def open(cls, stores: Stores, seconds: float) -> "Failures":
        """Each is kept for `seconds` beyond the longest pause."""
        return cls(await stores.stream(_STREAM, f"{_SUBJECT}.*.*", seconds=seconds + PAUSES[-1]))

    async def add(self, webhook: str, failure: FailedAttempt) -> None:
        await self._stream.append(_subject(webhook, failure.step), failure.model_dump_json().encode())

    async def newest(self) -> int:
        return (await self._stream.bounds())[1]

    async def steps(self, webhook: str) -> list[int]:
        return [int(subject.rpartition(".")[2]) for subject in await self._stream.subjects(_subject(webhook))]

    async def of(
        self, webhook: str, step: int | str = "*", after: int = 0
    ) -> AsyncGenerator[tuple[int, FailedAttempt], None]:
        while stored := await self._stream.next(after, _subject(webhook, step)):
            after = stored.sequence
            yield after, FailedAttempt.model_validate_json(stored.data)

    async def page(self, webhook: str, limit: int, after: int) -> FailedDeliveries:
        # By event, since one is on its next step a moment before it leaves its last.
        shown: dict[str, FailedDelivery] = {}
        async with aclosing(self.of(webhook, after=after)) as failures:
            async for sequence, failure in failures:
                if len(shown) == limit:
                    return FailedDeliveries(failures=list(shown.values()), next=str(after))
                shown[failure.happening.id], after = failure.shown, sequence
        return FailedDeliveries(failures=list(shown.values()), next=None)

    async def drop(self, webhook: str, step: int, through: int) -> None:
        await self._stream.purge(_subject(webhook, step), below=through + 1)

    async def drop_all(self, webhook: str) -> None:
        await self._stream.purge(_subject(webhook))


def _subject(webhook: str, step: int | str = "*") -> str:
    return f"{_SUBJECT}.{webhook}.{step}"
