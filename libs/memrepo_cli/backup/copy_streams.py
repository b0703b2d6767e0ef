"""Copies every stream but those of the drives into the backup, while the services go on writing.

The streams cannot all be read at one moment, so a dream or an erasure may be caught half done: a journal may name a
report that is already gone. Such work always concerns one owner (a user or a team), whose key is in the subjects. So
messages that arrive during the copy are recorded by owner, and that owner's messages are copied again until they stop
changing.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable
from functools import partial

from nats.js import JetStreamContext, api, errors

from memrepo_cli.backup.message_db import BackedUpMessage, MessageDb
from memrepo_cli.host import streams
from memrepo_contracts.ids import OWNER_PATTERN
from memrepo_runtime.single_flight import SingleFlight
from memrepo_runtime.storage import NO_MESSAGE, with_retries

_OWNER = rf"(?:[a-z2-7]{{16}})?({OWNER_PATTERN})"
_IN_SUBJECT, _IN_JOB = re.compile(rf"\.{_OWNER}(?:\.|$)"), re.compile(rf'"drive":"{_OWNER}"')


class StreamCopier:
    """Copies streams into a `MessageDb`. `ends` has the last sequence of each stream that the copy covers."""

    def __init__(self, js: JetStreamContext, configs: dict[str, api.StreamConfig], messages: MessageDb) -> None:
        self._js = js
        self._configs = configs
        self._messages = messages
        self._seen = dict.fromkeys(configs, 0)
        self._scans = SingleFlight[None]()
        self.ends: dict[str, int] = {}

    async def copy(self, on_message: Callable[[], None]) -> None:
        """Copy every stream once, calling `on_message` for each message."""

        async def one(name: str) -> None:
            # Read the end first: every message up to it is then either copied or already deleted.
            self.ends[name] = (await with_retries(partial(self._js.stream_info, name))).state.last_seq
            async for message in self._unseen(name):
                self._put(name, message)
                on_message()

        # Copy the buckets first, so that no position stored in one lies beyond the copy of its stream.
        for keyed in (True, False):
            async with asyncio.TaskGroup() as group:
                for name, config in self._configs.items():
                    if streams.is_keyed(config) == keyed:
                        group.create_task(one(name))
        await self._scan_for_late()

    async def recopy_owner(self, owner: str) -> None:
        """Copy one owner's messages again, until none of them changes in a blob store or a queue meanwhile.

        Sessions and transcripts may never stop changing, but all work that spans stores touches a blob store or a
        queue.
        """
        await self._scan_now()
        while True:
            is_stable = True
            for name, sequence, subject in self._messages.take_messages_of(owner):
                keyed = streams.is_keyed(self._configs[name])
                message = await self._get(name, None if keyed else sequence, subject if keyed else None)
                self._messages.drop(name, sequence)
                if message:
                    self._put(name, message)
                elif self._holds_work(name):
                    is_stable = False
            await self._scan_now()
            if is_stable and not any(map(self._holds_work, self._messages.late_streams(owner))):
                return

    async def _scan_now(self) -> None:
        """Wait for a scan that starts after this call. Concurrent callers share one."""
        await self._scans.share(None, self._scan_for_late, not_before=time.monotonic())

    def _holds_work(self, name: str) -> bool:
        return streams.is_blob_store(self._configs[name]) or streams.is_queue(self._configs[name])

    async def _scan_for_late(self) -> None:
        """Record the messages that have arrived since the last scan, under their owners."""

        async def one(name: str) -> None:
            async for message in self._unseen(name):
                if owner := self._owner(name, message):
                    self._messages.record_late(name, message, owner)
                elif streams.is_queue(self._configs[name]):
                    # A job with no owner deletes an organization. Keep it, since its members may be copied again half
                    # deleted.
                    self._put(name, message)

        await asyncio.gather(*map(one, self._configs))

    def _owner(self, name: str, message: BackedUpMessage) -> str | None:
        if streams.is_queue(self._configs[name]):
            found = _IN_JOB.search(message.data.decode(errors="replace"))
        else:
            found = _IN_SUBJECT.search(message.subject)
        return found[1] if found else None

    def _put(self, name: str, message: BackedUpMessage) -> None:
        keyed = streams.is_keyed(self._configs[name])
        # Only a deleted value's marker has headers and no data. Any other empty message's key has been retired.
        if message.data or message.headers:
            self._messages.put(name, message, self._owner(name, message), is_keyed=keyed)
        self.ends[name] = max(self.ends[name], message.sequence)

    async def _unseen(self, name: str) -> AsyncIterator[BackedUpMessage]:
        while message := await self._get(name, self._seen[name] + 1, ">"):
            self._seen[name] = message.sequence
            yield message

    async def _get(self, name: str, sequence: int | None, subject: str | None) -> BackedUpMessage | None:
        """Return the message with this sequence, or the last on this subject, or None.

        Given both, return the first message on the subject from that sequence on.
        """

        async def get() -> api.RawStreamMsg | None:
            try:
                return await self._js.get_msg(name, sequence, subject, next=bool(sequence and subject))
            except errors.NotFoundError as error:
                if error.err_code != NO_MESSAGE:
                    raise
                return None

        if (raw := await with_retries(get)) is None:
            return None
        # NATS's own headers were conditions of the original append, and would make the restore's append fail.
        headers = {key: value for key, value in (raw.headers or {}).items() if not key.startswith("Nats-")}
        at = raw.time.timestamp() if raw.time else time.time()
        return BackedUpMessage(raw.seq or 0, raw.subject or "", at, headers, raw.data or b"")
