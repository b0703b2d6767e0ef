"""The orders of unfinished erasures, which hold the text that they are to remove."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from memrepo_contracts.erasure import Found, Target
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_runtime.storage import BlobStore, Missing, SealingJetStream, SealScope, Stores

# How long an order is kept whose job was never queued, unless the same erasure is asked for again.
_SECONDS = 7 * 86_400
_ASKED = {"text", "ignore_case", "path", "entry", "all"}


class ErasureOrder(BaseModel):
    """What an erasure is to remove. It is stored apart from the job, since it may be larger than a message."""

    format: Literal[1] = 1
    target: Target
    found: Found


@dataclass(frozen=True)
class ErasureOrderData(DriveDataStore):
    streams = ("MEMREPO_SHELF_ERASURES",)

    js: SealingJetStream
    blobs: BlobStore

    @classmethod
    async def open(cls, stores: Stores) -> "ErasureOrderData":
        return cls(stores.js, await stores.blob_store("erasures", seconds=_SECONDS))

    async def put(self, drive: str, job: str, order: ErasureOrder) -> None:
        await self.blobs.put(f"{drive}.{job}", order.model_dump_json().encode())

    async def for_job(self, drive: str, job: str) -> tuple[ErasureOrder | None, list[str]]:
        """Return a job's order, and the names of the orders that it fulfils.

        Those are its own, and any for the same target: a request that failed may have left one that no job names.
        """
        orders = await self._all(drive, needed=(own := f"{drive}.{job}"))
        if (order := orders.get(own)) is None:
            return None, []
        asked = order.target.model_dump(include=_ASKED)
        return order, [name for name, one in orders.items() if one.target.model_dump(include=_ASKED) == asked]

    async def of(self, drive: str, entry: str) -> ErasureOrder | None:
        """Return the order of an unfinished erasure of this entry, if there is one."""
        return next((order for order in (await self._all(drive)).values() if order.target.entry == entry), None)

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

    async def _all(self, drive: str, needed: str = "") -> dict[str, ErasureOrder]:
        """Return the drive's orders by name. One that cannot be read whole is left out, unless it is `needed`."""
        orders = {}
        for name in await self.blobs.names(drive):
            try:
                orders[name] = ErasureOrder.model_validate_json(await self.blobs.get(name))
            except Missing:
                if name == needed:
                    raise
        return orders
