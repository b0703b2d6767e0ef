"""Asks the gateway and the drive for what a dream needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from memrepo_contracts.activity import CheckSessions, NoteUse, ReadNoteUse, ReadTranscripts, SessionMessage, Transcript
from memrepo_contracts.cards import Hit
from memrepo_contracts.drive import ListCommits, ListNotes, Notes, Outline, Search
from memrepo_contracts.messages import Actor
from memrepo_dreaming.run.memory_budget import Spend
from memrepo_notes.files import File
from memrepo_runtime.bus import Bus

DREAM = Actor(kind="dream")

# Messages beyond this many characters are left for the next dream.
_MAX_CHARS = 64 << 20
_PER_MESSAGE = 1_000
# Past this, the history is read only for what it has removed.
_MAX_COMMITS = 20_000
_HITS = 5


@dataclass
class Unread:
    transcripts: list[Transcript]
    through: int
    more: bool
    ends: dict[str, tuple[int, int]]  # the number and the position of each session's last message, read or not

    def after(self, before: Mapping[str, int], now: Mapping[str, int]) -> tuple[int, dict[str, int]]:
        """Return the position up to which all is read, and how far the sessions that go on beyond it have been read.

        `before` and `now` have the number of each session's first unread message, after earlier dreams and this one.
        """
        progress = {**before, **now}
        waiting = [
            said.position
            for one in self.transcripts
            for said in one.messages
            if said.number >= progress.get(one.session, 0)
        ]
        through = min(waiting, default=self.through + 1) - 1
        ended = {
            session
            for session, (number, at) in self.ends.items()
            if at <= through and number + 1 >= progress.get(session, 0)
        }
        is_known = (lambda _: True) if self.more else self.ends.__contains__
        return through, {session: at for session, at in progress.items() if session not in ended and is_known(session)}


@dataclass(frozen=True)
class InputReader:
    bus: Bus
    drive: str
    actor: Actor = field(default_factory=lambda: DREAM)  # who reads the notes and their history

    async def unread(self, after: int, progress: Mapping[str, int], spend: Spend, *, with_tools: bool) -> Unread:
        """Return the messages after a position, without those that `progress` counts as read."""
        ends: dict[str, tuple[int, int]] = {}
        by_session: dict[str, tuple[Transcript, dict[tuple[int, str], list[SessionMessage]]]] = {}
        since, size, more = after, 0, True
        while more and size < _MAX_CHARS:
            page = await self.bus.ask(
                ReadTranscripts(actor=DREAM, drive=self.drive, since=since, after=after, with_tools=with_tools)
            )
            after, more = page.through, page.more
            for part in page.parts:
                for said in part.messages:
                    ends[part.session] = max(ends.get(part.session, (0, 0)), (said.number, said.position))
                    if said.number < progress.get(part.session, 0):
                        continue
                    _, pieces = by_session.setdefault(part.session, (part, {}))
                    pieces.setdefault((said.number, said.role), []).append(said)
                    size += len(said.text) + _PER_MESSAGE
                    spend(len(said.text), 1)
        for transcript, pieces in by_session.values():
            transcript.messages = [
                own[0].model_copy(update={"text": "".join(said.text for said in own)})
                for _, own in sorted(pieces.items(), key=lambda item: item[0][0])
            ]
        return Unread([transcript for transcript, _ in by_session.values()], after, more, ends)

    async def has_messages(self, after: int) -> bool:
        request = ReadTranscripts(actor=DREAM, drive=self.drive, since=after, after=after, with_tools=False)
        page = await self.bus.ask(request)
        return bool(page.parts or page.more)

    async def notes(self, spend: Spend) -> Notes:
        async def read(revision: str | None, after: str) -> Notes:
            page = await self.bus.ask(ListNotes(actor=self.actor, drive=self.drive, revision=revision, after=after))
            spend(sum(map(len, page.files.values())), sum(File(one).lines for one in page.files.values()))
            return page

        notes = await read(None, "")
        while notes.more:
            page = await read(notes.revision, next(reversed(notes.files)))
            notes.files |= page.files
            notes.sources |= page.sources
            notes.other_bytes += page.other_bytes
            notes.more = page.more
        return notes

    async def commits(self, revision: str, transcripts: list[Transcript], spend: Spend) -> list[Outline]:
        since = min((said.not_before.timestamp() for one in transcripts for said in one.messages), default=None)
        commits: list[Outline] = []
        cursor: str | None = revision
        while cursor and (len(commits) < _MAX_COMMITS or (since is not None and commits[-1].at >= since)):
            page = await self.bus.ask(
                ListCommits(actor=self.actor, drive=self.drive, revision=cursor, removed_since=since)
            )
            removed = [one.text for commit in page.commits for one in commit.removed]
            spend(sum(map(len, removed)), len(removed) + len(page.commits))
            commits += page.commits
            cursor = page.next
        return commits

    async def search(self, query: str, project: str | None) -> list[Hit]:
        request = Search(actor=DREAM, drive=self.drive, query=query, revision=None, limit=_HITS, project=project)
        return (await self.bus.ask(request)).hits

    async def note_use(self) -> NoteUse:
        return await self.bus.ask(ReadNoteUse(actor=DREAM, drive=self.drive))

    async def standing(self, sessions: set[str]) -> set[str]:
        """Return those of the sessions that have not been deleted."""
        if not sessions:
            return set()
        return set((await self.bus.ask(CheckSessions(actor=DREAM, sessions=sorted(sessions)))).sessions)
