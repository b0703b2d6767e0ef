"""Opens or resumes a session: asks for the decision, loads the context, stores the session and signs its token."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, NamedTuple, Self

from pydantic import Field, StringConstraints, model_validator

from memrepo_contracts import ids
from memrepo_contracts.drive import Loaded, Project
from memrepo_contracts.messages import Access, Actor, Origin
from memrepo_contracts.policy import LookUpMember, SetMember
from memrepo_contracts.problems import Problem, Reason
from memrepo_contracts.sessions import Opened, Recalled
from memrepo_gateway.auth.tokens import Tokens
from memrepo_gateway.dreams.note_usage import UsageRecorder
from memrepo_gateway.drives.projects import checked_project, load_context
from memrepo_gateway.mounts.mounter import LoadedMount, Mounter, git_url
from memrepo_gateway.session_store.store import SessionChain, SessionStore, StoredSession, new_id
from memrepo_gateway.sessions.agent_instructions import InterfaceOptions, Line, instructions
from memrepo_gateway.sessions.recall import Recaller, chosen
from memrepo_gateway.transcripts.messages import Moment
from memrepo_notes.context.recall import short_hash
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.secret_scan.scanner import SecretScanner
from memrepo_runtime.service import Clock

_MAX_DEPTH = 32
_MAX_TEAMS = 100
# A deletion sweeps the sessions again over a second after its mark, so it finds one stored this soon after a decision.
_QUICK_SECONDS = 0.5


class _Made(NamedTuple):
    session: StoredSession
    loaded: Loaded | None
    mounts: list[LoadedMount]
    recalled: Recalled


class OpenSession(InterfaceOptions):
    org: ids.PlatformId
    user: ids.PlatformId
    origin: Origin = Field(description="`user` where a person asked; `automation` where a schedule or an event did.")
    external_id: Annotated[str, StringConstraints(min_length=1, max_length=1_024)] | None = Field(
        None, description="The platform's name for the session. Sending it again resumes the session."
    )
    url: Line | None = Field(None, description="Becomes the source of what the session learns.")
    enterprise: ids.PlatformId | None = Field(None, description="Links the organization on first sight.")
    parent: str | None = Field(None, description="A session of the same user, which bounds this one.")
    access: Access | None = Field(None, description="`write` for a new session; unchanged for a resumed one.")
    teams: list[ids.PlatformId] | None = Field(
        None,
        max_length=_MAX_TEAMS,
        fail_fast=True,
        description="Mounted where the user is a member. Without it, a resumed session's own or a child's parent's.",
    )
    project: ids.ProjectId | None = Field(
        None,
        description="Your id for it, or its git remote. Without it, a resumed session's own or a child's parent's.",
    )
    task: str | None = Field(
        None, description="What the user asked for. What bears on it is recalled; it is not stored."
    )
    token_only: bool = Field(
        False, description="To renew a token. The answer has no context and no mounts, so nothing counts as given."
    )
    backfill: bool = False
    started_at: Moment | None = None

    @model_validator(mode="after")
    def _backfill_has_a_time(self) -> Self:
        if self.backfill and self.started_at is None:
            raise ValueError("'backfill' needs 'started_at'")
        return self

    def teams_or(self, otherwise: tuple[str, ...]) -> tuple[str, ...]:
        return otherwise if self.teams is None else tuple(dict.fromkeys(self.teams))


@dataclass(frozen=True)
class SessionOpener:
    bus: Bus
    sessions: SessionStore
    tokens: Tokens
    usage: UsageRecorder
    mounter: Mounter
    recaller: Recaller
    secret_scanner: SecretScanner
    clock: Clock

    async def open(self, asked: OpenSession, base_url: str) -> Opened:
        # It is stamped on every entry, and the session should not fail for a signed link.
        if asked.url and (masked := self.secret_scanner.mask(asked.url)) != asked.url:
            asked = asked.model_copy(update={"url": masked})
        if asked.project:
            asked = asked.model_copy(update={"project": checked_project(asked.project, self.secret_scanner)})
        drive = ids.drive_of(asked.org, asked.user)
        session_id = new_id(drive, asked.external_id)
        is_vacant = not asked.external_id
        while True:
            old, revision = (None, 0) if is_vacant else await self.sessions.in_slot_of(session_id)
            chain = await (self._resume(old, asked) if old else self._start(session_id, drive, asked, base_url))
            made = await self._in_turn(asked, chain, old, revision)
            if made:
                self._count_use(made, is_watched=made.session.id == session_id and asked.effective_interface != "git")
                return self._answer(made, chain.actor, asked, base_url)
            is_vacant = False

    async def _in_turn(
        self, asked: OpenSession, chain: SessionChain, old: StoredSession | None, revision: int
    ) -> _Made | None:
        started = time.monotonic()
        reason, generation = await self._join(asked, chain.actor)
        made = await self._make(asked, chain, reason, old, revision)
        is_quick = time.monotonic() - started < _QUICK_SECONDS
        return made if made and (is_quick or await self._stands(made.session, chain.actor, generation)) else None

    async def _make(
        self,
        asked: OpenSession,
        chain: SessionChain,
        reason: Reason | None,
        old: StoredSession | None,
        revision: int,
    ) -> _Made | None:
        task = (asked.task or "").strip()
        try:
            reason, loaded = (reason, None) if reason else await self.load(chain, has_task=bool(task))
            await self._keep_alive(chain.ancestors)
        except Problem as problem:
            # The user's deletion has begun, or an ancestor is gone. The next round finds out which.
            if problem.code != "not_found":
                raise
            return None
        update = _as_opened(reason, loaded, is_new=old is None)
        session = chain.session.model_copy(update=update).active(self.clock())
        mounts: list[LoadedMount] = []
        if session.mounts or (session.teams and not reason):
            session, mounts = await self.mounter.opening(SessionChain(session, chain.ancestors))
        recalled = Recalled(context="", entries=[])
        if loaded and not asked.token_only:
            # A resumed session's context takes the place of its last, so only what this one holds is not recalled.
            keys = [*loaded.keys, *(key for one in mounts if one.loaded for key in one.loaded.keys)]
            if task:
                given = "".join(map(short_hash, keys))
                recalled = await self._recall(SessionChain(session, chain.ancestors), task, loaded.room, given)
            session = session.having([*keys, *(entry.id for entry in recalled.entries)]).with_note(loaded.project)
        # What it resumes may have been deleted while it waited for the decision.
        is_stored = await (self.sessions.find(session.id) if session == old else self.sessions.store(session, revision))
        return _Made(session, loaded, mounts, recalled) if is_stored else None

    async def _recall(self, chain: SessionChain, task: str, room: int, given: str) -> Recalled:
        try:
            return chosen(await self.recaller.find(chain, task, room, given), given, room)
        except Problem as problem:
            # Memory has been switched off since the context was loaded. The session's next request is told.
            if not problem.is_refusal:
                raise
            return Recalled(context="", entries=[])

    def _count_use(self, made: _Made, *, is_watched: bool) -> None:
        if made.loaded is None:
            return
        mounted = [(one.mount, one.loaded) for one in made.mounts if one.loaded]
        teams = [mount.drive for mount, _ in mounted if mount.kind == "team"]
        self.usage.opened(made.session, teams, is_watched=is_watched)
        self.usage.use(made.session.drive, made.loaded.notes)
        for mount, loaded in mounted:
            self.usage.use(mount.drive, loaded.notes)
        self.recaller.count_as_used(made.recalled)

    async def _join(self, asked: OpenSession, actor: Actor) -> tuple[Reason | None, str | None]:
        joined = await self.bus.ask(SetMember(actor=actor, org=asked.org, user=asked.user, enterprise=asked.enterprise))
        assert joined.value, "only the setting of a switch needs a version"
        return joined.value.reason, joined.generation

    async def _keep_alive(self, ancestors: tuple[StoredSession | None, ...]) -> None:
        now = self.clock()
        for ancestor in ancestors:
            if ancestor:
                await self.sessions.change(ancestor.id, lambda old: old.active(now))

    async def _stands(self, session: StoredSession, actor: Actor, generation: str | None) -> bool:
        """Asked once it is stored: a deletion that begins later finds it, and one that began earlier is seen here."""
        member = await self.bus.ask(LookUpMember(actor=actor, drive=session.drive))
        if member.deleting or member.generation != generation:
            await self._withdraw(session)
            return False
        return await self.sessions.find(session.id) is not None

    async def _withdraw(self, session: StoredSession) -> None:
        stored, revision = await self.sessions.in_slot_of(session.id)
        if stored and stored.id == session.id:
            await self.sessions.expire(session.id, revision)

    async def _start(self, session_id: str, drive: str, asked: OpenSession, base_url: str) -> SessionChain:
        parent = None if asked.parent is None else await self.sessions.find(asked.parent)
        if asked.parent is not None and (parent is None or parent.session.drive != drive):
            raise Problem("not_found", "'parent' is not a session of this user in this organization.")
        if parent and parent.ended:
            raise Problem("session_ended", "The parent session has ended. Open this one without it.")
        if parent and len(parent.ancestors) >= _MAX_DEPTH:
            raise Problem("too_large", f"Sessions nest at most {_MAX_DEPTH} deep. Name a parent that is higher up.")
        now = self.clock()
        session = StoredSession(
            id=session_id,
            org=asked.org,
            user=asked.user,
            drive=drive,
            origin=asked.origin,
            external_id=asked.external_id and self.secret_scanner.mask(asked.external_id),
            source=asked.url or f"{base_url}/v1/sessions/{session_id}",
            access=asked.access or "write",
            ancestors=(parent.session.id, *parent.session.ancestors) if parent else (),
            teams=asked.teams_or(parent.session.teams if parent else ()),
            project=asked.project or (parent.session.project if parent else None),
            backfill=asked.backfill,
            started_at=asked.started_at or datetime.fromtimestamp(now, UTC),
            start_given=asked.started_at is not None,
            active_at=now,
        )
        return SessionChain(session, (parent.session, *parent.ancestors) if parent else ())

    async def _resume(self, old: StoredSession, asked: OpenSession) -> SessionChain:
        update = {"access": asked.access or old.access, "source": asked.url or old.source}
        moved = old.in_project(asked.project or old.project, self.clock())
        chain = await self.sessions.chain(moved.model_copy(update={**update, "teams": asked.teams_or(old.teams)}))
        if chain.ended:
            raise Problem(
                "session_ended", "The session with this 'external_id' has ended. Use another for a new session."
            )
        if asked.origin != old.origin:
            raise Problem(
                "mismatch", f"The session with this 'external_id' has the origin '{old.origin}'. Send that one."
            )
        if asked.parent is not None and (asked.parent,) != old.ancestors[:1]:
            raise Problem("mismatch", "The session with this 'external_id' has another parent. Send that one, or none.")
        return chain

    async def load(self, chain: SessionChain, *, has_task: bool = False) -> tuple[Reason | None, Loaded | None]:
        """Return why memory is off, or else the context of the session's own drive if it has any access."""
        if chain.actor.access == "none":
            return None, None
        try:
            return None, await load_context(self.bus, chain.actor, chain.session.drive, has_task=has_task)
        except Problem as problem:
            if problem.code != "memory_off":
                raise
            return problem.reason, None

    def _answer(self, made: _Made, actor: Actor, asked: OpenSession, base_url: str) -> Opened:
        session, loaded, mounts, recalled = made
        answer = Opened(
            session=session.id,
            enabled=not session.reason,
            reason=session.reason,
            access=actor.access,
            source=session.source,
        )
        if session.reason:
            return answer
        answer.token, expires = self.tokens.issue(session.id)
        answer.expires_at = datetime.fromtimestamp(expires, UTC)
        answer.drive = session.drive
        answer.git_url, answer.mcp_url = git_url(base_url, session.drive), f"{base_url}/mcp"
        answer.mounts = [] if asked.token_only else [one.shown(base_url) for one in mounts]
        answer.project = (
            Project(id=session.project, path=session.project_path if loaded else None) if session.project else None
        )
        if loaded and not asked.token_only:
            answer.revision, answer.context_truncated = loaded.revision, loaded.context_truncated
            answer.context, answer.recalled = loaded.context + recalled.context, recalled.entries
            answer.instructions = instructions(asked, session, actor.access, answer.mounts, base_url)
        return answer


def _as_opened(reason: Reason | None, loaded: Loaded | None, *, is_new: bool) -> dict[str, object]:
    update: dict[str, object] = {"reason": reason}
    if loaded:
        update |= {"revision": loaded.revision, "serial": loaded.serial}
    if loaded and is_new:
        update["first_serial"] = loaded.serial
    return update
