"""What an erasure takes out of a drive's paths, files and messages."""

import posixpath
from collections.abc import Container, Iterable
from itertools import count

from memrepo_contracts.erasure import Target
from memrepo_drive.history.file_renames import FileRenames, When
from memrepo_notes.erasure.erased_text import ErasedText, text_of, without_index_lines
from memrepo_notes.files.files import MEMORY
from memrepo_notes.markdown import blocks
from memrepo_notes.text import encoding
from memrepo_notes.text.words import normalised


class Redactor:
    def __init__(self, target: Target, lineage: FileRenames | None, epoch: int, taken: Container[str]) -> None:
        """`lineage` is that of the target's path, and `taken` the paths that a renamed file may not get."""
        self.needles = ErasedText(target.texts, target.names)  # for messages and whatever else may quote
        self._in_files = ErasedText([target.text] if target.text else [])
        self._lineage = lineage
        self._free = (f"erased-{epoch}-{number}" for number in count(1))
        self._taken = taken
        self._renamed: dict[str, str] = {}
        self.paths: set[str] = set()  # those that held any of it
        self.names: set[str] = set()  # those that went whole
        self.blobs: dict[str, None] = {}  # the ids of their versions
        self.lines: dict[str, None] = {}

    def path(self, path: str, when: When) -> str | None:
        """What a file is called from now on; None if it goes."""
        if self._lineage and self._lineage.has(path, when):
            self.names.add(normalised("NFC", path))
            return None
        if path == MEMORY or not self._in_files.found_in(f"{path}\n{normalised('NFC', path)}"):
            return path
        if path not in self._renamed:
            extension = posixpath.splitext(path)[1]
            names = (stem + ("" if self._in_files.found_in(extension) else extension) for stem in self._free)
            self._renamed[path] = next(name for name in names if name not in self._taken)
        return self._renamed[path]

    def content(self, path: str, data: bytes, when: When) -> bytes:
        data, lines = self._in_files.split_file(data)
        self._note(lines)
        if (lineage := self._lineage) and path == MEMORY:
            return without_index_lines(data, lineage.names, lambda listed: lineage.has(listed, when))[0]
        return data

    def drop(self, oid: bytes, data: bytes) -> None:
        """Takes note of a file that goes whole."""
        decoded = encoding.decode(data)
        self._note(decoded[0].splitlines() if decoded else [])
        if data.strip():
            self.blobs[oid.hex()] = None

    @property
    def texts(self) -> list[str]:
        """Of the lines that went, without bullets and stamps."""
        return list(dict.fromkeys(filter(None, map(text_of, self.lines))))

    @property
    def keys(self) -> set[str]:
        """A digest of a short text can be guessed, so these go too."""
        return set(map(blocks.key_of, self.texts))

    def _note(self, lines: Iterable[str]) -> None:
        self.lines.update(dict.fromkeys(lines))
