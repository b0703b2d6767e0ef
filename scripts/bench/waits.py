"""What an agent waits for, one request at a time: a session's start, with a task and without, a save and a search."""

import asyncio
import time
from pathlib import Path
from statistics import median
from urllib.parse import quote
from uuid import uuid4

from scripts.bench import mem0_peer, plain_git
from scripts.bench.figures import Figure
from scripts.bench.mem0_peer import Mem0
from scripts.bench.over_http import Connection, Writer
from scripts.bench.workload import facts, questions

_IN_MEMORY_MD = 40
_TURNS = 10
_INDEXING_SECONDS = 300


async def measure(port: int, folder: Path, entries: int) -> list[Figure]:
    """All are of one drive, to which the entries are saved one by one. memrepo and its peer take turns."""
    writer = await Writer.of_new_user(port)
    with mem0_peer.running(folder / "mem0") as mem0:
        save = await _saves(writer, mem0, facts(entries))
        start = await _starts(writer, folder / "clones", entries)
        search = await _searches(writer, mem0, entries)
    recall = await _starts_with_a_task(writer, entries)
    writer.close()
    return [start, save, search, recall]


async def _saves(writer: Writer, mem0: Mem0, texts: list[str]) -> Figure:
    ours, theirs = list[float](), list[float]()
    for turn in _turns(texts):
        for text in turn:
            at = len(ours)
            ours.append(await writer.remember(text, "MEMORY.md" if at < _IN_MEMORY_MD else f"notes/{at // 100}.md"))
        theirs += mem0.add(turn)
    lost = f"{await writer.lost()}, {mem0.lost(texts)}"
    return Figure("one save", "ms", median(ours) * 1000, "mem0", median(theirs) * 1000, None, lost)


async def _starts(writer: Writer, folder: Path, entries: int) -> Figure:
    origin = plain_git.from_bundle(folder, await writer.bundle())
    ours, theirs = list[float](), list[float]()
    for _ in range(_TURNS):
        ours += [await _start(writer.connection, writer.user) for _ in range(entries // 50)]
        theirs += [plain_git.time_clone(origin) for _ in range(max(1, entries // 200))]
    return Figure("session start", "ms", median(ours) * 1000, "git clone", median(theirs) * 1000, 3)


async def _searches(writer: Writer, mem0: Mem0, entries: int) -> Figure:
    deadline = time.monotonic() + _INDEXING_SECONDS
    while (await _search(writer, "ready"))[1]:
        if time.monotonic() > deadline:
            raise RuntimeError("The drive is still indexing, so a search by meaning cannot be measured.")
        await asyncio.sleep(0.2)
    mem0.search(["ready"])
    ours, theirs = list[float](), list[float]()
    for turn in _turns(questions(entries // 5)):
        ours += [(await _search(writer, query))[0] for query in turn]
        theirs += mem0.search(turn)
    return Figure(f"one search, {entries:,} entries", "ms", median(ours) * 1000, "mem0", median(theirs) * 1000, None)


async def _starts_with_a_task(writer: Writer, entries: int) -> Figure:
    """Time each question as a session's task, and as a plain start and then a search. Each goes first half the time."""
    together, apart = list[float](), list[float]()
    for number, query in enumerate(questions(entries // 5)):
        for has_task in (True, False) if number % 2 else (False, True):
            if has_task:
                together.append(await _start(writer.connection, writer.user, task=query))
            else:
                apart.append(await _start(writer.connection, writer.user) + (await _search(writer, query))[0])
    ours, theirs = median(together) * 1000, median(apart) * 1000
    return Figure("session start with a task", "ms", ours, "a start and a search", theirs, 1.2, is_own=True)


def _turns(texts: list[str]) -> list[list[str]]:
    size = len(texts) // _TURNS
    return [texts[at : at + size] for at in range(0, len(texts), size)]


async def _start(connection: Connection, user: str, **more: str) -> float:
    started = time.perf_counter()
    opened = await connection.open_session(user, external_id=uuid4().hex, **more)
    seconds = time.perf_counter() - started
    if "task" in more and not opened["recalled"]:
        raise RuntimeError("Nothing was recalled for a task that the drive answers, so recall cannot be measured.")
    return seconds


async def _search(writer: Writer, query: str) -> tuple[float, bool]:
    started = time.perf_counter()
    found = await writer.call(f"search?q={quote(query)}&limit=10")
    return time.perf_counter() - started, found["indexing"]
