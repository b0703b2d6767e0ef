"""The origins that may frame the pages and call the API from a browser."""

import re

_ORIGIN = re.compile(r"(https?)://((?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)*)(:[0-9]{1,5})?/?")
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def read_origins(listed: str) -> list[str]:
    """As a browser writes them. They go into a header, so nothing else passes."""
    origins = []
    for number, given in enumerate(listed.lower().replace(",", " ").split(), 1):
        found = _ORIGIN.fullmatch(given)
        if found is None:
            raise ValueError(f"entry {number} must be like https://app.example.com or https://*.example.com, no path")
        scheme, host, port = found.groups("")
        origins.append(f"{scheme}://{host}{'' if port == _USUAL_PORTS[scheme] else port}")
    return origins


def pattern_of(origins: list[str]) -> str:
    return "|".join(re.escape(origin).replace(r"\*", "[a-z0-9.-]+") for origin in origins)
