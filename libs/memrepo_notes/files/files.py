"""A drive's files at one revision."""

import posixpath
import re
from collections.abc import Mapping
from hashlib import sha1
from typing import NamedTuple

from memrepo_notes.lazy import lazy
from memrepo_notes.markdown.blocks import Block
from memrepo_notes.markdown.note import Note
from memrepo_notes.markdown.parser import parse
from memrepo_notes.markdown.reparse import reparse
from memrepo_notes.text import encoding

MEMORY = "MEMORY.md"
NEW_MEMORY = b"# Memory\n\n## Index\n"

# What keeps the notes of two projects with one name apart.
_CHECKSUM = re.compile("--[0-9a-f]{6,}$")


class File:
    """Content that never changes. It keeps its parse, and a changed note is not parsed again."""

    def __init__(self, content: bytes | Note, like: "File | None" = None) -> None:
        """`like` is another version, whose parse is put to use if it has one."""
        self._content = content
        self._like = like and (like._content if isinstance(like._content, Note) else vars(like).get("note"))

    @lazy
    def data(self) -> bytes:
        content = self._content
        return content if isinstance(content, bytes) else encoding.encode(content.text, content.encoding)

    @lazy
    def id(self) -> bytes:
        """git's name for this content."""
        checksum = sha1(b"blob %d\0" % len(self.data), usedforsecurity=False)
        checksum.update(self.data)
        return checksum.digest()

    @lazy
    def note(self) -> Note | None:
        """The content read as Markdown; None if it is not text."""
        if isinstance(self._content, Note):
            return self._content
        decoded = encoding.decode(self._content)
        like, self._like = self._like, None
        if decoded is None:
            return None
        return (like and reparse(like, *decoded)) or parse(*decoded)


Files = Mapping[str, File]


class Spot(NamedTuple):
    """Where a block stands in a drive."""

    path: str
    section: int
    position: int


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def new_note(path: str) -> Note:
    name = _CHECKSUM.sub("", posixpath.splitext(posixpath.basename(path))[0])
    title = " ".join(name.replace("_", " ").replace("-", " ").split())
    # A note headed "Index" would be read as one.
    return parse(f"# {title[:1].upper()}{title[1:]}\n" if title and title.casefold() != "index" else "")


def note_at(files: Files, path: str | None) -> Note | None:
    file = files.get(path) if path and is_markdown(path) else None
    return file.note if file else None


def note_of(files: Files, spot: Spot) -> Note:
    note = files[spot.path].note
    assert note is not None
    return note


def block_at(files: Files, spot: Spot) -> Block:
    return note_of(files, spot).sections[spot.section].body[spot.position]


def find(files: Files, key: str) -> list[Spot]:
    """Every entry with this key."""
    return [Spot(path, *place) for path in files if (note := note_at(files, path)) for place in note.find(key)]


def same(one: File | None, other: File | None) -> bool:
    return one is other or (one is not None and other is not None and one.data == other.data)


def changed_paths(old: Files, new: Files) -> set[str]:
    paths = {path for path, file in new.items() if (was := old.get(path)) is not file and not same(was, file)}
    return paths | (old.keys() - new.keys())
