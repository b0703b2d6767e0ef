"""How an erasure's time grows with the history, and how long the same user's sessions take to start meanwhile."""

import asyncio
import time

from scripts.bench.figures import Figure
from scripts.bench.over_http import Connection, Writer
from scripts.launch import KEY


async def erase_entry(port: int, user: str) -> tuple[float, float]:
    """Erase one of the oldest entries. Return the seconds that it took, and the longest session start meanwhile."""
    writer, other = await Writer.of(port, user), await Connection.to(port)
    entry = (await writer.call("files/notes/0.md"))["entries"][0]["id"]
    started, longest = time.perf_counter(), 0.0
    erasing = asyncio.create_task(writer.connection.call(f"/v1/drives/{writer.drive}/erase", KEY, {"entry": entry}))
    while not erasing.done():
        asked = time.perf_counter()
        await other.open_session(user)
        longest = max(longest, time.perf_counter() - asked)
        await asyncio.wait([erasing], timeout=0.2)
    assert (await erasing)["lines"] == 1
    writer.close()
    other.close()
    return time.perf_counter() - started, longest


async def measure(port: int, short_user: str, long_user: str, commits: int) -> list[Figure]:
    """The second user's drive has `commits` commits, and the first one's a tenth of that."""
    short, _ = await erase_entry(port, short_user)
    long, start = await erase_entry(port, long_user)
    return [
        Figure(f"erasing an entry in {commits:,} commits", "s", long, f"in {commits // 10:,}", short, 15, is_own=True),
        Figure("that user's longest session start meanwhile", "s", start, "the erasure", long, 0.15, is_own=True),
    ]
