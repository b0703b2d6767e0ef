"""Decodes a file's bytes into text, and encodes text back.

Whatever `decode` accepts, `encode` gives back byte for byte, except `MIXED` text, which comes back as clean UTF-8.
"""

import codecs

from bs4.dammit import UnicodeDammit

BOM = "\ufeff"
UTF8 = "utf-8"
# UTF-8 into which some program has written a few bytes of Windows-1252. The API reports it under this name.
MIXED = "utf-8 and windows-1252"

# Tried in this order unless a byte order mark decides. Latin-1 never fails, so the library never asks chardet to guess.
_ENCODINGS = (UTF8, MIXED, "windows-1252", "latin-1")
# The library's names for the encodings with a byte order mark, and the API's.
_WIDE = {"utf-16le": "utf-16-le", "utf-16be": "utf-16-be", "utf-32le": "utf-32-le", "utf-32be": "utf-32-be"}
# The library takes an empty result for a failure, and logs a warning.
_EMPTY = {b"": ("", UTF8)} | {BOM.encode(name): (BOM, name) for name in (UTF8, *_WIDE.values())}
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("windows-1252", "replace") for byte in range(0x80, 0x100)}


def decode(data: bytes) -> tuple[str, str] | None:
    """Return the text, with its byte order mark if it has one, and its encoding. Return None for a binary file."""
    if len(data) <= 4 and data in _EMPTY:
        return _EMPTY[data]
    found = UnicodeDammit(data, user_encodings=_ENCODINGS)
    text, name, marked = found.unicode_markup, found.original_encoding, found.detector.sniffed_encoding
    if text is None or name is None or "\0" in text or marked not in (None, UTF8, name):
        return None
    if marked is None:
        return text, name
    return BOM + text, _WIDE.get(name, name) if name == marked else MIXED


def encode(text: str, encoding: str) -> bytes:
    return text.encode(encoding)


def _decode_mixed(data: bytes, errors: str = "strict") -> tuple[str, int]:
    """Decode UTF-8, reading each invalid byte as Windows-1252. Fail if such bytes outnumber the valid characters.

    `UnicodeDammit.detwingle` cannot do this: it leaves the bytes C2 to F4 alone, which are most accented letters.
    """
    text, valid = str(data, UTF8, "surrogateescape"), str(data, UTF8, "ignore")
    strays, non_ascii = len(text) - len(valid), len(valid) - len(valid.encode("ascii", "ignore"))
    if strays > non_ascii:
        raise UnicodeError("The text is mostly not UTF-8.")
    return text.translate(_STRAY_BYTES), len(data)


_MIXED_CODEC = codecs.CodecInfo(codecs.getencoder(UTF8), _decode_mixed, name=MIXED)  # type: ignore[arg-type]
codecs.register({"utf_8_and_windows_1252": _MIXED_CODEC}.get)
