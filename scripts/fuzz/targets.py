"""The fuzz targets. Each takes any bytes, and raises only if its parser breaks one of its invariants."""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from memrepo_contracts.problems import Problem
from memrepo_drive.git.pack_size_check import check_size
from memrepo_drive.imports import beside_git, bundle_reader
from memrepo_gateway.git import protocol
from memrepo_notes.context.context import context_of
from memrepo_notes.errors import Refused
from memrepo_notes.files import conflict_markers, links, paths
from memrepo_notes.files.entries import entries_of
from memrepo_notes.files.files import MEMORY, File
from memrepo_notes.imports import folder as folders
from memrepo_notes.imports import zip_reader
from memrepo_notes.limits import Limits
from memrepo_notes.markdown import edit, metadata
from memrepo_notes.markdown.parser import parse
from memrepo_notes.projects.projects import Projects, Scope
from memrepo_notes.text import encoding


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: list[bytes]


def _notes(data: bytes) -> None:
    file = File(data)
    conflict_markers.first_new(MEMORY, file, None)
    if (note := file.note) is None:
        return
    assert note.encoding == encoding.MIXED or File(note).data == data, "it does not come back byte for byte"
    assert len(context_of(Scope(Projects({MEMORY: file}), None), 300).text.encode()) <= 300, (
        "its context is over the budget"
    )
    for _, _, block in note.numbered():
        list(links.targets(MEMORY, block, ()))
    old = [entry.block.text for entry in entries_of(MEMORY, note)]
    added = edit.append(note, edit.top_section(note), "A new entry")
    new = [entry.block.text for entry in entries_of(MEMORY, parse(added.text))]
    assert sorted(new) == sorted([*old, "A new entry"]), "adding an entry loses one, or is not read back"
    assert File(File(added).data, like=file).note == File(File(added).data).note, "parsing a change differs"


def _metadata(data: bytes) -> None:
    text, _, value = (" ".join(part.split()) for part in data.decode(errors="replace").partition("|"))
    metadata.split(f"{text} {value}")
    if text and value:
        pairs = (("source", value), ("added", "2030-01-02"))
        assert metadata.split(metadata.join(text, pairs)) == (text, pairs), "text poses as metadata"
        assert metadata.split(metadata.join(text, ())) == (text, ()), "text poses as metadata"


def _git(data: bytes) -> None:
    pack = data
    with suppress(Problem):
        commands = protocol.commands_in(data)
        protocol.report(commands, {}, "")
        pack = commands.pack
    with suppress(Problem):
        assert check_size(BytesIO(pack), _MAX_BYTES).objects <= 1 << 8, "more objects pass than the limit has room for"


def _archives(data: bytes) -> None:
    beside_git.decode(data)
    with suppress(Problem, Refused):
        if bundle_reader.is_bundle(data):
            check_size(BytesIO(data[bundle_reader.parse(data).pack_at :]), _MAX_BYTES)
        elif zip_reader.is_zip(data):
            folder = folders.unpack(
                zip_reader.members_of(BytesIO(data), Limits()), Limits(), _MAX_BYTES, is_zip=True, verbatim=False
            )
            assert sum(len(file.data) for file in folder.files.values()) <= 3 * _MAX_BYTES, "it is over the limit"
            assert all(_is_allowed(path) for path in folder.files), "it has a path that a drive may not hold"


def _is_allowed(path: str) -> bool:
    with suppress(Refused):
        return paths.clean(path, Limits()) == path
    return False


def _zip(method: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name in ("w/memory.md", "w/é/a.md", "__MACOSX/._a", "w/b\\c.txt"):
            archive.writestr(name, "- é [[a]]".encode("utf-16"))
    return buffer.getvalue()


_MAX_BYTES = 1 << 16
_NOTE = (
    "---\nname: a\n---\n# Memory\n\n- One [source: s://a; added: 2030-01-02]\n  - nested\n1. Two [[a|b]]\n"
    "\nTitle\n===\n"
    "```\n- [[no]]\n```\n<!-- - x -->\n| a |\n|---|\n\n## Index\n- [[a]]: words\n* [B](b.md)\n"
)
_COMMAND = b"%s %s refs/heads/main\0report-status side-band-64k" % (b"0" * 40, b"1" * 40)
_PACK = b"PACK%s\x31%s\x64\x01%s\x74%s%s" % (
    struct.pack(">II", 2, 3),
    zlib.compress(b"x", 0),
    zlib.compress(b"\1\1\1y", 0),
    bytes(20),
    zlib.compress(b"\1\1\1z", 0),
)

TARGETS = {
    "notes": Target(_notes, [_NOTE.encode(), _NOTE.replace("\n", "\r\n").encode("utf-16"), b"- caf\xe9\r- b"]),
    "metadata": Target(_metadata, [b"Text [key: a; b: c] \\[source: x]|https://a/b;c=%3B[d]"]),
    "git": Target(_git, [b"%04x%s0000%s" % (len(_COMMAND) + 4, _COMMAND, _PACK), _PACK]),
    "archives": Target(
        _archives,
        [_zip(zipfile.ZIP_STORED), _zip(zipfile.ZIP_DEFLATED), b"# v2 git bundle\n%s HEAD\n\n%s" % (b"1" * 40, _PACK)],
    ),
}
