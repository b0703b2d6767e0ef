"""What an agent waits for, one request at a time: a session's start, a save and a search."""

import asyncio
import time
from pathlib import Path
from statistics import median
from urllib.parse import quote
from uuid import uuid4

from scripts.bench import mem0_peer, plain_git
from scripts.bench.figures import Figure
from scripts.bench.over_http import Connection, Writer
from scripts.bench.workload import facts, questions

_IN_MEMORY_MD = 40
_ROUNDS = 10
_INDEXING_SECONDS = 300


async def measure(port: int, folder: Path, entries: int) -> list[Figure]:
    """All are of one drive, to which the entries are saved one by one."""
    texts, queries = facts(entries), questions(entries // 5)
    writer = await Writer.of_new_user(port)
    paths = ["MEMORY.md" if at < _IN_MEMORY_MD else f"notes/{at // 100}.md" for at in range(entries)]
    saves = [await writer.remember(text, path) for text, path in zip(texts, paths, strict=True)]
    lost = await writer.lost()

    origin = plain_git.from_bundle(folder / "clones", await writer.bundle())
    starts, clones = list[float](), list[float]()
    for _ in range(_ROUNDS):
        starts += [await _start(writer.connection, writer.user) for _ in range(entries // 50)]
        clones += [plain_git.time_clone(origin) for _ in range(max(1, entries // 200))]

    deadline = time.monotonic() + _INDEXING_SECONDS
    while (await _search(writer, "ready"))[1]:
        if time.monotonic() > deadline:
            raise RuntimeError("The drive is still indexing, so a search by meaning cannot be measured.")
        await asyncio.sleep(0.2)
    searches = [(await _search(writer, query))[0] for query in queries]
    writer.close()

    theirs = mem0_peer.measure(folder / "mem0", texts, queries)
    return [
        Figure("session start", "ms", median(starts) * 1000, "git clone", median(clones) * 1000, 5),
        Figure("one save", "ms", median(saves) * 1000, "mem0", theirs.add * 1000, 3, f"{lost}, {theirs.lost}"),
        Figure(f"one search, {entries:,} entries", "ms", median(searches) * 1000, "mem0", theirs.search * 1000, 2),
    ]


async def _start(connection: Connection, user: str) -> float:
    started = time.perf_counter()
    await connection.open_session(user, external_id=uuid4().hex)
    return time.perf_counter() - started


async def _search(writer: Writer, query: str) -> tuple[float, bool]:
    started = time.perf_counter()
    found = await writer.call(f"search?q={quote(query)}&limit=10")
    return time.perf_counter() - started, found["indexing"]
