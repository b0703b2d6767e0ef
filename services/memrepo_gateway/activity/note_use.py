"""Records which notes are used and which drives are active, and writes that in the background.

A dream archives a note that many sessions could have used and none did. So a session counts against a note only if the
gateway sees what that session reads. A drive's record also holds the fingerprints of its erased text.
"""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from hashlib import sha256

from memrepo_contracts.activity import MAX_DIGEST_SESSIONS, NoteUse, note_key
from memrepo_contracts.cards import Card
from memrepo_contracts.drive import FileContent, Hits
from memrepo_contracts.ids import is_team
from memrepo_contracts.messages import Actor
from memrepo_gateway.activity import for_hosts
from memrepo_gateway.activity.fingerprint_pages import FingerprintPages, count_in, room_in, split, without_page
from memrepo_gateway.activity.merge import merged
from memrepo_gateway.activity.schedule import DreamSchedule
from memrepo_gateway.session_store import StoredSession
from memrepo_notes.files import MEMORY, is_markdown
from memrepo_notes.text import normalised
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.service import Clock
from memrepo_runtime.storage import (
    DamageGuard,
    DataDamaged,
    GuardedTable,
    Heads,
    SealingJetStream,
    SealScope,
    Stores,
    Stream,
    Table,
)
from memrepo_runtime.tasks import Tasks

BUCKET = "memrepo-usage"

# This key is written once every record has its `earlier_keys`.
_UPGRADED = "upgraded.fingerprints"
# Each drive that keeps fingerprints for its hosts is listed on a subject that begins so.
_EMPTIED = f"$KV.{BUCKET}.emptied."
_GATHER_SECONDS = 1
_RETRY_SECONDS = 2


