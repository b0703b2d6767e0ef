"""Runs Helm and the other programs."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import yaml

from scripts.deploy_tools import program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "helm" / "memrepo"

# Every part of the chart that needs no operator's resource types.
EVERYTHING = {
    "ingress": {"enabled": True, "host": "memory.example", "className": "any", "tlsSecret": "memory-tls"},
    "nats": {"caSecret": "nats-ca", "certSecret": "nats-client", "credentialsSecret": "nats-login"},
    "tracing": {"endpoint": "http://collector.monitoring:4318"},
    "backup": {"enabled": True},
    "monitoring": {"dashboard": True},
    **{name: {"autoscaling": {"enabled": True}} for name in ("gateway", "policy", "drive", "dreaming")},
}


class Failed(Exception):
    pass


def run(name, *arguments, **more):
    done = subprocess.run([program(name), *map(str, arguments)], capture_output=True, text=True, **more)
    if done.returncode:
        raise Failed((done.stdout + done.stderr)[-4000:])
    return done.stdout


def render(values=None):
    """Return the resources of the release `memrepo` in the namespace `memory`, by kind and name."""
    text = run("helm", "template", "memrepo", CHART, "--namespace=memory", "--values=-", input=json.dumps(values or {}))
    return {(found["kind"], found["metadata"]["name"]): found for found in yaml.safe_load_all(text) if found}


def pod_of(resource):
    spec = resource["spec"].get("jobTemplate", resource)["spec"]
    return spec.get("template", resource)["spec"]


@contextmanager
def server(log, *command, **more):
    with log.open("ab") as output:
        child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, cwd=log.parent, **more)
    try:
        yield child
    finally:
        child.kill()
        child.wait()
