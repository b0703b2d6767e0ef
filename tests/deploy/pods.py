"""Stands in for a kubelet: runs the chart's pods as local processes, and NATS as its Helm values configure it."""

import json
import re
import subprocess
from contextlib import ExitStack, contextmanager
from uuid import uuid4

import httpx
import yaml

from memrepo_cli.host import nats_program
from scripts.launch import COMMAND, KEY, Process, environment, free_port
from tests.deploy.tools import DEPLOY, pod_of, server
from tests.support.cluster import form_cluster
from tests.support.platform import eventually

SECRETS = {
    "memrepo": {"API_KEY": KEY, "TOKEN_SECRET": "a secret", "NATS_PASSWORD": f"n{uuid4().hex}"},
    "memrepo-nats-encryption": {"JETSTREAM_KEY": f"k{uuid4().hex}"},
}


def expanded(text, variables):
    return re.sub(r"\$\$|\$\((\w+)\)", lambda found: variables.get(found[1], found[0]) if found[1] else "$", text)


def resolved(env, pod_name=None):
    variables = {}
    for variable in env:
        source = variable.get("valueFrom", {})
        if secret := source.get("secretKeyRef"):
            if secret["key"] in SECRETS[secret["name"]] or not secret.get("optional"):
                variables[variable["name"]] = SECRETS[secret["name"]][secret["key"]]
        else:
            variables[variable["name"]] = pod_name if source else expanded(variable["value"], variables)
    return variables


class Pod:
    """One of the chart's pods as a local process. It listens on loopback, and its volumes are folders."""

    def __init__(self, resource, folder):
        self.spec = pod_of(resource)
        (self.container,) = self.spec["containers"]
        name = f"{resource['metadata']['name']}-{uuid4().hex[:5]}"
        self.log = folder / f"{name}.log"
        self.variables = resolved(self.container["env"], name)
        self.arguments = [expanded(argument, self.variables) for argument in self.container["args"]]
        for mount in self.container["volumeMounts"]:
            volume = folder / (name if mount["name"] == "tmp" else mount["name"])
            volume.mkdir(exist_ok=True)
            at = rf"(^|=){mount['mountPath']}(?=/|$)"
            self.arguments = [re.sub(at, rf"\g<1>{volume}", argument) for argument in self.arguments]
        self.variables = {"MEMREPO_API_KEY": "", "TMPDIR": str(folder / name), **self.variables}

    def start(self):
        assert f"--port={self.container['ports'][0]['containerPort']}" in self.arguments
        # Of two options with one name, the later counts.
        self.process = Process([*self.arguments, "--host=127.0.0.1"], self.log, self.variables)
        return self

    def wait_until_ready(self):
        self.process.wait_until_ready(180)
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            url = self.process.url + self.container[probe]["httpGet"]["path"]
            eventually(lambda url=url: httpx.get(url, trust_env=False).is_success)
        return self

    def delete(self):
        """Stop the pod and return its exit status. Fail if Kubernetes would have had to kill it."""
        hook = self.container.get("lifecycle", {}).get("preStop")
        if hook:
            subprocess.run(hook["exec"]["command"], check=True)
        self.process.child.terminate()
        return self.process.child.wait(self.spec["terminationGracePeriodSeconds"])

    def run(self):
        command = [*COMMAND, *self.arguments]
        return subprocess.run(command, env=environment(self.variables), capture_output=True, text=True)


@contextmanager
def nats_cluster(folder):
    """Run a NATS cluster, and yield the `nats` values for our chart and the servers' processes.

    Like NATS's own chart, this writes `merge` as JSON and unquotes values in << >>.
    """
    files = [
        yaml.safe_load((DEPLOY / name).read_text()) for name in ("nats-values.yaml", "nats-encryption-values.yaml")
    ]
    jetstream, env = {}, []
    for values in files:
        jetstream |= values["config"]["jetstream"]["merge"]
        for name, value in values["container"]["env"].items():
            env.append({"name": name, **(value if isinstance(value, dict) else {"value": value})})
    ports = [(free_port(), free_port(), free_port()) for _ in range(files[0]["config"]["cluster"]["replicas"])]
    routes = [f"nats://127.0.0.1:{route}" for _, route, _ in ports]
    with ExitStack() as stack:
        children = [None] * len(ports)

        def start(number):
            name, (client, route, monitor) = f"nats-{number}", ports[number]
            config = files[0]["config"]["merge"] | {
                "server_name": name,
                "listen": f"127.0.0.1:{client}",
                "http": f"127.0.0.1:{monitor}",
                "cluster": {"name": "memrepo-nats", "listen": f"127.0.0.1:{route}", "routes": routes},
                "jetstream": {"store_dir": name, **jetstream},
            }
            (folder / f"{name}.conf").write_text(re.sub(r'"<< (.*?) >>"', r"\1", json.dumps(config, indent=2)))
            command = (nats_program.require(), "--config", f"{name}.conf")
            children[number] = stack.enter_context(server(folder / f"{name}.log", *command, env=resolved(env)))
            return children[number], monitor

        form_cluster([folder / f"nats-{number}" for number in range(len(ports))], start)
        url = ",".join(f"nats://127.0.0.1:{client}" for client, _, _ in ports)
        yield {"url": url, "monitors": [f"http://127.0.0.1:{monitor}" for _, _, monitor in ports]}, children
