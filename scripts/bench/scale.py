"""How one copy of the drive service bears many drives, neighbours, cold drives and its limits. Linux only."""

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
from scripts.bench import costs, erasing, limits, loads, over_http, tenants
from scripts.bench.figures import Figure, table
from scripts.bench.machine import workspace
from scripts.bench.over_http import Connection, Writer
from scripts.bench.services import Services
from scripts.bench.workload import WORKLOADS, facts

_AT_ONCE = 16
_FULL_SIZE = 10_000
_LARGE_BYTES = 19 << 20
# A shorter history is too small for a tip cache, so there is none to wait for.
_REST_SECONDS, _LEAST_TO_REST = 45, 400


async def many_drives(services: Services, drives: int) -> int:
    """Return the most open files of the drive service, while each drive is saved to and every tenth searched."""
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
    return most_files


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


async def large_drive(port: int) -> Figure:
    """Time saves to a drive of 19 MiB, in turns of saves by itself and of saves that each follow a neighbour's."""
    large = await Writer.of_new_user(port)
    for changes in limits.writes_of(limits.notes_of(_LARGE_BYTES // 100, 100)):
        await large.call("changes", {"changes": changes})
    small, alone, beside = await Writer.of_new_user(port), list[float](), list[float]()
    for number, text in enumerate(facts(100)):
        if is_beside := number // 10 % 2:
            await small.remember(text, "notes/0.md")
        (beside if is_beside else alone).append(await large.remember(text, "MEMORY.md"))
    large.close()
    small.close()
    name = "a 19 MiB drive's save after a neighbour's"
    return Figure(name, "ms", median(beside) * 1000, "alone", median(alone) * 1000, 3, is_own=True)


async def memory(services: Services, console: Console, drives: int) -> None:
    await asyncio.to_thread(services.restart_drive)
    steps, most = await asyncio.to_thread(limits.measure, services, min(1, drives / _FULL_SIZE))
    console.print(steps)
    print("In those steps, at most:", ", ".join(f"{service} {peak:.0f} MB" for service, peak in most.items()))
    verdict = "met" if most["drive"] <= limits.DRIVE_TARGET_MEGABYTES else "missed"
    print(f"The drive service's target of {limits.DRIVE_TARGET_MEGABYTES} MB is {verdict}")


async def measure(folder: Path, drives: int, only_memory: bool) -> None:
    nats, console, users = (
        NatsServer(nats_program.require(), folder / "nats"),
        Console(width=150),
        max(8, drives // 200),
    )
    async with nats.running():
        services = Services(folder, nats.url)
        try:
            await asyncio.to_thread(services.wait)
            if only_memory:
                await memory(services, console, drives)
                return
            print("Measuring costs, neighbours, cold drives, many drives and the limits…", file=sys.stderr)
            short, long = [await loads.with_history(services.port, commits) for commits in (drives // 10, drives)]
            rested = time.monotonic() + (_REST_SECONDS if drives >= _LEAST_TO_REST else 0)
            figures = [await large_drive(services.port), await neighbour(services.port, max(1, drives / 1_000))]
            # Both get the snapshot of a drive at rest, so they differ in their history and not in the log after it.
            await asyncio.sleep(rested - time.monotonic())
            await asyncio.to_thread(services.restart_drive, **loads.ONE_OPEN_DRIVE)
            figures += await loads.cold_saves(services.port, short, long, drives)
            nats_pid = {"NATS": int((folder / "nats" / "pid").read_text())}
            searches, day = await loads.days(services.port, services.pids | nats_pid, users)
            figures += searches
            figures += await erasing.measure(services.port, short, long, drives)
            console.print(table("The services as separate processes", figures))
            await asyncio.to_thread(services.restart_drive)
            console.print(await costs.measure(services.port, services.pids | nats_pid, nats.url, users))
            console.print(costs.plan(day))
            files = await many_drives(services, drives)
            most = services.peak_megabytes()["drive"]
            print(f"With {drives:,} drives in use, the drive service had at most {most:.0f} MB and {files} open files")
            console.print(await tenants.measure(services.port, drives))
            await memory(services, console, drives)
        finally:
            services.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scale")
    parser.add_argument("--size", type=int, default=_FULL_SIZE, help="drives, and commits of the longer history")
    parser.add_argument("--memory", action="store_true", help="measure only the memory at the limits")
    arguments = parser.parse_args()
    with workspace() as space:
        uvloop.run(measure(space, arguments.size, arguments.memory))
