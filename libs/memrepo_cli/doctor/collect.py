"""Gathers facts about NATS, the services, the drives and the model, and yields findings. It changes no memory."""

import asyncio
import shutil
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
from memrepo_cli.host import damage_scan, nats_server, nats_target, roll_call, streams
from memrepo_drive import backup
from memrepo_drive.partitions import Leases, ownership
from memrepo_runtime.errors import OUTAGE, CannotStart, StoreFull
from memrepo_runtime.storage import HEADS, DamageReports, Heads, RetryingJetStream, Table
from memrepo_runtime.telemetry import configure_logs

_DRIVES, _SWITCHES = 100, 10_000
_LEAST_FREE_BYTES = 1 << 20
_ROLL_SECONDS = 1
_LEASE_SECONDS = 6


async def examine(folder: Path | None, monitors: Sequence[str], all_drives: bool) -> AsyncIterator[Finding]:
    """Run every check, and yield each finding as soon as it is known.

    `folder` is a data folder of `serve`, or None for MEMREPO_NATS_URL. `monitors` are the URLs of NATS's monitoring
    ports.
    """
    configure_logs("critical")  # The findings say what the log would.
    async for finding in _cluster(folder, monitors, all_drives):
        yield finding
    async for finding in model.examine():
        yield finding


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
        yield findings.of_bus((version.major, version.minor, version.patch), client.max_payload, address, replicas)
        names = await streams.names(client)
        states = zip(names, await asyncio.gather(*map(js.stream_info, names), return_exceptions=True), strict=True)
        led = {name: info for name, info in states if isinstance(info, api.StreamInfo) and _has_leader(info)}
        for finding in await _sync_settings(folder, monitors, list(led.values())):
            yield finding
        for finding in findings.of_streams(led, [name for name in names if name not in led], replicas):
            yield finding
        for finding in (*await _room(client, folder, list(led)), *findings.of_losses(led)):
            yield finding
        if await roll_call.is_restoring(js):
            yield Finding("fault", "restore", "It is not finished, so no service runs. Wait, or run it again.")
            return
        for finding in findings.of_services(await roll_call.call_roll(client, _ROLL_SECONDS)):
            yield finding
        if f"KV_{ownership.BUCKET}" in led and len(led) == len(names):
            yield await _leases(js)
            for finding in await _damage(client, all_drives):
                yield finding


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


async def _room(client: Client, folder: Path | None, names: list[str]) -> list[Finding]:
    """Check that NATS takes a write, and that the disk of a data folder is not about to refuse one."""
    if folder and (free := shutil.disk_usage(folder).free) < _LEAST_FREE_BYTES:
        detail = f"The disk of {folder} is full, with {free:,} bytes free. Make room, and restart `memrepo serve`."
        return [Finding("fault", "storage", detail)]
    if HEADS in names:
        try:
            await Heads(RetryingJetStream(client)).probe()
        except StoreFull as error:
            return [Finding("fault", "storage", error.problem.detail)]
    return []


async def _damage(client: Client, is_all: bool) -> list[Finding]:
    """Read all drives and switches, or a sample, and report those that are damaged or that a service found so."""
    reports = await DamageReports(RetryingJetStream(client)).all()
    async with backup.BackupReader.open(client) as reader:
        drives = await damage_scan.drives(reader, None if is_all else _DRIVES)
    switches = await damage_scan.switches(client, None if is_all else _SWITCHES)
    side_records = await damage_scan.side_records(client, None if is_all else _SWITCHES)
    drives = drives._replace(damaged=drives.damaged + side_records.damaged)
    return list(findings.of_damage(drives, switches, reports))
