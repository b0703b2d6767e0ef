"""What it costs to use a drive that is not open: a first search, a first save, and an active user's whole day.

The drive service must be running with room for one open drive. A request for another drive then closes the last one and
deletes its packs, so each turn finds its drive cold, in a process that is warm.
"""

import asyncio
import time
from collections.abc import Mapping
from statistics import median
from urllib.parse import quote
from uuid import uuid4

from scripts.bench import costs
from scripts.bench.figures import Figure
from scripts.bench.over_http import Writer
from scripts.bench.workload import facts, questions
from scripts.launch import KEY

ONE_OPEN_DRIVE = {"MEMREPO_MAX_OPEN_DRIVES": "1"}
_TURNS, _WRITERS = 15, 16
_ENTRIES, _IN_A_SAVE = 200, 20
# For each of the day's sessions: whether it searches, and how often it saves.
_SESSIONS = ((True, 2), (True, 1), (False, 1))


async def with_history(port: int, commits: int) -> str:
    """Return a user whose drive has this many commits, each of which added an entry."""
    user, texts = uuid4().hex, enumerate(facts(commits))

    async def write(writer: Writer) -> None:
        for at, text in texts:
            await writer.remember(text, f"notes/{at // 100}.md")
        writer.close()

    await asyncio.gather(*[write(await Writer.of(port, user)) for _ in range(_WRITERS)])
    return user


async def cold_saves(port: int, short: str, long: str, commits: int) -> list[Figure]:
    """Time a session's start and its first save, on drives with `commits` and a tenth as many, which take turns."""
    starts, saves = ({short: list[float](), long: list[float]()} for _ in range(2))
    other = await Writer.of_new_user(port)
    for text in facts(_TURNS, start=commits):
        for user in (short, long):
            started = time.perf_counter()
            writer = Writer(other.connection, user, await other.connection.open_session(user))
            starts[user].append(time.perf_counter() - started)
            saves[user].append(await writer.remember(text, "notes/0.md"))
            # Closing a drive is booked to neither.
            await other.call("files")
    other.close()

    def figure(name: str, times: dict[str, list[float]]) -> Figure:
        ours, theirs = median(times[long]) * 1000, median(times[short]) * 1000
        return Figure(name, "ms", ours, f"at {commits // 10:,}", theirs, 2, is_own=True)

    return [figure(f"a cold start at {commits:,} commits", starts), figure("the first save after it", saves)]


async def days(port: int, pids: Mapping[str, int], users: int) -> tuple[list[Figure], dict[str, float]]:
    """Time first and later searches, and count each process's milliseconds of CPU for a user's day."""
    writers = [await Writer.of_new_user(port) for _ in range(users)]
    for writer in writers:
        changes = [
            {"op": "remember", "text": text, "path": f"notes/{at // 50}.md"} for at, text in enumerate(facts(_ENTRIES))
        ]
        for at in range(0, _ENTRIES, _IN_A_SAVE):
            await writer.call("changes", {"changes": changes[at : at + _IN_A_SAVE]})
        while (await writer.call("search?q=ready"))["indexing"]:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
    first, later = list[float](), list[float]()
    for query in questions(2):
        for writer in writers:
            # The first includes the load.
            first.append(await _search(writer, query))
            later.append(await _search(writer, query))
    await (meter := costs.Meter(pids)).start()
    texts = iter(facts(4 * users, start=_ENTRIES))
    for searches, saves in _SESSIONS:
        for writer in writers:
            session = await writer.connection.open_session(writer.user)
            for query in questions(2) if searches else ():
                await _search(writer, query)
            for _ in range(saves):
                await writer.remember(next(texts), "notes/0.md")
            for _ in range(2):
                await writer.connection.call(f"/v1/sessions/{session['session']}/messages", KEY, costs.TEN_MESSAGES)
    for writer in writers:
        await costs.dream(writer)
        writer.close()
    day = {name: used / users for name, used in (await meter.lap()).items()}
    name = f"a search that loads {_ENTRIES} entries"
    return [Figure(name, "ms", median(first) * 1000, "a later one", median(later) * 1000, 10, is_own=True)], day


async def _search(writer: Writer, query: str) -> float:
    started = time.perf_counter()
    if (await writer.call(f"search?q={quote(query)}"))["indexing"]:
        raise RuntimeError("A search was answered without its vectors, so it cannot be measured.")
    return time.perf_counter() - started
