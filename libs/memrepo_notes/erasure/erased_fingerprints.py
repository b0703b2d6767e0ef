"""Recognises erased content when an import brings it back, from hashes alone.

The erased text itself is not kept, only fingerprints of it. A text is found wherever the erasure would have found it. A
file is recognised by its bytes, by its name together with any of its lines, or by most of its lines. A short number is
recognised only in the lines that it was erased from, since any fingerprint that told it from others would reveal it.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b

from memrepo_notes.erasure.erased_numbers import ErasedNumbers, digits_of_number, number_fingerprint
from memrepo_notes.erasure.erased_text import ErasedText, quotes_in, spellings_of, text_of, without_index_lines
from memrepo_notes.files import MEMORY, File, is_markdown
from memrepo_notes.imports import ImportedFolder
from memrepo_notes.markdown import blocks
from memrepo_notes.text import encoding, normalised

# A fingerprint's first letter gives its kind. Fingerprints are stored, so their format must not change.
TEXT, _NAME, _BYTES, _LINE, _ENTRY, _ANY_CASE = "tnblei"
_START = 4
_STRING = re.compile(r'"((?>(?:[^"\\\n]|\\.)*))"')
# With fewer digits, a number's fingerprint fits too many others to be searched for.
_MIN_DIGITS = 6
_CACHE_SIZE = 1 << 17
_REMEDY = "To restore it, save it explicitly."


def fingerprints_of(
    key: bytes,
    text: str | None,
    names: Iterable[str],
    blobs: Iterable[str],
    quotes: Iterable[str],
    lines: Iterable[str] = (),
    *,
    ignore_case: bool = False,
) -> list[str]:
    """Return the fingerprints to store for one erasure.

    `text` is the erased text, and `lines` are those that held it. `names`, `blobs` and `quotes` are an erased file's
    paths, blob ids and lines.
    """
    texts = [text] if text else []
    if text and 0 < digits_of_number(text) < _MIN_DIGITS:
        texts += [line for line in lines if text.lower() in line.lower()]
    return [
        *(_LINE + _keyed_hash(key, blocks.key_of(quote)) for quote in quotes),
        *(_BYTES + _keyed_hash(key, blob) for blob in blobs),
        *(_NAME + _keyed_hash(key, _name_of(name)) for name in names),
        *(fingerprint for one in texts for fingerprint in _text_fingerprints(key, one, ignore_case)),
    ]


def entry_fingerprints(key: bytes, entry_keys: Iterable[str]) -> list[str]:
    """Return the fingerprints of an erased entry's wordings, which match a line only if it says just the same."""
    return [_ENTRY + _keyed_hash(key, entry_key) for entry_key in entry_keys]


def most_important(fingerprints: Iterable[str], count: int) -> list[str]:
    """Return at most so many. Those of files' lines are left out, and then those of their names and bytes."""
    kept = sorted((one for one in fingerprints if one[0] != _LINE), key=lambda one: one[0] not in (_NAME, _BYTES))
    return kept[-count:]


def of_texts(fingerprints: Iterable[str], min_chars: int = 0) -> list[str]:
    """Return those that erasures by text have left: of numbers, and of other texts that are at least so long."""
    texts = ((one, one.removeprefix(_ANY_CASE)) for one in fingerprints if one[0] not in (_NAME, _BYTES, _LINE, _ENTRY))
    return [one for one, bare in texts if bare[0] != TEXT or int(bare[17:]) >= min_chars]


def _text_fingerprints(key: bytes, text: str, ignore_case: bool) -> list[str]:
    """Return a fingerprint for each spelling of a text.

    It has the text's length and a hash of its first characters, so that it can be searched for. That hash is only one
    byte: a longer one would let the beginning be guessed apart from the rest.
    """
    spellings = sorted(set(spellings_of(text, ignore_case=ignore_case)))
    if digits := digits_of_number(text):
        # An escape in a spelling may add digits, and a second hash would single the number out.
        return [number_fingerprint(key, one) for one in spellings if digits_of_number(one) == digits]
    kind = _ANY_CASE + TEXT if ignore_case else TEXT
    return [f"{kind}{_keyed_hash(key, one[:_START])[:2]}--{_keyed_hash(key, one)}{len(one)}" for one in spellings]


class ErasedFingerprints(ErasedText):
    """Searches as `ErasedText` does, but knows only the fingerprints and their keys, of which the first is current."""

    def __init__(self, keys: Sequence[bytes], fingerprints: Collection[str]) -> None:
        super().__init__(())
        self._keys = keys
        self._numbers = ErasedNumbers(keys[0] if keys else b"", fingerprints)
        self._entries = {fingerprint[1:] for fingerprint in fingerprints if fingerprint[0] == _ENTRY}
        any_case = [fingerprint[1:] for fingerprint in fingerprints if fingerprint[0] == _ANY_CASE]
        self._any_case = ErasedFingerprints(keys[:1], any_case) if any_case else None
        self._of_files = {fingerprint for fingerprint in fingerprints if fingerprint[0] in (_NAME, _BYTES, _LINE)}
        self._texts: dict[str, dict[int, set[str]]] = {}  # hashes of whole texts, by hash of their start and by length
        for fingerprint in (fingerprint for fingerprint in fingerprints if fingerprint[0] == TEXT):
            by_length = self._texts.setdefault(fingerprint[1:5].rstrip("-"), {})
            by_length.setdefault(int(fingerprint[17:]), set()).add(fingerprint[5:17])
        self._widths = {min(_START, length) for by_length in self._texts.values() for length in by_length}
        self._starting = lru_cache(_CACHE_SIZE)(self._texts_at)

    def _holds(self, text: str) -> bool:
        if self._any_case and self._any_case.found_in(text.casefold()):
            return True
        # A copy of an entry in another file is a line or a string.
        lines = [*text.splitlines(), *_STRING.findall(text)] if self._entries else []
        own = (line for line in lines if blocks.BULLET.match(line.removeprefix(encoding.BOM)) or " " in line.strip())
        if any(_keyed_hash(self._keys[0], blocks.key_of(text_of(line))) in self._entries for line in own):
            return True
        if self._numbers and (
            self._numbers.found_in(text, _MIN_DIGITS)
            or any(map(self._numbers.matches, map(text_of, text.splitlines())))
        ):
            return True
        return any(
            _keyed_hash(key, text[at : at + length]) in hashes
            for width in self._widths
            for at in range(len(text) - width + 1)
            for key, length, hashes in self._starting(text[at : at + width])
        )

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
            data, lines = self.split_file(file.data, is_note=is_markdown(path))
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

    def _texts_at(self, start: str) -> list[tuple[bytes, int, set[str]]]:
        """Return (key, length, hashes) for the erased texts that may begin with these characters."""
        # The keys after the first are those of release 0.1.0, which kept two bytes of this hash.
        starts = [(key, _keyed_hash(key, start)[: 4 if at else 2]) for at, key in enumerate(self._keys)]
        return [(key, *texts) for key, hashed in starts for texts in self._texts.get(hashed, {}).items()]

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


def _quotes(data: bytes) -> list[str]:
    decoded = encoding.decode(data)
    return quotes_in(map(text_of, decoded[0].splitlines() if decoded else ()))


def _name_of(path: str) -> str:
    """Return the file's name without its folder, which an import's prefix or a wrapping folder may change."""
    return normalised("NFC", posixpath.basename(path))


def _keyed_hash(key: bytes, text: str) -> str:
    return blake2b(text.encode(errors="replace"), key=key, digest_size=6).hexdigest()
