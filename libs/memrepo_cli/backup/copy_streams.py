"""Copies the stores while they change.

They cannot all be read at one moment, so a dream or an erasure may be caught half done: a journal that names a report
which has gone, say. All such work is for one member, whose key is in the subjects. So what changes for a member while
the stores are copied is noted, and that member's part is read again until it holds still.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable
from functools import partial

from nats.js import JetStreamContext, api, errors

from memrepo_cli.backup.message_db import Kept, MessageDb
from memrepo_cli.host import streams
from memrepo_contracts.ids import OWNER_PATTERN
from memrepo_runtime.single_flight import SingleFlight
from memrepo_runtime.storage.retry import with_retries
from memrepo_runtime.storage.stream import NO_MESSAGE

_OWNER = rf"(?:[a-z2-7]{{16}})?({OWNER_PATTERN})"
_IN_SUBJECT, _IN_JOB = re.compile(rf"\.{_OWNER}(?:\.|$)"), re.compile(rf'"drive":"{_OWNER}"')


class Copier:
    def __init__(self, js: JetStreamContext, configs: dict[str, api.StreamConfig], messages: MessageDb) -> None:
        self._js = js
        self._configs = configs
        self._messages = messages
        self._seen = dict.fromkeys(configs, 0)
        self._looks = SingleFlight[None]()
        self.ends: dict[str, int] = {}

    async def copy(self, on_message: Callable[[], None]) -> None:
        async def one(name: str) -> None:
            # Read first: what it counts is then either copied, or gone.
            self.ends[name] = (await with_retries(partial(self._js.stream_info, name))).state.last_seq
            async for message in self._unseen(name):
                self._put(name, message)
                on_message()

        # Buckets first: a position that one of them holds must not lie beyond the copy of its stream.
        for keyed in (True, False):
            async with asyncio.TaskGroup() as group:
                for name, config in self._configs.items():
                    if streams.is_keyed(config) == keyed:
                        group.create_task(one(name))
        await self._look()

    async def read_again(self, owner: str) -> None:
        """Sessions and transcripts may never rest, but work that spans stores shows on a shelf or in a queue."""
        await self._look_now()
        while True:
            is_still = True
            for name, sequence, subject in self._messages.take_owned(owner):
                keyed = streams.is_keyed(self._configs[name])
                message = await self._get(name, None if keyed else sequence, subject if keyed else None)
                self._messages.drop(name, sequence)
                if message:
                    self._put(name, message)
                elif self._holds_work(name):
                    is_still = False
            await self._look_now()
            if is_still and not any(map(self._holds_work, self._messages.changed_for(owner))):
                return

    async def _look_now(self) -> None:
        await self._looks.share(None, self._look, not_before=time.monotonic())

    def _holds_work(self, name: str) -> bool:
        return streams.is_shelf(self._configs[name]) or streams.is_queue(self._configs[name])

    async def _look(self) -> None:
        async def one(name: str) -> None:
            async for message in self._unseen(name):
                if owner := self._owner(name, message):
                    self._messages.note_later(name, message, owner)
                elif streams.is_queue(self._configs[name]):
                    # An organization's deletion, whose members may be read again while it holds them.
                    self._put(name, message)

        await asyncio.gather(*map(one, self._configs))

    def _owner(self, name: str, message: Kept) -> str | None:
        if streams.is_queue(self._configs[name]):
            found = _IN_JOB.search(message.data.decode(errors="replace"))
        else:
            found = _IN_SUBJECT.search(message.subject)
        return found[1] if found else None

    def _put(self, name: str, message: Kept) -> None:
        keyed = streams.is_keyed(self._configs[name])
        self._messages.put(name, message, self._owner(name, message), is_keyed=keyed)
        self.ends[name] = max(self.ends[name], message.sequence)

    async def _unseen(self, name: str) -> AsyncIterator[Kept]:
        while message := await self._get(name, self._seen[name] + 1, ">"):
            self._seen[name] = message.sequence
            yield message

    async def _get(self, name: str, sequence: int | None, subject: str | None) -> Kept | None:
        """With both, the first from that sequence on."""

        async def get() -> api.RawStreamMsg | None:
            try:
                return await self._js.get_msg(name, sequence, subject, next=bool(sequence and subject))
            except errors.NotFoundError as error:
                if error.err_code != NO_MESSAGE:
                    raise
                return None

        if (raw := await with_retries(get)) is None:
            return None
        # NATS's own headers were conditions of the first append, and would fail the second.
        headers = {key: value for key, value in (raw.headers or {}).items() if not key.startswith("Nats-")}
        at = raw.time.timestamp() if raw.time else time.time()
        return Kept(raw.seq or 0, raw.subject or "", at, headers, raw.data or b"")
