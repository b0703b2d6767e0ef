"""Stores transcripts in one stream, under three subjects for each session.

The subject `talk` has every message. It is appended behind a fence, so a repeated id counts once however many gateways
run. The text of tool output is in `output`, and any long text that is not the user's is in `reply`. A transcript that
grows too large loses those first, in that order, so the user's words go last. A position in the stream says how far a
dream has read.

An upload reads its fences, then checks that nothing has been erased or deleted since it was screened, and then appends
behind them. An erasure or a deletion records itself, then moves the fences of the uploads under way by appending empty
records, and then sweeps. So the sweep finds what an upload has stored, and NATS refuses the rest, even if that arrives
late from a gateway that has died since.

No record may stay readable in NATS's files once it is gone. One that is evicted or scrubbed is overwritten, and the
others become unreadable with their session's key, their user's key, or the key of the time at which they were stored.

A message expires by the time at which it was accepted, and is not read after that. NATS keeps its record until the key
of that time has gone too, so an erasure can reach every record that the files could give back.
"""

import asyncio
from collections import OrderedDict, deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Container, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import islice, product

from memrepo_contracts.activity import Role, SessionMessage
from memrepo_gateway.activity import Meter, Uploads
from memrepo_gateway.session_store import StoredSession
from memrepo_gateway.transcripts.messages import PlainMessage
from memrepo_gateway.transcripts.packing import (
    KINDS,
    PIECE_CHARS,
    TranscriptIndex,
    in_records,
    is_apart,
    kind_of,
    next_batch,
)
from memrepo_gateway.transcripts.records import MessagePart, MessageRecord, TextRecord, encode
from memrepo_gateway.transcripts.tool_output import excerpt
from memrepo_gateway.transcripts.unanswered import TranscriptEnd
from memrepo_notes.erasure import cut
from memrepo_runtime.service import Clock
from memrepo_runtime.storage import Fenced, Locks, SealScope, Stored, Stores, Stream

STREAM = "MEMREPO_TRANSCRIPTS"

_SUBJECT = "memrepo.transcripts"
# An adapter dates a turn just after it has set the session's project, by a clock that may be this far behind ours.
_LAG = timedelta(seconds=5)
# NATS keeps a record for this long after it has expired. The key of its period goes within twelve minutes.
_GRACE_SECONDS = 3_600
_MAX_INDEXES = 1_000
# A result follows its call closely, so the call is looked for in only this many records.
_CALL_RECORDS = 32


class _Overtaken(Exception):
    """An erasure or a deletion has followed the screening of an upload."""


@dataclass
class _Fences:
    """One upload's fences on the subjects of the texts that are stored apart, and its unfinished batch's records."""

    stream: Stream
    subjects: set[str]
    is_overtaken: Callable[[], Awaitable[bool]]
    newest: dict[str, int] = field(default_factory=dict)
    unfinished: list[int] = field(default_factory=list)

    async def read(self) -> None:
        """Read the fences, and then raise `_Overtaken` if that is so. The fence on `talk` has been read before."""
        for subject in self.subjects:
            self.newest[subject] = await _newest(self.stream, subject)
        if await self.is_overtaken():
            raise _Overtaken

    async def append(self, subject: str, data: bytes) -> int:
        while True:
            try:
                self.newest[subject] = await self.stream.append(subject, data, self.newest[subject])
                self.unfinished.append(self.newest[subject])
                return self.newest[subject]
            except Fenced:
                await self.read()

    async def take_back(self) -> None:
        """Delete what is stored of a batch that will be stored again."""
        while self.unfinished:
            await self.stream.delete(self.unfinished.pop())


