"""Reports the sizes, replicas and damage of memrepo's streams as metrics, so that alerts need no exporter for NATS."""

import asyncio
from contextlib import suppress

from nats.js import JetStreamContext, api

from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.damage import REPORT_PREFIX
from memrepo_runtime.storage.heads import HEADS
from memrepo_runtime.storage.stream import Stream
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry import Telemetry

_OURS = ("MEMREPO_", "KV_memrepo-")
_POLL_SECONDS = 15
# Under load a healthy replica is often not `current` for a moment, so that says too little.
_MAX_SILENT_NANOSECONDS = 30 * 10**9
_MAX_LAG = 10_000


async def watch_streams(js: JetStreamContext, telemetry: Telemetry) -> None:
    stored = telemetry.gauge("nats_stored_bytes", "The size of one replica of a stream or bucket.", "stream")
    degraded = telemetry.gauge("nats_degraded_streams", "Streams that lack a leader or a replica that keeps up.")
    damaged = telemetry.gauge("damaged", "Drives and switches that were found damaged, and are not repaired yet.")
    while True:
        with suppress(*OUTAGE):
            ours = [info for info in await js.streams_info() if (info.config.name or "").startswith(_OURS)]
            for info in ours:
                stored.labels(info.config.name).set(info.state.bytes)
            degraded.set(sum(_is_degraded(info) for info in ours))
            damaged.set(len(await Stream(js, HEADS).subjects(f"{REPORT_PREFIX}>")))
        raise_if_cancelled()
        await asyncio.sleep(_POLL_SECONDS)


def _is_degraded(info: api.StreamInfo) -> bool:
    if info.cluster is None:
        return False
    followers = [
        peer
        for peer in info.cluster.replicas or ()
        if not peer.offline and (peer.active or 0) < _MAX_SILENT_NANOSECONDS and (peer.lag or 0) < _MAX_LAG
    ]
    return not info.cluster.leader or 1 + len(followers) < (info.config.num_replicas or 1)
