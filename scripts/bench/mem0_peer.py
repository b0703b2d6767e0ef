"""mem0's side: its library in a process and an environment of its own, with our model on our runtime.

It is the plain install with its default store, Qdrant on disk. That has no search by words and no entity linking,
which its extras would add to every call, so this is mem0 at its fastest.
"""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import memrepo_drive
from memrepo_cli.host import nats_program
from scripts.launch import COMMAND, environment

VERSION = "2.2.1"


class Mem0:
    """It takes turns with memrepo, so that both meet the same machine."""

    def __init__(self, child: subprocess.Popen[str], log: Path) -> None:
        self._child = child
        self._log = log

    def add(self, entries: Sequence[str]) -> list[float]:
        """One by one. Returns the seconds that each took."""
        return list(self._ask("add", entries))

    def search(self, queries: Sequence[str]) -> list[float]:
        return list(self._ask("search", queries))

    def lost(self, entries: Sequence[str]) -> int:
        """How many are not there exactly once when the store is opened again."""
        return int(self._ask("lost", entries))

    def _ask(self, verb: str, texts: Sequence[str]) -> Any:
        assert self._child.stdout is not None
        with suppress(BrokenPipeError):
            print(json.dumps([verb, list(texts)]), file=self._child.stdin, flush=True)
        if line := self._child.stdout.readline():
            return json.loads(line)
        raise RuntimeError(f"mem0 cannot be measured, since it failed:\n{self._log.read_text()[-3000:]}")


@contextmanager
def running(folder: Path) -> Iterator[Mem0]:
    """With a new store in the folder."""
    program = [str(install()), "-P", str(Path(__file__).with_name("mem0_peer_child.py"))]
    model = _run([*COMMAND, "install-model"], env=environment({})).strip()
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder.absolute())}
    settings["PYTHONPATH"] = str(Path(memrepo_drive.__file__).parents[1])
    pipe, log = subprocess.PIPE, folder / "log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [*program, model], stdin=pipe, stdout=pipe, stderr=errors, env=environment(settings), text=True
        ) as child,
    ):
        mem0 = Mem0(child, log)
        # Its start must not overlap what is measured.
        mem0.add([])
        yield mem0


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


def _run(command: list[str], env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"mem0 cannot be measured, since `{' '.join(command)}` failed:\n{done.stderr[-3000:]}")
    return done.stdout
