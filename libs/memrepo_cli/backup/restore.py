"""Restores a backup into a NATS that holds no memrepo data. A restore that was cut off starts over.

Stored values refer to stream sequences. In a plain stream, such as the transcripts or the events, a sequence names a
message, so each message gets its old sequence back. In buckets, queues and blob stores a sequence only says how far a
sweep has come, and there are many gaps. There the messages are numbered from the stream's old end, so that such a sweep
visits them all again.
"""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from nats.aio.client import Client
from nats.js import JetStreamContext, api, errors

from memrepo_cli.backup import layout, message_db
from memrepo_cli.backup.later_erasures import RestoreSource
from memrepo_cli.backup.layout import BackedUpStore, ReportProgress
from memrepo_cli.backup.message_db import BackedUpMessage
from memrepo_cli.host import roll_call, streams
from memrepo_drive import backup
from memrepo_drive.log import Log
from memrepo_runtime.bus import event_log
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.storage import KEY_SUBJECT, KEYS, SealingJetStream, Stores, Stream, with_retries

_ROLE = "restore"
_MIGRATION_MARKS = "$KV.*.upgraded.*"
_GAP = "memrepo.gaps.{}"
_WINDOW, _WINDOW_BYTES = 128, 2 << 20
_ROLL_SECONDS, _GONE_SECONDS, _PAUSE_SECONDS = 0.5, 5, 60


async def restore(
    client: Client,
    replicas: int,
    source: RestoreSource,
    progress: ReportProgress,
    before_resume: Callable[[], None],
) -> None:
    """Pause the services, replace all streams and drives with the backup's, and let the services resume.

    `before_resume` is called once everything is restored.
    """
    js, manifest = SealingJetStream(client), source.manifest
    stores = Stores(js, replicas)
    await _clear(client, stores)
    await stores.stream(KEYS, f"{KEY_SUBJECT}.>")
    done = itertools.count(1)
    with message_db.reading(source.file(layout.MESSAGES)) as messages:
        async with asyncio.TaskGroup() as group:
            for name, store in manifest.stores.items():
                on_message = partial(_count, progress, done, manifest.messages)
                group.create_task(_fill(client, stores, name, store, messages.in_stream(name), on_message))
    log, restored = await Log.open(stores), itertools.count(1)

    async def drives() -> AsyncIterator[str]:
        for line in layout.index(source.path):
            yield line.drive

    async def put(drive: str) -> None:
        await backup.restore_drive(
            log, drive, source.file(layout.bundle_of(drive)), source.file(layout.ledger_of(drive))
        )
        progress("Restoring drives", next(restored), manifest.drives)

    await backup.for_each_drive(drives(), put)
    await event_log.measure_drives_again(js)
    before_resume()
    await _delete(js, roll_call.RESTORING)
    # Wake the paused processes. They also poll, but only every few seconds.
    await roll_call.call_roll(client, 0)


def _count(progress: ReportProgress, done: Iterator[int], total: int) -> None:
    progress("Restoring messages", next(done), total)


async def _clear(client: Client, stores: Stores) -> None:
    """Pause all services and delete their streams. Refuse if those hold data, unless a restore was cut off."""
    js = stores.js
    was_cut_off = await with_retries(lambda: roll_call.is_restoring(js))
    if not was_cut_off:
        await _require_empty(client)
    own = (await roll_call.RollCallResponder(client, [_ROLE]).answer()).own
    await stores.stream(roll_call.RESTORING, roll_call.RESTORING_SUBJECT)
    await _wait_until_all_paused(client, own.id)
    if not was_cut_off:
        try:
            await _require_empty(client)
        except CannotStart:
            await _delete(js, roll_call.RESTORING)
            raise
    for name in await streams.names(client):
        await _delete(js, name)


async def _require_empty(client: Client) -> None:
    for name, info in (await streams.infos(client)).items():
        # The services write to these two kinds of stream even when they hold no memory.
        if streams.is_transient(name) or name == f"KV_{event_log.CHECKPOINTS}" or not info.state.messages:
            continue
        if info.state.messages > len(await Stream(client.jetstream(), name).subjects(_MIGRATION_MARKS)):
            raise CannotStart(
                f"This NATS already holds memory (in {name}), and nothing was changed. "
                "Restore into an empty NATS, or into a new --data-dir."
            )


