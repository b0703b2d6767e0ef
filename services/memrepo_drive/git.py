"""The jobs that the git program does best: bundles, and folding packs into one. All of it blocks."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pygit2

from memrepo_drive.cache import Folder
from memrepo_drive.objects import CacheLost
from memrepo_drive.packs import Pack, ids_in

_BRANCH = "main"
_SECONDS = 240


def bundle(folder: Folder, files: list[Path], recent: Pack, tip: str) -> bytes:
    with _repository(folder, files, recent) as path:
        (path / "refs" / "heads" / _BRANCH).write_text(f"{tip}\n")
        return _git(path, "bundle", "create", "--quiet", "-", "HEAD", _BRANCH)


def fold(folder: Folder, files: list[Path], recent: Pack) -> Pack:
    """One pack with the objects of these and of `recent`, and deltas across them."""
    with _repository(folder, files, recent) as path:
        indexes = [*(file.read_bytes() for file in files if file.suffix == ".idx"), recent.index_data]
        wanted = "".join(f"{oid.hex()}\n" for index in indexes for oid in ids_in(index))
        name = _git(path, "pack-objects", "--quiet", "--threads=1", "--depth=250", "folded", stdin=wanted.encode())
        return Pack(*((path / f"folded-{name.decode().strip()}.{kind}").read_bytes() for kind in ("pack", "idx")))


@contextmanager
def _repository(folder: Folder, files: list[Path], recent: Pack) -> Iterator[Path]:
    """A bare repository of its own, with links to the packs, which a snapshot may replace meanwhile."""
    try:
        with folder.scratch() as path:
            pygit2.init_repository(path, bare=True, initial_head=_BRANCH).free()
            packs = path / "objects" / "pack"
            for file in files:
                (packs / file.name).hardlink_to(file)
            (packs / "pack-recent.pack").write_bytes(recent.data)
            (packs / "pack-recent.idx").write_bytes(recent.index_data)
            yield path
    except (FileNotFoundError, subprocess.CalledProcessError, pygit2.GitError) as error:
        raise CacheLost from error


def _git(repository: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # Neither the operator's git configuration nor our own secrets reach it.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": "."}
    return subprocess.run(
        ["git", *arguments],
        input=stdin,
        cwd=repository,
        env=environment,
        capture_output=True,
        check=True,
        timeout=_SECONDS,
    ).stdout
