"""Parses the setting that lists the origins which may frame the pages and call the API from a browser."""

import re
from urllib.parse import urlsplit

_ORIGIN = re.compile(r"(https?)://((?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)*)(:[0-9]{1,5})?/?")
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def read_origins(listed: str) -> list[str]:
    """Return the origins as a browser spells them. Anything else is refused, since they go into a header."""
    origins = []
    for number, given in enumerate(listed.lower().replace(",", " ").split(), 1):
        found = _ORIGIN.fullmatch(given)
        if found is None:
            raise ValueError(f"entry {number} must be like https://app.example.com or https://*.example.com, no path")
        scheme, host, port = found.groups("")
        origins.append(f"{scheme}://{host}{'' if port == _USUAL_PORTS[scheme] else port}")
    return origins


def origin_of(url: str) -> str:
    """Return the origin of an HTTP URL, as a browser spells it."""
    parts = urlsplit(url.lower())
    return f"{parts.scheme}://{parts.netloc.removesuffix(_USUAL_PORTS[parts.scheme])}"


def pattern_of(origins: list[str]) -> str:
    """Return a regular expression that matches any of the origins, where `*` stands for any subdomain."""
    return "|".join(re.escape(origin).replace(r"\*", "[a-z0-9.-]+") for origin in origins)
