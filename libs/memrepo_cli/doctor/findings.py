"""Judges what was seen. No I/O."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from nats.js import api

from memrepo_cli.host.roll_call import Present
from memrepo_drive.partitions.leases import Leases

SERVICES = ("session-gateway", "policy", "drive", "dreaming")

_MAX_NAMED = 5
_MAX_LAG = 1_000
_FULL = 0.9


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "fault", "unknown"]
    check: str
    detail: str


def some(names: Sequence[str]) -> str:
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def of_bus(version: tuple[int, ...], max_payload: int, address: str) -> Finding:
    shown = ".".join(map(str, version))
    if version < (2, 10):
        return Finding("fault", "bus", f"NATS is {shown}. Upgrade it to 2.10 or later.")
    if max_payload < 1 << 20:
        return Finding("fault", "bus", f"NATS takes messages of {max_payload:,} bytes. Set max_payload to 1MB or more.")
    return Finding("ok", "bus", f"NATS {shown} at {address}.")


def of_monitors(seen: Mapping[str, Any], servers: set[str]) -> Iterator[Finding]:
    """`seen` has the JetStream part of each server's /varz, by its name. `servers` are those that hold our streams."""
    lax = [name for name, found in seen.items() if not found.get("config", {}).get("sync_always")]
    if lax:
        yield Finding(
            "fault",
            "sync_interval",
            f"A power cut loses acknowledged saves on {some(lax)}. Set `sync_interval: always` in the jetstream block.",
        )
    if unseen := sorted(servers - seen.keys()):
        yield Finding(
            "unknown",
            "sync_interval",
            f"NATS does not show it to clients. Give the monitoring port of {some(unseen)} with --monitor.",
        )
    elif not lax:
        yield Finding("ok", "sync_interval", "Every server syncs each write.")
    for name, found in seen.items():
        used, room = found.get("stats", {}).get("storage", 0), found.get("config", {}).get("max_storage", 0)
        if room > 0 and used > _FULL * room:
            yield Finding("fault", "storage", f"{name} has used {used / room:.0%} of its max_file_store. Give it more.")


def of_streams(streams: Mapping[str, api.StreamInfo], leaderless: Sequence[str], wanted: int) -> Iterator[Finding]:
    if not streams and not leaderless:
        yield Finding("fault", "replicas", "NATS holds no stream of memrepo's. Start the services: they make them.")
        return
    faults = []
    if few := [name for name, info in streams.items() if (info.config.num_replicas or 1) < wanted]:
        faults.append(f"{some(few)}: fewer than MEMREPO_NATS_REPLICAS ({wanted}). Restart the services with it set.")
    if memory := [name for name, info in streams.items() if info.config.storage == api.StorageType.MEMORY]:
        faults.append(f"{some(memory)}: kept in memory. Back up, and restore into a NATS where memrepo makes them.")
    clusters = {name: info.cluster for name, info in streams.items() if info.cluster}
    if leaderless:
        faults.append(f"{some(leaderless)}: no leader. Bring back a majority of their servers.")
    peers = [peer for cluster in clusters.values() for peer in cluster.replicas or ()]
    if behind := sorted({peer.name or "" for peer in peers if _is_behind(peer)}):
        faults.append(f"{some(behind)}: away or behind. Start it or let it catch up, and stop no other server before.")
    yield from (Finding("fault", "replicas", fault) for fault in faults)
    least = min((info.config.num_replicas or 1 for info in streams.values()), default=0)
    if not faults and least < 3 and any(cluster.name for cluster in clusters.values()):
        detail = f"Streams have {least}, so they need every server that holds one. Set MEMREPO_NATS_REPLICAS to 3."
        yield Finding("warning", "replicas", detail)
    elif not faults:
        yield Finding("ok", "replicas", f"{len(streams)} streams, all up to date. Fewest copies of one: {least}.")


def _is_behind(peer: api.PeerInfo) -> bool:
    # Under load a healthy replica is often not current, by a few messages.
    return bool(peer.offline or (peer.lag or 0) > _MAX_LAG or (not peer.current and not 0 < (peer.active or 0) < 5e9))


def of_services(present: Sequence[Present]) -> Iterator[Finding]:
    copies = Counter(role for one in present for role in one.roles)
    if missing := [service for service in SERVICES if not copies[service]]:
        yield Finding("fault", "services", f"No copy of {some(missing)} answers. Start it, or read its log.")
    else:
        yield Finding("ok", "services", ", ".join(f"{copies[service]} of {service}" for service in SERVICES) + ".")
    if len(versions := sorted({one.version for one in present})) > 1:
        yield Finding("warning", "services", f"They run the versions {some(versions)}. Finish the upgrade.")


def of_leases(before: Leases, after: Leases) -> Finding:
    """Two readings, a lease apart or until every copy has renewed."""
    alive = {copy for copy, beat in after.beats.items() if beat != before.beats.get(copy)}
    if idle := sum(owner not in alive for owner in after.owners):
        detail = f"{idle} of {len(after.owners)} partitions have no live owner. Start a drive copy, or read its log."
        return Finding("fault", "leases", detail)
    return Finding("ok", "leases", f"All {len(after.owners)} partitions have a live owner. Drive copies: {len(alive)}.")
