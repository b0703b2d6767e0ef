"""Who is calling, and what is theirs. What belongs to someone else is answered as if it did not exist.

A limited key reaches nothing until `within` has admitted it to one organization or enterprise, which is done for every
route whose path names one, a drive or a session. A key without content is refused unless the route says that it shows
none. So a route that forgets a limit refuses the key. An admin's viewer token is admitted in the same way.
"""

import re
import time
from functools import cache, partial
from typing import NamedTuple
from uuid import uuid4

from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.audit import AuditKind, RecordAuditEntry, Via
from memrepo_contracts.cards import Card, Cards
from memrepo_contracts.dreams import Dream, DreamPage, DreamRequest
from memrepo_contracts.drive import DriveRequest, FileContent, FileList, Hits, ProjectList, SaveChanges
from memrepo_contracts.messages import Actor, Reply, Request
from memrepo_contracts.problems import Problem, no_such_drive
from memrepo_gateway.auth import viewers
from memrepo_gateway.auth.platform_keys import EVERYTHING, KeyScope, PlatformKey
from memrepo_gateway.auth.tokens import VIEWER
from memrepo_gateway.drives import author_names
from memrepo_gateway.http.container import Gateway
from memrepo_gateway.session_store.store import SessionChain, no_such_session
from memrepo_gateway.session_store.stored_mounts import StoredMount

# After this long, who is calling is established again.
SLOW_SECONDS = 0.2
_DRIVE = re.compile(ids.DRIVE_PATTERN)
# The answers that show notes.
_SHOWN: dict[type[BaseModel], Via] = {
    FileList: "files",
    FileContent: "files",
    ProjectList: "files",
    Hits: "search",
    Cards: "history",
    Card: "card",
    Dream: "dreams",
    DreamPage: "dreams",
}


