"""Decodes a file that the server sent, as text or as base64, into its bytes or its text."""

import base64
import re

from memrepo_contracts.drive import FileContent

_STRAY = re.compile("[\udc80-\udcff]")


def bytes_of(file: FileContent) -> bytes:
    """Return the file's bytes exactly as they are stored."""
    return base64.b64decode(file.content) if file.encoding == "base64" else file.content.encode()


def text_of(file: FileContent) -> str | None:
    """Return the file's text without a byte order mark, or None for a binary file."""
    if file.charset is None:
        return None
    data = bytes_of(file)
    try:
        text = data.decode(file.charset)
    except (LookupError, UnicodeError):
        # The file is UTF-8 with some stray Windows-1252 bytes.
        text = data.decode(errors="surrogateescape")
        text = _STRAY.sub(lambda byte: byte[0].encode(errors="surrogateescape").decode("cp1252", "replace"), text)
    return text.removeprefix("\ufeff")
