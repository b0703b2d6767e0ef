"""Gathers facts about NATS, the services, the drives and the model, and yields findings. It changes nothing."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import httpx
from nats.aio.client import Client
from nats.js import JetStreamContext, api

from memrepo_cli.doctor import findings, model
from memrepo_cli.doctor.findings import Finding
from memrepo_cli.host import nats_server, nats_target, roll_call, streams
from memrepo_drive import backup
from memrepo_drive.partitions import Leases, ownership
from memrepo_runtime.errors import OUTAGE, CannotStart
from memrepo_runtime.storage import Table

_SAMPLE = 100
_ROLL_SECONDS = 1
_LEASE_SECONDS = 6


async def examine(folder: Path | None, monitors: Sequence[str], all_drives: bool) -> AsyncIterator[Finding]:
    """Run every check, and yield each finding as soon as it is known.

    `folder` is a data folder of `serve`, or None for MEMREPO_NATS_URL. `monitors` are the URLs of NATS's monitoring
    ports.
    """
    async for finding in _cluster(folder, monitors, all_drives):
        yield finding
    yield await model.examine()


async def _cluster(folder: Path | None, monitors: Sequence[str], all_drives: bool) -> AsyncIterator[Finding]:
    async with AsyncExitStack() as stack:
        try:
            client, replicas = await stack.enter_async_context(nats_target.connect(folder, "doctor"))
            js = client.jetstream()
            await js.account_info()
        except CannotStart as error:
            yield Finding("fault", "bus", str(error))
            return
        except OUTAGE:
            yield Finding("fault", "bus", "JetStream does not answer. Turn it on, or bring back a majority of servers.")
            return
        version, url = client.connected_server_version, client.connected_url
        address = url.netloc.rpartition("@")[2] if url else ""
        yield findings.of_bus((version.major, version.minor, version.patch), client.max_payload, address)
        names = await streams.names(client)
        states = zip(names, await asyncio.gather(*map(js.stream_info, names), return_exceptions=True), strict=True)
        led = {name: info for name, info in states if isinstance(info, api.StreamInfo) and _has_leader(info)}
        for finding in await _sync_settings(folder, monitors, list(led.values())):
            yield finding
        for finding in findings.of_streams(led, [name for name in names if name not in led], replicas):
            yield finding
        if await roll_call.is_restoring(js):
            yield Finding("fault", "restore", "It is not finished, so no service runs. Wait, or run it again.")
            return
        for finding in findings.of_services(await roll_call.call_roll(client, _ROLL_SECONDS)):
            yield finding
        if f"KV_{ownership.BUCKET}" in led and len(led) == len(names):
            yield await _leases(js)
            yield await _drives(client, all_drives)


def _has_leader(info: api.StreamInfo) -> bool:
    return info.cluster is None or bool(info.cluster.leader)


async def _sync_settings(folder: Path | None, monitors: Sequence[str], infos: list[api.StreamInfo]) -> list[Finding]:
    """Check that each NATS server syncs every write, from its config file or its monitoring port."""
    if folder:
        is_always = nats_server.config_in(folder / "nats")["jetstream"].get("sync_interval") == "always"
        return list(findings.of_monitors({"serve's server": {"config": {"sync_always": is_always}}}, set()))
    seen: dict[str, Any] = {}
    failed = []
    async with httpx.AsyncClient(trust_env=False) as http:
        for url in monitors:
            try:
                varz = (await http.get(f"{url.rstrip('/')}/varz")).raise_for_status().json()
                seen[varz["server_name"]] = varz["jetstream"]
            except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
                detail = f"{url.rpartition('@')[2]} does not answer as a NATS monitoring port. Correct --monitor."
                failed.append(Finding("unknown", "sync_interval", detail))
    clusters = [info.cluster for info in infos if info.cluster]
    servers = {one.leader for one in clusters} | {peer.name for one in clusters for peer in one.replicas or ()}
    named = set(filter(None, servers)) or (set() if seen else {"the server"})
    return [*failed, *findings.of_monitors(seen, named)]


async def _leases(js: JetStreamContext) -> Finding:
    """Watch the leases until every partition's owner has renewed, or for `_LEASE_SECONDS`."""
    table = Table(await js.key_value(ownership.BUCKET), Leases)
    before, deadline = await table.get(ownership.KEY) or Leases(), time.monotonic() + _LEASE_SECONDS
    while True:
        finding = findings.of_leases(before, await table.get(ownership.KEY) or Leases())
        if finding.verdict == "ok" or time.monotonic() > deadline:
            return finding
        await asyncio.sleep(0.2)


async def _drives(client: Client, is_all: bool) -> Finding:
    """Read all drives, or a random sample, with their whole histories, and report the damaged ones."""
    read, damaged = 0, []
    async with backup.BackupReader.open(client) as reader:
        total = await reader.count()
        chosen = range(total) if is_all or total <= _SAMPLE else set(random.sample(range(total), _SAMPLE))

        async def drives() -> AsyncIterator[str]:
            number = 0
            async for drive in reader.drives():
                if number in chosen:
                    yield drive
                number += 1

        async def check(drive: str) -> None:
            nonlocal read
            try:
                await reader.read(drive)
            except backup.Unreadable:
                damaged.append(drive)
            read += 1

        await backup.for_each_drive(drives(), check)
    if damaged:
        detail = (
            f"{findings.short_list(damaged)}: a part is missing or damaged. Restore a backup into an empty cluster."
        )
        return Finding("fault", "drives", detail)
    return Finding("ok", "drives", f"{read:,} of {total:,} were read, each with its whole history.")
