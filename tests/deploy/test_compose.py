"""docker-compose.yml and the files that it mounts. No container engine is needed, and none is used."""

import json
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from memrepo_cli.host import nats_program
from scripts.launch import environment
from tests.deploy.tools import DEPLOY, ROOT, run

pytestmark = pytest.mark.deploy


@pytest.fixture(scope="module")
def services():
    printed = run("docker-compose", "config", "--format=json", cwd=ROOT, env=environment({"MEMREPO_API_KEY": ""}))
    return json.loads(printed)["services"]


def test_compose_needs_no_variable_and_publishes_only_on_loopback(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    for name in ("gateway", "policy", "drive", "dreaming"):
        given = services[name]["environment"].items()
        settings = {key.removeprefix("MEMREPO_").lower(): value for key, value in given if "MEMREPO_" in key}
        model = getattr(import_module(f"memrepo_{name}.settings"), f"{name.title()}Settings")
        assert settings.keys() <= model.model_fields.keys()
        assert model(**{key: value for key, value in settings.items() if value})


def test_nats_and_prometheus_accept_the_files_that_are_mounted(services, tmp_path):
    mounts = [mount for service in services.values() for mount in service.get("volumes", ()) if mount["type"] == "bind"]
    for mount in mounts:
        target = tmp_path / mount["target"].lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(Path(mount["source"]).read_bytes())
    assert "rules found" in run("promtool", "check", "config", tmp_path / "etc/prometheus/prometheus.yml")
    subprocess.run([nats_program.require(), "-t", "-c", tmp_path / "etc/nats/nats.conf"], check=True)
    assert "sync_interval: always" in (DEPLOY / "compose/nats.conf").read_text()
