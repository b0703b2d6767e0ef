"""Recognises erased content when an import brings it back, from keyed hashes alone.

The erased text itself is not kept, only fingerprints of it. A text is found wherever the erasure would have found it. A
file is recognised by its bytes, by its name together with any of its lines, or by most of its lines.
"""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b

from memrepo_notes.erasure.erased_text import ErasedText, quote_in, spellings_of, text_of, without_index_lines
from memrepo_notes.files import MEMORY, File
from memrepo_notes.imports import ImportedFolder
from memrepo_notes.markdown import blocks
from memrepo_notes.text import encoding, normalised

# A fingerprint's first letter gives its kind. Fingerprints are stored, so their format must not change.
TEXT, _NAME, _BYTES, _LINE = "tnbl"
_START = 4
_CACHE_SIZE = 1 << 17
_REMEDY = "To restore it, save it explicitly."


def fingerprints_of(
    key: bytes, text: str | None, names: Iterable[str], blobs: Iterable[str], quotes: Iterable[str]
) -> list[str]:
    """Return the fingerprints to store for one erasure, the most important last.

    `text` is the erased text. `names`, `blobs` and `quotes` are an erased file's paths, blob ids and lines. A text's
    fingerprint includes its length and a short hash of its first characters, so that it can be searched for.
    """
    spellings = sorted(set(spellings_of(text))) if text else []
    return [
        *(_LINE + _keyed_hash(key, blocks.key_of(quote)) for quote in quotes),
        *(_BYTES + _keyed_hash(key, blob) for blob in blobs),
        *(_NAME + _keyed_hash(key, _name_of(name)) for name in names),
        *(f"{TEXT}{_keyed_hash(key, one[:_START])[:4]}{_keyed_hash(key, one)}{len(one)}" for one in spellings),
    ]


class ErasedFingerprints(ErasedText):
    """Searches as `ErasedText` does, but knows only the fingerprints and the keys that they were made with."""

    def __init__(self, keys: Collection[bytes], fingerprints: Collection[str]) -> None:
        super().__init__(())
        self._keys = keys
        self._of_files = {fingerprint for fingerprint in fingerprints if fingerprint[0] != TEXT}
        self._texts: dict[str, dict[int, set[str]]] = {}  # hashes of whole texts, by hash of their start and by length
        for fingerprint in (fingerprint for fingerprint in fingerprints if fingerprint[0] == TEXT):
            self._texts.setdefault(fingerprint[1:5], {}).setdefault(int(fingerprint[17:]), set()).add(fingerprint[5:17])
        self._widths = {min(_START, length) for by_length in self._texts.values() for length in by_length}
        self._starting = lru_cache(_CACHE_SIZE)(self._texts_at)

    def found_in(self, text: str) -> bool:
        for width in self._widths:
            starts = set(zip(*(text[at:] for at in range(width)), strict=False))
            if any(self._matches_at(text, start) for start in starts if self._starting(start)):
                return True
        return False

    def holds(self, path: str, oid: bytes, data: bytes) -> bool:
        """Return whether a version of a file is an erased file, or has erased text in its path or data.

        `data` may be only the part that is new in this version.
        """
        return self._is_erased(path, oid, data) or self.found_in(path) or bool(self.split_file(data)[1])

    def remove_from(self, folder: ImportedFolder) -> None:
        """Remove erased files and lines from an imported folder, and report them in its `skipped`."""
        gone = set()
        for path, file in list(folder.files.items()):
            if self._is_erased(path, file.id, file.data) or (path != MEMORY and self.found_in(path)):
                del folder.files[path]
                gone.add(path)
                folder.skipped[path] = f"This file, or a part of its name, was erased from the drive. {_REMEDY}"
        for path, file in list(folder.files.items()):
            data, lines = self.split_file(file.data)
            if lines and encoding.decode(file.data) is None:
                del folder.files[path]
                folder.skipped[path] = f"This file contains text that was erased from the drive. {_REMEDY}"
                continue
            if path == MEMORY and gone:
                data, listed = without_index_lines(data, gone, gone.__contains__)
                lines += listed
            if lines:
                folder.files[path] = File(data)
                folder.skipped[path] = f"{len(lines):,} of its lines contain erased text. {_REMEDY}"

    def _texts_at(self, start: tuple[str, ...]) -> list[tuple[bytes, int, set[str]]]:
        """Return (key, length, hashes) for the erased texts that may begin with these characters."""
        found = ((key, self._texts.get(_keyed_hash(key, "".join(start))[:4], {})) for key in self._keys)
        return [(key, length, hashes) for key, by_length in found for length, hashes in by_length.items()]

    def _matches_at(self, text: str, start: tuple[str, ...]) -> bool:
        """Return whether an erased text begins at any occurrence of `start` in the text."""
        texts, wanted, at = self._starting(start), "".join(start), -1
        while (at := text.find(wanted, at + 1)) >= 0:
            if any(_keyed_hash(key, text[at : at + length]) in hashes for key, length, hashes in texts):
                return True
        return False

    def _is_erased(self, path: str, oid: bytes, data: bytes) -> bool:
        """Return whether this is a file that was erased whole."""

        def is_known(kind: str, text: str) -> bool:
            return any(kind + _keyed_hash(key, text) in self._of_files for key in self._keys)

        is_named = is_known(_NAME, _name_of(path))
        if not self._of_files or (path == MEMORY and not is_named):
            return False
        if is_known(_BYTES, oid.hex()):
            return True
        found = [is_known(_LINE, blocks.key_of(quote)) for quote in _quotes(data)]
        return any(found) if is_named else 2 * sum(found) > len(found)


def _quotes(data: bytes) -> Iterator[str]:
    decoded = encoding.decode(data)
    return filter(None, map(quote_in, map(text_of, decoded[0].splitlines() if decoded else ())))


def _name_of(path: str) -> str:
    """Return the file's name without its folder, which an import's prefix or a wrapping folder may change."""
    return normalised("NFC", posixpath.basename(path))


def _keyed_hash(key: bytes, text: str) -> str:
    return blake2b(text.encode(errors="replace"), key=key, digest_size=6).hexdigest()
