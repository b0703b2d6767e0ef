"""The data folder of `memrepo serve`: its lock, its format and its secrets. Only one process uses it at a time."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memrepo_runtime.errors import CannotStart

TOKEN_SECRET = "token-secret"

# A folder of format 1 needs no change but its mark, which keeps a memrepo that cannot unseal from opening it.
_FORMAT, _EARLIER = "2", "1"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create the folder if needed, check its format, and hold its lock for the duration of the block."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("a")
    except OSError as error:
        raise CannotStart(f"Cannot use the folder {folder} ({error.strerror}). Choose another --data-dir.") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise CannotStart(
                f"Another `memrepo serve` is already using the folder {folder}. Stop it, or choose another --data-dir."
            ) from error
        if (found := read(folder / "format")) in (None, _EARLIER):
            write_private(folder / "format", _FORMAT)
        elif found != _FORMAT:
            raise CannotStart(
                f"The folder {folder} is in format {found[:20]}, which is newer than this memrepo. Upgrade it."
            )
        yield


def is_in_use(folder: Path) -> bool:
    try:
        with (folder / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError, NotADirectoryError) as error:
        return isinstance(error, BlockingIOError)
    return False


def read_or_create_secret(file: Path, prefix: str = "") -> tuple[str, bool]:
    """Return the secret in the file, creating one if there is none, and whether it is new."""
    if secret := read(file):
        return secret, False
    secret = prefix + secrets.token_hex(24)
    write_private(file, secret)
    return secret, True


def read(file: Path) -> str | None:
    """Return the file's stripped text, or None if the file is missing or empty."""
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace").strip() or None
    except FileNotFoundError:
        return None


def write_private(file: Path, text: str) -> None:
    """Replace the file atomically with one that only its owner can read."""
    partial = file.with_suffix(".partial")
    with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as out:
        out.write(f"{text}\n")
        out.flush()
        os.fsync(out.fileno())
    partial.replace(file)
