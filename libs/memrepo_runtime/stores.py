"""JetStream's streams, key-value buckets and object stores, as the services use them."""

import asyncio
import time
from base64 import urlsafe_b64encode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256
from typing import Generic, NamedTuple, TypeVar

import nats.errors
from nats.js import JetStreamContext, api, errors
from nats.js.kv import KeyValue
from nats.js.object_store import ObjectStore
from pydantic import BaseModel

from memrepo_runtime.errors import CannotStart
from memrepo_runtime.sequences import Stream

# What a call to NATS raises when NATS is away, slow, or choosing a leader.
OUTAGE = (nats.errors.Error, TimeoutError)

# A message may have 1 MiB with its headers, and going over that closes the connection.
INLINE_BYTES = 512 << 10

# A new cluster can take 25 seconds before it places its first stream.
_PLACEMENT_SECONDS = 60
_NAME_IN_USE = 10058
_PASSING = (10005, 10008)
_READ_SECONDS = 5

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


class Stores:
    """Opens what a service keeps, making it if it is new. What exists is left as the operator has set it."""

    def __init__(self, js: JetStreamContext, replicas: int) -> None:
        self.js = js
        self._replicas = replicas

    async def stream(
        self, name: str, subjects: str, *, newest_only: bool = False, queue: bool = False, seconds: float | None = None
    ) -> Stream:
        """A `queue` keeps a message until it is done. `seconds` is our setting, so an old stream takes it too."""
        config = api.StreamConfig(
            name=name,
            subjects=[subjects],
            num_replicas=self._replicas,
            max_msgs_per_subject=1 if newest_only else -1,
            retention=api.RetentionPolicy.WORK_QUEUE if queue else api.RetentionPolicy.LIMITS,
            max_age=seconds,
        )
        found = (await self._open(name, lambda: self.js.stream_info(name), lambda: self.js.add_stream(config))).config
        if seconds and found.max_age != seconds:
            changed = found.evolve(max_age=seconds, duplicate_window=min(seconds, found.duplicate_window))
            await self._open(name, lambda: self.js.update_stream(changed), lambda: self.js.add_stream(config))
        return Stream(self.js, name)

    async def bucket(self, name: str) -> KeyValue:
        # Direct gets may be answered by a replica that is behind.
        config = api.KeyValueConfig(bucket=name, replicas=self._replicas, direct=False)
        return await self._open(name, lambda: self.js.key_value(name), lambda: self.js.create_key_value(config))

    async def shelf(self, name: str, ttl: float | None = None) -> "Shelf":
        config = api.ObjectStoreConfig(bucket=name, replicas=self._replicas, ttl=ttl)
        return Shelf(
            self.js,
            name,
            await self._open(
                name, lambda: self.js.object_store(name), lambda: self.js.create_object_store(name, config)
            ),
        )

    async def _open(self, name: str, find: Callable[[], Awaitable[T]], make: Callable[[], Awaitable[T]]) -> T:
        deadline = time.monotonic() + _PLACEMENT_SECONDS
        while True:
            try:
                try:
                    return await find()
                except errors.NotFoundError:
                    return await make()
            except OUTAGE as error:
                code = error.err_code if isinstance(error, errors.APIError) else None
                passing = code in (_NAME_IN_USE, *_PASSING) or isinstance(error, TimeoutError)
                if not passing or time.monotonic() > deadline:
                    raise CannotStart(
                        f"NATS cannot hold '{name}' ({error}). It needs JetStream, and at least "
                        f"MEMREPO_NATS_REPLICAS ({self._replicas}) servers."
                    ) from error
                await asyncio.sleep(0.25)


class Versioned(NamedTuple, Generic[Model]):
    value: Model | None
    revision: int


class Table(Generic[Model]):
    """Models of one type in a key-value bucket."""

    def __init__(self, bucket: KeyValue, model: type[Model]) -> None:
        self._bucket = bucket
        self._model = model

    async def read(self, key: str) -> Versioned[Model]:
        """Waits out a restart of NATS or the choice of a new leader."""
        deadline = time.monotonic() + _READ_SECONDS
        while True:
            try:
                entry = await self._bucket.get(key)
            except errors.KeyNotFoundError as missing:
                return Versioned(None, missing.entry.revision if missing.entry else 0)
            except OUTAGE:
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.1)
            else:
                return Versioned(self._model.model_validate_json(entry.value or b""), entry.revision or 0)

    async def get(self, key: str) -> Model | None:
        return (await self.read(key)).value

    async def swap(self, key: str, value: Model, revision: int) -> bool:
        """Writes only if the key is still at this revision, which is 0 for one that never existed."""
        try:
            return await self._bucket.update(key, value.model_dump_json().encode(), revision) > 0
        except errors.KeyWrongLastSequenceError:
            return False

    async def change(self, key: str, change: Callable[[Model | None], Model]) -> Model:
        """Reads, changes and writes, again if another writer came between."""
        while True:
            old, revision = await self.read(key)
            new = change(old)
            if new == old or await self.swap(key, new, revision):
                return new

    async def delete(self, key: str) -> None:
        await self._bucket.purge(key)


class Shelf:
    """Large payloads. A name is used once, since a late put would replace a newer one."""

    def __init__(self, js: JetStreamContext, name: str, store: ObjectStore) -> None:
        self._js = js
        self._name = name
        self._store = store

    async def put(self, name: str, data: bytes) -> None:
        chunks = api.ObjectMeta(options=api.ObjectMetaOptions(max_chunk_size=INLINE_BYTES))
        await self._store.put(name, data, chunks)

    async def get(self, name: str) -> bytes:
        """Asks the stream's leader for each chunk.

        The client's own get makes a consumer, which a cluster keeps placing on a node that has just died, and waits
        for ever on an object that is deleted under it.
        """
        info = await self._store.get_info(name)
        chunks, sequence = [], 0
        for _ in range(info.chunks or 0):
            chunk = await self._js.get_msg(
                f"OBJ_{self._name}", sequence + 1, f"$O.{self._name}.C.{info.nuid}", next=True
            )
            chunks.append(chunk.data or b"")
            sequence = chunk.seq or 0
        data = b"".join(chunks)
        if info.digest != f"SHA-256={urlsafe_b64encode(sha256(data).digest()).decode()}":
            raise errors.DigestMismatchError
        return data

    async def delete(self, name: str) -> None:
        with suppress(errors.NotFoundError):
            await self._store.delete(name)
        # The store would keep a marker for ever, which a name that is used once does not need.
        marker = f"$O.{self._name}.M.{urlsafe_b64encode(name.encode()).decode()}"
        await self._js.purge_stream(f"OBJ_{self._name}", subject=marker)
