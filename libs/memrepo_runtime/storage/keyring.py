"""Keeps the keys that seal stored messages, and overwrites those that are retired.

NATS leaves the bytes of a purged, replaced or expired message in its files. It can overwrite one message, but on
version 2.15 that rewrites a block of up to 8 MB. So text is stored sealed, and only its key is ever overwritten.

A scope's keys share a subject, and a key's id is its sequence, so a newer key has a higher id. A key never changes and
may be cached for any time.
"""

import time
from base64 import b64decode, b64encode
from collections import OrderedDict
from collections.abc import AsyncGenerator
from contextlib import suppress
from secrets import token_bytes
from typing import Literal, NamedTuple, TypeVar

import nats.errors
from nats.js import JetStreamContext
from pydantic import BaseModel

from memrepo_runtime.storage.scopes import PERIOD_SECONDS, ScopeKind, SealScope
from memrepo_runtime.storage.stream import Fenced, Stored, Stream

KEYS, KEY_SUBJECT = "MEMREPO_KEYS", "memrepo.keys"
ERASED, ERASED_SUBJECT = "MEMREPO_ERASED", "memrepo.erased"

_MAX_CACHED = 20_000
# Covers a difference between our clock and NATS's, and a write that was under way when its period ended.
_SLACK_SECONDS = 60

K = TypeVar("K")


class Unsealable(nats.errors.Error):
    """A stored message cannot be decrypted, because it or its key is damaged."""

    def __str__(self) -> str:
        return "a stored message or its key is damaged"


class SealingKey(NamedTuple):
    id: int
    secret: bytes


class _StoredKey(BaseModel):
    format: Literal[1]
    secret: str


class ErasureMark(BaseModel):
    """Says when something of a scope was last erased. A restore compares these between backups."""

    format: Literal[1]
    at: float


class Keyring:
    def __init__(self, js: JetStreamContext) -> None:
        self._keys = Stream(js, KEYS)
        self._marks = Stream(js, ERASED)
        self._by_id: OrderedDict[int, SealingKey] = OrderedDict()
        self._newest: OrderedDict[SealScope, SealingKey] = OrderedDict()

    async def current(self, scope: SealScope) -> SealingKey:
        """Return the key to seal with: the newest that this process has met, which may have a successor by now."""
        known = self._newest.get(scope)
        return self._remember(scope, known) if known else await self.newest(scope)

    async def newest(self, scope: SealScope) -> SealingKey:
        """Return the scope's newest key as NATS has it, and create the first one if there is none."""
        while not (stored := await self._keys.newest(_subject(scope))):
            with suppress(Fenced):
                return await self.add(scope, after=0)
        return self._remember(scope, _parse(stored))

    async def add(self, scope: SealScope, after: int | None = None) -> SealingKey:
        """Give the scope a new key, which this process seals with from now on."""
        secret = token_bytes(32)
        data = _StoredKey(format=1, secret=b64encode(secret).decode()).model_dump_json().encode()
        return self._remember(scope, SealingKey(await self._keys.append(_subject(scope), data, after), secret))

    async def find(self, scope: SealScope, key_id: int) -> SealingKey | None:
        """Return the key with this id, or None if it has been retired. Raise `Unsealable` if it has been lost."""
        key = self._by_id.get(key_id)
        if key is None and (stored := await self._keys.at(key_id)):
            key = _parse(stored)
        if key:
            # A reader does not know a message's period, so it learns nothing of that scope.
            return _cached(self._by_id, key_id, key) if scope.kind == "period" else self._remember(scope, key)
        if scope.is_temporary or await self._keys.next(key_id, _subject(scope)):
            return None
        raise Unsealable

    async def retire(self, scope: SealScope, successor: int | None = None) -> None:
        """Overwrite the scope's keys that are older than the key `successor`, or without one, all of its keys."""
        keys = [stored.sequence async for stored in self._keys.after(0, _subject(scope))]
        if successor is not None:
            # After a restore, an id that was noted before it names no key of this scope.
            keys = keys[: keys.index(successor)] if successor in keys else []
        for key_id in keys:
            await self._overwrite(key_id)
        if successor is None:
            self._newest.pop(scope, None)
        await self.mark_erased(scope)

    async def mark_erased(self, scope: SealScope) -> None:
        mark = ErasureMark(format=1, at=time.time())
        await self._marks.append(f"{ERASED_SUBJECT}.{scope.owner}.{scope.kind}", mark.model_dump_json().encode())

    async def erased_since(self, kind: ScopeKind, since: float) -> AsyncGenerator[str, None]:
        """Yield the owners whose scope of this kind has had an erasure since a time."""
        async for stored in self._marks.after(0, f"{ERASED_SUBJECT}.*.{kind}"):
            if ErasureMark.model_validate_json(stored.data).at >= since:
                yield stored.subject.split(".")[-2]

    async def retire_periods(self, retention: float) -> None:
        """Overwrite the keys of the periods whose messages have all expired, being older than `retention` seconds."""
        expired = (time.time() - retention - _SLACK_SECONDS) // PERIOD_SECONDS
        # A copy is sealed for its original's period, so the keys are not always made in the order of their periods.
        for subject in await self._keys.subjects(_subject(SealScope("period", "all", "*"))):
            if int(subject.rpartition(".")[2]) < expired:
                async for stored in self._keys.after(0, subject):
                    await self._overwrite(stored.sequence)

    async def discard(self, scope: SealScope) -> None:
        """Remove keys without overwriting them. Use this only where another key of the same messages is retired."""
        await self._keys.purge(_subject(scope))

    def clear_cache(self) -> None:
        """Read every key from NATS again when it is next needed."""
        self._by_id.clear()
        self._newest.clear()

    async def _overwrite(self, key_id: int) -> None:
        await self._keys.delete(key_id)
        self._by_id.pop(key_id, None)

    def _remember(self, scope: SealScope, key: SealingKey) -> SealingKey:
        _cached(self._newest, scope, max(key, self._newest.get(scope, key)))
        return _cached(self._by_id, key.id, key)


def _cached(cache: OrderedDict[K, SealingKey], name: K, key: SealingKey) -> SealingKey:
    cache[name] = key
    cache.move_to_end(name)
    if len(cache) > _MAX_CACHED:
        cache.popitem(last=False)
    return key


def _parse(stored: Stored) -> SealingKey:
    return SealingKey(stored.sequence, b64decode(_StoredKey.model_validate_json(stored.data).secret))


def _subject(scope: SealScope) -> str:
    return f"{KEY_SUBJECT}.{scope.owner}.{scope.kind}.{scope.part}"
