"""Stores large payloads in a stream, each as chunks on one subject, with its length and its checksum.

NATS's object store files chunks under a random id, so it cannot list one drive's objects, nor find the chunks of an
upload that was cut off. An erasure has to do both. A blob's name is `owner.name`, and is used once.
"""

import asyncio
from contextlib import aclosing
from hashlib import sha256
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO

from nats.js import JetStreamContext, errors

from memrepo_runtime.storage.stream import Fenced, Missing, Stored, Stream

# A message may have 1 MiB with its headers, and going over that closes the connection.
INLINE_BYTES = 512 << 10

_FORMAT = b"\1"
_HEAD = 1 + 8 + 32


def spooled_file() -> IO[bytes]:
    """Return an empty file without a name, which reaches the disk only once it is larger than a message."""
    return SpooledTemporaryFile(INLINE_BYTES)


class BlobStore:
    def __init__(self, stream: Stream, prefix: str) -> None:
        self.stream = stream
        self.prefix = prefix

    @classmethod
    def named(cls, js: JetStreamContext, name: str) -> "BlobStore":
        # "shelf" is what a blob store is called in the names of its stream and subjects.
        return cls(Stream(js, f"MEMREPO_SHELF_{name.upper()}"), f"memrepo.shelf.{name}")

    async def put(self, name: str, data: bytes) -> None:
        await self.upload(name, BytesIO(data))

    async def upload(self, name: str, file: IO[bytes]) -> None:
        """Store the whole file, with one chunk of it in memory at a time."""
        checksum, last = sha256(), 0
        file.seek(0)
        while chunk := file.read(INLINE_BYTES):
            checksum.update(chunk)
            await asyncio.sleep(0)
        size = file.tell()
        file.seek(0)
        for at in range(0, size or 1, INLINE_BYTES):
            chunk = (b"" if at else _FORMAT + size.to_bytes(8) + checksum.digest()) + file.read(INLINE_BYTES)
            try:
                # Fenced, so that a chunk which is sent again is stored once.
                last = await self.stream.append(f"{self.prefix}.{name}", chunk, last)
            except Fenced as error:
                # The blob was deleted while we wrote it.
                raise errors.ObjectNotFoundError from error

    async def get(self, name: str) -> bytes:
        """Return a blob. One that is missing or damaged raises `Missing`."""
        await self.download(name, file := BytesIO())
        return file.getvalue()

    async def download(self, name: str, into: IO[bytes]) -> None:
        """Write a blob into an empty file, chunk by chunk. One that is missing or damaged raises `Missing`."""
        if not (await read_blob(self.stream, f"{self.prefix}.{name}", into))[1]:
            raise Missing(self.stream.name)

    async def names(self, owner: str) -> list[str]:
        subjects = await self.stream.subjects(f"{self.prefix}.{owner}.*")
        return [subject.removeprefix(f"{self.prefix}.") for subject in subjects]

    async def delete(self, name: str) -> None:
        """Delete a blob, or with the name `owner.*` all the blobs of an owner."""
        await self.stream.purge(f"{self.prefix}.{name}")


async def read_blob(stream: Stream, subject: str, into: IO[bytes] | None = None) -> tuple[list[Stored], bool]:
    """Return the chunks of a blob's first copy, and whether that is whole. With `into`, their data goes there instead.

    A rotation of keys may move the blob between two chunks, so a read that fails its checksum is repeated until two
    agree.
    """
    earlier: list[Stored] = []
    while True:
        chunks, head, size, checksum = list[Stored](), b"", 0, sha256()
        if into:
            into.seek(0)
            into.truncate()
        async with aclosing(stream.after(0, subject)) as stored:
            async for chunk in stored:
                head, body = (head, chunk.data) if chunks else (chunk.data[:_HEAD], chunk.data[_HEAD:])
                chunks.append(chunk._replace(data=b"") if into else chunk)
                checksum.update(body)
                if into:
                    into.write(body)
                if (size := size + len(body)) >= int.from_bytes(head[1:9]):
                    break
        is_whole = head[:1] == _FORMAT and head[9:] == checksum.digest()
        if is_whole or chunks == earlier:
            return chunks, is_whole
        earlier = chunks
