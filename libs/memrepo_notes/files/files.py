"""A drive's files at one revision, as a mapping from path to `File`."""

import posixpath
import re
import weakref
from collections.abc import Collection, Iterator, Mapping
from hashlib import sha1
from typing import NamedTuple, cast

from memrepo_notes.files.parse_cache import PARSES
from memrepo_notes.lazy import lazy
from memrepo_notes.markdown import KEY_LENGTH, Block, Kind, Note, front_matter, parse, reparse
from memrepo_notes.text import encoding

MEMORY = "MEMORY.md"
NEW_MEMORY = b"# Memory\n\n## Index\n"

# The suffix that keeps apart the notes of two projects with the same name.
_CHECKSUM = re.compile("--[0-9a-f]{6,}$")
_FEW_KEYS = 8


class File:
    """A file's immutable content. It is parsed when that is needed, and keeps the parse while `PARSES` has room."""

    def __init__(self, content: bytes | Note, like: "File | None" = None, *, keeps_parse: bool = False) -> None:
        """Make a file from bytes, or from an edited note, which then needs no parsing.

        `like` is another version of the file. If that has been parsed, only the lines that differ are parsed again.
        `keeps_parse` is for a caller that works on all of a drive's notes at once, and so must hold them all.
        """
        self._like = weakref.ref(parsed) if like and (parsed := vars(like).get("note")) else None
        self._keeps_parse = keeps_parse
        self._keys: str | None = None  # those of its entries, joined, once a parse has been dropped
        vars(self)["data" if isinstance(content, bytes) else "note"] = content
        if isinstance(content, Note):
            PARSES.add(self, content)

    @lazy
    def data(self) -> bytes:
        note = vars(self).get("note")
        # Another thread may have just dropped the parse, which it does only after it has set the data.
        return encoding.encode(note.text, note.encoding) if note else cast(bytes, vars(self)["data"])

    @lazy
    def id(self) -> bytes:
        """The content's git blob id."""
        checksum = sha1(b"blob %d\0" % len(self.data), usedforsecurity=False)
        checksum.update(self.data)
        return checksum.digest()

    @lazy
    def note(self) -> Note | None:
        """The content parsed as Markdown, or None if it is not text."""
        decoded = encoding.decode(self.data)
        like, self._like = self._like and self._like(), None
        if decoded is None:
            return None
        note = (like and reparse(like, *decoded)) or parse(*decoded)
        if not self._keeps_parse:
            PARSES.add(self, note)
        return note

    @lazy
    def lines(self) -> int:
        """The number of line ends, which needs no parsing."""
        return max(self.data.count(b"\n"), self.data.count(b"\r") if b"\r" in self.data else 0)

    @lazy
    def front(self) -> str:
        """The note's front matter, which is read without parsing the rest."""
        note: Note | None = vars(self).get("note")
        return note.front if note else front_matter(self.text)

    @property
    def text(self) -> str:
        """The decoded content, or "" if it is not text. This parses nothing."""
        note: Note | None = vars(self).get("note")
        return note.text if note else (encoding.decode(self.data) or ("",))[0]

    @lazy
    def is_text(self) -> bool:
        """Whether the content can be decoded, and so be parsed. This parses nothing."""
        return bool(vars(self).get("note") or encoding.decode(self.data))

    @property
    def is_parsed(self) -> bool:
        return "note" in vars(self)

    def may_have(self, keys: Collection[str]) -> bool:
        """Return False if it is known, without parsing again, that the note has no entry with any of these keys."""
        known = self._keys
        if known is None:
            return True
        if len(keys) <= _FEW_KEYS:
            return any(key in known for key in keys)
        return any(known[at : at + KEY_LENGTH] in keys for at in range(0, len(known), KEY_LENGTH))

    def drop_parse(self) -> None:
        """Free the parse, and keep the keys of the entries, so that looking for one need not parse every note again."""
        if note := vars(self).get("note"):
            _ = self.data
            if self._keys is None:
                blocks = (block for section in note.sections for block in section.body)
                self._keys = "".join([block.key for block in blocks if block.kind is Kind.ENTRY])
            vars(self).pop("note", None)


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


def notes_with(files: Files, keys: Collection[str]) -> Iterator[tuple[str, Note]]:
    """Yield the path and the parse of each note that may have an entry with one of these keys."""
    return ((path, note) for path, file in files.items() if file.may_have(keys) and (note := note_at(files, path)))


def lines_in(files: Files, paths: Collection[str]) -> int:
    """Return the number of lines in the notes at these paths, leaving out those that are missing."""
    return sum(files[path].lines for path in paths if path in files and is_markdown(path))


def find(files: Files, key: str) -> list[Spot]:
    """Return the spot of every entry with this key, in any note."""
    return [Spot(path, *place) for path, note in notes_with(files, [key]) for place in note.find(key)]


def same(one: File | None, other: File | None) -> bool:
    """Return whether two files have the same content, or are both missing."""
    return one is other or (one is not None and other is not None and one.data == other.data)


def changed_paths(old: Files, new: Files) -> set[str]:
    """Return the paths that were added, changed or deleted between two revisions."""
    paths = {path for path, file in new.items() if (was := old.get(path)) is not file and not same(was, file)}
    return paths | (old.keys() - new.keys())
