"""Causes the faults. Each is undone before the next, since the promises cover the loss of one NATS node of three.

Two names joined by `+` are two faults at once, of which one strikes NATS and one a service.
"""

import asyncio
import random
import shutil
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from nats.aio.client import Client

from memrepo_cli.host import damage_scan
from memrepo_drive.log import STREAMS
from memrepo_drive.partitions.ownership import BUCKET
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import KEYS, DamageReports, RetryingJetStream
from memrepo_runtime.storage.retry import with_retries
from scripts.faults import disks, sandbox
from scripts.faults.callers import Callers
from scripts.faults.hosts import DISK, SERVICES, Cluster, Host, is_oldest_nats
from scripts.launch import COMMAND, environment

FAULTS = (
    *(f"{verb}-{role}" for verb in ("kill", "pause", "cut") for role in (*SERVICES, "nats", "nats-leader")),
    *("wipe-drive", "fill-drive", "fill-nats", "roll"),
    *("flip-nats", "shorten-nats", "lose-nats", "kill-nats-leader+pause-drive", "cut-nats+kill-drive"),
)

# Longer than a lease, and than most elections.
_SECONDS = (7, 12)
_LULL_SECONDS = 3
# The streams whose damage memrepo detects. It strikes one of the newest messages of each, which are the ones in use.
_GUARDED = (*(f"MEMREPO_LOG_{n}" for n in range(STREAMS)), "MEMREPO_SHELF_DRIVES", damage_scan.SWITCHES, KEYS)
_NEWEST, _ELECTIONS = 20, 4


@dataclass
class Nemesis:
    cluster: Cluster
    bus: Client
    callers: Callers
    chance: random.Random
    repaired: int = 0

    async def do(self, fault: str) -> None:
        """Cause the named fault, and undo it after some seconds."""
        if "+" in fault:
            await asyncio.gather(*map(self.do, fault.split("+")))
            return None
        verb, _, role = fault.partition("-")
        if verb == "roll":
            return await self._roll()
        acts = {"kill": self._kill, "pause": self._pause, "cut": self._cut, "fill": self._fill, "wipe": self._wipe}
        harms = {"flip": disks.flip, "shorten": disks.shorten}
        # Drawn in any case, so that the seed's later choices do not depend on who leads.
        host, seconds = (
            self.chance.choice(self.cluster.of(role.removesuffix("-leader"))),
            self.chance.uniform(*_SECONDS),
        )
        if verb in harms:
            return await self._damage(host, seconds, harms[verb])
        if verb == "lose":
            return await self._replace_disk(host, seconds)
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

    async def _damage(self, host: Host, seconds: float, harm: Callable[[disks.Place], None]) -> None:
        """Damage a server's files, have it lead while every drive is loaded again, and then follow the runbook."""
        # After a crash NATS cuts a damaged file short. After a clean stop it does not notice.
        await host.stop(self.chance.choice((signal.SIGTERM, signal.SIGKILL)))
        for stream in _GUARDED:
            back = self.chance.randrange(_NEWEST)
            if places := disks.places(host.disk, stream):
                harm(places[-1 - back % len(places)])
        host.start()
        await self.cluster.until_ready([host])
        # On NATS 2.10 a damaged replica numbers later messages differently, and loses saves if it leads.
        if not is_oldest_nats():
            await asyncio.gather(*(self._make_lead(host, stream) for stream in _GUARDED))
        for instance in self.cluster.of("drive"):
            await instance.stop(signal.SIGTERM)
            instance.start()
            await self.cluster.until_ready([instance])
        await asyncio.sleep(seconds / 2)
        await self._replace_disk(host, 0)
        await self.cluster.until_ready([host])
        await self._repair()

    async def _make_lead(self, host: Host, stream: str) -> None:
        js = RetryingJetStream(self.bus)
        for _ in range(_ELECTIONS):
            with suppress(*OUTAGE):
                if (group := (await js.stream_info(stream)).cluster) and group.leader == host.name:
                    return
                await js.step_down(stream)
            await asyncio.sleep(0.5)

    async def _replace_disk(self, host: Host, seconds: float) -> None:
        await host.stop(signal.SIGKILL)
        shutil.rmtree(host.disk / "jetstream")
        await asyncio.sleep(seconds)
        host.start()

    async def _repair(self) -> None:
        """Run `memrepo repair` on what the services have reported. It must lose nothing."""
        reports = await with_retries(DamageReports(RetryingJetStream(self.bus)).all)
        self.repaired += len(reports)
        if not reports:
            return
        # A repair gives way to saves, and some of these drives never rest.
        self.callers.go_on.clear()
        command = [*COMMAND, "repair", *map(damage_scan.name_of, reports)]
        settings = environment({"MEMREPO_NATS_URL": self.cluster.nats_url, "MEMREPO_NATS_REPLICAS": "3"})
        done = await asyncio.to_thread(subprocess.run, command, env=settings, capture_output=True, text=True)
        self.callers.go_on.set()
        if done.returncode:
            self.callers.complaint = f"The repair failed: {done.stdout}{done.stderr}"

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
    return "cut-" in fault or "fill-" in fault
