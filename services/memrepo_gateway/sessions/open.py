"""Opens or resumes a session: asks whether memory is on, loads the context, stores the session and signs its token.

Nothing is loaded or stored before the policy service has decided. A new session takes three round trips in a row: the
decision, the context and the write, beside which it is metered. One with an `external_id` first reads its slot.
"""

import asyncio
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
from memrepo_gateway.activity import Meter, NoteUseRecorder, name_of
from memrepo_gateway.auth import Tokens
from memrepo_gateway.drives import checked_project, load_context
from memrepo_gateway.mounts import LoadedMount, Mounter, git_url
from memrepo_gateway.session_store import SessionChain, SessionStore, StoredSession, new_id, slot_of
from memrepo_gateway.sessions.agent_instructions import InterfaceOptions, Line, instructions
from memrepo_gateway.sessions.recall import RecallCandidate, Recaller, choose_entries
from memrepo_gateway.transcripts import Moment
from memrepo_notes.context import short_hash
from memrepo_runtime.bus import Bus
from memrepo_runtime.secret_scan import SecretScanner
from memrepo_runtime.service import Clock

_MAX_DEPTH = 32
_MAX_TEAMS = 100
# A deletion sweeps the sessions again more than a second after it has marked the user. So it finds any session that
# was stored within this time of its decision, and only a slower opening has to check for a deletion.
_QUICK_SECONDS = 0.5


class _Opening(NamedTuple):
    """A session that has been stored, with what its agent is to be given."""

    session: StoredSession
    loaded: Loaded | None
    mounts: list[LoadedMount]
    recalled: Recalled
    guidance: str | None = None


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
    max_context_bytes: int | None = Field(
        None, ge=500, description="A lower limit than the server's for each drive's context in this answer."
    )
    token_only: bool = Field(
        False, description="To renew a token. The answer has no context and no mounts, so nothing counts as given."
    )
    reset_recall: bool = Field(
        False, description="For a history that does not keep what was recalled: only the new context counts as given."
    )
    backfill: bool = False
    started_at: Moment | None = None

    @model_validator(mode="after")
    def _backfill_has_a_time(self) -> Self:
        if self.backfill and self.started_at is None:
            raise ValueError("'backfill' needs 'started_at'")
        return self

    def teams_or(self, otherwise: tuple[str, ...]) -> tuple[str, ...]:
        """Return the teams that the request names, or `otherwise` if it leaves the field out."""
        return otherwise if self.teams is None else tuple(dict.fromkeys(self.teams))


