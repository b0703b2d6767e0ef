"""Recognises quotations of a drive's lines in messages, from hashes alone, once all of the drive has gone.

A fingerprint is a hash of a line's tokens. Case and punctuation count, since a drive's lines may be as short as
"Python" or "} else {". Numbers are blurred, so that no guess can single one out. To be searched for, a fingerprint also
has the number of tokens, and a hash of the first three that is too short to tell which they are.
"""

import re
from collections.abc import Iterable
from functools import cache, partial
from hashlib import blake2b
from zlib import crc32

from memrepo_notes.erasure.erased_numbers import digits_of_number, number_fingerprint
from memrepo_notes.erasure.erased_text import LINE
from memrepo_notes.text import tokens

_MIN_CHARS, _MAX_TOKENS, _START_TOKENS = 6, 64, 3
_START_MASK = 0xFFFFF
# Any number of backslashes counts as one, since JSON may be nested in JSON.
_ESCAPE = re.compile(r"\\+(?:u(?P<unit>[0-9a-fA-F]{4})|(?P<space>[nrt]))?")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def quote_fingerprints(key: bytes, quotes: Iterable[str]) -> set[str]:
    """Return the fingerprints by which `QuotedLines` recognises the quotes."""
    texts = (text for quote in quotes if len(text := unescaped(quote).strip()) >= _MIN_CHARS)
    runs = ([_blurred(key, token) for token in tokens(text)[:_MAX_TOKENS]] for text in texts)
    starts = ((crc32(b"".join(run[:_START_TOKENS]), crc32(key)) & _START_MASK, run) for run in runs)
    return {f"{start:05x}{_hash(key, run)}{len(run)}" for start, run in starts}


class QuotedLines:
    def __init__(self, key: bytes, fingerprints: Iterable[str]) -> None:
        self._key, self._blurred = key, cache(partial(_blurred, key))
        self._hashes: set[str] = set()
        self._lengths: dict[int, tuple[int, ...]] = {}  # by the hash of the start
        for fingerprint in fingerprints:
            start, length = int(fingerprint[:5], 16), int(fingerprint[17:])
            self._lengths[start] = tuple({*self._lengths.get(start, ()), length})
            self._hashes.add(fingerprint[5:17])

    def without(self, text: str) -> str:
        """Return the text without the lines that hold a quotation."""
        return "".join(line for line in LINE.findall(text) if not self._quotes(line)) if self._hashes else text

    def _quotes(self, line: str) -> bool:
        found, salt = list(map(self._blurred, tokens(unescaped(line)))), crc32(self._key)
        for at in range(len(found)):
            start = salt
            for token in found[at : at + _START_TOKENS]:
                start = crc32(token, start)
                for length in self._lengths.get(start & _START_MASK, ()):
                    if _hash(self._key, found[at : at + length]) in self._hashes:
                        return True
        return False


def unescaped(text: str) -> str:
    """Return the text without the escapes of JSON, Markdown or a terminal. An escaped line break becomes a space."""
    text = _ESCAPE.sub(lambda one: chr(int(one["unit"], 16)) if one["unit"] else " " * bool(one["space"]), text)
    # JSON writes some characters as two surrogates.
    return _COLOUR.sub("", text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _blurred(key: bytes, token: str) -> bytes:
    return f"{number_fingerprint(key, token) if digits_of_number(token) else token} ".encode()


def _hash(key: bytes, run: list[bytes]) -> str:
    return blake2b(b"".join(run), key=key, digest_size=6).hexdigest()
