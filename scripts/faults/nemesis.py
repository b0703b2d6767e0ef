"""Causes the faults. Each is undone before the next, since the promises cover the loss of one NATS node of three."""

import asyncio
import random
import shutil
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from nats.aio.client import Client

from memrepo_drive.partitions.ownership import BUCKET
from memrepo_runtime.storage.retry import with_retries
from scripts.faults import sandbox
from scripts.faults.callers import Callers
from scripts.faults.hosts import DISK, SERVICES, Cluster, Host

FAULTS = (
    *(f"{verb}-{role}" for verb in ("kill", "pause", "cut") for role in (*SERVICES, "nats", "nats-leader")),
    *("wipe-drive", "fill-drive", "fill-nats", "roll"),
)

# Longer than a lease, and than most elections.
_SECONDS = (7, 12)
_LULL_SECONDS = 3


@dataclass
class Nemesis:
    cluster: Cluster
    bus: Client
    callers: Callers
    chance: random.Random

    async def do(self, fault: str) -> None:
        """Cause the named fault, and undo it after some seconds."""
        verb, _, role = fault.partition("-")
        if verb == "roll":
            return await self._roll()
        acts = {"kill": self._kill, "pause": self._pause, "cut": self._cut, "fill": self._fill, "wipe": self._wipe}
        # Drawn in any case, so that the seed's later choices do not depend on who leads.
        host, seconds = (
            self.chance.choice(self.cluster.of(role.removesuffix("-leader"))),
            self.chance.uniform(*_SECONDS),
        )
        return await acts[verb](await self._leader() if role == "nats-leader" else host, seconds)

    async def _leader(self) -> Host:
        """Return the nats-server that leads the leases' bucket, which every drive depends on."""
        while True:
            group = (await with_retries(partial(self.bus.jetstream().stream_info, f"KV_{BUCKET}"))).cluster
            for host in self.cluster.of("nats"):
                if group and host.name == group.leader:
                    return host
            await asyncio.sleep(0.25)

    async def _kill(self, host: Host, seconds: float) -> None:
        await host.stop(signal.SIGKILL)
        await asyncio.sleep(seconds)
        host.start()

    async def _pause(self, host: Host, seconds: float) -> None:
        host.send(signal.SIGSTOP)
        await self._come_back(host, seconds, partial(host.send, signal.SIGCONT))

    async def _cut(self, host: Host, seconds: float) -> None:
        """Cut a host off from the nats-servers.

        A nats-server that is cut off keeps its clients, and may go on thinking that it leads.
        """
        sandbox.cut(host.name, [node.address for node in self.cluster.of("nats") if node is not host])
        await self._come_back(host, seconds, partial(sandbox.heal, host.name))

    async def _come_back(self, host: Host, seconds: float, undo: Callable[[], None]) -> None:
        """Undo a fault after some seconds."""
        await asyncio.sleep(seconds)
        if host.role != "drive":
            return undo()
        # A drive instance comes back while the callers pause, and then every drive is loaded again. Otherwise the new
        # owner's next save would hide whatever the old one appends too late.
        self.callers.go_on.clear()
        await asyncio.sleep(1)
        undo()
        await asyncio.sleep(_LULL_SECONDS)
        for other in self.cluster.of("drive"):
            if other is not host:
                await other.stop(signal.SIGTERM)
                other.start()
        return self.callers.go_on.set()

    async def _wipe(self, host: Host, seconds: float) -> None:
        for _ in range(int(seconds / 2)):
            shutil.rmtree(host.disk / "cache", ignore_errors=True)
            await asyncio.sleep(1)

    async def _fill(self, host: Host, seconds: float) -> None:
        sandbox.fill(host.disk)
        await asyncio.sleep(seconds)
        sandbox.empty(host.disk, DISK)
        if host.role == "nats":
            # A server turns JetStream off when a write fails, until it is started again.
            await host.stop(signal.SIGKILL)
            host.start()

    async def _roll(self) -> None:
        """Restart every instance of every service in turn, as an upgrade does."""
        for host in self.cluster.of(*SERVICES):
            host.is_leaving = True
            await asyncio.sleep(0.2)
            await host.stop(signal.SIGTERM)
            host.start()
            await self.cluster.until_ready([host])
            host.is_leaving = False


def needs_sandbox(fault: str) -> bool:
    return fault.startswith(("cut-", "fill-"))
