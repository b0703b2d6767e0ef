"""A drive's files at one revision, as a mapping from path to `File`."""

import posixpath
import re
from collections.abc import Mapping
from hashlib import sha1
from typing import NamedTuple

from memrepo_notes.lazy import lazy
from memrepo_notes.markdown import Block, Note, parse, reparse
from memrepo_notes.text import encoding

MEMORY = "MEMORY.md"
NEW_MEMORY = b"# Memory\n\n## Index\n"

# The suffix that keeps apart the notes of two projects with the same name.
_CHECKSUM = re.compile("--[0-9a-f]{6,}$")


class File:
    """A file's immutable content, which is parsed at most once."""

    def __init__(self, content: bytes | Note, like: "File | None" = None) -> None:
        """Make a file from bytes, or from an edited note, which then needs no parsing.

        `like` is another version of the file. If that has been parsed, only the lines that differ are parsed again.
        """
        self._content = content
        self._like = like and (like._content if isinstance(like._content, Note) else vars(like).get("note"))

    @lazy
    def data(self) -> bytes:
        content = self._content
        return content if isinstance(content, bytes) else encoding.encode(content.text, content.encoding)

    @lazy
    def id(self) -> bytes:
        """The content's git blob id."""
        checksum = sha1(b"blob %d\0" % len(self.data), usedforsecurity=False)
        checksum.update(self.data)
        return checksum.digest()

    @lazy
    def note(self) -> Note | None:
        """The content parsed as Markdown, or None if it is not text."""
        if isinstance(self._content, Note):
            return self._content
        decoded = encoding.decode(self._content)
        like, self._like = self._like, None
        if decoded is None:
            return None
        return (like and reparse(like, *decoded)) or parse(*decoded)


Files = Mapping[str, File]


class Spot(NamedTuple):
    """The address of a block in a drive: its file, the number of its section, and its position in that section."""

    path: str
    section: int
    position: int


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def new_note(path: str) -> Note:
    """Return a note that holds only a title, which is made from the file's name."""
    name = _CHECKSUM.sub("", posixpath.splitext(posixpath.basename(path))[0])
    title = " ".join(name.replace("_", " ").replace("-", " ").split())
    # A note headed "Index" would be read as one.
    return parse(f"# {title[:1].upper()}{title[1:]}\n" if title and title.casefold() != "index" else "")


def note_at(files: Files, path: str | None) -> Note | None:
    """Return the parsed note at this path, or None if the file is missing, not Markdown or not text."""
    file = files.get(path) if path and is_markdown(path) else None
    return file.note if file else None


def note_of(files: Files, spot: Spot) -> Note:
    """Return the note that a spot is in."""
    note = files[spot.path].note
    assert note is not None
    return note


def block_at(files: Files, spot: Spot) -> Block:
    return note_of(files, spot).sections[spot.section].body[spot.position]


def find(files: Files, key: str) -> list[Spot]:
    """Return the spot of every entry with this key, in any note."""
    return [Spot(path, *place) for path in files if (note := note_at(files, path)) for place in note.find(key)]


def same(one: File | None, other: File | None) -> bool:
    """Return whether two files have the same content, or are both missing."""
    return one is other or (one is not None and other is not None and one.data == other.data)


def changed_paths(old: Files, new: Files) -> set[str]:
    """Return the paths that were added, changed or deleted between two revisions."""
    paths = {path for path, file in new.items() if (was := old.get(path)) is not file and not same(was, file)}
    return paths | (old.keys() - new.keys())