class NoteUseRecorder:
    def __init__(
        self,
        js: SealingJetStream,
        table: Table[NoteUse],
        schedule: DreamSchedule,
        tasks: Tasks,
        clock: Clock,
        token_secrets: Sequence[str],
    ) -> None:
        self._js = js
        self._table = table
        self._stream = Stream(js, f"KV_{BUCKET}")
        self.pages = FingerprintPages(js, table, self._stream)
        self._earlier_keys = [sha256(b"memrepo erasures\0" + secret.encode()).hexdigest() for secret in token_secrets]
        self._schedule = schedule
        self._tasks = tasks
        self._clock = clock
        self._unwritten: dict[str, NoteUse] = {}
        # The drives that have yet to be marked as active, each with its sessions.
        self._active: dict[str, list[str]] = {}

    @classmethod
    async def open(
        cls,
        stores: Stores,
        guard: DamageGuard,
        schedule: DreamSchedule,
        tasks: Tasks,
        clock: Clock,
        token_secrets: Sequence[str],
    ) -> "NoteUseRecorder":
        bucket, records = await stores.bucket(BUCKET), Stream(stores.js, f"KV_{BUCKET}")
        table = GuardedTable(
            bucket,
            NoteUse,
            records,
            Heads(stores.js),
            guard,
            "The record of what this drive keeps out",
            needs_head=lambda note_use: bool(note_use.erased or note_use.withheld),
        )
        recorder = cls(stores.js, table, schedule, tasks, clock, token_secrets)
        tasks.start(recorder._upgrade(records))
        return recorder

    def opened(self, session: StoredSession, teams: Iterable[str], *, is_watched: bool) -> None:
        """Record a session's opening on its own drive and its teams' drives.

        A session `is_watched` if its reads pass through the gateway. One that reads in a git checkout counts only once
        it reports which notes it used.
        """
        for drive in (session.drive, *teams):
            self._mark(drive, session.id)
            if is_watched:
                self._count_session(session, drive)

    def checked_out(self, drive: str, actor: Actor) -> None:
        """Record that a session has fetched the drive with git, so its reads are no longer seen."""
        self._pending(drive).unseen.setdefault(_short_id((actor.session or "", *actor.ancestors)[-1]), True)
        if is_team(drive):
            # The other members' sessions do not show which notes this member reads in the checkout.
            self._pending(drive).fetched = self._clock()

    def saw(self, drive: str, answer: object) -> None:
        """Record the notes that a reply of the drive service showed, or the activity if it was a change."""
        if isinstance(answer, FileContent):
            self.use(drive, [answer.path])
        elif isinstance(answer, Hits):
            self.use(drive, {hit.path for hit in answer.hits})
        elif isinstance(answer, Card) and answer.changed:
            self._mark(drive, answer.session)

    async def reported(self, session: StoredSession, paths: list[str]) -> None:
        """Record the notes that a session says it has read in a checkout, and write that at once."""
        if paths:
            candidates = {candidate for path in paths for candidate in _candidate_paths(path)}
            for drive in (session.drive, *(mount.drive for mount in session.mounts if mount.is_mounted)):
                self.use(drive, candidates)
            self._count_session(session, session.drive)
            self._pending(session.drive).unseen[_short_id(session.id)] = False
            await self.flush(session.drive)

    async def erased(self, drive: str, fingerprints: NoteUse, operation: str, part: int, *, is_all: bool) -> None:
        """Record a part of an erasure, with the fingerprints that keep its text out of later messages and imports.

        A retry skips those that are stored, since copies of them would fill the pages.
        """
        now = self._clock()
        pending = fingerprints.model_copy(update={"erased": now, "cleared": now if is_all else 0})
        while True:
            stored, revision = await self._table.read(drive)
            record = self._with_keys(stored)
            reached, count = record.recorded.get(operation, (0, 0))
            done = count_in(pending) if part < reached else count if part == reached else 0
            rest = split(pending, done)[1]
            if count_in(rest) and not room_in(record):
                page = await self.pages.write(drive, record)
                await self._table.swap(drive, without_page(record, page), revision)
                continue
            batch, rest = split(rest, room_in(record))
            batch.recorded = {operation: max((reached, count), (part, done + count_in(batch)))}
            if await self._table.swap(drive, merged(record, batch), revision) and not count_in(rest):
                return

    async def set_emptied(self, drive: str, generation: str, at: float) -> None:
        """Record until when the generation's hosts could read the lines whose fingerprints are kept for them."""

        def change(old: NoteUse | None) -> NoteUse:
            note_use = self._with_keys(old)
            return note_use.model_copy(update={"emptied": note_use.emptied | {generation: at}})

        await self._stream.append(_EMPTIED + drive, NoteUse().model_dump_json(include={"format"}).encode())
        await self._table.change(drive, change)

    async def emptied_drives(self) -> list[str]:
        """Return the drives that may keep fingerprints for their hosts."""
        return [subject.removeprefix(_EMPTIED) for subject in await self._stream.subjects(f"{_EMPTIED}*")]

    async def keep_for_hosts(self, drive: str, generations: Collection[str]) -> None:
        """Remove the fingerprints that the drive keeps for its hosts, but for those of these generations."""
        await self.reduce(drive, lambda old: for_hosts.only_of(old, generations))
        await self.shred_old_records(drive)
        if not generations:
            await self._stream.purge(_EMPTIED + drive)

    async def reduce(self, drive: str, kept: Callable[[NoteUse], NoteUse]) -> None:
        """Replace the drive's record, and each of its pages, by what is `kept` of it."""
        await self._table.change(drive, lambda old: kept(self._with_keys(old)))
        await self.pages.reduce(drive, kept)

    async def withheld(self, drive: str, marks: list[str]) -> None:
        """Store the marks of messages that were not stored, by which they are known if they come again."""
        if marks:
            await self._table.change(drive, lambda old: merged(self._with_keys(old), NoteUse(withheld=marks)))

    async def forget_notes(self, drive: str, paths: Iterable[str] | None) -> None:
        """Remove what is recorded of the use of these notes, or of all."""
        keys = None if paths is None else set(map(note_key, paths))

        def without(old: NoteUse | None) -> NoteUse:
            note_use = self._with_keys(old)
            notes = {} if keys is None else {key: at for key, at in note_use.notes.items() if key not in keys}
            return note_use.model_copy(update={"notes": notes})

        await self.flush(drive)
        await self._table.change(drive, without)

    async def delete(self, drive: str) -> None:
        """Remove all that is recorded of the drive, but for the fingerprints that it keeps for its hosts."""
        self._active.pop(drive, None)
        self._unwritten.pop(drive, None)
        if emptied := (await self.written(drive)).emptied:
            await self.reduce(drive, lambda old: for_hosts.only_of(for_hosts.alone(old), emptied))
        else:
            await self._table.delete(drive)
            await self.pages.reduce(drive, lambda _: NoteUse())
        await self.shred_old_records(drive)

    async def shred_old_records(self, drive: str) -> None:
        """Make the earlier values of the drive's record unreadable in NATS's files."""
        kept = ((self._stream, subject) for subject in (f"$KV.{BUCKET}.{drive}", _EMPTIED + drive))
        await self._js.rotate(SealScope.of("usage", drive), *kept)

    async def read(self, drive: str) -> NoteUse:
        """Return the drive's record, after writing what this gateway has pending."""
        await self.flush(drive)
        return await self.written(drive)

    async def written(self, drive: str) -> NoteUse:
        """Return the drive's record as stored. It may lack the latest uses, but never an erasure."""
        return self._with_keys(await self._table.get(drive))

    async def flush(self, drive: str) -> None:
        """Write what is pending for the drive. It stays pending until it is stored, so a failure loses nothing."""
        if drive in self._active:
            sessions = list(self._active[drive])
            await self._schedule.mark(drive, sessions)
            if self._active.get(drive) == sessions:
                del self._active[drive]
        if pending := self._unwritten.get(drive):
            written = pending.model_copy(deep=True)
            await self._table.change(drive, lambda old: merged(self._with_keys(old), written))
            if self._unwritten.get(drive) == written:
                del self._unwritten[drive]

    async def close(self) -> None:
        with suppress(DataDamaged, *OUTAGE):
            async with asyncio.timeout(3):
                await asyncio.gather(*map(self.flush, self._active.keys() | self._unwritten.keys()))

    def _with_keys(self, stored: NoteUse | None) -> NoteUse:
        """Return the record with the keys that release 0.1.0 derived from the token secrets, if it used them."""
        note_use = stored or NoteUse()
        if note_use.earlier_keys is not None:
            return note_use
        return note_use.model_copy(update={"earlier_keys": self._earlier_keys if note_use.erased else []})

    async def _upgrade(self, records: Stream) -> None:
        """Store the keys of release 0.1.0's fingerprints beside them, once, so that the token secret can be rotated."""
        position = 0
        while True:
            try:
                if await self._table.get(_UPGRADED) is None:
                    async for stored in records.after(position, f"$KV.{BUCKET}.*"):
                        await self._store_keys(stored.subject.rpartition(".")[2])
                        position = stored.sequence
                    await self._table.change(_UPGRADED, lambda _: NoteUse())
                return
            except OUTAGE:
                await asyncio.sleep(_RETRY_SECONDS)

    async def _store_keys(self, drive: str) -> None:
        # If another write comes between, that one stores the keys.
        note_use, revision = await self._table.read(drive)
        if note_use and note_use.erased and note_use.earlier_keys is None:
            await self._table.swap(drive, self._with_keys(note_use), revision)

    def _mark(self, drive: str, session: str | None) -> None:
        if not self._schedule.is_marked(drive, [session] if session else []):
            self._write_soon(drive)
            waiting = self._active.setdefault(drive, [])
            if session and session not in waiting and len(waiting) < MAX_DIGEST_SESSIONS:
                waiting.append(session)

    def _count_session(self, session: StoredSession, drive: str) -> None:
        # One task that fans out into twenty children is still one occasion on which a note was not needed.
        if not session.backfill and not session.ancestors:
            self._pending(drive).sessions[_short_id(session.id)] = min(session.started_at.timestamp(), self._clock())

    def use(self, drive: str, paths: Iterable[str]) -> None:
        """Record that the notes were used now. MEMORY.md is always in use, so it is not recorded."""
        if keys := [note_key(path) for path in paths if path != MEMORY]:
            self._pending(drive).notes.update(dict.fromkeys(keys, round(self._clock() + 0.0005, 3)))

    def _pending(self, drive: str) -> NoteUse:
        """Return the drive's pending use for the caller to add to, and schedule its write."""
        self._write_soon(drive)
        return self._unwritten.get(drive) or self._unwritten.setdefault(drive, NoteUse())

    def _has_pending(self, drive: str) -> bool:
        return drive in self._active or drive in self._unwritten

    def _write_soon(self, drive: str) -> None:
        if not self._has_pending(drive):
            self._tasks.start(self._write(drive))

    async def _write(self, drive: str) -> None:
        while self._has_pending(drive):
            await asyncio.sleep(_GATHER_SECONDS)
            try:
                await self.flush(drive)
            except DataDamaged:
                # It has been reported, and cannot be written until it is repaired.
                self._unwritten.pop(drive, None)
            except OUTAGE:
                await asyncio.sleep(_RETRY_SECONDS)


def _short_id(session: str) -> str:
    return session[-12:]


def _candidate_paths(path: str) -> list[str]:
    """Return the paths in a drive that a reported path may mean.

    It may be a link, or relative to the checkout or to any folder above that. A wrong candidate only keeps a note out
    of the archive for longer.
    """
    names = normalised("NFC", path.strip()).removeprefix("[[").removesuffix("]]").replace("\\", "/").split("/")[-16:]
    ends = ["/".join(names[at:]) for at in range(len(names))]
    return ends if is_markdown(names[-1]) else [f"{end}.md" for end in ends]