async def _wait_until_all_paused(client: Client, own: str) -> None:
    """Wait until every other process has paused, or has not answered for `_GONE_SECONDS`."""
    running: dict[str, float] = {}
    deadline = time.monotonic() + _PAUSE_SECONDS
    while time.monotonic() < deadline:
        for one in await roll_call.call_roll(client, _ROLL_SECONDS):
            if one.id != own and _ROLE in one.roles:
                raise CannotStart("Another restore into this NATS is under way. Wait for it to end.")
            running[one.id] = 0 if one.aside or one.id == own else time.monotonic()
        if max(running.values(), default=0) < time.monotonic() - _GONE_SECONDS:
            return
    raise CannotStart("A service did not pause for the restore. Stop the services, and run it again.")


async def _delete(js: JetStreamContext, name: str) -> None:
    async def delete() -> None:
        with suppress(errors.NotFoundError):
            await js.delete_stream(name)

    await with_retries(delete)


async def _fill(
    client: Client,
    stores: Stores,
    name: str,
    store: BackedUpStore,
    messages: Iterator[BackedUpMessage],
    on_message: Callable[[], None],
) -> None:
    """Create one stream from its backed-up configuration, and publish its messages that have not expired."""
    js, gap = stores.js, _GAP.format(name)
    # The placement and the server's metadata belong to the old cluster.
    config = api.StreamConfig.from_response(dict(store.config)).evolve(placement=None, metadata=None, first_seq=None)
    # However old the backup is, an unfinished erasure needs its order, which is a blob.
    oldest = time.time() - config.max_age if config.max_age and not streams.is_blob_store(config) else 0

    def unexpired() -> Iterator[BackedUpMessage]:
        for message in messages:
            on_message()
            if message.at >= oldest:
                yield message

    is_plain = not (streams.is_keyed(config) or streams.is_queue(config) or streams.is_blob_store(config))
    numbered = _with_old_sequences(unexpired(), store.end, gap) if is_plain else _renumbered(unexpired(), store.end)
    config = await stores.make(config.evolve(subjects=[*(config.subjects or ()), gap]))
    first = next(numbered, None)
    if (start := first.sequence if first else store.end + 1) > 1:
        # Purging an empty stream moves its first sequence.
        await with_retries(lambda: js.purge_stream(name, seq=start))
    for window in _windows(itertools.chain([first] if first else [], numbered)):
        # Sealing may have to make a key, so it comes first: the batch must be sent in order.
        sealed = [await _sealed(js, message) for message in window]
        await with_retries(partial(_publish, client.jetstream(timeout=5), name, sealed))
    await with_retries(lambda: js.purge_stream(name, subject=gap))
    await with_retries(lambda: js.update_stream(config.evolve(subjects=store.config["subjects"])))


async def _sealed(js: SealingJetStream, message: BackedUpMessage) -> BackedUpMessage:
    # A transcript gets the key of the period in which it was first stored, so it is shredded when it would have been.
    sealed = await js.seal(message.subject, message.data, message.at)
    return message._replace(data=sealed.data, headers=message.headers | sealed.headers)


def _with_old_sequences(messages: Iterable[BackedUpMessage], end: int, gap: str) -> Iterator[BackedUpMessage]:
    """Yield the messages, with a filler on the subject `gap` for each missing sequence up to `end`."""
    last = None
    for message in messages:
        yield from _fillers(last or message.sequence, message.sequence, gap)
        yield message
        last = message.sequence
    yield from _fillers(last or end, end + 1, gap)


def _fillers(after: int, before: int, gap: str) -> Iterator[BackedUpMessage]:
    return (BackedUpMessage(sequence, gap, 0, {}, b"") for sequence in range(after + 1, before))


def _renumbered(messages: Iterable[BackedUpMessage], end: int) -> Iterator[BackedUpMessage]:
    """Yield the messages with consecutive sequences that start after `end`."""
    return (message._replace(sequence=sequence) for sequence, message in enumerate(messages, end + 1))


def _windows(numbered: Iterable[BackedUpMessage]) -> Iterator[list[BackedUpMessage]]:
    """Group the messages into batches that are small enough to publish at once."""
    window: list[BackedUpMessage] = []
    size = 0
    for message in numbered:
        window.append(message)
        size += len(message.data)
        if len(window) == _WINDOW or size >= _WINDOW_BYTES:
            yield window
            window, size = [], 0
    if window:
        yield window


async def _publish(js: JetStreamContext, name: str, window: list[BackedUpMessage]) -> None:
    """Publish a batch. This is safe to retry, since each message is accepted only at its own sequence."""
    last = (await js.stream_info(name)).state.last_seq
    sending = (
        js.publish(one.subject, one.data, headers=one.headers | {"Nats-Expected-Last-Sequence": str(one.sequence - 1)})
        for one in window
        if one.sequence > last
    )
    for outcome in await asyncio.gather(*sending, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
