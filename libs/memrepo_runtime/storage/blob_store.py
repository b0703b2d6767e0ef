"""Stores large payloads in a stream, each as chunks on one subject, with its length and its checksum.

NATS's object store files chunks under a random id, so it cannot list one drive's objects, nor find the chunks of an
upload that was cut off. An erasure has to do both. A blob's name is `owner.name`, and is used once.
"""

from contextlib import aclosing
from hashlib import sha256

from nats.js import JetStreamContext, errors

from memrepo_runtime.storage.stream import Fenced, Missing, Stored, Stream

# A message may have 1 MiB with its headers, and going over that closes the connection.
INLINE_BYTES = 512 << 10

_FORMAT = b"\1"
_HEAD = 1 + 8 + 32


class BlobStore:
    def __init__(self, stream: Stream, prefix: str) -> None:
        self.stream = stream
        self.prefix = prefix

    @classmethod
    def named(cls, js: JetStreamContext, name: str) -> "BlobStore":
        # "shelf" is what a blob store is called in the names of its stream and subjects.
        return cls(Stream(js, f"MEMREPO_SHELF_{name.upper()}"), f"memrepo.shelf.{name}")

    async def put(self, name: str, data: bytes) -> None:
        head = _FORMAT + len(data).to_bytes(8) + sha256(data).digest()
        last = 0
        for at in range(0, len(data) or 1, INLINE_BYTES):
            chunk = (b"" if at else head) + data[at : at + INLINE_BYTES]
            try:
                # Fenced, so that a chunk which is sent again is stored once.
                last = await self.stream.append(f"{self.prefix}.{name}", chunk, last)
            except Fenced as error:
                # The blob was deleted while we wrote it.
                raise errors.ObjectNotFoundError from error

    async def get(self, name: str) -> bytes:
        """Return a blob. One that is missing or damaged raises `Missing`."""
        _, body = await read_blob(self.stream, f"{self.prefix}.{name}")
        if body is None:
            raise Missing(self.stream.name)
        return body

    async def names(self, owner: str) -> list[str]:
        subjects = await self.stream.subjects(f"{self.prefix}.{owner}.*")
        return [subject.removeprefix(f"{self.prefix}.") for subject in subjects]

    async def delete(self, name: str) -> None:
        """Delete a blob, or with the name `owner.*` all the blobs of an owner."""
        await self.stream.purge(f"{self.prefix}.{name}")


async def read_blob(stream: Stream, subject: str) -> tuple[list[Stored], bytes | None]:
    """Return the chunks of a blob's first copy, and its data, or None if that is incomplete or damaged.

    A rotation of keys may move the blob between two chunks, so a read that fails its checksum is repeated until two
    agree.
    """
    earlier: list[Stored] = []
    while True:
        chunks, data = [], bytearray()
        async with aclosing(stream.after(0, subject)) as stored:
            async for chunk in stored:
                chunks.append(chunk)
                data += chunk.data
                if len(data) - _HEAD >= int.from_bytes(data[1:9]):
                    break
        body = bytes(memoryview(data)[_HEAD:])
        if data[:1] == _FORMAT and data[9:_HEAD] == sha256(body).digest():
            return chunks, body
        if chunks == earlier:
            return chunks, None
        earlier = chunks
