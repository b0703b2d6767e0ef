"""Runs the services as separate processes around one nats-server, or several."""

import asyncio
import shutil
import signal
import socket
import subprocess
from contextlib import suppress

import httpx
import nats

from memrepo_cli.host import nats_program
from memrepo_runtime.storage import SealingJetStream
from memrepo_runtime.storage.stream import Stream
from scripts.faults.hosts import is_oldest_nats
from scripts.launch import COMMAND, Process, environment, free_port
from tests.support.platform import TRUSTS_NOBODY, eventually

SERVICES = ("session-gateway", "policy", "drive", "dreaming")


def wait_until_joined(monitor, seconds=90):
    def is_healthy():
        with suppress(httpx.ConnectError):
            return httpx.get(f"http://127.0.0.1:{monitor}/healthz", trust_env=False, verify=TRUSTS_NOBODY).is_success

    eventually(is_healthy, seconds)


def form_cluster(stores, start):
    """Start a server for each of these folders. `start` takes its number, and returns its process and monitoring port.

    Now and then a new cluster of NATS 2.10 never elects a leader, even after a restart. It is then made anew.
    """
    for _ in range(3):
        started = []
        with suppress(AssertionError):
            for number in range(len(stores)):
                started.append(start(number))
                # On NATS 2.10, one that comes during the first election may never be counted in. 2.15 waits for all.
                for _, monitor in started if len(started) >= (2 if is_oldest_nats() else len(stores)) else ():
                    wait_until_joined(monitor, 30)
            return
        for (child, _), store in zip(started, stores, strict=False):
            child.kill()
            child.wait()
            shutil.rmtree(store)
    raise AssertionError("NATS elected no leader")


class Node:
    """A nats-server."""

    def __init__(self, folder, config):
        self.folder = folder
        self.port, self.monitor = free_port(), free_port()
        folder.mkdir(exist_ok=True)
        (folder / "nats.conf").write_text(
            f'listen: "127.0.0.1:{self.port}"\nhttp: "127.0.0.1:{self.monitor}"\n'
            f'jetstream {{store_dir: ".", sync_interval: always}}\n{config}\n'
        )
        self.start()

    def start(self):
        self.child = subprocess.Popen([nats_program.require(), "-c", "nats.conf", "-l", "nats.log"], cwd=self.folder)

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listening)

    def join(self):
        wait_until_joined(self.monitor)

    def kill(self):
        self.child.kill()
        self.child.wait()


class Cluster:
    def __init__(self, folder, nodes=1, config=""):
        self.folder = folder
        self.processes = []
        self.settings = {}
        if nodes == 1:
            self.nodes = [Node(folder, config)]
        else:
            folder.mkdir(exist_ok=True)
            self.settings["nats_replicas"] = nodes
            ports = [free_port() for _ in range(nodes)]
            routes = ", ".join(f'"nats://127.0.0.1:{port}"' for port in ports)
            self.nodes, stores = [None] * nodes, [folder / f"n{number}" for number in range(nodes)]

            def start(number):
                peers = f'cluster {{name: test, listen: "127.0.0.1:{ports[number]}", routes: [{routes}]}}'
                node = self.nodes[number] = Node(stores[number], f"server_name: n{number}\n{peers}")
                return node.child, node.monitor

            form_cluster(stores, start)
        self.nats = self.nodes[0].child
        self.url = self.settings["nats_url"] = ",".join(f"nats://127.0.0.1:{node.port}" for node in self.nodes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.child.send_signal(signal.SIGCONT)
            process.child.terminate()
        for process in self.processes:
            process.stop()
        for node in self.nodes:
            node.kill()

    def environment(self, **settings):
        return {f"MEMREPO_{name.upper()}": str(value) for name, value in (self.settings | settings).items()}

    def start(self, service, folder=None, port=None, **settings):
        settings = {"token_secret": "a secret", "lease_seconds": 2, **settings}
        name = f"{service}-{len(self.processes)}"
        process = Process(
            ["run", service, "--data-dir", folder or name],
            self.folder / f"{name}.log",
            self.environment(**settings),
            port,
        )
        process.folder = folder or name
        self.processes.append(process)
        return process

    def start_all(self, **settings):
        started = [self.start(service, **settings) for service in ("session-gateway", "policy", "drive")]
        return [process.wait_until_ready() for process in started]

    def subjects(self, stream):
        return self.inspect(lambda js: Stream(js, stream).subjects(">"))

    def configure(self, stream, **changes):
        async def update(js):
            await js.update_stream((await js.stream_info(stream)).config.evolve(**changes))

        self.inspect(update)

    def inspect(self, look):
        """Call an async function with a JetStream context of its own, and return its result."""
        return self.with_client(lambda client: look(SealingJetStream(client)))

    def with_client(self, use):
        """Call an async function with a NATS connection of its own, and return its result."""

        async def connected():
            client = await nats.connect(self.url.split(","))
            try:
                return await use(client)
            finally:
                await client.close()

        return asyncio.run(connected())


def memrepo(*arguments, settings=None, status=0):
    """Run the command to its end, and return what it printed."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], env=environment(settings or {}), capture_output=True, text=True, timeout=200
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def metric(process, name):
    lines = httpx.get(f"{process.url}/metrics", trust_env=False, verify=TRUSTS_NOBODY).text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith((f"{name} ", f"{name}{{")))
