"""JetStream's streams and key-value buckets, as the services use them."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from nats.aio.client import Client
from nats.js import JetStreamContext, api, errors
from nats.js.kv import KeyValue
from pydantic import BaseModel

from memrepo_runtime.errors import OUTAGE, CannotStart
from memrepo_runtime.storage.blob_store import BlobStore
from memrepo_runtime.storage.stream import Stream

# A new cluster can take 25 seconds before it places its first stream.
_PLACEMENT_SECONDS = 60
_NAME_IN_USE = 10058
_PASSING = (10005, 10008)
_READ_SECONDS = 5

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


async def ask_jetstream(client: Client, what: str, body: Mapping[str, object]) -> dict[str, Any]:
    """For what nats-py has no call for."""
    answer: dict[str, Any] = json.loads((await client.request(f"$JS.API.{what}", json.dumps(body).encode(), 5)).data)
    if "error" in answer:
        raise errors.APIError.from_error(answer["error"])
    return answer


class Stores:
    """Opens what a service keeps, making it if it is new. What exists is left as it is, or given more replicas."""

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
            max_msgs_per_subject=1 if newest_only else -1,
            retention=api.RetentionPolicy.WORK_QUEUE if queue else api.RetentionPolicy.LIMITS,
            max_age=seconds,
        )
        await self.make(config, seconds)
        return Stream(self.js, name)

    async def bucket(self, name: str) -> KeyValue:
        # Direct gets may be answered by a replica that is behind.
        config = api.KeyValueConfig(bucket=name, replicas=self._replicas, direct=False)
        bucket = await self._open(name, lambda: self.js.key_value(name), lambda: self.js.create_key_value(config))
        if self._replicas > 1:
            await self.make(api.StreamConfig(name=f"KV_{name}"))
        return bucket

    async def blob_store(self, name: str, seconds: float | None = None) -> BlobStore:
        shelf = BlobStore.named(self.js, name)
        await self.stream(shelf.stream.name, f"{shelf.prefix}.*.*", seconds=seconds)
        return shelf

    async def make(self, config: api.StreamConfig, seconds: float | None = None) -> api.StreamConfig:
        """Returns how the stream is set."""
        name, config = config.name or "", config.evolve(num_replicas=self._replicas)
        found = (await self._open(name, lambda: self.js.stream_info(name), lambda: self.js.add_stream(config))).config
        # Never fewer: a copy that starts with an old setting must not take away what a newer one has added.
        wanted = found.evolve(num_replicas=max(found.num_replicas or 1, self._replicas))
        if seconds and found.max_age != seconds:
            wanted = wanted.evolve(max_age=seconds, duplicate_window=min(seconds, found.duplicate_window))
        if wanted != found:
            await self._open(name, lambda: self.js.update_stream(wanted), lambda: self.js.add_stream(config))
        return wanted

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
