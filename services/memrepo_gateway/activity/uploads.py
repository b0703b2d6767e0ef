"""Lists the uploads of messages that may still store something, so that an erasure or a deletion can fence them.

An upload that failed stays on the list until its entry expires: NATS may still receive what it sent, as when the
network has held that up.
"""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from uuid import uuid4

from memrepo_gateway.session_store import StoredSession
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import SealingJetStream, Stores, Stream

STREAM = "MEMREPO_UPLOADS"

_SUBJECT = "memrepo.uploads"
_KEPT_SECONDS = 86_400


@dataclass(frozen=True)
class Uploads:
    js: SealingJetStream
    stream: Stream

    @classmethod
    async def open(cls, stores: Stores) -> "Uploads":
        return cls(stores.js, await stores.stream(STREAM, f"{_SUBJECT}.*.*.*", seconds=_KEPT_SECONDS))

    @asynccontextmanager
    async def listed(self, session: StoredSession) -> AsyncIterator[None]:
        """List an upload for the duration of the block, and beyond it if a write of it may be in doubt."""
        subject, began = f"{_SUBJECT}.{session.drive}.{session.id}.{uuid4().hex}", time.monotonic()
        await self.stream.append(subject, b'{"format":1}')
        yield
        if not self.js.has_had_trouble(began):
            with suppress(*OUTAGE):
                await self.stream.purge(subject)

    async def sessions(self, drive: str, session: str) -> set[str]:
        """Return the ids of the drive's sessions that have an upload on the list. `session` is one id, or "*"."""
        return {subject.split(".")[-2] for subject in await self.stream.subjects(f"{_SUBJECT}.{drive}.{session}.*")}
