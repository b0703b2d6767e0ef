"""Names and removes a drive's blobs: its segments, tip caches and oversized records."""

from collections.abc import Container
from uuid import uuid4

from memrepo_runtime.storage import BlobStore

STORE = "drives"


def new_name(drive: str, kind: str, sequence: int) -> str:
    """Return a unique blob name. `sequence` is that of the drive's newest record when the blob was begun."""
    return f"{drive}.{kind}-{sequence}-{uuid4().hex[:12]}"


async def sweep(blobs: BlobStore, drive: str, covers: int, keep: Container[str]) -> None:
    """Delete the drive's blobs that were begun before sequence `covers`, except those in `keep`.

    No record after a snapshot can name such a blob, so these are left over from older snapshots or from crashes.
    """
    for name in await blobs.names(drive):
        if name not in keep and int(name.split("-")[1]) < covers:
            await blobs.delete(name)
