"""Finds the server's URL and the credential in the arguments, the MEMREPO_* variables, or a local data folder.

The hook and the command import this at start-up, so it must not import httpx or pydantic.
"""

import os
from pathlib import Path
from urllib.parse import urlsplit

from memrepo_client.errors import MemrepoError

LOCAL_URL = "http://127.0.0.1:8080"


def setting(name: str) -> str | None:
    """Return the variable MEMREPO_<name>, or None if it is unset or empty."""
    return os.environ.get(f"MEMREPO_{name}") or None


def find_url(url: str | None = None) -> str:
    """Return the server's URL, checked: the argument, else MEMREPO_URL, else the local default."""
    url = (url or setting("URL") or LOCAL_URL).strip().rstrip("/")
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not ("@" in parts.netloc or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and is_plain:
            return url
    except ValueError:
        pass
    raise MemrepoError("not_configured", "The server's URL must be like https://host:port, with no password in it.")


def find_key(url: str, data_dir: Path | None = None) -> str:
    """Return the platform key from `data_dir`, else MEMREPO_API_KEY, else the data folder of a local server."""
    if not data_dir and (keys := (setting("API_KEY") or "").replace(",", " ").split()):
        return keys[0]
    folder = data_dir or setting("DATA_DIR")
    # A key that just happens to be in the working directory is never sent to another machine.
    if folder or urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1"):
        file = Path(folder or ".memrepo", "api-key")
        try:
            if key := file.expanduser().read_text(encoding="utf-8-sig", errors="replace").strip():
                return key
        except OSError as error:
            if folder:
                raise MemrepoError(
                    "not_configured", f"Cannot read {file} ({error.strerror}). Name the folder of `memrepo serve`."
                ) from error
    raise MemrepoError(
        "not_configured",
        "There is no credential. Set MEMREPO_API_KEY or MEMREPO_TOKEN, or MEMREPO_DATA_DIR to the folder of "
        "`memrepo serve`.",
    )


def find_credential(url: str) -> str:
    """Return MEMREPO_TOKEN, else the platform key. Whoever sets a token means to act as that session."""
    return setting("TOKEN") or find_key(url)
