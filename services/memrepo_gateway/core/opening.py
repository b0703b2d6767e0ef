"""Opens or resumes a session: asks for the decision, loads the context, stores the session and signs its token."""

import asyncio
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from memrepo_contracts import ids
from memrepo_contracts.answers import Interface, Opened
from memrepo_contracts.drive import LoadContext, Loaded
from memrepo_contracts.messages import Access, Actor, Body, Origin
from memrepo_contracts.policy import LookUpMember, SetMember
from memrepo_contracts.problems import Problem, Reason
from memrepo_gateway.core.credentials import Credentials
from memrepo_gateway.core.instructions import about_mounts, instructions
from memrepo_gateway.core.messages import Moment
from memrepo_gateway.core.mounting import Admitted, Mounter, git_url
from memrepo_gateway.core.sessions import Lineage, Session, Sessions, new_id
from memrepo_gateway.core.usage import Recorder
from memrepo_runtime.bus import Bus
from memrepo_runtime.credentials import Finder
from memrepo_runtime.service import Clock

_MAX_DEPTH = 32
_MAX_KNOWN = 50_000
_MAX_TEAMS = 100
# A deletion sweeps the sessions again over a second after its mark, so it finds one stored this soon after a decision.
_QUICK_SECONDS = 0.5

_Made = tuple[Session, Loaded | None, list[Admitted]]


def _one_line(text: str) -> str:
    if len(text.splitlines()) > 1:
        raise ValueError("must be one line")
    return ids.no_control_characters(text)


_Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2_048), AfterValidator(_one_line)
]


class OpenSession(Body):
    org: ids.PlatformId
    user: ids.PlatformId
    origin: Origin = Field(description="`user` where a person asked; `automation` where a schedule or an event did.")
    external_id: Annotated[str, StringConstraints(min_length=1, max_length=1_024)] | None = Field(
        None, description="The platform's name for the session. Sending it again resumes the session."
    )
    url: _Line | None = Field(None, description="Becomes the source of what the session learns.")
    enterprise: ids.PlatformId | None = Field(None, description="Links the organization on first sight.")
    parent: str | None = Field(None, description="A session of the same user, which bounds this one.")
    access: Access | None = Field(None, description="`write` for a new session; unchanged for a resumed one.")
    teams: list[ids.PlatformId] | None = Field(
        None,
        max_length=_MAX_TEAMS,
        fail_fast=True,
        description="Mounted where the user is a member. Without it, a resumed session's own or a child's parent's.",
    )
    interface: Interface | None = None
    checkout_path: _Line | None = None
    backfill: bool = False
    started_at: Moment | None = None

    @model_validator(mode="after")
    def _backfill_has_a_time(self) -> Self:
        if self.backfill and self.started_at is None:
            raise ValueError("'backfill' needs 'started_at'")
        return self

    @property
    def way_in(self) -> Interface | None:
        return self.interface or ("git" if self.checkout_path else None)

    def teams_or(self, otherwise: tuple[str, ...]) -> tuple[str, ...]:
        return otherwise if self.teams is None else tuple(dict.fromkeys(self.teams))


