"""What an erasure takes out of a drive's paths, files and messages."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from memrepo_contracts.erasure import Target
from memrepo_notes import blocks, encoding, links, metadata
from memrepo_notes.files import MEMORY
from memrepo_notes.needles import Needles

_FOREVER = 1 << 62
_CONFLICT = re.compile(r"\.conflict-[0-9a-f]{8}")


class Eraser:
    def __init__(self, target: Target, moves: Iterable[tuple[int, Mapping[str, str]]], epoch: int) -> None:
        """`moves` are the drive's, each with its commit's serial, newest first."""
        self.needles = Needles(target.texts, target.names)  # for messages and whatever else may quote
        self._in_files = Needles([target.text] if target.text else [])
        self._epoch = epoch
        self._folder = f"{target.path}/" if target.path else None
        # A file's former name is its own only until the move. Another file may have had the name since.
        self._until = {target.path: _FOREVER} if target.path else {}
        for serial, moved in moves if target.path else ():
            self._until |= {
                old: serial for old, new in moved.items() if self._is_doomed(new, serial) and old not in self._until
            }
        self._renamed: dict[str, str] = {}
        self.paths: set[str] = set()  # those that held any of it
        self.lines: dict[str, None] = {}

    def path(self, path: str, serial: int) -> str | None:
        """What a file is called from now on; None if it goes. `serial` is of the commit that has it, or of its base."""
        if self._is_doomed(path, serial):
            return None
        if path == MEMORY or not self._in_files.are_in(path):
            return path
        extension = posixpath.splitext(path)[1]
        name = f"erased-{self._epoch}-{len(self._renamed) + 1}{'' if self._in_files.are_in(extension) else extension}"
        return self._renamed.setdefault(path, name)

    def content(self, path: str, data: bytes, serial: int) -> bytes:
        data, lines = self._in_files.split_file(data)
        self._note(lines)
        if self._until and path == MEMORY and (decoded := encoding.decode(data)):
            listed = [line for line in decoded[0].splitlines() if self._lists_doomed(line, serial)]
            data = Needles(listed).split_file(data)[0] if listed else data
        return data

    def drop(self, data: bytes) -> None:
        """Takes note of a file that goes whole."""
        decoded = encoding.decode(data)
        self._note(decoded[0].splitlines() if decoded else [])

    @property
    def texts(self) -> list[str]:
        """Of the lines that went, without bullets and stamps."""
        return list(dict.fromkeys(filter(None, map(_text_of, self.lines))))

    @property
    def keys(self) -> set[str]:
        """A digest of a short text can be guessed, so these go too."""
        return set(map(blocks.key_of, self.texts))

    def _note(self, lines: Iterable[str]) -> None:
        self.lines.update(dict.fromkeys(lines))

    def _is_doomed(self, path: str, serial: int) -> bool:
        if self._folder is None:
            return False
        return path.startswith(self._folder) or any(
            serial < self._until.get(name, 0) for name in (path, _CONFLICT.sub("", path))
        )

    def _lists_doomed(self, line: str, serial: int) -> bool:
        if not links.may_hold(line) or not blocks.BULLET.match(line):
            return False
        block = blocks.bullet("", f"{line}\n", in_index=True)
        first = next(links.targets(MEMORY, block, self._until), "")
        return block.kind is blocks.Kind.LINK and self._is_doomed(first, serial)


def _text_of(line: str) -> str:
    line = line.removeprefix(encoding.BOM).strip()
    bullet = blocks.BULLET.match(line)
    return metadata.text_of(line[bullet.end() :]) if bullet else line