class TranscriptStore:
    def __init__(
        self, uploads: Uploads, locks: Locks, stream: Stream, meter: Meter, max_bytes: int, seconds: float, clock: Clock
    ) -> None:
        self.stream = stream
        self._js = uploads.js
        self._uploads = uploads
        self._locks = locks
        self._meter = meter
        self._seconds = seconds
        self._clock = clock
        self._max_bytes = max_bytes
        self._indexes: OrderedDict[str, TranscriptIndex] = OrderedDict()

    @classmethod
    async def open(
        cls, stores: Stores, locks: Locks, meter: Meter, max_bytes: int, seconds: float, clock: Clock
    ) -> "TranscriptStore":
        stream = await stores.stream(STREAM, f"{_SUBJECT}.*.*.*", seconds=seconds + _GRACE_SECONDS)
        return cls(await Uploads.open(stores), locks, stream, meter, max_bytes, seconds, clock)

    @property
    def expired_by(self) -> float:
        """What was accepted before this time has expired."""
        return self._clock() - self._seconds

    async def add(
        self,
        session: StoredSession,
        messages: Sequence[PlainMessage],
        now: datetime,
        is_overtaken: Callable[[], Awaitable[bool]],
    ) -> tuple[int, int]:
        """Append the messages whose ids are not stored yet, in order, until an erasure or a deletion overtakes them.

        Return how many were new, and how many are left at their end, which have to be screened again.
        """
        index, accepted, left, waiting = self._index_of(session), 0, len(messages), deque(messages)
        roles = {role for one in messages for role, text in one.texts.items() if is_apart(role, text)}
        fences = _Fences(self.stream, {_subject(session, kind_of(role)) for role in roles}, is_overtaken)
        async with index.lock, self._uploads.listed(session):
            await self._catch_up(session, index)
            previous = index.accepted
            with suppress(_Overtaken):
                await fences.read()
                while waiting:
                    batch = next_batch(waiting, index.ids)
                    try:
                        await self._append(session, index, fences, batch, now, previous)
                        accepted, left = accepted + len(batch), len(waiting)
                    except Fenced:
                        waiting.extendleft(reversed(batch))
                        await fences.take_back()
                        if not await self._catch_up(session, index):
                            # Its newest record is gone.
                            index.sequence = min(index.sequence, await _newest(self.stream, _subject(session, "talk")))
                        await fences.read()
            await fences.take_back()
            # Other requests' records too, since one that was cut off before this step is retried with nothing new.
            while index.unmetered:
                await self._meter.accepted(session, *index.unmetered[-1])
                index.unmetered.pop()
            for sequence in index.evict(self._max_bytes):
                await self.stream.delete(sequence)
        return accepted, left

    async def fence(self, drive: str, session: str = "*") -> None:
        """Make the uploads under way check whether they are overtaken, before they store any more."""
        for one, kind in product(await self._uploads.sessions(drive, session), KINDS):
            await self.stream.append(subjects_of(drive, one, kind), b"")

    def lock(self, drive: str) -> AbstractAsyncContextManager[None]:
        """Return the lock for scrubbing or removing the drive's transcripts.

        A scrub stores copies of the records that it has read, which would undo another scrub or a removal meanwhile.
        """
        return self._locks.hold(f"transcripts.{drive}")

    async def stored(self, session: StoredSession, ids: Iterable[str | None]) -> list[bool]:
        """Return for each id whether a message with it is stored."""
        index = self._index_of(session)
        async with index.lock:
            await self._catch_up(session, index)
            return [one is not None and one in index.ids for one in ids]

    async def end_of(self, session: StoredSession) -> TranscriptEnd:
        index = self._index_of(session)
        async with index.lock:
            await self._catch_up(session, index)
            return index.end

    async def calls(self, session: StoredSession, keys: set[str]) -> dict[str, str]:
        """Return those of the calls with these keys that are among the transcript's latest."""
        index = self._index_of(session)
        async with index.lock:
            await self._catch_up(session, index)
            latest = list(islice(reversed(index.records["output"]), _CALL_RECORDS))
        found: dict[str, str] = {}
        for sequence, _ in latest:
            for piece in reversed(await self._texts_at(sequence)):
                found = {key: name for key, name in piece.calls.items() if key in keys} | found
            if len(found) == len(keys):
                break
        return found

    async def delete(self, drive: str, session: str) -> None:
        self._indexes.pop(session, None)
        async with self.lock(drive):
            await self._purge(drive, session)
            await self._js.keys.retire(SealScope.of("transcript", drive, session))

    async def clear(self, drive: str) -> None:
        """Remove all of the drive's transcripts. The sessions' keys stay, since a session may go on."""
        async with self.lock(drive):
            await self._purge(drive, "*")
            await self._js.rotate(SealScope.of("transcripts", drive))

    async def delete_all(self, drive: str) -> None:
        await self.clear(drive)
        await self._js.keys.discard(SealScope.of("transcript", drive, "*"))

    async def mark_erased(self, drive: str) -> None:
        """Let a restore of an older backup know that the drive's transcripts have been scrubbed."""
        await self._js.keys.mark_erased(SealScope.of("transcripts", drive))

    async def drop_key(self, session: StoredSession) -> None:
        """Remove the key of a session whose transcript has expired."""
        # Without its key, an erasure could not find a record that is still in NATS's files.
        async for stored in self.stream.after(0, _subject(session, "*")):
            if stored.data:
                await self.stream.delete(stored.sequence)
        await self._js.keys.discard(SealScope.of("transcript", session.drive, session.id))

    async def shred_expired(self) -> None:
        """Make the records that have expired unreadable in NATS's files."""
        await self._js.keys.retire_periods(self._seconds)

    async def has(self, session: StoredSession) -> bool:
        async for stored in self.stream.after(0, _subject(session, "talk")):
            if self._unexpired(stored):
                return True
        return False

    async def records(self, session: StoredSession) -> list[Stored]:
        """Return the session's message records that have not expired, and all of its texts."""
        records = [stored async for stored in self.stream.after(0, _subject(session, "*")) if stored.data]
        return await asyncio.to_thread(
            lambda: [stored for stored in records if not stored.subject.endswith(".talk") or self._unexpired(stored)]
        )

    async def records_for(
        self, session: StoredSession, wanted: Container[tuple[int, Role]], positions: Iterable[int] | None = None
    ) -> list[Stored]:
        """Like `records`, but of the texts that are stored apart, only those of these messages, by number and role.

        With `positions`, only the message records that are still there are read.
        """
        subject = _subject(session, "talk")
        if positions is None:
            talk = [stored async for stored in self.stream.after(0, subject)]
        else:
            talk = [stored for at in positions if (stored := await self.stream.at(at)) and stored.subject == subject]
        batches = await asyncio.to_thread(lambda: [(one, record) for one in talk if (record := self._unexpired(one))])
        pieces = (piece for _, record in batches for piece in record.pieces if (piece.number, piece.role) in wanted)
        texts = [await self.stream.at(sequence) for sequence in {piece.output for piece in pieces if piece.output}]
        return [*(stored for stored, _ in batches), *(stored for stored in texts if stored and stored.data)]

    async def after(self, drive: str, position: int) -> AsyncGenerator[tuple[int, str, MessageRecord], None]:
        """Yield the drive's message records after a position, each with its position and its session's id."""
        async for stored in self.stream.after(position, f"{_SUBJECT}.{drive}.*.talk"):
            if record := self._unexpired(stored):
                yield stored.sequence, stored.subject.split(".")[-2], record

    async def messages_in(
        self, record: MessageRecord, position: int, session: StoredSession, *, with_tools: bool
    ) -> list[SessionMessage]:
        """Return a record's messages as a dream reads them, dated and without what is muted.

        Texts that are stored apart, which are tool output and long replies, are included only `with_tools`.
        """
        outputs: dict[tuple[int, int, Role], str] = {}
        for sequence in record.outputs if with_tools else ():
            for piece in await self._texts_at(sequence):
                key = sequence, piece.number, piece.role
                outputs[key] = outputs.get(key, "") + ("" if piece.mute else cut(piece.text, piece.muted))

        def text_of(piece: MessagePart) -> str:
            text = (
                outputs.pop((piece.output, piece.number, piece.role)) if piece.output else cut(piece.text, piece.muted)
            )
            return excerpt(text) if piece.role == "tool" else text

        undated = session.started_at if session.start_given else record.accepted
        projects = session.projects
        return [
            SessionMessage(
                number=piece.number,
                role=session.unnamed_role if piece.unnamed else piece.role,
                text=text_of(piece),
                position=position,
                # A clock that runs ahead is set back, but its offset still says what day it was for the speaker.
                at=min(at := piece.at or undated, record.accepted).astimezone(at.tzinfo),
                not_before=min(piece.at or session.started_at, record.accepted),
                project=projects[piece.project],
                previous=None if piece.at or session.start_given else record.previous,
            )
            for piece in record.pieces
            if not piece.mute and (not piece.output or (piece.output, piece.number, piece.role) in outputs)
        ]

    async def _purge(self, drive: str, session: str) -> None:
        await self.fence(drive, session)
        # NATS takes a bound of 1 for none.
        if last := (await self.stream.bounds())[1]:
            # These empty records outlast the purge. Without them, a first upload would find its fence as it left it.
            await self.fence(drive, session)
            await self.stream.purge(subjects_of(drive, session), below=last + 1)

    def _unexpired(self, stored: Stored) -> MessageRecord | None:
        record = MessageRecord.model_validate_json(stored.data) if stored.data else None
        return record if record and record.accepted.timestamp() >= self.expired_by else None

    async def _texts_at(self, sequence: int) -> list[MessagePart]:
        stored = await self.stream.at(sequence)
        return TextRecord.model_validate_json(stored.data).pieces if stored and stored.data else []

    def _index_of(self, session: StoredSession) -> TranscriptIndex:
        index = self._indexes.pop(session.id, None) or TranscriptIndex()
        self._indexes[session.id] = index
        if len(self._indexes) > _MAX_INDEXES:
            self._indexes.popitem(last=False)
        return index

    async def _catch_up(self, session: StoredSession, index: TranscriptIndex) -> bool:
        """Add the records that other gateways have appended to the index. Return whether there were any."""
        before = index.sequence
        async for stored in self.stream.after(before, _subject(session, "talk")):
            # A record may be empty, as when its key is gone, but is still the fence.
            index.sequence = stored.sequence
            if stored.data:
                index.add(MessageRecord.model_validate_json(stored.data), stored.sequence, len(stored.data))
        return index.sequence != before

    async def _append(
        self,
        session: StoredSession,
        index: TranscriptIndex,
        fences: _Fences,
        batch: list[PlainMessage],
        now: datetime,
        previous: datetime | None,
    ) -> None:
        pieces = [
            MessagePart(
                number=number,
                role=role,
                text=text[at : at + PIECE_CHARS],
                id=message.id,
                name=message.name,
                at=message.at,
                unnamed=message.unnamed and role == "user",
                project=session.project_at(message.at and message.at + _LAG * bool(message.unanswered)),
                calls=message.calls if role == "tool" and not at else {},
            )
            for number, message in enumerate(batch, index.count)
            for role, text in message.texts.items()
            for at in range(0, len(text) or 1, PIECE_CHARS)
        ]
        sizes: dict[int, int] = {}
        apart = [piece for piece in pieces if is_apart(piece.role, batch[piece.number - index.count].texts[piece.role])]
        by_kind = {kind: [piece for piece in apart if kind_of(piece.role) == kind] for kind in ("output", "reply")}
        for kind, group in [(kind, group) for kind, own in by_kind.items() for group in in_records(own)]:
            data = encode(TextRecord(format=1, pieces=group))
            sequence = await fences.append(_subject(session, kind), data)
            sizes[sequence] = len(data)
            for piece in group:
                piece.text, piece.calls, piece.output = "", {}, sequence
        groups, fence, appended = list(in_records(pieces)), index.sequence, []
        for group in groups:
            if group is not groups[-1]:
                # Only the last part of a message that fills several records has its id, so a retry completes it.
                group = [piece.model_copy(update={"id": None}) for piece in group]
            outputs = {piece.output: sizes.pop(piece.output) for piece in group if piece.output in sizes}
            record = MessageRecord(format=1, accepted=now, previous=previous, pieces=group, outputs=outputs)
            data = encode(record)
            fences.unfinished.append(fence := await self.stream.append(_subject(session, "talk"), data, fence))
            appended.append((record, fence, len(data)))
        fences.unfinished.clear()
        for one in appended:
            index.add(*one)


async def _newest(stream: Stream, subject: str) -> int:
    return stored.sequence if (stored := await stream.newest(subject)) else 0


def subjects_of(drive: str, session: str = "*", kind: str = "*") -> str:
    return f"{_SUBJECT}.{drive}.{session}.{kind}"


def _subject(session: StoredSession, kind: str) -> str:
    return subjects_of(session.drive, session.id, kind)
