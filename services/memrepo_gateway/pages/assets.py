"""Serves the style sheet, the script and the icon. Each URL has a hash of the content, so browsers can cache it."""

from functools import cache
from hashlib import sha256
from importlib.resources import files

from fastapi import Response

_TYPES = {"pages.css": "text/css", "pages.js": "text/javascript", "icon.svg": "image/svg+xml"}
# The style sheet is written in parts and sent as one.
_PARTS = {
    "pages.css": (
        "base.css",
        "frame.css",
        "notes.css",
        "cards.css",
        "conflicts.css",
        "review.css",
        "usage.css",
        "reference.css",
    )
}


@cache
def _content(name: str) -> bytes:
    return b"".join((files(__package__) / "static" / part).read_bytes() for part in _PARTS.get(name, [name]))


@cache
def versioned(name: str) -> str:
    """Return the file's name with the hash of its content in front."""
    return f"{sha256(_content(name)).hexdigest()[:10]}.{name}"


def serve(requested: str) -> Response | None:
    """Return the response for a versioned name, or None if there is no such file."""
    name = requested.partition(".")[2]
    if name not in _TYPES:
        return None
    # During an upgrade, one gateway's page may ask another gateway for its version. That response must not be cached.
    cache_control = "public, max-age=31536000, immutable" if requested == versioned(name) else "no-store"
    return Response(
        _content(name), 200, {"Cache-Control": cache_control, "X-Content-Type-Options": "nosniff"}, _TYPES[name]
    )
