"""Knows what was erased when an import brings it again, from keyed digests alone.

A text is found wherever an erasure finds it. A file is known by its bytes, by its name together with any of its lines,
or by most of its lines.
"""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b

from memrepo_notes.erasure.erased_text import ErasedText, quote_in, spellings_of, text_of, without_index_lines
from memrepo_notes.files.files import MEMORY, File
from memrepo_notes.imports.folder import ImportedFolder
from memrepo_notes.markdown import blocks
from memrepo_notes.text import encoding
from memrepo_notes.text.words import normalised

# The first letter of a mark says what it is of. They are stored, so their form must not change.
TEXT, _NAME, _BYTES, _LINE = "tnbl"
_START = 4
_CACHE_SIZE = 1 << 17
_REMEDY = "A save can teach it again."


def fingerprints_of(
    key: bytes, text: str | None, names: Iterable[str], blobs: Iterable[str], quotes: Iterable[str]
) -> list[str]:
    """The most telling last. That of a text has its length and a short digest of its start, to find it by."""
    spellings = sorted(set(spellings_of(text))) if text else []
    return [
        *(_LINE + _keyed_hash(key, blocks.key_of(quote)) for quote in quotes),
        *(_BYTES + _keyed_hash(key, blob) for blob in blobs),
        *(_NAME + _keyed_hash(key, _name_of(name)) for name in names),
        *(f"{TEXT}{_keyed_hash(key, one[:_START])[:4]}{_keyed_hash(key, one)}{len(one)}" for one in spellings),
    ]


class ErasedFingerprints(ErasedText):
    def __init__(self, keys: Collection[bytes], fingerprints: Collection[str]) -> None:
        super().__init__(())
        self._keys = keys
        self._of_files = {fingerprint for fingerprint in fingerprints if fingerprint[0] != TEXT}
        self._texts: dict[str, dict[int, set[str]]] = {}  # by start and length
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
        """Of a version of a file, or the part that is new in it."""
        return self._is_erased(path, oid, data) or self.found_in(path) or bool(self.split_file(data)[1])

    def remove_from(self, folder: ImportedFolder) -> None:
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
                folder.skipped[path] = f"It holds what was erased from the drive. {_REMEDY}"
                continue
            if path == MEMORY and gone:
                data, listed = without_index_lines(data, gone, gone.__contains__)
                lines += listed
            if lines:
                folder.files[path] = File(data)
                folder.skipped[path] = f"{len(lines):,} of its lines hold what was erased from the drive. {_REMEDY}"

    def _texts_at(self, start: tuple[str, ...]) -> list[tuple[bytes, int, set[str]]]:
        """The key, the length and the digests of those that may start so."""
        found = ((key, self._texts.get(_keyed_hash(key, "".join(start))[:4], {})) for key in self._keys)
        return [(key, length, digests) for key, by_length in found for length, digests in by_length.items()]

    def _matches_at(self, text: str, start: tuple[str, ...]) -> bool:
        texts, wanted, at = self._starting(start), "".join(start), -1
        while (at := text.find(wanted, at + 1)) >= 0:
            if any(_keyed_hash(key, text[at : at + length]) in digests for key, length, digests in texts):
                return True
        return False

    def _is_erased(self, path: str, oid: bytes, data: bytes) -> bool:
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
    """Without its folder, which a prefix or a wrapping folder changes."""
    return normalised("NFC", posixpath.basename(path))


def _keyed_hash(key: bytes, text: str) -> str:
    return blake2b(text.encode(errors="replace"), key=key, digest_size=6).hexdigest()
