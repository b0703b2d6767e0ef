"""Runs the git program to serve fetches, check pushes, write bundles and merge packs.

Every function here blocks, so call it in a thread.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha1
from pathlib import Path
from typing import IO, NamedTuple

import pygit2

from memrepo_contracts.problems import Problem, erased_history
from memrepo_drive.git.objects import KINDS, CacheLost, Kind, Objects
from memrepo_drive.git.pack_cache import PackCache
from memrepo_drive.git.pack_writer import ids_in, pack_recent

SOURCES = "refs/memrepo/sources"
_BRANCH = "main"
_SECONDS = 240
# The tip may have moved on since it was advertised. Every object of a drive is in its history.
_SERVING = ("-c", "uploadpack.allowAnySHA1InWant=true", "-c", "pack.threads=1")
# Matches the name of a failed check. The rest of git's message may quote what was pushed.
_FAULT = re.compile(rb"^error: object [0-9a-f]{40}: ([a-zA-Z]+):", re.MULTILINE)


class ScratchRepo(NamedTuple):
    """A frozen view of a drive, which another thread can read while the drive takes more saves."""

    pack_cache: PackCache
    files: list[Path]
    objects: Objects
    tip: str
    epoch: int
    started: float  # the time of the first commit, which an erasure keeps and a deletion does not


def bundle(scratch: ScratchRepo, sources: bytes | None, into: IO[bytes] | None = None) -> bytes:
    """Return the drive as a git bundle, or write it `into` a file. `sources` is a blob under a ref of its own."""
    with _at_tip(scratch) as path:
        refs = ["HEAD", _BRANCH]
        if sources:
            blob = _git(path, "hash-object", "-w", "--stdin", stdin=sources)
            _git(path, "update-ref", SOURCES, blob.decode().strip())
            refs.append(SOURCES)
        return _git(path, "bundle", "create", "--quiet", "-", *refs, into=into)


def upload_pack(scratch: ScratchRepo, negotiation: bytes, into: IO[bytes]) -> None:
    """Write the answer to one round of a fetch into a file."""
    with _at_tip(scratch) as path:
        try:
            _git(path, *_SERVING, "upload-pack", "--stateless-rpc", ".", stdin=negotiation, into=into)
        except subprocess.CalledProcessError as error:
            _check_packs(scratch)
            raise Problem("invalid", "The drive does not have what this fetch asks for. Clone it afresh.") from error


@contextmanager
def unpacked(scratch: ScratchRepo, pack: IO[bytes] | None) -> Iterator[Callable[[bytes], tuple[Kind, bytes]]]:
    """Have git check the pack at a file's position, then yield a function that reads its objects and the drive's."""
    with _at_tip(scratch) as path:
        try:
            if pack:
                _git(path, "index-pack", "--stdin", "--fix-thin", "--strict", "--threads=1", stdin=pack)
        except subprocess.CalledProcessError as error:
            _check_packs(scratch)
            faults = ", ".join(sorted({fault.decode() for fault in _FAULT.findall(error.stderr)})) or "not whole"
            if scratch.epoch and not _FAULT.search(error.stderr):
                raise erased_history() from error
            raise Problem(
                "invalid",
                f"git's own checks refuse these commits ({faults}). Commit your change in a fresh clone.",
            ) from error
        objects = pygit2.Odb(str(path / "objects"))

        def read(oid: bytes) -> tuple[Kind, bytes]:
            try:
                kind, data = objects.read(pygit2.Oid(raw=oid))
                return KINDS[kind], data
            except (KeyError, ValueError, pygit2.GitError) as error:
                _check_packs(scratch)
                raise Problem("invalid", "The push lacks an object. Run `git push origin HEAD:main` again.") from error

        yield read


def fold(pack_cache: PackCache, files: list[Path], recent: Objects, into: list[Path]) -> None:
    """Merge the packs in `files` and the objects in memory into one pack, with deltas across them."""
    with _repository(pack_cache, files, recent) as path, tempfile.TemporaryFile() as wanted:
        for index in (path / "objects" / "pack").glob("*.idx"):
            wanted.writelines(oid.hex().encode() + b"\n" for oid in ids_in(index.read_bytes()))
        wanted.seek(0)
        name = _git(path, "pack-objects", "--quiet", "--threads=1", "--depth=250", "folded", stdin=wanted)
        for kind, file in zip(("pack", "idx"), into, strict=True):
            (path / f"folded-{name.decode().strip()}.{kind}").rename(file)


def index_pack(pack: bytes) -> bytes:
    """Return the index of a self-contained pack."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder)
        (path / "drive.pack").write_bytes(pack)
        _git(path, "index-pack", "--threads=1", "drive.pack")
        return (path / "drive.idx").read_bytes()


def _check_packs(scratch: ScratchRepo) -> None:
    """Raise `CacheLost` if a pack is damaged. git's errors do not tell that from a bad request."""
    for file in scratch.files:
        checksum, left = sha1(usedforsecurity=False), file.stat().st_size - 20
        with file.open("rb") as data:
            while left > 0 and (part := data.read(min(left, 1 << 20))):
                checksum.update(part)
                left -= len(part)
            if checksum.digest() != data.read():
                raise CacheLost


@contextmanager
def _at_tip(scratch: ScratchRepo) -> Iterator[Path]:
    """Yield a temporary repository whose branch is at the drive's tip."""
    with _repository(scratch.pack_cache, scratch.files, scratch.objects) as path:
        (path / "refs" / "heads" / _BRANCH).write_text(f"{scratch.tip}\n")
        yield path


@contextmanager
def _repository(pack_cache: PackCache, files: list[Path], recent: Objects) -> Iterator[Path]:
    """Yield a temporary bare repository. It hard-links the packs, since a snapshot may delete them meanwhile."""
    try:
        with pack_cache.scratch() as path:
            pygit2.init_repository(path, bare=True, initial_head=_BRANCH).free()
            packs = path / "objects" / "pack"
            for file in files:
                (packs / file.name).hardlink_to(file)
            pack_recent(recent, [packs / "pack-recent.pack", packs / "pack-recent.idx"])
            yield path
    except (FileNotFoundError, subprocess.CalledProcessError, pygit2.GitError) as error:
        raise CacheLost from error


def _git(repository: Path, *arguments: str, stdin: bytes | IO[bytes] = b"", into: IO[bytes] | None = None) -> bytes:
    """Run git and return its output, unless that goes `into` a file, whose content it then replaces."""
    if into:
        into.seek(0)
        into.truncate()
    if not isinstance(stdin, bytes):
        # git reads from the descriptor's position, which this sets to that of the buffered file.
        stdin.flush()
    # Neither the operator's git configuration nor the service's secrets reach git.
    environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": "."}
    return subprocess.run(
        ["git", *arguments],
        input=stdin if isinstance(stdin, bytes) else None,
        stdin=None if isinstance(stdin, bytes) else stdin,
        cwd=repository,
        env=environment,
        stdout=into or subprocess.PIPE,
        stderr=subprocess.PIPE,
        check=True,
        timeout=_SECONDS,
    ).stdout
