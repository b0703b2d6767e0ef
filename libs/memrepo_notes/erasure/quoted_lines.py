"""Recognises quotations of a drive's lines in messages, from hashes alone, once all of the drive has gone.

A fingerprint is a hash of a line's first tokens. Case and punctuation count, since a drive's lines may be as short as
"Python" or "} else {". A number counts by its own fingerprint, so that no guess can single it out.
"""

import re
from collections.abc import Iterable
from hashlib import blake2b

from memrepo_notes.erasure.erased_numbers import digits_of_number, number_fingerprint
from memrepo_notes.text import tokens

_MAX_TOKENS = 12
# Any number of backslashes counts as one, since JSON may be nested in JSON.
_ESCAPE = re.compile(r"\\+(?:u(?P<unit>[0-9a-fA-F]{4})|(?P<space>[nrt]))?")


def quote_fingerprints(key: bytes, quotes: Iterable[str]) -> set[str]:
    """Return the fingerprints by which `QuotedLines` recognises the quotes."""
    runs = (_tokens(key, quote)[:_MAX_TOKENS] for quote in quotes)
    return {_hasher(key, b"".join(run)).hexdigest() for run in runs if run}


class QuotedLines:
    def __init__(self, key: bytes, fingerprints: Iterable[str]) -> None:
        self._key, self._known = key, set(fingerprints)

    def without(self, text: str) -> str:
        """Return the text without the lines that hold a quotation."""
        return "".join(line for line in text.splitlines(True) if not self._quotes(line)) if self._known else text

    def _quotes(self, line: str) -> bool:
        found, empty = _tokens(self._key, line), _hasher(self._key, b"")
        for start in range(len(found)):
            hasher = empty.copy()
            for token in found[start : start + _MAX_TOKENS]:
                hasher.update(token)
                if hasher.hexdigest() in self._known:
                    return True
        return False


def unescaped(text: str) -> str:
    """Return the text without the escapes of JSON and of Markdown. An escaped line break or tab becomes a space."""
    text = _ESCAPE.sub(lambda one: chr(int(one["unit"], 16)) if one["unit"] else " " * bool(one["space"]), text)
    # JSON writes some characters as two surrogates.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _tokens(key: bytes, text: str) -> list[bytes]:
    blurred = (number_fingerprint(key, one) if digits_of_number(one) else one for one in tokens(unescaped(text)))
    return [f"{one} ".encode() for one in blurred]


def _hasher(key: bytes, data: bytes) -> blake2b:
    return blake2b(data, key=key, digest_size=6)