class Caller(NamedTuple):
    gateway: Gateway
    actor: Actor
    drive: str | None = None  # its person's own; None for the platform
    key: PlatformKey | None = None
    admitted: KeyScope | None = None  # what this request is about, once that is known to be inside the limit
    viewer: viewers.Viewer | None = None
    chain: SessionChain | None = None

    @property
    def scope(self) -> KeyScope:
        holder = self.key or self.viewer
        return holder.scope if holder else EVERYTHING

    @property
    def is_limited(self) -> bool:
        holder = self.key or self.viewer
        return holder is not None and bool(holder.scope.org or holder.scope.enterprise)

    @property
    def mounts(self) -> list[StoredMount]:
        return self.chain.mounts if self.chain else []

    async def within(
        self,
        *,
        enterprise: str | None = None,
        org: str | None = None,
        drive: str | None = None,
        session: str | None = None,
    ) -> "Caller":
        """The caller, admitted to what is named if all of it is inside its limit."""
        if not self.is_limited:
            return self
        admitted = self.admitted
        if enterprise is not None:
            if self.scope.org:
                raise Problem("forbidden", "This credential is limited to an organization. Use its enterprise's.")
            if (admitted := KeyScope(enterprise=ids.enterprise_key(enterprise))) != self.scope:
                raise Problem("not_found", "There is no such enterprise for this credential. Use its own.")
        if org is not None:
            detail = "There is no such organization for this credential. A key without a limit links one."
            admitted = await self._admit(ids.org_key(org), Problem("not_found", detail))
        if drive is not None:
            admitted = await self._admit(ids.split_drive(drive)[0] if _DRIVE.fullmatch(drive) else "", no_such_drive())
        if session is not None and self.key:
            found = (await self.gateway.sessions.require(session)).session
            admitted = await self._admit(ids.org_key(found.org), no_such_session())
        return self._replace(admitted=admitted)

    async def _admit(self, org_key: str, otherwise: Problem) -> KeyScope:
        if not org_key or not await self.scope.holds(org_key, self.gateway.feed.names.enterprise_of):
            raise otherwise
        return KeyScope(org=org_key)

    def as_platform(self, *, content: bool = True) -> Actor:
        """`content=False` says that the answer shows nothing of notes or transcripts, and tells nothing of them."""
        if self.key is None:
            raise Problem("forbidden", f"A {self.actor.kind} token cannot do this. Use the platform key.")
        if self.is_limited and self.admitted is None:
            raise Problem("forbidden", "This key is limited to an enterprise or an organization. Use one that is not.")
        if content and not self.key.content:
            raise Problem("forbidden", "This key is limited to routes that show no content. Use one that is not.")
        return self.actor

    def as_admin(self) -> Actor:
        """For the switches and the audit trail of what it has been admitted to."""
        if self.viewer is None:
            return self.as_platform(content=False)
        if self.viewer.role == "member" or self.admitted is None:
            raise Problem("forbidden", "This viewer token is no admin's. Use one that is, or the platform key.")
        return self.actor

    def as_user(self, org: str, user: str, *, content: bool = True) -> Actor:
        """For what is a person's own, which their admin does not reach."""
        if self.viewer is None:
            return self.as_platform(content=content)
        if ids.drive_of(org, user) != self.drive:
            raise Problem("not_found", "There is no such user for this token. Use the one that it was made for.")
        return self.actor

    def as_owner(self, drive: str) -> Actor:
        """For what the platform and the person may do with a drive, and an agent may not."""
        actor = self.on_drive(drive)
        return actor if self.viewer else self.as_platform()

    def as_watcher(self) -> KeyScope:
        """For events, which show no content. The route must narrow them to what this returns."""
        self._replace(admitted=self.scope).as_platform(content=False)
        return self.scope

    def on_drive(self, drive: str, *, content: bool = True) -> Actor:
        if drive == self.drive:
            return self.actor
        is_admitted = not self.key or not self.is_limited or self.admitted == KeyScope(org=ids.split_drive(drive)[0])
        if not _DRIVE.fullmatch(drive) or not is_admitted:
            raise no_such_drive()
        if self.key:
            return self.as_platform(content=content)
        # Whether a viewer is a member, and what a mount allows by now, the policy service says to the drive.
        if self.viewer and ids.is_team(drive):
            return self.actor
        if self.chain and (actor := _on_mount(self.chain, drive)):
            return actor
        raise no_such_drive()

    def turn_of(self, drive: str | None) -> str | None:
        """The drive whose turn a request waits for. Nobody takes up the turns of a drive that is not theirs."""
        return drive if self.drive in (None, drive) or any(one.drive == drive for one in self.mounts) else self.drive

    async def knowing(self, drive: str | None) -> "Caller":
        """With its session read again if it has no drive of this id or name: another gateway may just have added it."""
        if self.chain is None or drive in (None, self.drive) or any(drive in (m.drive, m.name) for m in self.mounts):
            return self
        return await _in_session(self.chain.session.id, self.gateway, fresh=True)

    def on_session(self, session: str, *, content: bool = True) -> Actor:
        if self.actor.session not in (None, session):
            raise no_such_session()
        return self.actor if self.actor.session else self.as_platform(content=content)

    def own_drive(self) -> str:
        """For the ways in that are an agent's alone."""
        if self.actor.kind != "session" or self.drive is None:
            raise Problem("forbidden", "This takes a session's token and no other. Open a session for one.")
        return self.drive

    async def audit(
        self,
        kind: AuditKind,
        *,
        drive: str | None = None,
        org: str | None = None,
        via: Via | None = None,
        session: str | None = None,
        change: dict[str, str] | None = None,
        operation: str | None = None,
    ) -> None:
        """Returns once the entry is stored. Call it before a change that cannot be refused any more, or after a read.

        The same `operation` makes one entry. Reads and openings make one a minute for each key and drive.
        """
        is_routine = kind in ("notes.read", "session.opened")
        audited, minute = self.gateway.audited, int(time.time() // 60)
        deed = kind, self.actor.kind, self.key and self.key.name, drive, via
        if deed in audited.get(minute, ()):
            return
        await self.gateway.bus.ask(
            RecordAuditEntry(
                actor=self.actor,
                key=self.key.name if self.key else None,
                org_key=ids.org_key(org) if org else ids.split_drive(drive or "")[0],
                kind=kind,
                drive=drive,
                via=via,
                session=session,
                change=change,
                operation=None if is_routine else operation or uuid4().hex,
            )
        )
        if is_routine:
            if minute not in audited:
                audited.clear()
            audited.setdefault(minute, set()).add(deed)

    async def ask(self, request: Request[Reply]) -> Reply:
        """Notes that it shows to a platform key are in the audit trail before it returns."""
        if not isinstance(request, DriveRequest | DreamRequest):
            return await self._ask(request, self.drive)
        drive = request.drive
        via = _via(request.reply)
        # On a mount a session has another access, and started from another serial, than on its own drive.
        if (actor := self.on_drive(drive, content=bool(via) or request.reply is bytes)) is not request.actor:
            request.actor = actor
        if self.viewer and isinstance(request, SaveChanges):
            raise Problem("forbidden", "A viewer token cannot save. Ask the agent, or use the platform key.")
        try:
            answer: Reply = await self._ask(request, drive)
        except Problem as problem:
            self.gateway.counters.refused(request, problem)
            raise
        self.gateway.counters.answered(request)
        await self._name_authors(answer)
        # A person who looks at a note has not shown that an agent needs it.
        if isinstance(request, DriveRequest) and (request.writes or not self.viewer):
            self.gateway.usage.saw(drive, answer)
        if self.key and via:
            await self.audit("notes.read", drive=drive, via=via)
        return answer

    async def _name_authors(self, answer: object) -> None:
        if isinstance(answer, Cards):
            await author_names.name(self.gateway.bus, answer.cards)
        elif isinstance(answer, Card) and answer.author_drive:
            # The card of a save is the caller's own.
            person = self.chain.session if self.chain else self.viewer.person if self.viewer else None
            answer.author = person.user if person else None

    async def _ask(self, request: Request[Reply], drive: str | None) -> Reply:
        """A request that has to wait does not outlive its session, its mount or its access."""
        if self.actor.session is None:
            return await self.gateway.bus.ask(request)
        started, recheck = time.monotonic(), partial(self._recheck, request.actor, drive)
        answer = await self.gateway.bus.ask(request, recheck=recheck)
        if not request.writes and time.monotonic() - started > SLOW_SECONDS:
            await recheck()
        return answer

    async def _recheck(self, actor: Actor, drive: str | None) -> None:
        chain = await self.gateway.sessions.find(self.actor.session or "", fresh=False)
        now = None
        if chain and not chain.ended:
            now = chain.actor if drive == self.drive else _on_mount(chain, drive)
        if now is None or now.access != actor.access:
            # Not a refusal, since a save may have been made before the change.
            raise Problem(
                "unavailable", "The session ended or its access changed while this request waited. Send it again."
            )

    def operation(self, key: str | None = None) -> str:
        """Each session and viewer has keys of its own, so two which count from 1 do not swallow each other's saves."""
        whose = self.actor.session or self.drive or ""
        return ids.hashed(self.actor.kind, whose, key, length=24) if key else ids.random(24)


@cache
def _via(reply: type) -> Via | None:
    return next((via for shown, via in _SHOWN.items() if issubclass(reply, shown)), None)


def _on_mount(chain: SessionChain, drive: str | None) -> Actor | None:
    return next((chain.actor_on(mount) for mount in chain.mounts if mount.drive == drive), None)


def viewing(viewer: viewers.Viewer, gateway: Gateway) -> Caller:
    return Caller(gateway, Actor(kind="viewer", home=viewer.drive), viewer.drive, viewer=viewer)


async def identify(credential: str | None, gateway: Gateway) -> Caller:
    if not credential:
        raise Problem("unauthenticated", "Send 'Authorization: Bearer' with the platform key or a token.")
    if key := gateway.tokens.platform_key(credential):
        return Caller(gateway, Actor(kind="platform", key=key.name), key=key)
    if credential.startswith(VIEWER.prefix):
        return viewing(await gateway.viewers.find(credential), gateway)
    return await _in_session(gateway.tokens.session_of(credential), gateway, fresh=False)


async def _in_session(session: str, gateway: Gateway, *, fresh: bool) -> Caller:
    chain = await gateway.sessions.find(session, fresh=fresh)
    if chain is None or chain.ended:
        raise Problem("unauthenticated", "This token's session has ended. Open a new session.")
    return Caller(gateway, chain.actor, chain.session.drive, chain=chain)
