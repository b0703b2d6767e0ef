"""The services as separate processes around one nats-server."""

import asyncio
import signal
import socket
import subprocess

import httpx
import nats

from memrepo_cli import nats_program
from memrepo_runtime.sequences import Stream
from scripts.launch import Process, free_port
from tests.service.platform import eventually


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        port = free_port()
        self.url = f"nats://127.0.0.1:{port}"
        (folder / "nats.conf").write_text(
            f'listen: "127.0.0.1:{port}"\njetstream {{store_dir: ".", sync_interval: always}}\n'
        )
        self.nats = subprocess.Popen([nats_program.require(), "-c", "nats.conf", "-l", "nats.log"], cwd=folder)

        def listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(listening)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.child.send_signal(signal.SIGCONT)
            process.child.terminate()
        for process in self.processes:
            process.stop()
        self.nats.terminate()
        self.nats.wait()

    def start(self, service, folder=None, port=None, **settings):
        settings = {"nats_url": self.url, "token_secret": "a secret", "lease_seconds": 2, **settings}
        name = f"{service}-{len(self.processes)}"
        process = Process(
            ["run", service, "--data-dir", folder or name],
            self.folder / f"{name}.log",
            {f"MEMREPO_{name.upper()}": str(value) for name, value in settings.items()},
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

    def inspect(self, look):
        """Runs an async function on JetStream."""

        async def connected():
            client = await nats.connect(self.url)
            try:
                return await look(client.jetstream())
            finally:
                await client.close()

        return asyncio.run(connected())


def metric(process, name):
    lines = httpx.get(f"{process.url}/metrics", trust_env=False).text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith((f"{name} ", f"{name}{{")))
