"""Which drives have been active: a marker for each, under the moment at which its period ends."""

from memrepo_gateway.dreams.periods import Periods
from memrepo_runtime.service import Clock
from memrepo_runtime.storage.stores import Stores
from memrepo_runtime.storage.stream import Stream

STREAM = "MEMREPO_DUE"
_SUBJECT = "memrepo.due"
_MAX_KNOWN = 100_000


class DreamSchedule:
    def __init__(self, stream: Stream, periods: Periods, clock: Clock) -> None:
        self._stream = stream
        self.periods = periods
        self._clock = clock
        self._marked: dict[str, int] = {}

    @classmethod
    async def open(cls, stores: Stores, periods: Periods, clock: Clock) -> "DreamSchedule":
        return cls(await stores.stream(STREAM, f"{_SUBJECT}.*.*", newest_only=True), periods, clock)

    def is_marked(self, drive: str) -> bool:
        """By this gateway, in this period."""
        return self._marked.get(drive, 0) > self._clock()

    async def mark(self, drive: str) -> None:
        if not self.is_marked(drive):
            end = self.periods.end(drive, self._clock())
            await self._stream.append(_subject(end, drive), b'{"format":1}')
            if len(self._marked) >= _MAX_KNOWN:
                self._marked.clear()
            self._marked[drive] = end

    async def next_at(self, drive: str) -> int | None:
        return min((end for end, _ in await self.markers("*", drive)), default=None)

    async def markers(self, end: int | str = "*", drive: str = "*") -> list[tuple[int, str]]:
        """The earliest first."""
        found = [subject.split(".") for subject in await self._stream.subjects(_subject(end, drive))]
        return sorted((int(parts[-2]), parts[-1]) for parts in found)

    def forget(self, drive: str) -> None:
        """Its marker may have been deleted through another gateway."""
        self._marked.pop(drive, None)

    async def delete(self, drive: str) -> None:
        await self._stream.purge(_subject("*", drive))
        self.forget(drive)

    async def clear(self, end: int, drive: str) -> None:
        await self._stream.purge(_subject(end, drive))


def _subject(end: int | str, drive: str) -> str:
    return f"{_SUBJECT}.{end}.{drive}"
