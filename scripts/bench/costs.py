"""What each thing that a user does costs each process, and what it leaves in NATS: the figures to size a cluster by."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from urllib.parse import quote

import nats
from rich.table import Table

from scripts.bench.over_http import Writer
from scripts.bench.workload import facts, questions
from scripts.launch import KEY

_AT_ONCE = 8
_ENTRIES = 200
# For the writes that follow a request: counts, note usage and events.
_SETTLE_SECONDS = 4
_TURNS = [
    {"role": role, "content": f"Step {turn} of the task. " + "It is going as planned, and the tests still run. " * 20}
    for turn in range(5)
    for role in ("user", "assistant")
]
TEN_MESSAGES = {"messages": _TURNS}
# The plan for a million users, as `docs/operations.md` states it.
_DAYS, _PEAK, _MOST_BUSY, _SPARE = 200_000, 4, 0.6, 1


class Meter:
    """Counts each process's milliseconds of CPU, without what it uses when it is idle, as for leases and probes."""

    def __init__(self, pids: Mapping[str, int]) -> None:
        self._pids = pids
        self._idle = dict.fromkeys(pids, 0.0)  # for each second

    async def start(self) -> None:
        await asyncio.sleep(_SETTLE_SECONDS)
        self._last, self._since = self._read(), time.monotonic()
        self._idle = {name: used / _SETTLE_SECONDS for name, used in (await self.lap()).items()}

    async def lap(self) -> dict[str, float]:
        """Return what was used since the last lap."""
        await asyncio.sleep(_SETTLE_SECONDS)
        before, seconds = self._last, time.monotonic() - self._since
        self._last, self._since = self._read(), time.monotonic()
        return {name: max(0, now - before[name] - self._idle[name] * seconds) for name, now in self._last.items()}

    def _read(self) -> dict[str, float]:
        # Linux's id for a process's CPU clock, which is finer than the ticks in /proc.
        return {name: time.clock_gettime(~pid << 3 | 2) * 1000 for name, pid in self._pids.items()}


def plan(day: Mapping[str, float]) -> Table:
    """Return the instances that a million users need, from each process's milliseconds of CPU for a user's day."""
    # Dreams are spread over the day.
    cores = {name: used / 1000 * _DAYS / 86_400 * (1 if name == "dreaming" else _PEAK) for name, used in day.items()}
    table = Table("", *day, title=f"{_DAYS:,} active users a day")
    table.add_row("milliseconds of CPU for a day", *(f"{used:.0f}" for used in day.values()))
    table.add_row("cores at the peak", *(f"{used:.2f}" for used in cores.values()))
    counts = ("" if name == "NATS" else str(math.ceil(used / _MOST_BUSY) + _SPARE) for name, used in cores.items())
    table.add_row("instances", *counts)
    return table


async def measure(port: int, pids: Mapping[str, int], nats_url: str, users: int) -> Table:
    writers = [await Writer.of_new_user(port) for _ in range(users)]
    for writer in writers:
        await writer.fill(facts(_ENTRIES), 50)
    texts, sessions = iter(facts(5 * users, start=_ENTRIES)), dict[Writer, str]()

    async def start(writer: Writer) -> None:
        sessions[writer] = (await writer.connection.open_session(writer.user))["session"]

    async def save(writer: Writer) -> None:
        await writer.remember(next(texts), "notes/0.md")

    async def search(writer: Writer) -> None:
        # Indexing that went on in the background would be booked to the next step.
        while (await writer.call(f"search?q={quote(questions(1)[0])}"))["indexing"]:  # noqa: ASYNC110
            await asyncio.sleep(1)

    async def tell(writer: Writer) -> None:
        await writer.connection.call(f"/v1/sessions/{sessions[writer]}/messages", KEY, TEN_MESSAGES)

    steps: list[tuple[str, Callable[[Writer], Awaitable[None]], int]] = [
        ("a session's start", start, 5),
        ("a save", save, 5),
        ("the first search ever", search, 1),
        ("a later search", search, 5),
        ("ten messages of 1 KB", tell, 2),
        ("a dream", dream, 1),
    ]
    table = Table("", *pids, "bytes stored", title=f"Milliseconds of CPU, with drives of {_ENTRIES} entries")
    async with await nats.connect(nats_url) as client:
        await (meter := Meter(pids)).start()
        before = (await client.jetstream().account_info()).storage
        for name, step, times in steps:
            for _ in range(times):
                for at in range(0, users, _AT_ONCE):
                    await asyncio.gather(*map(step, writers[at : at + _AT_ONCE]))
            used, after = await meter.lap(), (await client.jetstream().account_info()).storage
            cells = (f"{value / users / times:.1f}" for value in used.values())
            table.add_row(name, *cells, f"{(after - before) / users / times:,.0f}")
            before = after
    for writer in writers:
        writer.close()
    return table


async def dream(writer: Writer) -> None:
    """Have the writer's drive dream, and wait until it has."""
    route = f"/v1/drives/{writer.drive}/dreams"
    found = await writer.connection.call(route, KEY, {})
    while found["status"] in ("queued", "running"):
        await asyncio.sleep(0.25)
        found = await writer.connection.call(f"{route}/{found['id']}", KEY)
    if found["status"] == "failed":
        raise RuntimeError(f"A dream failed: {found['error']}")
