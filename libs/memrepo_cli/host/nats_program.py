"""Finds the nats-server program."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from memrepo_runtime.errors import CannotStart

OLDEST = (2, 10)


def cached() -> Path:
    """Return the path at which `memrepo install-nats` puts the program."""
    default = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or default) / "memrepo" / "nats-server"


def version(program: str | Path) -> tuple[int, int] | None:
    """Return the program's major and minor version, or None if it does not run or is not a nats-server."""
    try:
        printed = subprocess.run([program, "--version"], capture_output=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    found = re.search(rb"nats-server: v(\d+)\.(\d+)", printed)
    return (int(found[1]), int(found[2])) if found else None


def is_usable(program: str | Path) -> bool:
    """Return True if the program runs and is a nats-server that is new enough."""
    return (version(program) or ()) >= OLDEST


def find() -> Path | None:
    """Return the program that MEMREPO_NATS_SERVER names, else a usable one on PATH or in the cache, else None."""
    if named := os.environ.get("MEMREPO_NATS_SERVER"):
        program = shutil.which(named)
        if program is None or not is_usable(program):
            raise CannotStart(
                f"MEMREPO_NATS_SERVER is '{named}', which is not a nats-server of 2.10 or later. "
                "Correct it, or unset it and run `memrepo install-nats`."
            )
        return Path(program).absolute()
    return next((Path(at).absolute() for at in (shutil.which("nats-server"), cached()) if at and is_usable(at)), None)


def require() -> Path:
    if program := find():
        return program
    raise CannotStart(
        "There is no nats-server of 2.10 or later. Run `memrepo install-nats`, or name one in MEMREPO_NATS_SERVER."
    )
