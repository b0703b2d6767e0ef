"""Notes which drives are active and which notes are used, beside the requests so that none waits for it."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from memrepo_contracts.activity import MAX_COUNTED, MAX_DIGEST_SESSIONS, Usage, note_key
from memrepo_contracts.cards import Card
from memrepo_contracts.drive import FileContent, Hits
from memrepo_contracts.ids import is_team
from memrepo_contracts.messages import Actor
from memrepo_gateway.dreams.schedule import DreamSchedule
from memrepo_gateway.session_store.records import StoredSession
from memrepo_notes.erasure.erased_fingerprints import TEXT
from memrepo_notes.files.files import MEMORY, is_markdown
from memrepo_notes.text.words import normalised
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.service import Clock
from memrepo_runtime.storage.stores import Table
from memrepo_runtime.tasks import Tasks

BUCKET = "memrepo-usage"

_GATHER_SECONDS = 1
_RETRY_SECONDS = 2
_MAX_NOTES = 15_000
_MAX_FINGERPRINTS = 5_000
_MAX_MARKS = 10_000
_DAY = 86_400


class UsageRecorder:
    def __init__(self, table: Table[Usage], schedule: DreamSchedule, tasks: Tasks, clock: Clock) -> None:
        self._table = table
        self._schedule = schedule
        self._tasks = tasks
        self._clock = clock
        self._unwritten: dict[str, Usage] = {}
        # The drives that have yet to be marked as active, each with its sessions.
        self._active: dict[str, list[str]] = {}

    def opened(self, session: StoredSession, teams: Iterable[str], *, is_watched: bool) -> None:
        """A session that reads in a checkout is not watched, and says nothing of a note until it reports its use."""
        for drive in (session.drive, *teams):
            self._mark(drive, session.id)
            if is_watched:
                self._count(session, drive)

    def checked_out(self, drive: str, actor: Actor) -> None:
        """Whatever its session was opened for, we no longer see what it reads."""
        self._news(drive).unseen.setdefault(_name((actor.session or "", *actor.ancestors)[-1]), True)
        if is_team(drive):
            # What one member reads in a checkout, the sessions of the others say nothing of.
            self._news(drive).fetched = self._clock()

    def saw(self, drive: str, answer: object) -> None:
        if isinstance(answer, FileContent):
            self.use(drive, [answer.path])
        elif isinstance(answer, Hits):
            self.use(drive, {hit.path for hit in answer.hits})
        elif isinstance(answer, Card) and answer.changed:
            self._mark(drive, answer.session)

    async def reported(self, session: StoredSession, paths: list[str]) -> None:
        if paths:
            guesses = {guess for path in paths for guess in _guesses(path)}
            for drive in (session.drive, *(mount.drive for mount in session.mounts if mount.is_mounted)):
                self.use(drive, guesses)
            self._count(session, session.drive)
            self._news(session.drive).unseen[_name(session.id)] = False
            await self.flush(session.drive)

    async def erased(self, drive: str, fingerprints: Iterable[str], marks: list[str]) -> None:
        news = Usage(erased=self._clock(), fingerprints=sorted(fingerprints), marks=marks)
        await self._table.change(drive, lambda old: _joined(old or Usage(), news))

    async def delete(self, drive: str) -> None:
        self._active.pop(drive, None)
        self._unwritten.pop(drive, None)
        await self._table.delete(drive)

    async def read(self, drive: str) -> Usage:
        await self.flush(drive)
        return await self.written(drive)

    async def written(self, drive: str) -> Usage:
        """It may lack the latest uses, but never an erasure."""
        return await self._table.get(drive) or Usage()

    async def flush(self, drive: str) -> None:
        """What is written stays here until it has been, so a flush that returns has left nothing earlier behind."""
        if drive in self._active:
            sessions = list(self._active[drive])
            await self._schedule.mark(drive, sessions)
            if self._active.get(drive) == sessions:
                del self._active[drive]
        if news := self._unwritten.get(drive):
            written = news.model_copy(deep=True)
            await self._table.change(drive, lambda old: _joined(old or Usage(), written))
            if self._unwritten.get(drive) == written:
                del self._unwritten[drive]

    async def close(self) -> None:
        with suppress(*OUTAGE):
            async with asyncio.timeout(3):
                await asyncio.gather(*map(self.flush, self._active.keys() | self._unwritten.keys()))

    def _mark(self, drive: str, session: str | None) -> None:
        if not self._schedule.is_marked(drive, [session] if session else []):
            self._write_soon(drive)
            waiting = self._active.setdefault(drive, [])
            if session and session not in waiting and len(waiting) < MAX_DIGEST_SESSIONS:
                waiting.append(session)

    def _count(self, session: StoredSession, drive: str) -> None:
        # One task that fans out into twenty children is still one occasion on which a note was not needed.
        if not session.backfill and not session.ancestors:
            self._news(drive).sessions[_name(session.id)] = min(session.started_at.timestamp(), self._clock())

    def use(self, drive: str, paths: Iterable[str]) -> None:
        if keys := [note_key(path) for path in paths if path != MEMORY]:
            self._news(drive).notes.update(dict.fromkeys(keys, round(self._clock() + 0.0005, 3)))

    def _news(self, drive: str) -> Usage:
        self._write_soon(drive)
        return self._unwritten.get(drive) or self._unwritten.setdefault(drive, Usage())

    def _has_news(self, drive: str) -> bool:
        return drive in self._active or drive in self._unwritten

    def _write_soon(self, drive: str) -> None:
        if not self._has_news(drive):
            self._tasks.start(self._write(drive))

    async def _write(self, drive: str) -> None:
        while self._has_news(drive):
            await asyncio.sleep(_GATHER_SECONDS)
            try:
                await self.flush(drive)
            except OUTAGE:
                await asyncio.sleep(_RETRY_SECONDS)


def _joined(old: Usage, news: Usage) -> Usage:
    sessions = sorted((news.sessions | old.sessions).items(), key=lambda item: item[1])
    latest = old.notes | {key: max(at, old.notes.get(key, 0)) for key, at in news.notes.items()}
    notes = sorted(latest.items(), key=lambda item: item[1])
    unseen = old.unseen | {name: flag and old.unseen.get(name, True) for name, flag in news.unseen.items()}
    return Usage(
        unseen=dict(list(unseen.items())[-MAX_COUNTED:]),
        sessions=dict(sessions[-MAX_COUNTED:]),
        days=sorted({*old.days, *(int(at // _DAY) for at in news.sessions.values())})[-MAX_COUNTED:],
        notes=dict(notes[-_MAX_NOTES:]),
        fetched=max(old.fetched, news.fetched),
        erased=max(old.erased, news.erased),
        fingerprints=list(dict.fromkeys(old.fingerprints + news.fingerprints))[-_MAX_FINGERPRINTS:],
        # One large file must not push out the texts.
        marks=sorted(dict.fromkeys(old.marks + news.marks), key=lambda mark: mark[0] == TEXT)[-_MAX_MARKS:],
        others=max([old.others, *(at for _, at in notes[:-_MAX_NOTES])]),
    )


def _name(session: str) -> str:
    return session[-12:]


def _guesses(path: str) -> list[str]:
    """It may be given from the checkout's folder or any above it, or as a link. Too many only keep a note longer."""
    names = normalised("NFC", path.strip()).removeprefix("[[").removesuffix("]]").replace("\\", "/").split("/")[-16:]
    ends = ["/".join(names[at:]) for at in range(len(names))]
    return ends if is_markdown(names[-1]) else [f"{end}.md" for end in ends]
