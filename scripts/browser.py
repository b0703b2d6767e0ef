"""Provides Chromium and axe-core for the pages' tests and screenshots.

`python -m scripts.browser` installs whichever is missing.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha512
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from memrepo_cli.host import nats_program
from scripts import packages

_AXE_VERSION = "4.14.1"
_AXE_CHECKSUM = "FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ=="
AXE = nats_program.cached().with_name(f"axe-core-{_AXE_VERSION}.js")

_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def find_chromium() -> str | None:
    if named := os.environ.get("MEMREPO_CHROMIUM"):
        return shutil.which(named) or sys.exit(
            f"MEMREPO_CHROMIUM is '{named}', which is not a program. Correct or unset it."
        )
    return next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    program = find_chromium()
    if program is None:
        raise RuntimeError("There is no Chromium. Run `python -m scripts.browser`, or name one in MEMREPO_CHROMIUM.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=_QUIET) as browser:
        yield browser


def main() -> None:
    if not find_chromium():
        packages.require("chromium", "chromium")
    if not AXE.exists():
        packages.require("npm", "npm")
        _fetch_axe()


def _fetch_axe() -> None:
    AXE.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=AXE.parent) as name:
        folder = Path(name)
        command = ["npm", "pack", "--loglevel=error", f"axe-core@{_AXE_VERSION}"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        (packed,) = folder.glob("*.tgz")
        if b64encode(sha512(packed.read_bytes()).digest()).decode() != _AXE_CHECKSUM:
            sys.exit(f"npm's axe-core {_AXE_VERSION} is not the one that is pinned. Check npm's registry setting.")
        with tarfile.open(packed) as archive:
            script = archive.extractfile("package/axe.min.js")
            assert script is not None
            (folder / "axe.js").write_bytes(script.read())
        (folder / "axe.js").replace(AXE)


if __name__ == "__main__":
    main()
