"""docker-compose.yml and the files that it mounts. No container engine is needed, and none is used."""

import json
import os
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
import yaml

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
    (tmp_path / "nats-server").symlink_to(nats_program.require())
    given = {"PATH": f"{tmp_path}:{os.defpath}", "NATS_STORE": str(tmp_path)}
    shell, script = services["nats"]["entrypoint"]
    subprocess.run([shell, f"{tmp_path}{script}", "-t", "-c", tmp_path / "etc/nats/nats.conf"], env=given, check=True)
    assert "sync_interval: always" in (DEPLOY / "compose/nats.conf").read_text()


def test_nats_gets_room_for_what_it_holds_and_most_of_the_free_disk(tmp_path):
    (tmp_path / "nats-server").write_text('#!/bin/sh\necho "$NATS_MAX_FILE_STORE"')
    (tmp_path / "nats-server").chmod(0o700)
    fill = "mount -t tmpfs -o size=100m none data && head -c 60m /dev/zero > data/held"
    script = f"{fill} && sh '{DEPLOY}/compose/start-nats.sh'"
    (tmp_path / "data").mkdir()
    given = {"PATH": f"{tmp_path}:{os.defpath}", "NATS_STORE": "data"}
    assert int(run("unshare", "--mount", "sh", "-c", script, cwd=tmp_path, env=given)) == (60 + 36) << 20


def test_compose_and_the_chart_pin_one_nats_that_syncs_its_keys_and_the_chart_leaves_room_on_its_disk(services):
    values = yaml.safe_load((DEPLOY / "nats-values.yaml").read_text())
    tag, store = values["container"]["image"]["tag"], values["config"]["jetstream"]["fileStore"]
    assert services["nats"]["image"] == f"nats:{tag}"
    assert tuple(map(int, tag.removesuffix("-alpine").split("."))) >= (2, 14, 4)
    assert int(store["maxSize"].removesuffix("Gi")) == 0.9 * int(store["pvc"]["size"].removesuffix("Gi"))
