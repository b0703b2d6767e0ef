"""Puts a nats-server in the user's cache folder, from the system's package manager and without root."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from memrepo_cli.host import nats_program
from memrepo_runtime.errors import CannotStart

# Debian 12 has only 2.9. The next release's build runs there too.
_DEBIAN_RELEASE = "trixie"
_DEBIAN_KEYS = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_BY_HAND = "Install nats-server 2.10 or later (https://nats.io/download), and put it on PATH or in MEMREPO_NATS_SERVER."


def ensure() -> Path:
    """Return the path of a usable nats-server, installing one first if there is none."""
    if program := nats_program.find():
        return program
    return install(nats_program.cached())


def install(target: Path, debian_release: str = _DEBIAN_RELEASE) -> Path:
    """Put a nats-server at `target`, and return that path. On Debian, it is the build of the given release."""
    print(f"Getting nats-server into {target.parent}", file=sys.stderr)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            _fetch(Path(folder), debian_release).replace(target)
    except subprocess.CalledProcessError as error:
        message = (error.stderr.strip().splitlines() or ["no message"])[-1]
        raise CannotStart(f"{error.cmd[0]} could not get nats-server ({message}). {_BY_HAND}") from error
    except OSError as error:
        raise CannotStart(f"Cannot install nats-server in {target.parent} ({error.strerror}). {_BY_HAND}") from error
    return target


def _fetch(folder: Path, debian_release: str) -> Path:
    if shutil.which("apt-get"):
        for source in _apt_sources(debian_release):
            if (program := _from_apt(source, Path(tempfile.mkdtemp(dir=folder)))) and nats_program.is_usable(program):
                return program
    elif shutil.which("brew"):
        _run(folder, "brew", "install", "nats-server")
        link = folder / "nats-server"
        link.symlink_to(Path(_run(folder, "brew", "--prefix", "nats-server").strip()) / "bin" / "nats-server")
        return link
    raise CannotStart(f"No package manager here offers a nats-server that is new enough. {_BY_HAND}")


def _apt_sources(debian_release: str) -> list[str]:
    """Return apt source lines that should have a recent nats-server, on the mirrors that apt already uses."""
    listed = _run(
        Path("/"), "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)"
    )
    sources = {}
    for uri, release, component in (parts for line in listed.splitlines() if len(parts := line.split()) == 3):
        if "-" in release or "security" in uri:
            continue
        if component == "universe":
            sources[f"deb [signed-by=/usr/share/keyrings/ubuntu-archive-keyring.gpg] {uri} {release} universe"] = True
        elif component == "main" and "debian" in uri and _DEBIAN_KEYS.exists():
            sources[f"deb [signed-by={_DEBIAN_KEYS}] {uri} {debian_release} main"] = True
    return list(sources)


def _from_apt(source: str, folder: Path) -> Path | None:
    """Download and unpack nats-server in `folder`, and return its path. The system's apt state is untouched."""
    for name in ("lists/partial", "cache", "none"):
        (folder / name).mkdir(parents=True)
    (folder / "sources.list").write_text(f"{source}\n")
    private = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": folder / "none",
        "Dir::State::Lists": folder / "lists",
        "Dir::Cache": folder / "cache",
        "Acquire::Languages": "none",
        "Debug::NoLocking": "true",
    }
    apt = ("apt-get", *(f"-o{name}={value}" for name, value in private.items()))
    _run(folder, *apt, "update")
    _run(folder, *apt, "download", "nats-server")
    for package in folder.glob("*.deb"):
        _run(folder, "dpkg", "-x", package.name, "unpacked")
    return next(folder.glob("unpacked/usr/*bin/nats-server"), None)


def _run(folder: Path, *command: str) -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
