"""Writes the zip of a user's export. Its methods block, so call them in a thread.

No file name in the zip contains one of the platform's ids, which may be any text.
"""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from tempfile import TemporaryDirectory
from typing import IO, Self
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pygit2
from pydantic_core import to_json

from memrepo_gateway.git import BRANCH

_GIT_SECONDS = 240
_CHUNK_BYTES = 1 << 20
_README = """\
This is all that memrepo holds on one user in one organization. What it does not hold is left out.

export.json      whose it is, when it was made, and the version of this layout
notes/           the notes as they are now; start with MEMORY.md
history.bundle   the notes with every earlier version: git clone history.bundle
sessions.json    the sessions, newest first
activity.json    the ids of the entries that each session was given, and what it was refused
transcripts/     the messages of each session, with credentials masked
dreams/          what each tidying of the notes changed, and why
usage.json       when each note was last used
teams.json       the teams that they are in; a team's notes are the team's, and are not here
switches.json    the settings that turn memory on or off
"""


class ExportArchive:
    def __init__(self, into: IO[bytes], now: datetime) -> None:
        self._zip = ZipFile(into, "w")
        self._time = now.year, now.month, now.day, now.hour, now.minute, now.second

    def __enter__(self) -> Self:
        self._add("README.txt", _README.encode())
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        # After a cancellation, a thread may still be writing.
        with suppress(*([ValueError] if failure else [])):
            self._zip.close()

    def add_json(self, name: str, value: object) -> None:
        self._add(name, to_json(value, indent=2) + b"\n")

    def add_drive(self, bundle: IO[bytes]) -> tuple[str, list[str]]:
        """Add the git bundle, and the notes at its tip. Return the tip's revision and the notes' paths."""
        member = self._member("history.bundle")
        member.file_size = bundle.seek(0, os.SEEK_END)
        bundle.seek(0)
        with self._zip.open(member, "w") as stored:
            shutil.copyfileobj(bundle, stored, _CHUNK_BYTES)
        bundle.seek(0)
        head = b"".join(takewhile(lambda line: line != b"\n", bundle)).decode()
        revision, paths = next(line[:40] for line in head.splitlines() if line.endswith(f" {BRANCH}")), []
        # git reads the pack from the descriptor's position, which this sets to that of the buffered file.
        bundle.flush()
        with TemporaryDirectory(prefix="memrepo-export-") as folder:
            repository = pygit2.init_repository(folder, bare=True)
            try:
                subprocess.run(
                    ["git", "index-pack", "--stdin", "--threads=1"],
                    stdin=bundle,
                    cwd=folder,
                    env={"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": "."},
                    capture_output=True,
                    check=True,
                    timeout=_GIT_SECONDS,
                )
                # Not `git archive`, which would obey a .gitattributes among the notes.
                for path, data in _files(repository[revision].peel(pygit2.Tree), ""):
                    self._add(f"notes/{path}", data)
                    paths.append(path)
            finally:
                repository.free()
        return revision, paths

    def _add(self, name: str, data: bytes) -> None:
        self._zip.writestr(self._member(name), data, ZIP_DEFLATED)

    def _member(self, name: str) -> ZipInfo:
        member = ZipInfo(name, self._time)
        member.external_attr = (stat.S_IFREG | 0o644) << 16
        return member


def _files(tree: pygit2.Tree, folder: str) -> Iterator[tuple[str, bytes]]:
    for child in tree:
        if isinstance(child, pygit2.Tree):
            yield from _files(child, f"{folder}{child.name}/")
        elif isinstance(child, pygit2.Blob):
            yield f"{folder}{child.name}", child.data
