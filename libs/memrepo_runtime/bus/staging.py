"""Carries a file of any size between services, with one part of it in memory at a time.

A message holds a `StagedFile`: the file's start, and the names and the key of the blobs that have the rest. The key is
stored nowhere. The blobs are filed under their drive, so that an erasure finds them, and expire if nobody deletes them.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from secrets import token_bytes
from typing import IO
from uuid import uuid4

from memrepo_contracts.messages import StagedFile
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import INLINE_BYTES, BlobStore, decrypt, encrypt, spooled_file

# In base64, this leaves room for the rest of a message.
_START_BYTES = INLINE_BYTES // 2
_PART_BYTES = 2 << 20


@dataclass(frozen=True)
class FileStaging:
    transit: BlobStore

    async def put(self, drive: str, file: IO[bytes]) -> StagedFile:
        """Stage the whole file. Whoever reads it last discards it."""
        file.seek(0)
        staged = StagedFile(start=file.read(_START_BYTES), parts=[], key=token_bytes(32))
        try:
            while part := file.read(_PART_BYTES):
                staged.parts.append(name := f"{drive}.{uuid4().hex}")
                await self.transit.put(name, encrypt([staged.key], name, part))
        except Exception:
            await self.discard(staged)
            raise
        return staged

    @asynccontextmanager
    async def lend(self, drive: str, file: IO[bytes]) -> AsyncIterator[StagedFile]:
        """Stage the file for the duration of the block, in which a request may carry it any number of times."""
        staged = await self.put(drive, file)
        try:
            yield staged
        finally:
            await self.discard(staged)

    async def open(self, staged: StagedFile) -> IO[bytes]:
        """Return a copy as a temporary file without a name, at its start. The caller closes it."""
        with ExitStack() as unless_whole:
            file = unless_whole.enter_context(spooled_file())
            file.write(staged.start)
            for name in staged.parts:
                await asyncio.to_thread(file.write, decrypt([staged.key], name, await self.transit.get(name)))
            file.seek(0)
            unless_whole.pop_all()
        return file

    async def take(self, staged: StagedFile) -> IO[bytes]:
        """Open a file that came in a reply, and discard its blobs."""
        try:
            return await self.open(staged)
        finally:
            await self.discard(staged)

    async def discard(self, staged: StagedFile) -> None:
        # If this fails, the blobs expire.
        with suppress(*OUTAGE):
            for name in staged.parts:
                await self.transit.delete(name)
