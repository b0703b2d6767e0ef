"""Turns the facts that `collect.py` gathered into findings, each with a remedy. It does no I/O."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from nats.js import api

from memrepo_cli.host.damage_scan import SWITCH_PREFIX, Scanned, name_of
from memrepo_cli.host.roll_call import ProcessStatus
from memrepo_drive.partitions import Leases
from memrepo_runtime.storage import DamageReport

SERVICES = ("session-gateway", "policy", "drive", "dreaming")

_MAX_NAMED = 5
_MAX_LAG = 1_000
_FULL = 0.9


class Finding(NamedTuple):
    """One line of the doctor's output."""

    verdict: Literal["ok", "warning", "fault", "unknown"]
    check: str
    detail: str


def short_list(names: Sequence[str]) -> str:
    """Join the first few names with commas, and count the rest."""
    more = len(names) - _MAX_NAMED
    return ", ".join(names[:_MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def of_bus(version: tuple[int, ...], max_payload: int, address: str, replicas: int) -> Finding:
    shown = ".".join(map(str, version))
    if version < (2, 10):
        return Finding("fault", "bus", f"NATS is {shown}. Upgrade it to 2.10 or later.")
    if max_payload < 1 << 20:
        return Finding("fault", "bus", f"NATS takes messages of {max_payload:,} bytes. Set max_payload to 1MB or more.")
    if replicas > 1 and version < (2, 11):
        detail = f"NATS is {shown}, on which one server's damaged disk can lose saves. Upgrade it to 2.15."
        return Finding("warning", "bus", detail)
    return Finding("ok", "bus", f"NATS {shown} at {address}.")


def of_monitors(seen: Mapping[str, Any], servers: set[str]) -> Iterator[Finding]:
    """Judge the servers' sync and storage settings.

    `seen` has the JetStream part of each server's /varz, by the server's name. `servers` names those that hold our
    streams.
    """
    unsynced = [name for name, found in seen.items() if not found.get("config", {}).get("sync_always")]
    if unsynced:
        yield Finding(
            "fault",
            "sync_interval",
            f"A power cut loses acknowledged saves on {short_list(unsynced)}. "
            "Set `sync_interval: always` in the jetstream block.",
        )
    if unseen := sorted(servers - seen.keys()):
        yield Finding(
            "unknown",
            "sync_interval",
            f"NATS does not show it to clients. Give the monitoring port of {short_list(unseen)} with --monitor.",
        )
    elif not unsynced:
        yield Finding("ok", "sync_interval", "Every server syncs each write.")
    for name, found in seen.items():
        used, limit = found.get("stats", {}).get("storage", 0), found.get("config", {}).get("max_storage", 0)
        if limit > 0 and used > _FULL * limit:
            yield Finding(
                "fault", "storage", f"{name} has used {used / limit:.0%} of its max_file_store. Give it more."
            )


def of_streams(streams: Mapping[str, api.StreamInfo], leaderless: Sequence[str], wanted: int) -> Iterator[Finding]:
    """Judge the streams' replication. `wanted` is the number of replicas that the settings ask for."""
    if not streams and not leaderless:
        yield Finding("fault", "replicas", "NATS holds no stream of memrepo's. Start the services: they make them.")
        return
    faults = []
    if few := [name for name, info in streams.items() if (info.config.num_replicas or 1) < wanted]:
        faults.append(
            f"{short_list(few)}: fewer than MEMREPO_NATS_REPLICAS ({wanted}). Restart the services with it set."
        )
    if memory := [name for name, info in streams.items() if info.config.storage == api.StorageType.MEMORY]:
        faults.append(
            f"{short_list(memory)}: kept in memory. Back up, and restore into a NATS where memrepo makes them."
        )
    clusters = {name: info.cluster for name, info in streams.items() if info.cluster}
    if leaderless:
        faults.append(f"{short_list(leaderless)}: no leader. Bring back a majority of their servers.")
    peers = [peer for cluster in clusters.values() for peer in cluster.replicas or ()]
    if behind := sorted({peer.name or "" for peer in peers if _is_behind(peer)}):
        faults.append(
            f"{short_list(behind)}: away or behind. Start it or let it catch up, and stop no other server before."
        )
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


def of_losses(streams: Mapping[str, api.StreamInfo]) -> Iterator[Finding]:
    """Report the streams from which NATS has dropped unreadable bytes since it started. A power cut can leave some."""
    if names := [name for name, info in streams.items() if info.state.lost]:
        yield Finding(
            "warning",
            "storage",
            f"NATS has dropped what it could not read of {short_list(names)}. Check its disk, and use --all-drives.",
        )


def of_damage(drives: Scanned, switches: Scanned, reports: Mapping[str, DamageReport]) -> Iterator[Finding]:
    """Name what the scans found damaged, and what the services have reported."""
    damaged = {*drives.damaged, *switches.damaged, *reports}
    of_switches = {subject for subject in damaged if subject.startswith(SWITCH_PREFIX)}
    for check, scan, subjects, how in (
        ("drives", drives, damaged - of_switches, ", each with its whole history"),
        ("switches", switches, of_switches, ""),
    ):
        if subjects:
            names = short_list(sorted(map(name_of, subjects)))
            yield Finding("fault", check, f"{names}: a part is missing or damaged. Run `memrepo repair`.")
        else:
            yield Finding("ok", check, f"{scan.read:,} of {scan.total:,} were read{how}.")
    if servers := sorted({report.server for report in reports.values() if report.server}):
        detail = f"{short_list(servers)}: a replica is damaged, and another is read. Replace that server's data."
        yield Finding("fault", "replicas", detail)


def of_services(processes: Sequence[ProcessStatus]) -> Iterator[Finding]:
    """Check that every service answered the roll call, and that all run the same version."""
    copies = Counter(role for one in processes for role in one.roles)
    if missing := [service for service in SERVICES if not copies[service]]:
        yield Finding("fault", "services", f"No copy of {short_list(missing)} answers. Start it, or read its log.")
    else:
        yield Finding("ok", "services", ", ".join(f"{copies[service]} of {service}" for service in SERVICES) + ".")
    if len(versions := sorted({one.version for one in processes})) > 1:
        yield Finding("warning", "services", f"They run the versions {short_list(versions)}. Finish the upgrade.")


def of_leases(before: Leases, after: Leases) -> Finding:
    """Check that each partition's owner renewed its lease between the two readings."""
    alive = {copy for copy, beat in after.beats.items() if beat != before.beats.get(copy)}
    if idle := sum(owner not in alive for owner in after.owners):
        detail = f"{idle} of {len(after.owners)} partitions have no live owner. Start a drive copy, or read its log."
        return Finding("fault", "leases", detail)
    return Finding("ok", "leases", f"All {len(after.owners)} partitions have a live owner. Drive copies: {len(alive)}.")