@dataclass(frozen=True)
class SessionOpener:
    bus: Bus
    sessions: SessionStore
    tokens: Tokens
    note_use: NoteUseRecorder
    meter: Meter
    mounter: Mounter
    recaller: Recaller
    secret_scanner: SecretScanner
    clock: Clock

    async def open(self, asked: OpenSession, base_url: str) -> Opened:
        """Open or resume the session. It starts again if a concurrent opening or deletion gets in the way."""
        # The URL is stamped on every entry, so a credential in it is masked. A signed link should not fail the session.
        if asked.url and (masked := self.secret_scanner.mask(asked.url)) != asked.url:
            asked = asked.model_copy(update={"url": masked})
        if asked.project:
            asked = asked.model_copy(update={"project": checked_project(asked.project, self.secret_scanner)})
        drive = ids.drive_of(asked.org, asked.user)
        session_id = new_id(drive, asked.external_id)
        is_slot_empty = not asked.external_id
        while True:
            old, revision = (None, 0) if is_slot_empty else await self.sessions.read_slot(session_id)
            chain = await (self._resume(old, asked) if old else self._start(session_id, drive, asked, base_url))
            opening = await self._attempt(asked, chain, old, revision)
            if opening:
                self._count_use(
                    opening, is_watched=opening.session.id == session_id and asked.effective_interface != "git"
                )
                return self._answer(opening, chain.actor, asked, base_url)
            is_slot_empty = False

    async def _attempt(
        self, asked: OpenSession, chain: SessionChain, old: StoredSession | None, revision: int
    ) -> _Opening | None:
        """Decide, load and store once. Return None if the opening has to start again."""
        started = time.monotonic()
        reason, generation, guidance = await self._decide(asked, chain.actor)
        opening = await self._load_and_store(asked, chain, reason, generation, old, revision)
        is_quick = time.monotonic() - started < _QUICK_SECONDS
        return (
            opening._replace(guidance=guidance)
            if opening and (is_quick or await self._survives_deletion(opening.session, chain.actor, generation))
            else None
        )

    async def _load_and_store(
        self,
        asked: OpenSession,
        chain: SessionChain,
        reason: Reason | None,
        generation: str | None,
        old: StoredSession | None,
        revision: int,
    ) -> _Opening | None:
        """Load the contexts and store the session. Return None if the opening has to start again.

        With a `reason`, memory is off, and the session is stored without loading anything.
        """
        task, most = (asked.task or "").strip(), asked.max_context_bytes
        try:
            reason, loaded = (reason, None) if reason else await self.load(chain, has_task=bool(task), max_bytes=most)
            await self._keep_alive(chain.ancestors)
        except Problem as problem:
            # The user's deletion has begun, or an ancestor is gone. The next attempt finds out which.
            if problem.code != "not_found":
                raise
            return None
        update = _as_opened(reason, loaded, is_new=old is None)
        if is_first := not reason and (old is None or bool(old.reason and not old.metered)):
            # Attempts at one opening differ in their ids, but have the same slot.
            update["metered"] = name_of(slot_of(chain.session.id), generation or ""), self.clock()
        session = chain.session.model_copy(update=update).touched(self.clock())
        mounts: list[LoadedMount] = []
        if session.mounts or (session.teams and not reason):
            session, mounts = await self.mounter.mount_for_opening(SessionChain(session, chain.ancestors), most)
        recalled = Recalled(context="", entries=[])
        if loaded and not asked.token_only:
            # A resumed session's context takes the place of its last, so only what this one holds is not recalled.
            contexts = {session.drive: loaded} | {one.mount.drive: one.loaded for one in mounts if one.loaded}
            keys = [key for one in contexts.values() for key in one.keys]
            givings = session.context_givings(contexts, self.clock())
            if task:
                given = "".join(map(short_hash, keys))
                found = await self._relevant(SessionChain(session, chain.ancestors), task, loaded.room, given)
                recalled = choose_entries(found, given, loaded.room)
                givings += self.recaller.givings(found, recalled)
            if asked.reset_recall:
                session = session.model_copy(update={"given": ""})
            keys += [entry.id for entry in recalled.entries]
            session = session.with_given(keys, givings).with_project_note(loaded.project)
        # An unchanged session needs no write, but it may have been deleted while the decision was on its way.
        storing = (
            self.sessions.find(session.id)
            if session == old
            else self.sessions.store(session, revision, is_new=old is None)
        )
        metering = [] if reason else [self.meter.opened(session, is_first=is_first)]
        is_stored, *_ = await asyncio.gather(storing, *metering)
        return _Opening(session, loaded, mounts, recalled) if is_stored else None

    async def _relevant(self, chain: SessionChain, task: str, room: int, given: str) -> list[RecallCandidate]:
        try:
            return await self.recaller.find(chain, task, room, given)
        except Problem as problem:
            # Memory has been switched off since the context was loaded. The session's next request is told.
            if not problem.is_refusal:
                raise
            return []

    def _count_use(self, opening: _Opening, *, is_watched: bool) -> None:
        """Record the drives as active, and the notes in their contexts as used."""
        if opening.loaded is None:
            return
        mounted = [(one.mount, one.loaded) for one in opening.mounts if one.loaded]
        teams = [mount.drive for mount, _ in mounted if mount.kind == "team"]
        self.note_use.opened(opening.session, teams, is_watched=is_watched)
        self.note_use.use(opening.session.drive, opening.loaded.notes)
        for mount, loaded in mounted:
            self.note_use.use(mount.drive, loaded.notes)
        self.recaller.count_as_used(opening.recalled)

    async def _decide(self, asked: OpenSession, actor: Actor) -> tuple[Reason | None, str | None, str | None]:
        """Create the member if they are new. Return why their memory is off, their generation, and the guidance."""
        member = await self.bus.ask(SetMember(actor=actor, org=asked.org, user=asked.user, enterprise=asked.enterprise))
        assert member.value, "only the setting of a switch needs a version"
        return member.value.reason, member.generation, member.guidance

    async def _keep_alive(self, ancestors: tuple[StoredSession | None, ...]) -> None:
        """Mark the ancestors as active, so that they do not expire under their new child."""
        now = self.clock()
        for ancestor in ancestors:
            if ancestor:
                await self.sessions.change(ancestor.id, lambda old: old.touched(now))

    async def _survives_deletion(self, session: StoredSession, actor: Actor, generation: str | None) -> bool:
        """Return whether a session that was slow to store still counts, and remove it if not.

        Its user may have been deleted since the decision. A deletion that begins after this check finds the stored
        session.
        """
        member = await self.bus.ask(LookUpMember(actor=actor, drive=session.drive))
        if member.deleting or member.generation != generation:
            await self._withdraw(session)
            return False
        return await self.sessions.find(session.id) is not None

    async def _withdraw(self, session: StoredSession) -> None:
        stored, revision = await self.sessions.read_slot(session.id)
        if stored and stored.id == session.id:
            await self.sessions.expire(session.id, revision)

    async def _start(self, session_id: str, drive: str, asked: OpenSession, base_url: str) -> SessionChain:
        """Return a new session, not yet stored, with its ancestors."""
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
            opened_at=now,
            active_at=now,
        )
        return SessionChain(session, (parent.session, *parent.ancestors) if parent else ())

    async def _resume(self, old: StoredSession, asked: OpenSession) -> SessionChain:
        """Return the stored session with the request's changes, not yet stored, and its ancestors."""
        update = {"source": asked.url or old.source}
        moved = old.with_access(asked.access, self.clock()).in_project(asked.project or old.project, self.clock())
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

    async def load(
        self, chain: SessionChain, *, has_task: bool = False, max_bytes: int | None = None
    ) -> tuple[Reason | None, Loaded | None]:
        """Return why memory is off, or else the context of the session's own drive if it has any access."""
        if chain.actor.access == "none":
            return None, None
        try:
            return None, await load_context(
                self.bus, chain.actor, chain.session.drive, has_task=has_task, max_bytes=max_bytes
            )
        except Problem as problem:
            if problem.code != "memory_off":
                raise
            return problem.reason, None

    def _answer(self, opening: _Opening, actor: Actor, asked: OpenSession, base_url: str) -> Opened:
        session, loaded, mounts, recalled, guidance = opening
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
            answer.instructions = instructions(asked, session, actor.access, answer.mounts, base_url, guidance)
        return answer


def _as_opened(reason: Reason | None, loaded: Loaded | None, *, is_new: bool) -> dict[str, object]:
    """Return the fields of a session's record that an opening sets."""
    update: dict[str, object] = {"reason": reason}
    if loaded:
        update |= {"revision": loaded.revision, "serial": loaded.serial}
    if loaded and is_new:
        update["first_serial"] = loaded.serial
    return update
