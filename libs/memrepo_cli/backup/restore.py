"""Restores a backup into a NATS that holds nothing of ours. One that was cut off starts again from nothing.

Stored values hold sequences. In a plain stream, such as the transcripts or the events, they name a message, so each
message gets its old sequence again. Elsewhere they only say how far a sweep has come, and the gaps are many: there the
messages follow the stream's old end, so that such a sweep meets them all again.
"""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from nats.aio.client import Client
from nats.js import JetStreamContext, api, errors

from memrepo_cli.backup import layout, message_db
from memrepo_cli.backup.layout import BackedUpStore, Manifest, Progress
from memrepo_cli.backup.message_db import Kept
from memrepo_cli.host import roll_call, streams
from memrepo_drive import backup
from memrepo_drive.log.log import Log
from memrepo_runtime.bus import event_log
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.storage.retry import with_retries
from memrepo_runtime.storage.stores import Stores

_ROLE = "restore"
_GAP = "memrepo.gaps.{}"
_WINDOW, _WINDOW_BYTES = 128, 2 << 20
_ROLL_SECONDS, _GONE_SECONDS, _ASIDE_SECONDS = 0.5, 5, 60


async def restore(
    client: Client, replicas: int, path: Path, manifest: Manifest, progress: Progress, at_last: Callable[[], None]
) -> None:
    """`at_last` runs before the services start again."""
    js = client.jetstream(timeout=5)
    stores = Stores(js, replicas)
    await _clear(client, stores)
    done = itertools.count(1)
    with message_db.reading(path / layout.MESSAGES) as kept:
        async with asyncio.TaskGroup() as group:
            for name, store in manifest.stores.items():
                tell = partial(_count, progress, done, manifest.messages)
                group.create_task(_fill(stores, name, store, kept.of(name), tell))
    log, restored = await Log.open(stores), itertools.count(1)

    async def drives() -> AsyncIterator[str]:
        for line in layout.index(path):
            yield line.drive

    async def put(drive: str) -> None:
        await backup.restore_drive(log, drive, path / layout.bundle_of(drive), path / layout.ledger_of(drive))
        progress("Restoring drives", next(restored), manifest.drives)

    await backup.for_each_drive(drives(), put)
    at_last()
    await _delete(js, roll_call.RESTORING)
    # They look for themselves too, but not so soon.
    await roll_call.call_roll(client, 0)


def _count(progress: Progress, done: Iterator[int], total: int) -> None:
    progress("Restoring messages", next(done), total)


async def _clear(client: Client, stores: Stores) -> None:
    js = stores.js
    was_cut_off = await with_retries(lambda: roll_call.is_restoring(js))
    if not was_cut_off:
        await _require_empty(client)
    own = (await roll_call.Presence(client, [_ROLE]).answer()).own
    await stores.stream(roll_call.RESTORING, roll_call.RESTORING_SUBJECT)
    await _until_all_aside(client, own.id)
    if not was_cut_off:
        try:
            await _require_empty(client)
        except CannotStart:
            await _delete(js, roll_call.RESTORING)
            raise
    for name in await streams.names(client):
        await _delete(js, name)


async def _require_empty(client: Client) -> None:
    for name, info in (await streams.streams(client)).items():
        # The services write these by themselves.
        if info.state.messages and not streams.is_passing(name) and name != f"KV_{event_log.CHECKPOINTS}":
            raise CannotStart(
                f"This NATS already holds memory (in {name}), and nothing was changed. "
                "Restore into an empty NATS, or into a new --data-dir."
            )


async def _until_all_aside(client: Client, own: str) -> None:
    running: dict[str, float] = {}
    deadline = time.monotonic() + _ASIDE_SECONDS
    while time.monotonic() < deadline:
        for one in await roll_call.call_roll(client, _ROLL_SECONDS):
            if one.id != own and _ROLE in one.roles:
                raise CannotStart("Another restore into this NATS is under way. Wait for it to end.")
            running[one.id] = 0 if one.aside or one.id == own else time.monotonic()
        if max(running.values(), default=0) < time.monotonic() - _GONE_SECONDS:
            return
    raise CannotStart("A service does not stand aside for the restore. Stop the services, and run it again.")


async def _delete(js: JetStreamContext, name: str) -> None:
    async def delete() -> None:
        with suppress(errors.NotFoundError):
            await js.delete_stream(name)

    await with_retries(delete)


async def _fill(
    stores: Stores, name: str, store: BackedUpStore, kept: Iterator[Kept], on_message: Callable[[], None]
) -> None:
    js, gap = stores.js, _GAP.format(name)
    # Where its copies lay, and what that server noted, belongs to the old cluster.
    config = api.StreamConfig.from_response(dict(store.config)).evolve(placement=None, metadata=None, first_seq=None)
    oldest = time.time() - config.max_age if config.max_age else 0

    def alive() -> Iterator[Kept]:
        for message in kept:
            on_message()
            if message.at >= oldest:
                yield message

    is_plain = not (streams.is_keyed(config) or streams.is_queue(config) or streams.is_shelf(config))
    numbered = _in_place(alive(), store.end, gap) if is_plain else _following(alive(), store.end)
    config = await stores.make(config.evolve(subjects=[*(config.subjects or ()), gap]))
    first = next(numbered, None)
    if (start := first.sequence if first else store.end + 1) > 1:
        # This moves an empty stream's start.
        await with_retries(lambda: js.purge_stream(name, seq=start))
    for window in _windows(itertools.chain([first] if first else [], numbered)):
        await with_retries(partial(_publish, js, name, window))
    await with_retries(lambda: js.purge_stream(name, subject=gap))
    await with_retries(lambda: js.update_stream(config.evolve(subjects=store.config["subjects"])))


def _in_place(kept: Iterable[Kept], end: int, gap: str) -> Iterator[Kept]:
    """With a filler for each sequence that has no message, from the first that has one."""
    last = None
    for message in kept:
        yield from _fillers(last or message.sequence, message.sequence, gap)
        yield message
        last = message.sequence
    yield from _fillers(last or end, end + 1, gap)


def _fillers(after: int, before: int, gap: str) -> Iterator[Kept]:
    return (Kept(sequence, gap, 0, {}, b"") for sequence in range(after + 1, before))


def _following(kept: Iterable[Kept], end: int) -> Iterator[Kept]:
    return (message._replace(sequence=sequence) for sequence, message in enumerate(kept, end + 1))


def _windows(numbered: Iterable[Kept]) -> Iterator[list[Kept]]:
    window: list[Kept] = []
    size = 0
    for message in numbered:
        window.append(message)
        size += len(message.data)
        if len(window) == _WINDOW or size >= _WINDOW_BYTES:
            yield window
            window, size = [], 0
    if window:
        yield window


async def _publish(js: JetStreamContext, name: str, window: list[Kept]) -> None:
    """Each names the sequence before it, so it lands in its own place or nowhere, however often it is sent."""
    last = (await js.stream_info(name)).state.last_seq
    sending = (
        js.publish(one.subject, one.data, headers=one.headers | {"Nats-Expected-Last-Sequence": str(one.sequence - 1)})
        for one in window
        if one.sequence > last
    )
    for outcome in await asyncio.gather(*sending, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
