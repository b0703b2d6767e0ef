"""A drive's segments, fronts and large records, on a shelf."""

from collections.abc import Container
from uuid import uuid4

from memrepo_runtime.storage.blob_store import BlobStore

STORE = "drives"


def new_name(drive: str, kind: str, sequence: int) -> str:
    """`sequence` is that of the drive's newest record when the object was begun."""
    return f"{drive}.{kind}-{sequence}-{uuid4().hex[:12]}"


async def sweep(shelf: BlobStore, drive: str, covers: int, keep: Container[str]) -> None:
    """Removes what a snapshot, or a crash, has left behind. No later record can name an object begun before it."""
    for name in await shelf.names(drive):
        if name not in keep and int(name.split("-")[1]) < covers:
            await shelf.delete(name)
