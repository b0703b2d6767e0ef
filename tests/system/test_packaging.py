"""Installs the distribution as a user would, away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.launch import environment, serving
from tests.support.platform import Platform, remember

ROOT = Path(__file__).parents[2]


@pytest.mark.packaging
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_runs_the_loop(tmp_path, source):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    wanted = next(tmp_path.glob("dist/*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--quiet", wanted)
    with serving(tmp_path, command=[str(tmp_path / "venv/bin/memrepo")]) as server, Platform(server.url) as platform:
        for number, session in enumerate([platform.open(), platform.open()]):
            session.save(remember(f"Lesson {number}"), base=session.revision)
        later = platform.open()
        assert later.texts() == later.search("lesson") == ["Lesson 0", "Lesson 1"]
        assert (platform.clone(later.drive, tmp_path) / "MEMORY.md").read_text() == later.read()["content"]
        assert platform.http.get("/asyncapi.json").status_code == 200


ALONE = """
import importlib.util, sys
from memrepo_client import Memrepo

assert not any(map(importlib.util.find_spec, ("memrepo_cli", "memrepo_notes", "anthropic", "opentelemetry")))
with Memrepo() as memrepo, memrepo.open_session(sys.argv[1], "ada", origin="user") as session:
    session.remember("Installed alone")
"""


@pytest.mark.packaging
@pytest.mark.parametrize("source", ["folder", "git"])
def test_the_client_installs_alone_with_its_hook(server, platform, tmp_path, source):
    def run(*command, given=None):
        settings = {"MEMREPO_URL": server.url, "MEMREPO_ORG": platform.org, "MEMREPO_USER": "ada"}
        variables = environment(settings | {"PYTHONPATH": "", "XDG_STATE_HOME": str(tmp_path)})
        return subprocess.check_output(command, cwd=tmp_path, env=variables, input=given, text=True)

    folder = "libs/memrepo_client"
    run(sys.executable, "-m", "venv", "venv")
    wanted = ROOT / folder if source == "folder" else f"git+{ROOT.as_uri()}#subdirectory={folder}"
    run("venv/bin/pip", "install", "--quiet", wanted)
    assert "Requires: httpx, pydantic\n" in run("venv/bin/pip", "show", "memrepo-client")
    assert list(tmp_path.glob("venv/lib/*/site-packages/memrepo_client/py.typed"))
    run("venv/bin/python", "-c", ALONE, platform.org)
    (hook,) = json.loads(run("venv/bin/memrepo-hook", "--settings"))["hooks"]["SessionStart"][0]["hooks"]
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "1"})
    assert "- Installed alone" in run("sh", "-c", hook["command"], given=event)
