"""Takes what is erased out of a drive's paths and files, and records what it took out."""

import posixpath
from collections.abc import Container, Iterable
from itertools import count

from memrepo_contracts.erasure import Target
from memrepo_drive.history import CommitPosition, FileRenames
from memrepo_notes.erasure import ErasedText, text_of, without_index_lines
from memrepo_notes.files import MEMORY
from memrepo_notes.markdown import blocks
from memrepo_notes.text import encoding, normalised


class Redactor:
    def __init__(self, target: Target, renames: FileRenames | None, epoch: int, taken: Container[str]) -> None:
        """`renames` traces the target's path, if it has one. A renamed file gets none of the paths in `taken`."""
        self.erased_text = ErasedText(target.texts, target.names)  # to find quotes, as in messages
        self._in_files = ErasedText([target.text] if target.text else [])
        self._renames = renames
        self._free = (f"erased-{epoch}-{number}" for number in count(1))
        self._taken = taken
        self._renamed: dict[str, str] = {}
        self.paths: set[str] = set()  # the files that held erased content
        self.names: set[str] = set()  # the files that are erased whole
        self.blobs: dict[str, None] = {}  # the blob ids of those files' versions
        self.lines: dict[str, None] = {}

    def path(self, path: str, when: CommitPosition) -> str | None:
        """Return a file's path after the erasure, or None if the whole file is erased."""
        if self._renames and self._renames.has(path, when):
            self.names.add(normalised("NFC", path))
            return None
        if path == MEMORY or not self._in_files.found_in(f"{path}\n{normalised('NFC', path)}"):
            return path
        if path not in self._renamed:
            extension = posixpath.splitext(path)[1]
            names = (stem + ("" if self._in_files.found_in(extension) else extension) for stem in self._free)
            self._renamed[path] = next(name for name in names if name not in self._taken)
        return self._renamed[path]

    def content(self, path: str, data: bytes, when: CommitPosition) -> bytes:
        """Return a file's content without the erased lines, and MEMORY.md without links to erased files."""
        data, lines = self._in_files.split_file(data)
        self._note(lines)
        if (renames := self._renames) and path == MEMORY:
            return without_index_lines(data, renames.names, lambda listed: renames.has(listed, when))[0]
        return data

    def drop(self, oid: bytes, data: bytes) -> None:
        """Record the lines and the blob id of a file that is erased whole."""
        decoded = encoding.decode(data)
        self._note(decoded[0].splitlines() if decoded else [])
        if data.strip():
            self.blobs[oid.hex()] = None

    @property
    def texts(self) -> list[str]:
        """The text of the erased lines, without bullets and stamps."""
        return list(dict.fromkeys(filter(None, map(text_of, self.lines))))

    @property
    def keys(self) -> set[str]:
        """The entry keys of the erased lines. They must go too, because a hash of a short text can be guessed."""
        return set(map(blocks.key_of, self.texts))

    def _note(self, lines: Iterable[str]) -> None:
        self.lines.update(dict.fromkeys(lines))