@dataclass
class Opener:
    bus: Bus
    sessions: Sessions
    credentials: Credentials
    usage: Recorder
    mounter: Mounter
    finder: Finder
    clock: Clock
    _known: set[tuple[str, str | None]] = field(default_factory=set)  # by drive and enterprise

    async def open(self, asked: OpenSession, base_url: str) -> Opened:
        # It is stamped on every entry, and the session should not fail for a signed link.
        if asked.url and (masked := self.finder.mask(asked.url)) != asked.url:
            asked = asked.model_copy(update={"url": masked})
        drive = ids.drive_of(asked.org, asked.user)
        session_id = new_id(drive, asked.external_id)
        member = drive, asked.enterprise
        # A new session of a member who had memory a while ago is loaded and stored while its decision is on the way.
        is_eager = member in self._known and not asked.parent and not self.sessions.has_seen_slot(session_id)
        is_vacant = is_eager or not asked.external_id
        while True:
            old, revision = (None, 0) if is_vacant else await self.sessions.in_slot_of(session_id)
            lineage = await (self._resume(old, asked) if old else self._start(session_id, drive, asked, base_url))
            made = await (self._eagerly if is_eager else self._in_turn)(asked, lineage, old, revision)
            if made:
                session, loaded, mounts = made
                if loaded:
                    teams = [one.mount.drive for one in mounts if one.loaded and one.mount.kind == "team"]
                    self.usage.opened(session, teams, is_watched=session.id == session_id and asked.way_in != "git")
                self._know(member, has_memory=loaded is not None)
                return self._answer(session, lineage.actor, loaded, mounts, asked, base_url)
            is_eager = is_vacant = False

    async def _in_turn(self, asked: OpenSession, lineage: Lineage, old: Session | None, revision: int) -> _Made | None:
        started = time.monotonic()
        reason, life = await self._join(asked, lineage.actor)
        made = await self._make(lineage, reason, old, revision)
        is_quick = time.monotonic() - started < _QUICK_SECONDS
        return made if made and (is_quick or await self._stands(made[0], lineage.actor, life)) else None

    async def _eagerly(self, asked: OpenSession, lineage: Lineage, old: Session | None, revision: int) -> _Made | None:
        """If it comes to nothing, the next round resumes what it has stored."""
        started = time.monotonic()
        joining = asyncio.create_task(self._join(asked, lineage.actor))
        try:
            made = await self._make(lineage, None, old, revision, is_tentative=True)
            reason, _ = await joining
        except Exception:
            joining.cancel()
            await asyncio.gather(joining, return_exceptions=True)
            await self._withdraw(lineage.session, unless_resumed=True)
            raise
        return made if made and made[0].reason == reason and time.monotonic() - started < _QUICK_SECONDS else None

    async def _make(
        self, lineage: Lineage, reason: Reason | None, old: Session | None, revision: int, *, is_tentative: bool = False
    ) -> _Made | None:
        try:
            reason, loaded = (reason, None) if reason else await self._load(lineage.session.drive, lineage.actor)
            await self._keep_alive(lineage.ancestors)
        except Problem as problem:
            # The user's deletion has begun, or an ancestor is gone. The next round finds out which.
            if problem.code != "not_found":
                raise
            return None
        update = _as_opened(reason, loaded, is_new=old is None) | {"is_tentative": is_tentative}
        session = lineage.session.model_copy(update=update).active(self.clock())
        mounts: list[Admitted] = []
        if session.mounts or (session.teams and not reason):
            session, mounts = await self.mounter.opening(Lineage(session, lineage.ancestors))
        # What it resumes may have been deleted while it waited for the decision.
        is_stored = await (self.sessions.find(session.id) if session == old else self.sessions.store(session, revision))
        return (session, loaded, mounts) if is_stored else None

    async def _join(self, asked: OpenSession, actor: Actor) -> tuple[Reason | None, str | None]:
        joined = await self.bus.ask(SetMember(actor=actor, org=asked.org, user=asked.user, enterprise=asked.enterprise))
        assert joined.value, "only the setting of a switch needs a version"
        return joined.value.reason, joined.life

    def _know(self, member: tuple[str, str | None], *, has_memory: bool) -> None:
        if len(self._known) >= _MAX_KNOWN:
            self._known.clear()
        (self._known.add if has_memory else self._known.discard)(member)

    async def _keep_alive(self, ancestors: tuple[Session | None, ...]) -> None:
        now = self.clock()
        for ancestor in ancestors:
            if ancestor:
                await self.sessions.change(ancestor.id, lambda old: old.active(now))

    async def _stands(self, session: Session, actor: Actor, life: str | None) -> bool:
        """Asked once it is stored: a deletion that begins later finds it, and one that began earlier is seen here."""
        member = await self.bus.ask(LookUpMember(actor=actor, drive=session.drive))
        if member.deleting or member.life != life:
            await self._withdraw(session)
            return False
        return await self.sessions.find(session.id) is not None

    async def _withdraw(self, session: Session, *, unless_resumed: bool = False) -> None:
        stored, revision = await self.sessions.in_slot_of(session.id)
        if stored and stored.id == session.id and (stored.is_tentative or not unless_resumed):
            await self.sessions.expire(session.id, revision)

    async def _start(self, session_id: str, drive: str, asked: OpenSession, base_url: str) -> Lineage:
        parent = None if asked.parent is None else await self.sessions.find(asked.parent)
        if asked.parent is not None and (parent is None or parent.session.drive != drive):
            raise Problem("not_found", "'parent' is not a session of this user in this organization.")
        if parent and parent.ended:
            raise Problem("session_ended", "The parent session has ended. Open this one without it.")
        if parent and len(parent.ancestors) >= _MAX_DEPTH:
            raise Problem("too_large", f"Sessions nest at most {_MAX_DEPTH} deep. Name a parent that is higher up.")
        now = self.clock()
        session = Session(
            id=session_id,
            org=asked.org,
            user=asked.user,
            drive=drive,
            origin=asked.origin,
            external_id=asked.external_id and self.finder.mask(asked.external_id),
            source=asked.url or f"{base_url}/v1/sessions/{session_id}",
            access=asked.access or "write",
            ancestors=(parent.session.id, *parent.session.ancestors) if parent else (),
            teams=asked.teams_or(parent.session.teams if parent else ()),
            backfill=asked.backfill,
            started_at=asked.started_at or datetime.fromtimestamp(now, UTC),
            start_given=asked.started_at is not None,
            active_at=now,
        )
        return Lineage(session, (parent.session, *parent.ancestors) if parent else ())

    async def _resume(self, old: Session, asked: OpenSession) -> Lineage:
        update = {"access": asked.access or old.access, "source": asked.url or old.source}
        lineage = await self.sessions.lineage(old.model_copy(update={**update, "teams": asked.teams_or(old.teams)}))
        if lineage.ended:
            raise Problem(
                "session_ended", "The session with this 'external_id' has ended. Use another for a new session."
            )
        if asked.origin != old.origin:
            raise Problem(
                "mismatch", f"The session with this 'external_id' has the origin '{old.origin}'. Send that one."
            )
        if asked.parent is not None and (asked.parent,) != old.ancestors[:1]:
            raise Problem("mismatch", "The session with this 'external_id' has another parent. Send that one, or none.")
        return lineage

    async def _load(self, drive: str, actor: Actor) -> tuple[Reason | None, Loaded | None]:
        if actor.access == "none":
            return None, None
        try:
            return None, await self.bus.ask(LoadContext(actor=actor, drive=drive))
        except Problem as problem:
            if problem.code != "memory_off":
                raise
            return problem.reason, None

    def _answer(
        self,
        session: Session,
        actor: Actor,
        loaded: Loaded | None,
        mounts: list[Admitted],
        asked: OpenSession,
        base_url: str,
    ) -> Opened:
        answer = Opened(
            session=session.id,
            enabled=not session.reason,
            reason=session.reason,
            access=actor.access,
            source=session.source,
        )
        if session.reason:
            return answer
        answer.token, expires = self.credentials.issue(session.id)
        answer.expires_at = datetime.fromtimestamp(expires, UTC)
        answer.drive = session.drive
        answer.git_url, answer.mcp_url = git_url(base_url, session.drive), f"{base_url}/mcp"
        answer.mounts = [one.shown(base_url) for one in mounts]
        if loaded:
            answer.revision, answer.context, answer.context_truncated = (
                loaded.revision,
                loaded.context,
                loaded.context_truncated,
            )
            answer.instructions = instructions(
                asked.way_in,
                writable=actor.access == "write",
                drive_url=f"{base_url}/v1/drives/{session.drive}",
                checkout=asked.checkout_path,
                source=session.source,
            )
            if shared := about_mounts(asked.way_in, answer.mounts, base_url):
                answer.instructions += f"\n{shared}"
        return answer


def _as_opened(reason: Reason | None, loaded: Loaded | None, *, is_new: bool) -> dict[str, object]:
    update: dict[str, object] = {"reason": reason}
    if loaded:
        update |= {"revision": loaded.revision, "serial": loaded.serial}
    if loaded and is_new:
        update["first_serial"] = loaded.serial
    return update
