"""A file's bytes and its text, whichever way it travelled."""

import base64
import re

from memrepo_contracts.drive import FileContent

_STRAY = re.compile("[\udc80-\udcff]")


def bytes_of(file: FileContent) -> bytes:
    return base64.b64decode(file.content) if file.encoding == "base64" else file.content.encode()


def text_of(file: FileContent) -> str | None:
    """Without a byte order mark. None for a binary file."""
    if file.charset is None:
        return None
    data = bytes_of(file)
    try:
        text = data.decode(file.charset)
    except (LookupError, UnicodeError):
        # UTF-8 with stray bytes of the older encoding.
        text = data.decode(errors="surrogateescape")
        text = _STRAY.sub(lambda byte: byte[0].encode(errors="surrogateescape").decode("cp1252", "replace"), text)
    return text.removeprefix("\ufeff")
