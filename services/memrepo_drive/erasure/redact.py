"""Takes what is erased out of a drive's paths and files, and records what it took out."""

import posixpath
from collections.abc import Callable, Container, Iterable, Mapping
from itertools import count

from memrepo_contracts.erasure import Lineage, Target
from memrepo_drive.erasure.erased_lines import ErasedLines
from memrepo_drive.history import CommitPosition, FileRenames
from memrepo_notes.erasure import (
    EntryCopies,
    EntryQuotes,
    EntryRemover,
    ErasedEntry,
    ErasedText,
    Place,
    erased_text_of,
    quotes_in,
    without_index_lines,
)
from memrepo_notes.files import MEMORY, File, is_markdown, key_in
from memrepo_notes.text import encoding, normalised


class Redactor:
    def __init__(
        self,
        target: Target,
        renames: FileRenames | None,
        emptied: Mapping[str, File],
        entry: ErasedEntry,
        epoch: int,
        taken: Container[str],
        lines: ErasedLines,
    ) -> None:
        """`renames` traces the target's path, and `entry` its entry. A renamed file gets no path that is `taken`.

        `emptied` has what is to be left of the erased notes that keep other files in a project.
        """
        self.erased_text = erased_text_of(target)  # to find quotes, as in messages
        self._in_files = ErasedText([target.text] if target.text else [], ignore_case=target.ignore_case)
        self._entry, self._lineage = entry, (lineage := target.lineage)
        self._remover = None
        if lineage and isinstance(quotes := self.erased_text, EntryQuotes):
            self._remover = EntryRemover(
                lineage.wordings, set(lineage.keys), lineage.paths, quotes, _copies_of(lineage)
            )
        self._renames, self._emptied, self._target = renames, emptied, target
        self._staying = {line for file in emptied.values() for line in file.data.decode().splitlines()}
        self._free = (f"erased-{epoch}-{number}" for number in count(1))
        self._taken = taken
        self._renamed: dict[str, str] = {}
        self._entry_in: dict[bytes | None, int] = {}  # by blob id, a hash of the erased entry's lines in it
        self.paths: set[str] = set()  # the files that held erased content
        self.copied_in: set[str] = set()  # the files that held a copy of the erased entry
        self.names: set[str] = set()  # the files that are erased whole
        self.names_with_text: set[str] = set()  # the files that are renamed
        self.blobs: dict[str, None] = {}  # the blob ids of those files' versions
        self._lines = lines

    def path(self, path: str, when: CommitPosition) -> str | None:
        """Return a file's path after the erasure, or None if the whole file is erased."""
        if path in self._emptied:
            return path
        if self._target.all or (self._renames and self._renames.has(path, when)):
            self.names.add(normalised("NFC", path))
            return None
        if path == MEMORY or not self._in_files.found_in(f"{path}\n{normalised('NFC', path)}"):
            return path
        self.names_with_text.add(normalised("NFC", path))
        if path not in self._renamed:
            extension = posixpath.splitext(path)[1]
            names = (stem + ("" if self._in_files.found_in(extension) else extension) for stem in self._free)
            self._renamed[path] = next(name for name in names if name not in self._taken)
        return self._renamed[path]

    def spared(self, when: CommitPosition) -> frozenset[Place]:
        """Return the places at which another entry had a wording of the erased one."""
        return self._entry.spared_at(when.base) | self._entry.spared_at(when.merged)

    def changes_entry(self, old: bytes | None, new: bytes | None) -> bool:
        """Return whether the erased entry differs between two blobs, which `content` has seen."""
        return self._entry_in.get(old) != self._entry_in.get(new)

    def message(self, message: str, *, is_about_it: bool) -> str:
        """Return a commit message without its quotations. That of a commit which changed an erased entry loses more."""
        quotes = self.erased_text
        return (
            quotes.without_mentions(message)
            if is_about_it and isinstance(quotes, EntryQuotes)
            else quotes.without(message)
        )

    def content(self, path: str, oid: bytes, data: bytes, when: CommitPosition) -> bytes:
        """Return a file's content without the erased lines, and MEMORY.md without links to erased files."""
        if empty := self._emptied.get(path):
            if data != empty.data:
                self.names.add(path)
                self.drop(oid, data)
            return empty.data
        if self._remover:
            data, lines = self._remover.without(normalised("NFC", path), data, self.spared(when))
            self._entry_in |= {oid: hash(tuple(lines))} if lines else {}
            data, before = self._remover.without_copies(path, data), data
            self.copied_in |= {normalised("NFC", path)} if data != before else set()
        else:
            data, lines = self._in_files.split_file(data, is_note=is_markdown(path))
        # A nested line goes for its bullet's sake, and an entry elsewhere may say the same.
        self._lines.add(lines, has_key=self._in_files.found_in)
        if (renames := self._renames) and path == MEMORY:
            return without_index_lines(data, renames.names, lambda listed: renames.has(listed, when))[0]
        return data

    def drop(self, oid: bytes, data: bytes) -> None:
        """Record the blob id and the lines of a file that is erased whole."""
        decoded = encoding.decode(data)
        lines = decoded[0].splitlines() if decoded else []
        self._lines.add((line for line in lines if line not in self._staying), has_key=lambda _: True)
        if data.strip():
            self.blobs[oid.hex()] = None

    def learn_quotes(self, texts: Callable[[], Iterable[str]]) -> list[str]:
        """Have `erased_text` find the dropped lines that occur in the texts, and return them. The rest are too many."""
        quoted = set(self._target.quotes)
        for lines in self._lines.parts():
            quotes = ErasedText(quotes_in(lines))
            quoted.update(spelling for text in texts() for spelling in quotes.spellings_in(text))
        self.erased_text = ErasedText(quoted, {*self._target.names, *self.names})
        return sorted(quoted)

    @property
    def entry_keys(self) -> set[str]:
        """The keys of the erased entry's wordings and index lines."""
        if not (self._remover and self._lineage):
            return set()
        return {*self._lineage.keys, *self._remover.index_keys} - set(map(key_in, self._lineage.twins))


def _copies_of(lineage: Lineage) -> EntryCopies:
    """Return what finds the entry's copies. Words that an entry which stays has too may be a copy of that one."""
    others = "\n".join(lineage.others)
    own = [text for text in lineage.wordings if not any(EntryCopies([text]).spans(others))]
    return EntryCopies(own, lineage.details if own else ())
