"""Finds the server's URL, the credential and the project in the MEMREPO_* variables and in local folders.

The hook and the command import this at start-up, so it must not import httpx or pydantic.
"""

import json
import os
import re
import subprocess
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from memrepo_client.errors import MemrepoError

LOCAL_URL = "http://127.0.0.1:8080"
SESSION_VARIABLES = ("MEMREPO_URL", "MEMREPO_SESSION", "MEMREPO_DRIVE", "MEMREPO_TOKEN")
_PROJECT_CHARS = 256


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


def enter_pinned_session() -> bool:
    """Set the variables of the session in MEMREPO_SESSION_FILE, and return whether there is such a setting.

    The hook sets it in Claude's shell. Commands run there without approval, so they may use no other credential.
    """
    if (file := setting("SESSION_FILE")) is None:
        return False
    try:
        found = json.loads(Path(file).read_bytes())
    except (OSError, ValueError):
        raise MemrepoError("memory_off", "This conversation has no memory at present. Go on without it.") from None
    os.environ.update({name: found[name] for name in SESSION_VARIABLES if name in found})
    return True


def find_project(folder: str | os.PathLike[str]) -> str | None:
    """Return the project of the git repository that the folder is in, or None if it is in none.

    That is its remote: `origin`, or else the first. A repository without one is known by its path, which its worktrees
    share. A home folder that is kept in git is no project.
    """
    common = _git(folder, "rev-parse", "--git-common-dir")
    root = Path(folder, common).resolve()
    root = root.parent if root.name == ".git" else root
    if not common or root == Path.home().resolve():
        return None
    names = _git(folder, "remote").split()
    remote = _git(folder, "remote", "get-url", "--", "origin" if "origin" in names else names[0]) if names else ""
    project = re.sub(r"^(https?://)[^/]*@", r"\1", remote) if ":" in remote else str((root / remote).resolve())
    if len(project) > _PROJECT_CHARS or not project.isprintable():
        return sha256(os.fsencode(project)).hexdigest()[:32]
    return project


def claude_code_folder() -> Path:
    """Return the folder of Claude Code's settings and memory."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _git(folder: str | os.PathLike[str], *arguments: str) -> str:
    """Return what git prints, or nothing if it fails or is missing."""
    # Inside a git hook, these would name that hook's repository whatever the folder.
    variables = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_COMMON_DIR")}
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], env=variables, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return os.fsdecode(done.stdout).strip()
