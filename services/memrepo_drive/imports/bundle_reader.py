"""Reads an untrusted git bundle (gitformat-bundle, versions 2 and 3)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memrepo_contracts.problems import Problem
from memrepo_drive.git import program, trees
from memrepo_drive.push import Read
from memrepo_notes.imports import ArchiveMember, check_count
from memrepo_notes.limits import Limits

_SIGNATURES = (b"# v2 git bundle\n", b"# v3 git bundle\n")
_LINE = re.compile(rb"(-?)([0-9a-f]{40})(?: (.*))?", re.DOTALL)
_USUAL = (b"HEAD", b"refs/heads/main", b"refs/heads/master")
MAX_HEADER_BYTES = 1 << 20
_REMEDY = "Make it with `git bundle create memory.bundle HEAD`."


class Bundle(NamedTuple):
    head: str
    prerequisites: list[str]
    pack_at: int  # the offset of the pack
    sources: str | None  # the id of the blob with an export's source links


def is_bundle(data: bytes) -> bool:
    return data.startswith(_SIGNATURES)


def parse(data: bytes) -> Bundle:
    """Read the header from a bundle's first `MAX_HEADER_BYTES`, and choose the branch to import."""
    end = data.find(b"\n\n", 0, MAX_HEADER_BYTES)
    if end < 0 or not is_bundle(data):
        raise damaged()
    refs, prerequisites = {}, []
    for line in data[:end].split(b"\n")[1:]:
        if line.startswith(b"@"):
            if line != b"@object-format=sha1":
                raise Problem("invalid", "The bundle is filtered, or its ids are not SHA-1. Import its files as a zip.")
        elif not (found := _LINE.fullmatch(line)):
            raise damaged()
        elif found[1]:
            prerequisites.append(found[2].decode())
        else:
            refs[found[3] or b""] = found[2].decode()
    branches = {head for name, head in refs.items() if name.startswith(b"refs/heads/")} or set(refs.values())
    head = next((refs[name] for name in _USUAL if name in refs), branches.pop() if len(branches) == 1 else None)
    if head is None:
        raise Problem("invalid", f"The bundle has no HEAD, main or master, and not just one other branch. {_REMEDY}")
    return Bundle(head, prerequisites, end + 2, refs.get(program.SOURCES.encode()))


def members_of(tree: bytes, read: Read, limits: Limits, max_bytes: int) -> list[ArchiveMember]:
    """Return the files under a tree, as the members of an archive.

    A few trees that name each other many times make a folder of any size, so the walk enforces the limits.
    """
    members: list[ArchiveMember] = []
    size = 0
    for count, (name, mode, oid) in enumerate(_walk(tree, read, limits)):
        check_count(count, limits)
        if mode == trees.FOLDER:
            continue
        data = read(oid)[1] if mode in trees.FILES else b""
        if (size := size + len(data)) > max_bytes:
            raise Problem("too_large", f"The import is over {max_bytes:,} bytes unpacked. Import less at a time.")
        fault = None if mode in trees.FILES else "It is a symlink or a submodule, and a drive holds only files."
        try:
            path = name.decode()
        except UnicodeError:
            path = name.decode("windows-1252", "replace")
        members.append(ArchiveMember(path, len(data), data.__bytes__, mode == trees.EXECUTABLE, fault))
    return members


def damaged() -> Problem:
    return Problem("invalid", f"The bundle is cut short or damaged, or fails git's own checks. {_REMEDY}")


def shallow() -> Problem:
    return Problem(
        "invalid",
        "The bundle lacks a part of its history, as that of a shallow clone does. Run `git fetch --unshallow` and make "
        "it again, or import the files as a zip.",
    )


def _walk(tree: bytes, read: Read, limits: Limits) -> Iterator[tuple[bytes, bytes, bytes]]:
    pending = [(b"", tree)]
    while pending:
        prefix, tree = pending.pop()
        for name, (mode, oid) in trees.items_of(read(tree)[1]).items():
            # Twice, since a name in NFD is longer than it will be.
            if len(prefix) + len(name) > 2 * limits.path_bytes:
                raise Problem("too_large", f"A path is longer than {limits.path_bytes:,} bytes. Use a shorter one.")
            yield prefix + name, mode, oid
            if mode == trees.FOLDER:
                pending.append((prefix + name + b"/", oid))
