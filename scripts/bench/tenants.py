"""Measures how long a quiet organization waits during another's burst of transcripts, imports or dreams."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any
from uuid import uuid4

import uvloop
from rich.table import Table

from scripts.bench import limits
from scripts.bench.figures import number
from scripts.bench.over_http import Connection, Writer
from scripts.bench.workload import facts
from scripts.launch import KEY

TARGET = 0.15
_UPLOADS, _DREAMS = 12, 4
_PER_NOTE, _PER_SAVE = 200, 10_000
_PAUSE_SECONDS, _POLL_SECONDS = 0.25, 0.05
# An agent's tool output is full of names that may introduce a credential, and those are what masking spends time on.
_LINE = "{fact}; token: see the vault, password = os.environ['PASSWORD_{at}']\n"


async def _session(port: int, org: str) -> tuple[Writer, Any]:
    connection, user = await Connection.to(port), uuid4().hex
    opened = await connection.open_session(user, org=org)
    return Writer(connection, user, opened), opened


async def _dream(writer: Writer) -> None:
    route = f"/v1/drives/{writer.drive}/dreams"
    dream = await writer.connection.call(route, KEY, {"review": False})
    while dream["status"] in ("queued", "running"):
        await asyncio.sleep(_POLL_SECONDS)
        dream = await writer.connection.call(f"{route}/{dream['id']}", KEY)
    if dream["status"] == "failed":
        raise RuntimeError(f"A dream failed: {dream['error']}")


async def _say(writer: Writer, opened: Any, text: str) -> None:
    body = {"messages": [{"role": "user", "content": text}]}
    await writer.connection.call(f"/v1/sessions/{opened['session']}/messages", KEY, body)


async def _import(writer: Writer, archive: bytes) -> None:
    await writer.connection.call(f"/v1/drives/{writer.drive}/import", KEY, archive)


_CALLS: dict[str, Callable[[Writer, Any], Awaitable[object]]] = {
    "message": lambda writer, opened: _say(writer, opened, "What does the billing job read?"),
    "history": lambda writer, _: writer.call("history?limit=20"),
    "search": lambda writer, _: writer.call("search?q=billing"),
    "save": lambda writer, _: writer.remember(facts(1, 100 + len(writer.acknowledged))[0], "notes/0.md"),
    "session start": lambda writer, _: writer.connection.open_session(writer.user, org="quiet"),
    "import": lambda writer, _: _import(
        writer, limits.zipped({f"{uuid4().hex}.md": "".join(f"- {one}\n" for one in facts(20))})
    ),
    "dream": lambda writer, _: _dream(writer),
}


async def beside(port: int, burst: Callable[[], Coroutine[Any, Any, float]]) -> tuple[float, list[float]]:
    """Return the seconds that the burst took, and the longest wait for each of `_CALLS` meanwhile.

    Each kind of call has a user of its own, so that one which is held up does not keep the others from being tried.
    """
    users = [await _session(port, "quiet") for _ in _CALLS]
    for (writer, opened), call in zip(users, _CALLS.values(), strict=True):
        await writer.fill(facts(40), 20)
        await call(writer, opened)
    # The burst has a thread and a loop of its own, so that the quiet users do not wait for its client.
    busy = asyncio.create_task(asyncio.to_thread(uvloop.run, burst()))

    async def longest(user: tuple[Writer, Any], call: Callable[[Writer, Any], Awaitable[object]]) -> float:
        waits = []
        while not busy.done():
            started = time.perf_counter()
            await call(*user)
            waits.append(time.perf_counter() - started)
            await asyncio.sleep(_PAUSE_SECONDS)
        user[0].close()
        return max(waits)

    waits = await asyncio.gather(*map(longest, users, _CALLS.values()))
    return await busy, waits


async def _timed(writers: list[Writer], calls: list[Awaitable[None]]) -> float:
    started = time.perf_counter()
    await asyncio.gather(*calls)
    for writer in writers:
        writer.close()
    return time.perf_counter() - started


async def uploads(port: int, size: int) -> tuple[float, list[float]]:
    text = "".join(_LINE.format(fact=fact, at=at) for at, fact in enumerate(facts(size // 100)))[:size]

    async def burst() -> float:
        sessions = [await _session(port, "busy") for _ in range(_UPLOADS)]
        return await _timed([writer for writer, _ in sessions], [_say(*session, text) for session in sessions])

    return await beside(port, burst)


async def imports(port: int, lines: int) -> tuple[float, list[float]]:
    archive = limits.zipped(limits.notes_of(lines, 100))

    async def burst() -> float:
        writers = [(await _session(port, "busy"))[0] for _ in range(_UPLOADS)]
        return await _timed(writers, [_import(writer, archive) for writer in writers])

    return await beside(port, burst)


async def dreams(port: int, entries: int) -> tuple[float, list[float]]:
    users, texts = [], facts(entries)
    for _ in range(_DREAMS):
        writer, opened = await _session(port, "busy")
        notes = ["".join(f"- {text}\n" for text in texts[at : at + _PER_NOTE]) for at in range(0, entries, _PER_NOTE)]
        changes = [{"op": "write", "path": f"notes/{at}.md", "content": note} for at, note in enumerate(notes)]
        for at in range(0, len(changes), step := _PER_SAVE // _PER_NOTE):
            await writer.call("changes", {"changes": changes[at : at + step]})
        users.append((writer.user, opened))
        writer.close()

    async def burst() -> float:
        writers = [Writer(await Connection.to(port), *user) for user in users]
        return await _timed(writers, [_dream(writer) for writer in writers])

    return await beside(port, burst)


async def measure(port: int, size: int) -> Table:
    """Run the bursts. `size` is that of `make scale`, and the bursts are smaller below 10,000."""
    megabytes, entries = (3, 40_000) if size >= 10_000 else (1, 10_000)
    bursts = {
        f"{_UPLOADS} transcripts of {megabytes} MB": await uploads(port, megabytes * 10**6),
        f"{_UPLOADS} imports of {entries:,} entries": await imports(port, entries),
        f"dreams over {_DREAMS} drives of {entries:,} entries": await dreams(port, entries),
    }
    title = "A quiet organization's longest waits during another's burst"
    table = Table("burst", "took", *_CALLS, "longest, as a share", "target", title=title)
    for name, (seconds, waits) in bursts.items():
        share = max(waits) / seconds
        verdict = f"≤ {TARGET:.0%}{'' if share <= TARGET else ', missed'}"
        cells = [f"{number(wait * 1000)} ms" for wait in waits]
        table.add_row(name, f"{number(seconds)} s", *cells, f"{share:.1%}", verdict)
    return table
