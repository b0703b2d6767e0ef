"""Recognises an erased number, such as a PIN or a phone number, by a fingerprint that cannot tell which it was.

There are so few numbers of one shape that a full hash would give the number to anyone who tried them all. So the
fingerprint is the shape, such as `###-####`, and a hash so short that about a hundred numbers, or more, share it.
"""

from collections.abc import Collection
from hashlib import blake2b
from string import ascii_letters, digits

# The first letter of a number's fingerprint.
NUMBER = "d"

_SHAPES = str.maketrans(dict.fromkeys(digits, "#") | dict.fromkeys(ascii_letters, "a"))
_MIN_DIGITS, _MAX_DIGITS, _MAX_LETTERS, _MAX_CHARS = 3, 16, 3, 32
_MAX_HASH_DIGITS = 6


def digits_of_number(text: str) -> int:
    """Return how many digits the text has if it is little more than a number, and otherwise 0."""
    if len(text) > _MAX_CHARS:
        return 0
    count, letters = sum(character in digits for character in text), "".join(filter(str.isalpha, text))
    return count if _MIN_DIGITS <= count <= _MAX_DIGITS and len(letters) <= _MAX_LETTERS and letters.isascii() else 0


def number_fingerprint(key: bytes, number: str) -> str:
    """Return a number's fingerprint, which ignores case: a hash that has two digits fewer than it, and its shape."""
    kept = min(max(digits_of_number(number) - 2, 0), _MAX_HASH_DIGITS)
    # Only the digits are hashed: different hashes for two spellings would together single the number out.
    value, letters = "".join(filter(str.isdigit, number)), "".join(filter(str.isalpha, number))
    return f"{NUMBER}{_hash(key, value) % 10**kept}.{_hash(key, letters) % 100}:{number.translate(_SHAPES)}"


def _hash(key: bytes, text: str) -> int:
    return int.from_bytes(blake2b(text.lower().encode(errors="replace"), key=key, digest_size=8).digest())


class ErasedNumbers:
    """Searches for the numbers among some fingerprints."""

    def __init__(self, key: bytes, fingerprints: Collection[str]) -> None:
        self._key = key
        self._known = {fingerprint for fingerprint in fingerprints if fingerprint[0] == NUMBER}
        self._shapes = {fingerprint.partition(":")[2] for fingerprint in self._known}

    def __bool__(self) -> bool:
        return bool(self._known)

    def matches(self, text: str) -> bool:
        """Return whether the whole text may be an erased number."""
        return text.translate(_SHAPES) in self._shapes and number_fingerprint(self._key, text) in self._known

    def found_in(self, text: str, min_digits: int) -> bool:
        """Return whether any part of the text may be an erased number that has at least so many digits."""
        wanted = [shape for shape in self._shapes if shape.count("#") >= min_digits]
        shapes = text.translate(_SHAPES) if wanted else ""
        for shape in wanted:
            at = -1
            while (at := shapes.find(shape, at + 1)) >= 0:
                if self.matches(text[at : at + len(shape)]):
                    return True
        return False
