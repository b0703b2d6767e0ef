"""The orders of unfinished erasures, which hold the text that they are to remove."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from shutil import copyfileobj
from typing import IO, Literal

from pydantic import BaseModel

from memrepo_contracts.erasure import ErasedPart, Found, Target
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_notes.erasure import quotes_in
from memrepo_runtime.storage import BlobStore, Missing, SealingJetStream, SealScope, Stores, spooled_file

# How long an order is kept whose job was never queued, unless the same erasure is asked for again.
_SECONDS = 7 * 86_400
_ASKED = {"text", "ignore_case", "path", "entry", "all"}


class ErasureOrder(BaseModel):
    """What an erasure is to remove. It is stored apart from the job, since it may be larger than a message."""

    format: Literal[1] = 1
    target: Target
    found: Found


class OpenOrder:
    """An order with the lines that go, which stay in a file. It is stored as JSON lines: the order, and each part."""

    def __init__(self, order: ErasureOrder, file: IO[bytes]) -> None:
        """The parts are the rest of the file."""
        self.order, self._file, self._start = order, file, file.tell()

    async def parts(self) -> AsyncIterator[ErasureOrder]:
        """Yield the order with each part of the lines in turn, or once as it is if it has none."""
        self._file.seek(self._start)
        if not (part := await asyncio.to_thread(self._next)):
            yield self.order
        while part:
            yield part
            part = await asyncio.to_thread(self._next)

    def write_to(self, file: IO[bytes]) -> None:
        file.write(self.order.model_dump_json().encode() + b"\n")
        self._file.seek(self._start)
        copyfileobj(self._file, file)

    def close(self) -> None:
        self._file.close()

    def _next(self) -> ErasureOrder | None:
        if not (data := self._file.readline()):
            return None
        part, target, found = ErasedPart.model_validate_json(data), self.order.target, self.order.found
        return ErasureOrder(
            target=target.model_copy(update={"quotes": quotes_in(part.lines)}) if target.path else target,
            found=found.model_copy(update={"lines": part.lines, "keys": found.keys + part.keys}),
        )


@dataclass(frozen=True)
class ErasureOrderData(DriveDataStore):
    streams = ("MEMREPO_SHELF_ERASURES",)

    js: SealingJetStream
    blobs: BlobStore

    @classmethod
    async def open(cls, stores: Stores) -> "ErasureOrderData":
        return cls(stores.js, await stores.blob_store("erasures", seconds=_SECONDS))

    async def put(self, drive: str, job: str, order: OpenOrder) -> None:
        with spooled_file() as file:
            await asyncio.to_thread(order.write_to, file)
            await self.blobs.upload(f"{drive}.{job}", file)

    async def for_job(self, drive: str, job: str) -> tuple[OpenOrder | None, list[str]]:
        """Return a job's order if it is still there, and the names of the orders that it fulfils. The caller closes it.

        Those are its own, and any for the same target: a request that failed may have left one that no job names.
        """
        names, own = await self.blobs.names(drive), f"{drive}.{job}"
        if own not in names:
            return None, []
        others, opened = await self._targets(set(names) - {own}), await self._open(own)
        asked = opened.order.target.model_dump(include=_ASKED)
        return opened, [own, *(name for name, one in others.items() if one.model_dump(include=_ASKED) == asked)]

    async def of(self, drive: str, entry: str) -> OpenOrder | None:
        """Return the order of an unfinished erasure of this entry, if there is one. The caller closes it."""
        for name, target in (await self._targets(await self.blobs.names(drive))).items():
            # It may finish meanwhile.
            with suppress(Missing):
                if target.entry == entry:
                    return await self._open(name)
        return None

    async def shred(self, drive: str, *names: str) -> None:
        """Delete these orders of the drive, and make all that it no longer has unreadable in NATS's files."""
        for name in names:
            await self.blobs.delete(name)
        await self.js.rotate(SealScope.of("orders", drive), (self.blobs.stream, f"{self.blobs.prefix}.{drive}.*"))

    async def export(self, export: DriveExport) -> None:
        """Add nothing: the user has asked for this text to be erased."""

    async def erase(self, erasure: DriveErasure) -> None:
        """Do nothing: each erasure needs its order until its last step, and then shreds it."""

    async def delete(self, deletion: DriveDeletion) -> None:
        """Delete the drive's orders, which cancels their erasures."""
        await self.shred(deletion.drive, f"{deletion.drive}.*")

    async def _targets(self, names: Iterable[str]) -> dict[str, Target]:
        """Return the orders' targets by name. An order that cannot be read whole is left out."""
        targets = {}
        for name in names:
            with suppress(Missing), closing(await self._open(name)) as opened:
                targets[name] = opened.order.target
        return targets

    async def _open(self, name: str) -> OpenOrder:
        with ExitStack() as unless_whole:
            await self.blobs.download(name, file := unless_whole.enter_context(spooled_file()))
            file.seek(0)
            opened = OpenOrder(ErasureOrder.model_validate_json(file.readline()), file)
            unless_whole.pop_all()
        return opened
