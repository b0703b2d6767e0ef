"""What each thing that a user does costs each process, and what it leaves in NATS: the figures to size a cluster by."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from urllib.parse import quote

import nats
from rich.table import Table

from scripts.bench.machine import processor_seconds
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

        async def meters() -> list[float]:
            await asyncio.sleep(_SETTLE_SECONDS)
            stored = (await client.jetstream().account_info()).storage
            return [*(processor_seconds(pid) * 1000 for pid in pids.values()), stored]

        before = await meters()
        for name, step, times in steps:
            for _ in range(times):
                for at in range(0, users, _AT_ONCE):
                    await asyncio.gather(*map(step, writers[at : at + _AT_ONCE]))
            after = await meters()
            *processor, stored = ((new - old) / users / times for old, new in zip(before, after, strict=True))
            table.add_row(name, *(f"{value:.1f}" for value in processor), f"{stored:,.0f}")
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
