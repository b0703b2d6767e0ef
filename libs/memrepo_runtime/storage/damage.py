"""Tells lasting damage from a passing fault, looks for a whole replica, and records what is damaged.

Only a stream's leader answers reads. So when it lacks something, it is asked to step down, and the next leader is read.
Damage is recorded even if that succeeds, and the record stays until `memrepo repair` has stored the data again.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal, TypeVar

from nats.js import errors
from nats.js.kv import KeyValue
from pydantic import BaseModel
from structlog.typing import FilteringBoundLogger

from memrepo_contracts.problems import Problem
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.heads import HEADS, HEADS_SUBJECT, Head, Heads
from memrepo_runtime.storage.keyring import KEYS, Unsealable
from memrepo_runtime.storage.retry import with_retries
from memrepo_runtime.storage.retrying_jetstream import RetryingJetStream
from memrepo_runtime.storage.stores import Model, Table, Versioned
from memrepo_runtime.storage.stream import Fenced, Missing, Stream

DAMAGE = (Missing, Unsealable)
REPORT_PREFIX = f"{HEADS_SUBJECT}.damaged."

# A snapshot or an erasure may remove a part between two reads, and a new leader may be a moment behind.
_PAUSES_SECONDS = (0.02, 0.2, 0.6)
_OTHER_LEADERS = 3
# Each election delays the stream's other users, so damage that no replica could cure is not searched for again soon.
_SEARCH_AGAIN_SECONDS = 600
_READ_SECONDS = 5

T = TypeVar("T")


class DamageReport(BaseModel):
    format: Literal[1] = 1
    stream: str
    server: str | None = None  # the server whose replica is damaged, if another's is whole


class DataDamaged(Problem):
    def __init__(self, what: str) -> None:
        super().__init__(
            "unavailable",
            f"{what} is damaged in storage, and is not served until it is repaired. "
            "The operator should run `memrepo doctor`.",
        )


class DamageReports:
    """What has been found damaged and not repaired yet, by subject."""

    def __init__(self, js: RetryingJetStream) -> None:
        self._stream = Stream(js, HEADS)

    async def add(self, subject: str, report: DamageReport) -> None:
        await self._stream.append(REPORT_PREFIX + subject, report.model_dump_json().encode())

    async def remove(self, subject: str) -> None:
        await self._stream.purge(REPORT_PREFIX + subject)

    async def all(self) -> dict[str, DamageReport]:
        reports = {}
        with suppress(errors.NotFoundError):
            async for stored in self._stream.after(0, f"{REPORT_PREFIX}>"):
                reports[stored.subject.removeprefix(REPORT_PREFIX)] = DamageReport.model_validate_json(stored.data)
        return reports


class DamageGuard:
    def __init__(self, js: RetryingJetStream, log: FilteringBoundLogger) -> None:
        self._js = js
        self._log = log
        self._reports = DamageReports(js)
        self._search_after: dict[str, float] = {}  # for each subject that was found damaged on every replica
        self._replaced: dict[str, tuple[float, str]] = {}  # when we last replaced each stream's leader, and its name
        self._electing = asyncio.Lock()

    async def read(self, subject: str, what: str, read: Callable[[], Awaitable[T]]) -> T:
        """Return what `read` finds on a whole replica. If there is none, raise `DataDamaged`, which names `what`."""
        pauses = iter(_PAUSES_SECONDS)
        may_search = time.monotonic() > self._search_after.get(subject, 0)
        elections = _OTHER_LEADERS if may_search else 0
        report: DamageReport | None = None
        while True:
            started = time.monotonic()
            try:
                found = await read()
                break
            except DAMAGE as error:
                stream = error.stream_name if isinstance(error, Missing) else KEYS
            if pause := next(pauses, None):
                await asyncio.sleep(pause)
            elif elections and (leader := await self._replace_leader(stream, started)):
                report, elections = report or DamageReport(stream=stream, server=leader), elections - 1
            else:
                await self._report(subject, DamageReport(stream=stream))
                if may_search:
                    self._search_after[subject] = time.monotonic() + _SEARCH_AGAIN_SECONDS
                raise DataDamaged(what)
        if report:
            await self._report(subject, report)
        return found

    async def _replace_leader(self, stream: str, read_at: float) -> str | None:
        """Have the leader that was read at this time step down, and return its name. Without replicas, return None."""
        async with self._electing:
            group = (await self._js.stream_info(stream)).cluster
            if not group or not group.replicas:
                return None
            # Many reads fail together on a damaged leader. A second election could bring it back.
            if stream not in self._replaced or self._replaced[stream][0] < read_at:
                with suppress(*OUTAGE):
                    await self._js.step_down(stream)
                await asyncio.sleep(_PAUSES_SECONDS[-1])
                self._replaced[stream] = time.monotonic(), group.leader or "unknown"
            return self._replaced[stream][1]

    async def _report(self, subject: str, report: DamageReport) -> None:
        self._log.error("stored data is damaged", subject=subject, stream=report.stream, only_on=report.server)
        with suppress(*OUTAGE):
            await self._reports.add(subject, report)


class GuardedTable(Table[Model]):
    """A bucket in which the loss of a value must not be taken for its default. `what` names a value in the error.

    A value for which `needs_head` is false is written without a head, so its loss may go unnoticed.
    """

    def __init__(
        self,
        bucket: KeyValue,
        model: type[Model],
        stream: Stream,
        heads: Heads,
        guard: DamageGuard,
        what: str,
        needs_head: Callable[[Model], bool] = lambda _: True,
    ) -> None:
        super().__init__(bucket, model)
        self._stream = stream
        self._heads = heads
        self._guard = guard
        self._what = what
        self._needs_head = needs_head

    async def read(self, key: str) -> Versioned[Model]:
        subject = self._subject(key)

        def read() -> Awaitable[Versioned[Model]]:
            return with_retries(
                lambda: self._whole(subject), _READ_SECONDS, should_retry=lambda error: not isinstance(error, DAMAGE)
            )

        return await self._guard.read(subject, self._what, read)

    async def swap(self, key: str, value: Model, revision: int) -> bool:
        try:
            sequence = await self._stream.append(self._subject(key), value.model_dump_json().encode(), revision)
        except Fenced:
            return False
        if self._needs_head(value):
            await self._heads.record(self._subject(key), Head(sequence=sequence))
        return True

    async def delete(self, key: str) -> None:
        """Replace the value by an empty one. Its head says that there is a value, so one must stay."""
        if await self.get(key):
            await self.change(key, lambda _: self._model())

    async def _whole(self, subject: str) -> Versioned[Model]:
        if not (stored := await self._heads.newest(self._stream, subject)):
            return Versioned(None, 0)
        return Versioned(self._model.model_validate_json(stored.data) if stored.data else None, stored.sequence)

    def _subject(self, key: str) -> str:
        return f"$KV.{self._stream.name.removeprefix('KV_')}.{key}"
