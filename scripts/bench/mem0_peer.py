"""mem0's side: its library in a process and an environment of its own, with our model on our runtime.

It is the plain install with its default store, Qdrant on disk. That has no search by words and no entity linking,
which its extras would add to every call, so this is mem0 at its fastest.
"""

import hashlib
import json
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import NamedTuple

import memrepo_drive
from memrepo_cli import nats_program
from scripts.launch import COMMAND, environment

VERSION = "2.2.1"


class Timings(NamedTuple):
    adds: list[float]  # seconds, for each entry
    searches: list[float]  # seconds, for each query, once all entries are there
    lost: int  # added, and not there exactly once when the store is opened again

    @property
    def add(self) -> float:
        return median(self.adds)

    @property
    def search(self) -> float:
        return median(self.searches)


def measure(folder: Path, entries: Sequence[str], queries: Sequence[str], limit: int = 10) -> Timings:
    """Adds the entries one by one to a new store in the folder, then asks each query."""
    python = install()
    model = _run([*COMMAND, "install-model"], env=environment({})).strip()
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder.absolute())}
    settings["PYTHONPATH"] = str(Path(memrepo_drive.__file__).parents[1])
    task = {"model": model, "entries": list(entries), "queries": list(queries), "limit": limit}
    child = Path(__file__).with_name("mem0_peer_child.py")
    printed = _run([str(python), "-P", str(child)], input=json.dumps(task), env=environment(settings))
    return Timings(**json.loads(printed.splitlines()[-1]))


def install() -> Path:
    """The Python of an environment with mem0, which is made if there is none."""
    wanted = [f"mem0ai=={VERSION}", "qdrant-client==1.21.0"]
    wanted += [f"{name}=={version(name)}" for name in ("numpy", "onnxruntime", "tokenizers")]
    mark = hashlib.sha256(repr((wanted, sys.version)).encode()).hexdigest()[:12]
    home = nats_program.cached().with_name(f"mem0-{mark}")
    python = home / "bin" / "python"
    if not (home / "installed").exists():
        print(f"Installing mem0 {VERSION} in {home}…", file=sys.stderr)
        _run([sys.executable, "-m", "venv", "--clear", str(home)])
        _run([str(python), "-m", "pip", "install", "--quiet", *wanted], env=environment({"PYTHONPATH": ""}))
        (home / "installed").touch()
    return python


def _run(command: list[str], input: str = "", env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, input=input, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"mem0 cannot be measured, since `{' '.join(command)}` failed:\n{done.stderr[-3000:]}")
    return done.stdout
