"""The limit: fenced appends of 1 KB to a synced JetStream, with nothing else done."""

import asyncio
import time
from pathlib import Path

import nats

from memrepo_cli.host import nats_program
from memrepo_cli.host.nats_server import NatsServer
from memrepo_drive.log.log import STREAMS
from memrepo_runtime.storage import SealingJetStream
from memrepo_runtime.storage.stores import Stores
from scripts.bench.workload import Result


async def measure(folder: Path, drives: int, seconds: float) -> Result:
    server = NatsServer(nats_program.require(), folder)
    async with server.running(), await nats.connect(server.url) as client:
        stores = Stores(SealingJetStream(client, timeout=10), replicas=1)
        streams = [await stores.stream(f"LOG_{n}", f"log.{n}.*") for n in range(STREAMS)]
        started = time.perf_counter()

        async def write(drive: int) -> int:
            sequence = appends = 0
            while time.perf_counter() - started < seconds:
                subject = f"log.{drive % STREAMS}.{drive}"
                sequence = await streams[drive % STREAMS].append(subject, bytes(1_024), after=sequence)
                appends += 1
            return appends

        acknowledged = sum(await asyncio.gather(*map(write, range(drives))))
        elapsed = time.perf_counter() - started
        stored = sum([(await stores.js.stream_info(stream.name)).state.messages for stream in streams])
    return Result(acknowledged, elapsed, abs(acknowledged - stored))
