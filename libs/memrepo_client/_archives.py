"""Reads the files of an import from the caller's disk, and writes an export to it."""

import io
import os
import stat
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from memrepo_client import _claude_files
from memrepo_client.errors import MemrepoError

# Far above a server's usual limit. It catches a home folder that was named by mistake.
_MAX_BYTES = 1 << 30


_MANIFEST = "memrepo-import.json"

_Member = tuple[str, Path, os.stat_result]  # its name in the zip first


def archive_of(source: Path, *, as_notes: bool) -> bytes:
    """Return the bytes to upload for an import: a file's own, or a zip of a folder or of one note.

    Unless `as_notes` is set, Claude Code's files get a manifest that names their project. Of its own folder only the
    memory is sent, never a conversation or a credential.
    """
    try:
        if source.is_dir() and not as_notes and (folders := _claude_files.memory_folders(source)):
            named = {f"{folder.parent.name}/memory": folder for folder in folders}
            notes = [one for name, folder in named.items() for one in _members(folder, name) if one[1].suffix == ".md"]
            return _zipped(source, notes, {name: _claude_files.manifest_of_folder(at) for name, at in named.items()})
        if not as_notes and _claude_files.holds_conversations(source):
            raise MemrepoError("not_found", f"Claude Code has no memory in {source}. There is nothing to import.")
        # The server strips one top-level folder. Add one, so that it cannot strip a folder of the notes.
        if source.is_dir():
            return _zipped(source, _members(source, "notes"), {})
        if source.suffix.lower() == ".md":
            is_instructions = not as_notes and _claude_files.is_instructions(source)
            manifests = {"notes": _claude_files.manifest_of_instructions(source)} if is_instructions else {}
            return _zipped(source, [(f"notes/{source.name}", source, source.stat())], manifests)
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


def _members(folder: Path, name: str) -> list[_Member]:
    return [(f"{name}/{path.relative_to(folder).as_posix()}", path, status) for path, status in _walk(folder)]


def _zipped(source: Path, members: list[_Member], manifests: dict[str, bytes]) -> bytes:
    _check_size(sum(status.st_size for _, _, status in members), source)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for folder, manifest in manifests.items():
            archive.writestr(f"{folder}/{_MANIFEST}", manifest)
        for given, path, status in members:
            name = os.fsencode(given)
            try:
                info = zipfile.ZipInfo(name.decode())
            except UnicodeError:
                info = zipfile.ZipInfo(name.decode("windows-1252", "replace"))
            if 1980 < (changed := time.localtime(status.st_mtime)).tm_year < 2100:
                info.date_time = changed[:6]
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
