"""The files of an import and an export, on the caller's disk."""

import io
import os
import stat
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from memrepo_client.errors import MemrepoError

# Far over a server's usual limit. It stops a home folder that was named by mistake.
_MAX_BYTES = 1 << 30


def archive_of(source: Path) -> bytes:
    """A file as it is, or a folder as a zip."""
    try:
        if source.is_dir():
            return _zipped(source)
        _check(source.stat().st_size, source)
        return source.read_bytes()
    except OSError as error:
        code = "not_found" if isinstance(error, FileNotFoundError) else "invalid"
        raise MemrepoError(code, f"Cannot read {error.filename} ({error.strerror}). Check the path.") from error


def write_whole(path: Path, data: bytes) -> None:
    """The file has its old content or all of the new. Only its owner can read it."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".memrepo-") as folder:
            draft = Path(folder, "export")
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise MemrepoError("invalid", f"Cannot write {path} ({error.strerror}). Name another file.") from error


def _zipped(folder: Path) -> bytes:
    found = list(_walk(folder))
    _check(sum(status.st_size for _, status in found), folder)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, status in found:
            # The server drops one wrapping folder, which must not be the only one that the notes have.
            name = os.fsencode(f"notes/{path.relative_to(folder).as_posix()}")
            try:
                info = zipfile.ZipInfo(name.decode())
            except UnicodeError:
                info = zipfile.ZipInfo(name.decode("windows-1252", "replace"))
            # What is no plain file goes in empty, for the server to list as skipped.
            is_plain = stat.S_ISREG(status.st_mode)
            info.external_attr = (status.st_mode if is_plain else stat.S_IFLNK) << 16
            archive.writestr(info, path.read_bytes() if is_plain else b"", zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _walk(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """It enters no symlink, and no `.git`."""
    for path in sorted(folder.iterdir()):
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode) and path.name != ".git":
            yield from _walk(path)
        else:
            yield path, status


def _check(size: int, source: Path) -> None:
    if size > _MAX_BYTES:
        raise MemrepoError("too_large", f"{source} has over {_MAX_BYTES:,} bytes. Name the folder of the notes alone.")
