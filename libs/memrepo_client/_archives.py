"""Reads the files of an import from the caller's disk, and writes an export to it."""

import io
import os
import stat
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from memrepo_client.errors import MemrepoError

# Far above a server's usual limit. It catches a home folder that was named by mistake.
_MAX_BYTES = 1 << 30


def archive_of(source: Path) -> bytes:
    """Return the bytes to upload for an import: a file's own, or a zip of a folder."""
    try:
        if source.is_dir():
            return _zipped(source)
        _check_size(source.stat().st_size, source)
        return source.read_bytes()
    except OSError as error:
        code = "not_found" if isinstance(error, FileNotFoundError) else "invalid"
        raise MemrepoError(code, f"Cannot read {error.filename} ({error.strerror}). Check the path.") from error


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file in one step, so that it is never half written. Only its owner can read it."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".memrepo-") as folder:
            temporary = Path(folder, "export")
            temporary.touch(0o600)
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
    except OSError as error:
        raise MemrepoError("invalid", f"Cannot write {path} ({error.strerror}). Name another file.") from error


def _zipped(folder: Path) -> bytes:
    found = list(_walk(folder))
    _check_size(sum(status.st_size for _, status in found), folder)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, status in found:
            # The server strips one top-level folder. Add one, so that it cannot strip a folder of the notes.
            name = os.fsencode(f"notes/{path.relative_to(folder).as_posix()}")
            try:
                info = zipfile.ZipInfo(name.decode())
            except UnicodeError:
                info = zipfile.ZipInfo(name.decode("windows-1252", "replace"))
            # Anything but a regular file is added empty, so that the server lists it as skipped.
            is_regular = stat.S_ISREG(status.st_mode)
            info.external_attr = (status.st_mode if is_regular else stat.S_IFLNK) << 16
            archive.writestr(info, path.read_bytes() if is_regular else b"", zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _walk(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield everything under the folder but its folders. Symlinks and `.git` are yielded, and not entered."""
    for path in sorted(folder.iterdir()):
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode) and path.name != ".git":
            yield from _walk(path)
        else:
            yield path, status


def _check_size(size: int, source: Path) -> None:
    if size > _MAX_BYTES:
        raise MemrepoError("too_large", f"{source} has over {_MAX_BYTES:,} bytes. Name only the notes' folder.")
