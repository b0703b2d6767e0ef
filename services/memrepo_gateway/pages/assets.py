"""The style sheet, the script and the icon. Each name holds a digest of the content, so a browser keeps it for good."""

from functools import cache
from hashlib import sha256
from importlib.resources import files

from fastapi import Response

_TYPES = {"pages.css": "text/css", "pages.js": "text/javascript", "icon.svg": "image/svg+xml"}
# The style sheet is written in parts and sent as one.
_PARTS = {"pages.css": ("base.css", "frame.css", "notes.css", "cards.css")}


@cache
def _content(name: str) -> bytes:
    return b"".join((files(__package__) / "static" / part).read_bytes() for part in _PARTS.get(name, [name]))


@cache
def versioned(name: str) -> str:
    return f"{sha256(_content(name)).hexdigest()[:10]}.{name}"


def serve(asked: str) -> Response | None:
    name = asked.partition(".")[2]
    if name not in _TYPES:
        return None
    # During an upgrade, a page from one gateway asks another for its version. That answer must not be kept.
    keep = "public, max-age=31536000, immutable" if asked == versioned(name) else "no-store"
    return Response(_content(name), 200, {"Cache-Control": keep, "X-Content-Type-Options": "nosniff"}, _TYPES[name])
