"""A JetStream context that encrypts what `scopes.py` lists when it is published, and decrypts it when it is read.

Invariant: an acknowledged message that is still wanted is never left under a retired key. `rotate` adds a key, then
stores the scope's messages again, and only then retires the older keys. A writer that had an older key either wrote
before the new one was added, and is copied, or finds the new one afterwards and writes again. Notes need no such check:
their key changes only with a fenced record, which every later writer has read.
"""

import asyncio
import math
import time
from contextlib import suppress
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from nats.aio.client import Client
from nats.js import api

from memrepo_runtime.storage.blob_store import read_blob
from memrepo_runtime.storage.cipher import decrypt, encrypt
from memrepo_runtime.storage.keyring import Keyring, SealingKey, Unsealable
from memrepo_runtime.storage.retrying_jetstream import RetryingJetStream
from memrepo_runtime.storage.scopes import SealScope, scopes_of
from memrepo_runtime.storage.stream import FENCE, Fenced, Stream

# Its value is the format version, and then the id of the key of each of the message's scopes.
SEAL = "Memrepo-Seal"
# Given with a copy, to seal it for the period of its original. Its value is a time, and it is not stored.
FIRST_STORED = "Memrepo-First-Stored"

_FORMAT = "1"
_AT_ONCE = 32


class Sealed(NamedTuple):
    data: bytes
    headers: dict[str, str]
    keys: dict[SealScope, SealingKey]


class SealingJetStream(RetryingJetStream):
    def __init__(self, client: Client, timeout: float = 5) -> None:
        super().__init__(client, timeout=timeout)
        self.keys = Keyring(self)

    async def seal(self, subject: str, data: bytes, first_stored: float = math.inf) -> Sealed:
        """Return a message as it is stored. One that is empty, or in no scope, stays as it is."""
        scopes = scopes_of(subject, min(time.time(), first_stored)) if data else []
        keys = {scope: await self.keys.current(scope) for scope in scopes}
        if not keys:
            return Sealed(data, {}, {})
        header = " ".join((_FORMAT, *(str(key.id) for key in keys.values())))
        return Sealed(encrypt((key.secret for key in keys.values()), subject, data), {SEAL: header}, keys)

    async def publish(
        self,
        subject: str,
        payload: bytes = b"",
        timeout: float | None = None,
        stream: str | None = None,
        headers: dict[str, Any] | None = None,
        msg_ttl: float | None = None,
    ) -> api.PubAck:
        headers = dict(headers or {})
        first_stored = headers.pop(FIRST_STORED, "inf")
        sealed = await self.seal(subject, payload, float(first_stored))
        headers |= sealed.headers
        ack = await super().publish(subject, sealed.data, timeout, stream, headers or None, msg_ttl)
        scope = next(iter(sealed.keys), None)
        if scope is None or scope.kind == "notes" or (newest := await self.keys.newest(scope)) == sealed.keys[scope]:
            return ack
        if newest.id <= sealed.keys[scope].id:
            # NATS has lost the key, so nobody else could read the message. Its id may be given out again.
            self.keys.clear_cache()
            raise Unsealable
        stored = Stream(self, ack.stream)
        try:
            again = await stored.append(subject, payload, ack.seq, {FIRST_STORED: first_stored})
        except Fenced:
            # Someone has written over it. A rotation waits for a message that replaces another, so that one was read
            # first. A subject's first message may have been missed.
            if headers.get(FENCE, "0") == "0":
                raise TimeoutError from None
            return ack
        await stored.delete(ack.seq)
        return api.PubAck(stream=ack.stream, seq=again)

    async def get_msg(
        self,
        stream_name: str,
        seq: int | None = None,
        subject: str | None = None,
        direct: bool | None = False,
        next: bool | None = False,
    ) -> api.RawStreamMsg:
        """Return a message decrypted. One whose key has been retired comes back empty, as a deleted value does."""
        unreadable = None
        while True:
            message = await super().get_msg(stream_name, seq, subject, direct, next)
            if not (message.headers and (header := message.headers.pop(SEAL, None))):
                return message
            message.data = await self._unseal(message.subject or "", header, message.data or b"")
            # The key may have been retired since the message was read, after a copy of it was stored.
            if message.data or message.seq == unreadable:
                return message
            unreadable = message.seq

    async def rotate(self, scope: SealScope, *kept: tuple[Stream, str]) -> None:
        """Make all of a scope unreadable, but for the messages that are now on these subjects of these streams.

        The kept messages get new sequences. Each must be a bucket's value or a blob.
        """
        key = await self.keys.add(scope)
        for stream, pattern in kept:
            subjects = await stream.subjects(pattern)
            for at in range(0, len(subjects), _AT_ONCE):
                await asyncio.gather(*(_store_again(stream, subject) for subject in subjects[at : at + _AT_ONCE]))
        await self.keys.retire(scope, key.id)

    async def _unseal(self, subject: str, header: str, data: bytes) -> bytes:
        version, *key_ids = header.split()
        if version != _FORMAT:
            raise Unsealable
        secrets = []
        for scope, key_id in zip(scopes_of(subject, 0), key_ids, strict=True):
            if (key := await self.keys.find(scope, int(key_id))) is None:
                return b""
            secrets.append(key.secret)
        try:
            return decrypt(secrets, subject, data)
        except InvalidTag:
            raise Unsealable from None


async def _store_again(stream: Stream, subject: str) -> None:
    """Append a copy of a bucket's value or of a blob's chunks, and remove the original."""
    while newest := await stream.newest(subject):
        messages = [newest] if subject.startswith("$KV.") else (await read_blob(stream, subject))[0]
        # The fence refuses the copy if anything has been stored or removed since `newest` was read.
        with suppress(Fenced):
            last = newest.sequence
            for message in messages:
                last = await stream.append(subject, message.data, last) if message.data else last
            await stream.purge(subject, below=newest.sequence + 1)
            return
