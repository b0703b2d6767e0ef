"""The headers of requests and replies, and the handling of bodies that are too large for one message.

A body of over 512 KiB is put in a blob store, and the message carries only its name and its key. The key is stored
nowhere, so what NATS leaves of the blob in its files cannot be read.
"""

from contextlib import suppress
from dataclasses import dataclass
from secrets import token_bytes
from typing import Any
from uuid import uuid4

from nats.aio.client import Client
from nats.aio.msg import Msg

from memrepo_contracts.messages import Request
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import INLINE_BYTES, BlobStore, decrypt, encrypt
from memrepo_runtime.tasks import Tasks

OUTCOME = "Memrepo-Outcome"
FAILED, WORKING, AGAIN = "failed", "working", "again"

_REFERENCE, _KEY = "Memrepo-Reference", "Memrepo-Reference-Key"


@dataclass(frozen=True)
class Envelopes:
    client: Client
    transit: BlobStore
    tasks: Tasks

    async def pack(self, body: bytes, headers: dict[str, str], request: Request[Any]) -> bytes:
        """Return what to publish. A large body is stored as a blob instead, and its name is added to `headers`.

        The blob is filed under the request's drive, so that an erasure finds it.
        """
        if len(body) <= INLINE_BYTES:
            return body
        name, secret = f"{getattr(request, 'drive', 'none')}.{uuid4().hex}", token_bytes(32)
        headers[_REFERENCE], headers[_KEY] = name, secret.hex()
        await self.transit.put(name, encrypt([secret], name, body))
        return b""

    async def unpack(self, message: Msg) -> bytes:
        """Return the message's body, from the blob store if it was put there."""
        headers = message.headers or {}
        if (name := headers.get(_REFERENCE)) is None:
            return message.data
        return decrypt([bytes.fromhex(headers[_KEY])], name, await self.transit.get(name))

    def release(self, headers: dict[str, str] | None) -> None:
        """Delete, in the background, the blob that the headers name, if any."""
        if headers and _REFERENCE in headers:
            self.tasks.start(self._discard(headers[_REFERENCE]))

    async def _discard(self, name: str) -> None:
        # If this fails, the blob expires.
        with suppress(*OUTAGE):
            await self.transit.delete(name)
