"""How one copy of the drive service bears many drives, a busy neighbour and a long history. Linux only."""

import argparse
import asyncio
import sys
import time
from pathlib import Path
from statistics import median

import uvloop
from rich.console import Console

from memrepo_cli.host import nats_program
from memrepo_cli.host.nats_server import NatsServer
from scripts.bench import costs, over_http
from scripts.bench.figures import Figure, table
from scripts.bench.machine import workspace
from scripts.bench.over_http import Connection, Writer
from scripts.bench.services import Services
from scripts.bench.workload import WORKLOADS, facts

_AT_ONCE = 16
_COLD_LOADS = 11
_REST_SECONDS = 45


async def many_drives(services: Services, drives: int) -> tuple[float, int]:
    """The most memory and open files of the drive service, while each drive is saved to and every tenth searched."""
    users, proc, most_files = iter(range(drives)), Path(f"/proc/{services.pids['drive']}"), 0

    async def use(connection: Connection) -> None:
        nonlocal most_files
        for user in users:
            writer = Writer(connection, f"many-{user}", await connection.open_session(f"many-{user}"))
            await writer.fill(facts(20, start=user), 20)
            if user % 10 == 0:
                await writer.call("search?q=billing")
            most_files = max(most_files, len(list((proc / "fd").iterdir())))
        connection.close()

    await asyncio.gather(*[use(await Connection.to(services.port)) for _ in range(_AT_ONCE)])
    return int((proc / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1_024 / 1e6, most_files


async def neighbour(port: int, seconds: float) -> Figure:
    quiet, texts = await Writer.of_new_user(port), iter(facts(5_000))

    async def saves() -> float:
        times, end = [], time.monotonic() + seconds
        while time.monotonic() < end:
            times.append(await quiet.remember(next(texts), "notes/0.md"))
            await asyncio.sleep(0.02)
        return median(times) * 1000

    alone = await saves()
    # In a thread with a loop of its own, so that the quiet writer does not wait for the busy ones' client.
    busy = asyncio.create_task(asyncio.to_thread(uvloop.run, over_http.measure(port, WORKLOADS[1], seconds + 2)))
    await asyncio.sleep(1)
    beside = await saves()
    await busy
    quiet.close()
    return Figure("a save beside 32 writers on another drive", "ms", beside, "alone", alone, 3, is_own=True)


async def cold_load(services: Services, commits: int) -> list[Figure]:
    users = []
    for count in (commits // 10, commits):
        writer = await Writer.of_new_user(services.port)
        for at, text in enumerate(facts(count)):
            await writer.remember(text, f"notes/{at // 100}.md")
        users.append(writer.user)
        writer.close()
    # Both get the snapshot of a drive at rest, so that they differ in their history and not in the log after it.
    await asyncio.sleep(_REST_SECONDS)
    starts: dict[str, list[float]] = {user: [] for user in users}
    saves: dict[str, list[float]] = {user: [] for user in users}
    for turn, text in enumerate(facts(_COLD_LOADS, start=commits)):
        await asyncio.to_thread(services.restart_drive)
        await asyncio.sleep(3)  # for the model to load
        first = await Writer.of_new_user(services.port)
        writers = []
        for user in users[:: 1 if turn % 2 else -1]:
            started = time.perf_counter()
            writers.append(Writer(first.connection, user, await first.connection.open_session(user)))
            starts[user].append(time.perf_counter() - started)
        for writer in writers:
            saves[writer.user].append(await writer.remember(text, "notes/0.md"))
        first.close()

    def figure(name: str, times: dict[str, list[float]], target: float | None) -> Figure:
        short, long = (median(times[user]) * 1000 for user in users)
        return Figure(name, "ms", long, f"at {commits // 10:,}", short, target, is_own=True)

    return [figure(f"a cold start at {commits:,} commits", starts, 2), figure("the first save after it", saves, None)]


async def measure(folder: Path, drives: int) -> None:
    nats = NatsServer(nats_program.require(), folder / "nats")
    async with nats.running():
        services = Services(folder, nats.url)
        try:
            await asyncio.to_thread(services.wait)
            print("Measuring costs, a busy neighbour, cold starts and many drives…", file=sys.stderr)
            pids = services.pids | {"NATS": int((folder / "nats" / "pid").read_text())}
            Console(width=130).print(await costs.measure(services.port, pids, nats.url, max(8, drives // 200)))
            figures = [await neighbour(services.port, max(1, drives / 1_000)), *await cold_load(services, drives)]
            megabytes, files = await many_drives(services, drives)
        finally:
            services.stop()
    Console(width=130).print(table("The services as separate processes", figures))
    print(f"With {drives:,} drives in use, the drive service had at most {megabytes:.0f} MB and {files} open files")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scale")
    parser.add_argument("--size", type=int, default=10_000, help="drives, and commits of the longer history")
    with workspace() as space:
        uvloop.run(measure(space, parser.parse_args().size))
