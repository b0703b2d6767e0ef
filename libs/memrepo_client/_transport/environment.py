"""Finds the server and the credential: as given, or from MEMREPO_* variables, or beside a local `memrepo serve`."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from memrepo_client.errors import MemrepoError

LOCAL_URL = "http://127.0.0.1:8080"


def setting(name: str) -> str | None:
    return os.environ.get(f"MEMREPO_{name}") or None


def find_url(url: str | None = None) -> str:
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
    if not data_dir and (keys := (setting("API_KEY") or "").replace(",", " ").split()):
        return keys[0]
    folder = data_dir or setting("DATA_DIR")
    # A key that merely lies in this folder is not sent to another machine.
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
    """A token comes first: where there is one, someone has chosen to act as that session."""
    return setting("TOKEN") or find_key(url)
