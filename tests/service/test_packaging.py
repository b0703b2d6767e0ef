"""Installs the distribution as a user would, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from scripts.launch import serving
from tests.service.platform import Platform, remember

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
        assert (platform.clone(later.drive, tmp_path) / "MEMORY.md").read_text() == later.context
        assert platform.http.get("/asyncapi.json").status_code == 200
