"""Stores failed deliveries. They are both the queue of retries and the list that the API shows.

A webhook has one subject for each step of the back-off. All failures on a step wait equally long, so they come due in
the order in which they were stored, and only the first few need to be in memory.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from memrepo_contracts.events import DeliveryError, FailedDeliveries, FailedDelivery, StoredEvent
from memrepo_runtime.storage import Stores, Stream

# The delay of each back-off step, 36 hours in all. One further step holds the deliveries that were given up.
PAUSES = tuple(2.0**step for step in range(17))

_STREAM = "MEMREPO_WEBHOOK_FAILURES"
_SUBJECT = "memrepo.failures"


class FailedAttempt(BaseModel):
    """An event that could not be delivered, with the outcome of its last attempt."""

    format: Literal[1] = 1
    happening: StoredEvent  # the event; stored failures use this field name
    attempts: int
    step: int
    error: DeliveryError
    status: int | None
    at: float
    wait: float = 0  # as in `SendFailure`

    @property
    def due(self) -> float | None:
        """Return the Unix time of the next attempt, or None if the delivery has been given up."""
        return self.at + max(PAUSES[self.step], self.wait) if self.step < len(PAUSES) else None

    @property
    def public(self) -> FailedDelivery:
        return FailedDelivery(
            event=self.happening.id,
            type=self.happening.type,
            attempts=self.attempts,
            error=self.error,
            status=self.status,
            tried_at=datetime.fromtimestamp(self.at, UTC),
            next_at=datetime.fromtimestamp(self.due, UTC) if self.due else None,
        )


class FailureStore:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    @classmethod
    async def open(cls, stores: Stores, seconds: float) -> "FailureStore":
        """Open the stream. A failure is kept for `seconds` plus the longest delay."""
        return cls(await stores.stream(_STREAM, f"{_SUBJECT}.*.*", seconds=seconds + PAUSES[-1]))

    async def add(self, webhook: str, failure: FailedAttempt) -> None:
        await self._stream.append(_subject(webhook, failure.step), failure.model_dump_json().encode())

    async def newest(self) -> int:
        """Return the sequence of the latest failure of any webhook."""
        return (await self._stream.bounds())[1]

    async def steps(self, webhook: str) -> list[int]:
        """Return the back-off steps on which the webhook has failures."""
        return [int(subject.rpartition(".")[2]) for subject in await self._stream.subjects(_subject(webhook))]

    async def of(
        self, webhook: str, step: int | str = "*", after: int = 0
    ) -> AsyncGenerator[tuple[int, FailedAttempt], None]:
        """Yield the webhook's failures after a sequence, each with its own sequence, oldest first."""
        while stored := await self._stream.next(after, _subject(webhook, step)):
            after = stored.sequence
            yield after, FailedAttempt.model_validate_json(stored.data)

    async def page(self, webhook: str, limit: int, after: int) -> FailedDeliveries:
        # Key them by event, since a failure is briefly on two steps as it moves from one to the next.
        by_event: dict[str, FailedDelivery] = {}
        async with aclosing(self.of(webhook, after=after)) as failures:
            async for sequence, failure in failures:
                if len(by_event) == limit:
                    return FailedDeliveries(failures=list(by_event.values()), next=str(after))
                by_event[failure.happening.id], after = failure.public, sequence
        return FailedDeliveries(failures=list(by_event.values()), next=None)

    async def drop(self, webhook: str, step: int, through: int) -> None:
        await self._stream.purge(_subject(webhook, step), below=through + 1)

    async def drop_all(self, webhook: str) -> None:
        await self._stream.purge(_subject(webhook))


def _subject(webhook: str, step: int | str = "*") -> str:
    return f"{_SUBJECT}.{webhook}.{step}"
