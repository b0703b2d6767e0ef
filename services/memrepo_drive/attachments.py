"""A drive's segments and large records, in the object store.

The store cannot list one drive's objects, so each is entered in a stream under its drive before it is uploaded.
That is how one is found again if a crash leaves it with no record that names it.
"""

from collections.abc import Container
from uuid import uuid4

from memrepo_runtime.sequences import Stream
from memrepo_runtime.stores import Shelf, Stores

SHELF = "memrepo-drives"

_STREAM = "MEMREPO_ATTACHMENTS"
_SUBJECT = "memrepo.attachments"


def new_name(drive: str, kind: str, sequence: int) -> str:
    """`sequence` is that of the drive's newest record when the object was begun."""
    return f"{drive}-{kind}-{sequence}-{uuid4().hex[:12]}"


class Attachments:
    def __init__(self, stream: Stream, shelf: Shelf) -> None:
        self._stream = stream
        self._shelf = shelf

    @classmethod
    async def open(cls, stores: Stores) -> "Attachments":
        return cls(await stores.stream(_STREAM, f"{_SUBJECT}.*.*"), await stores.shelf(SHELF))

    async def put(self, name: str, data: bytes) -> None:
        await self._stream.append(_subject(name), b'{"format":1}')
        await self._shelf.put(name, data)

    async def get(self, name: str) -> bytes:
        return await self._shelf.get(name)

    async def sweep(self, drive: str, covers: int, keep: Container[str]) -> None:
        """Removes what a snapshot has left behind. No later record can name an object that was begun before it."""
        for subject in await self._stream.subjects(f"{_SUBJECT}.{drive}.*"):
            name = subject.rpartition(".")[2]
            if name not in keep and int(name.split("-")[2]) < covers:
                await self._shelf.delete(name)
                await self._stream.purge(subject)


def _subject(name: str) -> str:
    return f"{_SUBJECT}.{name.partition('-')[0]}.{name}"
