"""Runs three nats-servers and two instances of each service. In the sandbox each has its own network and disk."""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from nats.aio.client import Client

from memrepo_cli.host import nats_program
from memrepo_contracts.activity import DIGESTS
from memrepo_runtime.bus import connection
from memrepo_runtime.settings import RuntimeSettings
from memrepo_runtime.storage import SealingJetStream
from memrepo_runtime.storage.stores import Stores
from scripts.faults import sandbox
from scripts.launch import COMMAND, environment, free_port

SERVICES = ("session-gateway", "policy", "drive", "dreaming")
PERIOD_SECONDS = 40
DISK = "4g"

_READY_SECONDS, _JOIN_SECONDS = 180, 60
_ROOT = Path(__file__).parents[2]


class Stuck(Exception):
    """The cluster has not recovered."""


def is_oldest_nats() -> bool:
    return nats_program.version(nats_program.require()) == nats_program.OLDEST


@dataclass
class Host:
    """One process of the cluster."""

    name: str
    role: str
    address: str
    disk: Path
    log: Path
    port: int = field(default_factory=free_port)  # its HTTP port, which a nats-server has for monitoring
    command: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    is_leaving: bool = False  # so a load balancer sends it nothing new
    child: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"http://{self.address}:{self.port}"

    def start(self) -> None:
        with self.log.open("ab") as output:
            self.child = subprocess.Popen(
                [*(sandbox.on_host(self.name) if sandbox.is_inside() else ()), *self.command],
                env=environment(self.settings),
                cwd=_ROOT,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                preexec_fn=sandbox.die_with_parent,
            )

    def send(self, number: signal.Signals) -> None:
        if self.child:
            self.child.send_signal(number)

    async def stop(self, number: signal.Signals) -> None:
        self.send(number)
        while self.child and self.child.poll() is None:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        self.child = None


class Cluster:
    def __init__(self, disks: Path, logs: Path, http: httpx.AsyncClient, *, is_fenced: bool, is_long: bool) -> None:
        self.http = http
        self.hosts: list[Host] = []
        for role in ("nats", *SERVICES):
            for copy in range(3 if role == "nats" else 2):
                name = f"{role}-{copy}"
                address = sandbox.add_host(name, len(self.hosts)) if sandbox.is_inside() else "127.0.0.1"
                self.hosts.append(Host(name, role, address, disks / name, logs / f"{name}.log"))
                if sandbox.is_inside():
                    sandbox.mount(disks / name, DISK)
                (disks / name).mkdir(exist_ok=True)
        self.nats_url = self._set_up_nats()
        for host in self.of(*SERVICES):
            command = COMMAND if is_fenced else (sys.executable, "-m", "scripts.faults.unfenced")
            where = ("--host", host.address, "--port", str(host.port), "--data-dir", str(host.disk))
            host.command = [*command, "run", host.role, *where]
            host.settings = {
                "MEMREPO_NATS_URL": self.nats_url,
                "MEMREPO_NATS_REPLICAS": "3",
                "MEMREPO_TOKEN_SECRET": "the harness's secret",
                "MEMREPO_LOG_LEVEL": "warning",
                "MEMREPO_DREAM_INTERVAL_SECONDS": str(PERIOD_SECONDS),
                # So that even a short run has snapshots, and caches to lose.
                "MEMREPO_SNAPSHOT_RECORDS": "128" if is_long else "32",
                "MEMREPO_SEARCH_MODEL": "off",
            }

    def of(self, *roles: str) -> list[Host]:
        return [host for host in self.hosts if host.role in roles]

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Client]:
        """Start every process, yield a NATS connection, and kill them all afterwards."""
        try:
            await self._form_nats()
            async with connection.connected(
                RuntimeSettings.model_validate({"nats_url": self.nats_url}), "faults"
            ) as bus:
                # The services would keep only each drive's newest digest, and they leave a stream as they find it.
                await Stores(SealingJetStream(bus), 3).stream(*DIGESTS)
                for host in self.of(*SERVICES):
                    host.start()
                await self.until_ready(self.hosts)
                yield bus
        finally:
            await asyncio.gather(*(host.stop(signal.SIGKILL) for host in self.hosts))

    async def _form_nats(self) -> None:
        """Now and then a new cluster of NATS 2.10 never elects a leader, even after a restart. It is then made anew."""
        servers = self.of("nats")
        # On NATS 2.10, a server that joins during the first election may never be counted in. 2.15 waits for all.
        first = 2 if is_oldest_nats() else 3
        for _ in range(3):
            with suppress(TimeoutError):
                async with asyncio.timeout(_JOIN_SECONDS):
                    for nodes in (servers[:first], servers[first:]):
                        for host in nodes:
                            host.start()
                            await asyncio.sleep(0.5)
                        await self.until_ready(nodes)
                return
            for host in servers:
                await host.stop(signal.SIGKILL)
                shutil.rmtree(host.disk / "jetstream", ignore_errors=True)
        raise Stuck("NATS has elected no leader.")

    async def until_ready(self, hosts: Iterable[Host]) -> None:
        """Wait until each host passes its health check. A nats-server passes once its replicas have caught up."""
        for host in hosts:
            deadline, restart = time.monotonic() + _READY_SECONDS, time.monotonic() + _JOIN_SECONDS
            while True:
                with suppress(httpx.TransportError):
                    probe = "/healthz" if host.role == "nats" else "/readyz"
                    if (await self.http.get(host.url + probe, timeout=5)).status_code == 200:
                        break
                if host.child and host.child.poll() is not None:
                    raise Stuck(f"{host.name} has ended by itself, with status {host.child.returncode}.")
                if time.monotonic() > deadline:
                    raise Stuck(f"{host.name} is not ready after {_READY_SECONDS} seconds.")
                if host.role == "nats" and time.monotonic() > restart:
                    print(f"{host.name} has not caught up in {_JOIN_SECONDS} seconds, and is restarted.", flush=True)
                    await host.stop(signal.SIGKILL)
                    host.start()
                    restart = deadline
                await asyncio.sleep(0.5)

    def _set_up_nats(self) -> str:
        """Write each nats-server's configuration, and return the cluster's URL."""
        nodes, program = self.of("nats"), nats_program.require()
        clients, routes = ([f"{host.address}:{free_port()}" for host in nodes] for _ in range(2))
        for host, client, route in zip(nodes, clients, routes, strict=True):
            config = {
                "server_name": host.name,
                "listen": client,
                "http": f"{host.address}:{host.port}",
                "jetstream": {"store_dir": str(host.disk), "sync_interval": "always", "max_file_store": 3 << 30},
                "cluster": {"name": "faults", "listen": route, "routes": [f"nats://{other}" for other in routes]},
            }
            file = host.log.with_suffix(".conf")
            file.write_text(json.dumps(config, indent=2))
            host.command = [str(program), "--config", str(file)]
        return ",".join(f"nats://{client}" for client in clients)
