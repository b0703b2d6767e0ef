"""Checks that a webhook's URL points at a host that the operator allows.

The check uses the same URL parser as the sender, so the two cannot disagree about the host.
"""

import re

import httpx

from memrepo_contracts.problems import Problem

_NAME = re.compile(rb"[a-z0-9_.-]+|[0-9a-f:.]*:[0-9a-f:.]*")
_AMBIGUOUS = re.compile(r"[\s\\#]")


class AllowedHosts:
    def __init__(self, hosts: str) -> None:
        self._allowed = {_host(name) for part in hosts.split(",") if (name := part.strip())}

    def check(self, text: str) -> httpx.URL:
        """Return the parsed URL, or raise `invalid` if it is malformed or its host is not allowed."""
        try:
            url = httpx.URL(text)
            is_good = url.scheme in ("http", "https") and url.host and (url.port is None or 0 < url.port < 65_536)
        except (httpx.InvalidURL, ValueError):
            is_good = False
        if not is_good or _AMBIGUOUS.search(text):
            raise Problem("invalid", "'url' must be like https://host/path, with no space, backslash or fragment.")
        if url.userinfo:
            raise Problem("invalid", "'url' holds a user name or a password. Leave it out, and verify the signature.")
        if url.raw_host.lower() not in self._allowed:
            raise Problem(
                "invalid", "Webhooks may not go to this host. The operator can add it to MEMREPO_WEBHOOK_ALLOWED_HOSTS."
            )
        return url


def _host(name: str) -> bytes:
    try:
        host = httpx.URL(scheme="http", host=name).raw_host.lower()
    except (httpx.InvalidURL, ValueError):
        host = b""
    if not _NAME.fullmatch(host):
        raise ValueError("must be host names separated by commas, with no scheme, port or wildcard")
    return host
