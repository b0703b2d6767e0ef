"""Opens JetStream's streams, buckets and blob stores, and keeps typed values in a bucket by compare-and-swap."""

import itertools
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from nats.aio.client import Client
from nats.js import api, errors
from nats.js.kv import KeyValue
from pydantic import BaseModel

from memrepo_runtime.errors import OUTAGE, CannotStart, StoreFull
from memrepo_runtime.storage.blob_store import BlobStore
from memrepo_runtime.storage.heads import HEADS, HEADS_SUBJECT, Heads
from memrepo_runtime.storage.keyring import ERASED, ERASED_SUBJECT, KEY_SUBJECT, KEYS
from memrepo_runtime.storage.retry import with_retries
from memrepo_runtime.storage.sealing_jetstream import SealingJetStream
from memrepo_runtime.storage.stream import Stream

# No peers to place a stream on yet, no leader, and a name that another instance has just taken.
_TRANSIENT_CODES = (10005, 10008, 10058)
_NO_ROOM = 10047
_READ_SECONDS = 5
_SUBJECTS_IN_A_PAGE = 100_000

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


async def ask_jetstream(client: Client, what: str, body: Mapping[str, object]) -> dict[str, Any]:
    """Call an endpoint of the JetStream API that nats-py has no method for, and return its answer."""
    answer: dict[str, Any] = json.loads((await client.request(f"$JS.API.{what}", json.dumps(body).encode(), 5)).data)
    if "error" in answer:
        raise errors.APIError.from_error(answer["error"])
    return answer


async def all_subjects(client: Client, stream: str, pattern: str) -> set[str]:
    """Return every matching subject that has a message, however many there are. A stream that is absent has none."""
    return {subject async for subject, _ in subject_counts(client, stream, pattern)}


async def subject_counts(client: Client, stream: str, pattern: str) -> AsyncIterator[tuple[str, int]]:
    """Yield each matching subject with its number of messages. One may come twice."""
    # The server lists them a page at a time, in order. New subjects only push others into the next page.
    for offset in itertools.count(0, _SUBJECTS_IN_A_PAGE):
        ask = partial(ask_jetstream, client, f"STREAM.INFO.{stream}", {"subjects_filter": pattern, "offset": offset})
        try:
            answer = await with_retries(ask, should_retry=lambda error: not isinstance(error, errors.NotFoundError))
        except errors.NotFoundError:
            break
        for counted in (page := answer["state"].get("subjects") or {}).items():
            yield counted
        if len(page) < _SUBJECTS_IN_A_PAGE:
            break


class Stores:
    """Opens a service's stores, creating those that are new. An existing one can only gain replicas or a new age."""

    def __init__(self, js: SealingJetStream, replicas: int) -> None:
        self.js = js
        self._replicas = replicas

    async def keyring(self) -> None:
        """Open the streams of the keyring, which every sealed store needs."""
        await self.stream(KEYS, f"{KEY_SUBJECT}.>")
        await self.stream(ERASED, f"{ERASED_SUBJECT}.>", newest_only=True)

    async def heads(self) -> Heads:
        await self.stream(HEADS, f"{HEADS_SUBJECT}.>", newest_only=True)
        return Heads(self.js)

    async def stream(
        self, name: str, subjects: str, *, newest_only: bool = False, queue: bool = False, seconds: float | None = None
    ) -> Stream:
        """Open a stream.

        With `newest_only`, each subject keeps one message. A `queue` keeps a message until it is acknowledged.
        `seconds` is the age at which messages expire, and is applied to an existing stream too.
        """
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
        blobs = BlobStore.named(self.js, name)
        await self.stream(blobs.stream.name, f"{blobs.prefix}.*.*", seconds=seconds)
        return blobs

    async def make(self, config: api.StreamConfig, seconds: float | None = None) -> api.StreamConfig:
        """Create the stream if it is new, bring its replicas and its age up to date, and return its configuration."""
        name, config = config.name or "", config.evolve(num_replicas=self._replicas)
        found = (await self._open(name, lambda: self.js.stream_info(name), lambda: self.js.add_stream(config))).config
        # Never fewer: an instance that starts with an old setting must not take away what a newer one has added.
        wanted = found.evolve(num_replicas=max(found.num_replicas or 1, self._replicas))
        if seconds and found.max_age != seconds:
            wanted = wanted.evolve(max_age=seconds, duplicate_window=min(seconds, found.duplicate_window))
        if wanted != found:
            await self._open(name, lambda: self.js.update_stream(wanted), lambda: self.js.add_stream(config))
        return wanted

    async def _open(self, name: str, find: Callable[[], Awaitable[T]], make: Callable[[], Awaitable[T]]) -> T:
        """Return what `find` finds, or else what `make` creates. Raise `CannotStart` if NATS can do neither."""

        async def attempt() -> T:
            try:
                return await find()
            except errors.NotFoundError:
                return await make()

        try:
            return await with_retries(attempt, pause=0.25, should_retry=_is_transient)
        except OUTAGE as error:
            if getattr(error, "err_code", None) == _NO_ROOM:
                raise CannotStart(StoreFull().problem.detail) from error
            raise CannotStart(
                f"NATS cannot hold '{name}' ({error}). It needs JetStream, and at least "
                f"MEMREPO_NATS_REPLICAS ({self._replicas}) servers."
            ) from error


def _is_transient(error: Exception) -> bool:
    return isinstance(error, TimeoutError) or getattr(error, "err_code", None) in _TRANSIENT_CODES


class Versioned(NamedTuple, Generic[Model]):
    value: Model | None
    revision: int


class Table(Generic[Model]):
    """A key-value bucket whose values are models of one type."""

    def __init__(self, bucket: KeyValue, model: type[Model]) -> None:
        self._bucket = bucket
        self._model = model

    async def read(self, key: str) -> Versioned[Model]:
        """Return the key's value and revision. The value is None if the key is missing or deleted."""
        return await with_retries(lambda: self._read(key), _READ_SECONDS)

    async def get(self, key: str) -> Model | None:
        return (await self.read(key)).value

    async def swap(self, key: str, value: Model, revision: int) -> bool:
        """Write the value if the key is still at this revision (0 for a new key), and return whether it was."""
        try:
            return await self._bucket.update(key, value.model_dump_json().encode(), revision) > 0
        except errors.KeyWrongLastSequenceError:
            return False

    async def change(self, key: str, change: Callable[[Model | None], Model]) -> Model:
        """Apply `change` to the stored value and return the result, retrying if another writer came between."""
        while True:
            old, revision = await self.read(key)
            new = change(old)
            if new == old or await self.swap(key, new, revision):
                return new

    async def delete(self, key: str) -> None:
        await self._bucket.purge(key)

    async def _read(self, key: str) -> Versioned[Model]:
        try:
            entry = await self._bucket.get(key)
        except errors.KeyNotFoundError as missing:
            return Versioned(None, missing.entry.revision if missing.entry else 0)
        return Versioned(self._model.model_validate_json(entry.value) if entry.value else None, entry.revision or 0)
