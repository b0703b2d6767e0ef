"""Reads an untrusted zip. Its headers are checked first, and no member is unpacked beyond its declared size."""

import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import partial
from typing import IO

from memrepo_notes.errors import Refused
from memrepo_notes.imports.folder import ArchiveMember, check_count
from memrepo_notes.limits import Limits

_ENCRYPTED, _NAME_IS_UTF8 = 0x1, 0x800
_UNICODE_PATH = 0x7075
_CHUNK_BYTES = 1 << 20
_MAX_DIRECTORY_BYTES = 32 << 20
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, OverflowError, OSError, RuntimeError)


def is_zip(data: bytes) -> bool:
    return data.startswith(b"PK")


def members_of(file: IO[bytes], limits: Limits) -> list[ArchiveMember]:
    """List the zip's files without unpacking any of them."""
    # Each member has this signature in the directory, which zipfile reads whole.
    file.seek(0)
    check_count(sum(chunk.count(b"PK\x01\x02") for chunk in iter(partial(file.read, _CHUNK_BYTES), b"")), limits)
    size = file.tell()
    try:
        # zipfile has no public way to learn the directory's size before it reads the whole of it.
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        if end and end[zipfile._ECD_SIZE] > _MAX_DIRECTORY_BYTES:  # type: ignore[attr-defined]
            raise Refused("too_large", "The zip's list of files is too long. Leave some out.")
        archive = zipfile.ZipFile(file)
    except _DAMAGE as error:
        raise _damaged() from error
    # Members that overlap would have the same bytes unpacked again and again.
    if sum(info.compress_size for info in archive.infolist()) > size:
        raise _damaged()
    members = []
    for info in archive.infolist():
        name, mode = _name(info).replace("\\", "/"), info.external_attr >> 16
        if not name.endswith("/") and not stat.S_ISDIR(mode):
            is_executable = bool(mode & stat.S_IXUSR)
            read, chunks = partial(_read, archive, info), partial(_chunks, archive, info)
            members.append(ArchiveMember(name, info.file_size, read, is_executable, _fault(info), _day(info), chunks))
    return members


def _fault(info: zipfile.ZipInfo) -> str | None:
    """Return why the member cannot be imported, or None if it can."""
    if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG):
        return "It is a symlink or a device, and a drive holds only files."
    if info.flag_bits & _ENCRYPTED:
        return "It is encrypted. Zip it without a password."
    # zipfile puts no bound on what one block of the other methods unpacks to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "It is compressed with another method than Deflate. Zip it with that one."
    return None


def _day(info: zipfile.ZipInfo) -> str | None:
    """Return the day on which the member was last changed. A program that does not know writes 1980."""
    with suppress(ValueError):
        return date(*info.date_time[:3]).isoformat() if info.date_time[0] > 1980 else None
    return None


def _name(info: zipfile.ZipInfo) -> str:
    """Return the member's name. Many programs write UTF-8 without setting the flag, or put it in an extra field."""
    if info.flag_bits & _NAME_IS_UTF8:
        return info.orig_filename
    raw, at = info.orig_filename.encode("cp437"), 0
    with suppress(UnicodeError, struct.error):
        while at < len(info.extra):
            kind, size = struct.unpack_from("<HH", info.extra, at)
            if kind == _UNICODE_PATH and struct.unpack_from("<BI", info.extra, at + 4) == (1, zlib.crc32(raw)):
                return info.extra[at + 9 : at + 4 + size].decode()
            at += 4 + size
    with suppress(UnicodeError):
        return raw.decode()
    return info.orig_filename


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    return b"".join(_chunks(archive, info))


def _chunks(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[bytes]:
    left = info.file_size
    try:
        with archive.open(info) as member:
            while chunk := member.read(min(left + 1, _CHUNK_BYTES)):
                left -= len(chunk)
                yield chunk
    except _DAMAGE as error:
        raise _damaged() from error
    if left:
        raise _damaged()


def _damaged() -> Refused:
    return Refused("invalid", "The zip is cut short or damaged. Make it again, and send it as it is.")
