"""Bytes to text. Whatever `decode` accepts, `encode` gives back byte for byte, unless it mixes two encodings."""

import codecs
import re

BOM = "\ufeff"
UTF8 = "utf-8"
# UTF-8 into which a program has written a few bytes of the older encoding.
MIXED = "utf-8 and windows-1252"

_STRAY = re.compile("[\udc80-\udcff]")
# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def decode(data: bytes) -> tuple[str, str] | None:
    """The text, with its byte order mark if it has one, and the encoding. None for a binary file."""
    for encoding in _candidates(data):
        try:
            text = _mixed(data) if encoding == MIXED else data.decode(encoding)
        except UnicodeError:
            continue
        return None if "\0" in text else (text, encoding)
    return None


def encode(text: str, encoding: str) -> bytes:
    return text.encode(UTF8 if encoding == MIXED else encoding)


def _mixed(data: bytes) -> str:
    text = data.decode(UTF8, "surrogateescape")
    stray = len(_STRAY.findall(text))
    if len(text) - len(text.encode("ascii", "ignore")) <= 2 * stray:
        raise UnicodeError
    return _STRAY.sub(lambda byte: byte[0].encode(UTF8, "surrogateescape").decode("windows-1252", "replace"), text)


def _candidates(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    if b"\0" not in data:
        return (UTF8, MIXED, "windows-1252", "latin-1")
    # UTF-16 without a mark shows in the ASCII of Markdown: the zero bytes are all on one side.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > 4 * min(even, odd) and max(even, odd) * 8 >= len(data):
        return ("utf-16-le" if odd > even else "utf-16-be",)
    return ()
