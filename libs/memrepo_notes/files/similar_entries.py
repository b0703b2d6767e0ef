"""Finds an entry that a new one may be meant to replace, without parsing a note."""

import re
import string
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice

from memrepo_notes.files.files import MEMORY, Files, is_markdown
from memrepo_notes.markdown import BULLET, Block, blocks
from memrepo_notes.text import BOM, folded, likeness, words

_ALIKE = 0.6
# Only the latest lines with each word count, since a word that is in more of them says little.
_PER_WORD = 12
_CANDIDATES = 3
# Each word costs a scan of the notes, so a long entry is looked for by its longest words.
_MAX_WORDS = 16
# A larger drive has its largest notes left out.
_MAX_BYTES = 2 << 20
# Entries that are saved later are held by word, which takes this much memory for each character. Once they take twice
# as much as the notes, and some more, the notes are read again.
_PER_SAVED_CHAR, _SPARE_BYTES = 30, 64 << 10

_IN_WORDS = (string.ascii_lowercase + string.digits + "+#\n").encode() + bytes(range(128, 256))
_BLANKED = bytes(byte if byte in _IN_WORDS else ord(" ") for byte in bytes(range(256)).lower())
_REST_OF_LINE = re.compile(rb"[^\r\n]*")

_Entry = tuple[str, str]  # its path and its key


class _NoteTexts:
    """The text of a revision's notes in one piece, which is scanned for words."""

    def __init__(self, files: Files) -> None:
        self._paths: list[str] = []
        self._texts: list[bytes] = []
        parts, room = [], _MAX_BYTES
        for path in sorted(filter(is_markdown, files), key=lambda path: (path != MEMORY, len(files[path].data))):
            data = files[path].data
            if (room := room - len(data)) < 0:
                break
            text = None if data.isascii() and b"\r" not in data else _with_line_feeds(files[path].text)
            self._paths.append(path)
            self._texts.append(data if text is None else text.encode())
            parts.append((data if text is None else folded(text).encode()) + b"\n")
        self._starts = list(accumulate(map(len, parts), initial=0))
        self._words = b"".join(parts).translate(_BLANKED)

    @property
    def memory_bytes(self) -> int:
        return 2 * len(self._words)

    def lines_with(self, word: str) -> Iterator[int]:
        """Yield the offset of each line that has the word, last first."""
        # Other scripts may have no spaces between words, and have punctuation of their own.
        needle, text = f" {word}".encode() if word.isascii() else word.encode(), self._words
        end = len(text)
        for _ in range(20 * _PER_WORD):
            if (end := text.rfind(needle, 0, end)) < 0:
                return
            if not (word.isascii() and text[end + len(needle) : end + len(needle) + 1].isalnum()):
                end = text.rfind(b"\n", 0, end) + 1
                yield end

    def bullet_at(self, offset: int) -> tuple[str, Block] | None:
        """Return the path and the block of the line at this offset, if that is a bullet."""
        note = bisect_right(self._starts, offset) - 1
        text, start = self._texts[note], offset - self._starts[note]
        if not text.isascii():
            # Folding has changed the offsets, but not the lines.
            above = self._words.count(b"\n", self._starts[note], offset)
            start = len(text) - len(text.split(b"\n", above)[-1])
        rest = _REST_OF_LINE.match(text, start)
        line = rest[0].decode() if rest else ""
        return (self._paths[note], blocks.bullet("", f"{line}\n", in_index=False)) if BULLET.match(line) else None


def _with_line_feeds(text: str) -> str:
    """Return a note's text with its lines ending as the parser takes them to."""
    return text.removeprefix(BOM) if "\n" in text else text.removeprefix(BOM).replace("\r", "\n")


class SimilarityIndex:
    """Finds entries by their words, only to warn a writer of a similar entry.

    Similar entries can contradict each other ("always" and "never" differ by one word), so it never decides anything.
    It reads the notes when it is first asked, and must be told of each change after that.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._notes: _NoteTexts | None = None
        self._saved: dict[_Entry, str] = {}
        self._by_word: dict[str, list[_Entry]] = {}
        self._removed: set[_Entry] = set()
        self._chars = 0

    @property
    def is_ready(self) -> bool:
        """Whether the notes have been read."""
        return self._notes is not None

    @property
    def memory_bytes(self) -> int:
        return self._notes.memory_bytes + self._chars * _PER_SAVED_CHAR if self._notes else 0

    def add(self, path: str, block: Block) -> None:
        if self._has_room_for(block):
            self._saved[entry := (path, block.key)] = block.text
            for word in set(words(block.text)):
                holders = self._by_word.setdefault(word, [])
                holders.append(entry)
                del holders[:-_PER_WORD]

    def discard(self, path: str, block: Block) -> None:
        if self._has_room_for(block):
            self._saved.pop((path, block.key), None)
            self._removed.add((path, block.key))

    def like(self, files: Files, text: str) -> list[_Entry]:
        """Return (path, key) for entries like this text, the most similar first. `files` is the drive's tip.

        The index may be out of date, so the caller must check that each entry is still there.
        """
        notes = self._notes = self._notes or _NoteTexts(files)
        own = frozenset(words(text))
        saved, lines = Counter[_Entry](), Counter[int]()
        for word in sorted(own, key=lambda word: (-len(word), word))[:_MAX_WORDS]:
            latest = self._by_word.get(word, ())
            saved.update(filter(self._saved.__contains__, latest))
            lines.update(islice(notes.lines_with(word), _PER_WORD - len(latest)))
        bullets = filter(None, (notes.bullet_at(offset) for offset, _ in lines.most_common(_PER_WORD)))
        current = (((path, block.key), block.text) for path, block in bullets if (path, block.key) not in self._removed)
        found = dict(islice(current, _CANDIDATES))
        found |= {entry: self._saved[entry] for entry, _ in saved.most_common(_CANDIDATES)}
        scored = sorted(((likeness(own, frozenset(words(other))), at) for at, other in found.items()), reverse=True)
        return [entry for score, entry in scored if score >= _ALIKE]

    def _has_room_for(self, block: Block) -> bool:
        """Count a change. Return False if it need not be recorded, because the notes will be read again."""
        self._chars += len(block.text) + 16 if self._notes else 0
        if self._notes and self._chars * _PER_SAVED_CHAR > 2 * self._notes.memory_bytes + _SPARE_BYTES:
            self.clear()
        return self.is_ready
